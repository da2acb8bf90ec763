//! An MQTT 3.1.1 and 5.0 client that opens no socket, reads no clock and allocates nothing.
//!
//! Requests (`request`) queue packets. The owner moves bytes with `peek`, `advance` and `receive`,
//! calls `tick` by the time that `deadline` names, and hears of all outcomes through [`Event`]s.

mod alias;
mod framing;
mod outbox;
mod packet;
pub mod property;
mod receive;
mod request;
mod text;
mod transmit;

use super::data::Data;
use super::list::List;
use alias::Aliases;
use framing::Inbox;
use outbox::Outbox;
use packet::{Fault, MAX_LENGTH, PUBREL};
use property::{Properties, Received};
pub use request::{Connect, Filter, Message};

/// The caller's name for a request, given back with its outcome.
pub type Token = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Version {
    #[default]
    V311,
    V5,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Error {
    /// The request breaks the standard or a limit of the broker's; nothing was sent.
    Invalid(&'static str),
    /// The outbox has no room; nothing was sent.
    Memory,
    /// The broker answered with that failure code.
    Refused(u8),
    /// There is no connection, or it ended. A message of QoS 1 or 2 stays in the session.
    Lost(&'static str),
}

#[derive(Clone, Copy)]
pub enum Answer<'a> {
    Done,
    Connected {
        session_present: bool,
    },
    /// The SUBACK's code for each filter.
    Granted(&'a [u8]),
}

pub struct Delivery<'a> {
    pub topic: &'a [u8],
    pub qos: u8,
    pub retain: bool,
    pub dup: bool,
    pub properties: Received<'a>,
}

pub enum Event<'a> {
    Outcome(Token, Result<Answer<'a>, Error>),
    /// A piece of a payload, at least one for each message. Act on it only once `Message` follows.
    Payload {
        offset: usize,
        bytes: &'a [u8],
    },
    Message(Delivery<'a>),
    /// The broker goes on with an enhanced authentication: answer with `Client::respond`.
    Challenge(&'a [u8]),
    /// A packet's header is too long to hold, so the connection ends.
    Overflow(&'static str),
    /// The connection has ended, and no request was waiting to be told so.
    Lost(&'static str),
}

pub type Listener<'a> = &'a mut dyn FnMut(Event);

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Offline,
    Connecting,
    Connected,
    /// Sending what is owed before the socket is closed, for that reason.
    Closing(Error),
}

/// What one side told the other, in its CONNECT or CONNACK, that it can take.
#[derive(Clone, Copy)]
struct Limits {
    in_flight: usize,
    packet_size: usize,
    topic_alias: u32,
    qos: u8,
    retain: bool,
    wildcards: bool,
    subscription_ids: bool,
    shared: bool,
}

impl Limits {
    fn new<'a>(told: impl Properties<'a>) -> Self {
        use property::*;
        let largest = 5 + MAX_LENGTH;
        Self {
            in_flight: told.number(RECEIVE_MAXIMUM).unwrap_or(65_535) as usize,
            packet_size: told.number(MAXIMUM_PACKET_SIZE).map_or(largest, |size| largest.min(size as usize)),
            topic_alias: told.number(TOPIC_ALIAS_MAXIMUM).unwrap_or(0),
            qos: told.number(MAXIMUM_QOS).unwrap_or(2) as u8,
            retain: told.number(RETAIN_AVAILABLE) != Some(0),
            wildcards: told.number(WILDCARDS_AVAILABLE) != Some(0),
            subscription_ids: told.number(SUBSCRIPTION_IDS_AVAILABLE) != Some(0),
            shared: told.number(SHARED_AVAILABLE) != Some(0),
        }
    }

    fn check_publish(&self, qos: u8, retain: bool) -> Result<(), Error> {
        request::demand(qos <= self.qos, "the QoS is over the maximum")?;
        request::demand(!retain || self.retain, "the broker does not retain messages")
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new(Received::default())
    }
}

/// A packet of a few bytes that needs no room in the outbox and goes ahead of it.
type Short = List<u8, 5>;

/// All that is forgotten when a connection ends.
#[derive(Default)]
struct Connection {
    phase: Phase,
    /// When the wait for the CONNACK, or for the last bytes to leave, is given up.
    phase_ends: u64,
    clean: bool,
    session_expiry: u32,
    wants_problem_information: bool,
    wants_response_information: bool,
    auth_method: Option<List<u8, 64>>,
    /// Who waits for the CONNACK, or for a re-authentication to end.
    handshake: Option<Token>,
    ours: Limits,
    theirs: Limits,
    aliases_in: Aliases,
    aliases_out: Aliases,
    /// QoS 2 messages that came on this connection and are not yet released.
    unreleased: usize,
    shorts: List<Short, 64>,
    sending: Option<transmit::Progress>,
    keepalive_ms: u64,
    last_sent: u64,
    last_heard: u64,
    last_ping: u64,
    pings_unanswered: usize,
    /// When the oldest unanswered PINGREQ is given up.
    pong_due: u64,
}

/// The client's half of a session, but for the packets in the outbox.
#[derive(Default)]
struct Session {
    /// The version, and the length and CRC of the client identifier.
    owner: (Version, usize, u32),
    /// Whether a broker has accepted it.
    exists: bool,
    assigned_id: List<u8, 128>,
    last_id: u16,
    /// The QoS 2 messages that were delivered and are not yet released.
    received: IdSet,
}

struct IdSet([u8; 8192]);

impl Default for IdSet {
    fn default() -> Self {
        Self([0; 8192])
    }
}

impl IdSet {
    fn contains(&self, id: u16) -> bool {
        self.0[usize::from(id / 8)] & 1 << (id % 8) != 0
    }

    fn set(&mut self, id: u16, present: bool) {
        self.0[usize::from(id / 8)] ^= u8::from(self.contains(id) != present) << (id % 8);
    }
}

/// All but the receive buffer, so that a packet in that buffer can be handled in place.
#[derive(Default)]
struct State {
    version: Version,
    connection: Connection,
    session: Session,
    outbox: Outbox,
}

#[derive(Default)]
pub struct Client {
    state: State,
    inbox: Inbox,
}

const CONNACK_WAIT_MS: u64 = 5_000;
const CLOSING_WAIT_MS: u64 = 2_000;

impl Client {
    /// Whether it needs a socket: from `connect` until it has said its last.
    pub fn is_active(&self) -> bool {
        self.state.connection.phase != Phase::Offline
    }

    pub fn is_connected(&self) -> bool {
        self.state.connection.phase == Phase::Connected
    }

    /// The bytes left for queued packets.
    pub fn free_memory(&self) -> usize {
        self.state.outbox.room()
    }

    /// Tells it that the socket has ended, or is being dropped.
    pub fn closed(&mut self, why: &'static str, listener: Listener) {
        self.state.end(Error::Lost(why), listener);
    }
}

impl State {
    fn is_v5(&self) -> bool {
        self.version == Version::V5
    }

    /// Stops reading, and closes once the acknowledgements owed and, under 5.0, the reason have left.
    fn give_up(&mut self, fault: Fault, now: u64, listener: Listener) {
        if fault == Fault::BEYOND_MEMORY {
            listener(Event::Overflow(fault.why));
        }
        if self.is_v5() {
            self.queue_short(&[packet::first_byte(packet::DISCONNECT), 1, fault.code]);
        }
        self.connection.phase = Phase::Closing(Error::Lost(fault.why));
        self.connection.phase_ends = now + CLOSING_WAIT_MS;
    }

    /// Goes offline, tells everyone who waits, and keeps what belongs to the session.
    fn end(&mut self, error: Error, listener: Listener) {
        let error = match self.connection.phase {
            Phase::Offline => return,
            Phase::Closing(first) => first,
            _ => error,
        };
        let waiting = self.outbox.entries.iter_mut().filter_map(|entry| entry.token.take());
        let mut told = false;
        for token in self.connection.handshake.into_iter().chain(waiting) {
            listener(Event::Outcome(token, Err(error)));
            told = true;
        }
        if let (Error::Lost(why), false) = (error, told) {
            listener(Event::Lost(why));
        }
        self.go_offline();
    }

    fn go_offline(&mut self) {
        self.retain_packets(|entry| entry.qos() > 0 || entry.kind() == PUBREL);
        (0..self.outbox.entries.len()).for_each(|index| self.outbox.rewind(index));
        // Under 3.1.1 a clean session lasts as long as its connection.
        if self.connection.clean && !self.is_v5() {
            self.discard_session();
        }
        self.connection = Connection::default();
    }

    fn retain_packets(&mut self, keep: impl Fn(&outbox::Entry) -> bool) {
        for index in (0..self.outbox.entries.len()).rev() {
            if !keep(&self.outbox.entries[index]) {
                self.outbox.remove(index);
            }
        }
    }

    fn discard_session(&mut self) {
        self.retain_packets(|entry| entry.id == 0);
        self.session = Session { owner: self.session.owner, ..Session::default() };
    }

    fn auth_method(&self) -> Option<Data<'_>> {
        self.connection.auth_method.as_deref().map(Data::from)
    }
}
