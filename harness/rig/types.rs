//! The small value types that a rig's settings share.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use super::variables::FIRMWARE;

/// A program and its arguments, as a list. No shell reads it.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(rename = "Command")]
pub struct Argv(#[schemars(length(min = 1))] Vec<String>);

impl Argv {
    pub fn new(words: Vec<String>) -> Option<Self> {
        words.first().is_some_and(|program| !program.is_empty()).then_some(Self(words))
    }

    /// What messages call the command. Its arguments may hold secrets.
    pub fn program(&self) -> &str {
        if self.0[0] == FIRMWARE { "$firmware" } else { &self.0[0] }
    }

    pub fn uses_firmware(&self) -> bool {
        self.0.iter().any(|word| word.contains(FIRMWARE))
    }

    /// The words, with `firmware` in the place of `$firmware`.
    pub fn words(&self, firmware: Option<&Path>) -> Vec<String> {
        let firmware = firmware.map(Path::to_string_lossy).unwrap_or_default();
        self.0.iter().map(|word| word.replace(FIRMWARE, &firmware)).collect()
    }

    pub fn with<'a>(&self, more: impl IntoIterator<Item = &'a str>) -> Self {
        Self(self.0.iter().cloned().chain(more.into_iter().map(str::to_owned)).collect())
    }
}

impl<'de> Deserialize<'de> for Argv {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Words;
        impl<'de> de::Visitor<'de> for Words {
            type Value = Argv;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a command as a list: [program, argument, …]")
            }

            fn visit_str<E: de::Error>(self, _: &str) -> Result<Argv, E> {
                Err(E::custom("no shell reads a command, so write it as a list: [program, argument, …]"))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, words: A) -> Result<Argv, A::Error> {
                let words = Vec::deserialize(de::value::SeqAccessDeserializer::new(words))?;
                Argv::new(words).ok_or_else(|| de::Error::custom("the command names no program"))
            }
        }
        deserializer.deserialize_any(Words)
    }
}

/// Text that no output shows. Write `$env.NAME` to keep it out of the file as well.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Secret(pub String);

pub const WIFI_KEY_VARIABLE: &str = "MQTT_HIL_WIFI_KEY";

impl Secret {
    /// The WiFi key that the environment gives, which no rig has to name.
    pub(super) fn ambient() -> Option<Self> {
        std::env::var(WIFI_KEY_VARIABLE).ok().map(Self)
    }

    /// `text` with each of `secrets` starred out. One of under four bytes would star out ordinary words.
    pub fn hide(secrets: &[Secret], text: String) -> String {
        secrets
            .iter()
            .filter(|secret| secret.0.len() >= 4)
            .fold(text, |text, secret| text.replace(&secret.0, "***"))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// A length of time, such as 500ms, 20s or 2m.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(rename = "Duration")]
pub struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match humantime::parse_duration(&text) {
            Ok(duration) if duration <= Duration::from_secs(24 * 3600) => Ok(Self(duration)),
            Ok(_) => Err(format!("`{text}` is longer than a day")),
            Err(_) => Err(format!("`{text}` is not a length of time, such as 500ms, 20s or 2m")),
        }
    }
}

/// A regular expression.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Pattern(pub regex::Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        regex::RegexBuilder::new(&text).size_limit(1 << 20).build().map(Self).map_err(|error| {
            let explanation = error.to_string();
            let cause = explanation.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("not a regular expression: {cause}")
        })
    }
}

/// An IP address of this host, with or without a port.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Listen {
    pub ip: IpAddr,
    pub port: Option<u16>,
}

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let with_port =
            text.parse().map(|address: SocketAddr| Self { ip: address.ip(), port: Some(address.port()) });
        with_port
            .or_else(|_| text.trim_matches(['[', ']']).parse().map(|ip| Self { ip, port: None }))
            .map_err(|_| {
                format!("`{text}` is not an IP address with an optional port, such as 192.168.1.10:1883")
            })
    }
}

impl TryFrom<String> for Listen {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
