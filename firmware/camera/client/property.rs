//! The properties of MQTT 5.0: which exist, where each may stand, and what it may hold.

use super::super::data::Data;
use super::packet::*;
use super::text;

pub const PAYLOAD_FORMAT: u8 = 1;
pub const RESPONSE_TOPIC: u8 = 8;
pub const SUBSCRIPTION_ID: u8 = 11;
pub const SESSION_EXPIRY: u8 = 17;
pub const ASSIGNED_CLIENT_ID: u8 = 18;
pub const SERVER_KEEP_ALIVE: u8 = 19;
pub const AUTH_METHOD: u8 = 21;
pub const AUTH_DATA: u8 = 22;
pub const REQUEST_PROBLEM_INFORMATION: u8 = 23;
pub const REQUEST_RESPONSE_INFORMATION: u8 = 25;
pub const RESPONSE_INFORMATION: u8 = 26;
pub const SERVER_REFERENCE: u8 = 28;
pub const REASON_STRING: u8 = 31;
pub const RECEIVE_MAXIMUM: u8 = 33;
pub const TOPIC_ALIAS_MAXIMUM: u8 = 34;
pub const TOPIC_ALIAS: u8 = 35;
pub const MAXIMUM_QOS: u8 = 36;
pub const RETAIN_AVAILABLE: u8 = 37;
pub const USER: u8 = 38;
pub const MAXIMUM_PACKET_SIZE: u8 = 39;
pub const WILDCARDS_AVAILABLE: u8 = 40;
pub const SUBSCRIPTION_IDS_AVAILABLE: u8 = 41;
pub const SHARED_AVAILABLE: u8 = 42;

/// Stands for a will where a packet type is asked for; no packet has this type.
pub const WILL: u8 = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// An integer of that many bytes. Every property of one byte is 0 or 1.
    Fixed(usize),
    Varint,
    Text,
    Binary,
    Pair,
}

pub struct Kind {
    pub id: u8,
    pub name: &'static str,
    pub form: Form,
    packets: &'static [u8],
}

const MESSAGES: &[u8] = &[PUBLISH, WILL];
const HANDSHAKE: &[u8] = &[CONNECT, CONNACK];
const ANSWERS: &[u8] = &[CONNACK, PUBACK, PUBREC, PUBREL, PUBCOMP, SUBACK, UNSUBACK, DISCONNECT, AUTH];

const fn kind(id: u8, name: &'static str, form: Form, packets: &'static [u8]) -> Kind {
    Kind { id, name, form, packets }
}

pub static KINDS: [Kind; 27] = [
    kind(PAYLOAD_FORMAT, "payload_format", Form::Fixed(1), MESSAGES),
    kind(2, "message_expiry", Form::Fixed(4), MESSAGES),
    kind(3, "content_type", Form::Text, MESSAGES),
    kind(RESPONSE_TOPIC, "response_topic", Form::Text, MESSAGES),
    kind(9, "correlation_data", Form::Binary, MESSAGES),
    kind(SUBSCRIPTION_ID, "subscription_id", Form::Varint, &[PUBLISH, SUBSCRIBE]),
    kind(SESSION_EXPIRY, "session_expiry", Form::Fixed(4), &[CONNECT, CONNACK, DISCONNECT]),
    kind(ASSIGNED_CLIENT_ID, "assigned_client_id", Form::Text, &[CONNACK]),
    kind(SERVER_KEEP_ALIVE, "server_keepalive", Form::Fixed(2), &[CONNACK]),
    kind(AUTH_METHOD, "auth_method", Form::Text, &[CONNECT, CONNACK, AUTH]),
    kind(AUTH_DATA, "auth_data", Form::Binary, &[CONNECT, CONNACK, AUTH]),
    kind(REQUEST_PROBLEM_INFORMATION, "request_problem_info", Form::Fixed(1), &[CONNECT]),
    kind(24, "will_delay", Form::Fixed(4), &[WILL]),
    kind(REQUEST_RESPONSE_INFORMATION, "request_response_info", Form::Fixed(1), &[CONNECT]),
    kind(RESPONSE_INFORMATION, "response_info", Form::Text, &[CONNACK]),
    kind(SERVER_REFERENCE, "server_reference", Form::Text, &[CONNACK, DISCONNECT]),
    kind(REASON_STRING, "reason_string", Form::Text, ANSWERS),
    kind(RECEIVE_MAXIMUM, "receive_maximum", Form::Fixed(2), HANDSHAKE),
    kind(TOPIC_ALIAS_MAXIMUM, "topic_alias_maximum", Form::Fixed(2), HANDSHAKE),
    kind(TOPIC_ALIAS, "topic_alias", Form::Fixed(2), &[PUBLISH]),
    kind(MAXIMUM_QOS, "maximum_qos", Form::Fixed(1), &[CONNACK]),
    kind(RETAIN_AVAILABLE, "retain_available", Form::Fixed(1), &[CONNACK]),
    kind(USER, "user_key", Form::Pair, &[]),
    kind(MAXIMUM_PACKET_SIZE, "maximum_packet_size", Form::Fixed(4), HANDSHAKE),
    kind(WILDCARDS_AVAILABLE, "wildcards_available", Form::Fixed(1), &[CONNACK]),
    kind(SUBSCRIPTION_IDS_AVAILABLE, "subscription_ids_available", Form::Fixed(1), &[CONNACK]),
    kind(SHARED_AVAILABLE, "shared_available", Form::Fixed(1), &[CONNACK]),
];

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Number(u32),
    Bytes(Data<'a>),
    Pair(Data<'a>, Data<'a>),
}

