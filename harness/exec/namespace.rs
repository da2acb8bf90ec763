//! The names that keep one case's traffic apart from every other's.

use std::fmt;

use bytes::Bytes;

use crate::scenario::NS_LENGTH;

/// No `x`, which pads long values.
const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwyz0123456789";

/// Shown as its bare name, which begins the case's client ids.
pub struct Namespace {
    name: String,
    prefix: String,
    markers: usize,
}

impl Namespace {
    pub fn new(seed: u64, prefix: &str) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let rest = (1..NS_LENGTH).map(|_| char::from(ALPHABET[random.usize(..ALPHABET.len())]));
        // A letter first, so that it never reads as a number.
        Self { name: std::iter::once('h').chain(rest).collect(), prefix: prefix.into(), markers: 0 }
    }

    /// The case's `$ns`: its name, under the subject's topic prefix.
    pub fn topics(&self) -> String {
        format!("{}{self}", self.prefix)
    }

    /// A client id that is made from `$ns` leaves the prefix out.
    pub fn as_client_id(&self, id: Bytes) -> Bytes {
        if id.starts_with(self.topics().as_bytes()) { id.slice(self.prefix.len()..) } else { id }
    }

    pub fn next_marker(&mut self) -> Bytes {
        self.markers += 1;
        format!("marker{}", self.markers).into()
    }

    /// Beside `$ns/`, not under it, so that no filter of the scenario's matches it.
    pub fn marker_topic(&self, actor: &str) -> Bytes {
        format!("{}m/{actor}", self.topics()).into()
    }
}

/// The words of a topic that begin as any case's `$ns` does.
pub fn namespaces_in(topic: &[u8]) -> impl Iterator<Item = &[u8]> {
    let starts = topic.split(|byte| !byte.is_ascii_alphanumeric()).filter_map(|word| word.get(..NS_LENGTH));
    starts.filter(|name| name[0] == b'h' && name.iter().all(|byte| ALPHABET.contains(byte)))
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
