//! Reading and writing a packet's fields by the names that scenarios use.

use std::fmt;

use bytes::Bytes;
use indexmap::IndexMap;

use super::packet::{Body, Connect, Kind, Packet, Subscription, Version, Will};
use super::property::{self, Properties, PropertyValue, Type};
use super::value::Value;
use crate::error::InputError;

const OF_EVERY_PACKET: &[&str] =
    &["flags", "length", "length_bytes", "truncate", "unsent", "trailing", "properties_length"];
const OF_WILL: [&str; 5] = ["topic", "payload", "qos", "retain", "properties"];
const OF_SUBSCRIPTION: [&str; 6] =
    ["filter", "qos", "no_local", "retain_as_published", "retain_handling", "options"];

#[rustfmt::skip]
fn own_names(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Connect => &["client_id", "clean", "keepalive", "will", "user", "password", "properties", "protocol", "level", "connect_flags"],
        Kind::Connack => &["session_present", "code", "properties", "ack_flags"],
        Kind::Publish => &["topic", "qos", "retain", "dup", "id", "properties", "payload"],
        Kind::Subscribe => &["id", "filters", "properties", "filter", "qos", "no_local", "retain_as_published", "retain_handling", "options"],
        Kind::Unsubscribe => &["id", "filters", "properties", "filter"],
        Kind::Suback | Kind::Unsuback => &["id", "codes", "properties", "code"],
        Kind::Puback | Kind::Pubrec | Kind::Pubrel | Kind::Pubcomp => &["id", "code", "properties"],
        Kind::Disconnect | Kind::Auth => &["code", "properties"],
        Kind::Reserved | Kind::Pingreq | Kind::Pingresp => &[],
    }
}

/// Every name that `get` and `set` take for that type of packet.
pub fn field_names(kind: Kind) -> impl Iterator<Item = &'static str> + Clone {
    own_names(kind).iter().chain(OF_EVERY_PACKET).copied()
}

impl Packet {
    /// Null for a field that is absent. An absent reason code reads as 0, which is what it means.
    pub fn get(&self, name: &str) -> Value {
        match (&self.body, name) {
            (_, "type") => Value::text(self.kind.name()),
            (_, "flags") => self.flags.into(),
            (_, "id") => self.id.into(),
            (_, "trailing") => self.trailing.clone().into(),
            (_, "length") => {
                super::header(&self.encode()).ok().flatten().map(|header| header.remaining).into()
            }
            (_, "properties") => properties_value(self.properties.as_ref()),
            (Body::Codes(codes), "codes") => Value::List(codes.iter().map(|&code| code.into()).collect()),
            (Body::Codes(codes), "code") if codes.len() > 1 => self.get("codes"),
            (Body::Codes(codes), "code") if self.kind == Kind::Suback => codes.first().copied().into(),
            (Body::Codes(codes), "code") => codes.first().copied().unwrap_or(0).into(),
            (_, "code") => self.code.unwrap_or(0).into(),
            (Body::Connect(connect), _) => connect_field(connect, name),
            (Body::Connack { flags }, "ack_flags") => (*flags).into(),
            (Body::Connack { flags }, "session_present") => (flags & 1 == 1).into(),
            (Body::Publish { topic, .. }, "topic") => topic.clone().into(),
            (Body::Publish { payload, .. }, "payload") => payload.clone().into(),
            (Body::Publish { .. }, "qos") => self.qos().into(),
            (Body::Publish { .. }, "dup") => self.dup().into(),
            (Body::Publish { .. }, "retain") => self.retain().into(),
            (Body::Subscribe(list), "filters") => Value::List(list.iter().map(subscription_value).collect()),
            (Body::Subscribe(list), _) => {
                list.first().map(|first| subscription_value(first).member(name)).into()
            }
            (Body::Unsubscribe(list), "filters") => {
                Value::List(list.iter().cloned().map(Value::from).collect())
            }
            (Body::Unsubscribe(list), "filter") => list.first().cloned().into(),
            _ => Value::Null,
        }
    }

    /// Every field that `get` knows, and the `type`.
    pub fn to_value(&self) -> Value {
        let names = ["type", "flags", "length"].iter().chain(own_names(self.kind));
        Value::map(names.map(|&name| (name, self.get(name))))
    }

    /// Sets several fields, the raw flag bytes last, so that they win over what the other fields imply.
    pub fn set_all(&mut self, fields: &IndexMap<String, Value>, version: Version) -> Result<(), InputError> {
        let is_raw = |name: &str| matches!(name, "flags" | "connect_flags" | "ack_flags" | "options" | "id");
        let (raw, plain): (Vec<_>, Vec<_>) = fields.iter().partition(|(name, _)| is_raw(name));
        plain.into_iter().chain(raw).try_for_each(|(name, value)| self.set(name, value, version))
    }

