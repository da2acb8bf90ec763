//! What a case may have left on the broker.

use std::collections::BTreeSet;

use bytes::Bytes;

use crate::wire::{Body, Connect, Packet, Version, property};

#[derive(Default)]
pub struct Leftovers {
    pub sessions: BTreeSet<Bytes>,
    pub retained: BTreeSet<Bytes>,
}

impl Leftovers {
    pub(super) fn note(&mut self, packet: &Packet) {
        match &packet.body {
            Body::Publish { topic, payload } if packet.retain() && !payload.is_empty() => {
                self.retained.insert(topic.clone());
            }
            Body::Connect(connect) => {
                let lasting = match connect.version() {
                    Version::V311 => !connect.has(Connect::CLEAN),
                    Version::V5 => packet.number(property::SESSION_EXPIRY).is_some_and(|seconds| seconds > 0),
                };
                self.sessions.extend(connect.client_id.clone().filter(|id| lasting && !id.is_empty()));
                let retained_will = connect.will.as_ref().filter(|_| connect.has(Connect::WILL_RETAIN));
                self.retained.extend(retained_will.map(|will| will.topic.clone()));
            }
            _ => {}
        }
    }
}
