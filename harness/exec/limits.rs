//! What a subject does not offer, by its own word, the rig's or by trial. A case that asks for such a thing is skipped.

use std::sync::Arc;

use super::stop::{StepResult, Stop};
use crate::scenario::{Case, Facts, SessionPart};
use crate::spec::Role;
use crate::wire::{Body, Connect, Kind, Packet, Value, Version, property};

/// Whether the subject lacks a feature only by the rig's word or by trial, so that it owes no particular refusal.
pub fn is_unannounced(facts: &Facts, capability: &str, case: &Case) -> bool {
    let number = |name: &str| facts.broker.member(name).as_int();
    let offered = match capability {
        "qos1" => number("maximum_qos") >= Some(1),
        "qos2" => number("maximum_qos") >= Some(2),
        "topic_alias" => number("topic_alias_maximum") > Some(0),
        "retain" | "wildcards" | "shared" | "subscription_ids" => {
            number(&format!("{capability}_available")) != Some(0)
        }
        _ => false,
    };
    (case.scenario.subject == Role::Device || case.version == Version::V5 && offered)
        && facts.limits.is_lacking(capability)
}

/// Its topic names and filters, without the group of a shared subscription.
fn topics(packet: &Packet) -> Vec<&[u8]> {
    fn unshared(filter: &[u8]) -> &[u8] {
        let mut parts = filter.splitn(3, |byte| *byte == b'/');
        if filter.starts_with(b"$share/") { parts.nth(2).unwrap_or_default() } else { filter }
    }
    match &packet.body {
        Body::Connect(connect) => connect.will.iter().map(|will| &will.topic[..]).collect(),
        Body::Publish { topic, .. } => vec![topic],
        Body::Subscribe(subscriptions) => subscriptions.iter().map(|one| unshared(&one.filter)).collect(),
        Body::Unsubscribe(filters) => filters.iter().map(|filter| unshared(filter)).collect(),
        _ => Vec::new(),
    }
}

fn within(limit: Option<u32>, what: &str, unit: &str, size: impl FnOnce() -> usize) -> StepResult<()> {
    match limit.map(|limit| (limit, size())) {
        Some((limit, size)) if size > limit as usize => {
            Err(Stop::Skip(format!("{what} of {size} {unit} is beyond the subject's {limit}")))
        }
        _ => Ok(()),
    }
}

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

    /// A client may publish at another QoS than it takes.
    fn require_outgoing_qos(&self, qos: u8) -> StepResult<()> {
        match self.facts.device.member("publish_qos").as_int() {
            _ if self.facts.limits.is_lacking(&format!("qos{qos}")) => self.require_qos(qos),
            Some(highest) if i64::from(qos) <= highest => Ok(()),
            Some(_) if !self.lacks.contains(&format!("qos{qos}")) => {
                Err(Stop::needs(format!("publishing at QoS {qos}")))
            }
            _ => self.require_qos(qos),
        }
    }

    fn require_room(&self, size: usize, limit: &Value, what: &str) -> StepResult<()> {
        match limit.as_int() {
            Some(limit) if size as i64 > limit => {
                Err(Stop::Skip(format!("{what} of {size} bytes is beyond the subject's {limit}")))
            }
            _ => Ok(()),
        }
    }

    pub fn require_working(&self, part: SessionPart) -> StepResult<()> {
        let what = match part {
            SessionPart::Ping => "an answer to PINGREQ, which the ordinary session did not get",
            SessionPart::Delivery => "a message to be delivered, which failed in the ordinary session",
            SessionPart::Reconnection => "a second connection, which failed in the ordinary session",
            SessionPart::OtherLogins => "its topics to be open to another login",
        };
        match self.facts.not_working.contains(&part) {
            true => Err(Stop::needs(what)),
            false => Ok(()),
        }
    }

    /// For any packet to the broker or through the device, even one that a step spells out: the keep-alives, topics and features that it
    /// turns down unannounced.
    pub fn allow_use(&self, packet: &Packet) -> StepResult<()> {
        let limits = &self.facts.limits;
        let keepalive = packet.connect().map(|connect| connect.keepalive);
        if let Some((seconds, accepted)) = keepalive.zip(limits.keepalives.as_ref())
            && !accepted.contains(&seconds)
        {
            return Err(Stop::Skip(format!("the broker refuses a keep-alive of {seconds} s")));
        }
        if packet.kind == Kind::Pingreq {
            self.require_working(SessionPart::Ping)?;
        }
        for topic in topics(packet) {
            self.require_working(SessionPart::Delivery)?;
            if !topic.is_empty() && !topic.starts_with(limits.prefix().as_bytes()) {
                return Err(Stop::needs(format!("a topic outside {}", limits.prefix())));
            }
        }
        let (qos, retain) = match &packet.body {
            Body::Connect(connect) => (connect.will_qos(), connect.has(Connect::WILL_RETAIN)),
            Body::Publish { .. } => (packet.qos(), packet.retain()),
            Body::Subscribe(all) => (all.iter().map(|one| one.qos()).max().unwrap_or(0), false),
            _ => (0, false),
        };
        let filters =
            if let Body::Subscribe(subscriptions) = &packet.body { &subscriptions[..] } else { &[] };
        let used = [
            ("qos1", qos == 1),
            ("qos2", qos == 2),
            ("retain", retain),
            ("wildcards", filters.iter().any(|one| one.filter.iter().any(|byte| b"+#".contains(byte)))),
            ("shared", filters.iter().any(|one| one.filter.starts_with(b"$share/"))),
        ];
        used.into_iter().try_for_each(|(name, used)| self.require(used && limits.is_lacking(name), name))
    }

    /// For a packet in either direction.
    pub fn allow_size(&self, packet: &Packet) -> StepResult<()> {
        let limits = &self.facts.limits;
        let will = packet.connect().and_then(|connect| connect.will.as_ref()).map(|will| &will.payload);
        let payload = packet.message().map(|(_, payload)| payload).or(will);
        within(limits.max_payload, "a payload", "bytes", || payload.map_or(0, |payload| payload.len()))?;
        within(limits.max_packet, "a packet", "bytes", || packet.encode().len())?;
        topics(packet).into_iter().try_for_each(|topic| {
            within(limits.max_topic, "a topic", "bytes", || topic.len())?;
            within(limits.max_levels, "a topic", "levels", || topic.split(|byte| *byte == b'/').count())
        })
    }

    /// For a CONNECT that is meant to be accepted.
    pub fn allow_client_id(&self, packet: &Packet) -> StepResult<()> {
        let id = packet.connect().and_then(|connect| connect.client_id.as_ref());
        within(self.facts.limits.max_client_id, "a client id", "bytes", || id.map_or(0, |id| id.len()))
    }

    /// For a packet to the broker: what it has announced.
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
        self.require_qos(packet.qos()).and(self.allow_size(packet)).and(self.allow_use(packet))?;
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
        self.allow_size(packet).and(self.allow_client_id(packet)).and(self.allow_use(packet))?;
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
                self.require_outgoing_qos(packet.qos()).and(string(topic)).and(data(payload))?;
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
