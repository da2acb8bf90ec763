//! The broker as a state machine. It opens no socket and reads no clock: `handle_*` takes input, `poll_*` hands out work.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::budget::Budget;
use super::connection::{CONNECT_TIMEOUT, Connection, ConnectionId, State};
use super::options::Options;
use super::refusal::{KEEPALIVE_TIMEOUT, MALFORMED, OUT_OF_MEMORY, PROTOCOL_ERROR, Refusal, TOO_LARGE};
use super::session::{ClientId, FOR_EVER, Message, Session};
use super::subscribe::Subscribers;
use super::timers::{Timer, Timers};
use super::tree::Tree;
use super::validate;
use crate::wire::{self, FrameError, Kind, Packet};

/// What to do with a connection next.
#[derive(Debug, PartialEq, Eq)]
pub enum Transmit {
    Write(Vec<u8>),
    Wait,
    Close,
}

pub struct Core {
    pub(super) options: Options,
    pub(super) budget: Budget,
    pub(super) now: Instant,
    pub(super) connections: HashMap<ConnectionId, Connection>,
    pub(super) sessions: HashMap<ClientId, Session>,
    pub(super) subscriptions: Tree<Subscribers>,
    pub(super) retained: Tree<Arc<Message>>,
    pub(super) timers: Timers,
    ready: BTreeSet<ConnectionId>,
    last_connection: ConnectionId,
}

impl Core {
    pub fn new(options: Options, now: Instant) -> Self {
        let mut core = Self {
            budget: Budget::new(options.max_memory),
            options,
            now,
            connections: HashMap::new(),
            sessions: HashMap::new(),
            subscriptions: Tree::default(),
            retained: Tree::default(),
            timers: Timers::default(),
            ready: BTreeSet::new(),
            last_connection: 0,
        };
        core.announce("$SYS/broker/name", "mqtt-hil reference broker");
        core
    }

    pub fn handle_open(&mut self, now: Instant) -> ConnectionId {
        self.last_connection += 1;
        let id = self.last_connection;
        self.connections.insert(id, Connection::new(&self.options, &self.budget));
        self.timers.set(Timer::Silence(id), now + CONNECT_TIMEOUT);
        id
    }

    pub fn handle_bytes(&mut self, now: Instant, id: ConnectionId, bytes: &[u8]) {
        self.now = now;
        if let Err(refusal) = self.read(id, bytes) {
            self.close(id, Some(refusal));
        }
    }

    /// The peer has closed, or the link has failed. What was left to write can still be polled.
    pub fn handle_end(&mut self, now: Instant, id: ConnectionId) {
        self.now = now;
        self.close(id, None);
    }

    /// The shell has let go of the connection.
    pub fn handle_drop(&mut self, now: Instant, id: ConnectionId) {
        self.handle_end(now, id);
        self.connections.remove(&id);
    }

