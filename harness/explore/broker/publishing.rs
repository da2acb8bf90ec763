//! What a broker's clients publish, and to whom it is then owed.

use std::time::Duration;

use itertools::Itertools;

use super::delivery::{Delivery, Stream};
use super::{ALL, BrokerModel, HOLD, SENDER};
use crate::explore::demand::{
    ACKNOWLEDGES, COMPLETES, DELIVERS, DROPS_EXPIRED, Demand, MAY_RETAIN, QUEUES, REPLACES_RETAINED,
};
use crate::explore::fields::{Fields, fields, one_or_all_of, one_or_list};
use crate::explore::message::{LENGTH, Message, Name, QOS, RETAIN, SIZE, Size};
use crate::explore::moves::{Choice, Move, Played, flag, only_if};
use crate::explore::offer::Copies;
use crate::explore::script::{Load, Script};

pub const TOPIC: Choice<&str> =
    Choice::new("topic", 55, &["$ns/a", "$ns/b", "$ns/a/b", "$ns/a/b/c", "$ns/ab", "$ns/a/"]);
pub const ALIAS: Choice<usize> = Choice::new("alias", 20, &[0, 1, 2]);
/// The first to try. Low ones meet the broker's own, and are used again at once.
pub const ID: Choice<Option<u16>> = Choice::new("id", 30, &[None, Some(1), Some(257), Some(65_534)]);
/// The DUP flag is not the usual one.
pub const DUP: Choice<bool> = flag("dup", 20);
pub const SPLIT: Choice<usize> = Choice::new("split", 10, &[0, 1, 2, 3, 5]);
pub const COUNT: Choice<usize> = Choice::new("count", 100, &[2, 3, 5, 9, 17, 33, 70]);
pub const NEWEST: Choice<bool> = flag("newest", 50);

/// More than any broker is taken to hold.
const MOST_UNRELEASED: usize = 8;

impl BrokerModel {
    fn message(&mut self, picks: &Move, script: &mut Script) -> Option<Message> {
        self.online(picks.get(&SENDER), picks, script)?;
        let topic = match picks.get(&LENGTH) {
            0 => Name::new(picks.get(&TOPIC), &self.offer),
            length => Name::padded("$ns/a/long", length, &self.offer),
        };
        let mut message =
            Message::new(self.next_number(), topic, picks, self.offer.highest_qos(), &self.offer);
        message.retain &= self.offer.has("retain");
        self.offer.takes(&message, "max_payload").then_some(message)
    }

    /// None if the broker's Receive Maximum leaves no room.
    fn free_id(&mut self, who: usize, first: u16) -> Option<u16> {
        let most = self.offer.capacity.min(MOST_UNRELEASED);
        let open = &self.session(who)?.unreleased;
        only_if(open.len() < most)?;
        (first..=u16::MAX).chain(1..first).find(|id| open.iter().all(|(taken, ..)| taken != id))
    }

