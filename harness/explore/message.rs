//! The messages of a session: each has a payload of its own, so that a step can tell it from every other.

use super::fields::{Fields, Written, fields, text};
use super::moves::{Choice, Move, flag};
use super::offer::Offer;
use crate::scenario::Template;
use crate::wire::Version;

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Plain,
    Payload(usize),
    /// The payload that gives its packet this remaining length.
    Remaining(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    None,
    ContentType,
    Users,
    Request,
    Expiry,
    /// More than a one-byte property length can hold.
    Long,
}

use Size::{Payload, Plain, Remaining};

#[rustfmt::skip]
pub const SIZE: Choice<Size> = Choice::new("size", 45, &[
    Plain, Payload(0), Payload(33), Payload(65), Remaining(127), Remaining(128), Payload(128), Remaining(255),
    Remaining(256), Payload(257), Payload(512), Payload(513), Payload(1023), Payload(1024), Payload(1025),
    Payload(2049), Payload(4097), Remaining(16_383), Remaining(16_384), Payload(65_537), Payload(131_073),
]);
pub const QOS: Choice<u8> = Choice::new("qos", 95, &[1, 2, 0]);
pub const RETAIN: Choice<bool> = flag("retain", 40);
pub const EXTRA: Choice<Extra> = Choice::new(
    "properties",
    25,
    &[Extra::None, Extra::ContentType, Extra::Users, Extra::Request, Extra::Expiry, Extra::Long],
);
/// Of a topic or another string. 0 leaves it as it is.
pub const LENGTH: Choice<usize> =
    Choice::new("length", 30, &[0, 33, 65, 128, 129, 256, 257, 513, 1025, 4097]);

/// Longer payloads are bytes that never repeat.
const LONGEST_PADDED: usize = 65;
const LONG_PROPERTY: usize = 200;
/// More than a PUBLISH adds to its topic and payload, short properties included.
const OVERHEAD: usize = 64;

/// A topic, a filter or another string, perhaps padded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name {
    pub stem: &'static str,
    pub length: usize,
    is_padded: bool,
}

impl Name {
    pub fn new(stem: &'static str, offer: &Offer) -> Self {
        Self::padded(stem, 0, offer)
    }

    pub fn padded(stem: &'static str, to: usize, offer: &Offer) -> Self {
        let own = offer.length_of(stem);
        Self { stem, length: own.max(to), is_padded: to > own }
    }
}

impl Written for Name {
    fn written(self) -> Option<Template> {
        if self.is_padded {
            fields! { pad: self.stem, to: self.length }.written()
        } else {
            self.stem.written()
        }
    }
}

#[derive(Clone)]
pub struct Message {
    /// Unique in its session.
    pub number: u32,
    pub topic: Name,
    pub qos: u8,
    pub retain: bool,
    pub extra: Extra,
    /// Of its payload.
    pub length: usize,
    /// Above 1, it stands for a series that a loop numbers.
    pub count: usize,
    size: Size,
    is_binary: bool,
}

impl Message {
    /// As the move picks it, at no higher QoS than `highest`.
    pub fn new(number: u32, topic: Name, picks: &Move, highest: u8, offer: &Offer) -> Self {
        let (qos, size) = (picks.get(&QOS).min(highest), picks.get(&SIZE));
        let has_properties = offer.is_v5() && (offer.has("properties") || !offer.has("agent"));
        let header = 2 + topic.length + 2 * usize::from(qos > 0) + usize::from(offer.is_v5());
        let (size, length) = match size {
            Payload(length) => (size, length),
            Remaining(all) if all > header + 8 => (size, all - header),
            _ => (Plain, 8),
        };
        Self {
            number,
            topic,
            qos,
            retain: picks.get(&RETAIN) && !offer.lacks("retain"),
            extra: if has_properties { picks.get(&EXTRA) } else { Extra::None },
            length,
            count: 1,
            size,
            is_binary: length > LONGEST_PADDED && (offer.has("binary") || !offer.has("agent")),
        }
    }

    pub fn series(self, count: usize) -> Self {
        Self { count, size: Plain, length: 8, ..self }
    }

    pub fn is_text(&self) -> bool {
        !self.is_binary
    }

    pub fn name(&self) -> String {
        format!("m{}", self.number)
    }

    /// The number of the message that has this payload.
    pub fn number_in(payload: &[u8]) -> Option<u32> {
        match payload {
            [b'm', rest @ ..] => {
                let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
                str::from_utf8(&rest[..digits]).ok()?.parse().ok()
            }
            _ => Some(u32::from_be_bytes(*payload.first_chunk()?) >> 22),
        }
    }

    /// Without properties.
    pub fn packet_length(&self, version: Version) -> usize {
        let payload = if self.size == Plain { self.name().len() } else { self.length };
        let remaining = 2
            + self.topic.length
            + 2 * usize::from(self.qos > 0)
            + usize::from(version == Version::V5)
            + payload;
        2 + usize::from(remaining > 127) + usize::from(remaining > 16_383) + remaining
    }

    pub fn largest_packet(&self) -> usize {
        let properties = if self.extra == Extra::Long { LONG_PROPERTY } else { 0 };
        self.topic.length + self.length + properties + OVERHEAD
    }

    pub fn payload(&self) -> Option<Template> {
        match self.size {
            Plain if self.count > 1 => format!("{}-$n", self.name()).written(),
            Plain => self.name().written(),
            _ if self.length == 0 => Some(text("")),
            _ if self.is_binary => fields! { pattern: self.length, seed: self.number % 256 }.written(),
            _ => fields! { pad: self.name(), to: self.length }.written(),
        }
    }

    pub fn properties(&self) -> Fields {
        match self.extra {
            Extra::None => fields! {},
            Extra::ContentType => fields! { content_type: "text/plain" },
            Extra::Users => fields! { user: vec![vec!["b", "one"], vec!["a", "two"], vec!["b", "three"]] },
            Extra::Request => fields! { response_topic: "$ns/answer", correlation_data: self.name() },
            Extra::Expiry => fields! { message_expiry: 3600 },
            Extra::Long => fields! { content_type: fields! { pad: "text/", to: LONG_PROPERTY } },
        }
    }

    /// As they must arrive: an expiry counts down.
    pub fn forwarded_properties(&self) -> Fields {
        match self.extra {
            Extra::Expiry => fields! { message_expiry: fields! { min: 3000, max: 3600 } },
            _ => self.properties(),
        }
    }

    /// To send it.
    pub fn fields(&self) -> Fields {
        fields! {
            topic: self.topic,
            payload: self.payload(),
            qos: (self.qos > 0).then_some(self.qos),
            retain: self.retain.then_some(true),
            properties: self.properties(),
        }
    }

    /// To expect it as it was sent. Where an alias may stand for the topic, that may be empty.
    pub fn pattern(&self, may_be_aliased: bool) -> Fields {
        let topic = match may_be_aliased {
            true => fields! { any_of: vec![self.topic.written(), Some(text(""))] }.written(),
            false => self.topic.written(),
        };
        fields! { topic: topic, payload: self.payload(), qos: self.qos, retain: self.retain }
    }
}
