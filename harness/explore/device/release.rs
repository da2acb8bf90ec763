//! The model of a shipped image, which has no agent: it is held only to what shows on the wire.
//!
//! Its application publishes and reconnects when it likes, so each step passes over the packets that it does not need.

use std::sync::Arc;
use std::time::Duration;

use super::connection::{ABRUPT, Ending, FORGOTTEN, REFUSAL, Refusal, cut_inside_packet, turn_down};
use super::inbound::{self, HOLD, Inbound};
use super::{OWN_TOPIC, Policy};
use crate::explore::demand::{COMES_BACK, RELEASES, REPORTS_EVENT, RESENDS};
use crate::explore::fields::{Fields, fields};
use crate::explore::message::{Message, Name, QOS, RETAIN, SIZE};
use crate::explore::model::{Model, digest};
use crate::explore::moves::{Choice, Move, MoveKind, Played, only_if};
use crate::explore::offer::Offer;
use crate::explore::script::Script;
use crate::model::Mode;
use crate::spec::Role;

const ENDING: Choice<Ending> = Choice::new(
    "ending",
    70,
    &[Ending::Reset, Ending::Fin, Ending::InsidePacket(10), Ending::InsidePacket(usize::MAX)],
);
/// What its application can hold is not known, unless the rig tells.
const SAFE_PAYLOAD: usize = 257;
/// For an application to do what it does on connecting, and after a message.
const SETTLING: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Hash)]
enum Event {
    Published,
    Released,
}

#[derive(Clone)]
pub struct ReleaseModel {
    offer: Arc<Offer>,
    numbers: u32,
    is_started: bool,
    policy: Policy,
    inbound: Inbound,
    /// The application's event that the broker has not finished with. It may block in that.
    event: Option<Event>,
    /// This connection has had a stimulus or a message, so an unread event could be taken for a new one.
    is_used: bool,
}

impl ReleaseModel {
    fn start(&mut self, script: &mut Script) {
        if !std::mem::replace(&mut self.is_started, true) {
            script.act("device", "online", ());
        }
    }

    fn catch_up(&mut self, script: &mut Script) {
        self.inbound.write(script);
        self.inbound.take_answers(script);
    }

    fn event_qos(&self) -> u8 {
        if self.offer.has("publishes_qos2") { 2 } else { self.offer.has("publishes_qos1").into() }
    }

    /// Only QoS 2 exchanges are the model's, so that the application's answers are acknowledged.
    fn hold_releases(&mut self, script: &mut Script) {
        if !std::mem::replace(&mut self.policy.withholds_acknowledgements, true) {
            script.act("broker", "withhold", "pubrel");
        }
    }

