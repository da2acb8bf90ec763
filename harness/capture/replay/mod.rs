//! Turns one observed connection into a scenario that plays one of its sides again.
//!
//! That side's packets are sent as they were, and in their order. Of the subject, the scenario expects what those
//! packets call for, and not what was captured: it must pass once the fault is mended. The monitor finds the fault.

mod excerpt;
mod fields;

use std::collections::{HashMap, HashSet};

use bytes::Bytes;

use self::fields::Fields;
use crate::model::{CaseResult, Closing, Happening};
use crate::scenario::{Scenario, Step, Template};
use crate::spec::{Level, Role, monitor};
use crate::wire::{self, Body, Kind, Packet, Side, Value, Version};

const PROMISE: &str = "promise replay";
/// An agent's command holds a payload of this size even if every byte is escaped.
const LONGEST_COMMANDED: usize = 256;
/// The client that publishes what the captured broker had from elsewhere.
const OTHER: &str = "other";

/// `cases` are the connection's two. Also returns whether it holds all of the connection.
pub fn scenario(cases: &[CaseResult; 2], subject: Role) -> (Scenario, bool) {
    let (case, played) = (&cases[0], subject.side().other());
    let evidence =
        cases.iter().flat_map(|case| &case.findings).filter_map(|finding| finding.evidence.as_ref());
    let faulty: HashSet<usize> = evidence.map(|evidence| evidence.event).collect();
    let mut replay = Replay::new(played, case.mqtt);
    let actor = replay.actor;
    let chosen = excerpt::choose(&case.timeline, case.mqtt, faulty.iter().copied().min());
    for &index in &chosen.events {
        match &case.timeline[index].what {
            _ if replay.is_over => break,
            Happening::Packet { from, frame, .. } => {
                replay.packet(*from, &frame.bytes, faulty.contains(&index))
            }
            Happening::Fragment { from, frame, .. } if *from == played => replay.fragment(&frame.bytes),
            Happening::Close { by, how, .. } => {
                replay.wind_up();
                if *by == played {
                    replay.act(if *how == Closing::Fin { "close" } else { "reset" }, Value::Null);
                }
            }
            _ => {}
        }
    }
    replay.wind_up();

    let title = format!("The {actor} of a captured connection, played again");
    let mut scenario = Scenario::new(&case.scenario, &title, subject, replay.into_steps());
    scenario.name = Some(format!("as-{actor}"));
    scenario.versions = vec![case.mqtt];
    // Its topics and its client id are those of the field.
    scenario.disturbing = subject == Role::Broker;
    scenario.racy = true;
    (scenario, chosen.is_whole)
}

struct Replay {
    version: Version,
    played: Side,
    actor: &'static str,
    steps: Vec<Step>,
    /// What `OTHER` has to leave with the broker first.
    retained: Vec<Step>,
    needs_other: bool,
    has_connect: bool,
    is_accepted: bool,
    is_over: bool,
    /// The answers that the subject owes: the type, the captured id, and the id in the scenario.
    owed: Vec<(Kind, Option<u16>, Option<Template>)>,
    /// By the captured id of each of the subject's requests in flight, the id that it has in the scenario.
    their_ids: HashMap<u16, Template>,
    own_ids: HashSet<u16>,
    filters: Vec<Bytes>,
    /// The played client's messages that will come back to it.
    echoes: Vec<(Bytes, Bytes)>,
}

impl Replay {
    fn new(played: Side, version: Version) -> Self {
        let (steps, retained, owed, their_ids, own_ids, filters, echoes) = Default::default();
        let (needs_other, has_connect, is_accepted, is_over) = Default::default();
        let actor = if played == Side::Client { "client" } else { "broker" };
        Self {
            version,
            played,
            actor,
            steps,
            retained,
            needs_other,
            has_connect,
            is_accepted,
            is_over,
            owed,
            their_ids,
            own_ids,
            filters,
            echoes,
        }
    }

