//! The model of a client that is driven through its agent. The harness is its broker and its application.

mod connection;
mod inbound;
mod mishap;
mod outbound;
mod release;
mod wear;

use std::sync::Arc;

use self::connection::{ALIASES, ENDING, KEEPALIVE, Keepalive, LASTING, QUOTA};
use self::inbound::{HOLD, Inbound};
use self::outbound::{ALL, Flight, Request};
pub use self::release::ReleaseModel;
use super::demand::{HANDS_OVER, SENDS_NO_MORE};
use super::fields::{Fields, Written, fields};
use super::message::{EXTRA, LENGTH, Message, Name, QOS, RETAIN, SIZE};
use super::model::{Model, digest};
use super::moves::{Choice, Move, MoveKind, Played, only_if};
use super::offer::Offer;
use super::script::Script;
use crate::spec::Role;

/// Which topic alias a message uses where the connection has any; 0 for none.
const ALIAS: Choice<usize> = Choice::new("alias", 40, &[1, 2, 0]);
/// A client has to keep such a topic for as long as the connection lasts.
const LONGEST_ALIASED: usize = 257;
const OWN_TOPIC: &str = "$device.topic";

/// How the harness, as the broker, answers by itself. This outlasts a connection.
#[derive(Clone, Copy, Default, Hash)]
struct Policy {
    serves: bool,
    withholds_acknowledgements: bool,
    withholds_grants: bool,
}

impl Policy {
    /// From here on, each step of a message's exchange is the model's to take.
    fn acknowledge_by_hand(&mut self, script: &mut Script) {
        if !std::mem::replace(&mut self.withholds_acknowledgements, true) {
            script.act("broker", "withhold", vec!["puback", "pubrec", "pubrel", "pubcomp"]);
        }
    }

    fn resume(&mut self, script: &mut Script) {
        script.act("broker", "resume", ());
        *self = Self { serves: self.serves, ..Self::default() };
    }
}

/// What ends with a connection.
#[derive(Clone, Default)]
struct Link {
    /// The Receive Maximum of its CONNACK.
    quota: Option<usize>,
    takes_aliases: bool,
    /// The topics of the aliases that the broker has set.
    aliases_in: [Option<Name>; 2],
    /// It may have unread PUBLISH packets, such as the timed resends that 3.1.1 allows.
    is_noisy: bool,
    /// Even its first PUBLISH packets may be such.
    has_strays: bool,
    /// An acknowledgement has been sent that the client may not have read yet.
    is_unsynced: bool,
}

#[derive(Clone)]
pub struct DeviceModel {
    offer: Arc<Offer>,
    numbers: u32,
    /// The picks of the latest `connect`, which a reconnection repeats.
    settings: Option<Move>,
    client_id: Option<Name>,
    link: Option<Link>,
    /// Whether the session outlives its connection.
    is_lasting: bool,
    /// The broker has lost a session whose messages the client may send again at any time.
    has_orphans: bool,
    /// Whether the session has the subscription to the device's own topic, and the one for other topics.
    subscribed: [bool; 2],
    /// The filters of the application's latest SUBSCRIBE, while it has them.
    filters: Option<Vec<Name>>,
    policy: Policy,
    inbound: Inbound,
    flights: Vec<Flight>,
    request: Option<Request>,
    /// The number of the application's latest call, until that is over.
    latest_call: Option<u32>,
    /// The application now answers each message, which no other move allows for.
    is_reacting: bool,
    has_published: bool,
    /// The line that waits for `connect` to return.
    connected_at: Option<usize>,
}

