//! Puts the segments of one TCP connection back in order, within each direction and between the two.
//!
//! A segment waits until everything that it acknowledges has been handed on. So an answer never comes out
//! before its question, and what depends on bytes that the capture lacks comes out only after word of the gap.

use std::collections::BTreeMap;
use std::time::Duration;

use super::segment::{Origin, Segment};
use super::shortfall::Shortfall;
use super::stream::{End, Gap, Moment, Piece};
use crate::model::Closing;

/// What a waiting segment costs beyond its payload.
const OVERHEAD: usize = 128;

#[derive(Default)]
pub struct Reassembly {
    streams: [Stream; 2],
    held: usize,
    /// The end that was sent a SYN, until it is known where its bytes begin.
    unplaced: Option<End>,
    /// An export holds no FIN, though it holds the acknowledgement of one.
    is_export: bool,
}

#[derive(Default)]
struct Stream {
    /// The sequence number of position 0.
    origin: Option<u32>,
    /// The position of its first byte.
    first: i64,
    /// The position up to which it has been handed on. A FIN takes one, as in TCP.
    done: i64,
    /// The furthest position that either end has shown it to have reached.
    reached: i64,
    finished: bool,
    waiting: BTreeMap<i64, Stretch<Vec<u8>>>,
}

struct Stretch<B> {
    at: Duration,
    bytes: B,
    heard: i64,
    fin: bool,
}

impl Stream {
    /// Sequence numbers wrap; the position meant is the one nearest to where the stream stands.
    fn position(&mut self, seq: u32) -> i64 {
        let here = self.origin.get_or_insert(seq).wrapping_add(self.done as u32);
        self.done + i64::from(seq.wrapping_sub(here) as i32)
    }
}

impl Reassembly {
    pub fn push(
        &mut self,
        from: End,
        at: Duration,
        segment: &Segment,
        out: &mut impl FnMut(End, Moment, Piece),
    ) {
        let start = self.streams[from].position(segment.seq.wrapping_add(segment.syn.into()));
        self.is_export = segment.origin != Origin::Wire;
        let own = &mut self.streams[from];
        own.reached = own.reached.max(start + (segment.payload.len() + segment.missing) as i64);
        let peer = &mut self.streams[1 - from];
        let heard = segment.ack.map_or(0, |ack| peer.position(ack));
        peer.reached = peer.reached.max(heard);

        if segment.syn && peer.origin.is_none() {
            self.unplaced = Some(1 - from);
        } else if let Some(callee) = self.unplaced {
            // Its SYN tells; failing that, what the caller had heard when it began to send.
            let told = if from == callee { segment.syn } else { start == 0 && segment.ack.is_some() };
            if told {
                let stream = &mut self.streams[callee];
                stream.first = if from == callee { start } else { heard };
                (stream.done, self.unplaced) = (stream.first, None);
            }
        }

        let stretch = Stretch { at, bytes: segment.payload, heard, fin: segment.fin && segment.missing == 0 };
        if self.is_due(from, start, heard) {
            self.hand_on(from, start, stretch, out);
        } else if !stretch.bytes.is_empty() || stretch.fin {
            self.hold(from, start, stretch);
        }
        self.release_all(out);
    }

    /// For a connection whose bytes are of no interest: notes its end, and returns how many of them are new.
    pub fn pass_over(&mut self, from: End, segment: &Segment) -> u64 {
        let stream = &mut self.streams[from];
        stream.finished |= segment.fin;
        let size = (segment.payload.len() + segment.missing) as i64;
        let end = stream.position(segment.seq) + size;
        let new = (end - stream.done).clamp(0, size);
        stream.done = stream.done.max(end);
        new as u64
    }

    /// Whether this SYN is a repeat of the one that opened the connection.
    pub fn began_with(&self, from: End, syn: &Segment) -> bool {
        self.streams[from].origin == Some(syn.seq.wrapping_add(1))
    }

    pub fn finished(&self) -> bool {
        self.streams.iter().all(|stream| stream.finished)
    }

    /// The memory taken by segments that wait.
    pub fn held(&self) -> usize {
        self.held
    }