    fn into_steps(self) -> Vec<Step> {
        let other = self.needs_other.then(|| Step::act(OTHER, "connect", Value::Null));
        other.into_iter().chain(self.retained).chain(self.steps).collect()
    }

    fn act(&mut self, verb: &str, arguments: impl Into<Template>) {
        self.steps.push(Step::act(self.actor, verb, arguments));
    }

    fn check(&mut self, verb: &str, arguments: impl Into<Template>) {
        self.steps.push(Step::act(self.actor, verb, arguments).with("checks", PROMISE));
    }

    fn packet(&mut self, from: Side, frame: &Bytes, is_faulty: bool) {
        let packet = wire::decode(frame, self.version).packet;
        let is_opening =
            from == Side::Client && (packet.kind == Kind::Connect || is_faulty && self.steps.is_empty());
        if packet.kind == Kind::Auth {
            return;
        }
        if !is_opening {
            self.make_up_opening(from == Side::Client || packet.kind == Kind::Connack);
        }
        if from == self.played {
            self.send(frame, packet, is_faulty)
        } else {
            self.await_theirs(frame, packet, is_faulty)
        }
    }

    /// For a capture that lacks the CONNECT or the CONNACK.
    fn make_up_opening(&mut self, may_precede_connack: bool) {
        if !self.has_connect {
            let mut connect = Packet::new(Kind::Connect, self.version);
            let _ = connect.set("client_id", &Value::text("replay"), self.version);
            self.packet(Side::Client, &connect.encode(), false);
        }
        if !self.is_accepted && !may_precede_connack {
            self.packet(Side::Server, &Packet::new(Kind::Connack, self.version).encode(), false);
        }
    }

    fn send(&mut self, frame: &Bytes, mut packet: Packet, is_faulty: bool) {
        let kind = packet.kind;
        let is_answer =
            matches!(kind, Kind::Puback | Kind::Pubrec | Kind::Pubcomp | Kind::Suback | Kind::Unsuback);
        let id = packet.id.filter(|_| is_answer).and_then(|id| self.their_ids.get(&id)).cloned();
        let is_idle = match (kind, packet.id) {
            // The harness answers pings by itself.
            (Kind::Pingresp, _) => true,
            (Kind::Connack, _) => self.is_accepted,
            (Kind::Pubrel, Some(id)) => !self.own_ids.contains(&id),
            _ => is_answer && id.is_none(),
        };
        if is_idle && !is_faulty {
            return;
        }
        let is_illegal =
            monitor::lone_packet(frame, self.version, self.played).iter().any(|it| it.level == Level::Must);
        let frame = match kind {
            Kind::Connect if is_illegal => fields::blank_user(frame, self.version),
            Kind::Connect | Kind::Connack if !is_illegal => {
                fields::drop_login(&mut packet);
                fields::drop_dialect(&mut packet);
                packet.encode()
            }
            _ => frame.clone(),
        };
        let packet = wire::decode(&frame, self.version).packet;
        if self.played == Side::Client && self.steps.is_empty() {
            self.act("open", Value::Null);
        }
        if is_illegal {
            self.await_owed();
        } else if kind == Kind::Disconnect && !is_faulty {
            self.wind_up();
        }
        let written = fields::exact(&frame, &packet, self.version).map(|mut exact| {
            fields::shorten(&mut exact, excerpt::LONGEST_PAYLOAD);
            fields::written(kind, exact, id.as_ref())
        });
        self.act("send", written.unwrap_or_else(|| fields::in_hex(&frame)));
        if is_illegal || !self.has_connect && kind != Kind::Connect {
            return self.expect_close();
        }
        self.follow(&packet, id);
    }

