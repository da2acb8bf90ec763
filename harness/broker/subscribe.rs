//! Subscriptions: making and removing them, and choosing who gets a message.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use super::connection::ConnectionId;
use super::core::Core;
use super::refusal::*;
use super::session::{ClientId, Delivery, Key, Message, Session};
use super::{tree, validate};
use crate::wire::{Body, Kind, Packet, Subscription, Version, property};

/// All who subscribed with one filter.
#[derive(Default)]
pub struct Subscribers {
    alone: BTreeMap<ClientId, Grant>,
    /// By share name. The member whose turn it is stands first.
    groups: BTreeMap<Arc<str>, VecDeque<(ClientId, Grant)>>,
}

/// One session's subscription.
struct Grant {
    key: Arc<Key>,
    qos: u8,
    no_local: bool,
    retain_as_published: bool,
    id: Option<u32>,
}

impl Grant {
    fn delivery(&self, message: &Arc<Message>) -> Delivery {
        Delivery {
            message: message.clone(),
            qos: self.qos.min(message.qos),
            retain: self.retain_as_published && message.retain,
            subscription_ids: self.id.into_iter().collect(),
            shared: self.key.share.is_some().then(|| self.key.clone()),
        }
    }
}

impl Core {
    pub(super) fn on_subscribe(
        &mut self,
        id: ConnectionId,
        client: &ClientId,
        packet: &Packet,
    ) -> Result<(), Refusal> {
        let Body::Subscribe(entries) = &packet.body else { return Ok(()) };
        let version = self.connection(id).version;
        let identifier = packet.number(property::SUBSCRIPTION_ID);
        let keys: Vec<_> =
            entries.iter().map(|entry| key(&entry.filter, version)).collect::<Result<_, _>>()?;
        let supported = identifier.is_none() || self.options.subscription_ids;
        require(supported, NO_SUBSCRIPTION_IDS, "this broker has no subscription identifiers")?;
        // 5.0 announced what is missing, so asking for it is a protocol error. 3.1.1 refuses that filter alone.
        if version == Version::V5 {
            keys.iter().try_for_each(|key| self.check_filter_support(key))?;
        }
        let unused = self.check_request_id(id, client, packet)?;
        let outcomes = entries.iter().zip(keys).map(|(entry, key)| {
            unused?;
            self.subscribe(client, key, entry, identifier)
        });
        let outcomes = outcomes.collect();
        self.answer(id, Kind::Suback, packet, outcomes);
        self.pump(client);
        Ok(())
    }

    pub(super) fn on_unsubscribe(
        &mut self,
        id: ConnectionId,
        client: &str,
        packet: &Packet,
    ) -> Result<(), Refusal> {
        let Body::Unsubscribe(filters) = &packet.body else { return Ok(()) };
        let version = self.connection(id).version;
        let unused = self.check_request_id(id, client, packet)?;
        let outcomes = filters.iter().map(|filter| {
            unused?;
            let key = key(filter, version)?;
            self.remove_subscription(client, &key);
            Ok(self.session(client).subscriptions.remove(&key).map_or(NO_SUBSCRIPTION, |_| SUCCESS))
        });
        let mut outcomes: Vec<_> = outcomes.collect();
        if version == Version::V311 {
            outcomes.clear();
        }
        self.answer(id, Kind::Unsuback, packet, outcomes);
        Ok(())
    }

    /// Takes a session out of the tree of filters.
    pub(super) fn remove_subscription(&mut self, client: &str, key: &Key) {
        let Some(subscribers) = self.subscriptions.get_mut(&key.pattern) else { return };
        match &key.share {
            None => drop(subscribers.alone.remove(client)),
            Some(share) => {
                let members = subscribers.groups.entry(share.clone()).or_default();
                members.retain(|(member, _)| **member != *client);
                if members.is_empty() {
                    subscribers.groups.remove(share);
                }
            }
        }
        if subscribers.alone.is_empty() && subscribers.groups.is_empty() {
            self.subscriptions.remove(&key.pattern);
        }
    }

    /// Gives the message to every session that is due it. True if there was any.
    pub(super) fn route(&mut self, message: &Arc<Message>) -> bool {
        let mut merged = BTreeMap::<ClientId, Delivery>::new();
        let mut copies = Vec::new();
        self.subscriptions.visit_filters(&message.topic, |subscribers| {
            let due = subscribers
                .alone
                .iter()
                .filter(|(client, grant)| !grant.no_local || **client != message.publisher);
            for (client, grant) in due {
                let delivery = grant.delivery(message);
                if self.options.copy_per_subscription {
                    copies.push((client.clone(), delivery));
                } else if let Some(first) = merged.get_mut(client) {
                    first.qos = first.qos.max(delivery.qos);
                    first.retain |= delivery.retain;
                    first.subscription_ids.extend(delivery.subscription_ids);
                } else {
                    merged.insert(client.clone(), delivery);
                }
            }
            copies.extend(
                subscribers.groups.values_mut().filter_map(|group| take_turn(group, &self.sessions, message)),
            );
        });
        let any = !merged.is_empty() || !copies.is_empty();
        merged.into_iter().chain(copies).for_each(|(client, delivery)| self.deliver(&client, delivery));
        any
    }

