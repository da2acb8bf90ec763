//! The application's calls: what the client must send for them, and send again, until the broker has answered.

use super::inbound::{HOLD, WHICH};
use super::{ALIAS, DeviceModel, OWN_TOPIC};
use crate::explore::demand::{
    Demand, GOES_ON_SENDING, PINGS, PUBLISHES, RELEASES, RESENDS, SUBSCRIBES, SUCCEEDS, UNSUBSCRIBES,
};
use crate::explore::fields::{Fields, Written, fields};
use crate::explore::message::{LENGTH, Message, Name, QOS};
use crate::explore::moves::{Choice, Move, Played, flag, only_if};
use crate::explore::script::{Load, Script};

/// Every open exchange is seen through.
pub const ALL: Choice<bool> = flag("all", 15);
pub const AS_TEXT: Choice<bool> = flag("text", 15);
pub const FILTERS: Choice<usize> = Choice::new("filters", 40, &[1, 2, 3]);

/// Of an acknowledgement under 5.0.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Short,
    NoSubscribers,
    Explained,
    Refusing,
}

pub const FORM: Choice<Form> =
    Choice::new("form", 45, &[Form::Short, Form::NoSubscribers, Form::Explained, Form::Refusing]);

/// More than any client is taken to hold.
const MOST_FLIGHTS: usize = 12;

#[derive(Clone, Copy, PartialEq, Hash)]
enum Stage {
    /// The quota is used up, so its PUBLISH has yet to come.
    Waiting,
    Published,
    Released,
}

/// A message of QoS 1 or 2 that the broker has not finished with.
#[derive(Clone)]
pub struct Flight {
    message: Message,
    stage: Stage,
    /// Its packet has come on an earlier connection, and not yet on this one.
    is_owed_again: bool,
    is_aliased: bool,
    /// The application's call for it has not returned.
    has_call: bool,
}

impl Flight {
    pub fn state(&self) -> impl std::hash::Hash + use<> {
        (self.message.qos, self.stage, self.has_call)
    }

    pub fn is_on_the_wire(&self) -> bool {
        self.stage != Stage::Waiting && !self.is_owed_again
    }

    fn id(&self) -> String {
        format!("${}.id", self.message.name())
    }

    fn pattern(&self) -> Fields {
        self.message.pattern(self.is_aliased).with("properties", self.message.forwarded_properties())
    }
}

/// A SUBSCRIBE or UNSUBSCRIBE that the broker has not answered.
#[derive(Clone)]
pub struct Request {
    number: u32,
    answer: &'static str,
    codes: Vec<u8>,
}

impl DeviceModel {
    /// Brings the client to where it takes a call.
    pub(super) fn ready_for_call(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.online(picks, script)?;
        only_if(!self.is_blocked())?;
        self.catch_up(script);
        // A client that blocks is given no call before its last has returned, with or without a step that says so.
        if !self.offer.has("inflight") && self.connected_at == script.lines.len().checked_sub(1) {
            script.lines.last_mut()?.aside();
        }
        Some(())
    }

    pub(super) fn outgoing(&mut self, picks: &Move) -> Option<Message> {
        let topic = Name::padded("$ns/out", picks.get(&LENGTH), &self.offer);
        let highest = self.offer.highest_publishing_qos();
        self.has_published = true;
        let message = Message::new(self.next_number(), topic, picks, highest, &self.offer);
        self.offer.takes(&message, "max_payload").then_some(message)
    }

