//! The fixed header, and cutting a byte stream into frames.

use bytes::{BufMut, Bytes, BytesMut};

pub const MAX_REMAINING_LENGTH: u32 = 268_435_455;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The first byte and the length bytes: 2 to 5.
    pub size: usize,
    pub remaining: usize,
}

impl Header {
    pub fn frame_size(self) -> usize {
        self.size + self.remaining
    }
}

/// After either, the start of the next packet cannot be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("the remaining length runs past four bytes")]
    EndlessLength,
    #[error("a packet of {size} bytes is announced, and the limit is {limit}")]
    TooLarge { size: usize, limit: usize },
}

/// The value and its size in bytes; None if more bytes are needed.
pub(super) fn varint(bytes: &[u8]) -> Result<Option<(u32, usize)>, FrameError> {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(4).enumerate() {
        value |= u32::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            return Ok(Some((value, index + 1)));
        }
    }
    if bytes.len() >= 4 { Err(FrameError::EndlessLength) } else { Ok(None) }
}

/// Writes at least `min_bytes`: more than the value needs makes an invalid encoding on purpose.
pub fn put_varint(out: &mut impl BufMut, mut value: u32, min_bytes: u8) {
    for written in 1.. {
        let digit = (value & 0x7f) as u8;
        value >>= 7;
        if value == 0 && written >= min_bytes {
            return out.put_u8(digit);
        }
        out.put_u8(digit | 0x80);
    }
}

/// None if more bytes are needed.
pub fn header(bytes: &[u8]) -> Result<Option<Header>, FrameError> {
    let length = varint(bytes.get(1..).unwrap_or_default())?;
    Ok(length.map(|(remaining, size)| Header { size: 1 + size, remaining: remaining as usize }))
}

/// Holds only the bytes that have arrived, whatever length was announced.
#[derive(Debug)]
pub struct Framer {
    buffer: BytesMut,
    limit: usize,
}

impl Framer {
    /// `limit` is the size of the largest frame to accept.
    pub fn new(limit: usize) -> Self {
        Self { buffer: BytesMut::new(), limit }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// For reading straight into.
    pub fn buffer(&mut self) -> &mut BytesMut {
        &mut self.buffer
    }

    /// Frames keep their buffer alive, so it starts small, grows only under a long frame, and ends with that frame.
    pub fn make_room(&mut self) {
        const LONG: usize = 1 << 20;
        let held = self.buffer.len();
        match header(&self.buffer) {
            Ok(Some(header)) if held >= LONG && header.frame_size() > held => {
                if self.buffer.capacity() == held {
                    let mut larger = BytesMut::with_capacity(header.frame_size().min(2 * held));
                    larger.extend_from_slice(&self.buffer);
                    self.buffer = larger;
                }
            }
            _ => self.buffer.reserve(held.clamp(256, LONG)),
        }
    }

    /// The bytes that make no whole frame yet.
    pub fn pending(&self) -> &[u8] {
        &self.buffer
    }

    pub fn take_pending(&mut self) -> Bytes {
        self.buffer.split().freeze()
    }

    pub fn next_frame(&mut self) -> Result<Option<Bytes>, FrameError> {
        let Some(size) = header(&self.buffer)?.map(Header::frame_size) else { return Ok(None) };
        if size > self.limit {
            return Err(FrameError::TooLarge { size, limit: self.limit });
        }
        Ok((size <= self.buffer.len()).then(|| self.buffer.split_to(size).freeze()))
    }
}
