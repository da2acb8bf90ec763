//! Bytes to fields. Only what makes a frame unreadable is a flaw here; forbidden values are the monitor's to name.

use std::fmt;
use std::ops::Range;

use bytes::Bytes;

use super::field::{Cursor, Field};
use super::packet::{Body, Connect, Kind, Packet, Subscription, Version, Will};
use super::property::{self, Properties, PropertyValue, Type};
use super::reason;
use super::value::quoted;

#[derive(Clone, Debug)]
pub struct Decoded {
    /// After a flaw, the fields before it.
    pub packet: Packet,
    pub flaw: Option<Flaw>,
    /// The first variable-length number that takes more bytes than it needs.
    pub padded: Option<Range<usize>>,
    /// Filled by `explain` only.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    pub kind: FlawKind,
    pub field: &'static str,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlawKind {
    /// The packet ends where this field should begin.
    Missing,
    /// The packet, or its property list, ends inside this field.
    Truncated,
    EndlessVarint,
    UnknownProperty(u8),
    /// Bytes follow the last field.
    Trailing,
    /// The frame is not as long as it declares. A `Framer` never yields such a one; a trimmed or pasted one can be.
    WrongLength {
        declared: usize,
        present: usize,
    },
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = self.field;
        match self.kind {
            FlawKind::Missing => write!(f, "the packet ends before its {field}"),
            FlawKind::Truncated => write!(f, "{field} runs past the end"),
            FlawKind::EndlessVarint => write!(f, "{field} runs past four bytes"),
            FlawKind::UnknownProperty(id) => write!(f, "there is no property {id:#04x}"),
            FlawKind::Trailing => write!(f, "{} bytes follow the last field", self.range.len()),
            FlawKind::WrongLength { declared, present } => {
                write!(f, "the remaining length is {declared}, but {present} bytes follow")
            }
        }
    }
}

/// A CONNECT names its own version, so `version` is not used for it.
pub fn decode(frame: &Bytes, version: Version) -> Decoded {
    read(frame, version, false)
}

/// As `decode`, and lists each field with its bytes.
pub fn explain(frame: &Bytes, version: Version) -> Decoded {
    read(frame, version, true)
}

fn read(frame: &Bytes, version: Version, explain: bool) -> Decoded {
    let first = frame.first().copied().unwrap_or(0);
    let kind = Kind::of_first_byte(first);
    let packet = Packet { flags: first & 0x0f, id: None, code: None, ..Packet::new(kind, Version::V311) };
    let mut reader = Reader { cursor: Cursor::new(frame, explain), version, packet };
    let flaw = reader.frame().err();
    let Reader { mut cursor, packet, .. } = reader;
    if let Some(fields) = &cursor.fields {
        cursor.at = fields.iter().map(|field| field.range.end).max().unwrap_or(0);
        cursor.end = frame.len();
        cursor.rest("unreadable");
    }
    Decoded { packet, flaw, padded: cursor.padded, fields: cursor.fields.unwrap_or_default() }
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    version: Version,
    packet: Packet,
}

