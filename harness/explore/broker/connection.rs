//! How a broker's clients come and go, and what becomes of their sessions and wills.

use std::time::Duration;

use super::publishing::TOPIC;
use super::{BrokerModel, CLIENT, HOLD, Link, NAMES, Session};
use crate::explore::demand::{
    ACCEPTS, DELAYS_WILL, DROPS_SESSION, DROPS_WILL, PUBLISHES_WILL, REJECTS, TAKES_OVER,
};
use crate::explore::fields::fields;
use crate::explore::message::{Extra, Message, Name, QOS};
use crate::explore::moves::{Choice, Move, Played, flag, only_if};
use crate::explore::script::Script;

/// How long a session outlives its connection.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Expiry {
    #[default]
    None,
    Brief,
    Long,
}

/// What a CONNECT asks for. Only 5.0 has the last two.
#[derive(Clone, Copy, PartialEq)]
pub enum Wish {
    /// To go on with a stored session, and otherwise a clean one.
    AsBefore,
    Lasting,
    Clean,
    CleanAndLasting,
    LastTime,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Reset,
    Disconnect,
    Fin,
    InsidePacket,
    Violation,
    DisconnectWithWill,
    DisconnectForGood,
}

/// Which of a connection's timers are so short that a session can wait for them.
#[derive(Clone, Copy, PartialEq)]
pub enum Timer {
    None,
    Session,
    Will,
}

#[derive(Clone)]
pub struct Will {
    message: Message,
    delay: Expiry,
}

pub const SESSION: Choice<Wish> = Choice::new(
    "session",
    90,
    &[
        Wish::AsBefore,
        Wish::Lasting,
        Wish::Lasting,
        Wish::Lasting,
        Wish::Clean,
        Wish::CleanAndLasting,
        Wish::LastTime,
    ],
);
/// Its QoS.
pub const WILL: Choice<Option<u8>> = Choice::new("will", 50, &[None, Some(1), Some(2), Some(0)]);
pub const WILL_DELAY: Choice<bool> = flag("delay", 40);
pub const TIMER: Choice<Timer> = Choice::new("timer", 8, &[Timer::None, Timer::Session, Timer::Will]);
pub const QUOTA: Choice<Option<usize>> = Choice::new("quota", 35, &[None, Some(1), Some(2), Some(3)]);
pub const SMALL: Choice<bool> = flag("small", 15);
pub const ALIASES: Choice<bool> = flag("aliases", 20);
#[rustfmt::skip]
pub const ENDING: Choice<Ending> = Choice::new("ending", 75, &[
    Ending::Reset, Ending::Disconnect, Ending::Fin, Ending::InsidePacket, Ending::Violation,
    Ending::DisconnectWithWill, Ending::DisconnectForGood,
]);
pub const RECONNECTS: Choice<usize> = Choice::new("reconnects", 100, &[2, 4, 9, 17, 33]);

/// The Maximum Packet Size of a client that takes only small packets.
pub const SMALL_PACKET: usize = 256;
const BRIEF: u64 = 2;
/// What a broker's timers may be late by, as in any scenario.
const GRACE: u64 = 8;

impl Expiry {
    fn seconds(self) -> Option<u32> {
        match self {
            Self::None => None,
            Self::Brief => Some(BRIEF as u32),
            Self::Long => Some(300),
        }
    }
}

impl BrokerModel {
    /// Connects the client, unless it is connected: to its stored session if it has one, and else as the move says.
    pub(super) fn online(&mut self, who: usize, picks: &Move, script: &mut Script) -> Played {
        if self.clients[who].link.is_some() {
            return Some(());
        }
        let wish = if self.clients[who].session.is_some() { Wish::AsBefore } else { picks.get(&SESSION) };
        let plain = Move::plain("connect").with(&CLIENT, who).with(&SESSION, wish);
        self.connect(&plain.with(&QUOTA, picks.get(&QUOTA)), script)
    }

    fn will(&mut self, picks: &Move) -> Option<Will> {
        let topic = Name::new(picks.get(&TOPIC), &self.offer);
        let picks = picks.clone().with(&QOS, picks.get(&WILL)?);
        let mut message =
            Message::new(self.next_number(), topic, &picks, self.offer.highest_qos(), &self.offer);
        message.retain &= self.offer.has("retain");
        // Nothing is promised about the expiry of a message that was never in a PUBLISH.
        message.extra = if message.extra == Extra::Expiry { Extra::None } else { message.extra };
        let delay = match (picks.get(&TIMER), picks.get(&WILL_DELAY)) {
            _ if !self.offer.is_v5() => Expiry::None,
            (Timer::Will, _) => Expiry::Brief,
            (_, true) => Expiry::Long,
            (_, false) => Expiry::None,
        };
        let fits = message.length <= u16::MAX.into() && self.offer.takes(&message, "max_payload");
        fits.then_some(Will { message, delay })
    }

