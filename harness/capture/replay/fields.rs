//! A captured packet, written as a scenario writes one.

use bytes::Bytes;
use indexmap::IndexMap;

use crate::scenario::{Draft, Template};
use crate::wire::{self, Body, Kind, Packet, Value, Version, property};

pub type Fields = IndexMap<String, Value>;

/// The fields that differ from those of the plainest packet of its type.
pub fn usual(packet: &Packet) -> Fields {
    let names: &[&str] = match &packet.body {
        Body::Connect(_) => &["client_id", "clean", "keepalive", "will", "user", "password", "properties"],
        Body::Connack { .. } => &["session_present", "code", "properties"],
        Body::Publish { .. } => &["topic", "qos", "retain", "dup", "id", "properties", "payload"],
        Body::Subscribe(_) | Body::Unsubscribe(_) => &["id", "filters", "properties"],
        Body::Codes(_) => &["id", "codes", "properties"],
        Body::Empty => &["id", "code", "properties"],
    };
    let field = |&name: &&str| match (name, packet.get(name)) {
        (_, Value::Null) => None,
        ("id" | "clean" | "keepalive" | "client_id" | "topic" | "codes", value) => {
            Some((name.to_owned(), value))
        }
        (_, value) => Some((name.to_owned(), pruned(name, value)?)),
    };
    names.iter().filter_map(field).collect()
}

/// Without what is false, 0 or empty, which goes without saying.
fn pruned(name: &str, value: Value) -> Option<Value> {
    match value {
        Value::Map(map) if map.is_empty() => None,
        _ if name == "properties" => Some(value),
        Value::Bool(false) | Value::Int(0) => None,
        Value::Map(map) => {
            let kept = map.into_iter().filter(|(name, _)| name != "options");
            Some(Value::Map(
                kept.filter_map(|(name, value)| pruned(&name, value).map(|it| (name, it))).collect(),
            ))
        }
        Value::List(items) => {
            Some(Value::List(items.into_iter().filter_map(|item| pruned("", item)).collect()))
        }
        _ => Some(value),
    }
}

/// Fields that give just these bytes, if there are any.
pub fn exact(frame: &Bytes, packet: &Packet, version: Version) -> Option<Fields> {
    let rebuilds = |fields: &Fields| {
        Draft { kind: packet.kind, fields: fields.clone() }
            .build(version)
            .is_ok_and(|built| built.encode() == frame)
    };
    let mut fields = usual(packet);
    let raw = ["protocol", "level", "connect_flags", "ack_flags", "flags", "trailing"];
    let plainest = Packet::new(packet.kind, version);
    for name in raw.into_iter().filter(|name| wire::field_names(packet.kind).any(|known| known == *name)) {
        if !rebuilds(&fields) && packet.get(name) != plainest.get(name) {
            fields.insert(name.into(), packet.get(name));
        }
    }
    Some(fields).filter(rebuilds)
}

/// So that the run's own login is used. A user name may be a token, too.
pub fn drop_login(packet: &mut Packet) {
    if let Body::Connect(connect) = &mut packet.body {
        connect.flags &= !(wire::Connect::USER | wire::Connect::PASSWORD);
        (connect.user, connect.password) = (None, None);
    }
    if let Some(properties) = &mut packet.properties {
        [property::AUTH_METHOD, property::AUTH_DATA].into_iter().for_each(|id| properties.remove(id));
    }
}

/// A run judges neither legacy 3.1 nor a bridge, so they connect as ordinary clients.
pub fn drop_dialect(packet: &mut Packet) {
    if let Body::Connect(connect) = &mut packet.body {
        (connect.protocol, connect.level) = ("MQTT".into(), connect.version().level());
    }
}

/// Puts filler of the same length in place of a longer payload, a will's too.
pub fn shorten(fields: &mut Fields, longest: usize) {
    for (name, value) in fields {
        match value {
            Value::Map(will) if name == "will" => shorten(will, longest),
            Value::Bytes(payload) if name == "payload" && payload.len() > longest => {
                *value = Value::map([("text", Value::text("x")), ("times", payload.len().into())]);
            }
            _ => {}
        }
    }
}

/// For a CONNECT whose fault may lie in its login, which therefore keeps its place and its length.
pub fn blank_user(frame: &Bytes, version: Version) -> Bytes {
    let mut bytes = frame.to_vec();
    let fields = wire::explain(frame, version).fields;
    fields
        .into_iter()
        .filter(|field| field.name == "user.value")
        .for_each(|field| bytes[field.range].fill(b'*'));
    bytes.into()
}

/// `{ TYPE: FIELDS }`, or the type alone. `id` takes the place of the field of that name.
pub fn written(kind: Kind, fields: Fields, id: Option<&Template>) -> Template {
    if fields.is_empty() { kind.name().into() } else { Template::map([(kind.name(), arguments(fields, id))]) }
}

pub fn arguments(fields: Fields, id: Option<&Template>) -> Template {
    let value = |name: &str, value: &Value| {
        id.filter(|_| name == "id").cloned().unwrap_or_else(|| value.clone().into())
    };
    Template::map(fields.iter().map(|(name, it)| (name.as_str(), value(name, it))))
}

pub fn in_hex(bytes: &[u8]) -> Template {
    // `send` takes three letters or more for the name of a packet. A list goes out in one write all the same.
    if bytes.len() > 2 && bytes.iter().all(u8::is_ascii_alphabetic) {
        return Template::List(bytes.chunks(2).map(in_hex).collect());
    }
    let pairs: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    Template::map([("hex", pairs.join(" ").as_str().into())])
}
