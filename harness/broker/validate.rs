//! What is wrong with a client's packet in itself, whatever the state of its connection.

use super::refusal::{
    BAD_ALIAS, FAILURE, MALFORMED, NO_SUBSCRIBERS, PROTOCOL_ERROR, Refusal, SUCCESS, require,
};
use crate::wire::property::{self, Type};
use crate::wire::{
    Body, Connect, Decoded, Kind, Packet, Properties, PropertyValue, Subscription, Version, reason,
};

/// A topic filter, with the share name split off.
pub struct Filter<'a> {
    pub share: Option<&'a str>,
    pub pattern: &'a str,
}

pub fn packet(decoded: &Decoded, version: Version) -> Result<(), Refusal> {
    let packet = &decoded.packet;
    let exists = packet.kind != Kind::Reserved && (packet.kind != Kind::Auth || version == Version::V5);
    require(exists, MALFORMED, "the packet type is reserved")?;
    let flags_fit = packet.kind == Kind::Publish || packet.flags == packet.kind.fixed_flags();
    require(flags_fit, MALFORMED, "the reserved header flags are wrong")?;
    require(packet.qos() < 3, MALFORMED, "there is no QoS 3")?;
    require(decoded.flaw.is_none(), MALFORMED, "the fields do not fit the packet")?;
    require(decoded.padded.is_none() || version == Version::V311, MALFORMED, "a length has spare bytes")?;
    require(packet.id != Some(0), PROTOCOL_ERROR, "the packet id is 0")?;
    let code_fits = packet.code.is_none_or(|code| is_client_code(packet.kind, code));
    require(code_fits, PROTOCOL_ERROR, "a client cannot send that reason code here")?;
    packet.properties.iter().try_for_each(|list| properties(list, Some(packet.kind)))?;
    match &packet.body {
        Body::Connect(fields) => connect(fields, version),
        Body::Publish { topic, .. } => publish(packet, topic),
        Body::Subscribe(list) => {
            require(!list.is_empty(), PROTOCOL_ERROR, "there is no filter")?;
            list.iter().try_for_each(|entry| subscription(entry, version))
        }
        Body::Unsubscribe(list) => {
            require(!list.is_empty(), PROTOCOL_ERROR, "there is no filter")?;
            list.iter().try_for_each(|entry| filter(text(entry)?, version).map(drop))
        }
        _ => Ok(()),
    }
}

pub fn text(bytes: &[u8]) -> Result<&str, Refusal> {
    let text =
        str::from_utf8(bytes).map_err(|_| Refusal { code: MALFORMED, why: "a string is not UTF-8" })?;
    require(!text.contains('\0'), MALFORMED, "a string holds U+0000")?;
    Ok(text)
}

pub fn filter(text: &str, version: Version) -> Result<Filter<'_>, Refusal> {
    let mut filter = Filter { share: None, pattern: text };
    if let Some(rest) = text.strip_prefix("$share/").filter(|_| version == Version::V5) {
        let (share, pattern) = rest.split_once('/').unwrap_or((rest, ""));
        require(!share.is_empty() && !has_wildcard(share), MALFORMED, "the share name is not valid")?;
        filter = Filter { share: Some(share), pattern };
    }
    require(!filter.pattern.is_empty(), MALFORMED, "the filter is empty")?;
    let mut levels = filter.pattern.rsplit('/').enumerate();
    let placed =
        levels.all(|(back, level)| level == "+" || (level == "#" && back == 0) || !has_wildcard(level));
    require(placed, MALFORMED, "a wildcard is out of place")?;
    Ok(filter)
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['+', '#'])
}

fn topic_name(bytes: &[u8]) -> Result<(), Refusal> {
    require(!bytes.is_empty(), PROTOCOL_ERROR, "a topic name is empty")?;
    require(!has_wildcard(text(bytes)?), PROTOCOL_ERROR, "a topic name holds a wildcard")
}

fn is_client_code(kind: Kind, code: u8) -> bool {
    let of_server = match kind {
        Kind::Disconnect => !matches!(code, SUCCESS | 0x04 | FAILURE..=0x83 | 0x8c | 0x90 | 0x93..=0x99),
        Kind::Auth => code == SUCCESS,
        _ => code == NO_SUBSCRIBERS,
    };
    reason::name(Version::V5, kind, code).is_some() && !of_server
}

