//! A packet's fields, as they stand on the wire: nothing here is known to be valid.

use std::fmt;
use std::str::FromStr;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::property::Properties;

/// A version of the standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
pub enum Version {
    /// MQTT 3.1.1.
    #[serde(rename = "3.1.1")]
    V311,
    /// MQTT 5.0.
    #[serde(rename = "5")]
    V5,
}

#[doc(hidden)]
impl Version {
    pub const ALL: [Self; 2] = [Self::V311, Self::V5];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::V311 => "3.1.1",
            Self::V5 => "5",
        }
    }

    /// The protocol level in CONNECT.
    pub fn level(self) -> u8 {
        match self {
            Self::V311 => 4,
            Self::V5 => 5,
        }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "3.1.1" => Ok(Self::V311),
            "5" | "5.0" => Ok(Self::V5),
            _ => Err(format!("the MQTT version is 3.1.1 or 5, not `{}`", text.escape_debug())),
        }
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // YAML reads an unquoted 5 or 5.0 as a number.
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        text.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// An end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Client,
    Server,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

/// The upper four bits of a packet's first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Reserved,
    Connect,
    Connack,
    Publish,
    Puback,
    Pubrec,
    Pubrel,
    Pubcomp,
    Subscribe,
    Suback,
    Unsubscribe,
    Unsuback,
    Pingreq,
    Pingresp,
    Disconnect,
    /// Reserved in 3.1.1.
    Auth,
}

impl Kind {
    #[rustfmt::skip]
    pub const ALL: [Self; 16] = [
        Self::Reserved, Self::Connect, Self::Connack, Self::Publish, Self::Puback, Self::Pubrec, Self::Pubrel,
        Self::Pubcomp, Self::Subscribe, Self::Suback, Self::Unsubscribe, Self::Unsuback, Self::Pingreq,
        Self::Pingresp, Self::Disconnect, Self::Auth,
    ];

    #[rustfmt::skip]
    pub const NAMES: [&str; 16] = [
        "reserved", "connect", "connack", "publish", "puback", "pubrec", "pubrel", "pubcomp", "subscribe", "suback",
        "unsubscribe", "unsuback", "pingreq", "pingresp", "disconnect", "auth",
    ];

    pub fn of_first_byte(byte: u8) -> Self {
        Self::ALL[usize::from(byte >> 4)]
    }

    /// In lower case, as scenarios write it. `Display` gives upper case.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|known| *known == name).map(|index| Self::ALL[index])
    }

    /// The only valid header flags, for every type but PUBLISH.
    pub fn fixed_flags(self) -> u8 {
        if matches!(self, Self::Pubrel | Self::Subscribe | Self::Unsubscribe) { 0b0010 } else { 0 }
    }

    /// PUBACK, PUBREC, PUBREL or PUBCOMP.
    pub fn is_publish_ack(self) -> bool {
        matches!(self, Self::Puback | Self::Pubrec | Self::Pubrel | Self::Pubcomp)
    }

    /// PUBLISH has one only above QoS 0.
    pub fn always_has_id(self) -> bool {
        (Self::Puback..=Self::Unsuback).contains(&self)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name().to_ascii_uppercase())
    }
}