    /// Owes the message to each matching session, and retains it if it says so. Returns whether there is any.
    pub(super) fn route(
        &mut self,
        message: &Message,
        publisher: usize,
        demand: &'static Demand,
        script: &mut Script,
    ) -> Option<bool> {
        if message.retain {
            only_if(!self.has_unreleased())?;
            if self.unsettled.routing || self.unsettled.looking_up {
                self.settle(script);
            }
            for (old, _) in self.retained.extract_if(.., |(old, _)| old.topic == message.topic) {
                script.ban(old.number, &REPLACES_RETAINED);
            }
            self.retained.extend((message.length > 0).then(|| (message.clone(), publisher)));
            self.has_retained = true;
            if message.qos == 0 && self.offer.retains_qos0 == Some(false) {
                script.ban(message.number, &MAY_RETAIN);
            }
        }
        let is_ordered = *demand == DELIVERS && !self.has_unreleased();
        let stream = match is_ordered {
            true => Stream::Of(publisher, message.topic, message.qos),
            false => Stream::Own(message.number),
        };
        let (mut has_recipient, mut is_witnessed) = (false, false);
        for who in 0..self.clients.len() {
            let is_online = self.clients[who].link.is_some();
            let Some(session) = self.clients[who].session.as_mut() else { continue };
            let matching = session.subscriptions.iter().filter(|it| it.matches(message.topic));
            let matching = matching.filter(|it| !(it.no_local && who == publisher)).collect_vec();
            let demand = if !is_online && *demand == DELIVERS { &QUEUES } else { demand };
            let mut copies =
                matching.iter().map(|it| Delivery::new(message, it, stream, demand)).collect_vec();
            let is_shared = matching.iter().any(|it| it.is_shared());
            if copies.len() > 1 {
                only_if(!is_shared && copies.iter().map(|copy| copy.retain).all_equal())?;
                copies.iter_mut().for_each(Delivery::forget_identifier);
                match self.offer.copies? {
                    Copies::One => {
                        copies = copies.into_iter().max_by_key(|copy| copy.qos).into_iter().collect()
                    }
                    Copies::ForEach => {
                        only_if(copies.iter().map(|copy| copy.qos).all_equal() && message.count == 1)?;
                        copies.iter_mut().for_each(|copy| copy.stream = Stream::Own(message.number));
                    }
                }
            }
            // For a client that is away, a broker need not keep QoS 0, and may go by its last packet size.
            let is_open = |copy: &Delivery| copy.qos == 0 || is_shared || session.takes_only_small;
            only_if(is_online || !copies.iter().any(is_open))?;
            has_recipient |= !copies.is_empty();
            is_witnessed |=
                !copies.is_empty() && is_online && session.owed.is_empty() && !session.takes_only_small;
            session.owed.extend(copies.into_iter().map(|copy| if is_online { copy } else { copy.queued() }));
            self.drop_what_is_too_large(who)?;
        }
        self.unsettled.routing |= !is_witnessed || message.retain || self.has_unreleased();
        Some(has_recipient)
    }

    pub(super) fn publish(&mut self, picks: &Move, script: &mut Script) -> Played {
        let (message, who) = (self.message(picks, script)?, picks.get(&SENDER));
        // Its PUBREL would overtake theirs.
        only_if(message.qos < 2 || self.session(who)?.unreleased.is_empty())?;
        let id = match (message.qos, picks.get(&ID)) {
            (0, _) => None,
            (1, None) if self.session(who)?.unreleased.is_empty() => None,
            (_, first) => Some(self.free_id(who, first.unwrap_or(1))?),
        };
        self.route(&message, who, &DELIVERS, script)?;
        self.session(who)?.completed = id.filter(|_| message.qos == 2).map(|id| (id, false));
        let is_marked = picks.get(&DUP) && message.qos > 0;
        self.clients[who].link.as_mut()?.is_blemished |= is_marked;
        let fields = self.aliased(&message, who, picks.get(&ALIAS))?.with("id", id);
        let split = Some(picks.get(&SPLIT)).filter(|offset| *offset > 0).map(|offset| vec![offset]);
        self.send(who, &message, fields.with("dup", is_marked.then_some(true)), split, script)?;
        self.deliver(picks.get(&HOLD), script)
    }

    fn send(
        &mut self,
        who: usize,
        message: &Message,
        fields: Fields,
        split: Option<Vec<usize>>,
        script: &mut Script,
    ) -> Played {
        let line = script.act(&self.actor(who), "publish", fields).with("split", split);
        if message.qos > 0 {
            line.checks(&ACKNOWLEDGES).under(Load::Open(self.session(who)?.unreleased.len() + 1));
        }
        self.clients[who].link.as_mut().map(|link| link.has_published |= message.qos == 0)
    }

    fn aliased(&mut self, message: &Message, who: usize, alias: usize) -> Option<Fields> {
        if alias == 0 || Some(alias) > self.offer.announces("topic_alias_maximum") {
            return Some(message.fields());
        }
        let known = self.clients[who].link.as_mut()?.aliases_out[alias - 1].replace(message.topic);
        let fields = message.fields().with("properties", message.properties().with("topic_alias", alias));
        Some(fields.with("topic", (known == Some(message.topic)).then_some("")))
    }

