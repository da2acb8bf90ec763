//! A relay between clients and a broker, in which a filter decides what crosses. Defects, variants and `watch` run in it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::connection::{Arrival, Link, Signal};
use super::dialler::Dialler;
use super::endpoint::{Acceptor, Endpoint, Transport};
use super::memory::{self, MemoryListener};
use super::socket::bind;
use super::websocket::Quirks;
use crate::model::Closing;
use crate::wire::Side;

/// Past this many unwritten bytes the relay stops reading, so a side that never reads costs bounded memory.
const MAX_UNWRITTEN: usize = 8 << 20;

#[derive(Clone, Debug)]
pub enum Event {
    Open,
    Packet {
        from: Side,
        frame: Bytes,
    },
    /// Bytes that make no frame: those after framing is lost, and an unfinished frame just before its `Closed`.
    Garbage {
        from: Side,
        bytes: Bytes,
    },
    /// For the server, also when it could not be reached.
    Closed {
        by: Side,
        how: Closing,
    },
}

#[derive(Clone, Debug)]
pub struct Action {
    pub connection: usize,
    pub after: Duration,
    pub to: Side,
    pub what: Effect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Send(Bytes),
    Close(Closing),
    /// What follows is written no sooner than this from now, and in order.
    Lag(Duration),
    /// A gap between two writes.
    Pause(Duration),
    /// What follows is kept until `Release` or a close, and then goes out in one write.
    Gather,
    Release,
}

pub trait Filter: Send {
    /// Nothing crosses unless it is pushed to `out`. Connections are counted from 0.
    fn on(&mut self, connection: usize, event: Event, out: &mut Vec<Action>);

    /// Why a side's connection did not come about. Its `Closed` follows.
    fn failed(&mut self, _side: Side, _error: &io::Error) {}

    /// A side has sent a WebSocket text frame. Its `Closed` follows.
    fn text_frame(&mut self, _connection: usize, _from: Side) {}

    /// How the relay's end of a WebSocket misbehaves.
    fn websocket(&self) -> Quirks {
        Quirks::default()
    }
}

/// The action that passes an event on unchanged.
pub fn forward(connection: usize, event: Event) -> Option<Action> {
    let (from, what) = match event {
        Event::Open => return None,
        Event::Packet { from, frame: bytes } | Event::Garbage { from, bytes } => (from, Effect::Send(bytes)),
        Event::Closed { by, how } => (by, Effect::Close(how)),
    };
    Some(Action { connection, after: Duration::ZERO, to: from.other(), what })
}

/// Lets everything cross as it is.
pub struct Unchanged;

impl Filter for Unchanged {
    fn on(&mut self, connection: usize, event: Event, out: &mut Vec<Action>) {
        out.extend(forward(connection, event));
    }
}

/// It stops when dropped.
pub struct Relay {
    address: SocketAddr,
    diallers: [Arc<dyn Dialler>; 2],
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    /// Takes plain TCP at `listen`, and WebSocket on a free loopback port.
    pub fn start(
        listen: SocketAddr,
        upstream: impl Dialler + 'static,
        filter: Box<dyn Filter>,
    ) -> io::Result<Self> {
        Self::accepting(listen, Acceptor::default(), upstream, filter)
    }

    /// As `start`, with TLS or WebSocket at `listen`.
    pub fn accepting(
        listen: SocketAddr,
        acceptor: Acceptor,
        upstream: impl Dialler + 'static,
        filter: Box<dyn Filter>,
    ) -> io::Result<Self> {
        let listeners = [bind(listen)?, bind((Ipv4Addr::LOCALHOST, 0).into())?];
        let (address, websocket_address) = (listeners[0].local_addr()?, listeners[1].local_addr()?);
        let diallers: [Arc<dyn Dialler>; 2] =
            [Arc::new(Endpoint::tcp(address)), Arc::new(Endpoint::websocket(websocket_address))];
        let _task = Self::spawn(listeners.map(Entrance::Socket), acceptor, upstream, filter);
        Ok(Self { address, diallers, _task })
    }

    /// With no socket, and so with no address, for a runtime whose clock is paused.
    pub fn in_memory(upstream: impl Dialler + 'static, filter: Box<dyn Filter>) -> Self {
        let [(plain, plain_callers), (websocket, websocket_callers)] = [false, true].map(memory::pair);
        Self {
            address: (Ipv4Addr::UNSPECIFIED, 0).into(),
            diallers: [Arc::new(plain), Arc::new(websocket)],
            _task: Self::spawn(
                [plain_callers, websocket_callers].map(Entrance::Memory),
                Acceptor::default(),
                upstream,
                filter,
            ),
        }
    }

    fn spawn(
        entrances: [Entrance; 2],
        acceptor: Acceptor,
        upstream: impl Dialler + 'static,
        filter: Box<dyn Filter>,
    ) -> AbortOnDropHandle<()> {
        let (sender, arrivals) = mpsc::channel(64);
        let state = State {
            acceptor,
            upstream: Arc::new(upstream),
            filter,
            sender,
            pairs: HashMap::new(),
            opened: 0,
            later: BinaryHeap::new(),
            held: HashMap::new(),
            queued: 0,
        };
        AbortOnDropHandle::new(tokio::spawn(state.run(entrances, arrivals)))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The ways in: plain, and by WebSocket.
    pub fn diallers(&self) -> [Arc<dyn Dialler>; 2] {
        self.diallers.clone()
    }
}

enum Entrance {
    Socket(TcpListener),
    Memory(MemoryListener),
}

type Opening = BoxFuture<'static, io::Result<Transport>>;

enum Caller {
    Socket(tokio::net::TcpStream),
    Memory(Opening),
}

impl Entrance {
    async fn next_caller(&mut self) -> Option<Caller> {
        Some(match self {
            Self::Socket(listener) => Caller::Socket(listener.accept().await.ok()?.0),
            Self::Memory(listener) => Caller::Memory(Box::pin(listener.accept().await?)),
        })
    }
}

struct End {
    link: Link,
    /// It has stopped sending, and we have stopped sending to it.
    finished: [bool; 2],
    /// Bytes written since the last flush that was asked for, and whether that one is still under way.
    unflushed: usize,
    flushing: bool,
    gathered: Option<Vec<u8>>,
}

impl End {
    fn new(link: Link) -> Self {
        Self { link, finished: [false; 2], unflushed: 0, flushing: false, gathered: None }
    }

