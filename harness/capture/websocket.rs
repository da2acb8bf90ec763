//! Takes the HTTP upgrade and the frames off a WebSocket connection.

use std::borrow::Cow;
use std::mem::take;

use bytes::Bytes;
use flate2::{Decompress, FlushDecompress};

use super::hunt::{self, Look};
use super::shortfall::Shortfall;
use super::stream::{End, Gap, Outlet, Piece, read_on};
use crate::wire::{self, Side, Version};

const LARGEST_HEAD: usize = 64 << 10;
const MOST_HEADERS: usize = 128;
/// About what an inflater takes.
const INFLATER_COST: usize = 48 << 10;
const CONTINUATION: u8 = 0;
const TEXT: u8 = 1;
const BINARY: u8 = 2;

pub enum Stop {
    /// It is HTTP, and has not become WebSocket.
    NoUpgrade,
    Unreadable(Shortfall),
}

pub struct WebSocket {
    client: End,
    names_mqtt: bool,
    /// By end.
    directions: [Direction; 2],
}

#[derive(Default)]
struct Direction {
    /// The start of the HTTP head, or of a frame's header.
    unfinished: Vec<u8>,
    state: State,
    /// The message under way is compressed.
    deflated: bool,
    inflater: Option<Decompress>,
    has_gap: bool,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Head,
    BetweenFrames,
    InFrame(Frame),
    /// It goes on with a segment that begins with a frame.
    Lost(Shortfall),
}

#[derive(Clone, Copy)]
struct Frame {
    opcode: u8,
    is_last: bool,
    deflated: bool,
    /// Turned so that it begins at the next byte.
    mask: Option<[u8; 4]>,
    left: u64,
}

struct NoFrame;

impl Frame {
    /// With the size of its header; None if more bytes are needed.
    fn parse(bytes: &[u8]) -> Result<Option<(Self, usize)>, NoFrame> {
        let [first, second, ..] = *bytes else { return Ok(None) };
        let (opcode, is_masked) = (first & 0x0f, second & 0x80 != 0);
        if first & 0x30 != 0 || !matches!(opcode, 0..=2 | 8..=10) {
            return Err(NoFrame);
        }
        let length_size = match second & 0x7f {
            126 => 2,
            127 => 8,
            _ => 0,
        };
        let size = 2 + length_size + 4 * usize::from(is_masked);
        let Some((length, mask)) = bytes.get(2..size).map(|rest| rest.split_at(length_size)) else {
            return Ok(None);
        };
        let left = match length {
            [] => u64::from(second & 0x7f),
            _ => length.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)),
        };
        let (is_last, deflated) = (first & 0x80 != 0, first & 0x40 != 0);
        Ok(Some((Self { opcode, is_last, deflated, mask: mask.try_into().ok(), left }, size)))
    }

    fn is_data(&self) -> bool {
        self.opcode <= BINARY
    }

    fn unmask<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(mask) = self.mask else { return bytes.into() };
        bytes.iter().enumerate().map(|(index, byte)| byte ^ mask[index % 4]).collect()
    }

    fn advance(&mut self, bytes: u64) {
        self.left -= bytes;
        self.mask.iter_mut().for_each(|mask| mask.rotate_left((bytes % 4) as usize));
    }
}

/// If this segment begins with a frame that begins with an MQTT packet: whether a client sent it.
pub fn carries_mqtt(segment: &[u8]) -> Option<bool> {
    let (frame, header) = Frame::parse(segment).ok()?.filter(|(frame, _)| frame.opcode == BINARY)?;
    let start = frame
        .unmask(&segment[header..][..frame.left.min(4096).min((segment.len() - header) as u64) as usize]);
    let fits = match hunt::look(&start, None, false) {
        Look::Named => true,
        Look::Plain => is_whole_frames(segment),
        Look::Odd | Look::TooShort => false,
    };
    (fits && !begins_with_subscribe(segment)).then_some(frame.mask.is_some())
}

