//! The lines of the agent protocol: reading a command, and writing a reply or an event.

use core::fmt::{Display, Write};

use super::super::board::Board;
use super::super::data::{Data, Digest, Stream, crc32};
use super::super::list::{Full, List};

#[derive(Clone, Copy, Default)]
pub struct Word<'a> {
    pub key: &'a str,
    pub value: Data<'a>,
}

pub struct Command<'a> {
    pub sequence: u32,
    pub verb: &'a str,
    /// Each word has at least four bytes of the line.
    pub words: List<Word<'a>, 256>,
}

impl<'a> Command<'a> {
    /// None if the line is damaged. Its values are decoded into `scratch`, which is as long as it.
    pub fn parse(line: &'a [u8], mut scratch: &'a mut [u8]) -> Option<Self> {
        let (text, checksum) = str::from_utf8(line).ok()?.rsplit_once(" *")?;
        if checksum.len() != 8 || u32::from_str_radix(checksum, 16) != Ok(crc32(0, text.as_bytes())) {
            return None;
        }
        let mut parts = text.strip_prefix('@')?.split_ascii_whitespace();
        let (sequence, verb) = (parts.next()?.parse().ok()?, parts.next()?);
        let mut words = List::default();
        for part in parts {
            let (key, value) = part.split_once('=')?;
            words.push(Word { key, value: decode(value, scratch.split_off_mut(..value.len())?)? }).ok()?;
        }
        Some(Self { sequence, verb, words })
    }
}

fn decode<'a>(value: &str, into: &'a mut [u8]) -> Option<Data<'a>> {
    if let Some(pattern) = value.strip_prefix("%p") {
        let (len, seed) = pattern.split_once('.')?;
        let handle = seed.parse::<u8>().ok()?.into();
        return Some(Stream { len: len.parse().ok()?, handle, read: counting_words }.into());
    }
    let (prefix, letters) = value.split_once("%x").unwrap_or((value, "0"));
    let mut rest = prefix.as_bytes();
    let mut length = 0;
    while let Some(&byte) = rest.split_off_first() {
        into[length] = match byte {
            b'%' => u8::from_str_radix(str::from_utf8(rest.split_off(..2)?).ok()?, 16).ok()?,
            _ => byte,
        };
        length += 1;
    }
    let tail = Stream { len: letters.parse().ok()?, handle: 0, read: |_, _, into| into.fill(b'x') };
    Some(Data { head: &into[..length], tail })
}

fn counting_words(seed: u32, offset: usize, into: &mut [u8]) {
    for (byte, at) in into.iter_mut().zip(offset as u32..) {
        *byte = ((seed << 22).wrapping_add(at >> 2) >> (24 - 8 * (at & 3))) as u8;
    }
}

pub const LONGEST_LINE: usize = 4096;
pub const TRAILER: usize = " *01234567\n".len();
/// What a line may hold before its number, its checksum and its line feed.
const LONGEST_TEXT: usize = LONGEST_LINE - " n=4294967295".len() - TRAILER;

pub struct Line {
    bytes: List<u8, LONGEST_LINE>,
    overflowed: bool,
}

impl Line {
    pub fn new(sequence: u32, verb: &str) -> Self {
        let mut line = Self { bytes: List::default(), overflowed: false };
        line.write(format_args!("@{sequence} {verb}"));
        line
    }

    /// A value that needs no escapes.
    pub fn plain(&mut self, key: impl Display, value: impl Display) -> &mut Self {
        self.write(format_args!(" {key}={value}"));
        self
    }

    pub fn text(&mut self, key: &str, value: &str) -> &mut Self {
        self.bytes(key, value.as_bytes())
    }

    pub fn bytes(&mut self, key: impl Display, value: &[u8]) -> &mut Self {
        if value.len() > Digest::KEPT {
            return self.summary(key, value.len(), crc32(0, value));
        }
        self.plain(key, "");
        for &byte in value {
            if byte.is_ascii_graphic() && !b"%*@".contains(&byte) {
                self.overflowed |= self.bytes.push(byte) == Err(Full);
            } else {
                self.write(format_args!("%{byte:02X}"));
            }
        }
        self
    }

    pub fn digest(&mut self, key: &str, value: &Digest) -> &mut Self {
        if value.len > Digest::KEPT {
            self.summary(key, value.len, value.crc)
        } else {
            self.bytes(key, &value.start)
        }
    }

    fn summary(&mut self, key: impl Display, len: usize, crc: u32) -> &mut Self {
        self.plain(key, format_args!("%h{len}.{crc:08x}"))
    }

    pub fn print(&mut self, board: &mut impl Board) {
        if self.overflowed || self.bytes.len() > LONGEST_TEXT {
            return Self::new(0, "overflow").text("text", "more properties than a line holds").print(board);
        }
        let checksum = crc32(0, &self.bytes);
        self.write(format_args!(" *{checksum:08x}\n"));
        board.print(&self.bytes);
    }

    fn write(&mut self, text: core::fmt::Arguments) {
        self.overflowed |= self.bytes.write_fmt(text).is_err();
    }
}
