//! The limits that a 5.0 receiver announces in CONNECT or CONNACK, held against what its peer sends.

use super::checks::Check::{self, *};
use super::ids::Ids;
use super::judge::{HEADER, Judge, Place};
use super::{has_property, text};
use crate::wire::{Body, Kind, Packet, Subscription, property, quoted};

/// The default limits nothing; it stands while the announcement is missing, invalid or possibly unread.
#[derive(Default)]
pub struct Limits {
    pub receive_maximum: Option<u32>,
    packet_size: Option<u32>,
    alias_maximum: Option<u32>,
    maximum_qos: Option<u32>,
    no_retain: bool,
    no_wildcards: bool,
    no_subscription_ids: bool,
    no_shared: bool,
    aliases: Ids,
}

impl Limits {
    pub fn announced_by(packet: &Packet) -> Self {
        let withheld = |feature| packet.number(feature) == Some(0);
        Self {
            receive_maximum: packet.number(property::RECEIVE_MAXIMUM),
            packet_size: packet.number(property::MAXIMUM_PACKET_SIZE),
            alias_maximum: Some(packet.number(property::TOPIC_ALIAS_MAXIMUM).unwrap_or(0)),
            maximum_qos: packet.number(property::MAXIMUM_QOS),
            no_retain: withheld(property::RETAIN_AVAILABLE),
            no_wildcards: withheld(property::WILDCARDS_AVAILABLE),
            no_subscription_ids: withheld(property::SUBSCRIPTION_IDS_AVAILABLE),
            no_shared: withheld(property::SHARED_AVAILABLE),
            aliases: Ids::default(),
        }
    }

    pub fn enforce(&mut self, judge: &mut Judge, packet: &Packet) {
        let size = judge.frame.len();
        if let Some(limit) = self.packet_size.filter(|&limit| size > limit as usize) {
            let optional = optional_parts(packet.kind)
                .into_iter()
                .flatten()
                .zip([property::REASON_STRING, property::USER]);
            let present = optional.filter(|&(_, id)| has_property(packet, id)).map(|(check, _)| check);
            let checks: Vec<Check> = [PacketSize].into_iter().chain(present).collect();
            judge.broken(&checks, Place::Field("length"), || {
                format!("{size} bytes, and the limit is {limit}")
            });
        }
        match &packet.body {
            Body::Publish { topic, .. } => self.publish(judge, packet, topic),
            Body::Subscribe(subscriptions) => self.subscribe(judge, packet, subscriptions),
            _ => {}
        }
    }

    fn publish(&mut self, judge: &mut Judge, packet: &Packet, topic: &[u8]) {
        let qos = u32::from(packet.qos());
        if let Some(limit) = self.maximum_qos.filter(|&limit| qos > limit) {
            judge.broken(&[MaximumQos], HEADER, || format!("QoS {qos}, and the limit is {limit}"));
        }
        if self.no_retain && packet.retain() {
            judge.broken(&[RetainAvailable], HEADER, || "retain 1".into());
        }

        let Some(limit) = self.alias_maximum else { return };
        let place = Place::Property(property::TOPIC_ALIAS);
        match packet.number(property::TOPIC_ALIAS) {
            None if limit == 0 => judge.held(&[NoAlias]),
            None | Some(0) => {}
            Some(alias) => {
                let seen = || format!("alias {alias}, and the limit is {limit}");
                let check = if limit == 0 { NoAlias } else { AliasMaximum };
                if !judge.require(alias <= limit, &[check], place.clone(), seen) {
                    return;
                }
                if !topic.is_empty() {
                    self.aliases.insert(alias as u16);
                }
                let known = self.aliases.contains(alias as u16);
                judge.require(known, &[AliasKnown], place, || format!("alias {alias} with an empty topic"));
            }
        }
    }

    fn subscribe(&self, judge: &mut Judge, packet: &Packet, subscriptions: &[Subscription]) {
        if self.no_subscription_ids && has_property(packet, property::SUBSCRIPTION_ID) {
            let place = Place::Property(property::SUBSCRIPTION_ID);
            judge.broken(&[FeatureAvailable], place, || "a subscription identifier".into());
        }
        for Subscription { filter, .. } in subscriptions {
            if self.no_wildcards && text::has_wildcard(filter)
                || self.no_shared && text::shared(filter, judge.version).is_some()
            {
                judge.broken(&[FeatureAvailable], Place::Text(filter), || {
                    format!("filter {}", quoted(filter))
                });
            }
        }
    }
}

/// The statements that have this packet leave out its reason string, and its user properties, to fit.
fn optional_parts(kind: Kind) -> Option<[Check; 2]> {
    Some(match kind {
        Kind::Connack => [ConnackReason, ConnackUser],
        Kind::Puback => [PubackReason, PubackUser],
        Kind::Pubrec => [PubrecReason, PubrecUser],
        Kind::Pubrel => [PubrelReason, PubrelUser],
        Kind::Pubcomp => [PubcompReason, PubcompUser],
        Kind::Suback => [SubackReason, SubackUser],
        Kind::Unsuback => [UnsubackReason, UnsubackUser],
        Kind::Disconnect => [DisconnectReason, DisconnectUser],
        Kind::Auth => [AuthReason, AuthUser],
        _ => return None,
    })
}