/// Its first byte is that of a binary frame.
fn begins_with_subscribe(segment: &[u8]) -> bool {
    let packet = wire::header(segment).ok().flatten().and_then(|header| segment.get(..header.frame_size()));
    packet.map(Bytes::copy_from_slice).is_some_and(|packet| {
        Version::ALL.into_iter().any(|version| hunt::is_faultless(&packet, version, Some(Side::Client)))
    })
}

/// The size of the frame that these bytes begin, if they do.
pub fn frame_size(bytes: &[u8]) -> Option<usize> {
    let (frame, header) = Frame::parse(bytes).ok()??;
    usize::try_from(frame.left).ok()?.checked_add(header)
}

fn is_whole_frames(mut bytes: &[u8]) -> bool {
    while let Some(rest) = frame_size(bytes).and_then(|size| bytes.get(size..)) {
        bytes = rest;
    }
    bytes.is_empty()
}

impl WebSocket {
    pub fn new(client: End) -> Self {
        Self { client, names_mqtt: false, directions: Default::default() }
    }

    /// For one whose start is missing.
    pub fn joined(client: End) -> Self {
        let lost =
            || Direction { state: State::Lost(Shortfall::Midway), has_gap: true, ..Direction::default() };
        Self { client, names_mqtt: true, directions: [lost(), lost()] }
    }

    /// Whether the client has asked for MQTT as its subprotocol.
    pub fn names_mqtt(&self) -> bool {
        self.names_mqtt
    }

    pub fn held(&self) -> usize {
        let held = |it: &Direction| it.unfinished.len() + INFLATER_COST * usize::from(it.inflater.is_some());
        self.directions.iter().map(held).sum()
    }

    pub fn take(&mut self, from: End, piece: Piece, out: Outlet) -> Result<(), Stop> {
        let (is_client, direction) = (from == self.client, &mut self.directions[from]);
        let out = &mut |piece: Piece| out(from, piece);
        match piece {
            Piece::Data(bytes) => {
                if let State::Lost(why) = direction.state {
                    let begins = Frame::parse(bytes).ok().flatten().is_some_and(|(frame, _)| {
                        (frame.opcode, frame.mask.is_some()) == (BINARY, is_client)
                            && (is_whole_frames(bytes) || carries_mqtt(bytes).is_some())
                    });
                    if !begins {
                        out(Gap::about(bytes.len() as u64, why));
                        return Ok(());
                    }
                    direction.state = State::BetweenFrames;
                }
                let mut unfinished = take(&mut direction.unfinished);
                read_on(&mut unfinished, bytes, |bytes| {
                    let head = match direction.state {
                        State::Head if is_client => request(bytes, &mut self.names_mqtt)?,
                        State::Head => response(bytes)?,
                        _ => return direction.frames(bytes, out),
                    };
                    let Some(head) = head else { return Ok(0) };
                    direction.state = State::BetweenFrames;
                    Ok(head + direction.frames(&bytes[head..], out)?)
                })?;
                direction.unfinished = unfinished;
            }
            Piece::Gap(gap) => direction.gap(gap, out),
            Piece::Closed(_) | Piece::TextFrame => out(piece),
        }
        Ok(())
    }
}

fn head_size(status: httparse::Result<usize>, bytes: &[u8]) -> Result<Option<usize>, Stop> {
    match status {
        Ok(httparse::Status::Complete(size)) => Ok(Some(size)),
        Ok(httparse::Status::Partial) if bytes.len() < LARGEST_HEAD => Ok(None),
        _ => Err(Stop::NoUpgrade),
    }
}

fn request(bytes: &[u8], names_mqtt: &mut bool) -> Result<Option<usize>, Stop> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let size = head_size(httparse::Request::new(&mut headers).parse(bytes), bytes)?;
    let has = |name: &str, word: &[u8]| {
        let mut values = headers.iter().filter(|header| header.name.eq_ignore_ascii_case(name));
        values.any(|header| header.value.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word)))
    };
    *names_mqtt = has("Sec-WebSocket-Protocol", b"mqtt");
    if size.is_some() && !has("Upgrade", b"websocket") { Err(Stop::NoUpgrade) } else { Ok(size) }
}

