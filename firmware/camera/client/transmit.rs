//! Which bytes go out next, and the timers: flow control, keep-alive and the waits for an answer.

use super::packet::*;
use super::{Answer, Client, Error, Event, Listener, Phase, Short, State};

/// The packet whose first bytes have gone out, and how many.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    source: Source,
    offset: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Short,
    /// By first byte and packet identifier, as its place changes when others are answered.
    Outbox(u8, u16),
}

enum Next {
    Short,
    Entry(usize),
}

/// The wait for a PINGRESP is the keep-alive, within these bounds.
const PINGRESP_WAIT_MS: (u64, u64) = (2_000, 10_000);

impl Client {
    pub fn has_output(&self) -> bool {
        self.state.next().is_some()
    }

    /// Whether an acknowledgement, a ping or a parting reason is the next to go out.
    pub fn owes_answer(&self) -> bool {
        matches!(self.state.next(), Some(Next::Short))
    }

    /// Copies the next bytes to send, and returns how many. `advance` says how many of them left.
    pub fn peek(&self, buffer: &mut [u8]) -> usize {
        let state = &self.state;
        let offset = state.connection.sending.map_or(0, |progress| progress.offset);
        match state.next() {
            None => 0,
            Some(Next::Entry(index)) => state.outbox.read(index, offset, buffer),
            Some(Next::Short) => {
                super::Data::from(&state.connection.shorts[0][..]).read(offset, buffer).len()
            }
        }
    }

    pub fn advance(&mut self, count: usize, now: u64, listener: Listener) {
        let state = &mut self.state;
        let Some(next) = state.next().filter(|_| count > 0) else { return };
        let offset = count + state.connection.sending.take().map_or(0, |progress| progress.offset);
        state.connection.last_sent = now;
        let (source, first_byte, length) = match next {
            Next::Short => (Source::Short, state.connection.shorts[0][0], state.connection.shorts[0].len()),
            Next::Entry(index) => {
                let entry = &mut state.outbox.entries[index];
                entry.sent = true;
                (Source::Outbox(entry.first_byte, entry.id), entry.first_byte, entry.len())
            }
        };
        if offset < length {
            state.connection.sending = Some(Progress { source, offset });
            return;
        }
        if first_byte >> 4 == PINGREQ {
            state.ping_sent(now);
        }
        match next {
            Next::Short => state.connection.shorts.remove(0..1),
            Next::Entry(index) => state.entry_sent(index, listener),
        }
    }

    /// When `tick` next has something to do.
    pub fn deadline(&self) -> Option<u64> {
        self.state.ping_due().into_iter().chain(self.state.patience().map(|(until, _)| until)).min()
    }

    pub fn tick(&mut self, now: u64, listener: Listener) {
        let state = &mut self.state;
        if let Some((_, why)) = state.patience().filter(|&(until, _)| until <= now) {
            state.end(Error::Lost(why), listener);
        } else if state.ping_due().is_some_and(|due| due <= now) {
            state.queue_short(&[first_byte(PINGREQ), 0]);
        }
    }
}

impl State {
    pub(super) fn queue_short(&mut self, bytes: &[u8]) {
        let mut packet = Short::default();
        // Reading stops before the queue is full: see `Client::wants_input`.
        let _ = packet.extend(bytes).and_then(|()| self.connection.shorts.push(packet));
    }

    /// The place in the outbox of the packet that is partly sent.
    pub(super) fn partly_sent(&self) -> Option<usize> {
        let source = self.connection.sending?.source;
        self.outbox.entries.iter().rposition(|it| it.sent && Source::Outbox(it.first_byte, it.id) == source)
    }

    fn next(&self) -> Option<Next> {
        if self.connection.sending.is_some() {
            return Some(self.partly_sent().map_or(Next::Short, Next::Entry));
        }
        let entries = &self.outbox.entries;
        let mut unsent = entries.iter().enumerate().filter(|(_, entry)| !entry.sent);
        let chosen = match self.connection.phase {
            _ if !self.connection.shorts.is_empty() => return Some(Next::Short),
            Phase::Offline | Phase::Closing(_) => None,
            Phase::Connecting => unsent.find(|(_, entry)| matches!(entry.kind(), CONNECT | AUTH)),
            Phase::Connected => {
                let in_flight = entries.iter().filter(|it| (it.sent && it.qos() > 0) || it.kind() == PUBREL);
                let has_quota = in_flight.count() < self.connection.theirs.in_flight;
                // An alias may be set by a message that waits for quota, so none overtakes such a message.
                let mut behind = false;
                unsent.find(|(_, entry)| {
                    let waits = entry.qos() > 0 && !has_quota;
                    behind |= waits;
                    !(waits || (behind && entry.is_aliased()))
                })
            }
        };
        chosen.map(|(index, _)| Next::Entry(index))
    }

    fn entry_sent(&mut self, index: usize, listener: Listener) {
        let entry = self.outbox.entries[index];
        if entry.id != 0 || entry.kind() == PINGREQ {
            return;
        }
        self.outbox.remove(index);
        if let Some(token) = entry.token {
            listener(Event::Outcome(token, Ok(Answer::Done)));
        }
        if entry.kind() == DISCONNECT {
            // The application asked for it, so it needs no `Lost`.
            self.end(Error::Lost("disconnected"), &mut |event| {
                if !matches!(event, Event::Lost(_)) {
                    listener(event);
                }
            });
        }
    }

    fn ping_sent(&mut self, now: u64) {
        if self.connection.pings_unanswered == 0 {
            self.await_pingresp(now);
        }
        self.connection.pings_unanswered += 1;
        self.connection.last_ping = now;
    }

    pub(super) fn await_pingresp(&mut self, now: u64) {
        let (shortest, longest) = PINGRESP_WAIT_MS;
        let keepalive = self.connection.keepalive_ms;
        self.connection.pong_due =
            now + if keepalive == 0 { longest } else { keepalive.clamp(shortest, longest) };
    }

    /// A silent broker is pinged too, or a client that only sends QoS 0 would never miss it.
    fn ping_due(&self) -> Option<u64> {
        let it = &self.connection;
        let pings = it.phase == Phase::Connected && it.keepalive_ms > 0;
        let queued = it.shorts.room() < 2 || it.shorts.iter().any(|packet| packet[0] >> 4 == PINGREQ);
        (pings && !queued).then(|| it.last_sent.min(it.last_heard.max(it.last_ping)) + it.keepalive_ms / 2)
    }

    /// When the connection is given up unless something happens, and why.
    fn patience(&self) -> Option<(u64, &'static str)> {
        let it = &self.connection;
        match it.phase {
            Phase::Offline => None,
            Phase::Connecting => Some((it.phase_ends, "no CONNACK came")),
            Phase::Closing(_) => Some((if self.next().is_some() { it.phase_ends } else { 0 }, "closed")),
            Phase::Connected if it.pings_unanswered > 0 => Some((it.pong_due, "no PINGRESP came")),
            Phase::Connected => (it.keepalive_ms > 0).then(|| {
                (it.last_sent + 2 * it.keepalive_ms.max(PINGRESP_WAIT_MS.0), "the broker does not read")
            }),
        }
    }
}
