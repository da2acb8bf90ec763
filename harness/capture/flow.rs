//! One TCP connection of a capture: its segments put in order, and passed to the layers inside.

use std::net::SocketAddr;
use std::time::Duration;

use super::exported::Placer;
use super::keylog::KeyLog;
use super::layers::Layer;
use super::link::{Context, Link};
use super::segment::{Origin, Segment};
use super::shortfall::Shortfall;
use super::stream::{End, Gap, Moment, Piece};
use super::tcp::Reassembly;
use super::transcript::Transcript;
use crate::model::Closing;

/// More than a TCP window holds, and longer than a resend takes: the missing bytes are not going to come.
const MAX_WAITING: usize = 8 << 20;
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Flow {
    tcp: Reassembly,
    placer: Option<Box<Placer>>,
    content: Content,
    reset: bool,
    has_fin: bool,
    /// Since when segments have been waiting without a break.
    waiting_since: Duration,
    pub last_seen: Duration,
}

struct Content {
    link: Link,
    layer: Layer,
    /// By end: whether the capture holds any segment from it, and one that was cut short.
    seen: [bool; 2],
    shortened: [bool; 2],
}

impl Content {
    fn take(&mut self, from: End, moment: Moment, mut piece: Piece, context: &mut Context, log: &mut KeyLog) {
        if let Piece::Gap(Gap { why, .. }) = &mut piece {
            if self.shortened[from] {
                *why = Shortfall::SnapLength;
            } else if !self.seen[from] {
                *why = Shortfall::OneWay;
            }
        }
        self.layer.take(from, moment, piece, &mut self.link, context, log);
    }
}

impl Flow {
    pub fn new(addresses: [SocketAddr; 2], at: Duration) -> Self {
        let (layer, seen, shortened) = Default::default();
        Self {
            tcp: Reassembly::default(),
            placer: None,
            content: Content { link: Link::new(addresses, at), layer, seen, shortened },
            reset: false,
            has_fin: false,
            waiting_since: at,
            last_seen: at,
        }
    }

    /// Whether a segment that opens a connection belongs to this one, and not to a later one on the same ports.
    pub fn began_with(&self, from: End, opening: &Segment) -> bool {
        match &self.placer {
            Some(placer) => placer.repeats(from, opening.payload),
            None => opening.syn && self.tcp.began_with(from, opening),
        }
    }

    pub fn push(
        &mut self,
        from: End,
        at: Duration,
        segment: &Segment,
        context: &mut Context,
        log: &mut KeyLog,
    ) {
        let placed;
        let mut segment = segment;
        if segment.origin == Origin::ExportedPdu {
            placed = self.placer.get_or_insert_default().place(from, segment);
            segment = &placed;
        }
        let content = &mut self.content;
        (self.last_seen, content.seen[from]) = (at, true);
        self.has_fin |= segment.fin;
        content.shortened[from] |= segment.missing > 0;
        if segment.syn && content.link.transcript.is_none() {
            content.link.client = Some(if segment.ack.is_none() { from } else { 1 - from });
            content.link.saw_call = true;
        }
        if segment.reset {
            self.reset = true;
            self.pass_gaps(context, log);
            let moment = Moment { at, ..Moment::default() };
            self.content.take(from, moment, Piece::Closed(Closing::Reset), context, log);
        } else if content.layer.is_read() {
            if self.tcp.held() == 0 {
                self.waiting_since = at;
            }
            self.tcp.push(from, at, segment, &mut |from, moment, piece| {
                content.take(from, moment, piece, context, log)
            });
            if self.tcp.held() > MAX_WAITING || at.saturating_sub(self.waiting_since) > PATIENCE {
                self.tcp
                    .pass_gaps(&mut |from, moment, piece| content.take(from, moment, piece, context, log));
            }
        } else {
            let gap = Gap::about(self.tcp.pass_over(from, segment), Shortfall::Gap);
            content.take(from, Moment::default(), gap, context, log);
        }
    }

    pub fn is_over(&self) -> bool {
        self.reset || self.tcp.finished()
    }

    /// Whether ending it now may lose MQTT that is still to come.
    pub fn is_live(&self) -> bool {
        self.content.link.transcript.is_some() && self.content.layer.is_read() && !self.has_fin
    }

    /// The memory taken by bytes that wait for others.
    pub fn held(&self) -> usize {
        self.tcp.held() + self.content.layer.held()
    }

    /// Stops waiting for the bytes that are missing so far.
    pub fn pass_gaps(&mut self, context: &mut Context, log: &mut KeyLog) {
        let out = &mut |from, moment, piece: Piece| self.content.take(from, moment, piece, context, log);
        self.tcp.pass_gaps(out);
        self.tcp.pass_last_gaps(self.last_seen, out);
    }

    pub fn give_up(&mut self, why: Shortfall, context: &mut Context) {
        self.content.layer.give_up(why, 0, &mut self.content.link, context);
    }

    pub fn finish(mut self, context: &mut Context, log: &mut KeyLog) -> Option<Box<Transcript>> {
        self.pass_gaps(context, log);
        let Content { mut link, mut layer, .. } = self.content;
        layer.finish(&mut link, context);
        link.transcript
    }
}