impl DeviceModel {
    fn next_number(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    /// A client that blocks takes no call, and need handle no message, until its call is answered.
    fn is_blocked(&self) -> bool {
        self.latest_call.is_some() && !self.offer.has("inflight")
    }

    /// Writes what has been gathered for one write, and takes the answers that are owed by now.
    fn catch_up(&mut self, script: &mut Script) {
        self.inbound.write(script);
        if !self.is_blocked() {
            self.inbound.take_answers(script);
        }
    }

    fn incoming(&mut self, picks: &Move, script: &mut Script) -> Option<Message> {
        let topic = match picks.get(&LENGTH) {
            0 => Name::new(OWN_TOPIC, &self.offer),
            length => Name::padded("$ns/more/a", length, &self.offer),
        };
        self.listen(usize::from(topic.stem != OWN_TOPIC), picks, script)?;
        let message = Message::new(self.next_number(), topic, picks, self.offer.highest_qos(), &self.offer);
        self.offer.takes(&message, "max_incoming").then_some(message)
    }

    fn deliver(&mut self, picks: &Move, script: &mut Script) -> Played {
        let message = self.incoming(picks, script)?;
        let fields = self.aliased(&message, picks.get(&ALIAS))?;
        let is_blocked = self.is_blocked();
        self.inbound.deliver(message, fields, picks, is_blocked, &mut self.policy, script)
    }

    fn aliased(&mut self, message: &Message, alias: usize) -> Option<Fields> {
        let takes_aliases = self.settings.as_ref()?.get(&ALIASES) && self.sets_properties();
        if alias == 0 || !takes_aliases || message.topic.length > LONGEST_ALIASED {
            return Some(message.fields());
        }
        let is_known =
            self.link.as_mut()?.aliases_in[alias - 1].replace(message.topic) == Some(message.topic);
        let fields = message.fields().with("properties", message.properties().with("topic_alias", alias));
        Some(fields.with("topic", is_known.then_some("")))
    }

    fn sets_properties(&self) -> bool {
        self.offer.is_v5() && self.offer.has("properties")
    }

    /// Several messages in one write.
    fn burst(&mut self, picks: &Move, script: &mut Script) -> Played {
        let joined = picks.clone().with(&HOLD, true);
        (0..picks.get(&inbound::BURST)).try_for_each(|_| self.deliver(&joined, script))
    }

    fn repeat(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(!self.inbound.is_idle())?;
        self.online(picks, script)?;
        self.inbound.repeat(picks, script)
    }

    fn release(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.online(picks, script)?;
        let is_blocked = self.is_blocked();
        self.inbound.release(picks, is_blocked, script)
    }

    fn release_again(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.inbound.completed_earlier.is_some())?;
        self.online(picks, script)?;
        only_if(!self.is_blocked()).and_then(|()| self.inbound.release_again(script))
    }

    /// Sees every incoming exchange through, and then holds the client to what it has handed over.
    fn check_messages(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.online(picks, script)?;
        self.unblock(script)?;
        self.inbound.release_all(script);
        self.listen(0, picks, script)?;
        let reports_flags = self.offer.has("message_flags");
        let pattern = |message: &Message| {
            let properties = self.sets_properties().then(|| message.forwarded_properties());
            let flags = |flag: u8| reports_flags.then_some(flag);
            fields! { topic: message.topic, payload: message.payload(), qos: flags(message.qos) }
                .with("retain", reports_flags.then_some(message.retain))
                .with("properties", properties)
        };
        let (due, perhaps) = (&self.inbound.due, &self.inbound.perhaps);
        let is_one_stream = due.iter().all(|it| (it.topic, it.qos) == (due[0].topic, due[0].qos));
        let [due, perhaps] = [due, perhaps].map(|messages| messages.iter().map(pattern).collect::<Vec<_>>());
        let expected = match is_one_stream && perhaps.is_empty() && !self.inbound.is_out_of_order {
            true => due.written(),
            false => fields! { all_of: due, perhaps: (!perhaps.is_empty()).then_some(perhaps) }.written(),
        };
        script.act("device", "expect", fields! { messages: expected }).checks(&HANDS_OVER);
        self.inbound.forget_handovers();
        Some(())
    }

    fn check_any_messages(&mut self, picks: &Move, script: &mut Script) -> Played {
        let has_any = !self.inbound.due.is_empty() || !self.inbound.perhaps.is_empty();
        if has_any { self.check_messages(picks, script) } else { Some(()) }
    }

    fn check_packets(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.online(picks, script)?;
        only_if(self.flights.is_empty() && self.request.is_none() && !self.link.as_ref()?.is_noisy)?;
        self.catch_up(script);
        script.act("broker", "receive", "nothing").checks(&SENDS_NO_MORE).aside();
        script.act("device", "expect", "done").aside();
        Some(())
    }
}

