//! Values that may be far larger than RAM, and their digests.

/// Bytes that are produced on demand, at any offset, as often as a resend needs them.
#[derive(Clone, Copy)]
pub struct Stream {
    pub len: u32,
    /// Tells `read` which value is meant: a seed, or the address of a frame buffer.
    pub handle: u32,
    pub read: fn(handle: u32, offset: usize, into: &mut [u8]),
}

impl Default for Stream {
    fn default() -> Self {
        Self { len: 0, handle: 0, read: |_, _, _| () }
    }
}

/// A string, binary field or payload: bytes in memory, then a stream. Either may be empty.
#[derive(Clone, Copy, Default)]
pub struct Data<'a> {
    pub head: &'a [u8],
    pub tail: Stream,
}

impl<'a> From<&'a [u8]> for Data<'a> {
    fn from(head: &'a [u8]) -> Self {
        Self { head, tail: Stream::default() }
    }
}

impl From<Stream> for Data<'_> {
    fn from(tail: Stream) -> Self {
        Self { head: &[], tail }
    }
}

const CHUNK: usize = 256;

impl Data<'_> {
    pub fn len(&self) -> usize {
        self.head.len() + self.tail.len as usize
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Fills as much of `buffer` as there is data from `offset` on, and returns that part.
    pub fn read<'b>(&self, offset: usize, buffer: &'b mut [u8]) -> &'b [u8] {
        let count = buffer.len().min(self.len() - offset);
        let head = self.head.get(offset..).unwrap_or_default();
        let (from_head, from_tail) = buffer[..count].split_at_mut(head.len().min(count));
        from_head.copy_from_slice(&head[..from_head.len()]);
        (self.tail.read)(self.tail.handle, offset.saturating_sub(self.head.len()), from_tail);
        &buffer[..count]
    }

    pub fn for_each_chunk(&self, mut each: impl FnMut(&[u8])) {
        let mut buffer = [0; CHUNK];
        (0..self.len()).step_by(CHUNK).for_each(|offset| each(self.read(offset, &mut buffer)));
    }

    pub fn crc(&self) -> u32 {
        let mut crc = 0;
        self.for_each_chunk(|chunk| crc = crc32(crc, chunk));
        crc
    }

    /// Whether this is well-formed UTF-8 and `accept` holds for each character in turn.
    pub fn all_chars(&self, mut accept: impl FnMut(char) -> bool) -> bool {
        let mut buffer = [0; CHUNK];
        let mut offset = 0;
        while offset < self.len() {
            // A character cut by the end of the buffer opens the next round.
            let text = self.read(offset, &mut buffer).utf8_chunks().next().map_or("", |chunk| chunk.valid());
            if text.is_empty() || !text.chars().all(&mut accept) {
                return false;
            }
            offset += text.len();
        }
        true
    }
}

/// Continues a CRC-32 as zlib does; the first call passes 0.
pub fn crc32(so_far: u32, bytes: &[u8]) -> u32 {
    static TABLE: [u32; 256] = {
        let mut table = [0; 256];
        let mut step = 0;
        while step < 256 * 8 {
            let value = if step % 8 == 0 { step as u32 / 8 } else { table[step / 8] };
            table[step / 8] = (value >> 1) ^ ((value & 1) * 0xedb8_8320);
            step += 1;
        }
        table
    };
    let mut crc = !so_far;
    for &byte in bytes {
        crc = TABLE[(crc as u8 ^ byte) as usize] ^ (crc >> 8);
    }
    !crc
}

/// What is kept of a payload that streams past: its start, length and checksum.
#[derive(Default)]
pub struct Digest {
    pub start: super::list::List<u8, { Digest::KEPT }>,
    pub len: usize,
    pub crc: u32,
}

impl Digest {
    pub const KEPT: usize = 256;

    /// Adds the bytes found at `offset` of a payload; offset 0 begins a new one.
    pub fn add(&mut self, offset: usize, bytes: &[u8]) {
        if offset == 0 {
            *self = Self::default();
        }
        let _ = self.start.extend(&bytes[..bytes.len().min(self.start.room())]);
        self.len += bytes.len();
        self.crc = crc32(self.crc, bytes);
    }
}

/// Scrambles a number, so that consecutive inputs give unrelated outputs.
pub fn scramble(value: u32) -> u32 {
    let value = (value ^ (value >> 16)).wrapping_mul(0x9e37_79b1);
    let value = (value ^ (value >> 13)).wrapping_mul(0x85eb_ca6b);
    value ^ (value >> 16)
}