    pub(super) fn publish(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.ready_for_call(picks, script)?;
        let (message, link) = (self.outgoing(picks)?, self.link.clone()?);
        let alias = Some(picks.get(&ALIAS)).filter(|alias| *alias > 0 && link.takes_aliases);
        let as_text = picks.get(&AS_TEXT) && self.offer.has("text") && message.is_text();
        let call = message.fields().with("properties", message.properties().with("topic_alias", alias));
        let call = call.with("text", as_text.then_some(true));
        let is_held = picks.get(&HOLD) && message.qos > 0;
        // A client may itself use aliases once the broker takes them.
        let (is_aliased, number) = (link.takes_aliases, message.number);
        let flight =
            Flight { message, stage: Stage::Waiting, is_owed_again: false, is_aliased, has_call: true };
        let has_room = self.flights.len() < self.room();
        if flight.message.qos == 0 || !is_held && !link.is_noisy && self.flights.is_empty() {
            // With its quota used up, a client may hold back QoS 0 as well.
            only_if(has_room)?;
            script.act("device", "publish", call);
            match link.is_noisy || !self.flights.is_empty() {
                true => script.act("broker", "await", flight.pattern().packet("publish")),
                false => script.act("broker", "receive", flight.pattern()),
            }
            .checks(&PUBLISHES)
            .under(Load::Unacknowledged(self.flights.len()));
            script.act("device", "expect", "ok").checks(&SUCCEEDS).aside();
            self.latest_call = None;
            self.link.as_mut()?.is_unsynced |= flight.message.qos > 0;
            return Some(());
        }
        only_if(self.flights.len() < MOST_FLIGHTS && (has_room || self.offer.has("inflight") && is_held))?;
        self.policy.acknowledge_by_hand(script);
        script.act("device", "publish", call);
        self.latest_call = Some(number);
        self.flights.push(flight);
        self.take_publications(&PUBLISHES, script)?;
        while !is_held && let Some(at) = self.flights.iter().position(|it| it.message.number == number) {
            self.advance(at, &Move::plain("acknowledge"), script)?;
        }
        Some(())
    }

    fn room(&self) -> usize {
        self.link.as_ref().and_then(|link| link.quota).unwrap_or(usize::MAX).min(self.offer.window)
    }

    /// Takes each packet that the client owes, as far as it has room to send it.
    pub(super) fn take_publications(&mut self, demand: &'static Demand, script: &mut Script) -> Played {
        // Whether a PUBREL counts against a new connection's quota is open.
        let has_release = self.flights.iter().any(|it| it.is_owed_again && it.stage == Stage::Released);
        only_if(!has_release || self.flights.len() <= self.room())?;
        loop {
            let others = self.flights.iter().filter(|flight| flight.is_on_the_wire()).count();
            let next = self.flights.iter().position(|flight| !flight.is_on_the_wire());
            let Some(at) = next.filter(|_| others < self.room()) else { return Some(()) };
            self.inbound.write(script);
            let (flight, link) = (&mut self.flights[at], self.link.as_mut()?);
            flight.is_aliased = link.takes_aliases;
            let line = match flight.stage {
                Stage::Waiting => {
                    flight.stage = Stage::Published;
                    let pattern = flight.pattern().with("dup", link.is_noisy.then_some(false));
                    let verb = if link.is_noisy { "await" } else { "expect" };
                    script.act("broker", verb, pattern.packet("publish")).saved_as(&flight.message.name())
                }
                Stage::Published => {
                    let pattern = flight.pattern().with("id", flight.id()).with("dup", true);
                    // Strictly in order, unless something else may lie between.
                    let verb = if link.has_strays { "await" } else { "expect" };
                    script.act("broker", verb, pattern.packet("publish"))
                }
                Stage::Released => {
                    script.act("broker", "await", fields! { id: flight.id() }.packet("pubrel"))
                }
            };
            line.checks(if flight.is_owed_again { &RESENDS } else { demand })
                .under(Load::Unacknowledged(others));
            flight.is_owed_again = false;
            link.is_noisy |= !self.offer.is_v5();
        }
    }