    pub(super) fn connect(&mut self, picks: &Move, script: &mut Script) -> Played {
        let (who, is_v5) = (picks.get(&CLIENT), self.offer.is_v5());
        let is_stored = self.session(who).is_some_and(|session| session.expiry != Expiry::None);
        let (is_clean, lasts) = match picks.get(&SESSION) {
            Wish::AsBefore => (!is_stored, is_stored),
            Wish::CleanAndLasting if is_v5 => (true, true),
            Wish::LastTime if is_v5 => (false, false),
            Wish::Lasting | Wish::CleanAndLasting => (false, true),
            Wish::Clean | Wish::LastTime => (true, false),
        };
        let expiry = match picks.get(&TIMER) {
            _ if !lasts => Expiry::None,
            Timer::Session if is_v5 => Expiry::Brief,
            _ => Expiry::Long,
        };
        let old_actor = self.clients[who].link.is_some().then(|| self.actor(who));
        let is_blemished = self.clients[who].link.as_ref().is_some_and(|link| link.is_blemished);
        if old_actor.is_some() {
            // Under 5.0 it is open whether a session that ends with its connection can be taken over.
            only_if(is_clean || is_stored || !is_v5)?;
            self.end_connection(who, true, script)?;
            self.clients[who].takeovers += 1;
        } else if is_v5 && !is_clean && !is_stored && self.unsettled.ending {
            self.settle(script);
        }
        let resumes = is_stored && !is_clean;
        self.has_cancelled_timer |= self.ticking.take().is_some();
        if !resumes {
            self.end_session(who, script)?;
        }
        let will = self.will(picks);
        let link = Link {
            will: will.clone(),
            quota: picks.get(&QUOTA).filter(|_| is_v5),
            takes_aliases: picks.get(&ALIASES) && is_v5,
            ..Link::default()
        };
        let takes_only_small = picks.get(&SMALL) && is_v5;
        let connect = fields! {
            client_id: (self.clients[who].takeovers > 0).then(|| format!("$(ns){}", NAMES[who])),
            clean: (!is_clean).then_some(false),
            will: will.map(|Will { message, delay }| {
                message.fields().with("properties", message.properties().with("will_delay", delay.seconds()))
            }),
            properties: fields! {
                session_expiry: expiry.seconds().filter(|_| is_v5),
                receive_maximum: link.quota,
                maximum_packet_size: takes_only_small.then_some(SMALL_PACKET),
                topic_alias_maximum: link.takes_aliases.then_some(2),
            },
        };
        let answer = (!is_clean || is_stored).then(|| fields! { session_present: resumes });
        script.act(&self.actor(who), "connect", connect).with("answer", answer).checks(&ACCEPTS);
        if let Some(old_actor) = old_actor.filter(|_| !is_blemished) {
            script.act(&old_actor, "expect", "close").checks(&TAKES_OVER).aside();
        }
        self.clients[who].link = Some(link);
        let session = self.clients[who].session.get_or_insert_with(Session::default);
        (session.expiry, session.takes_only_small) = (expiry, takes_only_small);
        if let Some(will) = session.delayed_will.take() {
            script.ban(will.message.number, &DELAYS_WILL);
        }
        self.drop_what_is_too_large(who)?;
        self.deliver(picks.get(&HOLD), script)
    }

    pub(super) fn leave(&mut self, picks: &Move, script: &mut Script) -> Played {
        let who = picks.get(&CLIENT);
        let actor = self.actor(who);
        let ending = match picks.get(&ENDING) {
            Ending::DisconnectWithWill | Ending::DisconnectForGood if !self.offer.is_v5() => {
                Ending::Disconnect
            }
            ending => ending,
        };
        if ending == Ending::DisconnectForGood {
            self.session(who)?.expiry = Expiry::None;
        }
        self.end_connection(who, !matches!(ending, Ending::Disconnect | Ending::DisconnectForGood), script)?;
        match ending {
            Ending::Reset => script.act(&actor, "reset", ()),
            Ending::Fin => script.act(&actor, "close", ()),
            Ending::Disconnect => script.act(&actor, "disconnect", ()),
            Ending::DisconnectWithWill => script.act(&actor, "disconnect", fields! { code: "0x04" }),
            Ending::DisconnectForGood => {
                script.act(&actor, "disconnect", fields! { properties: fields! { session_expiry: 0 } })
            }
            Ending::InsidePacket => {
                let part = fields! { topic: "$ns/a", payload: "unfinished", unsent: 2 };
                script.act(&actor, "send", part.packet("publish"));
                script.act(&actor, "close", ())
            }
            Ending::Violation => {
                script.act(&actor, "send", "connect");
                script.act(&actor, "expect", "close").checks(&REJECTS)
            }
        };
        self.unsettled.ending = true;
        let session = self.session(who)?;
        let has_brief_will = session.delayed_will.as_ref().is_some_and(|will| will.delay == Expiry::Brief);
        match session.expiry {
            Expiry::None => self.end_session(who, script)?,
            Expiry::Long if !has_brief_will => {}
            _ => self.ticking = only_if(!self.has_unreleased()).map(|()| Some(who))?,
        }
        self.deliver(picks.get(&HOLD), script)
    }