    pub fn handle_timeout(&mut self, now: Instant) {
        self.now = now;
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::Silence(id) => {
                    self.close(id, Some(Refusal { code: KEEPALIVE_TIMEOUT, why: "the client fell silent" }))
                }
                Timer::WillDelay(client) => self.publish_will(&client),
                Timer::SessionExpiry(client) => self.end_session(&client),
            }
        }
    }

    /// When `handle_timeout` is next due.
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.timers.next()
    }

    /// A connection for which `poll_transmit` may have something new.
    pub fn poll_ready(&mut self) -> Option<ConnectionId> {
        self.ready.pop_first()
    }

    /// Ask again only when the last bytes are written: that is what holds back messages for a slow reader.
    pub fn poll_transmit(&mut self, now: Instant, id: ConnectionId) -> Transmit {
        let Some(connection) = self.connections.get_mut(&id) else { return Transmit::Close };
        if let State::Connected(client) = &connection.state
            && let Some(session) = self.sessions.get_mut(client)
        {
            session.pump(connection, now);
        }
        match connection.take_outbox() {
            bytes if !bytes.is_empty() => Transmit::Write(bytes),
            _ if self.is_closed(id) => Transmit::Close,
            _ => Transmit::Wait,
        }
    }

    pub fn is_closed(&self, id: ConnectionId) -> bool {
        self.connections.get(&id).is_none_or(|connection| matches!(connection.state, State::Closed))
    }

    pub(super) fn connection(&mut self, id: ConnectionId) -> &mut Connection {
        self.connections.get_mut(&id).expect("a connection stays until the shell drops it")
    }

    pub(super) fn session(&mut self, client: &str) -> &mut Session {
        self.sessions.get_mut(client).expect("a session outlasts its connection and subscriptions")
    }

    /// Sends a connected client what it can take of its waiting messages.
    pub(super) fn pump(&mut self, client: &str) {
        if let Some(session) = self.sessions.get_mut(client)
            && let Some(id) = session.connection
            && let Some(connection) = self.connections.get_mut(&id)
        {
            session.pump(connection, self.now);
            self.ready.insert(id);
        }
    }

    fn read(&mut self, id: ConnectionId, bytes: &[u8]) -> Result<(), Refusal> {
        if self.is_closed(id) {
            return Ok(());
        }
        self.ready.insert(id);
        self.connection(id).framer.push(bytes);
        while let Some(frame) = self.next_frame(id)? {
            self.dispatch(id, &frame)?;
            self.connection(id).check_reading()?;
            if self.is_closed(id) {
                return Ok(());
            }
            let now = self.now;
            match self.connection(id).patience {
                Some(patience) => self.timers.set(Timer::Silence(id), now + patience),
                None => self.timers.cancel(Timer::Silence(id)),
            }
        }
        Ok(())
    }

    fn next_frame(&mut self, id: ConnectionId) -> Result<Option<Bytes>, Refusal> {
        let connection = self.connection(id);
        let frame = connection.framer.next_frame().map_err(|error| match error {
            FrameError::EndlessLength => Refusal { code: MALFORMED, why: "the length runs past four bytes" },
            FrameError::TooLarge { .. } => {
                Refusal { code: TOO_LARGE, why: "the packet is above the maximum size" }
            }
        })?;
        let unfinished = if frame.is_some() { 0 } else { connection.framer.pending().len() };
        if !connection.unframed.resize(unfinished) {
            return Err(OUT_OF_MEMORY);
        }
        // A copy, so that a stored message does not keep the whole read buffer alive.
        Ok(frame.map(|frame| Bytes::copy_from_slice(&frame)))
    }

    fn dispatch(&mut self, id: ConnectionId, frame: &Bytes) -> Result<(), Refusal> {
        let connection = self.connection(id);
        let decoded = wire::decode(frame, connection.version);
        let client = match &connection.state {
            State::AwaitingConnect => return self.on_first_packet(id, decoded),
            State::Connected(client) => Some(client.clone()),
            State::Authenticating(_) | State::Closed => None,
        };
        validate::packet(&decoded, connection.version)?;
        let packet = decoded.packet;
        match (packet.kind, &client) {
            (Kind::Auth, _) => self.on_auth(id, &packet)?,
            (Kind::Disconnect, None) => self.close(id, None),
            (Kind::Disconnect, Some(client)) => self.on_disconnect(id, client, &packet)?,
            (Kind::Publish, Some(client)) => self.on_publish(id, client, &packet)?,
            (Kind::Pubrel, Some(client)) => self.on_pubrel(id, client, &packet),
            (Kind::Puback | Kind::Pubrec | Kind::Pubcomp, Some(client)) => {
                self.on_ack(id, client, &packet)?
            }
            (Kind::Subscribe, Some(client)) => self.on_subscribe(id, client, &packet)?,
            (Kind::Unsubscribe, Some(client)) => self.on_unsubscribe(id, client, &packet)?,
            (Kind::Pingreq, Some(_)) => {
                connection.send(&Packet::new(Kind::Pingresp, connection.version));
            }
            _ => return Err(Refusal { code: PROTOCOL_ERROR, why: "a client cannot send that packet now" }),
        }
        Ok(())
    }

    /// Ends a connection, telling the client why where its version has a way to.
    pub(super) fn close(&mut self, id: ConnectionId, refusal: Option<Refusal>) {
        if self.is_closed(id) {
            return;
        }
        self.timers.cancel(Timer::Silence(id));
        self.ready.insert(id);
        let connection = self.connection(id);
        let State::Connected(client) = std::mem::replace(&mut connection.state, State::Closed) else {
            return refusal.into_iter().for_each(|refusal| self.refuse_connect(id, refusal));
        };
        if let Some(refusal) = refusal.filter(|_| connection.is_v5()) {
            let packet =
                Packet { code: Some(refusal.code), ..Packet::new(Kind::Disconnect, connection.version) };
            connection.send_explained(packet, Some(refusal.why));
        }
        self.detach(client);
    }

    /// Starts the clocks of a session that has lost its connection.
    fn detach(&mut self, client: ClientId) {
        let now = self.now;
        let after = |seconds: u32| now + Duration::from_secs(seconds.into());
        let session = self.session(&client);
        session.connection = None;
        let (expiry, will_delay) = (session.expiry, session.will.as_ref().map(|will| will.delay));
        match expiry {
            0 => return self.end_session(&client),
            FOR_EVER => {}
            seconds => self.timers.set(Timer::SessionExpiry(client.clone()), after(seconds)),
        }
        match will_delay {
            None => {}
            Some(0) => self.publish_will(&client),
            Some(seconds) => self.timers.set(Timer::WillDelay(client), after(seconds)),
        }
    }

    pub(super) fn cancel_session_timers(&mut self, client: &ClientId) {
        self.timers.cancel(Timer::WillDelay(client.clone()));
        self.timers.cancel(Timer::SessionExpiry(client.clone()));
    }

    pub(super) fn end_session(&mut self, client: &ClientId) {
        self.cancel_session_timers(client);
        let Some(mut session) = self.sessions.remove(client) else { return };
        session.subscriptions.keys().for_each(|key| self.remove_subscription(client, key));
        let will = session.will.take();
        // Another member takes over a shared message of QoS 1, but never one of QoS 2 (4.8.2).
        for delivery in session.into_undelivered().filter(|delivery| delivery.qos == 1) {
            delivery.shared.iter().for_each(|key| self.share_again(key, &delivery.message));
        }
        will.into_iter().for_each(|will| self.release_will(will));
    }

    fn publish_will(&mut self, client: &str) {
        self.session(client).will.take().into_iter().for_each(|will| self.release_will(will));
    }
}
