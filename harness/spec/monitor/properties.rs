//! The rules for 5.0 properties: where each may stand, how often, and with what value.

use super::checks::Check::*;
use super::judge::{Judge, Place};
use super::{has_property, text};
use crate::wire::property::{self, Definition, Type};
use crate::wire::{Kind, Packet, Properties, PropertyValue, Side};

pub fn of_packet(judge: &mut Judge, packet: &Packet) {
    if let Some(properties) = &packet.properties {
        list(judge, properties, Some(packet.kind));
    }
    let (check, forbidden) = match (packet.kind, judge.by) {
        (Kind::Publish, Side::Client) => (NoSubscriptionId, property::SUBSCRIPTION_ID),
        (Kind::Disconnect, Side::Server) => (NoExpiryFromServer, property::SESSION_EXPIRY),
        (Kind::Connect, _) if !has_property(packet, property::AUTH_METHOD) => {
            (AuthDataNeedsMethod, property::AUTH_DATA)
        }
        _ => return,
    };
    judge.require(!has_property(packet, forbidden), &[check], Place::Property(forbidden), || {
        format!("it has {}", property::by_id(forbidden).map_or("", |definition| definition.name))
    });
}

pub fn of_will(judge: &mut Judge, properties: &Properties) {
    list(judge, properties, None);
}

pub fn utf8_payload(judge: &mut Judge, payload: &[u8], field: &str) {
    if let Err(error) = std::str::from_utf8(payload) {
        judge.broken(&[PayloadFormat], Place::Field(field), || {
            format!("{field} is UTF-8 up to byte {}", error.valid_up_to())
        });
    }
}

/// `owner` is None for a will.
fn list(judge: &mut Judge, properties: &Properties, owner: Option<Kind>) {
    if properties.0.is_empty() {
        judge.held(&[PropertyLength]);
    }
    let mut earlier = 0u64;
    for entry in &properties.0 {
        let Some(definition) = property::by_id(entry.id) else { continue };
        let (name, place) = (definition.name, Place::Property(entry.id));
        let allowed = owner.map_or(definition.in_will, |kind| definition.packets.contains(&kind));
        if !allowed {
            let whose = if owner.is_some() { "it" } else { "its will" };
            judge.broken(&[PropertyAllowed], place, || format!("{whose} has {name}"));
            continue;
        }
        let once = match (entry.id, owner) {
            (property::USER, _) | (property::SUBSCRIPTION_ID, Some(Kind::Publish)) => None,
            // The standard forbids repeating these two in a will, but forgets to for PUBLISH.
            (property::PAYLOAD_FORMAT | property::MESSAGE_EXPIRY, Some(_)) => Some(PropertyOnceAdvised),
            _ => Some(PropertyOnce),
        };
        if let Some(check) = once.filter(|_| earlier & 1 << entry.id != 0) {
            judge.broken(&[check], place, || format!("{name} more than once"));
        }
        earlier |= 1 << entry.id;
        value(judge, definition, &entry.value);
    }
}

fn value(judge: &mut Judge, definition: &Definition, value: &PropertyValue) {
    let name = definition.name;
    match (value, definition.id) {
        (&PropertyValue::Number(number), id) => {
            let (check, in_range) = match id {
                property::TOPIC_ALIAS => (AliasNotZero, number > 0),
                property::RECEIVE_MAXIMUM | property::MAXIMUM_PACKET_SIZE | property::SUBSCRIPTION_ID => {
                    (PropertyRange, number > 0)
                }
                _ => (PropertyRange, definition.value_type != Type::Byte || number <= 1),
            };
            judge.require(in_range, &[check], Place::Property(id), || format!("{name} {number}"));
        }
        // A broker has to pass on a response topic unchanged, and nothing tells it to refuse an empty one.
        (PropertyValue::Bytes(topic), property::RESPONSE_TOPIC)
            if !topic.is_empty() || judge.by == Side::Client =>
        {
            text::topic_name(judge, name, topic, ResponseTopicText, &[NoWildcard, ResponseWildcard]);
        }
        (PropertyValue::Bytes(bytes), property::CONTENT_TYPE) => {
            text::string(judge, name, bytes, &[ContentTypeText])
        }
        (PropertyValue::Bytes(bytes), _) if definition.value_type == Type::Text => {
            text::string(judge, name, bytes, &[])
        }
        (PropertyValue::Pair(key, bytes), _) => {
            text::string(judge, "user property name", key, &[PairText]);
            text::string(judge, "user property value", bytes, &[PairText]);
        }
        (PropertyValue::Bytes(_) | PropertyValue::Raw(_), _) => {}
    }
}
