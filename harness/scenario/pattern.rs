//! Partial matching of packets.

use std::fmt;

use super::draft::{field_map, kind_and_fields};
use super::matcher::{Matcher, Mismatch, TESTS, check_fields, show_fields};
use crate::error::InputError;
use crate::wire::{Kind, Packet, Value, Version, field_names, property};

/// A type of packet, and the fields of it that matter.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: Kind,
    pub fields: Vec<(String, Matcher)>,
}

impl Pattern {
    pub fn any(kind: Kind) -> Self {
        Self { kind, fields: Vec::new() }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.push((name.to_owned(), Matcher::Equals(value.into())));
        self
    }

    /// From `pingresp` or `{ publish: { … } }`.
    pub fn parse(value: &Value, version: Version) -> Result<Self, InputError> {
        kind_and_fields(value).and_then(|(kind, fields)| Self::new(kind, fields, version))
    }

    pub fn new(kind: Kind, fields: &Value, version: Version) -> Result<Self, InputError> {
        let mut map = field_map(kind, fields)?;
        let matchable = field_names(kind)
            .filter(|name| !matches!(*name, "length_bytes" | "truncate" | "unsent" | "properties_length"));
        if let Some(name) = map.keys().find(|name| !matchable.clone().any(|known| known == *name)) {
            return Err(InputError::unknown(&format!("{kind} field"), name, matchable));
        }
        if let (Kind::Subscribe, Some(Value::List(filters))) = (kind, map.get_mut("filters")) {
            for filter in filters.iter_mut().filter(|filter| filter.as_text().is_some()) {
                *filter = Value::map([("filter", filter.clone())]);
            }
        }
        if version == Version::V311 {
            let keeps_codes = matches!(kind, Kind::Connack | Kind::Suback);
            map.retain(|name, _| name != "properties" && (keeps_codes || !name.starts_with("code")));
            if let Some(Value::Map(will)) = map.get_mut("will") {
                will.shift_remove("properties");
            }
        }
        let mut fields = Matcher::fields(&Value::Map(map))?;
        fields.iter_mut().try_for_each(|(name, matcher)| matcher.expect_filters(name))?;
        fields.iter().try_for_each(|(name, matcher)| check_names(name, matcher))?;
        Ok(Self { kind, fields })
    }

    pub fn check(&self, packet: &Packet) -> Result<(), Mismatch> {
        if packet.kind != self.kind {
            return Err(Mismatch {
                path: "type".into(),
                expected: self.kind.to_string(),
                seen: packet.kind.to_string(),
                offset: None,
            });
        }
        check_fields(&self.fields, |name| packet.get(name)).map_err(|mismatch| match mismatch.path.as_str() {
            "password" | "properties.auth_data" => {
                Mismatch { expected: "as given".into(), seen: "another".into(), ..mismatch }
            }
            _ => mismatch,
        })
    }

    pub fn accepts(&self, packet: &Packet) -> bool {
        packet.kind == self.kind
            && self.fields.iter().all(|(name, matcher)| matcher.accepts(&packet.get(name)))
    }

    /// The same fields, in a value that is not a packet: a message that an agent reports.
    pub fn check_value(&self, value: &Value) -> Result<(), Mismatch> {
        check_fields(&self.fields, |name| value.member(name))
    }
}

/// A misspelt name would read as "absent", and a test for absence would then never fail.
fn check_names(field: &str, matcher: &Matcher) -> Result<(), InputError> {
    match matcher {
        Matcher::Fields(fields) => {
            let known: Vec<&str> = match field {
                "properties" => property::ALL.iter().map(|definition| definition.name).collect(),
                "will" => vec!["topic", "payload", "qos", "retain", "properties"],
                "filters" => {
                    vec!["filter", "qos", "no_local", "retain_as_published", "retain_handling", "options"]
                }
                _ => TESTS.to_vec(),
            };
            fields.iter().try_for_each(|(name, inner)| match known.contains(&name.as_str()) {
                true => check_names(name, inner),
                false => Err(InputError::unknown(&format!("part of `{field}`"), name, known.iter().copied())),
            })
        }
        Matcher::Items(inner) | Matcher::All(inner) | Matcher::AnyOf(inner) => {
            inner.iter().try_for_each(|inner| check_names(field, inner))
        }
        Matcher::Not(inner) | Matcher::Contains(inner) => check_names(field, inner),
        _ => Ok(()),
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fields.is_empty() {
            true => write!(f, "{}", self.kind),
            false => write!(f, "{} {}", self.kind, show_fields(&self.fields)),
        }
    }
}
