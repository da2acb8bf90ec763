//! One TCP connection of a capture: whether it is MQTT, and if so, its packets.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::time::Duration;

use super::connection_index::ConnectionIndex;
use super::segment::Segment;
use super::sniff::{self, Opening};
use super::tcp::{End, Event, Reassembly};
use super::transcript::{Transcript, Viewer};
use crate::model::Closing;
use crate::wire::{FrameError, Framer, Kind, Side};

const MAX_PACKET: usize = 16 << 20;
/// More than a TCP window holds, so the missing bytes are not going to come.
const MAX_WAITING: usize = 8 << 20;
const MAX_SERVERS: usize = 4096;
const TLS_PORT: u16 = 8883;

const GAP: &str = "the capture lacks some of its bytes; what follows the gap is not judged";
const SHORTENED: &str = "the capture's snap length cut its packets short; what follows is not judged";
const MIDWAY: &str = "the capture begins after its CONNECT, so it is not judged";
const ENCRYPTED: &str = "it is encrypted, so it is not judged";
const WEBSOCKET: &str = "it is inside WebSocket or HTTP, so it is not judged";

/// What all the flows of a capture share.
pub struct Context<'a> {
    pub index: ConnectionIndex,
    pub viewer: Viewer<'a>,
    /// Ports on which everything is taken to be MQTT.
    pub ports: &'a [u16],
    /// Addresses that have been sent a CONNECT.
    pub servers: HashSet<SocketAddr>,
    /// Connections that may or may not be MQTT.
    pub encrypted: usize,
    pub begun_earlier: usize,
}

impl Context<'_> {
    fn serves_mqtt(&self, address: SocketAddr) -> bool {
        self.ports.contains(&address.port()) || self.servers.contains(&address)
    }
}

pub struct Flow {
    tcp: Reassembly,
    content: Content,
    shortened: bool,
    reset: bool,
    pub last_seen: Duration,
}

struct Content {
    addresses: [SocketAddr; 2],
    /// Known if the capture holds the handshake.
    caller: Option<End>,
    began: Duration,
    state: State,
}

enum State {
    /// The first bytes, and who sent them.
    Undecided(Option<(End, Vec<u8>)>),
    Judging(Box<Session>),
    /// MQTT, of which nothing more is judged.
    Stopped(Box<Transcript>),
    Foreign,
}

struct Session {
    client: End,
    transcript: Transcript,
    /// By side; None once its framing is lost.
    framers: [Option<Framer>; 2],
    server_bytes: i64,
    /// Where the CONNACK ends among the server's bytes.
    connack_end: Option<i64>,
}

impl Flow {
    pub fn new(addresses: [SocketAddr; 2], at: Duration) -> Self {
        let content = Content { addresses, caller: None, began: at, state: State::Undecided(None) };
        Self { tcp: Reassembly::default(), content, shortened: false, reset: false, last_seen: at }
    }

    pub fn began_with(&self, from: End, syn: &Segment) -> bool {
        self.tcp.began_with(from, syn)
    }

    pub fn push(&mut self, from: End, at: Duration, segment: &Segment, context: &mut Context) {
        self.last_seen = at;
        if segment.syn {
            self.content.caller = Some(if segment.ack.is_none() { from } else { 1 - from });
        }
        if segment.reset {
            self.reset = true;
            if let (State::Judging(session), false) = (&mut self.content.state, self.tcp.has_gap()) {
                session.closed(from, at, Closing::Reset, context.viewer);
            }
        } else if matches!(self.content.state, State::Foreign | State::Stopped(_)) {
            self.tcp.pass_over(from, segment);
        } else {
            self.shortened |= segment.shortened;
            self.tcp.push(from, at, segment, &mut |event| self.content.take(event, context));
            if self.tcp.held() > MAX_WAITING {
                self.give_up(GAP, context);
            }
        }
    }

    pub fn is_over(&self) -> bool {
        self.reset || self.tcp.finished()
    }

    pub fn is_judged(&self) -> bool {
        matches!(self.content.state, State::Judging(_))
    }

    /// The memory taken by bytes that wait for others.
    pub fn held(&self) -> usize {
        let partial = match &self.content.state {
            State::Judging(session) => {
                session.framers.iter().flatten().map(|framer| framer.pending().len()).sum()
            }
            _ => 0,
        };
        self.tcp.held() + partial
    }

    pub fn give_up(&mut self, why: &str, context: &mut Context) {
        let why = if self.shortened { SHORTENED } else { why };
        self.content.stop(why, context);
        self.tcp.drop_waiting();
    }

    pub fn finish(mut self, context: &mut Context) -> Option<Transcript> {
        if self.shortened || self.tcp.has_gap() {
            self.give_up(GAP, context);
        } else if self.is_judged() && !self.is_over() && self.held() > self.tcp.held() {
            self.give_up("the capture ends inside one of its packets", context);
        }
        match self.content.state {
            State::Judging(session) => Some(session.transcript),
            State::Stopped(transcript) => Some(*transcript),
            State::Undecided(_) | State::Foreign => None,
        }
    }
}

