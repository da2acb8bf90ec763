//! The properties of MQTT 5.0: their ids, names, types, and the packets that may carry them.

use bytes::Bytes;

use super::Kind::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Byte,
    TwoBytes,
    FourBytes,
    Varint,
    Text,
    Binary,
    Pair,
}

#[derive(Debug)]
pub struct Definition {
    pub id: u8,
    /// As scenarios write it.
    pub name: &'static str,
    pub value_type: Type,
    pub packets: &'static [Kind],
    pub in_will: bool,
}

macro_rules! properties {
    ($($constant:ident = $id:literal, $name:literal, $value_type:ident, $packets:expr, $in_will:literal;)*) => {
        $(pub const $constant: u8 = $id;)*

        pub const ALL: &[Definition] = &[
            $(Definition { id: $id, name: $name, value_type: Type::$value_type, packets: &$packets, in_will: $in_will },)*
        ];
    };
}

properties! {
    PAYLOAD_FORMAT = 0x01, "payload_format", Byte, [Publish], true;
    MESSAGE_EXPIRY = 0x02, "message_expiry", FourBytes, [Publish], true;
    CONTENT_TYPE = 0x03, "content_type", Text, [Publish], true;
    RESPONSE_TOPIC = 0x08, "response_topic", Text, [Publish], true;
    CORRELATION_DATA = 0x09, "correlation_data", Binary, [Publish], true;
    SUBSCRIPTION_ID = 0x0b, "subscription_id", Varint, [Publish, Subscribe], false;
    SESSION_EXPIRY = 0x11, "session_expiry", FourBytes, [Connect, Connack, Disconnect], false;
    ASSIGNED_CLIENT_ID = 0x12, "assigned_client_id", Text, [Connack], false;
    SERVER_KEEPALIVE = 0x13, "server_keepalive", TwoBytes, [Connack], false;
    AUTH_METHOD = 0x15, "auth_method", Text, [Connect, Connack, Auth], false;
    AUTH_DATA = 0x16, "auth_data", Binary, [Connect, Connack, Auth], false;
    REQUEST_PROBLEM_INFO = 0x17, "request_problem_info", Byte, [Connect], false;
    WILL_DELAY = 0x18, "will_delay", FourBytes, [], true;
    REQUEST_RESPONSE_INFO = 0x19, "request_response_info", Byte, [Connect], false;
    RESPONSE_INFO = 0x1a, "response_info", Text, [Connack], false;
    SERVER_REFERENCE = 0x1c, "server_reference", Text, [Connack, Disconnect], false;
    REASON_STRING = 0x1f, "reason_string", Text,
        [Connack, Puback, Pubrec, Pubrel, Pubcomp, Suback, Unsuback, Disconnect, Auth], false;
    RECEIVE_MAXIMUM = 0x21, "receive_maximum", TwoBytes, [Connect, Connack], false;
    TOPIC_ALIAS_MAXIMUM = 0x22, "topic_alias_maximum", TwoBytes, [Connect, Connack], false;
    TOPIC_ALIAS = 0x23, "topic_alias", TwoBytes, [Publish], false;
    MAXIMUM_QOS = 0x24, "maximum_qos", Byte, [Connack], false;
    RETAIN_AVAILABLE = 0x25, "retain_available", Byte, [Connack], false;
    USER = 0x26, "user", Pair,
        [Connect, Connack, Publish, Puback, Pubrec, Pubrel, Pubcomp, Subscribe, Suback, Unsubscribe, Unsuback,
         Disconnect, Auth], true;
    MAXIMUM_PACKET_SIZE = 0x27, "maximum_packet_size", FourBytes, [Connect, Connack], false;
    WILDCARDS_AVAILABLE = 0x28, "wildcards_available", Byte, [Connack], false;
    SUBSCRIPTION_IDS_AVAILABLE = 0x29, "subscription_ids_available", Byte, [Connack], false;
    SHARED_AVAILABLE = 0x2a, "shared_available", Byte, [Connack], false;
}

pub fn by_id(id: u8) -> Option<&'static Definition> {
    ALL.iter().find(|definition| definition.id == id)
}

pub fn by_name(name: &str) -> Option<&'static Definition> {
    ALL.iter().find(|definition| definition.name == name)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    pub id: u8,
    pub value: PropertyValue,
}

/// A number's width on the wire follows from the property's id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PropertyValue {
    Number(u32),
    /// Text or binary data.
    Bytes(Bytes),
    Pair(Bytes, Bytes),
    /// Written after the id as it is: for unknown ids and broken values.
    Raw(Bytes),
}

/// In wire order, duplicates included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Properties(pub Vec<Property>);

impl Properties {
    pub fn all(&self, id: u8) -> impl Iterator<Item = &PropertyValue> {
        self.0.iter().filter(move |property| property.id == id).map(|property| &property.value)
    }

    pub fn number(&self, id: u8) -> Option<u32> {
        match self.all(id).next()? {
            PropertyValue::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub fn bytes(&self, id: u8) -> Option<&Bytes> {
        match self.all(id).next()? {
            PropertyValue::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn push(&mut self, id: u8, value: PropertyValue) {
        self.0.push(Property { id, value });
    }

    pub fn remove(&mut self, id: u8) {
        self.0.retain(|property| property.id != id);
    }
}
