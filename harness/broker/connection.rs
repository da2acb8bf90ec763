//! What the broker holds for one network connection: its buffers, its client's limits, and topic aliases.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::budget::{Budget, Charge};
use super::options::Options;
use super::refusal::{BAD_ALIAS, OUT_OF_MEMORY, PROTOCOL_ERROR, Refusal, require};
use super::session::ClientId;
use super::validate;
use crate::wire::{Body, Framer, Kind, Packet, PropertyValue, Version, property};

pub type ConnectionId = u64;

/// How long a client has to get as far as CONNACK.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Messages stay in their session's queue while this much is waiting to be written.
const WRITE_AHEAD: usize = 256 << 10;

/// Answers cannot be held back, so a client that leaves this much of them unread is cut off.
const MAX_UNREAD_ANSWERS: usize = 4 << 20;

pub enum State {
    AwaitingConnect,
    /// Holds the CONNECT until the challenge is answered.
    Authenticating(Box<Packet>),
    Connected(ClientId),
    /// Only the outbox is left to write.
    Closed,
}

pub struct Connection {
    pub state: State,
    /// Until a CONNECT says otherwise, 3.1.1: the broker then closes without a word.
    pub version: Version,
    pub framer: Framer,
    pub unframed: Charge,
    /// The silence after which the broker closes.
    pub patience: Option<Duration>,
    /// The most unacknowledged messages that the client takes.
    pub send_maximum: usize,
    /// The most unacknowledged messages that the client may send.
    pub receive_maximum: usize,
    /// QoS 2 messages that came on this connection and await their PUBREL.
    pub unreleased: HashSet<u16>,
    pub max_packet_size: usize,
    pub wants_problems: bool,
    pub uses_challenge: bool,
    pub reauthenticating: bool,
    pub incoming_alias_maximum: u32,
    pub outgoing_alias_maximum: u32,
    incoming_aliases: HashMap<u32, Arc<str>>,
    outgoing_aliases: HashMap<Bytes, u32>,
    outbox: Vec<u8>,
    answer_bytes: usize,
}

impl Connection {
    pub fn new(options: &Options, budget: &Budget) -> Self {
        Self {
            state: State::AwaitingConnect,
            version: Version::V311,
            framer: Framer::new(options.max_packet_size.map_or(usize::MAX, |size| size.get() as usize)),
            unframed: budget.nothing(),
            patience: Some(CONNECT_TIMEOUT),
            send_maximum: usize::MAX,
            receive_maximum: usize::MAX,
            unreleased: HashSet::new(),
            max_packet_size: usize::MAX,
            wants_problems: true,
            uses_challenge: false,
            reauthenticating: false,
            incoming_alias_maximum: 0,
            outgoing_alias_maximum: 0,
            incoming_aliases: HashMap::new(),
            outgoing_aliases: HashMap::new(),
            outbox: Vec::new(),
            answer_bytes: 0,
        }
    }

    pub fn is_v5(&self) -> bool {
        self.version == Version::V5
    }

    pub fn has_room(&self) -> bool {
        self.outbox.len() < WRITE_AHEAD
    }

    pub fn take_outbox(&mut self) -> Vec<u8> {
        self.answer_bytes = 0;
        std::mem::take(&mut self.outbox)
    }

    pub fn check_reading(&self) -> Result<(), Refusal> {
        if self.answer_bytes <= MAX_UNREAD_ANSWERS { Ok(()) } else { Err(OUT_OF_MEMORY) }
    }

    /// False if the packet is too large for the client, and so was discarded (MQTT-3.1.2-25).
    pub fn send(&mut self, packet: &Packet) -> bool {
        let frame = packet.encode();
        let fits = frame.len() <= self.max_packet_size;
        if fits {
            self.outbox.extend_from_slice(&frame);
            self.answer_bytes += if packet.kind == Kind::Publish { 0 } else { frame.len() };
        }
        fits
    }

    /// Sends a packet with a reason string, if the client takes one and it fits.
    pub fn send_explained(&mut self, packet: Packet, why: Option<&'static str>) {
        let welcome = self.wants_problems || matches!(packet.kind, Kind::Connack | Kind::Disconnect);
        if let Some(why) = why.filter(|_| self.is_v5() && welcome) {
            let mut explained = packet.clone();
            let properties = explained.properties.get_or_insert_default();
            properties.push(property::REASON_STRING, PropertyValue::Bytes(why.into()));
            if self.send(&explained) {
                return;
            }
        }
        self.send(&packet);
    }

    /// Sends PUBACK, PUBREC, PUBREL or PUBCOMP in its shortest form. 3.1.1 has no place for the code.
    pub fn acknowledge(&mut self, kind: Kind, id: u16, outcome: Result<u8, Refusal>) {
        let code =
            Some(outcome.unwrap_or_else(|refusal| refusal.code)).filter(|&code| code > 0 && self.is_v5());
        let packet = Packet { code, ..Packet::ack(kind, id, self.version) };
        self.send_explained(packet, outcome.err().map(|refusal| refusal.why));
    }

    /// Sends a PUBLISH, under an alias where the client takes one. False if it is too large.
    pub fn send_message(&mut self, packet: Packet) -> bool {
        let Body::Publish { topic, payload } = &packet.body else { return false };
        let known = self.outgoing_aliases.get(topic).copied();
        let alias = known.unwrap_or(self.outgoing_aliases.len() as u32 + 1);
        if alias <= self.outgoing_alias_maximum {
            let name = if known.is_some() { Bytes::new() } else { topic.clone() };
            let mut aliased =
                Packet { body: Body::Publish { topic: name, payload: payload.clone() }, ..packet.clone() };
            aliased
                .properties
                .get_or_insert_default()
                .push(property::TOPIC_ALIAS, PropertyValue::Number(alias));
            if self.send(&aliased) {
                self.outgoing_aliases.insert(topic.clone(), alias);
                return true;
            }
        }
        self.send(&packet)
    }

    /// The topic that a client's PUBLISH means, noting any alias that it sets (3.3.4).
    pub fn resolve_topic(&mut self, topic: &[u8], alias: Option<u32>) -> Result<Arc<str>, Refusal> {
        let topic = Arc::<str>::from(validate::text(topic)?);
        let Some(alias) = alias else { return Ok(topic) };
        require(alias <= self.incoming_alias_maximum, BAD_ALIAS, "the topic alias is above the maximum")?;
        if !topic.is_empty() {
            self.incoming_aliases.insert(alias, topic);
        }
        let unset = Refusal { code: PROTOCOL_ERROR, why: "the topic alias was never set" };
        self.incoming_aliases.get(&alias).cloned().ok_or(unset)
    }
}
