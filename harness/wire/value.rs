//! The value of a field that is reached by name.

use std::fmt::{self, Write};

use bytes::Bytes;
use indexmap::IndexMap;

use super::notation::Notation;

/// What a user types stays text until a field says what it is, so `payload: 007` keeps its zeros.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// Absent.
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Bytes(Bytes),
    /// Text, with what its notation says about its type. As a field's value, it is the same as `Bytes`.
    Spelled(Bytes, Notation),
    /// Bytes of which an agent told only the length and CRC-32.
    Digest {
        length: usize,
        crc: u32,
    },
    List(Vec<Value>),
    Map(IndexMap<String, Value>),
    /// What only a run will give. It exists only while a scenario is checked.
    Unknown,
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Bytes(text.into().into())
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub fn from_json(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(_) | Json::Number(_) => Self::Spelled(json.to_string().into(), Notation::JsonLiteral),
            Json::String(text) => Self::Spelled(text.into(), Notation::JsonString),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from_json).collect()),
            Json::Object(map) => {
                Self::Map(map.into_iter().map(|(key, value)| (key, Self::from_json(value))).collect())
            }
        }
    }

    /// Text that reads as a truth or a whole number becomes one.
    pub fn to_json(&self) -> serde_json::Value {
        match (self, self.as_int()) {
            (Self::Bool(truth), _) => (*truth).into(),
            (Self::Bytes(text) | Self::Spelled(text, _), Some(truth)) if text[0].is_ascii_alphabetic() => {
                (truth == 1).into()
            }
            (_, Some(number)) => number.into(),
            (Self::Bytes(text) | Self::Spelled(text, _), _) => String::from_utf8_lossy(text).into(),
            (Self::List(items), _) => items.iter().map(Self::to_json).collect(),
            (Self::Map(map), _) => map.iter().map(|(key, value)| (key.clone(), value.to_json())).collect(),
            _ => serde_json::Value::Null,
        }
    }

    pub fn is_null(&self) -> bool {
        *self == Self::Null
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }

    /// Whether no part of it is unknown.
    pub fn is_fully_known(&self) -> bool {
        match self {
            Self::List(items) => items.iter().all(Self::is_fully_known),
            Self::Map(map) => map.values().all(Self::is_fully_known),
            other => !other.is_unknown(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Bytes(bytes) | Self::Spelled(bytes, _) => std::str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// Decimal, `0x` and `0b` numbers; true and false as 1 and 0.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(truth) => Some(i64::from(*truth)),
            _ => match self.as_str()? {
                "true" | "True" | "TRUE" => Some(1),
                "false" | "False" | "FALSE" => Some(0),
                text => match text.split_at_checked(2) {
                    Some(("0x" | "0X", digits)) => i64::from_str_radix(digits, 16).ok(),
                    Some(("0b", digits)) => i64::from_str_radix(digits, 2).ok(),
                    _ => text.parse().ok(),
                },
            },
        }
    }

    /// Its bytes, unless it is certainly a number or a truth.
    pub fn as_text(&self) -> Option<&Bytes> {
        match self {
            Self::Spelled(_, Notation::JsonLiteral) => None,
            Self::Bytes(bytes) | Self::Spelled(bytes, _) => Some(bytes),
            _ => None,
        }
    }

    pub fn as_bytes(&self) -> Option<Bytes> {
        match self {
            Self::Bytes(bytes) | Self::Spelled(bytes, _) => Some(bytes.clone()),
            Self::Int(number) => Some(number.to_string().into()),
            Self::Bool(truth) => Some(truth.to_string().into()),
            _ => None,
        }
    }

    /// A list's items; nothing for null; anything else as a list of one.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            Self::Null => &[],
            single => std::slice::from_ref(single),
        }
    }

    /// A map's entry, a list's item by index, the `length` of bytes or a list, or bytes read as `json`.
    pub fn member(&self, name: &str) -> Value {
        match (self, name) {
            (Self::Map(map), _) => map.get(name).cloned().unwrap_or_default(),
            (Self::Unknown, _) => Self::Unknown,
            (_, "length") if let Some(text) = self.as_text() => text.len().into(),
            (_, "json") if let Some(text) = self.as_text() => {
                serde_json::from_slice(text).map(Self::from_json).unwrap_or_default()
            }
            (Self::Digest { length, .. }, "length") => (*length).into(),
            (Self::List(items), "length") => items.len().into(),
            (Self::List(items), _) => {
                name.parse().ok().and_then(|at: usize| items.get(at).cloned()).unwrap_or_default()
            }
            _ => Self::Null,
        }
    }
}

macro_rules! from_integer {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Value {
            fn from(number: $integer) -> Self {
                Self::Int(number as i64)
            }
        }
    )*};
}
from_integer!(u8, u16, u32, u64, usize, i64);

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<Bytes> for Value {
    fn from(bytes: Bytes) -> Self {
        Self::Bytes(bytes)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map(Into::into).unwrap_or_default()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use itertools::Itertools;
        match self {
            Self::Null => f.write_str("absent"),
            Self::Unknown => f.write_str("a value from the run"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Int(number) => write!(f, "{number}"),
            Self::Spelled(text, Notation::JsonString) => f.write_str(&quoted(text)),
            Self::Spelled(text, Notation::JsonLiteral) => f.write_str(&String::from_utf8_lossy(text)),
            Self::Bytes(bytes) | Self::Spelled(bytes, _) => match self.as_int() {
                Some(_) => f.write_str(&String::from_utf8_lossy(bytes)),
                None => f.write_str(&quoted(bytes)),
            },
            Self::Digest { length, crc } => write!(f, "{length} bytes with CRC-32 {crc:08x}"),
            Self::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Self::Map(map) => {
                let entries = map
                    .iter()
                    .format_with(", ", |(key, value), f| f(&format_args!("{}: {value}", key.escape_debug())));
                write!(f, "{{{entries}}}")
            }
        }
    }
}

/// Bytes as quoted text that is safe in a terminal: controls and invalid UTF-8 escaped, a long value cut short.
pub fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 64;
    let mut text = String::from('"');
    for chunk in bytes[..bytes.len().min(SHOWN)].utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\'' => text.push(character),
                _ => text.extend(character.escape_debug()),
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text.push('"');
    if bytes.len() > SHOWN {
        let _ = write!(text, "… ({} bytes)", bytes.len());
    }
    text
}