impl Model for DeviceModel {
    const ROLE: Role = Role::Device;
    const STAND_INS: &'static [&'static str] = &["connect", "cut", "publish", "deliver"];

    #[rustfmt::skip]
    const MOVES: &'static [MoveKind<Self>] = &[
        MoveKind { name: "connect", weight: 4, share: 70, play: Self::connect, axes: &[
            LASTING.axis, connection::FORGOTTEN.axis, connection::QUEUED.axis,
            connection::WILL.axis, connection::LOGIN.axis,
            connection::LONG_FIELD.axis, connection::FIELD_LENGTH.axis, KEEPALIVE.axis,
            QUOTA.axis, ALIASES.axis,
            inbound::SPLIT.axis,
        ] },
        MoveKind { name: "cut", weight: 8, share: 80, play: Self::cut, axes: &[ENDING.axis, connection::ABRUPT.axis] },
        MoveKind { name: "refuse", weight: 3, share: 35, play: Self::refuse, axes: &[connection::REFUSAL.axis] },
        MoveKind { name: "publish", weight: 10, share: 80, play: Self::publish, axes: &[
            LASTING.axis, QOS.axis, HOLD.axis, SIZE.axis, LENGTH.axis, RETAIN.axis, EXTRA.axis, ALIAS.axis,
            outbound::AS_TEXT.axis, QUOTA.axis, ALIASES.axis,
        ] },
        MoveKind { name: "acknowledge", weight: 8, share: 90, play: Self::acknowledge, axes: &[
            inbound::WHICH.axis, ALL.axis, outbound::FORM.axis, inbound::SPLIT.axis,
        ] },
        MoveKind { name: "subscribe", weight: 3, share: 40, play: Self::subscribe, axes: &[
            LASTING.axis, QOS.axis, HOLD.axis, LENGTH.axis, outbound::FILTERS.axis,
        ] },
        MoveKind { name: "unsubscribe", weight: 2, share: 30, play: Self::unsubscribe, axes: &[
            LASTING.axis, HOLD.axis, LENGTH.axis, outbound::FILTERS.axis,
        ] },
        MoveKind { name: "ping", weight: 2, share: 25, play: Self::ping, axes: &[] },
        MoveKind { name: "deliver", weight: 12, share: 80, play: Self::deliver, axes: &[
            LASTING.axis, QOS.axis, HOLD.axis, SIZE.axis, LENGTH.axis, RETAIN.axis, EXTRA.axis, ALIAS.axis,
            inbound::ID.axis, inbound::DUP.axis, inbound::SPLIT.axis, ALIASES.axis, connection::QUEUED.axis,
        ] },
        MoveKind { name: "burst", weight: 3, share: 35, play: Self::burst, axes: &[
            LASTING.axis, QOS.axis, inbound::BURST.axis,
        ] },
        MoveKind { name: "repeat", weight: 8, share: 80, play: Self::repeat, axes: &[
            inbound::WHICH.axis, inbound::DUP.axis, inbound::SPLIT.axis,
        ] },
        MoveKind { name: "release", weight: 5, share: 70, play: Self::release, axes: &[
            inbound::WHICH.axis, inbound::SPLIT.axis,
        ] },
        MoveKind { name: "stream", weight: 2, share: 10, play: Self::stream, axes: &[
            LASTING.axis, QOS.axis, wear::MESSAGES.axis,
        ] },
        MoveKind { name: "flap", weight: 2, share: 12, play: Self::flap, axes: &[
            LASTING.axis, ENDING.axis, wear::RECONNECTS.axis, connection::REFUSAL.axis,
        ] },
        MoveKind { name: "wear", weight: 2, share: 4, play: Self::wear, axes: &[LASTING.axis, QOS.axis, wear::WORK.axis] },
        MoveKind { name: "stall", weight: 2, share: 8, play: Self::stall, axes: &[
            LASTING.axis, QOS.axis, mishap::INTERRUPTED.axis,
        ] },
        MoveKind { name: "react", weight: 3, share: 20, play: Self::react, axes: &[
            LASTING.axis, QOS.axis, mishap::ANSWER_QOS.axis, inbound::BURST.axis, mishap::INTERRUPTED.axis,
        ] },
        MoveKind { name: "release-again", weight: 3, share: 60, play: Self::release_again, axes: &[] },
        MoveKind { name: "idle", weight: 1, share: 20, play: Self::idle, axes: &[] },
        MoveKind { name: "check-messages", weight: 1, share: 50, play: Self::check_messages, axes: &[] },
        MoveKind { name: "check-packets", weight: 1, share: 50, play: Self::check_packets, axes: &[] },
    ];

    fn new(offer: Arc<Offer>) -> Self {
        Self {
            inbound: Inbound::new(offer.capacity),
            offer,
            numbers: 0,
            settings: None,
            client_id: None,
            link: None,
            is_lasting: false,
            has_orphans: false,
            subscribed: [false; 2],
            filters: None,
            policy: Policy::default(),
            flights: Vec::new(),
            request: None,
            latest_call: None,
            is_reacting: false,
            has_published: false,
            connected_at: None,
        }
    }

    fn admits(&self, _: &Move) -> bool {
        !self.is_reacting
    }

    fn state(&self) -> u64 {
        let flights = self.flights.iter().take(3).map(Flight::state).collect::<Vec<_>>();
        let room = |quota: usize| quota > self.flights.len();
        let link = self.link.as_ref().map(|link| (link.quota.map(room), link.takes_aliases));
        digest((
            link,
            self.is_lasting,
            self.inbound.state(),
            flights,
            self.request.is_some(),
            self.is_blocked(),
        ))
    }

    fn closing_moves(&self) -> Vec<Move> {
        let is_timed = self.settings.as_ref().is_some_and(|picks| picks.get(&KEEPALIVE) == Keepalive::Brief);
        let mut moves = Vec::new();
        if let Some(quota) = self.link.as_ref().and_then(|link| link.quota) {
            // More than the quota has room for, and then room for one at a time.
            let held = Move::plain("publish").with(&HOLD, true).with(&QOS, self.numbers as u8 % 2 + 1);
            moves.extend(vec![held; (quota + 2).saturating_sub(self.flights.len())]);
            moves.push(Move::plain("acknowledge").with(&outbound::FORM, outbound::Form::Refusing));
        } else if self.is_lasting && self.link.as_ref().is_some_and(|link| link.takes_aliases) {
            // An alias ends with its connection, and a message that used it does not.
            moves.extend([
                Move::plain("publish"),
                Move::plain("publish").with(&HOLD, true),
                Move::plain("cut"),
            ]);
        } else if self.is_lasting && (!self.flights.is_empty() || !self.inbound.is_idle()) {
            // What is still open has to outlast the connection, even if the next has less room.
            let tighter = self.settings.clone().filter(|_| self.offer.is_v5() && self.flights.len() > 1);
            let tighter =
                tighter.map(|picks| picks.with(&QUOTA, Some(1)).with(&connection::FORGOTTEN, false));
            moves.extend([Move::plain("cut")].into_iter().chain(tighter));
        }
        moves.extend([Move::plain("repeat"), Move::plain("acknowledge").with(&ALL, true)]);
        // What the client has wrongly kept shows only on the next connection.
        moves.extend(
            (self.is_lasting && (self.has_published || self.inbound.has_had_qos2))
                .then(|| Move::plain("cut")),
        );
        moves.extend(["release-again", "release", "publish"].map(Move::plain));
        // Under an id that has been used before.
        moves.push(Move::plain("deliver").with(&QOS, if self.inbound.has_had_qos2 { 2 } else { 1 }));
        moves.extend(["check-messages", "check-packets"].map(Move::plain));
        moves.extend(is_timed.then(|| Move::plain("idle")));
        moves
    }

    fn finish(&mut self, script: &mut Script) {
        if self.link.is_some() {
            self.catch_up(script);
        }
        // A message that has to wait is given the time to come too soon.
        if self.link.is_some() && !self.flights.iter().all(Flight::is_on_the_wire) {
            script.pause(connection::A_MOMENT);
        }
    }
}