    fn release(&mut self) {
        if let Some(bytes) = self.gathered.take() {
            self.link.write(bytes.into());
        }
    }
}

struct State {
    /// For the first entrance.
    acceptor: Acceptor,
    upstream: Arc<dyn Dialler>,
    filter: Box<dyn Filter>,
    sender: mpsc::Sender<Arrival>,
    /// By `Side`. A link's id is twice its connection's, plus its side.
    pairs: HashMap<usize, [End; 2]>,
    opened: usize,
    later: BinaryHeap<Reverse<(Instant, usize)>>,
    held: HashMap<usize, Action>,
    queued: usize,
}

impl State {
    async fn run(mut self, [mut plain, mut websocket]: [Entrance; 2], mut arrivals: mpsc::Receiver<Arrival>) {
        loop {
            let due = self.later.peek().map(|Reverse((due, _))| *due);
            tokio::select! {
                biased;
                Some(caller) = plain.next_caller() => self.open(caller, self.acceptor.clone()),
                Some(caller) = websocket.next_caller() => {
                    self.open(caller, Acceptor { websocket: Some(self.filter.websocket()), ..Acceptor::default() });
                }
                () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    if let Some(action) = self.later.pop().and_then(|Reverse((_, key))| self.held.remove(&key)) {
                        self.act(action);
                    }
                }
                Some(arrival) = arrivals.recv() => self.arrive(arrival),
            }
        }
    }

    fn open(&mut self, caller: Caller, acceptor: Acceptor) {
        let (connection, upstream) = (self.opened, self.upstream.clone());
        self.opened += 1;
        let opening: Opening = match caller {
            Caller::Socket(tcp) => Box::pin(acceptor.accept(tcp)),
            Caller::Memory(opening) => opening,
        };
        let client = Link::spawn(2 * connection, opening, self.sender.clone());
        let server =
            Link::spawn(2 * connection + 1, async move { upstream.dial().await }, self.sender.clone());
        self.pairs.insert(connection, [client, server].map(End::new));
        self.filter(connection, Event::Open);
    }

    fn arrive(&mut self, arrival: Arrival) {
        let (connection, from) = (arrival.link / 2, [Side::Client, Side::Server][arrival.link % 2]);
        let Some(pair) = self.pairs.get_mut(&connection) else { return };
        let (how, leftover) = match arrival.signal {
            Signal::Ready(_) => return,
            Signal::TextFrame => return self.filter.text_frame(connection, from),
            Signal::Frame(frame) => return self.filter(connection, Event::Packet { from, frame }),
            Signal::Garbage(bytes, _) => return self.filter(connection, Event::Garbage { from, bytes }),
            Signal::Done => {
                pair[from as usize].flushing = false;
                return pair[from.other() as usize].link.set_pace(super::Pace::Free);
            }
            Signal::Failed(error) => {
                self.filter.failed(from, &error);
                (Closing::Reset, Bytes::new())
            }
            Signal::Closed { how, leftover } => (how, leftover),
        };
        pair[from as usize].finished = [true, pair[from as usize].finished[1] || how == Closing::Reset];
        if !leftover.is_empty() {
            self.filter(connection, Event::Garbage { from, bytes: leftover });
        }
        self.filter(connection, Event::Closed { by: from, how });
        self.forget_if_finished(connection);
    }

    fn filter(&mut self, connection: usize, event: Event) {
        let mut actions = Vec::new();
        self.filter.on(connection, event, &mut actions);
        let now = Instant::now();
        for action in actions {
            if action.after.is_zero() {
                self.act(action);
            } else {
                self.queued += 1;
                self.later.push(Reverse((now + action.after, self.queued)));
                self.held.insert(self.queued, action);
            }
        }
    }

    fn act(&mut self, action: Action) {
        let Some(pair) = self.pairs.get_mut(&action.connection) else { return };
        let end = &mut pair[action.to as usize];
        match action.what {
            Effect::Lag(period) => end.link.hold_until(Instant::now() + period),
            Effect::Pause(period) => end.link.pause(period),
            Effect::Gather => end.gathered = Some(end.gathered.take().unwrap_or_default()),
            Effect::Release => end.release(),
            Effect::Send(bytes) if let Some(gathered) = &mut end.gathered => {
                gathered.extend_from_slice(&bytes)
            }
            Effect::Send(bytes) => {
                end.unflushed += bytes.len();
                end.link.write(bytes);
                if end.unflushed > MAX_UNWRITTEN && !end.flushing {
                    (end.unflushed, end.flushing) = (0, true);
                    end.link.flush();
                    pair[action.to.other() as usize].link.set_pace(super::Pace::Stalled);
                }
            }
            Effect::Close(how) => {
                end.release();
                end.link.close(how);
                end.finished = [end.finished[0] || how == Closing::Reset, true];
                self.forget_if_finished(action.connection);
            }
        }
    }

    fn forget_if_finished(&mut self, connection: usize) {
        if self.pairs.get(&connection).is_some_and(|pair| pair.iter().all(|end| end.finished == [true; 2])) {
            self.pairs.remove(&connection);
        }
    }
}