impl Content {
    fn take(&mut self, event: Event, context: &mut Context) {
        match (&mut self.state, event) {
            (State::Judging(session), Event::Data { from, at, bytes, heard }) => {
                if let Err(error) = session.data(from, at, bytes, heard, context.viewer) {
                    self.stop(&format!("{error}; what follows is not judged"), context);
                }
            }
            (State::Judging(session), Event::Fin { from, at }) => {
                session.closed(from, at, Closing::Fin, context.viewer)
            }
            (State::Undecided(Some((speaker, _))), Event::Data { from, .. }) if *speaker != from => {
                self.stop("it was answered before it could be recognised, so it is not judged", context);
            }
            (State::Undecided(start), Event::Data { from, at, bytes, heard }) => {
                let mut all = start.take().unwrap_or_default().1;
                all.extend_from_slice(bytes);
                self.state = self.decide(from, &all, context);
                if matches!(self.state, State::Judging(_)) {
                    self.take(Event::Data { from, at, bytes: &all, heard }, context);
                }
            }
            _ => {}
        }
    }

    fn decide(&self, speaker: End, bytes: &[u8], context: &mut Context) -> State {
        let server = self.server(context);
        let to_tls_port = self.addresses.iter().any(|address| address.port() == TLS_PORT);
        let why = match (sniff::opening(bytes), server) {
            (Opening::Connect, _) => {
                if context.servers.len() < MAX_SERVERS {
                    context.servers.insert(self.addresses[1 - speaker]);
                }
                return self.judging(speaker, context);
            }
            (Opening::TooShort, _) => return State::Undecided(Some((speaker, bytes.to_vec()))),
            (Opening::Tls { offers_mqtt }, _) if offers_mqtt || to_tls_port || server.is_some() => ENCRYPTED,
            (Opening::Tls { .. }, _) => {
                context.encrypted += 1;
                return State::Foreign;
            }
            (Opening::Http { offers_mqtt }, _) if offers_mqtt || server.is_some() => WEBSOCKET,
            (_, Some(server)) if self.caller.is_some() => return self.judging(1 - server, context),
            (Opening::Packets, _) | (_, Some(_)) if self.caller.is_none() => MIDWAY,
            _ => {
                context.begun_earlier += usize::from(self.caller.is_none());
                return State::Foreign;
            }
        };
        let mut transcript = self.transcript(server.map_or(speaker, |server| 1 - server), context);
        transcript.stop(why);
        State::Stopped(Box::new(transcript))
    }

    /// The end that is known to serve MQTT. A caller's own port says nothing.
    fn server(&self, context: &Context) -> Option<End> {
        (0..2).find(|&end| self.caller != Some(end) && context.serves_mqtt(self.addresses[end]))
    }

    fn transcript(&self, client: End, context: &mut Context) -> Transcript {
        context
            .index
            .open(format!("{} to {}", self.addresses[client], self.addresses[1 - client]), self.began)
    }

    fn judging(&self, client: End, context: &mut Context) -> State {
        let (transcript, framers) =
            (self.transcript(client, context), [(); 2].map(|()| Some(Framer::new(MAX_PACKET))));
        State::Judging(Box::new(Session { client, transcript, framers, server_bytes: 0, connack_end: None }))
    }

    fn stop(&mut self, why: &str, context: &mut Context) {
        let mut transcript = match (std::mem::replace(&mut self.state, State::Foreign), self.server(context))
        {
            (State::Judging(session), _) => session.transcript,
            (State::Undecided(_), Some(server)) => self.transcript(1 - server, context),
            (State::Undecided(_), None) => return context.begun_earlier += 1,
            (settled, _) => return self.state = settled,
        };
        transcript.stop(why);
        self.state = State::Stopped(Box::new(transcript));
    }
}

impl Session {
    fn side(&self, end: End) -> Side {
        if end == self.client { Side::Client } else { Side::Server }
    }

    /// Fails on a packet that is too large to hold.
    fn data(
        &mut self,
        from: End,
        at: Duration,
        bytes: &[u8],
        heard: i64,
        viewer: Viewer,
    ) -> Result<(), FrameError> {
        let side = self.side(from);
        if side == Side::Client && self.connack_end.is_some_and(|end| heard < end) {
            self.transcript.client_did_not_wait();
        }
        let Some(framer) = &mut self.framers[side as usize] else { return Ok(()) };
        framer.push(bytes);
        let mut cut_one = false;
        loop {
            match framer.next_frame() {
                Ok(Some(frame)) => {
                    if side == Side::Server && self.connack_end.is_none() {
                        self.server_bytes += frame.len() as i64;
                        self.connack_end =
                            (Kind::of_first_byte(frame[0]) == Kind::Connack).then_some(self.server_bytes);
                    }
                    self.transcript.packet(at, side, &frame, viewer);
                    cut_one = true;
                }
                Ok(None) => break,
                Err(FrameError::EndlessLength) => {
                    self.transcript.lost_framing(at, side, framer.pending(), viewer);
                    self.framers[side as usize] = None;
                    return Ok(());
                }
                Err(too_large) => return Err(too_large),
            }
        }
        // An idle connection must not keep a buffer the size of its largest packet.
        if cut_one {
            let spent = std::mem::replace(framer, Framer::new(MAX_PACKET));
            framer.push(spent.pending());
        }
        Ok(())
    }

    fn closed(&mut self, from: End, at: Duration, how: Closing, viewer: Viewer) {
        let side = self.side(from);
        let framer = self.framers[side as usize].take();
        self.transcript.closed(at, side, how, framer.as_ref().map_or(&[], Framer::pending), viewer);
    }
}
