//! The names that keep one case's traffic apart from every other's.

use std::fmt;

use bytes::Bytes;

use crate::scenario::NS_LENGTH;

/// No `x`, which pads long values.
const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwyz0123456789";

/// Shown as the case's `$ns`.
pub struct Namespace {
    name: String,
    markers: usize,
}

impl Namespace {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let rest = (1..NS_LENGTH).map(|_| char::from(ALPHABET[random.usize(..ALPHABET.len())]));
        // A letter first, so that it never reads as a number.
        Self { name: std::iter::once('h').chain(rest).collect(), markers: 0 }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn next_marker(&mut self) -> Bytes {
        self.markers += 1;
        format!("marker{}", self.markers).into()
    }

    /// Beside `$ns/`, not under it, so that no filter of the scenario's matches it.
    pub fn marker_topic(&self, actor: &str) -> Bytes {
        format!("{self}m/{actor}").into()
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
