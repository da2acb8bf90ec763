//! Puts the segments of one TCP connection back in order, within each direction and between the two.
//!
//! A segment waits until everything that it acknowledges has been handed on. So an answer never comes out
//! before its question, and nothing comes out that depends on bytes which the capture lacks.

use std::collections::BTreeMap;
use std::time::Duration;

use super::segment::Segment;

/// What a waiting segment costs beyond its payload.
const OVERHEAD: usize = 128;

/// Which of the connection's two addresses sent something: 0 or 1.
pub type End = usize;

pub enum Event<'a> {
    /// `heard` is how many of the other end's bytes the sender had received by then.
    Data {
        from: End,
        at: Duration,
        bytes: &'a [u8],
        heard: i64,
    },
    Fin {
        from: End,
        at: Duration,
    },
}

#[derive(Default)]
pub struct Reassembly {
    streams: [Stream; 2],
    held: usize,
    /// The end that was sent a SYN, until it is known where its bytes begin.
    unplaced: Option<End>,
}

#[derive(Default)]
struct Stream {
    /// The sequence number of position 0.
    origin: Option<u32>,
    /// The position of its first byte.
    first: i64,
    /// The position up to which it has been handed on. A FIN takes one, as in TCP.
    done: i64,
    /// The furthest position that the other end has acknowledged.
    acknowledged: i64,
    finished: bool,
    waiting: BTreeMap<i64, Piece<Vec<u8>>>,
}

struct Piece<B> {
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
    pub fn push(&mut self, from: End, at: Duration, segment: &Segment, out: &mut impl FnMut(Event)) {
        let start = self.streams[from].position(segment.seq.wrapping_add(segment.syn.into()));
        let peer = &mut self.streams[1 - from];
        let heard = segment.ack.map_or(0, |ack| peer.position(ack));
        peer.acknowledged = peer.acknowledged.max(heard);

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

        let piece = Piece { at, bytes: segment.payload, heard, fin: segment.fin && !segment.shortened };
        if self.is_due(from, start, heard) {
            self.hand_on(from, start, piece, out);
        } else if !piece.bytes.is_empty() || piece.fin {
            self.hold(from, start, piece);
        }
        while self.held > 0 && (self.release(0, out) || self.release(1, out)) {}
    }

    /// For a connection whose bytes are of no interest: notes only its end.
    pub fn pass_over(&mut self, from: End, segment: &Segment) {
        self.streams[from].finished |= segment.fin;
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

    /// Whether bytes were sent that the capture does not hold. A missing FIN alone does not count.
    pub fn has_gap(&self) -> bool {
        self.streams.iter().any(|stream| {
            stream.acknowledged > stream.done + 1
                || stream.waiting.iter().any(|(&start, piece)| start > stream.done || !piece.bytes.is_empty())
        })
    }

    pub fn drop_waiting(&mut self) {
        self.streams.iter_mut().for_each(|stream| stream.waiting.clear());
        self.held = 0;
    }

    fn is_due(&self, from: End, start: i64, heard: i64) -> bool {
        self.unplaced.is_none() && start <= self.streams[from].done && heard <= self.streams[1 - from].done
    }

    fn hold(&mut self, from: End, start: i64, Piece { at, bytes, heard, fin }: Piece<&[u8]>) {
        let waiting = &mut self.streams[from].waiting;
        if waiting.get(&start).is_some_and(|held| (held.bytes.len(), held.fin) >= (bytes.len(), fin)) {
            return;
        }
        self.held += bytes.len() + OVERHEAD;
        if let Some(shorter) = waiting.insert(start, Piece { at, bytes: bytes.to_vec(), heard, fin }) {
            self.held -= shorter.bytes.len() + OVERHEAD;
        }
    }

    fn release(&mut self, from: End, out: &mut impl FnMut(Event)) -> bool {
        let first = self.streams[from].waiting.first_key_value();
        if !first.is_some_and(|(&start, piece)| self.is_due(from, start, piece.heard)) {
            return false;
        }
        let (start, Piece { at, bytes, heard, fin }) =
            self.streams[from].waiting.pop_first().expect("just seen");
        self.held -= bytes.len() + OVERHEAD;
        self.hand_on(from, start, Piece { at, bytes: &bytes, heard, fin }, out);
        true
    }

    fn hand_on(&mut self, from: End, start: i64, piece: Piece<&[u8]>, out: &mut impl FnMut(Event)) {
        let Piece { at, bytes, heard, fin } = piece;
        let heard = heard - self.streams[1 - from].first;
        let stream = &mut self.streams[from];
        let repeated = (stream.done - start) as usize;
        let Some(bytes) = bytes.get(repeated..).filter(|_| !stream.finished) else { return };
        stream.done += bytes.len() as i64 + i64::from(fin);
        stream.finished = fin;
        if !bytes.is_empty() {
            out(Event::Data { from, at, bytes, heard });
        }
        if fin {
            out(Event::Fin { from, at });
        }
    }
}
