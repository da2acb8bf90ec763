//! The rules that a packet keeps or breaks all by itself.

use super::checks::Check::{self, *};
use super::judge::{HEADER, Judge, Place};
use super::{connect, has_property, only_sender, properties, text};
use crate::wire::{
    Body, Decoded, Flaw, FlawKind, Kind, Packet, Side, Subscription, Version, property, reason,
};

/// An unreadable packet may be the tail of one whose length was wrong. So it is charged with one fault only, and
/// nothing after it can be trusted to be a packet.
pub fn readable(judge: &mut Judge, decoded: &Decoded) -> bool {
    let packet = &decoded.packet;
    if packet.kind == Kind::Reserved || packet.kind == Kind::Auth && judge.version == Version::V311 {
        judge.broken(&[KnownType], HEADER, || format!("packet type {}", packet.kind as u8));
        return false;
    }
    let Some(flaw) = &decoded.flaw else { return true };
    // 3.1 lets a user name or a password be missing, whatever the flags say.
    if judge.record.legacy && flaw.kind == FlawKind::Missing && matches!(flaw.field, "user" | "password") {
        return true;
    }
    // A length of 128 or more, written as one byte, can read as 0: the id is not to blame for that.
    let is_empty = judge.frame[1..].iter().all(|byte| byte & 0x7f == 0);
    let check = blame(packet, flaw)
        .filter(|&check| check.binds(judge.version, judge.by) && !(is_empty && check == IdNotZero));
    let checks: Vec<Check> = match check {
        Some(TopicText) => vec![Layout, TopicText],
        _ => vec![check.unwrap_or(Layout)],
    };
    judge.broken(&checks, Place::Range(flaw.range.clone()), || flaw.to_string());
    false
}

fn blame(packet: &Packet, flaw: &Flaw) -> Option<Check> {
    match (flaw.kind, flaw.field) {
        (FlawKind::UnknownProperty(_), _) => Some(PropertyAllowed),
        (FlawKind::EndlessVarint, "length") => Some(Framing),
        (FlawKind::Missing, "properties_length") => Some(PropertyLength),
        (FlawKind::Missing, "topic") => Some(TopicText),
        (FlawKind::Missing, "id") if assigns_id(packet) => Some(IdNotZero),
        _ => connect::blame(packet, flaw),
    }
}

fn assigns_id(packet: &Packet) -> bool {
    matches!(packet.kind, Kind::Subscribe | Kind::Unsubscribe)
        || packet.kind == Kind::Publish && matches!(packet.qos(), 1 | 2)
}

/// Returns false for a packet that this side may not send at all.
pub fn judge(judge: &mut Judge, decoded: &Decoded) -> bool {
    let packet = &decoded.packet;
    if only_sender(packet.kind, judge.version) == Some(judge.by.other()) {
        let sender = if judge.by == Side::Client { "client" } else { "broker" };
        judge.broken(&[Direction], HEADER, || format!("sent by the {sender}"));
        return false;
    }
    header(judge, decoded);
    match &packet.body {
        Body::Connect(fields) => connect::judge(judge, fields),
        Body::Connack { flags } => {
            judge.require(flags & !1 == 0, &[ConnackReserved], Place::Field("ack_flags"), || {
                format!("flags {flags:#010b}")
            });
        }
        Body::Publish { topic, payload } => publish(judge, packet, topic, payload),
        Body::Subscribe(subscriptions) => {
            judge.require(!subscriptions.is_empty(), &[SomeSubscription], Place::Field("length"), no_filter);
            subscriptions.iter().for_each(|one| subscription(judge, one));
        }
        Body::Unsubscribe(filters) => {
            judge.require(!filters.is_empty(), &[SomeUnsubscription], Place::Field("length"), no_filter);
            filters.iter().for_each(|filter| text::filter(judge, filter, UnsubscribeText));
        }
        Body::Codes(codes) => {
            for (&value, at) in codes.iter().zip(judge.frame.len() - codes.len()..) {
                code(judge, packet.kind, value, Place::Range(at..at + 1));
            }
        }
        Body::Empty => {}
    }
    if let Some(value) = packet.code {
        code(judge, packet.kind, value, Place::Field("code"));
    } else if let (Version::V5, Body::Empty, Some(check)) =
        (judge.version, &packet.body, code_check(packet.kind))
    {
        // An absent code stands for 0.
        judge.held(&[check]);
    }
    if judge.version == Version::V5 {
        properties::of_packet(judge, packet);
    }
    true
}