    /// Gives a message of a shared subscription to another of its members, if any is left.
    pub(super) fn share_again(&mut self, key: &Key, message: &Arc<Message>) {
        if let Some((subscribers, share)) = self.subscriptions.get_mut(&key.pattern).zip(key.share.as_ref())
            && let Some(group) = subscribers.groups.get_mut(share)
            && let Some((client, delivery)) = take_turn(group, &self.sessions, message)
        {
            self.deliver(&client, delivery);
        }
    }

    fn deliver(&mut self, client: &str, delivery: Delivery) {
        let limit = self.options.max_queued_bytes;
        self.session(client).enqueue(delivery, limit);
        self.pump(client);
    }

    fn check_filter_support(&self, key: &Key) -> Result<(), Refusal> {
        require(
            key.share.is_none() || self.options.shared,
            NO_SHARING,
            "this broker shares no subscriptions",
        )?;
        let supported = self.options.wildcards || !validate::has_wildcard(&key.pattern);
        require(supported, NO_WILDCARDS, "this broker has no wildcards")
    }

    /// An id in use is refused in the answer under 5.0 (the inner error), and closes the connection under 3.1.1.
    fn check_request_id(
        &mut self,
        id: ConnectionId,
        client: &str,
        packet: &Packet,
    ) -> Result<Result<(), Refusal>, Refusal> {
        let unused = self.check_unused(client, packet.id.unwrap_or_default());
        if self.connection(id).is_v5() { Ok(unused) } else { unused.map(Ok) }
    }

    /// Gives the granted QoS. Retained messages are only queued, so that SUBACK goes first.
    fn subscribe(
        &mut self,
        client: &ClientId,
        key: Arc<Key>,
        entry: &Subscription,
        id: Option<u32>,
    ) -> Result<u8, Refusal> {
        self.check_filter_support(&key)?;
        require(
            !self.options.denies(&key.pattern),
            NOT_AUTHORIZED,
            "clients cannot subscribe to that filter",
        )?;
        let cost = tree::cost(&key.pattern) + key.share.as_deref().map_or(0, tree::cost);
        let charge = self.budget.charge(cost).ok_or(OUT_OF_MEMORY)?;
        let is_new = self.session(client).subscriptions.insert(key.clone(), charge).is_none();
        let qos = entry.qos().min(self.options.max_qos);
        let grant = Grant {
            key: key.clone(),
            qos,
            no_local: entry.options & Subscription::NO_LOCAL != 0,
            retain_as_published: entry.options & Subscription::RETAIN_AS_PUBLISHED != 0,
            id,
        };
        if key.share.is_none() && (entry.retain_handling() == 0 || (entry.retain_handling() == 1 && is_new)) {
            self.queue_retained(client, &grant);
        }
        self.remove_subscription(client, &key);
        let subscribers = self.subscriptions.slot(&key.pattern).get_or_insert_default();
        match &key.share {
            None => drop(subscribers.alone.insert(client.clone(), grant)),
            Some(share) => {
                subscribers.groups.entry(share.clone()).or_default().push_back((client.clone(), grant))
            }
        }
        Ok(qos)
    }

    fn queue_retained(&mut self, client: &ClientId, grant: &Grant) {
        let limit = self.options.max_queued_bytes;
        let matching: Vec<_> = self.retained.names(&grant.key.pattern).into_iter().cloned().collect();
        for message in matching {
            if message.has_expired(self.now) {
                self.retained.remove(&message.topic);
            } else if !grant.no_local || message.publisher != *client {
                self.session(client).enqueue(Delivery { retain: true, ..grant.delivery(&message) }, limit);
            }
        }
    }

    fn answer(&mut self, id: ConnectionId, kind: Kind, request: &Packet, outcomes: Vec<Result<u8, Refusal>>) {
        let connection = self.connection(id);
        let refused = |refusal: Refusal| if connection.is_v5() { refusal.code } else { FAILURE };
        let body = Body::Codes(outcomes.iter().map(|outcome| outcome.unwrap_or_else(refused)).collect());
        let why = outcomes.iter().find_map(|outcome| Some(outcome.err()?.why));
        connection
            .send_explained(Packet { id: request.id, body, ..Packet::new(kind, connection.version) }, why);
    }
}

fn key(filter: &[u8], version: Version) -> Result<Arc<Key>, Refusal> {
    let filter = validate::filter(validate::text(filter)?, version)?;
    Ok(Arc::new(Key { share: filter.share.map(Arc::from), pattern: filter.pattern.into() }))
}

/// Members take turns; one that is away is passed over while any is connected.
fn take_turn(
    group: &mut VecDeque<(ClientId, Grant)>,
    sessions: &HashMap<ClientId, Session>,
    message: &Arc<Message>,
) -> Option<(ClientId, Delivery)> {
    let is_connected =
        |client: &ClientId| sessions.get(client).is_some_and(|session| session.connection.is_some());
    let at = group.iter().position(|(client, _)| is_connected(client)).unwrap_or(0);
    let (client, grant) = group.remove(at)?;
    let chosen = (client.clone(), grant.delivery(message));
    group.push_back((client, grant));
    Some(chosen)
}