fn connect(connect: &Connect, version: Version) -> Result<(), Refusal> {
    require(!connect.has(Connect::RESERVED), MALFORMED, "the reserved CONNECT flag is set")?;
    require(connect.will_qos() < 3, MALFORMED, "there is no will QoS 3")?;
    let stray = !connect.has(Connect::WILL) && connect.has(Connect::WILL_QOS | Connect::WILL_RETAIN);
    require(!stray, MALFORMED, "will flags are set without a will")?;
    let lone_password = connect.has(Connect::PASSWORD) && !connect.has(Connect::USER);
    require(!lone_password || version == Version::V5, MALFORMED, "there is a password without a user")?;
    connect.client_id.iter().chain(&connect.user).try_for_each(|field| text(field).map(drop))?;
    let Some(will) = &connect.will else { return Ok(()) };
    topic_name(&will.topic)?;
    will.properties.iter().try_for_each(|list| properties(list, None))
}

fn publish(packet: &Packet, topic: &[u8]) -> Result<(), Refusal> {
    require(!packet.dup() || packet.qos() > 0, MALFORMED, "DUP is set at QoS 0")?;
    let identified = packet.number(property::SUBSCRIPTION_ID).is_some();
    require(!identified, PROTOCOL_ERROR, "a client's PUBLISH has a subscription identifier")?;
    let aliased = topic.is_empty() && packet.number(property::TOPIC_ALIAS).is_some();
    if aliased { Ok(()) } else { topic_name(topic) }
}

fn subscription(entry: &Subscription, version: Version) -> Result<(), Refusal> {
    let reserved = if version == Version::V5 { 0xc0 } else { 0xfc };
    require(entry.options & reserved == 0, MALFORMED, "a reserved subscription option is set")?;
    require(entry.qos() < 3, PROTOCOL_ERROR, "there is no QoS 3")?;
    require(entry.retain_handling() < 3, PROTOCOL_ERROR, "there is no retain handling 3")?;
    let shared = filter(text(&entry.filter)?, version)?.share.is_some();
    let no_local = entry.options & Subscription::NO_LOCAL != 0;
    require(!(shared && no_local), PROTOCOL_ERROR, "a shared subscription has No Local")
}

/// `of` is the type of the packet, or None for a will.
fn properties(list: &Properties, of: Option<Kind>) -> Result<(), Refusal> {
    let mut seen = [false; 256];
    for entry in &list.0 {
        let definition = property::by_id(entry.id)
            .filter(|known| of.map_or(known.in_will, |kind| known.packets.contains(&kind)))
            .ok_or(Refusal { code: MALFORMED, why: "a property does not belong in this packet" })?;
        let repeated = std::mem::replace(&mut seen[usize::from(entry.id)], true);
        require(!repeated || entry.id == property::USER, PROTOCOL_ERROR, "a property is repeated")?;
        match &entry.value {
            PropertyValue::Number(number) => number_property(entry.id, definition.value_type, *number)?,
            PropertyValue::Bytes(topic) if entry.id == property::RESPONSE_TOPIC => topic_name(topic)?,
            PropertyValue::Bytes(bytes) if definition.value_type == Type::Text => text(bytes).map(drop)?,
            PropertyValue::Pair(key, value) => text(key).and(text(value)).map(drop)?,
            _ => {}
        }
    }
    let orphan = list.bytes(property::AUTH_DATA).is_some() && list.bytes(property::AUTH_METHOD).is_none();
    require(!orphan, PROTOCOL_ERROR, "there is authentication data without a method")
}

fn number_property(id: u8, value_type: Type, number: u32) -> Result<(), Refusal> {
    match id {
        property::TOPIC_ALIAS => require(number > 0, BAD_ALIAS, "the topic alias is 0"),
        property::RECEIVE_MAXIMUM | property::MAXIMUM_PACKET_SIZE | property::SUBSCRIPTION_ID => {
            require(number > 0, PROTOCOL_ERROR, "a property that cannot be 0 is")
        }
        _ => require(value_type != Type::Byte || number < 2, PROTOCOL_ERROR, "a flag is neither 0 nor 1"),
    }
}