#[derive(Clone, Copy)]
pub struct Property<'a> {
    pub kind: &'static Kind,
    pub value: Value<'a>,
}

impl Default for Property<'_> {
    fn default() -> Self {
        Self { kind: &KINDS[0], value: Value::Number(0) }
    }
}

impl<'a> Property<'a> {
    pub fn new(id: u8, value: Value<'a>) -> Option<Self> {
        KINDS.iter().find(|kind| kind.id == id).map(|kind| Self { kind, value })
    }

    fn is_in_range(&self) -> bool {
        let never_zero = matches!(self.kind.id, SUBSCRIPTION_ID | RECEIVE_MAXIMUM | MAXIMUM_PACKET_SIZE);
        match (self.kind.form, self.value) {
            (_, Value::Number(0)) if never_zero => false,
            (Form::Fixed(1), Value::Number(number)) => number <= 1,
            (Form::Fixed(width), Value::Number(number)) => u64::from(number) >> (8 * width) == 0,
            (Form::Varint, Value::Number(number)) => number as usize <= MAX_LENGTH,
            (Form::Text, Value::Bytes(topic)) if self.kind.id == RESPONSE_TOPIC => text::is_topic(topic),
            (Form::Text | Form::Binary, Value::Bytes(bytes)) => text::fits_a_field(bytes),
            (form, value) => matches!((form, value), (Form::Pair, Value::Pair(..))),
        }
    }
}

/// A set of properties, to be sent or as received.
pub trait Properties<'a>: Copy {
    fn each(self) -> impl Iterator<Item = Property<'a>>;

    fn get(self, id: u8) -> Option<Value<'a>> {
        self.each().find(|property| property.kind.id == id).map(|property| property.value)
    }

    fn has(self, id: u8) -> bool {
        self.get(id).is_some()
    }

    fn number(self, id: u8) -> Option<u32> {
        if let Some(Value::Number(number)) = self.get(id) { Some(number) } else { None }
    }

    fn bytes(self, id: u8) -> Option<Data<'a>> {
        if let Some(Value::Bytes(bytes)) = self.get(id) { Some(bytes) } else { None }
    }

    /// The rules that hold in both directions.
    fn check(self, packet: u8) -> Result<(), Fault> {
        let mut seen = 0u64;
        for property in self.each() {
            let id = property.kind.id;
            let belongs = id == USER || property.kind.packets.contains(&packet);
            require(belongs, Fault::malformed("a property does not belong in its packet"))?;
            let may_repeat = id == USER || (id, packet) == (SUBSCRIPTION_ID, PUBLISH);
            require(may_repeat || seen & 1 << id == 0, Fault::protocol("a property is repeated"))?;
            require(property.is_in_range(), Fault::protocol("a property's value is not allowed"))?;
            seen |= 1 << id;
        }
        let data_alone = self.has(AUTH_DATA) && !self.has(AUTH_METHOD);
        require(!data_alone, Fault::protocol("authentication data without a method"))
    }
}

impl<'a> Properties<'a> for &[Property<'a>] {
    fn each(self) -> impl Iterator<Item = Property<'a>> {
        self.iter().copied()
    }
}

/// The properties of a received packet, known to be valid.
#[derive(Clone, Copy, Default)]
pub struct Received<'a>(Reader<'a>);

impl<'a> Received<'a> {
    pub fn read(reader: &mut Reader<'a>, packet: u8) -> Result<Self, Fault> {
        let length = reader.varint(true)?;
        let all = Self(Reader(reader.take(length as usize)?));
        let mut rest = all.0;
        while !rest.0.is_empty() {
            read_one(&mut rest)?;
        }
        all.check(packet).and(Ok(all))
    }
}

impl<'a> Properties<'a> for Received<'a> {
    fn each(mut self) -> impl Iterator<Item = Property<'a>> {
        core::iter::from_fn(move || read_one(&mut self.0).ok())
    }
}

fn read_one<'a>(reader: &mut Reader<'a>) -> Result<Property<'a>, Fault> {
    let id = reader.byte()?;
    let kind = KINDS.iter().find(|kind| kind.id == id).ok_or(Fault::malformed("an unknown property"))?;
    let value = match kind.form {
        Form::Fixed(width) => Value::Number(reader.number(width)?),
        Form::Varint => Value::Number(reader.varint(true)?),
        Form::Text => Value::Bytes(reader.string()?.into()),
        Form::Binary => Value::Bytes(reader.binary()?.into()),
        Form::Pair => Value::Pair(reader.string()?.into(), reader.string()?.into()),
    };
    Ok(Property { kind, value })
}
