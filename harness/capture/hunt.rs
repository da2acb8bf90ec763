//! Finds where packets begin, in bytes whose start is missing.
//!
//! A picture taken for packets would get its sender blamed. So a first packet must look right, and must end where a
//! segment does or where another packet begins; and a faulty one counts only if it fills a segment exactly, until
//! several have come in a row.

use std::collections::VecDeque;

use bytes::Bytes;

use super::cutter::MAX_PACKET;
use crate::spec::monitor;
use crate::wire::{self, Kind, Side, Version};

/// After so many packets in a row, the framing is certain.
const TRUSTED: usize = 8;
const LONGEST_NAME: usize = 1024;
/// A packet without a name has to be decoded, and is taken for one only up to this size.
const LARGEST_PLAIN: usize = 4096;

pub enum Find {
    Packet(Bytes),
    Skipped(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// A topic, a filter or the protocol's name stands where it should, which chance seldom brings about.
    Named,
    /// It is faultless in one of the versions.
    Plain,
    Odd,
    /// More bytes will tell.
    TooShort,
}

#[derive(Default)]
pub struct Hunt {
    bytes: Vec<u8>,
    /// How far the search has got in them.
    at: usize,
    /// Where segments begin and end among them, from `at` on.
    edges: VecDeque<usize>,
    in_a_row: usize,
}

enum Decision {
    Take(usize),
    Wait,
    Pass,
}

impl Hunt {
    pub fn held(&self) -> usize {
        self.bytes.len() + size_of::<usize>() * self.edges.len()
    }

    /// Once the framing is certain, returns the bytes after the last packet.
    pub fn push(
        &mut self,
        segment: &[u8],
        sender: Option<Side>,
        out: &mut impl FnMut(Find),
    ) -> Option<Vec<u8>> {
        if self.edges.is_empty() {
            self.edges.push_back(0);
        }
        self.bytes.extend_from_slice(segment);
        self.edges.push_back(self.bytes.len());
        self.search(sender, false, out);
        if self.in_a_row >= TRUSTED {
            return Some(self.bytes.split_off(self.at));
        }
        if 2 * self.at >= self.bytes.len() {
            self.bytes = self.bytes.split_off(self.at);
            self.edges.iter_mut().for_each(|edge| *edge -= self.at);
            self.at = 0;
        }
        None
    }

    pub fn finish(&mut self, sender: Option<Side>, out: &mut impl FnMut(Find)) {
        self.search(sender, true, out);
        *self = Self::default();
    }

    fn search(&mut self, sender: Option<Side>, is_last: bool, out: &mut impl FnMut(Find)) {
        let mut skipped = 0;
        while self.at < self.bytes.len() && (is_last || self.in_a_row < TRUSTED) {
            match self.decide(sender) {
                Decision::Take(size) => {
                    if skipped > 0 {
                        out(Find::Skipped(std::mem::take(&mut skipped)));
                    }
                    out(Find::Packet(Bytes::copy_from_slice(&self.bytes[self.at..][..size])));
                    (self.at, self.in_a_row) = (self.at + size, self.in_a_row + 1);
                }
                Decision::Wait if !is_last => break,
                Decision::Wait | Decision::Pass => {
                    (self.at, self.in_a_row, skipped) = (self.at + 1, 0, skipped + 1)
                }
            }
            while self.edges.pop_front_if(|edge| *edge < self.at).is_some() {}
        }
        if skipped > 0 {
            out(Find::Skipped(skipped));
        }
    }

    fn decide(&self, sender: Option<Side>) -> Decision {
        let rest = &self.bytes[self.at..];
        let (is_first, at_edge) = (self.in_a_row == 0, self.edges.front() == Some(&self.at));
        let is_bold = is_first && !at_edge;
        if is_bold && Kind::of_first_byte(rest[0]) != Kind::Publish {
            return Decision::Pass;
        }
        let size = match wire::header(rest) {
            Ok(Some(header)) => header.frame_size(),
            Ok(None) => return Decision::Wait,
            Err(_) => return Decision::Pass,
        };
        let end = self.at + size;
        match look(rest, sender, is_bold) {
            Look::TooShort => Decision::Wait,
            Look::Odd if !is_first && at_edge && self.edges.get(1) == Some(&end) => Decision::Take(size),
            Look::Odd => Decision::Pass,
            _ if size > rest.len() => Decision::Wait,
            _ if !is_first || self.edges.binary_search(&end).is_ok() => Decision::Take(size),
            _ => match look(&rest[size..], sender, false) {
                Look::TooShort => Decision::Wait,
                Look::Odd => Decision::Pass,
                Look::Named | Look::Plain => Decision::Take(size),
            },
        }
    }
}

/// How much these bytes look like the start of a packet. With `strict`, only a faultless name will do.
pub fn look(bytes: &[u8], sender: Option<Side>, strict: bool) -> Look {
    let header = match wire::header(bytes) {
        Ok(Some(header)) if header.frame_size() <= MAX_PACKET => header,
        Ok(None) => return Look::TooShort,
        _ => return Look::Odd,
    };
    let (kind, size) = (Kind::of_first_byte(bytes[0]), header.frame_size());
    let only_sender = monitor::only_sender(kind, Version::V5);
    if kind == Kind::Reserved || only_sender.zip(sender).is_some_and(|(only, sender)| only != sender) {
        return Look::Odd;
    }
    let name_at = match kind {
        Kind::Publish | Kind::Connect => &[0][..],
        // In 5.0, after an empty list of properties.
        Kind::Subscribe | Kind::Unsubscribe => &[2, 3],
        _ => &[],
    };
    for start in name_at.iter().map(|offset| header.size + offset).filter(|start| start + 2 < size) {
        let Some(&[high, low]) = bytes.get(start..start + 2) else { return Look::TooShort };
        let length = usize::from(u16::from_be_bytes([high, low]));
        if !(1..=LONGEST_NAME).contains(&length) || start + 2 + length > size {
            continue;
        }
        let Some(name) = bytes.get(start + 2..start + 2 + length) else { return Look::TooShort };
        let fits = str::from_utf8(name).is_ok_and(|name| match kind {
            Kind::Connect => matches!(name, "MQTT" | "MQIsdp"),
            _ if strict && (name.contains(['+', '#']) || matches!(bytes[0] & 0x0e, 0x06 | 0x08 | 0x0e)) => {
                false
            }
            _ => !name.contains(char::is_control),
        });
        if fits {
            return Look::Named;
        }
    }
    if strict || size > LARGEST_PLAIN {
        return Look::Odd;
    }
    let Some(frame) = bytes.get(..size).map(Bytes::copy_from_slice) else { return Look::TooShort };
    let is_faultless = Version::ALL.into_iter().any(|version| is_faultless(&frame, version, sender));
    if is_faultless { Look::Plain } else { Look::Odd }
}

/// Whether it breaks no rule by itself, coming from that side or else from either.
pub fn is_faultless(frame: &Bytes, version: Version, sender: Option<Side>) -> bool {
    let mut senders =
        [Side::Client, Side::Server].into_iter().filter(|&side| sender.is_none_or(|it| it == side));
    senders.any(|side| monitor::lone_packet(frame, version, side).is_empty())
}