    fn deliver(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.offer.has("subscribes") && self.event.is_none())?;
        self.start(script);
        self.numbers += 1;
        let topic = Name::new(OWN_TOPIC, &self.offer);
        let message = Message::new(self.numbers, topic, picks, self.offer.highest_qos(), &self.offer);
        let is_told = self.offer.facts.limits.max_payload.is_some();
        only_if(self.offer.takes(&message, "max_incoming") && (is_told || message.length <= SAFE_PAYLOAD))?;
        if message.qos == 2 && picks.get(&HOLD) {
            self.hold_releases(script);
        }
        self.is_used = true;
        let fields = message.fields();
        self.inbound.deliver(message, fields, picks, false, &mut self.policy, script)
    }

    fn burst(&mut self, picks: &Move, script: &mut Script) -> Played {
        let joined = picks.clone().with(&HOLD, true);
        (0..picks.get(&inbound::BURST).min(9)).try_for_each(|_| self.deliver(&joined, script))
    }

    fn repeat(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.event.is_none()).and_then(|()| self.inbound.repeat(picks, script))
    }

    fn release(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.event.is_none()).and_then(|()| self.inbound.release(picks, false, script))
    }

    fn release_all(&mut self, _: &Move, script: &mut Script) -> Played {
        only_if(self.event.is_none() && !self.inbound.is_idle()).map(|()| self.inbound.release_all(script))
    }

    fn stimulate(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.offer.has("publishes") && self.event.is_none())?;
        self.start(script);
        self.catch_up(script);
        let is_held = picks.get(&HOLD) && self.event_qos() > 0 && self.offer.has("session") && !self.is_used;
        if is_held {
            script.act("broker", "withhold", vec!["puback", "pubrec", "pubcomp"]);
        }
        script.act("device", "publish", ());
        let event = fields! { topic: "$device.event_topic", qos: self.event_qos() };
        script.act("broker", "await", event.packet("publish")).saved_as("event").checks(&REPORTS_EVENT);
        (self.event, self.is_used) = (is_held.then_some(Event::Published), true);
        Some(())
    }

    fn acknowledge(&mut self, _: &Move, script: &mut Script) -> Played {
        let id = || fields! { id: "$event.id" };
        if self.event? == Event::Published && self.event_qos() == 2 {
            script.act("broker", "send", id().packet("pubrec"));
            script.act("broker", "await", id().packet("pubrel")).checks(&RELEASES);
            self.event = Some(Event::Released);
            return Some(());
        }
        script.act("broker", "send", id().packet(if self.event_qos() == 2 { "pubcomp" } else { "puback" }));
        // Serving again answers all that has come since.
        let holds_releases = self.policy.withholds_acknowledgements;
        self.policy.resume(script);
        if holds_releases {
            self.hold_releases(script);
        }
        script.act("broker", "serve", ());
        self.event = None;
        Some(())
    }

    fn cut(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.start(script);
        self.inbound.write(script);
        if !picks.get(&ABRUPT) {
            self.inbound.take_answers(script);
        }
        match picks.get(&ENDING) {
            Ending::Fin => drop(script.act("broker", "close", ())),
            Ending::InsidePacket(missing) => {
                only_if(self.offer.has("subscribes")).map(|()| cut_inside_packet(missing, script))?
            }
            _ => drop(script.act("broker", "reset", ())),
        }
        if picks.get(&REFUSAL) != Refusal::None {
            script.act("broker", "expect", "connect").with("within", "2m").checks(&COMES_BACK);
            turn_down(picks.get(&REFUSAL), script);
        }
        let is_forgotten = picks.get(&FORGOTTEN) && self.event.is_none() && self.inbound.is_idle();
        let resumes = self.offer.has("session") && !is_forgotten;
        self.inbound.lose_link(resumes);
        self.inbound.forget_handovers();
        if !resumes {
            // A 5.0 client that is told of no session may close.
            let may_close = is_forgotten && self.offer.is_v5();
            script.act("device", "online", ()).with("within", "2m").demand =
                (!may_close).then_some(&COMES_BACK);
            self.is_used = false;
            return Some(());
        }
        script.act("broker", "expect", "connect").saved_as("hello").with("within", "2m").checks(&COMES_BACK);
        script.skip_if("hello.clean", "The application starts a clean session when it reconnects.");
        script.act("broker", "send", fields! { session_present: true }.packet("connack"));
        self.take_resend(script);
        self.inbound.resend();
        self.is_used = true;
        Some(())
    }

    fn take_resend(&self, script: &mut Script) {
        let again: Fields = match self.event {
            None => return script.wait(SETTLING),
            Some(Event::Released) => fields! { pubrel: fields! { id: "$event.id" } },
            Some(Event::Published) => fields! {
                publish: fields! { id: "$event.id", topic: "$event.topic", payload: "$event.payload", dup: true },
            },
        };
        script.act("broker", "await", again).checks(&RESENDS);
    }
}

impl Model for ReleaseModel {
    const ROLE: Role = Role::Device;
    const MODE: Mode = Mode::Release;
    const STAND_INS: &'static [&'static str] = &["deliver"];

    #[rustfmt::skip]
    const MOVES: &'static [MoveKind<Self>] = &[
        MoveKind { name: "deliver", weight: 10, share: 85, play: Self::deliver, axes: &[
            QOS.axis, HOLD.axis, SIZE.axis, RETAIN.axis, inbound::ID.axis, inbound::DUP.axis, inbound::SPLIT.axis,
        ] },
        MoveKind { name: "burst", weight: 2, share: 40, play: Self::burst, axes: &[QOS.axis, inbound::BURST.axis] },
        MoveKind { name: "repeat", weight: 5, share: 80, play: Self::repeat, axes: &[
            inbound::WHICH.axis, inbound::DUP.axis, inbound::SPLIT.axis,
        ] },
        MoveKind { name: "release", weight: 4, share: 80, play: Self::release, axes: &[
            inbound::WHICH.axis, inbound::SPLIT.axis,
        ] },
        MoveKind { name: "release-all", weight: 1, share: 30, play: Self::release_all, axes: &[] },
        MoveKind { name: "stimulate", weight: 6, share: 80, play: Self::stimulate, axes: &[HOLD.axis] },
        MoveKind { name: "acknowledge", weight: 4, share: 100, play: Self::acknowledge, axes: &[] },
        MoveKind { name: "cut", weight: 4, share: 80, play: Self::cut, axes: &[
            ENDING.axis, ABRUPT.axis, REFUSAL.axis, FORGOTTEN.axis,
        ] },
    ];

    fn new(offer: Arc<Offer>) -> Self {
        let inbound = Inbound::new(offer.capacity);
        Self {
            offer,
            numbers: 0,
            is_started: false,
            policy: Policy::default(),
            inbound,
            event: None,
            is_used: false,
        }
    }

    fn state(&self) -> u64 {
        digest((self.inbound.state(), self.event, self.is_used))
    }

    fn closing_moves(&self) -> Vec<Move> {
        let acts = self.offer.has("subscribes") || self.offer.has("publishes");
        let moves = ["acknowledge", "acknowledge", "release-all", "deliver", "stimulate"];
        moves.into_iter().chain((!acts).then_some("cut")).map(Move::plain).collect()
    }

    fn finish(&mut self, script: &mut Script) {
        if self.event.is_none() {
            self.catch_up(script);
        }
    }
}
