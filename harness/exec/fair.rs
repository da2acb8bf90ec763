//! Skips a case that asks a subject for what it has said it does not offer.

use super::Stage;
use super::outcome::{Outcome, Stop};
use crate::wire::{Body, Connect, Kind, Packet, Side, Value, property};

impl Stage<'_> {
    pub(super) fn require(&self, wanted: bool, capability: &str) -> Outcome<()> {
        match wanted && !self.facts.has(capability) && !self.lacks.iter().any(|lacked| lacked == capability) {
            true => Err(Stop::Skip(format!("needs {capability}"))),
            false => Ok(()),
        }
    }

    fn require_qos(&self, qos: u8) -> Outcome<()> {
        self.require(qos == 1, "qos1").and(self.require(qos == 2, "qos2"))
    }

    fn require_room(&self, size: usize, limit: &Value, what: &str) -> Outcome<()> {
        match limit.as_int() {
            Some(limit) if size as i64 > limit => {
                Err(Stop::Skip(format!("{what} of {size} bytes is beyond the subject's {limit}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn be_fair_to_broker(&self, packet: &Packet) -> Outcome<()> {
        // A step that spells out the answer is about the refusal; and behind a device, the broker is not judged.
        if self.current.options.answer.is_some() && !self.lacks.is_empty() || self.driven.is_some() {
            return Ok(());
        }
        let limit = self.facts.broker.member("maximum_packet_size");
        if !limit.is_null() {
            self.require_room(packet.encode().len(), &limit, "a packet")?;
        }
        match &packet.body {
            Body::Connect(connect) => self
                .require_qos(connect.will_qos())
                .and(self.require(connect.has(Connect::WILL_RETAIN), "retain")),
            Body::Publish { .. } => {
                let aliases = self.facts.broker.member("topic_alias_maximum").as_int().unwrap_or(0);
                match packet.number(property::TOPIC_ALIAS) {
                    Some(alias) if i64::from(alias) > aliases => {
                        Err(Stop::Skip(format!("needs {alias} topic aliases")))
                    }
                    _ => self.require_qos(packet.qos()).and(self.require(packet.retain(), "retain")),
                }
            }
            Body::Subscribe(subscriptions) => subscriptions.iter().try_for_each(|subscription| {
                self.require(subscription.filter.iter().any(|byte| b"+#".contains(byte)), "wildcards")?;
                self.require(subscription.filter.starts_with(b"$share/"), "shared")?;
                self.require(packet.number(property::SUBSCRIPTION_ID).is_some(), "subscription_ids")
            }),
            _ => Ok(()),
        }
    }

    /// For a packet to the device.
    pub(super) fn be_fair_to_device(&self, id: usize, packet: &Packet) -> Outcome<()> {
        let Some((topic, payload)) = packet.message().filter(|_| self.peers[id].side == Side::Server) else {
            return Ok(());
        };
        self.require_qos(packet.qos())?;
        self.require_room(payload.len(), &self.facts.device.member("max_incoming"), "an incoming payload")?;
        self.require_room(topic.len(), &self.facts.device.member("max_string"), "a topic")
    }

    /// For a packet that the device is asked to send.
    pub(super) fn be_fair_in_request(&self, packet: &Packet, text: bool) -> Outcome<()> {
        let device = &self.facts.device;
        let string = |bytes: &[u8]| self.require_room(bytes.len(), &device.member("max_string"), "a string");
        let data = |bytes: &[u8]| self.require(str::from_utf8(bytes).is_err(), "binary");
        let has_any =
            |list: &Option<property::Properties>| list.as_ref().is_some_and(|list| !list.0.is_empty());
        self.require(text, "text")?;
        self.require(has_any(&packet.properties), "properties")?;
        self.require(
            packet.properties.as_ref().is_some_and(|list| list.bytes(property::AUTH_METHOD).is_some()),
            "auth",
        )?;
        match &packet.body {
            Body::Connect(connect) => {
                self.require(!connect.has(Connect::CLEAN), "session")?;
                self.require(connect.keepalive > 0, "keepalive")?;
                self.require(connect.user.is_some() || connect.password.is_some(), "login")?;
                if let Some(will) = &connect.will {
                    self.require(true, "will").and(self.require(has_any(&will.properties), "properties"))?;
                    self.require_qos(connect.will_qos())
                        .and(string(&will.topic))
                        .and(string(&will.payload))
                        .and(data(&will.payload))?;
                }
                connect.password.iter().try_for_each(|password| data(password))?;
                [&connect.client_id, &connect.user, &connect.password]
                    .into_iter()
                    .flatten()
                    .try_for_each(|field| string(field))
            }
            Body::Publish { topic, payload } => {
                self.require_qos(packet.qos()).and(string(topic)).and(data(payload))?;
                self.require_room(payload.len(), &device.member("max_payload"), "a payload")
            }
            Body::Subscribe(subscriptions) => subscriptions.iter().try_for_each(|subscription| {
                self.require(subscriptions.len() > 1, "multi_filter")?;
                self.require(subscription.options > 3, "properties")?;
                self.require_qos(subscription.qos()).and(string(&subscription.filter))
            }),
            Body::Unsubscribe(filters) => {
                self.require(true, "unsubscribe").and(self.require(filters.len() > 1, "multi_filter"))?;
                filters.iter().try_for_each(|filter| string(filter))
            }
            _ => self
                .require(packet.kind == Kind::Pingreq, "ping")
                .and(self.require(packet.kind == Kind::Auth, "auth")),
        }
    }
}
