//! The model of a broker, with three clients of the harness's own.

mod connection;
mod delivery;
mod publishing;
mod subscribing;

use std::sync::Arc;
use std::time::Duration;

use self::connection::{Expiry, Will};
use self::delivery::Delivery;
use self::subscribing::{FILTER, Subscription};
use super::demand::{ANSWERS_PING, SENDS_ONLY_WHAT_IS_OWED};
use super::fields::fields;
use super::message::{EXTRA, LENGTH, Message, Name, QOS, RETAIN, SIZE};
use super::model::{Model, digest};
use super::moves::{Choice, Move, MoveKind, Played, flag, only_if};
use super::offer::Offer;
use super::script::Script;
use crate::spec::Role;

const NAMES: [&str; 3] = ["panel", "cam", "logger"];
/// Who connects, subscribes or leaves; and who publishes. They differ unless a move says otherwise.
const CLIENT: Choice<usize> = Choice::new("client", 65, &[0, 1, 2]);
const SENDER: Choice<usize> = Choice::new("sender", 45, &[1, 0, 2]);
/// What the move makes the broker send is left unacknowledged.
const HOLD: Choice<bool> = flag("hold", 60);
const ALL: Choice<bool> = flag("all", 15);

/// What ends with a connection.
#[derive(Clone, Default)]
struct Link {
    will: Option<Will>,
    /// The Receive Maximum of its CONNECT.
    quota: Option<usize>,
    takes_aliases: bool,
    /// The topics of the aliases that the client has set.
    aliases_out: [Option<Name>; 2],
    /// It has acknowledged a message, which the broker may not have read yet.
    has_acknowledged: bool,
    /// It has published at QoS 0, likewise.
    has_published: bool,
    /// It has sent what a receiver must take but a sender should not send, which could explain any close.
    is_blemished: bool,
}

#[derive(Clone, Default)]
struct Session {
    expiry: Expiry,
    subscriptions: Vec<Subscription>,
    owed: Vec<Delivery>,
    /// The client's own QoS 2 messages that it has not released, and whether each has a recipient.
    unreleased: Vec<(u16, Message, bool)>,
    /// The will of its last connection, which waits for its delay.
    delayed_will: Option<Will>,
    /// Its last CONNECT had a small Maximum Packet Size.
    takes_only_small: bool,
    has_used_ids: bool,
    /// The id of its latest PUBCOMP, and whether its connection has ended since.
    completed: Option<(u16, bool)>,
}

#[derive(Clone, Default)]
struct Client {
    /// Each takeover needs an actor of its own, since the old one has yet to see its close.
    takeovers: usize,
    has_subscribed: bool,
    link: Option<Link>,
    session: Option<Session>,
}

/// What the broker may still be busy with, though it has answered.
#[derive(Clone, Copy, Default)]
struct Unsettled {
    /// A message that no client has seen yet may still meet a change of subscriptions.
    routing: bool,
    /// A subscription may still find a message that is retained next.
    looking_up: bool,
    /// A connection has ended without a word.
    ending: bool,
}

#[derive(Clone)]
pub struct BrokerModel {
    offer: Arc<Offer>,
    numbers: u32,
    clients: [Client; 3],
    /// With its publisher. One of QoS 0 may have been dropped.
    retained: Vec<(Message, usize)>,
    has_retained: bool,
    unsettled: Unsettled,
    /// The client that is away while a short timer runs for it.
    ticking: Option<usize>,
    /// A short timer was cancelled, and has yet to be outlasted.
    has_cancelled_timer: bool,
}

impl BrokerModel {
    fn next_number(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    fn actor(&self, who: usize) -> String {
        match self.clients[who].takeovers {
            0 => NAMES[who].to_owned(),
            takeovers => format!("{}{}", NAMES[who], takeovers + 1),
        }
    }

    fn session(&mut self, who: usize) -> Option<&mut Session> {
        self.clients[who].session.as_mut()
    }

    fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.clients.iter().filter_map(|client| client.session.as_ref())
    }

    /// A broker may pass a QoS 2 message on at its PUBLISH or at its PUBREL, so until then no delivery is expected.
    fn has_unreleased(&self) -> bool {
        self.sessions().any(|session| !session.unreleased.is_empty())
    }

    /// Lets the broker finish what it has been sent.
    fn settle(&mut self, script: &mut Script) {
        if script.is_careful() || self.unsettled.ending {
            script.pause(Duration::ZERO);
        }
        for who in 0..NAMES.len() {
            let actor = self.actor(who);
            let Some(link) = &mut self.clients[who].link else { continue };
            if (link.has_acknowledged || link.has_published) && !script.is_careful() {
                script.act(&actor, "ping", ()).checks(&ANSWERS_PING);
            }
            (link.has_acknowledged, link.has_published) = (false, false);
        }
        self.unsettled = Unsettled::default();
    }

