//! A packet as a step describes it, before the sender's defaults are filled in.

use bytes::Bytes;
use indexmap::IndexMap;

use super::payloads::write_json;
use crate::error::InputError;
use crate::wire::{Kind, Packet, Value, Version};

/// For these, null means "leave it off the wire"; for the rest, "not given".
const REMOVABLE: [&str; 7] = ["id", "client_id", "will", "user", "password", "code", "properties"];

#[derive(Clone, Debug)]
pub struct Draft {
    pub kind: Kind,
    pub fields: IndexMap<String, Value>,
}

#[derive(Clone, Debug)]
pub enum Outgoing {
    Packet(Draft),
    Raw(Bytes),
}

/// Splits `name` or `{ name: arguments }`.
pub(super) fn tagged(value: &Value) -> Option<(&str, &Value)> {
    match value {
        Value::Map(map) if map.len() == 1 => map.first().map(|(name, arguments)| (name.as_str(), arguments)),
        _ => Some((value.as_str()?, &Value::Null)),
    }
}

pub(super) fn kind_and_fields(value: &Value) -> Result<(Kind, &Value), InputError> {
    let (name, fields) = tagged(value).ok_or_else(|| {
        InputError::new(format!("a packet is needed here, not {value}"))
            .help("write its type alone, as in `pingreq`, or with fields, as in `{ publish: { topic: a } }`")
    })?;
    Ok((Kind::named(name).ok_or_else(|| InputError::unknown("packet type", name, Kind::NAMES))?, fields))
}

pub(super) fn field_map(kind: Kind, fields: &Value) -> Result<IndexMap<String, Value>, InputError> {
    match fields {
        Value::Null | Value::Unknown => Ok(IndexMap::new()),
        Value::Map(map) => Ok(map.clone()),
        Value::Bytes(_) | Value::Spelled(..) | Value::List(_)
            if matches!(kind, Kind::Subscribe | Kind::Unsubscribe) =>
        {
            Ok([("filters".to_owned(), Value::List(fields.items().to_vec()))].into())
        }
        _ => Err(InputError::new(format!("{kind} takes a map of fields, not {fields}"))),
    }
}

impl Draft {
    pub fn plain(kind: Kind) -> Self {
        Self { kind, fields: IndexMap::new() }
    }

    pub fn new(kind: Kind, fields: &Value) -> Result<Self, InputError> {
        let mut fields = field_map(kind, fields)?;
        fields.retain(|name, value| {
            !value.is_null()
                || REMOVABLE.contains(&name.as_str())
                || !crate::wire::field_names(kind).any(|known| known == name)
        });
        fields.values_mut().try_for_each(write_json)?;
        Ok(Self { kind, fields })
    }

    pub fn parse(value: &Value) -> Result<Self, InputError> {
        kind_and_fields(value).and_then(|(kind, fields)| Self::new(kind, fields))
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.to_owned(), value.into());
        self
    }

    /// This draft with `changes` laid over it; maps such as `will` and `properties` are merged.
    pub fn changed(&self, changes: &Value) -> Result<Self, InputError> {
        let mut changed = self.clone();
        merge(&mut changed.fields, Self::new(self.kind, changes)?.fields);
        Ok(changed)
    }

    pub fn build(&self, version: Version) -> Result<Packet, InputError> {
        let mut packet = Packet::new(self.kind, version);
        packet.set_all(&self.fields, version)?;
        Ok(packet)
    }
}

fn merge(base: &mut IndexMap<String, Value>, changes: IndexMap<String, Value>) {
    for (name, change) in changes {
        match (base.get_mut(&name), change) {
            (Some(Value::Map(inner)), Value::Map(change)) => merge(inner, change),
            (_, change) => drop(base.insert(name, change)),
        }
    }
}

impl Outgoing {
    pub fn parse(value: &Value) -> Result<Self, InputError> {
        // A packet's name and bytes from `{ hex: … }` are both text by now; only the name is all letters.
        match value {
            Value::Bytes(bytes) | Value::Spelled(bytes, _)
                if bytes.len() < 3 || !bytes.iter().all(u8::is_ascii_alphabetic) =>
            {
                Ok(Self::Raw(bytes.clone()))
            }
            _ => Draft::parse(value).map(Self::Packet),
        }
    }
}

/// The bytes of what `send` takes, with no defaults but those of `Packet::new`.
pub fn build(value: &Value, version: Version) -> Result<Bytes, InputError> {
    let frames = value.items().iter().map(|item| match Outgoing::parse(item)? {
        Outgoing::Raw(bytes) => Ok(bytes),
        Outgoing::Packet(draft) => Ok(draft.build(version)?.encode()),
    });
    Ok(frames.collect::<Result<Vec<_>, InputError>>()?.concat().into())
}