    /// Takes any value that fits on the wire, valid or not. Null removes a field; maps are merged into what is there.
    /// Of a field whose value is unknown, only the name is checked.
    /// What 3.1.1 lacks (properties, reason codes) is left out under it, so that one scenario serves both versions.
    pub fn set(&mut self, name: &str, value: &Value, version: Version) -> Result<(), InputError> {
        if !field_names(self.kind).any(|known| known == name) {
            return Err(InputError::unknown(&format!("{} field", self.kind), name, field_names(self.kind)));
        }
        let only_in_5 = match name {
            "properties" | "properties_length" => true,
            "code" | "codes" => !matches!(self.kind, Kind::Connack | Kind::Suback),
            _ => false,
        };
        if only_in_5 && version == Version::V311 || value.is_unknown() {
            return Ok(());
        }
        match (&mut self.body, name) {
            (_, "flags") => self.flags = number(name, value, 15)? as u8,
            (_, "id") => self.id = optional(value, || Ok(number(name, value, 0xffff)? as u16))?,
            (_, "trailing") => self.trailing = bytes(name, value, usize::MAX)?,
            (_, "length") => self.distortion.length = optional(value, || number(name, value, u32::MAX))?,
            (_, "length_bytes") => self.distortion.length_bytes = number(name, value, 8)? as u8,
            (_, "truncate") => self.distortion.truncate = number(name, value, u32::MAX)?,
            (_, "unsent") => self.distortion.unsent = number(name, value, u32::MAX)?,
            (_, "properties_length") => {
                self.distortion.properties_length = Some(number(name, value, u32::MAX)?);
                self.set("properties", &Value::map([]), version)?;
            }
            (body, "properties") => {
                set_properties(&mut self.properties, value)?;
                if *body == Body::Empty && self.properties.is_some() {
                    self.code.get_or_insert(0);
                }
            }
            (Body::Codes(codes), _) => {
                *codes = value
                    .items()
                    .iter()
                    .map(|code| Ok(number(name, code, 255)? as u8))
                    .collect::<Result<_, InputError>>()?;
            }
            (_, "code") => self.code = optional(value, || Ok(number(name, value, 255)? as u8))?,
            (Body::Connect(connect), _) => set_connect(connect, name, value, version)?,
            (Body::Connack { flags }, "session_present") => set_bits(flags, 0x01, name, value)?,
            (Body::Connack { flags }, _) => set_bits(flags, 0xff, name, value)?,
            (Body::Publish { topic, .. }, "topic") => *topic = string(name, value)?,
            (Body::Publish { payload, .. }, "payload") => *payload = bytes(name, value, usize::MAX)?,
            (Body::Publish { .. }, "dup") => set_bits(&mut self.flags, Self::DUP, name, value)?,
            (Body::Publish { .. }, "retain") => set_bits(&mut self.flags, Self::RETAIN, name, value)?,
            (Body::Publish { .. }, _) => {
                set_bits(&mut self.flags, Self::QOS, name, value)?;
                self.id = (self.qos() > 0).then(|| self.id.unwrap_or(1));
            }
            (Body::Subscribe(list), "filters") => {
                *list = value.items().iter().map(subscription).collect::<Result<_, _>>()?
            }
            (Body::Subscribe(list), _) => {
                list.resize(list.len().max(1), Subscription::default());
                set_subscription(&mut list[0], name, value)?;
            }
            (Body::Unsubscribe(list), _) => {
                *list = value.items().iter().map(|item| string(name, item)).collect::<Result<_, _>>()?
            }
            (Body::Empty, _) => {}
        }
        Ok(())
    }
}

/// One line, for messages: the type and the fields that say something. It never shows a secret.
impl fmt::Display for Packet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        let names: &[&str] = match self.kind {
            Kind::Connect => &["client_id", "clean", "keepalive", "user"],
            Kind::Connack => &["session_present", "code"],
            Kind::Publish => &["topic", "qos", "retain", "dup", "id", "payload"],
            Kind::Subscribe => &["id", "filter", "qos"],
            Kind::Unsubscribe => &["id", "filters"],
            Kind::Suback | Kind::Unsuback => &["id", "codes"],
            _ if self.code.is_some() => &["id", "code"],
            _ => &["id"],
        };
        names.iter().try_for_each(|&name| match self.get(name) {
            Value::Null | Value::Bool(false) => Ok(()),
            Value::Bool(true) => write!(f, " {name}"),
            Value::Int(code) if name == "code" => write!(f, " code={code:#04x}"),
            value => write!(f, " {name}={value}"),
        })
    }
}