    /// Leans on what the session has set up: its aliases, a quota, and a subscriber's lasting session.
    fn stresses(&self) -> Vec<Move> {
        let of = |kind, who| Move::plain(kind).with(&CLIENT, who);
        let (publish, mut moves) = (Move::plain("publish"), Vec::new());
        let held = publish.clone().with(&HOLD, true);
        for (who, client) in self.clients.iter().enumerate() {
            let (Some(link), Some(session)) = (&client.link, &client.session) else { continue };
            if link.aliases_out[0].is_some() {
                let aliased = publish.clone().with(&SENDER, who).with(&publishing::ALIAS, 1);
                let elsewhere = aliased.clone().with(&publishing::TOPIC, "$ns/b");
                moves.extend([elsewhere.clone(), elsewhere, aliased.clone(), aliased]);
            }
            if !session.subscriptions.iter().any(|it| it.matches(Name::new("$ns/a", &self.offer))) {
                continue;
            }
            if link.quota.is_some() {
                moves.extend([
                    held.clone().with(&QOS, 2),
                    of("acknowledge", who).with(&delivery::REFUSING, true),
                ]);
            } else if session.expiry == Expiry::Long && session.owed.is_empty() {
                moves.extend([held.clone(), held.clone(), of("leave", who), publish.clone()]);
                moves.extend([of("connect", who).with(&HOLD, true), of("leave", who), of("check", who)]);
            }
        }
        moves
    }

    /// The client takes all that it is owed, and is then sent nothing more.
    fn check(&mut self, picks: &Move, script: &mut Script) -> Played {
        let who = picks.get(&CLIENT);
        only_if(self.clients[who].has_subscribed && !self.has_unreleased())?;
        self.online(who, picks, script)?;
        self.acknowledge_all(who, script)?;
        // A marker that does not come is no one's fault, so a connection that was dropped has to show before it.
        script.act(&self.actor(who), "ping", ()).checks(&ANSWERS_PING).aside();
        let expected = match script.is_careful() {
            true => super::fields::text("nothing"),
            false => fields! { quiet: "0ms" }.packet("nothing"),
        };
        script.act(&self.actor(who), "receive", expected).checks(&SENDS_ONLY_WHAT_IS_OWED).aside();
        Some(())
    }
}

