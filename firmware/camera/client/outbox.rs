//! Packets that wait to be sent or answered, in order, with their long fields held as streams.

use core::ops::Range;

use super::super::data::{Data, Stream};
use super::super::list::{Full, List};
use super::Token;
use super::packet::{DUP, PUBLISH};
use super::property::{Form, Property, Value};

/// What is known of a packet besides its bytes.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub first_byte: u8,
    pub id: u16,
    /// Who waits for the outcome.
    pub token: Option<Token>,
    /// Whether its first byte has gone out on this connection.
    pub sent: bool,
    /// How many reason codes its SUBACK or UNSUBACK must have.
    pub filters: u8,
    size: Size,
    /// The part at the front that uses a topic alias, and so is good for this connection alone. The
    /// same message with its full topic follows.
    aliased: Size,
}

impl Entry {
    pub fn new(first_byte: u8, id: u16, token: Option<Token>) -> Self {
        Self { first_byte, id, token, ..Self::default() }
    }

    pub fn kind(&self) -> u8 {
        self.first_byte >> 4
    }

    /// 0 for anything but a PUBLISH.
    pub fn qos(&self) -> u8 {
        if self.kind() == PUBLISH { self.first_byte >> 1 & 3 } else { 0 }
    }

    pub fn is_aliased(&self) -> bool {
        self.aliased.wire > 0
    }

    /// The length of the packet on the wire.
    pub fn len(&self) -> usize {
        self.current().wire as usize
    }

    fn current(&self) -> Size {
        if self.is_aliased() { self.aliased } else { self.size }
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    wire: u32,
    bytes: u16,
    streams: u16,
}

/// A stream, and how many bytes in memory come before it in its packet.
type Insert = (u16, Stream);

/// The bytes, and the streams and entries, that messages leave to other packets.
const RESERVED: (usize, usize) = (1024, 8);

#[derive(Default)]
pub struct Outbox {
    pub entries: List<Entry, 128>,
    bytes: List<u8, 12_288>,
    streams: List<Insert, 96>,
}

/// Writes a packet's variable header and payload. It is called twice: first to measure.
pub type Body<'a> = &'a dyn Fn(&mut Writer);

impl Outbox {
    pub fn room(&self) -> usize {
        self.bytes.room()
    }

    /// Queues a packet; `aliased` is the form in which it goes out on this connection, if another.
    pub fn push(&mut self, mut entry: Entry, aliased: Option<Body>, body: Body) -> Result<(), Full> {
        let before = (self.bytes.len(), self.streams.len());
        let mut write = || {
            if let Some(aliased) = aliased {
                entry.aliased = self.write(entry.first_byte, aliased)?;
            }
            entry.size = self.write(entry.first_byte, body)?;
            // A session whose messages filled the outbox could never be resumed.
            let is_tight =
                self.bytes.room() < RESERVED.0 || self.streams.room().min(self.entries.room()) < RESERVED.1;
            if is_tight && entry.kind() == PUBLISH { Err(Full) } else { self.entries.push(entry) }
        };
        write().inspect_err(|_| {
            self.bytes.truncate(before.0);
            self.streams.truncate(before.1);
        })
    }

    fn write(&mut self, first_byte: u8, body: Body) -> Result<Size, Full> {
        let mut writer = Writer { outbox: Some(self), ..Writer::default() };
        writer.byte(first_byte);
        writer.counted(body);
        if writer.full { Err(Full) } else { Ok(writer.size) }
    }

    pub fn remove(&mut self, index: usize) -> Entry {
        self.drop_aliased(index);
        self.drop_current(index);
        let entry = self.entries[index];
        self.entries.remove(index..index + 1);
        entry
    }

    /// Readies a packet for a later connection.
    pub fn rewind(&mut self, index: usize) {
        self.drop_aliased(index);
        let entry = &mut self.entries[index];
        if core::mem::take(&mut entry.sent) && entry.kind() == PUBLISH {
            entry.first_byte |= DUP;
        }
    }