fn connect_field(connect: &Connect, name: &str) -> Value {
    let will = |will: &Will| {
        let values = [
            will.topic.clone().into(),
            will.payload.clone().into(),
            connect.will_qos().into(),
            connect.has(Connect::WILL_RETAIN).into(),
            properties_value(will.properties.as_ref()),
        ];
        Value::map(OF_WILL.into_iter().zip(values))
    };
    match name {
        "protocol" => connect.protocol.clone().into(),
        "level" => connect.level.into(),
        "connect_flags" => connect.flags.into(),
        "clean" => connect.has(Connect::CLEAN).into(),
        "keepalive" => connect.keepalive.into(),
        "client_id" => connect.client_id.clone().into(),
        "will" => connect.will.as_ref().map(will).into(),
        "user" => connect.user.clone().into(),
        "password" => connect.password.clone().into(),
        _ => Value::Null,
    }
}

fn subscription_value(subscription: &Subscription) -> Value {
    let values = [
        subscription.filter.clone().into(),
        subscription.qos().into(),
        (subscription.options & Subscription::NO_LOCAL != 0).into(),
        (subscription.options & Subscription::RETAIN_AS_PUBLISHED != 0).into(),
        subscription.retain_handling().into(),
        subscription.options.into(),
    ];
    Value::map(OF_SUBSCRIPTION.into_iter().zip(values))
}

/// A repeated property is a list; `user` is always a list of pairs.
fn properties_value(properties: Option<&Properties>) -> Value {
    let mut map: IndexMap<String, Value> = IndexMap::new();
    let Some(properties) = properties else { return Value::Map(map) };
    for definition in properties.0.iter().filter_map(|property| property::by_id(property.id)) {
        map.entry(definition.name.to_owned()).or_insert_with(|| {
            let values = properties.all(definition.id).map(|value| match value {
                PropertyValue::Number(number) => (*number).into(),
                PropertyValue::Bytes(bytes) | PropertyValue::Raw(bytes) => bytes.clone().into(),
                PropertyValue::Pair(key, text) => Value::List(vec![key.clone().into(), text.clone().into()]),
            });
            let mut values: Vec<Value> = values.collect();
            if values.len() == 1 && definition.id != property::USER {
                values.remove(0)
            } else {
                Value::List(values)
            }
        });
    }
    Value::Map(map)
}

fn set_connect(connect: &mut Connect, name: &str, value: &Value, version: Version) -> Result<(), InputError> {
    let present = Value::Bool(!value.is_null());
    match name {
        "protocol" => connect.protocol = string(name, value)?,
        "level" => connect.level = number(name, value, 255)? as u8,
        "connect_flags" => set_bits(&mut connect.flags, 0xff, name, value)?,
        "clean" => set_bits(&mut connect.flags, Connect::CLEAN, name, value)?,
        "keepalive" => connect.keepalive = number(name, value, 0xffff)? as u16,
        "client_id" => connect.client_id = optional(value, || string(name, value))?,
        "user" => {
            connect.user = optional(value, || string(name, value))?;
            set_bits(&mut connect.flags, Connect::USER, name, &present)?;
        }
        "password" => {
            connect.password = optional(value, || string(name, value))?;
            set_bits(&mut connect.flags, Connect::PASSWORD, name, &present)?;
        }
        _ if value.is_null() => {
            connect.will = None;
            connect.flags &= !(Connect::WILL | Connect::WILL_QOS | Connect::WILL_RETAIN);
        }
        _ => {
            connect.flags |= Connect::WILL;
            let properties = (version == Version::V5).then(Properties::default);
            let will = connect.will.get_or_insert(Will { properties, ..Will::default() });
            for (name, value) in entries(name, value)? {
                match name.as_str() {
                    known if value.is_unknown() && OF_WILL.contains(&known) => {}
                    "topic" => will.topic = string(name, value)?,
                    "payload" => will.payload = string(name, value)?,
                    "qos" => set_bits(&mut connect.flags, Connect::WILL_QOS, name, value)?,
                    "retain" => set_bits(&mut connect.flags, Connect::WILL_RETAIN, name, value)?,
                    "properties" if version == Version::V311 => {}
                    "properties" => set_properties(&mut will.properties, value)?,
                    _ => return Err(InputError::unknown("will field", name, OF_WILL)),
                }
            }
        }
    }
    Ok(())
}

