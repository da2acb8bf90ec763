//! A case's timeline: packets, closes, console lines and the harness's own actions, on one clock.

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::{Side, Version};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Connection {
    /// The actor that held it; with `#2` and so on for that actor's later ones.
    pub name: String,
    /// The version to decode it by.
    pub mqtt: Version,
    /// `tcp`, `tls`, `ws` or `wss`.
    pub transport: String,
    /// Which end the subject is; none for the harness's own traffic with a broker behind a device.
    pub subject: Option<Side>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Microseconds since the case began.
    pub at_us: u64,
    #[serde(flatten)]
    pub what: Happening,
}

/// `connection` is an index into the case's connections.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Happening {
    Open {
        connection: usize,
    },
    /// One whole frame, valid or not.
    Packet {
        connection: usize,
        from: Side,
        #[serde(flatten)]
        frame: Frame,
    },
    /// Bytes that make no whole frame.
    Fragment {
        connection: usize,
        from: Side,
        #[serde(flatten)]
        frame: Frame,
    },
    Close {
        connection: usize,
        by: Side,
        how: Closing,
    },
    /// A line of the device's log.
    Console {
        text: String,
    },
    /// A command to the agent.
    Command {
        text: String,
    },
    /// A reply or an event from the agent.
    Agent {
        text: String,
    },
    /// Anything else that the harness did or saw: a reset, a fault put on the link, a TLS handshake.
    Action {
        text: String,
    },
}

impl Happening {
    /// The words of an event that is not traffic.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Console { text }
            | Self::Command { text }
            | Self::Agent { text }
            | Self::Action { text } => Some(text),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Closing {
    Fin,
    Reset,
}

/// Bytes from the wire. The runner hands them over whole; a report may keep only their start.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Frame {
    #[serde(rename = "hex", with = "as_hex")]
    #[schemars(with = "String")]
    pub bytes: Bytes,
    /// The length on the wire.
    pub length: usize,
    /// Of a PUBLISH whose payload was cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload_sha256: Option<String>,
}

impl Frame {
    pub fn whole(bytes: Bytes) -> Self {
        Self { length: bytes.len(), bytes, payload_sha256: None }
    }
}

mod as_hex {
    use bytes::Bytes;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&hex::encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        hex::decode(String::deserialize(deserializer)?).map(Bytes::from).map_err(serde::de::Error::custom)
    }
}
