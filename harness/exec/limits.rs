//! What a subject has said that it does not offer. A case that asks for such a thing is skipped.

use std::sync::Arc;

use super::stop::{StepResult, Stop};
use crate::scenario::Facts;
use crate::wire::{Body, Connect, Kind, Packet, Value, property};

pub struct SubjectLimits {
    facts: Arc<Facts>,
    /// The capabilities whose absence the case is about.
    lacks: Vec<String>,
}

impl SubjectLimits {
    pub fn new(facts: Arc<Facts>, lacks: Vec<String>) -> Self {
        Self { facts, lacks }
    }

    pub fn facts(&self) -> &Arc<Facts> {
        &self.facts
    }

    pub fn case_is_about_a_lack(&self) -> bool {
        !self.lacks.is_empty()
    }

    pub fn require(&self, wanted: bool, capability: &str) -> StepResult<()> {
        match wanted && !self.facts.has(capability) && !self.lacks.iter().any(|lacked| lacked == capability) {
            true => Err(Stop::needs(capability)),
            false => Ok(()),
        }
    }

    pub fn require_qos(&self, qos: u8) -> StepResult<()> {
        self.require(qos == 1, "qos1").and(self.require(qos == 2, "qos2"))
    }

    fn require_room(&self, size: usize, limit: &Value, what: &str) -> StepResult<()> {
        match limit.as_int() {
            Some(limit) if size as i64 > limit => {
                Err(Stop::Skip(format!("{what} of {size} bytes is beyond the subject's {limit}")))
            }
            _ => Ok(()),
        }
    }

    /// For a packet to the broker.
    pub fn allow_to_broker(&self, packet: &Packet) -> StepResult<()> {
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
                        Err(Stop::needs(format!("{alias} topic aliases")))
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
    pub fn allow_to_device(&self, packet: &Packet) -> StepResult<()> {
        let Some((topic, payload)) = packet.message() else {
            return Ok(());
        };
        self.require_qos(packet.qos())?;
        self.require_room(payload.len(), &self.facts.device.member("max_incoming"), "an incoming payload")?;
        self.require_room(topic.len(), &self.facts.device.member("max_string"), "a topic")
    }

    /// For a packet that the device is asked to send.
    pub fn allow_request(&self, packet: &Packet, text: bool) -> StepResult<()> {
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

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::scenario::Draft;
    use crate::wire::Version;

    #[rstest]
    #[case(0, 4, &[], true)]
    #[case(0, 5, &[], false)]
    #[case(1, 4, &[], false)]
    #[case(1, 4, &["qos1"], true)]
    fn a_limit_holds_unless_the_case_is_about_it(
        #[case] qos: u8,
        #[case] size: usize,
        #[case] lacks: &[&str],
        #[case] allowed: bool,
    ) {
        let facts = Facts { device: Value::map([("max_incoming", 4u8.into())]), ..Facts::default() };
        let limits = SubjectLimits::new(facts.into(), lacks.iter().map(|&lacked| lacked.into()).collect());
        let publish =
            Draft::plain(Kind::Publish).with("qos", qos).with("payload", Value::text("x".repeat(size)));
        assert_eq!(limits.allow_to_device(&publish.build(Version::V311).unwrap()).is_ok(), allowed);
    }
}