    /// Hands on all that waits, with word of each gap before what depends on it.
    pub fn pass_gaps(&mut self, out: &mut impl FnMut(End, Moment, Piece)) {
        self.unplaced = None;
        loop {
            self.release_all(out);
            let heads = self.streams.each_ref().map(|stream| stream.waiting.first_key_value());
            // One that answers what still waits must not go first.
            let is_answer = |from: End, heard| heads[1 - from].is_some_and(|(&start, _)| heard > start);
            let next = (0..2).filter_map(|from| heads[from].map(|(&start, head)| (from, start, head)));
            let Some((from, start, head)) =
                next.min_by_key(|(from, _, head)| (is_answer(*from, head.heard), head.at))
            else {
                return;
            };
            let (at, is_bare_fin) = (head.at, head.bytes.is_empty());
            let heard = heads[1 - from].map_or(head.heard, |(&start, _)| head.heard.min(start));
            let lacks_only_fin = heads[1 - from].is_none() && heard == self.streams[1 - from].done + 1;
            if !(lacks_only_fin && (is_bare_fin || self.is_export)) {
                self.skip(1 - from, heard, at, out);
            }
            self.skip(from, start, at, out);
            let heard = self.streams[1 - from].done;
            self.streams[from].waiting.entry(start).and_modify(|head| head.heard = head.heard.min(heard));
        }
    }

    /// Gives word of bytes that were sent after the last that the capture holds. A missing FIN alone does not count.
    pub fn pass_last_gaps(&mut self, at: Duration, out: &mut impl FnMut(End, Moment, Piece)) {
        for from in 0..2 {
            let Stream { reached, done, .. } = self.streams[from];
            if reached > done + 1 {
                self.skip(from, reached, at, out);
            }
        }
    }

    fn skip(&mut self, from: End, to: i64, at: Duration, out: &mut impl FnMut(End, Moment, Piece)) {
        let stream = &mut self.streams[from];
        let bytes = (to - stream.done).max(0) as u64;
        stream.done = stream.done.max(to);
        if bytes > 0 && !stream.finished {
            out(
                from,
                Moment { at, ..Moment::default() },
                Piece::Gap(Gap { why: Shortfall::Gap, bytes, exact: true }),
            );
        }
    }

    fn release_all(&mut self, out: &mut impl FnMut(End, Moment, Piece)) {
        while self.held > 0 && (self.release(0, out) || self.release(1, out)) {}
    }

    fn is_due(&self, from: End, start: i64, heard: i64) -> bool {
        self.unplaced.is_none() && start <= self.streams[from].done && heard <= self.streams[1 - from].done
    }

    fn hold(&mut self, from: End, start: i64, Stretch { at, bytes, heard, fin }: Stretch<&[u8]>) {
        let waiting = &mut self.streams[from].waiting;
        if waiting.get(&start).is_some_and(|held| (held.bytes.len(), held.fin) >= (bytes.len(), fin)) {
            return;
        }
        self.held += bytes.len() + OVERHEAD;
        if let Some(shorter) = waiting.insert(start, Stretch { at, bytes: bytes.to_vec(), heard, fin }) {
            self.held -= shorter.bytes.len() + OVERHEAD;
        }
    }

    fn release(&mut self, from: End, out: &mut impl FnMut(End, Moment, Piece)) -> bool {
        let first = self.streams[from].waiting.first_key_value();
        if !first.is_some_and(|(&start, stretch)| self.is_due(from, start, stretch.heard)) {
            return false;
        }
        let (start, Stretch { at, bytes, heard, fin }) =
            self.streams[from].waiting.pop_first().expect("just seen");
        self.held -= bytes.len() + OVERHEAD;
        self.hand_on(from, start, Stretch { at, bytes: &bytes, heard, fin }, out);
        true
    }

    fn hand_on(
        &mut self,
        from: End,
        start: i64,
        stretch: Stretch<&[u8]>,
        out: &mut impl FnMut(End, Moment, Piece),
    ) {
        let Stretch { at, bytes, heard, fin } = stretch;
        let heard = heard - self.streams[1 - from].first;
        let stream = &mut self.streams[from];
        let repeated = (stream.done - start) as usize;
        let Some(bytes) = bytes.get(repeated..).filter(|_| !stream.finished) else { return };
        stream.done += bytes.len() as i64 + i64::from(fin);
        stream.finished = fin;
        let moment = Moment { at, sent: stream.done - i64::from(fin) - stream.first, heard };
        if !bytes.is_empty() {
            out(from, moment, Piece::Data(bytes));
        }
        if fin {
            out(from, moment, Piece::Closed(Closing::Fin));
        }
    }
}