    fn drop_aliased(&mut self, index: usize) {
        if self.entries[index].is_aliased() {
            self.drop_current(index);
            self.entries[index].aliased = Size::default();
        }
    }

    fn drop_current(&mut self, index: usize) {
        let (bytes, streams) = self.place(index);
        self.bytes.remove(bytes);
        self.streams.remove(streams);
    }

    fn place(&self, index: usize) -> (Range<usize>, Range<usize>) {
        let range = |part: fn(Size) -> u16| {
            let before = self.entries[..index].iter().map(|entry| part(entry.aliased) + part(entry.size));
            let start = usize::from(before.sum::<u16>());
            start..start + usize::from(part(self.entries[index].current()))
        };
        (range(|size| size.bytes), range(|size| size.streams))
    }

    /// Copies a packet's bytes from `offset` on, and returns how many.
    pub fn read(&self, index: usize, offset: usize, buffer: &mut [u8]) -> usize {
        let (bytes, streams) = self.place(index);
        let bytes = &self.bytes[bytes];
        let last = (bytes.len() as u16, Stream::default());
        let (mut skip, mut from, mut filled) = (offset, 0, 0);
        for &(to, tail) in self.streams[streams].iter().chain([&last]) {
            let piece = Data { head: &bytes[from..to.into()], tail };
            let skipped = skip.min(piece.len());
            filled += piece.read(skipped, &mut buffer[filled..]).len();
            (skip, from) = (skip - skipped, to.into());
        }
        if offset == 0 && filled > 0 {
            buffer[0] = self.entries[index].first_byte;
        }
        filled
    }
}

#[derive(Default)]
pub struct Writer<'a> {
    /// None while measuring.
    outbox: Option<&'a mut Outbox>,
    size: Size,
    full: bool,
}

impl Writer<'_> {
    pub fn measure(body: Body) -> usize {
        let mut writer = Writer::default();
        body(&mut writer);
        writer.size.wire as usize
    }

    /// The length on the wire of the packet with that body.
    pub fn measure_packet(body: Body) -> usize {
        1 + Self::measure(&|writer| writer.counted(body))
    }

    pub fn raw(&mut self, data: Data) {
        self.size.wire = self.size.wire.saturating_add(data.len() as u32);
        let Some(outbox) = self.outbox.as_mut().filter(|_| !self.full) else { return };
        self.full = outbox.bytes.extend(data.head).is_err();
        if self.full {
            return;
        }
        self.size.bytes += data.head.len() as u16;
        if data.tail.len > 0 {
            self.full = outbox.streams.push((self.size.bytes, data.tail)).is_err();
            self.size.streams += 1;
        }
    }

    pub fn byte(&mut self, byte: u8) {
        self.raw([byte][..].into());
    }

    pub fn short(&mut self, number: u16) {
        self.raw(number.to_be_bytes()[..].into());
    }

    /// A string or binary field, with its length.
    pub fn field(&mut self, data: Data) {
        self.short(data.len() as u16);
        self.raw(data);
    }

    fn varint(&mut self, mut number: usize) {
        while number > 0x7f {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    fn counted(&mut self, body: Body) {
        self.varint(Self::measure(body));
        body(self);
    }

    /// The properties but for those with the ids in `without`, after their length.
    pub fn properties(&mut self, properties: &[Property], without: &[u8]) {
        self.counted(&|writer| {
            for property in properties.iter().filter(|property| !without.contains(&property.kind.id)) {
                writer.byte(property.kind.id);
                match (property.value, property.kind.form) {
                    (Value::Number(number), Form::Fixed(width)) => {
                        writer.raw(number.to_be_bytes()[4 - width..].into());
                    }
                    (Value::Number(number), _) => writer.varint(number as usize),
                    (Value::Bytes(bytes), _) => writer.field(bytes),
                    (Value::Pair(key, value), _) => {
                        [key, value].into_iter().for_each(|text| writer.field(text))
                    }
                }
            }
        });
    }
}