fn response(bytes: &[u8]) -> Result<Option<usize>, Stop> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let size = head_size(response.parse(bytes), bytes)?;
    if size.is_some() && response.code != Some(101) { Err(Stop::NoUpgrade) } else { Ok(size) }
}

impl Direction {
    /// Returns how many bytes it has dealt with.
    fn frames(&mut self, bytes: &[u8], out: &mut dyn FnMut(Piece)) -> Result<usize, Stop> {
        let mut rest = bytes;
        while !rest.is_empty() {
            let mut frame = match (self.state, Frame::parse(rest)) {
                (State::InFrame(frame), _) => frame,
                (_, Ok(Some((frame, header)))) => {
                    if frame.is_data() && frame.opcode != CONTINUATION {
                        self.deflated = frame.deflated;
                    }
                    rest = &rest[header..];
                    frame
                }
                (_, Ok(None)) => break,
                (_, Err(NoFrame)) => {
                    (self.state, self.has_gap) = (State::Lost(Shortfall::Damaged), true);
                    out(Gap::about(rest.len() as u64, Shortfall::Damaged));
                    return Ok(bytes.len());
                }
            };
            let payload;
            (payload, rest) = rest.split_at(frame.left.min(rest.len() as u64) as usize);
            let data = frame.unmask(payload);
            frame.advance(payload.len() as u64);
            self.state = if frame.left == 0 { State::BetweenFrames } else { State::InFrame(frame) };
            if frame.is_data() && self.deflated {
                self.inflate(&data, out)?;
                if frame.is_last && frame.left == 0 {
                    // RFC 7692 has the sender leave these out.
                    self.inflate(&[0, 0, 0xff, 0xff], out)?;
                }
            } else if frame.is_data() && !data.is_empty() {
                out(Piece::Data(&data));
            }
            if frame.opcode == TEXT && frame.left == 0 && !self.has_gap {
                out(Piece::TextFrame);
            }
        }
        Ok(bytes.len() - rest.len())
    }

    fn inflate(&mut self, mut bytes: &[u8], out: &mut dyn FnMut(Piece)) -> Result<(), Stop> {
        // A message may refer to those before it.
        if self.has_gap {
            return Err(Stop::Unreadable(Shortfall::Deflated));
        }
        let inflater = self.inflater.get_or_insert_with(|| Decompress::new(false));
        let mut plain = Vec::with_capacity(16 << 10);
        loop {
            let before = inflater.total_in();
            let status = inflater.decompress_vec(bytes, &mut plain, FlushDecompress::None);
            let taken = (inflater.total_in() - before) as usize;
            let status = status.map_err(|_| Stop::Unreadable(Shortfall::Damaged))?;
            if !plain.is_empty() {
                out(Piece::Data(&plain));
            }
            if status == flate2::Status::StreamEnd {
                inflater.reset(false);
            }
            if taken == 0 && plain.is_empty() {
                return Ok(());
            }
            bytes = &bytes[taken..];
            plain.clear();
        }
    }

    fn gap(&mut self, gap: Gap, out: &mut dyn FnMut(Piece)) {
        self.has_gap = true;
        match &mut self.state {
            State::InFrame(frame)
                if gap.exact && gap.bytes <= frame.left && frame.is_data() && !self.deflated =>
            {
                frame.advance(gap.bytes);
                if frame.left == 0 {
                    self.state = State::BetweenFrames;
                }
                out(Piece::Gap(gap));
            }
            _ => {
                self.state = State::Lost(gap.why);
                out(Gap::about(gap.bytes + take(&mut self.unfinished).len() as u64, gap.why));
            }
        }
    }
}