    /// Notes what a packet of the played side calls for.
    fn follow(&mut self, packet: &Packet, their_id: Option<Template>) {
        let is_refusal =
            packet.code.is_some_and(|code| code >= 0x80 || packet.kind == Kind::Connack && code > 0);
        let answer = match (packet.kind, packet.qos()) {
            (Kind::Connect, _) => Some(Kind::Connack).filter(|_| !self.has_connect),
            (Kind::Publish, 1) => Some(Kind::Puback),
            (Kind::Publish, 2) => Some(Kind::Pubrec),
            (Kind::Pubrec, _) if !is_refusal && their_id.is_some() => Some(Kind::Pubrel),
            (Kind::Pubrel, _) => Some(Kind::Pubcomp),
            (Kind::Subscribe, _) => Some(Kind::Suback),
            (Kind::Unsubscribe, _) => Some(Kind::Unsuback),
            (Kind::Pingreq, _) => Some(Kind::Pingresp),
            _ => None,
        };
        if let Some(answer) =
            answer.filter(|&kind| !self.owed.iter().any(|it| (it.0, it.1) == (kind, packet.id)))
        {
            self.owed.push((answer, packet.id, their_id.or(packet.id.map(|id| Value::from(id).into()))));
        }
        match &packet.body {
            Body::Connect(_) if std::mem::replace(&mut self.has_connect, true) => self.expect_close(),
            Body::Connack { .. } if is_refusal => self.expect_close(),
            Body::Connack { .. } => self.is_accepted = true,
            Body::Subscribe(list) => self.filters.extend(list.iter().map(|one| one.filter.clone())),
            Body::Unsubscribe(list) => self.filters.retain(|filter| !list.contains(filter)),
            Body::Publish { topic, payload } => {
                self.own_ids.extend(packet.id);
                self.echoes.extend(self.is_subscribed(topic).then(|| (topic.clone(), payload.clone())));
            }
            _ if matches!(packet.kind, Kind::Puback | Kind::Pubcomp | Kind::Suback | Kind::Unsuback) => {
                self.their_ids.remove(&packet.id.unwrap_or_default());
            }
            _ => {}
        }
    }

    fn is_subscribed(&self, topic: &[u8]) -> bool {
        self.filters.iter().any(|filter| {
            let shared =
                filter.strip_prefix(b"$share/").and_then(|rest| rest.splitn(2, |&byte| byte == b'/').nth(1));
            wire::topic::matches(shared.unwrap_or(filter), topic)
        })
    }

    fn fragment(&mut self, bytes: &[u8]) {
        if self.has_connect {
            self.await_owed();
            self.act("send", fields::in_hex(bytes));
            if wire::header(bytes).is_err() {
                self.expect_close()
            } else {
                self.act("close", Value::Null)
            }
            self.is_over = true;
        }
    }

    /// 5.0 has other ways to turn a packet down, so there it only warns.
    fn expect_close(&mut self) {
        let step = Step::act(self.actor, "expect", "close").with("checks", PROMISE);
        self.steps.push(if self.version == Version::V5 {
            step.with("should", Value::Bool(true))
        } else {
            step
        });
        self.is_over = true;
    }

