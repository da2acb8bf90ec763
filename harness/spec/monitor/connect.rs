//! The form of CONNECT.

use super::checks::Check::{self, *};
use super::judge::{Judge, Place};
use super::{form, properties, text};
use crate::wire::{Connect, Decoded, Flaw, FlawKind, Packet, Side, Version, property, quoted};

const FLAGS: Place = Place::Field("connect_flags");

pub fn is_standard(connect: &Connect) -> bool {
    connect.protocol == "MQTT" && matches!(connect.level, 4 | 5)
}

/// Legacy 3.1, or a bridge, which sets bit 7 of the level. Neither claims to follow the standards.
pub fn is_dialect(connect: &Connect) -> bool {
    matches!((&connect.protocol[..], connect.level), (b"MQIsdp", 3 | 0x83) | (b"MQTT", 0x84 | 0x85))
}

pub fn names_the_protocol(judge: &mut Judge, connect: &Connect, decoded: &Decoded) -> bool {
    if decoded.flaw.as_ref().is_some_and(|flaw| matches!(flaw.field, "protocol" | "level")) {
        return form::readable(judge, decoded);
    }
    judge.require(connect.protocol == "MQTT", &[ProtocolName], Place::Field("protocol"), || {
        format!("protocol {}", quoted(&connect.protocol))
    }) && judge.require(is_standard(connect), &[ProtocolLevel], Place::Field("level"), || {
        format!("level {}", connect.level)
    })
}

/// Each rule about the flags that applies, and whether it holds.
fn flag_rules(connect: &Connect) -> impl Iterator<Item = (Check, bool)> {
    let will = connect.has(Connect::WILL);
    [
        Some((ConnectReserved, !connect.has(Connect::RESERVED))),
        will.then(|| (WillQos, connect.will_qos() < 3)),
        (!will).then(|| (NoWillQos, connect.will_qos() == 0)),
        (!will).then(|| (NoWillRetain, !connect.has(Connect::WILL_RETAIN))),
        (!connect.has(Connect::USER)).then(|| (PasswordNeedsUser, !connect.has(Connect::PASSWORD))),
    ]
    .into_iter()
    .flatten()
}

pub fn has_impossible_flags(connect: &Connect, version: Version) -> bool {
    flag_rules(connect).any(|(check, holds)| !holds && check.binds(version, Side::Client))
}

pub fn judge(judge: &mut Judge, connect: &Connect) {
    for (check, holds) in flag_rules(connect) {
        judge.require(holds, &[check], FLAGS, || format!("connect flags {:#010b}", connect.flags));
    }
    // The packet was readable, so its fields are those that its flags announce.
    judge.held(&[
        ClientIdPresent,
        if connect.has(Connect::WILL) { WillPresent } else { WillAbsent },
        if connect.has(Connect::USER) { UserPresent } else { UserAbsent },
        if connect.has(Connect::PASSWORD) { PasswordPresent } else { PasswordAbsent },
    ]);

    let client_id = connect.client_id.as_deref().unwrap_or_default();
    text::string(judge, "client id", client_id, &[ClientIdText]);
    if client_id.is_empty() {
        judge.require(connect.has(Connect::CLEAN), &[EmptyIdIsClean], FLAGS, || "clean session 0".into());
    }
    if let Some(will) = &connect.will {
        text::topic_name(judge, "will topic", &will.topic, WillTopicText, &[NoWildcard]);
        if let Some(list) = &will.properties {
            properties::of_will(judge, list);
            if list.number(property::PAYLOAD_FORMAT) == Some(1) {
                properties::utf8_payload(judge, &will.payload, "will.payload");
            }
        }
    }
    if let Some(user) = &connect.user {
        text::string(judge, "user name", user, &[UserText]);
    }
}

/// The statement that a CONNECT with too few or too many fields breaks.
pub fn blame(packet: &Packet, flaw: &Flaw) -> Option<Check> {
    let connect = packet.connect()?;
    let (will, user, password) =
        (connect.has(Connect::WILL), connect.has(Connect::USER), connect.has(Connect::PASSWORD));
    match (flaw.kind, flaw.field) {
        (FlawKind::Missing, "client_id") => Some(ClientIdPresent),
        (FlawKind::Missing, "user") => Some(UserPresent),
        (FlawKind::Missing, "password") => Some(PasswordPresent),
        (FlawKind::Missing, field) if field.starts_with("will.") => Some(WillPresent),
        (FlawKind::Trailing, _) => Some(match count_strings(&packet.trailing)? {
            1 if !user => UserAbsent,
            1 if !password => PasswordAbsent,
            2 if !will && (user || password) => WillAbsent,
            _ => OnlyFlaggedFields,
        }),
        _ => None,
    }
}

/// None unless the bytes are nothing but length-prefixed fields.
fn count_strings(mut bytes: &[u8]) -> Option<usize> {
    let mut count = 0;
    while !bytes.is_empty() {
        let (length, rest) = bytes.split_first_chunk()?;
        bytes = rest.get(u16::from_be_bytes(*length).into()..)?;
        count += 1;
    }
    Some(count)
}