    /// What follows from the end of a connection, before the step that ends it.
    fn end_connection(&mut self, who: usize, leaves_will: bool, script: &mut Script) -> Played {
        let is_lasting = self.session(who)?.expiry != Expiry::None;
        // An acknowledgement that the broker has not read would rightly be asked for again.
        let has_limit = self.session(who)?.takes_only_small;
        let link = self.clients[who].link.as_ref()?;
        if link.has_acknowledged && is_lasting || (link.has_published || has_limit) && self.unsettled.routing
        {
            self.settle(script);
        }
        self.interrupt_deliveries(who)?;
        self.session(who)?.completed.iter_mut().for_each(|(_, has_ended)| *has_ended = true);
        match self.clients[who].link.take()?.will {
            Some(will) if !leaves_will => script.ban(will.message.number, &DROPS_WILL),
            Some(will) if will.delay == Expiry::None => self.publish_will(who, will, script)?,
            Some(will) => {
                script.ban(will.message.number, &DELAYS_WILL);
                self.session(who)?.delayed_will = Some(will);
            }
            None => {}
        }
        Some(())
    }

    fn end_session(&mut self, who: usize, script: &mut Script) -> Played {
        if let Some(will) = self.session(who).and_then(|session| session.delayed_will.take()) {
            self.publish_will(who, will, script)?;
        }
        let Some(session) = self.clients[who].session.take() else { return Some(()) };
        // A message that was never released may or may not have been passed on.
        only_if(session.unreleased.iter().all(|(_, _, has_recipient)| !has_recipient))?;
        session.owed.iter().for_each(|owed| script.ban(owed.message.number, &DROPS_SESSION));
        Some(())
    }

    fn publish_will(&mut self, who: usize, will: Will, script: &mut Script) -> Played {
        // Whether the client's own session gets it hangs on the order in which the broker goes about it.
        let session = self.clients[who].session.as_ref()?;
        only_if(
            !session.subscriptions.iter().any(|it| it.matches(will.message.topic)) && !self.has_unreleased(),
        )?;
        self.route(&will.message, who, &PUBLISHES_WILL, script).map(drop)
    }

    /// Outlasts the short timers: those that run, and those that the broker should have cancelled.
    pub(super) fn linger(&mut self, _: &Move, script: &mut Script) -> Played {
        let is_cancelled = std::mem::take(&mut self.has_cancelled_timer);
        only_if(is_cancelled || self.ticking.is_some())?;
        let grace = if script.is_careful() && self.ticking.is_some() { GRACE } else { 1 };
        script.wait(Duration::from_secs(BRIEF + grace));
        let Some(who) = self.ticking.take() else { return Some(()) };
        if let Some(will) = self.session(who)?.delayed_will.take() {
            self.publish_will(who, will, script)?;
        }
        if self.session(who)?.expiry == Expiry::Brief {
            self.end_session(who, script)?;
        }
        self.deliver(false, script)
    }

    pub(super) fn flap(&mut self, picks: &Move, script: &mut Script) -> Played {
        let who = picks.get(&CLIENT);
        let (link, session) = (self.clients[who].link.as_ref()?, self.clients[who].session.as_ref()?);
        let ends_session = picks.get(&ENDING) == Ending::DisconnectForGood;
        only_if(
            link.will.is_none()
                && session.owed.is_empty()
                && session.expiry != Expiry::Brief
                && !ends_session,
        )?;
        if link.has_acknowledged && session.expiry != Expiry::None || link.has_published {
            self.settle(script);
        }
        script.repeat(picks.get(&RECONNECTS), |script| {
            self.leave(picks, script).and_then(|()| self.online(who, picks, script))
        })
    }
}