impl Reader<'_> {
    fn frame(&mut self) -> Result<(), Flaw> {
        let kind = self.packet.kind;
        self.cursor.byte("header", |_| kind.to_string())?;
        self.cursor.note_bits(match kind {
            Kind::Publish => {
                &[("type", 0xf0), ("dup", Packet::DUP), ("qos", Packet::QOS), ("retain", Packet::RETAIN)]
            }
            _ => &[("type", 0xf0), ("flags", 0x0f)],
        });
        let declared = self.cursor.length("length")?;
        let (start, present) = (self.cursor.at, self.cursor.end - self.cursor.at);
        self.cursor.end = start + declared.min(present);
        let body = self.body();
        if declared != present {
            return Err(Flaw {
                kind: FlawKind::WrongLength { declared, present },
                field: "length",
                range: 1..start,
            });
        }
        body?;
        let range = self.cursor.at..self.cursor.end;
        self.packet.trailing = self.cursor.rest("trailing");
        if range.is_empty() {
            Ok(())
        } else {
            Err(Flaw { kind: FlawKind::Trailing, field: "trailing", range })
        }
    }

    fn body(&mut self) -> Result<(), Flaw> {
        let kind = self.packet.kind;
        if kind.always_has_id() {
            self.packet.id = Some(self.cursor.two_bytes("id")?);
        }
        match kind {
            Kind::Connect => {
                let mut connect = Box::<Connect>::default();
                let outcome = self.connect(&mut connect);
                self.packet.body = Body::Connect(connect);
                outcome
            }
            Kind::Connack => self.connack(),
            Kind::Publish => self.publish(),
            Kind::Subscribe | Kind::Unsubscribe | Kind::Suback | Kind::Unsuback => self.list(),
            Kind::Reserved | Kind::Pingreq | Kind::Pingresp => Ok(()),
            _ if self.version == Version::V311 || self.cursor.is_done() => Ok(()),
            _ => {
                self.packet.code = Some(self.code("code")?);
                if self.cursor.is_done() { Ok(()) } else { self.own_properties() }
            }
        }
    }

    fn code(&mut self, name: &'static str) -> Result<u8, Flaw> {
        let (version, kind) = (self.version, self.packet.kind);
        self.cursor.byte(name, |code| {
            format!("{code:#04x}, {}", reason::name(version, kind, code).unwrap_or("undefined"))
        })
    }

    fn connect(&mut self, connect: &mut Connect) -> Result<(), Flaw> {
        connect.protocol = self.cursor.string("protocol")?;
        connect.level = self.cursor.byte("level", |level| match level {
            3 => "3, legacy MQTT 3.1".into(),
            4 => "4, MQTT 3.1.1".into(),
            5 => "5, MQTT 5.0".into(),
            other => other.to_string(),
        })?;
        self.version = connect.version();
        connect.flags = self.cursor.byte("connect_flags", |flags| format!("{flags:#010b}"))?;
        self.cursor.note_bits(&[
            ("user_flag", Connect::USER),
            ("password_flag", Connect::PASSWORD),
            ("will.retain", Connect::WILL_RETAIN),
            ("will.qos", Connect::WILL_QOS),
            ("will_flag", Connect::WILL),
            ("clean", Connect::CLEAN),
            ("reserved", Connect::RESERVED),
        ]);
        connect.keepalive = self.cursor.two_bytes("keepalive")?;
        self.own_properties()?;
        connect.client_id = Some(self.cursor.string("client_id")?);
        if connect.has(Connect::WILL) {
            let will = connect.will.insert(Will::default());
            if self.version == Version::V5 {
                properties(&mut self.cursor, will.properties.insert(Properties::default()), true)?;
            }
            will.topic = self.cursor.string("will.topic")?;
            will.payload = self.cursor.string("will.payload")?;
        }
        if connect.has(Connect::USER) {
            connect.user = Some(self.cursor.string("user")?);
        }
        if connect.has(Connect::PASSWORD) {
            connect.password = Some(self.cursor.string("password")?);
        }
        Ok(())
    }

    fn connack(&mut self) -> Result<(), Flaw> {
        self.packet.body =
            Body::Connack { flags: self.cursor.byte("ack_flags", |flags| format!("{flags:#010b}"))? };
        self.cursor.note_bits(&[("reserved", 0xfe), ("session_present", 0x01)]);
        // A broker without 5.0 refuses a 5.0 CONNECT in its own format.
        if self.cursor.end - self.cursor.at == 1 && self.cursor.peek() == Some(0x01) {
            self.version = Version::V311;
        }
        self.packet.code = Some(self.code("code")?);
        self.own_properties()
    }

    fn publish(&mut self) -> Result<(), Flaw> {
        let topic = self.cursor.string("topic")?;
        self.packet.body = Body::Publish { topic: topic.clone(), payload: Bytes::new() };
        if self.packet.qos() > 0 {
            self.packet.id = Some(self.cursor.two_bytes("id")?);
        }
        self.own_properties()?;
        self.packet.body = Body::Publish { topic, payload: self.cursor.rest("payload") };
        Ok(())
    }

    fn list(&mut self) -> Result<(), Flaw> {
        self.own_properties()?;
        if self.packet.kind == Kind::Unsuback && self.version == Version::V311 {
            return Ok(());
        }
        while !self.cursor.is_done() {
            match &mut self.packet.body {
                Body::Subscribe(subscriptions) => {
                    subscriptions.push(subscription(&mut self.cursor, self.version)?)
                }
                Body::Unsubscribe(filters) => filters.push(self.cursor.string("filter")?),
                _ => {
                    let code = self.code("code")?;
                    if let Body::Codes(codes) = &mut self.packet.body {
                        codes.push(code);
                    }
                }
            }
        }
        Ok(())
    }

    fn own_properties(&mut self) -> Result<(), Flaw> {
        match self.version {
            Version::V311 => Ok(()),
            Version::V5 => {
                properties(&mut self.cursor, self.packet.properties.insert(Properties::default()), false)
            }
        }
    }
}

