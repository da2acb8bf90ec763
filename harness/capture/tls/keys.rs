//! The keys of one direction, in the order in which it uses them.
//!
//! A record that does not open under the present key is tried under those that follow. So the end of the handshake
//! and a KeyUpdate need not be seen, and may lie in a gap.

use super::cipher::{RecordKey, Suite};

/// The most record numbers, and the most bytes, that are tried for one record after a gap.
const MOST_NUMBERS: u64 = 1 << 15;
const MOST_EFFORT: u64 = 32 << 20;

#[derive(Default)]
pub struct Keys {
    /// Each with the number of its next record.
    epochs: Vec<(RecordKey, u64)>,
    /// Under TLS 1.3, the secret of the last of them.
    secret: Option<(Suite, Vec<u8>)>,
    /// How many of them come before the first for application data.
    preliminary: usize,
    /// How many records may have gone by unseen.
    unseen: u64,
    has_carried: bool,
}

impl Keys {
    pub fn tls12(key: RecordKey) -> Self {
        Self { epochs: vec![(key, 0)], ..Self::default() }
    }

    pub fn tls13(suite: Suite, preliminary: &[Option<Box<[u8]>>], traffic: &[u8]) -> Self {
        let secrets = preliminary.iter().flatten().map(|secret| &secret[..]).chain([traffic]);
        let epochs: Vec<_> = secrets.map(|secret| (suite.tls13_key(secret), 0)).collect();
        Self {
            preliminary: epochs.len() - 1,
            epochs,
            secret: Some((suite, traffic.into())),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.epochs.is_empty()
    }

    /// Whether a record has opened under a key for application data.
    pub fn has_carried(&self) -> bool {
        self.has_carried
    }

    pub fn may_have_missed(&mut self, records: u64) {
        self.unseen = self.unseen.saturating_add(records);
    }

    /// Leaves what the record holds in `plain`, and returns its type.
    pub fn open(&mut self, record: &[u8], plain: &mut Vec<u8>) -> Option<u8> {
        for ahead in 0..=self.unseen.min(MOST_NUMBERS).min(MOST_EFFORT / record.len() as u64) {
            let mut index = 0;
            while index < self.epochs.len() || self.add_updated() {
                let (key, next) = &mut self.epochs[index];
                if let Some(kind) = key.open(*next + ahead, record, plain) {
                    (*next, self.unseen) = (*next + ahead + 1, 0);
                    self.epochs.drain(..index);
                    self.preliminary = self.preliminary.saturating_sub(index);
                    self.has_carried |= self.preliminary == 0;
                    return Some(kind);
                }
                index += 1;
            }
        }
        None
    }

    /// Looks one KeyUpdate ahead, and two after a gap.
    fn add_updated(&mut self) -> bool {
        let has_room = self.epochs.len() - self.preliminary < if self.unseen > 0 { 3 } else { 2 };
        let Some((suite, secret)) = self.secret.as_mut().filter(|_| has_room) else { return false };
        *secret = suite.updated(secret);
        self.epochs.push((suite.tls13_key(secret), 0));
        true
    }
}
