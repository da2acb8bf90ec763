//! Where each field lies in a frame, and a cursor that notes it while reading.

use std::ops::Range;

use bytes::Bytes;

use super::decode::{Flaw, FlawKind};
use super::frame::varint;
use super::value::quoted;

/// The fields of depth 0 cover a frame without gap or overlap. Each is followed by its parts, of depth 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// As scenarios write it, where they can: `topic`, `will.payload`, `properties.content_type`.
    /// A string's parts are its name with `.length` and with `.value`.
    pub name: String,
    pub range: Range<usize>,
    /// For a part of one byte, the bits that it takes.
    pub bits: Option<u8>,
    pub depth: u8,
    /// Its value in words, with control characters escaped and long values cut short.
    pub meaning: String,
}

/// The bytes of the first field of that name; failing that, of the field that encloses or begins it.
pub fn range_of(fields: &[Field], name: &str) -> Option<Range<usize>> {
    let inside =
        |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'));
    let exact = fields.iter().find(|field| field.name == name);
    exact
        .or_else(|| fields.iter().find(|field| inside(&field.name, name) || inside(name, &field.name)))
        .map(|field| field.range.clone())
}

pub(super) struct Cursor<'a> {
    frame: &'a Bytes,
    pub at: usize,
    pub end: usize,
    /// None on the fast path, which then formats nothing.
    pub fields: Option<Vec<Field>>,
    pub padded: Option<Range<usize>>,
}

impl<'a> Cursor<'a> {
    pub fn new(frame: &'a Bytes, explain: bool) -> Self {
        Self { frame, at: 0, end: frame.len(), fields: explain.then(Vec::new), padded: None }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.end
    }

    pub fn peek(&self) -> Option<u8> {
        self.frame[..self.end].get(self.at).copied()
    }

    fn add(
        &mut self,
        name: &str,
        range: Range<usize>,
        bits: Option<u8>,
        depth: u8,
        meaning: impl FnOnce() -> String,
    ) {
        if let Some(fields) = &mut self.fields {
            fields.push(Field { name: name.to_owned(), range, bits, depth, meaning: meaning() });
        }
    }

    /// Notes the bytes from `start` to the cursor as one field.
    pub fn note(&mut self, name: &str, start: usize, meaning: impl FnOnce() -> String) {
        self.add(name, start..self.at, None, 0, meaning);
    }

    /// Notes groups of bits of the byte just read.
    pub fn note_bits(&mut self, groups: &[(&str, u8)]) {
        if self.fields.is_some() {
            let at = self.at - 1;
            for &(name, mask) in groups {
                let value = (self.frame[at] & mask) >> mask.trailing_zeros();
                self.add(name, at..at + 1, Some(mask), 1, || value.to_string());
            }
        }
    }

    fn cut_short(&self, name: &'static str, start: usize) -> Flaw {
        let kind = if start >= self.end { FlawKind::Missing } else { FlawKind::Truncated };
        Flaw { kind, field: name, range: start.min(self.end.saturating_sub(1))..self.end }
    }

    /// A big-endian number, not yet noted.
    pub fn number(&mut self, name: &'static str, size: usize) -> Result<u32, Flaw> {
        if self.at + size > self.end {
            return Err(self.cut_short(name, self.at));
        }
        self.at += size;
        Ok(self.frame[self.at - size..self.at].iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    pub fn byte(&mut self, name: &'static str, meaning: impl FnOnce(u8) -> String) -> Result<u8, Flaw> {
        let byte = self.number(name, 1)? as u8;
        self.note(name, self.at - 1, || meaning(byte));
        Ok(byte)
    }

    pub fn two_bytes(&mut self, name: &'static str) -> Result<u16, Flaw> {
        let number = self.number(name, 2)?;
        self.note(name, self.at - 2, || number.to_string());
        Ok(number as u16)
    }

    /// A variable-length number, not yet noted.
    pub fn varint(&mut self, name: &'static str) -> Result<u32, Flaw> {
        let start = self.at;
        let (value, size) = varint(&self.frame[start..self.end])
            .map_err(|_| Flaw { kind: FlawKind::EndlessVarint, field: name, range: start..start + 4 })?
            .ok_or_else(|| self.cut_short(name, start))?;
        self.at += size;
        if size > 1 && self.frame[self.at - 1] == 0 {
            self.padded.get_or_insert(start..self.at);
        }
        Ok(value)
    }

    /// A variable-length number, noted digit by digit.
    pub fn length(&mut self, name: &'static str) -> Result<usize, Flaw> {
        let start = self.at;
        let value = self.varint(name)?;
        self.note(name, start, || format!("{value} bytes follow"));
        if self.fields.is_some() && self.at - start > 1 {
            for (place, at) in (start..self.at).enumerate() {
                let byte = self.frame[at];
                let more = if byte & 0x80 == 0 { "the last digit" } else { "another digit follows" };
                let meaning = || format!("{} × {}, {more}", byte & 0x7f, 1u32 << (7 * place));
                self.add(&format!("{name}.digit"), at..at + 1, None, 1, meaning);
            }
        }
        Ok(value as usize)
    }

    /// Bytes after a two-byte length, not yet noted.
    pub fn prefixed(&mut self, name: &'static str) -> Result<Bytes, Flaw> {
        let start = self.at;
        let length = self.number(name, 2)? as usize;
        if self.at + length > self.end {
            self.at = start;
            return Err(self.cut_short(name, start));
        }
        self.at += length;
        Ok(self.frame.slice(self.at - length..self.at))
    }

    pub fn string(&mut self, name: &'static str) -> Result<Bytes, Flaw> {
        let start = self.at;
        let bytes = self.prefixed(name)?;
        self.note(name, start, || quoted(&bytes));
        self.note_string_parts(name, start, &bytes);
        Ok(bytes)
    }

    pub fn note_string_parts(&mut self, name: &str, start: usize, bytes: &[u8]) {
        if self.fields.is_some() {
            self.add(&format!("{name}.length"), start..start + 2, None, 1, || bytes.len().to_string());
            if !bytes.is_empty() {
                self.add(&format!("{name}.value"), start + 2..start + 2 + bytes.len(), None, 1, || {
                    quoted(bytes)
                });
            }
        }
    }

    pub fn rest(&mut self, name: &str) -> Bytes {
        let start = self.at;
        self.at = self.end;
        let bytes = self.frame.slice(start..self.end);
        if !bytes.is_empty() {
            self.note(name, start, || quoted(&bytes));
        }
        bytes
    }
}
