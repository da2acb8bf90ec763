//! The image sensor: a grey VGA JPEG, larger than the camera's RAM, computed at any offset.
//!
//! The Huffman tables are chosen so that every 8×8 block takes exactly 16 bytes and never holds
//! 0xff. A byte's place in the file then tells which block it belongs to.

use super::data::{Stream, scramble};

const COLUMNS: usize = 80;
const ROWS: usize = 60;
const BLOCK: usize = 16;
const END_OF_BLOCK: u8 = 0b0000_0100;

#[rustfmt::skip]
const HEADER: &[u8] = &[
    0xff, 0xd8,
    0xff, 0xe0, 0, 16, b'J', b'F', b'I', b'F', 0, 1, 1, 0, 0, 1, 0, 1, 0, 0,
    // Quantisation: one step of a block's mean is two grey levels.
    0xff, 0xdb, 0, 67, 0,
    16, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4,
    4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4,
    // Baseline, 480 by 640, one component.
    0xff, 0xc0, 0, 11, 8, 0x01, 0xe0, 0x02, 0x80, 1, 1, 0x11, 0,
    // DC: a difference of n bits has a code of 16 - n bits.
    0xff, 0xc4, 0, 27, 0x00, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 7, 6, 5, 4, 3, 2, 1, 0,
    // AC: a coefficient of 2 bits has a code of 6, and the end of the block one of 8.
    0xff, 0xc4, 0, 21, 0x10, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0x02, 0x00,
    0xff, 0xda, 0, 8, 1, 1, 0x00, 0, 63, 0,
];
const TRAILER: [u8; 2] = [0xff, 0xd9];
const SCAN: usize = COLUMNS * ROWS * BLOCK;

/// The picture of that scene: a bright disc somewhere on a gradient, with sensor noise.
pub fn take(scene: u32) -> Stream {
    Stream { len: (HEADER.len() + SCAN + TRAILER.len()) as u32, handle: scene, read }
}

fn read(scene: u32, offset: usize, into: &mut [u8]) {
    let mut encoded = (usize::MAX, [0; BLOCK]);
    for (byte, at) in into.iter_mut().zip(offset..) {
        *byte = match at.checked_sub(HEADER.len()) {
            None => HEADER[at],
            Some(at) if at >= SCAN => TRAILER[at - SCAN],
            Some(at) => {
                if encoded.0 != at / BLOCK {
                    encoded = (at / BLOCK, encode(scene, at / BLOCK));
                }
                encoded.1[at % BLOCK]
            }
        };
    }
}

fn encode(scene: u32, block: usize) -> [u8; BLOCK] {
    let step = brightness(scene, block) - block.checked_sub(1).map_or(0, |before| brightness(scene, before));
    let bits = 32 - step.unsigned_abs().leading_zeros();
    let code = (1 << (8 - bits)) - 2;
    let amplitude = if step < 0 { step + (1 << bits) - 1 } else { step };
    let noise = scramble(scramble(scene) ^ block as u32);

    let mut bytes: [u8; BLOCK] = core::array::from_fn(|index| (noise >> (2 * index)) as u8 & 0b11);
    bytes[..2].copy_from_slice(&((code << bits | amplitude) as u16).to_be_bytes());
    bytes[BLOCK - 1] = END_OF_BLOCK;
    bytes
}

/// From -63 to 63, so that a difference fits seven bits.
fn brightness(scene: u32, block: usize) -> i32 {
    let centre = scramble(scene) as usize % (COLUMNS * ROWS);
    let across = (block % COLUMNS).abs_diff(centre % COLUMNS);
    let down = (block / COLUMNS).abs_diff(centre / COLUMNS);
    if across * across + down * down < 100 { 55 } else { (block / COLUMNS) as i32 - 45 }
}