    pub(super) fn clear(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.has_retained)?;
        self.publish(&picks.clone().with(&RETAIN, true).with(&SIZE, Size::Payload(0)), script)
    }

    pub(super) fn series(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(!self.has_unreleased())?;
        let (message, who) = (self.message(picks, script)?.series(picks.get(&COUNT)), picks.get(&SENDER));
        only_if(self.route(&message, who, &DELIVERS, script)?)?;
        script.repeat(message.count, |script| self.send(who, &message, message.fields(), None, script))?;
        self.deliver(false, script)
    }

    /// A message that expires while it waits for a client that is away, or for a subscription.
    pub(super) fn expire(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.offer.is_v5() && !self.has_unreleased() && !self.has_cancelled_timer)?;
        let (message, who) = (self.message(picks, script)?, picks.get(&SENDER));
        only_if(self.route(&message, who, &DELIVERS, script)? || message.retain)?;
        for client in &mut self.clients {
            let Some(session) = &mut client.session else { continue };
            let copies = session.owed.extract_if(.., |owed| owed.message.number == message.number).count();
            only_if(copies == 0 || client.link.is_none())?;
        }
        self.retained.retain(|(kept, _)| kept.number != message.number);
        self.send(
            who,
            &message,
            message.fields().with("properties", fields! { message_expiry: 1 }),
            None,
            script,
        )?;
        script.wait(Duration::from_secs(if script.is_careful() { 9 } else { 2 }));
        script.ban(message.number, &DROPS_EXPIRED);
        Some(())
    }

    /// A QoS 2 message, as far as its PUBREC.
    pub(super) fn begin(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.offer.has("qos2"))?;
        let (message, who) = (self.message(&picks.clone().with(&QOS, 2), script)?, picks.get(&SENDER));
        let id = self.free_id(who, picks.get(&ID).unwrap_or(1))?;
        self.session(who)?.unreleased.push((id, message.clone(), false));
        let has_recipient = self.route(&message, who, &DELIVERS, script)?;
        self.session(who)?.unreleased.last_mut()?.2 = has_recipient;
        self.send_open(who, id, message.fields(), script)
    }

    fn send_open(&mut self, who: usize, id: u16, fields: Fields, script: &mut Script) -> Played {
        let (actor, open) = (self.actor(who), self.session(who)?.unreleased.len());
        script.act(&actor, "send", fields.with("id", id).packet("publish"));
        let taken = fields! { id: id, code: self.offer.is_v5().then(|| fields! { max: 127 }) };
        script.act(&actor, "expect", taken.packet("pubrec")).checks(&ACKNOWLEDGES).under(Load::Open(open));
        Some(())
    }

    fn first_with_unreleased(&self) -> Option<usize> {
        self.clients
            .iter()
            .position(|client| client.session.as_ref().is_some_and(|it| !it.unreleased.is_empty()))
    }

    pub(super) fn repeat(&mut self, picks: &Move, script: &mut Script) -> Played {
        let who = self.first_with_unreleased()?;
        self.online(who, picks, script)?;
        // A broker may count a repeat against its Receive Maximum.
        self.free_id(who, 1)?;
        self.clients[who].link.as_mut()?.is_blemished = true;
        let open = &self.session(who)?.unreleased;
        let (id, message, _) = if picks.get(&NEWEST) { open.last() } else { open.first() }?.clone();
        self.send_open(who, id, message.fields().with("dup", !picks.get(&DUP)), script)
    }

    /// As a client does whose connection ended before the PUBCOMP reached it.
    pub(super) fn release_again(&mut self, picks: &Move, script: &mut Script) -> Played {
        let who = picks.get(&SENDER);
        let session = self.session(who).filter(|session| session.unreleased.is_empty())?;
        let (id, _) = session.completed.take().filter(|(_, has_ended)| *has_ended)?;
        self.online(who, picks, script)?;
        script.act(&self.actor(who), "send", fields! { id: id }.packet("pubrel"));
        script.act(&self.actor(who), "expect", fields! { id: id }.packet("pubcomp")).checks(&COMPLETES);
        Some(())
    }

    /// The oldest first, as a client must.
    pub(super) fn release(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.has_unreleased())?;
        while let Some(who) = self.first_with_unreleased() {
            self.online(who, picks, script)?;
            let (actor, open) = (self.actor(who), &mut self.session(who)?.unreleased);
            let count = if picks.get(&ALL) { open.len() } else { 1 };
            let ids = open.drain(..count).map(|(id, ..)| id).collect_vec();
            let packets = |kind| ids.iter().map(|id| fields! { id: *id }.packet(kind)).collect();
            script.act(&actor, "send", one_or_list(packets("pubrel")));
            script.act(&actor, "expect", one_or_all_of(packets("pubcomp"))).checks(&COMPLETES);
            if !picks.get(&ALL) {
                break;
            }
        }
        self.unsettled.routing = true;
        self.deliver(picks.get(&HOLD), script)
    }
}