fn no_filter() -> String {
    "no filter".into()
}

fn header(judge: &mut Judge, Decoded { packet, padded, .. }: &Decoded) {
    let shortest = if judge.version == Version::V5 { ShortestVarint } else { ShortestLength };
    let range = padded.clone().unwrap_or_default();
    judge.require(padded.is_none(), &[shortest], Place::Range(range.clone()), || {
        format!("{} bytes, the last of them 0", range.len())
    });

    let wanted = packet.kind.fixed_flags();
    let checks: &[Check] = match packet.kind {
        Kind::Publish => &[],
        Kind::Pubrel => &[Flags, PubrelFlags],
        Kind::Subscribe => &[Flags, SubscribeFlags],
        Kind::Unsubscribe => &[Flags, UnsubscribeFlags],
        Kind::Disconnect => &[Flags, DisconnectFlags],
        Kind::Auth => &[Flags, AuthFlags],
        _ => &[Flags],
    };
    if !checks.is_empty() {
        judge.require(packet.flags == wanted, checks, HEADER, || {
            format!("flags {:04b}, not {wanted:04b}", packet.flags)
        });
    }
    if assigns_id(packet) {
        judge.require(packet.id != Some(0), &[IdNotZero], Place::Field("id"), || "id 0".into());
    }
}

fn publish(judge: &mut Judge, packet: &Packet, topic: &[u8], payload: &[u8]) {
    judge.require(packet.qos() < 3, &[Qos], HEADER, || "both QoS bits set".into());
    if packet.qos() == 0 {
        judge.require(!packet.dup(), &[NoDupAtQos0], HEADER, || "DUP 1".into());
    }
    if !(topic.is_empty() && has_property(packet, property::TOPIC_ALIAS)) {
        text::topic_name(judge, "topic", topic, TopicText, &[NoWildcard, PublishWildcard]);
    }
    // A broker need not look at the payload, and has to pass the claim on.
    if judge.by == Side::Client && packet.number(property::PAYLOAD_FORMAT) == Some(1) {
        properties::utf8_payload(judge, payload, "payload");
    }
}

fn subscription(judge: &mut Judge, subscription: &Subscription) {
    let Subscription { filter, options } = subscription;
    text::filter(judge, filter, SubscribeText);
    // After a filter that ends inside a character, the next byte is the rest of that and not the options.
    if str::from_utf8(filter).is_err_and(|error| error.error_len().is_none()) {
        return;
    }
    let place = Place::After(filter);
    let seen = || format!("options {options:#010b}");
    let reserved = if judge.version == Version::V5 { 0xc0 } else { 0xfc };
    if judge.require(options & reserved == 0, &[OptionsReserved], place.clone(), seen) {
        let in_range = subscription.qos() < 3 && subscription.retain_handling() < 3;
        judge.require(in_range, &[OptionsRange], place.clone(), seen);
    }
    if text::shared(filter, judge.version).is_some() {
        judge.require(options & Subscription::NO_LOCAL == 0, &[SharedNotLocal], place, seen);
    }
}

fn code_check(kind: Kind) -> Option<Check> {
    Some(match kind {
        Kind::Connack => ConnackCode,
        Kind::Puback => PubackCode,
        Kind::Pubrec => PubrecCode,
        Kind::Pubrel => PubrelCode,
        Kind::Pubcomp => PubcompCode,
        Kind::Suback => SubackCode,
        Kind::Unsuback => UnsubackCode,
        Kind::Disconnect => DisconnectCode,
        Kind::Auth => AuthCode,
        _ => return None,
    })
}

fn code(judge: &mut Judge, kind: Kind, code: u8, place: Place) {
    let Some(check) = code_check(kind) else { return };
    let name = reason::name(judge.version, kind, code);
    judge.require(name.is_some(), &[KnownCode, check], place.clone(), || format!("code {code:#04x}"));
    // 0x9b is listed for servers only, but section 3.3.4 has a client send it too.
    let sender = match (kind, code) {
        (Kind::Disconnect, 0x04) | (Kind::Auth, 0x19) => Side::Client,
        (Kind::Disconnect, 0x87 | 0x89 | 0x8b | 0x8d..=0x8f | 0x9a | 0x9c..=0xa2)
        | (Kind::Puback | Kind::Pubrec, 0x10)
        | (Kind::Auth, 0x00) => Side::Server,
        _ => return,
    };
    judge.require(judge.by == sender, &[OwnCode], place, || {
        format!("code {code:#04x}, {}", name.unwrap_or_default())
    });
}
