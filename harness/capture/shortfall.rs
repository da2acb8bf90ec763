//! Why part of a connection was not judged. None of it is held against a peer.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortfall {
    Gap,
    SnapLength,
    OneWay,
    Midway,
    EndsInside,
    Damaged,
    /// Than this limit.
    TooLarge(usize),
    AfterFault,
    InDoubt,
    Legacy,
    NoKey,
    WrongKey,
    NoHandshake,
    OldTls,
    Cipher(&'static str),
    Deflated,
    TooManyBytes,
    TooManyConnections,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Gap => "the capture has a gap, from a filter or from lost frames",
            Self::SnapLength => "the capture's snap length cut frames short",
            Self::OneWay => "the capture holds one direction only",
            Self::Midway => "the capture begins after its CONNECT",
            Self::EndsInside => "the capture ends inside a packet",
            Self::Damaged => "a TLS record or WebSocket frame is damaged",
            Self::TooLarge(limit) => {
                return write!(f, "a packet is too large to hold: the limit is {} MiB", limit >> 20);
            }
            Self::AfterFault => "after a packet that makes no sense, what follows has no known meaning",
            Self::InDoubt => {
                "whether a packet is at fault hangs on the version or the side, which is not certain"
            }
            Self::Legacy => "MQTT 3.1 is judged only by the rules that it shares with 3.1.1",
            Self::NoKey => "it is encrypted, and no secret for it was given with --keylog",
            Self::WrongKey => "it is encrypted, and the secret that was given for it does not fit",
            Self::NoHandshake => "it is encrypted, and the capture lacks its TLS handshake",
            Self::OldTls => "it is encrypted with a TLS older than 1.2",
            Self::Cipher(name) => return write!(f, "it is encrypted with {name}, which is not supported"),
            Self::Deflated => "compressed WebSocket messages cannot be read after a gap",
            Self::TooManyBytes => "too much of the capture was unfinished at once",
            Self::TooManyConnections => "too many connections were open at once",
        })
    }
}

/// The bytes that each shortfall has cost, in the order in which they first did.
#[derive(Default)]
pub struct Shortfalls(pub Vec<(Shortfall, u64)>);

impl Shortfalls {
    /// Returns whether it is the first of its kind.
    pub fn add(&mut self, why: Shortfall, bytes: u64) -> bool {
        let known = self.0.iter_mut().find(|(known, _)| *known == why);
        let is_new = known.map(|(_, sum)| *sum = sum.saturating_add(bytes)).is_none();
        self.0.extend(is_new.then_some((why, bytes)));
        is_new
    }
}