    pub(super) fn acknowledge(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(!self.flights.is_empty() || self.request.is_some())?;
        self.online(picks, script)?;
        if self.request.is_some() && (picks.get(&ALL) || picks.get(&WHICH) == 0 || self.flights.is_empty()) {
            self.grant(picks, script)?;
        } else if !picks.get(&ALL) {
            let sent = self.flights.iter().filter(|flight| flight.is_on_the_wire()).count();
            self.advance(picks.get(&WHICH).min(sent.checked_sub(1)?), picks, script)?;
        }
        while picks.get(&ALL) && !self.flights.is_empty() {
            self.advance(0, picks, script)?;
        }
        Some(())
    }

    /// Answers the call in which the client blocks.
    pub(super) fn unblock(&mut self, script: &mut Script) -> Played {
        let plain = Move::plain("acknowledge");
        while self.is_blocked() {
            match self.flights.iter().position(|flight| flight.has_call) {
                Some(at) => self.advance(at, &plain, script)?,
                None => self.grant(&plain, script)?,
            }
        }
        Some(())
    }

    /// Takes a message's exchange one packet further.
    fn advance(&mut self, at: usize, picks: &Move, script: &mut Script) -> Played {
        let flight = self.flights.get(at).filter(|flight| flight.is_on_the_wire())?.clone();
        let kind = match (flight.stage, flight.message.qos) {
            (Stage::Released, _) => "pubcomp",
            (_, 1) => "puback",
            _ => "pubrec",
        };
        let form = if self.offer.is_v5() && kind != "pubcomp" { picks.get(&FORM) } else { Form::Short };
        let takes_reasons = self.offer.announces("request_problem_info") != Some(0);
        let answer = match form {
            Form::Explained if takes_reasons => {
                fields! { code: 0, properties: fields! { reason_string: "stored" } }
            }
            Form::NoSubscribers => fields! { code: "0x10" },
            Form::Refusing => fields! { code: "0x97" },
            _ => fields! {},
        };
        let answer = Fields([fields! { id: flight.id() }.0, answer.0].concat());
        self.inbound.send(answer.packet(kind), picks, 4, script);
        if kind == "pubrec" && form != Form::Refusing {
            self.inbound.write(script);
            script.act("broker", "await", fields! { id: flight.id() }.packet("pubrel")).checks(&RELEASES);
            self.flights[at].stage = Stage::Released;
            return Some(());
        }
        self.flights.remove(at);
        self.link.as_mut()?.is_unsynced = true;
        if self.latest_call == Some(flight.message.number) {
            self.end_call(form != Form::Refusing, script);
        }
        self.take_publications(&GOES_ON_SENDING, script)
    }

    fn end_call(&mut self, succeeds: bool, script: &mut Script) {
        self.inbound.write(script);
        self.latest_call = None;
        if succeeds {
            script.act("device", "expect", "ok").checks(&SUCCEEDS).aside();
        } else {
            // The call's error would later be taken for the client's word of a lost link.
            script.act("device", "expect", "done").checks(&SUCCEEDS);
            script.act("device", "status", ());
        }
    }

    /// Has the client subscribe to its own topic (0), or to the other topics (1), unless the session has that.
    pub(super) fn listen(&mut self, which: usize, picks: &Move, script: &mut Script) -> Played {
        self.online(picks, script)?;
        if !self.subscribed[which] {
            only_if(which == 0 || !self.offer.lacks("wildcards"))?;
            let filter = Name::new([OWN_TOPIC, "$ns/more/#"][which], &self.offer);
            self.ask("subscribe", vec![filter], self.offer.highest_qos(), false, picks, script)?;
            self.subscribed[which] = true;
        }
        Some(())
    }

    fn filters(&self, picks: &Move) -> Option<Vec<Name>> {
        let count = if self.offer.has("multi_filter") { picks.get(&FILTERS) } else { 1 };
        let filter = |stem| Name::padded(stem, picks.get(&LENGTH), &self.offer);
        let filters = ["$ns/one", "$ns/two", "$ns/three"].map(filter)[..count].to_vec();
        self.offer.takes_string(filters[0].length * count).then_some(filters)
    }

