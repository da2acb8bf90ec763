//! A broker's subscriptions, and the retained messages that they bring.

use super::delivery::{Delivery, Stream};
use super::{BrokerModel, CLIENT, HOLD};
use crate::explore::demand::{CONFIRMS_REMOVAL, GRANTS, MAY_RETAIN, RETAINS};
use crate::explore::fields::{Fields, fields};
use crate::explore::message::Name;
use crate::explore::moves::{Choice, Move, Played, flag, only_if};
use crate::explore::script::Script;
use crate::wire::topic;

const GROUP: &str = "$share/group/";

#[rustfmt::skip]
pub const FILTER: Choice<&str> = Choice::new("filter", 70, &[
    "$ns/a", "$ns/#", "$ns/+", "$ns/a/#", "$ns/b", "$ns/a/b", "$ns/a/+", "$ns/+/b", "$share/group/$ns/a",
]);
/// Another filter in the same packet.
pub const SECOND: Choice<Option<&str>> = Choice::new("second", 20, &[None, Some("$ns/b"), Some("$ns/a/b")]);
pub const GRANT: Choice<u8> = Choice::new("grant", 60, &[2, 1, 0]);
pub const NO_LOCAL: Choice<bool> = flag("no-local", 20);
pub const AS_PUBLISHED: Choice<bool> = flag("as-published", 25);
pub const HANDLING: Choice<u8> = Choice::new("handling", 25, &[0, 1, 2]);
pub const IDENTIFIER: Choice<Option<u32>> =
    Choice::new("identifier", 25, &[None, Some(1), Some(2), Some(128), Some(268_435_455)]);

#[derive(Clone)]
pub struct Subscription {
    filter: &'static str,
    pub qos: u8,
    pub no_local: bool,
    pub keeps_retain: bool,
    pub identifier: Option<u32>,
}

impl Subscription {
    pub fn is_shared(&self) -> bool {
        self.filter.starts_with(GROUP)
    }

    pub fn matches(&self, topic: Name) -> bool {
        topic::matches(self.filter.trim_start_matches(GROUP).as_bytes(), topic.stem.as_bytes())
    }

    fn fields(&self, handling: u8) -> Fields {
        fields! {
            filter: self.filter,
            qos: (self.qos > 0).then_some(self.qos),
            no_local: self.no_local.then_some(true),
            retain_as_published: self.keeps_retain.then_some(true),
            retain_handling: (handling > 0).then_some(handling),
        }
    }
}

fn filters(picks: &Move) -> Vec<&'static str> {
    let first = picks.get(&FILTER);
    [first].into_iter().chain(picks.get(&SECOND).filter(|second| *second != first)).collect()
}

impl BrokerModel {
    /// Online, with no message on its way that a change of subscriptions might or might not touch.
    fn ready_for_change(&mut self, who: usize, picks: &Move, script: &mut Script) -> Played {
        only_if(!self.has_unreleased())?;
        self.online(who, picks, script)?;
        only_if(self.session(who)?.owed.iter().all(Delivery::has_begun))?;
        // A member that has left a group may still be taken for one.
        if self.unsettled.routing || self.unsettled.ending && picks.get(&FILTER).starts_with(GROUP) {
            self.settle(script);
        }
        Some(())
    }

    pub(super) fn subscribe(&mut self, picks: &Move, script: &mut Script) -> Played {
        let (who, is_v5) = (picks.get(&CLIENT), self.offer.is_v5());
        self.ready_for_change(who, picks, script)?;
        let handling = if is_v5 { picks.get(&HANDLING) } else { 0 };
        let identifier = picks.get(&IDENTIFIER).filter(|_| is_v5 && self.offer.has("subscription_ids"));
        let mut entries = Vec::new();
        for filter in filters(picks) {
            let subscription = Subscription {
                filter,
                qos: picks.get(&GRANT).min(self.offer.highest_qos()).min(self.offer.highest_grant),
                no_local: is_v5 && picks.get(&NO_LOCAL),
                keeps_retain: is_v5 && picks.get(&AS_PUBLISHED),
                identifier,
            };
            entries.push(subscription.fields(handling));
            self.add_subscription(who, subscription, handling)?;
        }
        let subscribe = if entries.len() == 1 {
            entries.remove(0)
        } else {
            fields! { filters: entries }
        };
        let subscribe = subscribe.with("properties", fields! { subscription_id: identifier });
        script.act(&self.actor(who), "subscribe", subscribe).checks(&GRANTS);
        (self.clients[who].has_subscribed, self.unsettled.looking_up) = (true, true);
        self.drop_what_is_too_large(who)?;
        self.deliver(picks.get(&HOLD), script)
    }

    fn add_subscription(&mut self, who: usize, new: Subscription, handling: u8) -> Played {
        only_if(self.offer.has("wildcards") || !new.filter.contains(['+', '#']))?;
        if new.is_shared() {
            // With one member, it is known who gets each message.
            let is_first = self.sessions().flat_map(|it| &it.subscriptions).all(|it| !it.is_shared());
            only_if(self.offer.is_v5() && self.offer.has("shared") && is_first && !new.no_local)?;
        }
        let session = self.clients[who].session.as_mut()?;
        let is_new = session.subscriptions.extract_if(.., |old| old.filter == new.filter).count() == 0;
        session.has_used_ids |= new.identifier.is_some();
        let brings_retained = !new.is_shared() && (handling == 0 || handling == 1 && is_new);
        for (message, publisher) in
            self.retained.iter().filter(|(it, _)| brings_retained && new.matches(it.topic))
        {
            if message.qos == 0 && !self.offer.retains_qos0? {
                continue;
            }
            let overlaps = session.subscriptions.iter().any(|other| {
                let differs = (other.qos, other.identifier) != (new.qos, new.identifier);
                other.matches(message.topic) && differs
            });
            let is_brought =
                session.owed.iter().any(|it| it.message.number == message.number && !it.has_begun());
            let is_held_back = new.no_local && *publisher == who;
            only_if(!overlaps && !is_brought && !is_held_back)?;
            let mut delivery = Delivery::new(
                message,
                &new,
                Stream::Own(message.number),
                if message.qos == 0 { &MAY_RETAIN } else { &RETAINS },
            );
            delivery.retain = true;
            // The first names the step's demand.
            let first_new = session.owed.iter().take_while(|it| it.has_begun()).count();
            session.owed.insert(if message.qos == 0 { first_new } else { session.owed.len() }, delivery);
        }
        session.subscriptions.push(new);
        Some(())
    }

    pub(super) fn unsubscribe(&mut self, picks: &Move, script: &mut Script) -> Played {
        let (who, filters) = (picks.get(&CLIENT), filters(picks));
        only_if(self.clients[who].has_subscribed)?;
        only_if(self.offer.has("wildcards") || !filters[0].contains(['+', '#']))?;
        only_if(self.offer.is_v5() && self.offer.has("shared") || !filters[0].starts_with(GROUP))?;
        self.ready_for_change(who, picks, script)?;
        self.session(who)?.subscriptions.retain(|subscription| !filters.contains(&subscription.filter));
        let unsubscribe = match filters[..] {
            [only] => fields! { filter: only },
            _ => fields! { filters: filters },
        };
        script.act(&self.actor(who), "unsubscribe", unsubscribe).checks(&CONFIRMS_REMOVAL);
        Some(())
    }
}
