//! The places in which MQTT itself carries secrets, in whole packets and in broken ones.

use std::ops::Range;

use bytes::Bytes;

use crate::model::{CaseResult, Happening};
use crate::wire::{self, Connect, FlawKind, Kind, PropertyValue, Version};

/// Blanks passwords and authentication data in the case's packets, and returns them.
pub fn hide_credentials(case: &mut CaseResult) -> Vec<Bytes> {
    let mut found = Vec::new();
    let mut spilled = Vec::new();
    for event in &mut case.timeline {
        let (Happening::Packet { connection, from, frame } | Happening::Fragment { connection, from, frame }) =
            &mut event.what
        else {
            continue;
        };
        let link = case.connections.get(*connection);
        if spilled.contains(&(*connection, *from)) {
            frame.bytes = vec![b'*'; frame.bytes.len()].into();
            continue;
        }
        let places = secret_places(&frame.bytes, link.map_or(Version::V5, |link| link.mqtt));
        found.extend(places.whole.iter().map(|range| frame.bytes.slice(range.clone())));
        if places.spills && link.is_some_and(|link| link.subject == Some(*from)) {
            spilled.push((*connection, *from));
        }
        blank(&mut frame.bytes, places.whole.into_iter().chain(places.suspect).collect());
    }
    found
}

/// Blanks the password and authentication data of one packet.
pub fn hide_secrets_in(frame: &mut Bytes, version: Version) {
    let places = secret_places(frame, version);
    blank(frame, places.whole.into_iter().chain(places.suspect).collect());
}

/// The password and authentication data of one packet. Quick, since every observed packet is asked.
pub fn credentials_of(frame: &Bytes, version: Version) -> Vec<Bytes> {
    if !may_hold_credentials(frame) {
        return Vec::new();
    }
    let packet = wire::decode(frame, version).packet;
    let data = packet.properties.iter().flat_map(|list| list.all(wire::property::AUTH_DATA));
    let data =
        data.filter_map(|value| if let PropertyValue::Bytes(data) = value { Some(data) } else { None });
    packet.connect().and_then(|connect| connect.password.as_ref()).into_iter().chain(data).cloned().collect()
}

fn may_hold_credentials(frame: &[u8]) -> bool {
    matches!(
        frame.first().map(|&first| Kind::of_first_byte(first)),
        Some(Kind::Connect | Kind::Connack | Kind::Auth)
    )
}

#[derive(Default)]
struct Places {
    whole: Vec<Range<usize>>,
    /// The unreadable end of a broken packet, in which a secret may lie.
    suspect: Option<Range<usize>>,
    /// A CONNECT ended before its password, which then follows outside any packet.
    spills: bool,
}

fn secret_places(frame: &Bytes, version: Version) -> Places {
    let mut places = Places::default();
    let kind = frame.first().map(|&first| Kind::of_first_byte(first));
    if !may_hold_credentials(frame) {
        return places;
    }
    let decoded = wire::decode(frame, version);
    let has_password = decoded.packet.connect().is_some_and(|connect| connect.has(Connect::PASSWORD));
    let has_auth = (decoded.packet.properties.iter()).any(|list| {
        [wire::property::AUTH_METHOD, wire::property::AUTH_DATA].iter().any(|&id| list.all(id).count() > 0)
    });
    if !has_password && !has_auth && decoded.flaw.is_none() {
        return places;
    }
    let fields = wire::explain(frame, version).fields;
    let flags_read = fields.iter().any(|field| field.name == "connect_flags");
    let flaw = decoded.flaw.map(|flaw| (flaw.kind, flaw.field));
    let in_properties = flaw.is_some_and(|(_, field)| field == "properties");
    let may_hold_secret = has_password
        || has_auth
        || kind == Some(Kind::Auth)
        || kind == Some(Kind::Connect) && (!flags_read || in_properties);
    for field in fields {
        match field.name.as_str() {
            "password.value" | "properties.auth_data.value" => places.whole.push(field.range),
            // It begins with the length that does not fit, which is the evidence.
            "unreadable" if may_hold_secret => {
                let length = if matches!(flaw, Some((FlawKind::EndlessVarint, _))) { 4 } else { 2 };
                places.suspect = Some(field.range.start + length..field.range.end);
            }
            "trailing" if kind == Some(Kind::Connect) => places.suspect = Some(field.range),
            _ => {}
        }
    }
    places.spills = has_password && matches!(flaw, Some((FlawKind::Missing | FlawKind::Truncated, _)));
    places
}

/// Keeps the length, so that the packet still decodes.
pub fn blank(bytes: &mut Bytes, ranges: Vec<Range<usize>>) {
    if !ranges.is_empty() {
        let mut copy = bytes.to_vec();
        ranges.into_iter().filter(|range| !range.is_empty()).for_each(|range| copy[range].fill(b'*'));
        *bytes = copy.into();
    }
}