/// Encoding writes exactly the parts that are present, so it needs no version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub kind: Kind,
    /// The lower four bits of the first byte.
    pub flags: u8,
    pub id: Option<u16>,
    /// The return or reason code of CONNACK, a publish acknowledgement, DISCONNECT or AUTH.
    pub code: Option<u8>,
    /// None when not even a property length is on the wire.
    pub properties: Option<Properties>,
    pub body: Body,
    /// Bytes inside the frame, after the last field.
    pub trailing: Bytes,
    pub distortion: Distortion,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Empty,
    Connect(Box<Connect>),
    Connack {
        flags: u8,
    },
    Publish {
        topic: Bytes,
        payload: Bytes,
    },
    Subscribe(Vec<Subscription>),
    Unsubscribe(Vec<Bytes>),
    /// Of SUBACK and UNSUBACK.
    Codes(Vec<u8>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Connect {
    pub protocol: Bytes,
    pub level: u8,
    pub flags: u8,
    pub keepalive: u16,
    pub client_id: Option<Bytes>,
    pub will: Option<Will>,
    pub user: Option<Bytes>,
    pub password: Option<Bytes>,
}

impl Connect {
    pub const RESERVED: u8 = 0x01;
    pub const CLEAN: u8 = 0x02;
    pub const WILL: u8 = 0x04;
    pub const WILL_QOS: u8 = 0x18;
    pub const WILL_RETAIN: u8 = 0x20;
    pub const PASSWORD: u8 = 0x40;
    pub const USER: u8 = 0x80;

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub fn will_qos(&self) -> u8 {
        (self.flags & Self::WILL_QOS) >> 3
    }

    /// The layout of what follows. Legacy 3.1 shares that of 3.1.1; bit 7 of the level marks a bridge.
    pub fn version(&self) -> Version {
        if self.level & 0x7f == 5 { Version::V5 } else { Version::V311 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Will {
    pub properties: Option<Properties>,
    pub topic: Bytes,
    pub payload: Bytes,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subscription {
    pub filter: Bytes,
    pub options: u8,
}

impl Subscription {
    pub const QOS: u8 = 0x03;
    pub const NO_LOCAL: u8 = 0x04;
    pub const RETAIN_AS_PUBLISHED: u8 = 0x08;
    pub const RETAIN_HANDLING: u8 = 0x30;

    pub fn qos(&self) -> u8 {
        self.options & Self::QOS
    }

    pub fn retain_handling(&self) -> u8 {
        (self.options & Self::RETAIN_HANDLING) >> 4
    }
}

/// Ways to spoil the encoding that no field's value can express.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Distortion {
    /// The remaining length to declare, whatever follows.
    pub length: Option<u32>,
    /// Pads the remaining length to this many bytes.
    pub length_bytes: u8,
    /// Drops this many bytes from the end, and declares the shorter length.
    pub truncate: u32,
    /// Drops this many bytes from the end, and declares the whole length all the same.
    pub unsent: u32,
    /// The property length to declare, whatever follows.
    pub properties_length: Option<u32>,
}

impl Packet {
    pub const RETAIN: u8 = 0x01;
    pub const QOS: u8 = 0x06;
    pub const DUP: u8 = 0x08;

    /// The plainest packet of that type. Ids are 1; topics and filters are left to fill in.
    pub fn new(kind: Kind, version: Version) -> Self {
        let body = match kind {
            Kind::Connect => Body::Connect(Box::new(Connect {
                protocol: Bytes::from_static(b"MQTT"),
                level: version.level(),
                flags: Connect::CLEAN,
                client_id: Some(Bytes::new()),
                ..Connect::default()
            })),
            Kind::Connack => Body::Connack { flags: 0 },
            Kind::Publish => Body::Publish { topic: Bytes::new(), payload: Bytes::new() },
            Kind::Subscribe => Body::Subscribe(Vec::new()),
            Kind::Unsubscribe => Body::Unsubscribe(Vec::new()),
            Kind::Suback | Kind::Unsuback => Body::Codes(Vec::new()),
            _ => Body::Empty,
        };
        Self {
            kind,
            flags: kind.fixed_flags(),
            id: kind.always_has_id().then_some(1),
            code: (kind == Kind::Connack).then_some(0),
            properties: (version == Version::V5 && body != Body::Empty).then(Properties::default),
            body,
            trailing: Bytes::new(),
            distortion: Distortion::default(),
        }
    }

    /// A packet that carries nothing but an id.
    pub fn ack(kind: Kind, id: u16, version: Version) -> Self {
        Self { id: Some(id), ..Self::new(kind, version) }
    }

    pub fn qos(&self) -> u8 {
        (self.flags & Self::QOS) >> 1
    }

    pub fn dup(&self) -> bool {
        self.flags & Self::DUP != 0
    }

    pub fn retain(&self) -> bool {
        self.flags & Self::RETAIN != 0
    }

    pub fn connect(&self) -> Option<&Connect> {
        match &self.body {
            Body::Connect(connect) => Some(connect),
            _ => None,
        }
    }

    /// The topic and payload of a PUBLISH.
    pub fn message(&self) -> Option<(&Bytes, &Bytes)> {
        match &self.body {
            Body::Publish { topic, payload } => Some((topic, payload)),
            _ => None,
        }
    }

    /// The first value of a numeric property.
    pub fn number(&self, property: u8) -> Option<u32> {
        self.properties.as_ref()?.number(property)
    }
}
