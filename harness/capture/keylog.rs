//! TLS secrets, from text in the format of `SSLKEYLOGFILE`.

use std::collections::HashMap;

use itertools::Itertools;
use sha2::{Digest, Sha256};

const MOST_SECRETS: usize = 2_000_000;
const MOST_SESSIONS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    /// The only one of TLS 1.2.
    Master,
    Early,
    ClientHandshake,
    ServerHandshake,
    ClientTraffic,
    ServerTraffic,
}

type Secret = Box<[u8]>;
type Search = Box<dyn FnOnce(&mut KeyLog)>;

#[derive(Default)]
pub struct KeyLog {
    by_client_random: HashMap<([u8; 32], Label), Secret>,
    /// Master secrets that a later connection may resume, by the digest of their session id or ticket.
    by_session: HashMap<[u8; 32], Secret>,
    last_resort: Option<Search>,
}

impl KeyLog {
    /// Passes over whatever is no secret, so a device's whole console log will do. Returns how many there were.
    pub fn add(&mut self, text: &str) -> usize {
        let triples = text.lines().flat_map(|line| line.split_whitespace().tuple_windows());
        triples.filter_map(|(label, name, secret)| self.add_one(label, name, secret)).count()
    }

    fn add_one(&mut self, label: &str, name: &str, secret: &str) -> Option<()> {
        let decode = |digits| hex::decode(digits).ok().filter(|secret| matches!(secret.len(), 32 | 48));
        let label = match label {
            "CLIENT_RANDOM" => Label::Master,
            "CLIENT_EARLY_TRAFFIC_SECRET" => Label::Early,
            "CLIENT_HANDSHAKE_TRAFFIC_SECRET" => Label::ClientHandshake,
            "SERVER_HANDSHAKE_TRAFFIC_SECRET" => Label::ServerHandshake,
            "CLIENT_TRAFFIC_SECRET_0" => Label::ClientTraffic,
            "SERVER_TRAFFIC_SECRET_0" => Label::ServerTraffic,
            "RSA" => {
                let session = hex::decode(name.strip_prefix("Session-ID:")?).ok()?;
                self.remember_session(&session, &decode(secret.strip_prefix("Master-Key:")?)?);
                return Some(());
            }
            _ => return None,
        };
        let (random, secret) = (hex::FromHex::from_hex(name).ok()?, decode(secret)?);
        if self.by_client_random.len() < MOST_SECRETS {
            self.by_client_random.insert((random, label), secret.into());
        }
        Some(())
    }

    /// `search` is called once, when a secret is first missed.
    pub fn as_last_resort(&mut self, search: impl FnOnce(&mut KeyLog) + 'static) {
        self.last_resort = Some(Box::new(search));
    }

    pub(super) fn secret(&mut self, client_random: [u8; 32], label: Label) -> Option<Secret> {
        let key = (client_random, label);
        if !self.by_client_random.contains_key(&key)
            && let Some(search) = self.last_resort.take()
        {
            search(self);
        }
        self.by_client_random.get(&key).cloned()
    }

    pub(super) fn remember_session(&mut self, id_or_ticket: &[u8], master: &[u8]) {
        if !id_or_ticket.is_empty() && self.by_session.len() < MOST_SESSIONS {
            self.by_session.insert(Sha256::digest(id_or_ticket).into(), master.into());
        }
    }

    pub(super) fn session(&self, id_or_ticket: &[u8]) -> Option<Secret> {
        self.by_session.get(&<[u8; 32]>::from(Sha256::digest(id_or_ticket))).cloned()
    }
}
