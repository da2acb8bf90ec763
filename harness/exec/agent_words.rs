//! Between packets and the words of the agent protocol.

use bytes::Bytes;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::device::agent::{self, Line};
use crate::wire::{Body, Connect, Kind, Packet, Properties, PropertyValue, Subscription, Value, property};

#[derive(Default)]
pub struct Arguments(pub Vec<(String, Bytes)>);

impl Arguments {
    pub fn bytes(&mut self, key: &str, value: &Bytes) -> &mut Self {
        self.0.push((key.to_owned(), value.clone()));
        self
    }

    pub fn word(&mut self, key: &str, value: impl ToString) -> &mut Self {
        self.bytes(key, &value.to_string().into())
    }

    fn flag(&mut self, key: &str, value: bool) -> &mut Self {
        self.word(key, u8::from(value))
    }

    fn properties(&mut self, prefix: &str, properties: Option<&Properties>) {
        for found in properties.into_iter().flat_map(|list| &list.0) {
            let Some(definition) = property::by_id(found.id) else { continue };
            let key = format!("{prefix}.{}", definition.name);
            match &found.value {
                PropertyValue::Number(number) => self.word(&key, number),
                PropertyValue::Bytes(bytes) | PropertyValue::Raw(bytes) => self.bytes(&key, bytes),
                PropertyValue::Pair(name, value) => {
                    self.bytes(&format!("{key}_key"), name).bytes(&format!("{key}_value"), value)
                }
            };
        }
    }

    /// The verb and keys that ask a client for this packet.
    pub fn asking_for(packet: &Packet) -> (&'static str, Self) {
        let mut keys = Self::default();
        match &packet.body {
            Body::Connect(connect) => keys.connect(connect),
            Body::Publish { topic, payload } => {
                keys.bytes("topic", topic)
                    .bytes("payload", payload)
                    .word("qos", packet.qos())
                    .flag("retain", packet.retain());
            }
            Body::Subscribe(subscriptions) => {
                subscriptions.iter().for_each(|subscription| keys.subscription(subscription))
            }
            Body::Unsubscribe(filters) => {
                keys.0.extend(filters.iter().map(|filter| ("filter".to_owned(), filter.clone())))
            }
            _ => keys.0.extend(
                packet
                    .code
                    .filter(|_| packet.kind == Kind::Disconnect)
                    .map(|code| ("code".to_owned(), code.to_string().into())),
            ),
        }
        keys.properties("p", packet.properties.as_ref());
        (if packet.kind == Kind::Pingreq { "ping" } else { packet.kind.name() }, keys)
    }

    fn connect(&mut self, connect: &Connect) {
        self.word("mqtt", connect.version())
            .bytes("client_id", &connect.client_id.clone().unwrap_or_default());
        self.flag("clean", connect.has(Connect::CLEAN)).word("keepalive", connect.keepalive);
        for (key, value) in [("user", &connect.user), ("password", &connect.password)] {
            self.0.extend(value.clone().map(|value| (key.to_owned(), value)));
        }
        if let Some(will) = &connect.will {
            self.bytes("will_topic", &will.topic).bytes("will_payload", &will.payload);
            self.word("will_qos", connect.will_qos()).flag("will_retain", connect.has(Connect::WILL_RETAIN));
            self.properties("w", will.properties.as_ref());
        }
    }

    fn subscription(&mut self, subscription: &Subscription) {
        self.bytes("filter", &subscription.filter).word("qos", subscription.qos());
        if subscription.options > Subscription::QOS {
            self.flag("no_local", subscription.options & Subscription::NO_LOCAL != 0);
            self.flag("retain_as_published", subscription.options & Subscription::RETAIN_AS_PUBLISHED != 0);
            self.word("retain_handling", subscription.retain_handling());
        }
    }

    /// For the timeline, with no secret in it.
    pub fn shown(&self, verb: &str) -> String {
        let word = |(key, value): &(String, Bytes)| match key.as_str() {
            "password" | "data" | "p.auth_data" => format!(" {key}=***"),
            _ => format!(" {key}={}", Value::Bytes(value.clone())),
        };
        format!("{verb}{}", self.0.iter().map(word).join(""))
    }
}

/// A reply's or an event's keys as a map, with properties as a packet has them.
pub fn value_of(line: &Line) -> Value {
    let (mut map, mut properties) = (IndexMap::new(), IndexMap::new());
    let mut user_key = Value::Null;
    map.insert("type".to_owned(), Value::text(&line.verb));
    for (key, value) in &line.values {
        let value = match value {
            agent::Value::Bytes(bytes) => Value::Bytes(bytes.clone()),
            agent::Value::Digest { length, crc } => Value::Digest { length: *length, crc: *crc },
        };
        let number = || value.as_int().map_or_else(|| value.clone(), Value::Int);
        match (key.strip_prefix("p."), key.as_str()) {
            (Some("user_key"), _) => user_key = value,
            (Some("user_value"), _) => {
                let pairs = properties.entry("user".to_owned()).or_insert(Value::Null);
                *pairs = Value::List(
                    [pairs.items(), &[Value::List(vec![std::mem::take(&mut user_key), value])]].concat(),
                );
            }
            (Some(name), _) => {
                let textual = property::by_name(name).is_none_or(|known| {
                    matches!(known.value_type, property::Type::Text | property::Type::Binary)
                });
                add(&mut properties, name, if textual { value.clone() } else { number() });
            }
            (None, "retain" | "dup" | "session_present") => {
                add(&mut map, key, (value.as_int() == Some(1)).into())
            }
            (None, "qos" | "code" | "granted" | "length" | "heap" | "network") => {
                add(&mut map, key, number())
            }
            (None, _) => add(&mut map, key, value),
        }
    }
    map.insert("properties".to_owned(), Value::Map(properties));
    Value::Map(map)
}

/// A key that repeats becomes a list.
fn add(map: &mut IndexMap<String, Value>, key: &str, value: Value) {
    let known = map.entry(key.to_owned()).or_default();
    *known = if known.is_null() { value } else { Value::List([known.items(), &[value]].concat()) };
}
