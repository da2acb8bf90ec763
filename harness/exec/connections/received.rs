//! A packet from the other end, and how it falls short of a pattern.

use bytes::Bytes;
use tokio::time::Instant;

use crate::exec::stop::{Deviation, Observed, StepResult, Stop};
use crate::model::Symptom;
use crate::scenario::{Mismatch, Pattern};
use crate::wire::{self, Body, Kind, Packet, Version};

#[derive(Clone, Debug)]
pub struct Received {
    pub packet: Packet,
    pub frame: Bytes,
    pub version: Version,
    pub event: usize,
    pub at: Instant,
    /// It has been acknowledged automatically.
    pub answered: bool,
    /// Why its fields cannot be trusted.
    pub flaw: Option<String>,
}

impl Received {
    pub fn is_ping(&self) -> bool {
        matches!(self.packet.kind, Kind::Pingreq | Kind::Pingresp)
    }

    pub fn fits(&self, pattern: &Pattern) -> bool {
        self.flaw.is_none() && pattern.accepts(&self.packet)
    }

    pub fn hold_to(&self, pattern: &Pattern) -> StepResult<()> {
        let (came, due) = (self.packet.kind, pattern.kind);
        let deviation = match (&self.flaw, pattern.check(&self.packet)) {
            (None, Ok(())) => return Ok(()),
            _ if came != due => {
                Deviation::new(Symptom::OutOfTurn { came, due }, pattern, self.packet.to_string())
                    .at(Some(self.event))
            }
            (Some(flaw), _) => {
                Deviation::new(Symptom::Malformed { packet: due }, pattern, flaw).at(Some(self.event))
            }
            (None, Err(mismatch)) => wrong_field(&self.frame, self.version, self.event, &mismatch),
        };
        Err(Stop::Differed(deviation, Observed::new(self.packet.to_value(), self.at, self.event).into()))
    }

    pub fn unwanted(&self, expected: impl ToString) -> Stop {
        let symptom = Symptom::Unwanted { packet: self.packet.kind };
        Stop::Missed(Deviation::new(symptom, expected, self.packet.to_string()).at(Some(self.event)))
    }
}

/// A packet of the right type with a wrong field, whose bytes it marks.
pub fn wrong_field(frame: &Bytes, version: Version, event: usize, mismatch: &Mismatch) -> Box<Deviation> {
    let Mismatch { path, expected, seen, offset } = mismatch;
    let (packet, fields) = (wire::decode(frame, version).packet, wire::explain(frame, version).fields);
    let name = match path.split('.').next() {
        Some("codes") => "code",
        Some("filters") => "filter",
        _ => path,
    };
    let bytes = wire::range_of(&fields, name).map(|range| match offset {
        Some(offset) if name == "payload" => {
            (range.start + offset).min(range.end - 1)..range.end.min(range.start + offset + 4)
        }
        _ => range,
    });
    let symptom = Symptom::PacketField { packet: packet.kind, path: path.clone() };
    Deviation::new(symptom, format!("{path}: {expected}"), format!("{path}: {seen}, in {packet}"))
        .marking(event, bytes)
}

/// The answer that grants or accepts all that the packet asks.
pub fn acknowledgement(packet: &Packet, version: Version) -> Option<Packet> {
    let kind = match (packet.kind, packet.qos()) {
        (Kind::Publish, 1) => Kind::Puback,
        (Kind::Publish, 2) => Kind::Pubrec,
        (Kind::Pubrec, _) if packet.code.unwrap_or(0) < 0x80 => Kind::Pubrel,
        (Kind::Pubrel, _) => Kind::Pubcomp,
        (Kind::Subscribe, _) => Kind::Suback,
        (Kind::Unsubscribe, _) => Kind::Unsuback,
        (Kind::Pingreq, _) => Kind::Pingresp,
        _ => return None,
    };
    let mut answer = Packet { id: packet.id, ..Packet::new(kind, version) };
    match &packet.body {
        Body::Subscribe(subscriptions) => {
            answer.body = Body::Codes(subscriptions.iter().map(|one| one.qos().min(2)).collect())
        }
        Body::Unsubscribe(filters) if version == Version::V5 => {
            answer.body = Body::Codes(vec![0; filters.len()])
        }
        _ => {}
    }
    Some(answer)
}
