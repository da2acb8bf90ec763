//! Keeps, of all that clients send, each message that shows something new of their interface.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde_json::Value;

use super::message::Message;
use super::shape::{PayloadShape, Shape};
use super::topic::TopicPattern;
use crate::model::{Sample, SampleKind, SamplePayload, Samples};
use crate::wire::{self, Body, Kind, Packet};

/// After so many messages only one in `THEN_EVERY` is looked at, so that a long capture is not slowed.
const ALL_UP_TO: usize = 50_000;
const THEN_EVERY: usize = 61;
/// After so many messages, one that differs from an earlier one only in its payload's numbers is passed over; after
/// so many outlines, in its topic's too.
const REPEATS_UP_TO: usize = 1000;
const LONGEST_OUTLINED: usize = 4096;
const MOST_BYTES: usize = 1 << 20;
const MOST_WORDS: usize = 8;
/// A report must stay within the nesting that can be read back.
const DEEPEST: usize = 24;

#[derive(Default)]
pub struct Sampler {
    samples: Samples,
    groups: HashMap<(SampleKind, TopicPattern, u8, bool), Group>,
    outlines: HashSet<u64>,
    offered: usize,
    bytes: usize,
}

#[derive(Default)]
struct Group {
    json: Shape,
    schema: Value,
    others: Vec<SamplePayload>,
}

impl Sampler {
    /// Far cheaper than reading the message, which would take most of the time that a capture needs.
    pub fn is_repeat(&mut self, frame: &[u8]) -> bool {
        let is_coarse = self.outlines.len() >= REPEATS_UP_TO;
        let Some(outline) = outline(frame, is_coarse).filter(|_| self.offered >= REPEATS_UP_TO) else {
            return false;
        };
        self.samples.partial |= is_coarse;
        if self.outlines.len() < ALL_UP_TO {
            return !self.outlines.insert(outline);
        }
        self.outlines.contains(&outline)
    }

    /// Whether the next packet, of that type, should be added.
    pub fn takes(&mut self, kind: Kind) -> bool {
        self.offered += 1;
        self.samples.partial |= self.bytes > MOST_BYTES || self.offered > ALL_UP_TO;
        let is_due =
            self.offered <= ALL_UP_TO || self.offered.is_multiple_of(THEN_EVERY) || kind != Kind::Publish;
        is_due && self.bytes <= MOST_BYTES
    }

    pub fn add(&mut self, packet: &Packet, message: Option<&Message>) {
        if let Some(message @ Message { qos, retain, .. }) = message {
            let kind = if message.is_will { SampleKind::Will } else { SampleKind::Publish };
            self.keep(Sample {
                kind,
                topic: message.topic.clone(),
                qos: *qos,
                retain: *retain,
                payload: payload(message),
            });
        } else if let Body::Subscribe(list) = &packet.body {
            for subscription in list {
                let (topic, qos) = (String::from_utf8_lossy(&subscription.filter).into(), subscription.qos());
                self.keep(Sample {
                    kind: SampleKind::Subscribe,
                    topic,
                    qos,
                    retain: false,
                    payload: SamplePayload::Empty,
                });
            }
        }
    }

    pub fn into_samples(self) -> Samples {
        self.samples
    }

    fn keep(&mut self, mut sample: Sample) {
        let key = (sample.kind, TopicPattern::of(&sample.topic), sample.qos, sample.retain);
        let group = self.groups.entry(key).or_default();
        if let SamplePayload::Json(value) = &sample.payload {
            group.json.add(value);
            if std::mem::replace(&mut group.schema, group.json.schema()) == group.schema {
                return;
            }
            self.bytes += value.to_string().len();
        } else {
            if let SamplePayload::Text(word) = &mut sample.payload {
                word.take_if(|_| group.others.len() >= MOST_WORDS);
            }
            if group.others.contains(&sample.payload) {
                return;
            }
            group.others.push(sample.payload.clone());
        }
        self.bytes += 100 + sample.topic.len();
        self.samples.items.push(sample);
    }
}

/// A digest of a short PUBLISH, without its id and with each run of digits taken for one.
fn outline(frame: &[u8], is_coarse: bool) -> Option<u64> {
    let header = wire::header(frame).ok()??;
    if Kind::of_first_byte(frame[0]) != Kind::Publish || frame.len() > LONGEST_OUTLINED {
        return None;
    }
    let (length, rest) = frame[header.size..].split_first_chunk::<2>()?;
    let (topic, rest) = rest.split_at_checked(usize::from(u16::from_be_bytes(*length)))?;
    let rest = rest.get(if frame[0] & Packet::QOS == 0 { 0 } else { 2 }..)?;
    let mut digest = u64::from(frame[0]);
    for (part, blurs) in [(topic, is_coarse), (rest, true)] {
        let mut in_number = false;
        for &byte in part {
            let is_digit = blurs && byte.is_ascii_digit();
            if !(is_digit && in_number) {
                digest =
                    (digest ^ u64::from(if is_digit { b'0' } else { byte })).wrapping_mul(0x100_0000_01b3);
            }
            in_number = is_digit;
        }
        digest = digest.rotate_left(17);
    }
    Some(digest)
}

fn payload(message: &Message) -> SamplePayload {
    if let Some(value) = serde_json::from_slice(&message.payload).ok().filter(|_| message.is_whole()) {
        return skeleton(&value, 0).map_or(SamplePayload::Opaque, SamplePayload::Json);
    }
    let mut shape = PayloadShape::default();
    shape.add(message);
    match shape {
        PayloadShape { empty: 1, .. } => SamplePayload::Empty,
        PayloadShape { text: 1, .. } => {
            SamplePayload::Text(shape.states().and_then(|words| words.first().cloned()))
        }
        _ => SamplePayload::Opaque,
    }
}

/// None if it is nested too deep.
fn skeleton(value: &Value, depth: usize) -> Option<Value> {
    let inner = |value| skeleton(value, depth + 1);
    Some(match value {
        _ if depth > DEEPEST => return None,
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| Some((key.clone(), inner(it)?))).collect::<Option<_>>()?
        }
        Value::Array(items) => items.iter().map(inner).unique().collect::<Option<_>>()?,
        Value::String(_) => "".into(),
        Value::Number(_) => 0.into(),
        Value::Bool(_) => false.into(),
        Value::Null => Value::Null,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_message_that_differs_in_numbers_alone_is_a_repeat() {
        let mut sampler = Sampler { offered: REPEATS_UP_TO, ..Sampler::default() };
        let mut is_repeat = |topic: u8, id: u8, payload: &str| {
            let head = [0x32, 5 + payload.len() as u8, 0, 1, topic, 0, id];
            sampler.is_repeat(&[&head[..], payload.as_bytes()].concat())
        };
        assert!(!is_repeat(b'1', 1, "{\"n\":9}"));
        assert!(is_repeat(b'1', 2, "{\"n\":10}"));
        assert!(!is_repeat(b'1', 3, "{\"m\":10}"));
        assert!(!is_repeat(b'2', 4, "{\"n\":10}"));
    }
}
