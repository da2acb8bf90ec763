//! What each layer of a connection hands to the one inside it.

use std::time::Duration;

use super::shortfall::Shortfall;
use crate::model::Closing;

/// Which of the connection's two addresses sent something: 0 or 1.
pub type End = usize;

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Data(&'a [u8]),
    Gap(Gap),
    /// The data just before came in a WebSocket text frame.
    TextFrame,
    Closed(Closing),
}

#[derive(Clone, Copy)]
pub struct Gap {
    pub why: Shortfall,
    pub bytes: u64,
    /// The layer that is told of it lacks just so many, and need not search for where it goes on.
    pub exact: bool,
}

impl Gap {
    pub fn about(bytes: u64, why: Shortfall) -> Piece<'static> {
        Piece::Gap(Self { why, bytes, exact: false })
    }
}

/// When a piece was sent: by the clock, and among the TCP bytes of both ends.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    pub at: Duration,
    /// How many bytes the sender had sent, with this piece.
    pub sent: i64,
    /// How many of the other end's it had received.
    pub heard: i64,
}

/// Takes what a layer has unwrapped.
pub type Outlet<'a> = &'a mut dyn FnMut(End, Piece);

/// Has `read` go through `kept` and then `bytes`, and keeps what it leaves. It returns how much it took. Usually
/// nothing is kept and nothing is left, and then nothing is copied.
pub fn read_on<E>(
    kept: &mut Vec<u8>,
    bytes: &[u8],
    read: impl FnOnce(&[u8]) -> Result<usize, E>,
) -> Result<(), E> {
    if kept.is_empty() {
        let taken = read(bytes)?;
        kept.extend_from_slice(&bytes[taken..]);
    } else {
        kept.extend_from_slice(bytes);
        let taken = read(kept)?;
        // An idle connection must not keep a buffer the size of its largest packet.
        if taken > 0 {
            *kept = kept[taken..].to_vec();
        }
    }
    Ok(())
}
