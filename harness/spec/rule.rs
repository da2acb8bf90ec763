//! Who is judged, and what a check holds them to.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::Side;

/// The part that a subject plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The standard's Server.
    Broker,
    /// The standard's Client.
    Device,
}

impl Role {
    #[doc(hidden)]
    pub fn side(self) -> Side {
        match self {
            Self::Broker => Side::Server,
            Self::Device => Side::Client,
        }
    }

    #[doc(hidden)]
    pub fn of(side: Side) -> Self {
        match side {
            Side::Server => Self::Broker,
            Side::Client => Self::Device,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Broker => "broker",
            Self::Device => "device",
        })
    }
}

/// What a check holds the subject to, written as in a scenario's `checks`:
/// `MQTT-3.1.2-8`, `section 4.7.1.2`, `promise NAME` or `advice NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Rule(Arc<str>);

impl Rule {
    /// A numbered statement of the standard.
    pub fn statement(id: &str) -> Self {
        Self(id.into())
    }

    /// A rule of the standard that has no id.
    pub fn section(number: &str) -> Self {
        Self(format!("section {number}").into())
    }

    /// Something that a product promises beyond the standard.
    pub fn promise(name: &str) -> Self {
        Self(format!("promise {name}").into())
    }

    /// Good practice, which only ever warns.
    pub fn advice(name: &str) -> Self {
        Self(format!("advice {name}").into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn statement_id(&self) -> Option<&str> {
        self.0.starts_with("MQTT-").then_some(&self.0)
    }

    pub fn is_promise(&self) -> bool {
        self.0.starts_with("promise ")
    }

    pub fn is_advice(&self) -> bool {
        self.0.starts_with("advice ")
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