    pub(super) fn subscribe(&mut self, picks: &Move, script: &mut Script) -> Played {
        let qos = picks.get(&QOS).min(self.offer.highest_qos());
        self.ask("subscribe", self.filters(picks)?, qos, picks.get(&HOLD), picks, script)?;
        self.filters = self.filters(picks).filter(|_| !picks.get(&HOLD));
        Some(())
    }

    pub(super) fn unsubscribe(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.offer.has("unsubscribe"))?;
        self.online(picks, script)?;
        // A client may decline to leave what it has not subscribed to.
        if self.filters.is_none() {
            self.subscribe(&picks.clone().with(&HOLD, false), script)?;
        }
        let filters = self.filters.take()?;
        self.ask("unsubscribe", filters, 0, picks.get(&HOLD), picks, script)
    }

    fn ask(
        &mut self,
        verb: &'static str,
        filters: Vec<Name>,
        qos: u8,
        is_held: bool,
        picks: &Move,
        script: &mut Script,
    ) -> Played {
        self.ready_for_call(picks, script)?;
        // A client with its window full may keep every later request behind it.
        only_if(self.request.is_none() && self.flights.len() < self.offer.window)?;
        let subscribes = verb == "subscribe";
        let entry = |filter: &Name| match subscribes {
            true => fields! { filter: *filter, qos: qos }.written(),
            false => filter.written(),
        };
        let fields = match &filters[..] {
            [only] => fields! { filter: *only, qos: subscribes.then_some(qos) },
            several => fields! { filters: several.iter().map(entry).collect::<Vec<_>>() },
        };
        if is_held && !std::mem::replace(&mut self.policy.withholds_grants, true) {
            script.act("broker", "withhold", vec!["suback", "unsuback"]);
        }
        let number = self.next_number();
        script.act("device", verb, fields.clone());
        let line = script.act("broker", "await", fields.packet(verb));
        // The broker's quota is no excuse for holding it back.
        line.checks(if subscribes { &SUBSCRIBES } else { &UNSUBSCRIBES }).load =
            self.link.as_ref()?.quota.is_none().then_some(Load::Unacknowledged(self.flights.len()));
        self.latest_call = Some(number);
        if !self.policy.withholds_grants {
            self.end_call(true, script);
            return Some(());
        }
        line.saved_as(&format!("request{number}"));
        let answer = if subscribes { "suback" } else { "unsuback" };
        self.request = Some(Request { number, answer, codes: vec![qos; filters.len()] });
        if is_held { Some(()) } else { self.grant(&Move::plain("acknowledge"), script) }
    }

    fn grant(&mut self, picks: &Move, script: &mut Script) -> Played {
        let Request { number, answer, codes } = self.request.take()?;
        let codes = (answer == "suback" || self.offer.is_v5()).then_some(codes);
        let packet = fields! { id: format!("$request{number}.id"), codes: codes }.packet(answer);
        self.inbound.send(packet, picks, 4, script);
        if self.latest_call == Some(number) {
            self.end_call(true, script);
        }
        Some(())
    }

    pub(super) fn ping(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.offer.has("ping"))?;
        self.ready_for_call(picks, script)?;
        script.act("device", "ping", ());
        script.act("broker", "expect", "pingreq").checks(&PINGS);
        self.end_call(true, script);
        Some(())
    }

    /// Whether a call other than the latest is open. A lost link fails that call, and is reported in no other way.
    pub(super) fn has_only_older_calls(&self) -> bool {
        self.latest_call.is_none() && (self.request.is_some() || self.flights.iter().any(|it| it.has_call))
    }

    /// None if the client has a message that it has never sent, which it need not keep.
    pub(super) fn lose_calls(&mut self) -> Played {
        only_if(self.flights.iter().all(|flight| flight.stage != Stage::Waiting))?;
        self.flights.iter_mut().for_each(|flight| (flight.is_owed_again, flight.has_call) = (true, false));
        (self.request, self.latest_call) = (None, None);
        Some(())
    }
}
