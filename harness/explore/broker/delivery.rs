//! What a broker owes a session: in which order, with which id and flags, and how much of it at a time.

use itertools::Itertools;

use super::connection::SMALL_PACKET;
use super::publishing::NEWEST;
use super::subscribing::Subscription;
use super::{BrokerModel, CLIENT, HOLD};
use crate::explore::demand::{DELIVERS, DELIVERS_ONCE, Demand, GOES_ON_SENDING, RELEASES, RESENDS};
use crate::explore::fields::{Absent, Fields, Written, fields, one_or_all_of, one_or_list};
use crate::explore::message::{Message, Name};
use crate::explore::moves::{Choice, Move, Played, flag, only_if};
use crate::explore::script::{Load, Script};

/// Under 5.0, the acknowledgement has a code that refuses the message.
pub const REFUSING: Choice<bool> = flag("refusing", 25);

/// Order is promised only within one.
#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    /// One client's messages of one topic and QoS.
    Of(usize, Name, u8),
    Own(u32),
}

#[derive(Clone, Copy, PartialEq, Hash)]
enum Stage {
    New,
    /// The broker may have tried to send it on a connection that was ending.
    Queued,
    Published,
    Released,
}

#[derive(Clone)]
pub struct Delivery {
    pub message: Message,
    pub qos: u8,
    pub retain: bool,
    pub stream: Stream,
    /// That of its subscription, unless several may have a say.
    identifier: Option<Option<u32>>,
    demand: &'static Demand,
    stage: Stage,
    /// Its packet has come on an earlier connection, and not yet on this one.
    is_owed_again: bool,
    /// Under which its PUBLISH was saved.
    name: String,
}

impl Delivery {
    pub fn new(message: &Message, to: &Subscription, stream: Stream, demand: &'static Demand) -> Self {
        Self {
            message: message.clone(),
            qos: message.qos.min(to.qos),
            retain: message.retain && to.keeps_retain,
            stream,
            identifier: Some(to.identifier),
            demand,
            stage: Stage::New,
            is_owed_again: false,
            name: String::new(),
        }
    }

    pub fn queued(self) -> Self {
        Self { stage: Stage::Queued, ..self }
    }

    pub fn forget_identifier(&mut self) {
        self.identifier = None;
    }

    pub fn state(&self) -> (u8, u8, bool) {
        (self.qos, self.stage as u8, self.is_owed_again)
    }

    /// Its packet has come on this connection.
    pub fn has_begun(&self) -> bool {
        matches!(self.stage, Stage::Published | Stage::Released) && !self.is_owed_again
    }

    fn id(&self) -> Fields {
        fields! { id: format!("${}.id", self.name) }
    }

    fn pattern(&self, may_be_aliased: bool, has_used_ids: bool) -> Fields {
        let identifier =
            self.identifier.filter(|_| has_used_ids).and_then(|id| id.written().or(Absent.written()));
        let pattern = fields! {
            qos: self.qos,
            retain: self.retain,
            dup: (self.stage != Stage::Queued).then_some(self.is_owed_again),
            properties: self.message.forwarded_properties().with("subscription_id", identifier),
        };
        let id = if self.is_owed_again {
            self.id()
        } else {
            fields! {}
        };
        let content = self.message.pattern(may_be_aliased).0.into_iter().take(2);
        Fields(content.chain(pattern.0).chain(id.0).collect())
    }

    fn demand(&self) -> &'static Demand {
        if self.is_owed_again { &RESENDS } else { self.demand }
    }
}

impl BrokerModel {
    /// A broker drops what is beyond a client's Maximum Packet Size. None for a message near it.
    pub(super) fn drop_what_is_too_large(&mut self, who: usize) -> Played {
        let is_undecided = self.has_unreleased();
        let session = self.session(who)?;
        if !session.takes_only_small {
            return Some(());
        }
        let is_unsent_and_large = |owed: &Delivery| {
            owed.message.length > SMALL_PACKET && matches!(owed.stage, Stage::New | Stage::Queued)
        };
        // One that has to wait may be dropped only when its turn comes, and so outlast the limit.
        if !is_undecided && session.owed.iter().all(is_unsent_and_large) {
            session.owed.clear();
        }
        only_if(session.owed.iter().all(|owed| owed.message.largest_packet() < SMALL_PACKET))
    }

