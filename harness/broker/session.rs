//! What the broker holds for one client id, and the delivery of its messages.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::budget::Charge;
use super::connection::{Connection, ConnectionId};
use super::refusal::{FAILURE, ID_NOT_FOUND, PROTOCOL_ERROR, Refusal, SUCCESS, require};
use crate::wire::{Body, Kind, Packet, Properties, PropertyValue, Version, property};

pub type ClientId = Arc<str>;

/// The session expiry that never passes.
pub const FOR_EVER: u32 = u32::MAX;

/// Far fewer than there are packet ids, so that finding a free one is quick.
const MAX_IN_FLIGHT: usize = 1024;

/// An application message, shared by all who wait for it.
pub struct Message {
    pub topic: Arc<str>,
    pub payload: Bytes,
    pub qos: u8,
    pub retain: bool,
    /// Those that travel with it unaltered.
    pub properties: Properties,
    pub expiry: Option<u32>,
    pub arrived: Instant,
    pub publisher: ClientId,
    pub charge: Charge,
}

impl Message {
    pub fn has_expired(&self, now: Instant) -> bool {
        self.expiry.is_some_and(|expiry| now - self.arrived > Duration::from_secs(expiry.into()))
    }
}

/// A message on its way to one session.
pub struct Delivery {
    pub message: Arc<Message>,
    pub qos: u8,
    pub retain: bool,
    pub subscription_ids: Vec<u32>,
    /// The shared subscription that chose this session.
    pub shared: Option<Arc<Key>>,
}

/// Where a subscription is filed.
#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    pub share: Option<Arc<str>>,
    pub pattern: Box<str>,
}

impl Delivery {
    fn packet(&self, id: Option<u16>, dup: bool, version: Version, now: Instant) -> Packet {
        let message = &self.message;
        let properties = (version == Version::V5).then(|| {
            let mut list = message.properties.clone();
            if let Some(expiry) = message.expiry {
                let left = u64::from(expiry).saturating_sub((now - message.arrived).as_secs());
                list.push(property::MESSAGE_EXPIRY, PropertyValue::Number(left as u32));
            }
            for &id in &self.subscription_ids {
                list.push(property::SUBSCRIPTION_ID, PropertyValue::Number(id));
            }
            list
        });
        let topic = Bytes::copy_from_slice(message.topic.as_bytes());
        Packet {
            flags: u8::from(dup) << 3 | self.qos << 1 | u8::from(self.retain),
            id,
            properties,
            body: Body::Publish { topic, payload: message.payload.clone() },
            ..Packet::new(Kind::Publish, version)
        }
    }
}

/// A delivery that has begun and is not yet acknowledged in full.
struct Flight {
    id: u16,
    /// None once PUBREC has come, and only PUBCOMP is awaited.
    delivery: Option<Delivery>,
}

pub struct Will {
    pub message: Message,
    pub delay: u32,
}

pub struct Session {
    pub connection: Option<ConnectionId>,
    /// Seconds that it outlives a connection.
    pub expiry: u32,
    pub will: Option<Will>,
    pub subscriptions: HashMap<Arc<Key>, Charge>,
    /// QoS 2 messages from the client that await their PUBREL.
    pub unreleased: HashSet<u16>,
    /// Sent on the current connection, oldest first.
    flights: VecDeque<Flight>,
    /// Sent on an earlier connection, and to be sent again.
    stranded: VecDeque<Flight>,
    queue: VecDeque<Delivery>,
    queued_bytes: usize,
    last_id: u16,
    _charge: Charge,
}

impl Session {
    pub fn new(charge: Charge) -> Self {
        Self {
            connection: None,
            expiry: 0,
            will: None,
            subscriptions: HashMap::new(),
            unreleased: HashSet::new(),
            flights: VecDeque::new(),
            stranded: VecDeque::new(),
            queue: VecDeque::new(),
            queued_bytes: 0,
            last_id: 0,
            _charge: charge,
        }
    }

