//! The records that Wireshark writes for "Export PDUs to File": tags, and then what a dissector was given.

use std::net::{IpAddr, SocketAddr};

use super::segment::{Origin, Segment};
use super::sniff::{self, Opening};
use super::stream::End;
use super::websocket;
use crate::wire;

/// How much of an unfinished packet is compared with the record that should repeat it.
const COMPARED: usize = 32;
/// What a packet is taken to lack if not even its length is there.
const UNKNOWN_REST: usize = 2;

pub enum Record<'a> {
    Segment(Segment<'a>),
    IpPacket(&'a [u8]),
}

/// None for one that is not about TCP, or does not name its ends.
pub fn parse(mut bytes: &[u8]) -> Option<Record<'_>> {
    let (mut ips, mut ports, mut numbers, mut dissector) = ([None::<IpAddr>; 2], [0; 2], None, &b""[..]);
    loop {
        let (&[tag_high, tag_low, high, low], rest) = bytes.split_first_chunk()?;
        let value;
        (value, bytes) = rest.split_at_checked(u16::from_be_bytes([high, low]).into())?;
        let number = |at: usize| Some(u32::from_be_bytes(*value.get(at..)?.first_chunk()?));
        match usize::from(u16::from_be_bytes([tag_high, tag_low])) {
            0 => break,
            12 => dissector = value.split(|&byte| byte == 0).next()?,
            tag @ (20 | 21) => ips[tag - 20] = Some((*value.first_chunk::<4>()?).into()),
            tag @ (22 | 23) => ips[tag - 22] = Some((*value.first_chunk::<16>()?).into()),
            // The kind of port; 2 is TCP.
            24 if number(0)? != 2 => return None,
            tag @ (25 | 26) => ports[tag - 25] = number(0)? as u16,
            // After a version: the sequence number, the next one, the acknowledgement, and whether it is reassembled.
            34 => numbers = Some((number(2)?, number(10)?, *value.get(14)? != 0)),
            _ => {}
        }
    }
    if matches!(dissector, b"ip" | b"ipv6") {
        return Some(Record::IpPacket(bytes));
    }
    // An export has no SYN to tell one connection from the next on the same ports.
    let (seq, ack, origin, opens) = match numbers {
        Some((seq, ack, reassembled)) => {
            (seq, Some(ack), Origin::ExportedSegment, (seq, ack, reassembled) == (1, 1, false))
        }
        None => {
            (0, None, Origin::ExportedPdu, matches!(sniff::opening(bytes), Opening::Connect | Opening::Http))
        }
    };
    let (from, to) = (SocketAddr::new(ips[0]?, ports[0]), SocketAddr::new(ips[1]?, ports[1]));
    let (syn, fin, reset, missing) = Default::default();
    Some(Record::Segment(Segment {
        from,
        to,
        seq,
        ack,
        opens,
        syn,
        fin,
        reset,
        payload: bytes,
        missing,
        origin,
    }))
}

/// Gives sequence numbers to records that have none.
///
/// Wireshark exports a packet that spans TLS records twice: its start, and later the whole. Placed over each other,
/// the two are put together like a resent segment.
#[derive(Default)]
pub struct Placer {
    directions: [Direction; 2],
    is_websocket: bool,
}

#[derive(Default)]
struct Direction {
    next: u32,
    /// Where the packet begins that the last record left unfinished, and its first bytes.
    unfinished: Option<(u32, Vec<u8>)>,
    /// Where that packet would end.
    whole_end: u32,
}

impl Placer {
    pub fn repeats(&self, from: End, record: &[u8]) -> bool {
        self.directions[from].unfinished.as_ref().is_some_and(|(_, start)| record.starts_with(start))
    }

    pub fn place<'a>(&mut self, from: End, segment: &Segment<'a>) -> Segment<'a> {
        let (record, repeats) = (segment.payload, self.repeats(from, segment.payload));
        let is_head = record.starts_with(b"GET ") || record.starts_with(b"HTTP/");
        self.is_websocket |= is_head;
        let direction = &mut self.directions[from];
        let seq = match direction.unfinished.take() {
            Some((start, _)) if repeats => start,
            // Its rest was never exported, and so is a gap.
            Some(_) => direction.whole_end,
            None => direction.next,
        };
        let mut rest = record;
        while !rest.is_empty() && !is_head {
            let size = match self.is_websocket {
                true => websocket::frame_size(rest),
                false => wire::header(rest).ok().flatten().map(wire::Header::frame_size),
            };
            let Some(after) = size.and_then(|size| rest.get(size..)) else {
                let start = seq.wrapping_add((record.len() - rest.len()) as u32);
                direction.unfinished = Some((start, rest[..rest.len().min(COMPARED)].into()));
                direction.whole_end = start.wrapping_add(size.unwrap_or(rest.len() + UNKNOWN_REST) as u32);
                break;
            };
            rest = after;
        }
        direction.next = seq.wrapping_add(record.len() as u32);
        Segment { seq, ack: Some(self.directions[1 - from].next), ..*segment }
    }
}