    /// The client's connection ends. None if it is open what becomes of a message.
    pub(super) fn interrupt_deliveries(&mut self, who: usize) -> Played {
        let is_undecided = self.has_unreleased();
        let session = self.session(who)?;
        let is_member = session.subscriptions.iter().any(Subscription::is_shared);
        only_if(session.owed.is_empty() || !is_member && !is_undecided)?;
        for owed in &mut session.owed {
            only_if(owed.qos > 0)?;
            match owed.stage {
                Stage::New | Stage::Queued => owed.stage = Stage::Queued,
                Stage::Published | Stage::Released => owed.is_owed_again = true,
            }
        }
        Some(())
    }

    /// Has each client take what the broker owes it by now.
    pub(super) fn deliver(&mut self, hold: bool, script: &mut Script) -> Played {
        if self.has_unreleased() {
            // What is put off must not be held up by what came before, nor be sent again meanwhile.
            let is_new = |owed: &Delivery| matches!(owed.stage, Stage::New | Stage::Queued);
            return only_if(self.sessions().all(|session| session.owed.iter().all(is_new)));
        }
        (0..self.clients.len()).try_for_each(|who| self.deliver_to(who, hold, script))
    }

    fn deliver_to(&mut self, who: usize, hold: bool, script: &mut Script) -> Played {
        let (actor, name) = (self.actor(who), format!("got{}", script.lines.len() + 1));
        let (window, client) = (self.offer.window, &mut self.clients[who]);
        let (Some(link), Some(session)) = (&mut client.link, &mut client.session) else { return Some(()) };
        let room = link.quota.unwrap_or(usize::MAX).min(window);
        let (aliased, has_used_ids, owed) = (link.takes_aliases, session.has_used_ids, &mut session.owed);

        let is_owed_release = |it: &Delivery| it.is_owed_again && it.stage == Stage::Released;
        if owed.iter().any(is_owed_release) {
            // Whether a PUBREL counts against a new connection's quota is open.
            only_if(owed.iter().filter(|it| it.is_owed_again).count() <= room)?;
            let releases = owed.iter().filter(|it| is_owed_release(it)).collect_vec();
            let packets = |kind| releases.iter().map(|it| it.id().packet(kind)).collect();
            script.act(&actor, "expect", one_or_all_of(packets("pubrel"))).checks(&RESENDS);
            if !hold {
                script.act(&actor, "send", one_or_list(packets("pubcomp")));
                link.has_acknowledged = true;
                owed.retain(|it| !is_owed_release(it));
            }
            owed.iter_mut().filter(|it| is_owed_release(it)).for_each(|it| it.is_owed_again = false);
        }

        let begun = owed.iter().filter(|it| it.has_begun()).count();
        let waiting = (0..owed.len()).filter(|&at| !owed[at].has_begun()).collect_vec();
        let Some(first) = waiting.first().map(|&at| owed[at].clone()) else { return Some(()) };
        let is_in_order = waiting.iter().all(|&at| owed[at].stream == first.stream);
        let has_series = waiting.iter().any(|&at| owed[at].message.count > 1);
        if !hold && begun == 0 {
            only_if(is_in_order || !has_series)?;
            link.has_acknowledged |= owed.iter().any(|it| it.qos > 0);
            let all = std::mem::take(owed);
            all.iter().for_each(|it| script.ban(it.message.number, &DELIVERS_ONCE));
            for run in all.chunk_by(|a, b| a.message.count == 1 && b.message.count == 1) {
                let patterns =
                    run.iter().filter_map(|it| it.pattern(aliased, has_used_ids).written()).collect();
                let patterns = if is_in_order { one_or_list(patterns) } else { one_or_all_of(patterns) };
                script.repeat(run[0].message.count, |script| {
                    script.act(&actor, "receive", patterns).checks(run[0].demand());
                    Some(())
                })?;
            }
            return Some(());
        }

        // With its quota used up, a broker may hold back QoS 0 as well.
        let free = room.saturating_sub(begun);
        let taken = &waiting[..waiting.len().min(free)];
        let is_all = taken.len() == waiting.len();
        only_if(!has_series && (is_all || is_in_order && first.qos > 0))?;
        if taken.is_empty() {
            owed.iter_mut().filter(|it| *it.demand == DELIVERS).for_each(|it| it.demand = &GOES_ON_SENDING);
            return Some(());
        }
        // Their order decides that of the acknowledgements, so it has to be known.
        only_if(
            is_in_order || taken.iter().filter(|&&at| owed[at].qos > 0).map(|&at| owed[at].qos).all_unique(),
        )?;
        let patterns =
            taken.iter().map(|&at| owed[at].pattern(aliased, has_used_ids).packet("publish")).collect();
        script
            .act(&actor, "expect", one_or_all_of(patterns))
            .saved_as(&name)
            .checks(first.demand())
            .under(Load::Unacknowledged(begun + taken.len() - 1));
        for (place, &at) in taken.iter().enumerate() {
            let it = &mut owed[at];
            it.name = if taken.len() == 1 { name.clone() } else { format!("{name}.{place}") };
            (it.stage, it.is_owed_again) = (Stage::Published, false);
        }
        owed.retain(|it| it.qos > 0 || !it.has_begun());
        Some(())
    }

