//! Judges the connections that pass through a relay, which it leaves as they are.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;

use super::connection_index::ConnectionIndex;
use super::shortfall::Shortfall;
use super::transcript::{Transcript, Viewer};
use crate::link::MAX_FRAME;
use crate::link::relay::Event;
use crate::model::{CaseResult, Closing, Extent, Inspectors};
use crate::wire::{self, Side};

const TIMELINE_ROOM: usize = 16 << 20;

pub struct Tap {
    route: String,
    transport: &'static str,
    index: ConnectionIndex,
    /// By the relay's number.
    open: BTreeMap<usize, Tapped>,
}

#[derive(Default)]
struct Tapped {
    /// None until it carries bytes, so that a port scan makes no case.
    transcript: Option<Transcript>,
    ends: [End; 2],
}

#[derive(Default, PartialEq)]
enum End {
    #[default]
    Framed,
    Unfinished(Bytes),
    Unframed(Shortfall),
    Closed,
}

impl Tap {
    pub fn new(broker: &str, transport: &'static str, inspectors: Option<Inspectors>) -> Self {
        Self {
            route: format!("to {broker}"),
            transport,
            index: ConnectionIndex::new(TIMELINE_ROOM, None, inspectors),
            open: BTreeMap::new(),
        }
    }

    /// Returns the cases of a connection that this event ends.
    pub fn take(
        &mut self,
        connection: usize,
        at: Duration,
        event: &Event,
        viewer: Viewer,
    ) -> Vec<CaseResult> {
        if matches!(event, Event::Open) {
            self.open.insert(connection, Tapped::default());
        }
        let Some(Tapped { transcript, ends }) = self.open.get_mut(&connection) else { return Vec::new() };
        let begin = || self.index.open(Box::new(self.route.clone()), self.transport, at);
        match *event {
            Event::Open => {}
            Event::Packet { from, ref frame } => {
                transcript.get_or_insert_with(begin).packet(at, from, frame, viewer)
            }
            Event::Garbage { from, ref bytes } => {
                garbage(
                    transcript.get_or_insert_with(begin),
                    &mut ends[from as usize],
                    at,
                    from,
                    bytes,
                    viewer,
                );
            }
            Event::Closed { by, how } => {
                let leftover = match std::mem::replace(&mut ends[by as usize], End::Closed) {
                    End::Unfinished(bytes) => bytes,
                    _ => Bytes::new(),
                };
                transcript
                    .iter_mut()
                    .for_each(|transcript| transcript.closed(at, by, how, &leftover, viewer));
                if how == Closing::Reset || ends[by.other() as usize] == End::Closed {
                    let ended = self.open.remove(&connection).and_then(|tapped| tapped.transcript);
                    return ended.map(|transcript| self.index.close(transcript)).unwrap_or_default();
                }
            }
        }
        Vec::new()
    }

    pub fn text_frame(&mut self, connection: usize, at: Duration, from: Side) {
        if let Some(Tapped { transcript, .. }) = self.open.get_mut(&connection) {
            transcript
                .get_or_insert_with(|| self.index.open(Box::new(self.route.clone()), self.transport, at))
                .text_frame(from);
        }
    }

    /// The cases of the connections that are still open, and how much of all was judged.
    pub fn finish(mut self) -> (Vec<CaseResult>, Extent) {
        let open = self.open.into_values().filter_map(|tapped| tapped.transcript);
        let cases: Vec<CaseResult> = open.flat_map(|transcript| self.index.close(transcript)).collect();
        let (others, extent) = self.index.finish();
        ([cases, others].concat(), extent)
    }
}

fn garbage(
    transcript: &mut Transcript,
    end: &mut End,
    at: Duration,
    from: Side,
    bytes: &Bytes,
    viewer: Viewer,
) {
    if let End::Unframed(why) = *end {
        return transcript.omit(why, bytes.len() as u64, viewer);
    }
    if *end != End::Framed {
        return;
    }
    let header = wire::header(bytes);
    let too_large = header.is_ok_and(|header| header.is_some_and(|header| header.frame_size() > MAX_FRAME));
    if header.is_ok() && !too_large {
        return *end = End::Unfinished(bytes.clone());
    }
    let why = if too_large { Shortfall::TooLarge(MAX_FRAME) } else { Shortfall::AfterFault };
    *end = End::Unframed(why);
    transcript.lost_framing(at, from, bytes, viewer);
    transcript.omit(why, bytes.len() as u64, viewer);
}