    fn await_theirs(&mut self, frame: &Bytes, mut packet: Packet, is_faulty: bool) {
        let exact = self.owed.iter().position(|it| (it.0, it.1) == (packet.kind, packet.id));
        let mistaken = || self.owed.iter().position(|it| it.0 == packet.kind).filter(|_| is_faulty);
        if let Some(index) = exact.or_else(mistaken) {
            let (kind, _, id) = self.owed.remove(index);
            if kind == Kind::Connack && packet.code != Some(0) {
                self.check("await", "connack");
                return self.is_over = true;
            }
            return self.await_answer(kind, id);
        }
        let is_resend = packet.dup() && packet.id.is_some_and(|id| self.their_ids.contains_key(&id));
        fields::drop_login(&mut packet);
        let mut wanted = fields::usual(&packet);
        wanted.retain(|name, _| !matches!(name.as_str(), "id" | "dup"));
        if let Some(Value::Map(properties)) = wanted.get_mut("properties") {
            properties.retain(|name, _| !matches!(name.as_str(), "topic_alias" | "subscription_id"));
        }
        let longest = if self.played == Side::Server { LONGEST_COMMANDED } else { excerpt::LONGEST_PAYLOAD };
        fields::shorten(&mut wanted, longest);
        let violations = monitor::lone_packet(frame, self.version, self.played.other());
        let has_bad_argument = violations.iter().any(|it| it.from_argument && it.level == Level::Must);
        match (self.played, packet.kind, packet.message()) {
            (_, Kind::Publish, None) => return,
            (_, _, Some((topic, _))) if is_resend || topic.is_empty() && !has_bad_argument => return,
            (Side::Client, _, Some((topic, payload))) => {
                let is_publishable = str::from_utf8(topic)
                    .is_ok_and(|it| !it.starts_with('$') && !it.contains(['+', '#', '\0']));
                if !self.is_subscribed(topic) || !is_publishable || packet.qos() == 3 {
                    return;
                }
                self.have_published(wanted, (topic.clone(), payload.clone()), packet.retain());
            }
            (Side::Server, Kind::Connect, _) if !self.has_connect => {
                self.steps.push(Step::act("device", "connect", fields::arguments(wanted, None)));
                self.has_connect = true;
                return self.check("expect", "connect");
            }
            (Side::Server, Kind::Publish | Kind::Subscribe | Kind::Unsubscribe | Kind::Disconnect, _) => {
                self.make_up_opening(false);
                if packet.kind == Kind::Disconnect {
                    self.await_owed();
                    self.is_over = true;
                }
                let arguments =
                    if wanted.is_empty() { Value::Null.into() } else { fields::arguments(wanted, None) };
                let command = Step::act("device", packet.kind.name(), arguments);
                if has_bad_argument {
                    self.await_owed();
                    self.steps.push(command.with("invalid", Value::Bool(true)));
                    self.check("expect", "nothing");
                    return self.is_over = true;
                }
                self.steps.push(command);
            }
            _ => return,
        }
        let topic = packet.message().map(|(topic, _)| ("topic".to_owned(), topic.clone().into()));
        let awaited = fields::written(packet.kind, topic.into_iter().collect(), None);
        let mut step = Step::act(self.actor, "await", awaited).with("checks", PROMISE);
        if let Some(id) = packet.id {
            let name = format!("{}{}", packet.kind.name(), self.steps.len());
            self.their_ids.insert(id, Template::interpolated(&format!("${name}.id")).expect("a plain name"));
            step = step.saved_as(&name);
        }
        self.steps.push(step);
    }

    /// Sees to it that the broker has this message to deliver.
    fn have_published(&mut self, wanted: Fields, message: (Bytes, Bytes), is_retained: bool) {
        if let Some(index) = self.echoes.iter().position(|echo| *echo == message) {
            self.echoes.remove(index);
        } else {
            self.needs_other = true;
            let steps = if is_retained { &mut self.retained } else { &mut self.steps };
            steps.push(Step::act(OTHER, "publish", fields::arguments(wanted, None)));
        }
    }

    fn await_answer(&mut self, kind: Kind, id: Option<Template>) {
        if kind == Kind::Connack {
            self.is_accepted = true;
            return self.act("await", fields::written(kind, [("code".to_owned(), 0_u8.into())].into(), None));
        }
        let named = id.iter().map(|_| ("id".to_owned(), Value::Null)).collect();
        self.check("await", fields::written(kind, named, id.as_ref()));
    }

    fn await_owed(&mut self) {
        for (kind, _, id) in std::mem::take(&mut self.owed) {
            self.await_answer(kind, id);
        }
    }

    /// Lets the subject's last packets arrive, and shows that the connection still works.
    fn wind_up(&mut self) {
        if !self.is_over {
            self.make_up_opening(false);
            self.await_owed();
            match self.played {
                Side::Client => self.check("ping", Value::Null),
                Side::Server => self.check("expect", Template::map([("open", "500ms".into())])),
            }
        }
        self.is_over = true;
    }
}