    /// Drops a QoS 0 message for an absent client, and any message once `limit` bytes are waiting.
    pub fn enqueue(&mut self, delivery: Delivery, limit: usize) {
        if (delivery.qos > 0 || self.connection.is_some()) && self.queued_bytes < limit {
            self.queued_bytes += delivery.message.charge.bytes();
            self.queue.push_back(delivery);
        }
    }

    /// Repeats each unanswered PUBREL at once; `pump` repeats the messages, as the client's quota allows.
    pub fn resume(&mut self, connection: &mut Connection) {
        let all = self.flights.drain(..).chain(self.stranded.drain(..));
        (self.flights, self.stranded) = all.partition(|flight| flight.delivery.is_none());
        self.flights.iter().for_each(|flight| connection.acknowledge(Kind::Pubrel, flight.id, Ok(SUCCESS)));
    }

    /// Sends what is waiting, in order, as far as the quota and the connection's buffer allow.
    pub fn pump(&mut self, connection: &mut Connection, now: Instant) {
        while connection.has_room() {
            let has_quota = self.flights.len() < connection.send_maximum.min(MAX_IN_FLIGHT);
            let (delivery, id, dup) = if self.stranded.is_empty() {
                let Some(delivery) = self.dequeue(has_quota, now) else { return };
                let id = (delivery.qos > 0).then(|| self.free_id());
                (delivery, id, false)
            } else if let Some(Flight { id, delivery: Some(delivery) }) =
                self.stranded.pop_front_if(|_| has_quota)
            {
                (delivery, Some(id), true)
            } else {
                return;
            };
            let sent = connection.send_message(delivery.packet(id, dup, connection.version, now));
            self.flights.extend(id.filter(|_| sent).map(|id| Flight { id, delivery: Some(delivery) }));
        }
    }

    /// Takes PUBACK, PUBREC or PUBCOMP. One for an unknown id is no error: the client may be recovering.
    pub fn acknowledged(&mut self, packet: &Packet, connection: &mut Connection) -> Result<(), Refusal> {
        let id = packet.id.unwrap_or_default();
        let found = [&mut self.flights, &mut self.stranded]
            .into_iter()
            .find_map(|list| Some((list.iter().position(|flight| flight.id == id)?, list)));
        let goes_on = packet.kind == Kind::Pubrec && packet.code.unwrap_or(SUCCESS) < FAILURE;
        let Some((at, list)) = found else {
            if goes_on {
                connection.acknowledge(Kind::Pubrel, id, Ok(ID_NOT_FOUND));
            }
            return Ok(());
        };
        let fits = match list[at].delivery.as_ref().map(|delivery| delivery.qos) {
            Some(1) => packet.kind == Kind::Puback,
            Some(_) => packet.kind == Kind::Pubrec,
            None => packet.kind == Kind::Pubcomp || goes_on,
        };
        require(fits, PROTOCOL_ERROR, "that is not the acknowledgement which the message awaits")?;
        list.remove(at);
        if goes_on {
            self.flights.push_back(Flight { id, delivery: None });
            connection.acknowledge(Kind::Pubrel, id, Ok(SUCCESS));
        }
        Ok(())
    }

    /// The messages that the session leaves behind when it ends.
    pub fn into_undelivered(self) -> impl Iterator<Item = Delivery> {
        self.flights.into_iter().chain(self.stranded).filter_map(|flight| flight.delivery).chain(self.queue)
    }

    fn dequeue(&mut self, has_quota: bool, now: Instant) -> Option<Delivery> {
        loop {
            let next = self
                .queue
                .pop_front_if(|next| has_quota || next.qos == 0 || next.message.has_expired(now))?;
            self.queued_bytes -= next.message.charge.bytes();
            if !next.message.has_expired(now) {
                return Some(next);
            }
        }
    }

    fn free_id(&mut self) -> u16 {
        loop {
            self.last_id = self.last_id.checked_add(1).unwrap_or(1);
            if self.flights.iter().all(|flight| flight.id != self.last_id) {
                return self.last_id;
            }
        }
    }
}