    pub(super) fn acknowledge(&mut self, picks: &Move, script: &mut Script) -> Played {
        let has_begun = |who: &usize| {
            self.clients[*who].session.as_ref().is_some_and(|it| it.owed.iter().any(Delivery::has_begun))
        };
        let who = (0..self.clients.len())
            .cycle()
            .skip(picks.get(&CLIENT))
            .take(self.clients.len())
            .find(has_begun)?;
        let is_refusing = picks.get(&REFUSING) && self.offer.is_v5();
        let owed = &self.session(who)?.owed;
        // A client acknowledges in order, but each type of acknowledgement has an order of its own.
        let begun = (0..owed.len()).filter(|&at| owed[at].has_begun());
        let oldest = begun.unique_by(|&at| (owed[at].qos, owed[at].stage as u8)).collect_vec();
        let at = *if picks.get(&NEWEST) { oldest.last() } else { oldest.first() }?;
        self.advance(who, at, is_refusing, script)?;
        self.deliver(picks.get(&HOLD), script)
    }

    pub(super) fn acknowledge_all(&mut self, who: usize, script: &mut Script) -> Played {
        while let Some(at) = self.session(who)?.owed.iter().position(Delivery::has_begun) {
            self.advance(who, at, false, script)?;
        }
        self.deliver_to(who, false, script)
    }

    /// Takes a delivery one packet further.
    fn advance(&mut self, who: usize, at: usize, is_refusing: bool, script: &mut Script) -> Played {
        let actor = self.actor(who);
        let owed = &mut self.session(who)?.owed;
        let kind = match (owed[at].stage, owed[at].qos) {
            (Stage::Released, _) => "pubcomp",
            (_, 1) => "puback",
            _ => "pubrec",
        };
        let code = (is_refusing && kind != "pubcomp").then_some("0x80");
        script.act(&actor, "send", owed[at].id().with("code", code).packet(kind));
        if kind == "pubrec" && code.is_none() {
            script.act(&actor, "expect", owed[at].id().packet("pubrel")).checks(&RELEASES);
            owed[at].stage = Stage::Released;
            return Some(());
        }
        script.ban(owed.remove(at).message.number, &DELIVERS_ONCE);
        self.clients[who].link.as_mut().map(|link| link.has_acknowledged = true)
    }
}