fn subscription(cursor: &mut Cursor, version: Version) -> Result<Subscription, Flaw> {
    let filter = cursor.string("filter")?;
    let options = cursor.byte("options", |options| format!("{options:#010b}"))?;
    cursor.note_bits(match version {
        Version::V311 => &[("reserved", 0xfc), ("qos", Subscription::QOS)],
        Version::V5 => &[
            ("reserved", 0xc0),
            ("retain_handling", Subscription::RETAIN_HANDLING),
            ("retain_as_published", Subscription::RETAIN_AS_PUBLISHED),
            ("no_local", Subscription::NO_LOCAL),
            ("qos", Subscription::QOS),
        ],
    });
    Ok(Subscription { filter, options })
}

fn properties(cursor: &mut Cursor, list: &mut Properties, of_will: bool) -> Result<(), Flaw> {
    let (prefix, length_name) = if of_will {
        ("will.properties", "will.properties_length")
    } else {
        ("properties", "properties_length")
    };
    let start = cursor.at;
    let length = cursor.length(length_name)?;
    let packet_end = cursor.end;
    if cursor.at + length > packet_end {
        return Err(Flaw { kind: FlawKind::Truncated, field: prefix, range: start..cursor.at });
    }
    cursor.end = cursor.at + length;
    while !cursor.is_done() {
        let start = cursor.at;
        let id = cursor.number(prefix, 1)? as u8;
        let unknown = Flaw { kind: FlawKind::UnknownProperty(id), field: prefix, range: start..start + 1 };
        let definition = property::by_id(id).ok_or(unknown)?;
        let value = match definition.value_type {
            Type::Byte => PropertyValue::Number(cursor.number(prefix, 1)?),
            Type::TwoBytes => PropertyValue::Number(cursor.number(prefix, 2)?),
            Type::FourBytes => PropertyValue::Number(cursor.number(prefix, 4)?),
            Type::Varint => PropertyValue::Number(cursor.varint(prefix)?),
            Type::Text | Type::Binary => PropertyValue::Bytes(cursor.prefixed(prefix)?),
            Type::Pair => PropertyValue::Pair(cursor.prefixed(prefix)?, cursor.prefixed(prefix)?),
        };
        if cursor.fields.is_some() {
            note_property(cursor, &format!("{prefix}.{}", definition.name), start, &value);
        }
        list.push(id, value);
    }
    cursor.end = packet_end;
    Ok(())
}

fn note_property(cursor: &mut Cursor, name: &str, start: usize, value: &PropertyValue) {
    match value {
        PropertyValue::Number(number) => cursor.note(name, start, || number.to_string()),
        PropertyValue::Bytes(bytes) | PropertyValue::Raw(bytes) => {
            cursor.note(name, start, || quoted(bytes));
            cursor.note_string_parts(name, start + 1, bytes);
        }
        PropertyValue::Pair(key, text) => {
            cursor.note(name, start, || format!("{} = {}", quoted(key), quoted(text)));
            cursor.note_string_parts(&format!("{name}.key"), start + 1, key);
            cursor.note_string_parts(name, start + 3 + key.len(), text);
        }
    }
}