impl Model for BrokerModel {
    const ROLE: Role = Role::Broker;
    const STAND_INS: &'static [&'static str] = &["leave", "publish", "connect"];

    #[rustfmt::skip]
    const MOVES: &'static [MoveKind<Self>] = &[
        MoveKind { name: "connect", weight: 8, share: 85, play: Self::connect, axes: &[
            CLIENT.axis, connection::SESSION.axis, HOLD.axis, connection::WILL.axis, RETAIN.axis,
            connection::WILL_DELAY.axis, connection::TIMER.axis, publishing::TOPIC.axis, connection::QUOTA.axis,
            connection::SMALL.axis, connection::ALIASES.axis, SIZE.axis, EXTRA.axis,
        ] },
        MoveKind { name: "leave", weight: 8, share: 85, play: Self::leave, axes: &[
            CLIENT.axis, connection::ENDING.axis, HOLD.axis,
        ] },
        MoveKind { name: "subscribe", weight: 10, share: 100, play: Self::subscribe, axes: &[
            CLIENT.axis, connection::SESSION.axis, connection::QUOTA.axis, FILTER.axis, subscribing::SECOND.axis,
            subscribing::GRANT.axis, HOLD.axis, subscribing::NO_LOCAL.axis, subscribing::AS_PUBLISHED.axis,
            subscribing::HANDLING.axis, subscribing::IDENTIFIER.axis,
        ] },
        MoveKind { name: "unsubscribe", weight: 4, share: 50, play: Self::unsubscribe, axes: &[
            CLIENT.axis, FILTER.axis, subscribing::SECOND.axis,
        ] },
        MoveKind { name: "publish", weight: 16, share: 100, play: Self::publish, axes: &[
            SENDER.axis, connection::SESSION.axis, publishing::TOPIC.axis, QOS.axis, RETAIN.axis, HOLD.axis,
            SIZE.axis, LENGTH.axis, EXTRA.axis, publishing::ALIAS.axis, publishing::ID.axis, publishing::DUP.axis,
            publishing::SPLIT.axis,
        ] },
        MoveKind { name: "clear", weight: 3, share: 30, play: Self::clear, axes: &[
            SENDER.axis, publishing::TOPIC.axis, QOS.axis,
        ] },
        MoveKind { name: "series", weight: 2, share: 15, play: Self::series, axes: &[
            SENDER.axis, publishing::TOPIC.axis, QOS.axis, publishing::COUNT.axis,
        ] },
        MoveKind { name: "begin", weight: 6, share: 35, play: Self::begin, axes: &[
            SENDER.axis, connection::SESSION.axis, publishing::TOPIC.axis, publishing::ID.axis,
        ] },
        MoveKind { name: "repeat", weight: 10, share: 85, play: Self::repeat, axes: &[
            publishing::NEWEST.axis, publishing::DUP.axis,
        ] },
        MoveKind { name: "release", weight: 8, share: 100, play: Self::release, axes: &[ALL.axis, HOLD.axis] },
        MoveKind { name: "release-again", weight: 4, share: 50, play: Self::release_again, axes: &[SENDER.axis] },
        MoveKind { name: "acknowledge", weight: 8, share: 85, play: Self::acknowledge, axes: &[
            CLIENT.axis, publishing::NEWEST.axis, delivery::REFUSING.axis, HOLD.axis,
        ] },
        MoveKind { name: "flap", weight: 2, share: 6, play: Self::flap, axes: &[
            CLIENT.axis, connection::ENDING.axis, connection::RECONNECTS.axis,
        ] },
        MoveKind { name: "expire", weight: 3, share: 2, play: Self::expire, axes: &[
            SENDER.axis, publishing::TOPIC.axis, RETAIN.axis,
        ] },
        MoveKind { name: "linger", weight: 8, share: 100, play: Self::linger, axes: &[] },
        MoveKind { name: "check", weight: 2, share: 60, play: Self::check, axes: &[CLIENT.axis] },
    ];

    fn new(offer: Arc<Offer>) -> Self {
        Self {
            offer,
            numbers: 0,
            clients: Default::default(),
            retained: Vec::new(),
            has_retained: false,
            unsettled: Unsettled::default(),
            ticking: None,
            has_cancelled_timer: false,
        }
    }

    /// Nothing else may use up the time of a short timer.
    fn admits(&self, next: &Move) -> bool {
        self.ticking
            .is_none_or(|who| next.kind == "linger" || next.kind == "connect" && next.get(&CLIENT) == who)
    }

    fn state(&self) -> u64 {
        let mut clients = self.clients.each_ref().map(|client| {
            let link = client.link.as_ref().map(|link| link.will.is_some());
            let session = client.session.as_ref().map(|session| {
                let owed = session.owed.iter().take(2).map(Delivery::state).collect::<Vec<_>>();
                (session.expiry != Expiry::None, session.subscriptions.is_empty(), owed)
            });
            digest((link, session))
        });
        clients.sort_unstable();
        digest((clients, self.has_unreleased(), self.retained.is_empty()))
    }

    fn closing_moves(&self) -> Vec<Move> {
        let of = |kind, who| Move::plain(kind).with(&CLIENT, who);
        let mut moves =
            vec![Move::plain("linger"), Move::plain("repeat"), Move::plain("release").with(&ALL, true)];
        moves.extend(self.stresses());
        // What is still open has to outlast the connection, and each will is called for.
        let must_leave = |who: &usize| {
            let Client { link: Some(link), session: Some(session), .. } = &self.clients[*who] else {
                return false;
            };
            session.expiry != Expiry::Brief
                && (link.will.is_some() || session.expiry == Expiry::Long && !session.owed.is_empty())
        };
        let leaving = (0..NAMES.len()).filter(must_leave).collect::<Vec<_>>();
        let has_will = |who: &usize| self.clients[*who].link.as_ref().is_some_and(|link| link.will.is_some());
        let witness =
            (0..NAMES.len()).find(|who| !leaving.contains(who)).filter(|_| leaving.iter().any(has_will));
        moves.extend(witness.map(|who| of("subscribe", who).with(&FILTER, "$ns/#")));
        moves.extend(leaving.iter().map(|who| of("leave", *who)));
        let is_new = self.clients.iter().all(|client| !client.has_subscribed);
        moves.extend(is_new.then(|| Move::plain("subscribe")));
        let is_owed = |who: &usize| {
            let Client { link, session, .. } = &self.clients[*who];
            session
                .as_ref()
                .is_some_and(|session| link.is_none() || !session.owed.is_empty() || leaving.contains(who))
        };
        moves.extend((0..NAMES.len()).filter(is_owed).map(|who| of("check", who)));
        moves.push(Move::plain("publish"));
        moves.extend(self.has_retained.then(|| of("subscribe", 2).with(&FILTER, "$ns/#")));
        moves.extend((0..NAMES.len()).map(|who| of("check", who)));
        moves
    }
}
