//! A capture as a series of TCP segments, read in step with the judging or ahead of it.

use std::sync::mpsc;
use std::time::Duration;
use std::{mem, panic, thread};

use pcap_file::DataLink;

use super::file::{Capture, Ending, Item};
use super::segment::{self, Segment, Unusable};

/// Each batch wakes the other thread, so they are large, though within the processor's cache.
const BATCH_ENTRIES: usize = 2048;
const BATCH_BYTES: usize = 256 << 10;
const BATCHES_AHEAD: usize = 4;

pub enum Entry<'a> {
    /// With its time since 1970.
    Segment(Duration, Segment<'a>),
    Unusable(DataLink, Unusable),
    /// A TLS key log.
    Secrets(String),
}

pub fn read(capture: Capture, mut take: impl FnMut(Entry)) -> Ending {
    capture.read(|item| match item {
        Item::Secrets(text) => take(Entry::Secrets(text.into())),
        Item::Frame(frame) => match segment::parse(frame.link, frame.bytes) {
            Ok(Some(segment)) => take(Entry::Segment(frame.at, segment)),
            Ok(None) => {}
            Err(why) => take(Entry::Unusable(frame.link, why)),
        },
    })
}

/// As `read`, on a second core. Entries wait until a batch is full, so it is not for live traffic.
pub fn read_ahead(capture: Capture, mut take: impl FnMut(Entry)) -> Ending {
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
        let reader = scope.spawn(move || {
            let mut batch = Batch::new();
            let ending = read(capture, |entry| {
                batch.push(entry);
                if batch.is_full() {
                    _ = sender.send(mem::replace(&mut batch, Batch::new()));
                }
            });
            _ = sender.send(batch);
            ending
        });
        batches.into_iter().for_each(|batch| batch.hand_over(&mut take));
        reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

struct Batch {
    /// Each with the length of its payload.
    entries: Vec<(Entry<'static>, usize)>,
    payloads: Vec<u8>,
    has_secrets: bool,
}

impl Batch {
    fn new() -> Self {
        let (entries, payloads) = (Vec::with_capacity(BATCH_ENTRIES), Vec::with_capacity(BATCH_BYTES));
        Self { entries, payloads, has_secrets: false }
    }

    fn push(&mut self, entry: Entry) {
        self.has_secrets |= matches!(entry, Entry::Secrets(_));
        self.entries.push(match entry {
            Entry::Segment(at, segment) => {
                self.payloads.extend_from_slice(segment.payload);
                (Entry::Segment(at, segment.with_payload(&[])), segment.payload.len())
            }
            Entry::Unusable(link, why) => (Entry::Unusable(link, why), 0),
            Entry::Secrets(text) => (Entry::Secrets(text), 0),
        });
    }

    /// A key log may be of any size.
    fn is_full(&self) -> bool {
        self.entries.len() >= BATCH_ENTRIES || self.payloads.len() >= BATCH_BYTES || self.has_secrets
    }

    fn hand_over(self, take: &mut impl FnMut(Entry)) {
        let mut payloads = &self.payloads[..];
        for (entry, length) in self.entries {
            let payload;
            (payload, payloads) = payloads.split_at(length);
            take(match entry {
                Entry::Segment(at, segment) => Entry::Segment(at, segment.with_payload(payload)),
                other => other,
            });
        }
    }
}