fn subscription(value: &Value) -> Result<Subscription, InputError> {
    let mut subscription = Subscription::default();
    match value {
        Value::Map(map) => {
            map.iter().try_for_each(|(name, value)| set_subscription(&mut subscription, name, value))?
        }
        filter => subscription.filter = string("filter", filter)?,
    }
    Ok(subscription)
}

fn set_subscription(subscription: &mut Subscription, name: &str, value: &Value) -> Result<(), InputError> {
    let mask = match name {
        "filter" => return string(name, value).map(|filter| subscription.filter = filter),
        "qos" => Subscription::QOS,
        "no_local" => Subscription::NO_LOCAL,
        "retain_as_published" => Subscription::RETAIN_AS_PUBLISHED,
        "retain_handling" => Subscription::RETAIN_HANDLING,
        "options" => 0xff,
        _ => return Err(InputError::unknown("subscription field", name, OF_SUBSCRIPTION)),
    };
    set_bits(&mut subscription.options, mask, name, value)
}

fn set_properties(slot: &mut Option<Properties>, value: &Value) -> Result<(), InputError> {
    if value.is_null() {
        *slot = None;
        return Ok(());
    }
    let properties = slot.get_or_insert_default();
    for (name, value) in entries("properties", value)? {
        if name == "raw" {
            let raw = bytes(name, value, usize::MAX)?;
            raw.first().into_iter().for_each(|&id| properties.push(id, PropertyValue::Raw(raw.slice(1..))));
            continue;
        }
        let known = property::ALL.iter().map(|definition| definition.name).chain(["raw"]);
        let definition =
            property::by_name(name).ok_or_else(|| InputError::unknown("property", name, known))?;
        properties.remove(definition.id);
        for item in value.items().iter().filter(|item| !item.is_unknown()) {
            let value = match (definition.value_type, item.items()) {
                (Type::Byte, _) => PropertyValue::Number(number(name, item, 0xff)?),
                (Type::TwoBytes, _) => PropertyValue::Number(number(name, item, 0xffff)?),
                (Type::FourBytes | Type::Varint, _) => PropertyValue::Number(number(name, item, u32::MAX)?),
                (Type::Text | Type::Binary, _) => PropertyValue::Bytes(string(name, item)?),
                (Type::Pair, [key, text]) => PropertyValue::Pair(string(name, key)?, string(name, text)?),
                (Type::Pair, _) => {
                    return Err(
                        InputError::new("user properties are a list of pairs").help("user: [[key, value]]")
                    );
                }
            };
            properties.push(definition.id, value);
        }
    }
    Ok(())
}

fn entries<'a>(name: &str, value: &'a Value) -> Result<&'a IndexMap<String, Value>, InputError> {
    match value {
        Value::Map(map) => Ok(map),
        _ => Err(InputError::new(format!("`{name}` takes a map of fields, not {value}"))),
    }
}

fn optional<T>(value: &Value, read: impl FnOnce() -> Result<T, InputError>) -> Result<Option<T>, InputError> {
    (!value.is_null()).then(read).transpose()
}

fn number(name: &str, value: &Value, max: u32) -> Result<u32, InputError> {
    if value.is_unknown() {
        return Ok(0);
    }
    let wanted = || if max == 1 { "true or false".to_owned() } else { format!("a number from 0 to {max}") };
    let number = value.as_int().and_then(|number| u32::try_from(number).ok()).filter(|number| *number <= max);
    number.ok_or_else(|| InputError::new(format!("`{name}` takes {}, not {value}", wanted())))
}

fn set_bits(byte: &mut u8, mask: u8, name: &str, value: &Value) -> Result<(), InputError> {
    let shift = mask.trailing_zeros();
    *byte = *byte & !mask | (number(name, value, u32::from(mask >> shift))? as u8) << shift;
    Ok(())
}

fn bytes(name: &str, value: &Value, max: usize) -> Result<Bytes, InputError> {
    match value.as_bytes() {
        Some(bytes) if bytes.len() <= max => Ok(bytes),
        Some(bytes) => {
            Err(InputError::new(format!("`{name}` holds at most {max} bytes, not {}", bytes.len())))
        }
        None if value.is_unknown() => Ok(Bytes::new()),
        None => Err(InputError::new(format!("`{name}` takes text or bytes, not {value}"))
            .help(r#"put text in quotes; write "" for none, and { hex: "00 ff" } for bytes"#)),
    }
}

fn string(name: &str, value: &Value) -> Result<Bytes, InputError> {
    bytes(name, value, 0xffff)
}
