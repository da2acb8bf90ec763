//! A case's packets with all that may legally vary taken out: what snapshots hold and diffs compare.

use std::collections::HashMap;

use bytes::Bytes;
use itertools::Itertools;
use serde_json::Value;

use super::steady::Steady;
use super::trim::{PAYLOAD_START, WHOLE_JSON, digest};
use crate::model::text::{natural_order, printable};
use crate::model::{CaseResult, Cue, Frame, Happening, Mask};
use crate::wire::{self, Body, Field, Kind, Packet, Side, Version};

/// Stands for bytes that are left out.
const VARIES: &str = "..";
/// Packets after these, in one direction, are only counted.
const MOST_PACKETS: usize = 100;

/// One direction of one connection.
pub struct Stream {
    pub connection: String,
    pub from: Side,
    pub by_subject: bool,
    pub packets: Vec<NormalisedPacket>,
    pub further_packets: usize,
}

/// A normalised packet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NormalisedPacket {
    /// Its type, and a PUBLISH's topic.
    pub name: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub hex: String,
    pub value: String,
    /// For a byte of flags, each group of bits and its value.
    pub bits: Vec<(String, String)>,
}

impl Part {
    fn hidden(name: &str, value: impl Into<String>) -> Self {
        Self { name: name.to_owned(), hex: VARIES.into(), value: value.into(), bits: Vec::new() }
    }

    pub fn is_length(&self) -> bool {
        self.name == "length" || self.name.ends_with("properties_length")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Json {
    /// A short payload that is not masked is shown as its bytes.
    WhereNeeded,
    ByField,
}

pub fn streams(case: &CaseResult, more_masks: &[Mask], json: Json) -> Vec<Stream> {
    steady_streams(case, more_masks, json, None)
}

pub fn steady_streams(
    case: &CaseResult,
    more_masks: &[Mask],
    json: Json,
    steady: Option<Steady>,
) -> Vec<Stream> {
    let ns = &case.normalise.ns;
    let mut normaliser = Normaliser {
        names: if ns.is_empty() { Vec::new() } else { vec![(ns.clone().into(), "$ns")] },
        masks: (case.normalise.masks.iter().chain(more_masks))
            .map(|mask| Mask { topic: mask.topic.replace("$ns", ns), json: mask.json.clone() })
            .collect(),
        json,
        steady,
        ids: HashMap::new(),
    };
    let mut streams: Vec<Stream> = (case.connections.iter().cartesian_product([Side::Client, Side::Server]))
        .map(|(link, from)| Stream {
            connection: link.name.clone(),
            from,
            by_subject: link.subject == Some(from),
            packets: Vec::new(),
            further_packets: 0,
        })
        .collect();
    let mut loose = vec![Vec::new(); streams.len()];
    let mut is_unfinished = false;
    for event in &case.timeline {
        // How much of a packet had come when the case ended is a matter of timing.
        if std::mem::replace(&mut is_unfinished, Cue::Unfinished.read(&event.what).is_some()) {
            continue;
        }
        let (Happening::Packet { connection, from, frame } | Happening::Fragment { connection, from, frame }) =
            &event.what
        else {
            continue;
        };
        let Some(link) = case.connections.get(*connection) else { continue };
        let at = 2 * connection + usize::from(*from == Side::Server);
        if matches!(event.what, Happening::Fragment { .. }) {
            loose[at].extend(frame.bytes.iter().take(PAYLOAD_START / 2));
        } else if matches!(frame.bytes[..], [0xc0 | 0xd0, 0]) {
            // How many pings there are is a matter of timing.
        } else if streams[at].packets.len() < MOST_PACKETS {
            let actor = link.name.split('#').next().unwrap_or_default();
            streams[at].packets.push(normaliser.shape(frame, link.mqtt, actor, *from));
        } else {
            streams[at].further_packets += 1;
        }
    }
    for (stream, mut bytes) in streams.iter_mut().zip(loose).filter(|(_, bytes)| !bytes.is_empty()) {
        // The cut may fall inside a generated name.
        let name_begins = |at: &usize| !ns.is_empty() && ns.as_bytes().starts_with(&bytes[*at..]);
        bytes.truncate((0..bytes.len()).find(name_begins).unwrap_or(bytes.len()));
        let part = Part { hex: normaliser.hex(&bytes), ..Part::hidden("no whole packet", "") };
        stream.packets.push(NormalisedPacket { name: "loose bytes".into(), parts: vec![part] });
    }
    streams.retain(|stream| !stream.packets.is_empty());
    streams.sort_by_cached_key(|stream| natural_order(&stream.connection));
    streams
}

/// The labels given to one side's packet ids.
#[derive(Default)]
struct Labels {
    by_id: HashMap<u16, usize>,
    /// The messages that await their acknowledgement, so that a resend is known even if it lacks DUP.
    in_flight: HashMap<u16, (Bytes, Bytes)>,
    given: usize,
}

struct Normaliser<'a> {
    /// Generated names, and what stands for each.
    names: Vec<(Bytes, &'static str)>,
    masks: Vec<Mask>,
    json: Json,
    steady: Option<Steady>,
    /// By actor and by the side that chose the id, so that a resend on a later connection keeps its label.
    ids: HashMap<(&'a str, Side), Labels>,
}

impl<'a> Normaliser<'a> {
    fn shape(&mut self, frame: &Frame, version: Version, actor: &'a str, from: Side) -> NormalisedPacket {
        let wire::Decoded { packet, fields, .. } = wire::explain(&frame.bytes, version);
        let is_cut = frame.bytes.len() < frame.length;
        let mut parts = Vec::new();
        let mut length_varies = false;
        for group in fields.chunk_by(|_, next| next.depth > 0) {
            let (field, name) = (&group[0], group[0].name.as_str());
            let bytes = &frame.bytes[field.range.clone()];
            match name {
                "id" if packet.id != Some(0) => {
                    let label = format!("#{}", self.label(&packet, actor, from));
                    parts.push(Part { hex: label.clone(), ..Part::hidden(name, label) });
                }
                "properties.assigned_client_id" if bytes.len() > 3 => {
                    self.names.push((Bytes::copy_from_slice(&bytes[3..]), "$assigned"));
                    parts.push(Part::hidden(name, "(varies)"));
                    length_varies = true;
                }
                "properties.message_expiry" if from == Side::Server => {
                    parts.push(Part::hidden(name, "(counts down)"))
                }
                "payload" | "will.payload" => {
                    length_varies |= self.payload(group, frame, &packet, &mut parts)
                }
                "unreadable" if is_cut => parts.push(Part::hidden("rest", "(not kept)")),
                _ if let Some(steady) = self.steady_name(group, &frame.bytes) => {
                    parts.push(steady);
                    length_varies = true;
                }
                _ => parts.push(self.part(group, &frame.bytes)),
            }
        }
        for part in parts.iter_mut().filter(|part| length_varies && part.is_length()) {
            *part = Part::hidden(&part.name, "");
        }
        let is_property = |part: &Part| part.name.contains("properties.");
        for properties in parts.chunk_by_mut(|a, b| is_property(a) && is_property(b)) {
            properties.sort_by(|a, b| a.name.cmp(&b.name));
        }
        let topic = parts.iter().find(|part| part.name == "topic").map(|topic| format!(" {}", topic.value));
        NormalisedPacket { name: format!("{}{}", packet.kind, topic.unwrap_or_default()), parts }
    }

    /// Each new use of an id gets the next label, whether or not the sender reuses ids.
    fn label(&mut self, packet: &Packet, actor: &'a str, from: Side) -> usize {
        let begins = matches!(packet.kind, Kind::Publish | Kind::Subscribe | Kind::Unsubscribe);
        let chooser = if begins || packet.kind == Kind::Pubrel { from } else { from.other() };
        let labels = self.ids.entry((actor, chooser)).or_default();
        let id = packet.id.unwrap_or_default();
        let mut is_resend = packet.dup();
        if let Body::Publish { topic, payload } = &packet.body {
            let message = (topic.clone(), payload.clone());
            is_resend |= labels.in_flight.insert(id, message.clone()) == Some(message);
        } else if matches!(packet.kind, Kind::Puback | Kind::Pubrec) {
            labels.in_flight.remove(&id);
        }
        if begins && !is_resend || !labels.by_id.contains_key(&id) {
            labels.given += 1;
            labels.by_id.insert(id, labels.given);
        }
        labels.by_id[&id]
    }

    fn part(&self, group: &[Field], frame: &[u8]) -> Part {
        let field = &group[0];
        let bytes = &frame[field.range.clone()];
        let texts = group.iter().filter(|inner| inner.name.ends_with(".value"));
        let mut texts: Vec<&[u8]> = texts.map(|inner| &frame[inner.range.clone()]).collect();
        if matches!(field.name.as_str(), "payload" | "trailing" | "unreadable") {
            texts.push(bytes);
        }
        let bits = group.iter().filter(|inner| inner.bits.is_some() && inner.name != "type");
        Part {
            name: field.name.clone(),
            hex: self.hex(bytes),
            value: match texts[..] {
                [] if field.name == "length" || field.name.ends_with("_length") => String::new(),
                // The number alone: a snapshot must outlast a change in how a code is worded.
                [] => field.meaning.split(',').next().unwrap_or_default().to_owned(),
                _ => texts.iter().map(|text| self.quote(text)).join(" = "),
            },
            bits: bits.map(|inner| (inner.name.clone(), inner.meaning.clone())).collect(),
        }
    }

    /// A topic, a filter or a client id that holds something that varies.
    fn steady_name(&self, group: &[Field], frame: &[u8]) -> Option<Part> {
        let (steady, name) = (self.steady?, &group[0].name);
        let is_name = ["topic", "filter", "client_id"].iter().any(|ending| name.ends_with(ending));
        let text = group.iter().find(|inner| is_name && inner.name.ends_with(".value"))?;
        let text = String::from_utf8(self.substitute(&frame[text.range.clone()])).ok()?;
        Some(Part::hidden(name, whole_quote(&steady.name(&text)?)))
    }

    /// Returns whether its length varies.
    fn payload(&self, group: &[Field], frame: &Frame, packet: &Packet, parts: &mut Vec<Part>) -> bool {
        let name = &group[0].name;
        let (topic, payload) = match &packet.body {
            Body::Publish { topic, payload } => (topic, payload),
            Body::Connect(connect) if let Some(will) = &connect.will => (&will.topic, &will.payload),
            _ => return false,
        };
        let masks: Vec<&Mask> =
            self.masks.iter().filter(|mask| wire::topic::matches(mask.topic.as_bytes(), topic)).collect();
        if masks.iter().any(|mask| mask.json.is_empty()) {
            parts.push(Part::hidden(name, "(masked)"));
            return true;
        }
        if packet.kind == Kind::Publish && frame.bytes.len() < frame.length {
            let length = frame.length - group[0].range.start;
            parts.push(Part::hidden(name, long(length, frame.payload_sha256.as_deref().unwrap_or_default())));
            return false;
        }
        let by_field = self.json == Json::ByField || !masks.is_empty() || payload.len() > PAYLOAD_START;
        let text = if payload.len() <= WHOLE_JSON { self.substitute(payload) } else { Vec::new() };
        if let Ok(mut object @ Value::Object(_)) = serde_json::from_slice(&text) {
            let varies = self.steady.is_some_and(|steady| steady.json("", &mut object));
            if by_field || varies {
                let masked: Vec<String> =
                    masks.iter().flat_map(|mask| &mask.json).map(|it| format!("{name}.{it}")).collect();
                leaves(name.clone(), &object, &masked, parts);
                return varies || !masks.is_empty();
            }
        } else if let Some(text) = self.steady.and_then(|steady| steady.text(str::from_utf8(&text).ok()?)) {
            parts.push(Part::hidden(name, whole_quote(&text)));
            return true;
        }
        parts.push(self.part(group, &frame.bytes));
        false
    }

    /// Each piece is a generated name's stand-in, or one byte.
    fn pieces<'b>(&'b self, mut bytes: &'b [u8]) -> impl Iterator<Item = Result<&'static str, u8>> + 'b {
        std::iter::from_fn(move || match self.names.iter().find(|(name, _)| bytes.starts_with(name)) {
            Some((name, stand_in)) => {
                bytes = &bytes[name.len()..];
                Some(Ok(*stand_in))
            }
            None => bytes.split_off_first().map(|&byte| Err(byte)),
        })
    }

    fn substitute(&self, bytes: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(bytes.len());
        for piece in self.pieces(bytes) {
            match piece {
                Ok(stand_in) => out.extend(stand_in.as_bytes()),
                Err(byte) => out.push(byte),
            }
        }
        out
    }

    fn hex(&self, bytes: &[u8]) -> String {
        // With room for a property's id and a string's length.
        if bytes.len() > PAYLOAD_START + 3 {
            return VARIES.into();
        }
        self.pieces(bytes).map(|piece| piece.map_or_else(|byte| format!("{byte:02x}"), Into::into)).join(" ")
    }

    fn quote(&self, bytes: &[u8]) -> String {
        match bytes.len() {
            ..=PAYLOAD_START => wire::quoted(&self.substitute(bytes)),
            // Pictures hold no names, and are not worth the search.
            length @ 0x10000.. => long(length, &digest(bytes)),
            length => long(length, &digest(&self.substitute(bytes))),
        }
    }
}

fn whole_quote(text: &str) -> String {
    match text.len() > 2 * PAYLOAD_START {
        true => long(text.len(), &digest(text.as_bytes())),
        false => format!("\"{}\"", printable(text)),
    }
}

fn long(length: usize, sha256: &str) -> String {
    format!("({length} bytes, SHA-256 {})", sha256.chars().take(12).format(""))
}

/// Lists a JSON value's fields by dotted path. In a masked path, `*` stands for any one key or index.
fn leaves(path: String, value: &Value, masked: &[String], parts: &mut Vec<Part>) {
    let fits = |mask: &String| {
        let mut pairs = mask.split('.').zip_longest(path.split('.'));
        pairs.all(|pair| pair.both().is_some_and(|(wanted, key)| wanted == "*" || wanted == key))
    };
    match value {
        _ if masked.iter().any(fits) => parts.push(Part::hidden(&path, "(masked)")),
        Value::Object(fields) if !fields.is_empty() => {
            for (key, field) in fields.iter().sorted_by_key(|(key, _)| *key) {
                leaves(format!("{path}.{}", printable(key)), field, masked, parts);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| leaves(format!("{path}.{at}"), item, masked, parts));
        }
        _ => parts.push(Part::hidden(
            &path,
            match value.to_string() {
                text if text.len() > 2 * PAYLOAD_START => long(text.len(), &digest(text.as_bytes())),
                text => printable(&text).into_owned(),
            },
        )),
    }
}

impl NormalisedPacket {
    /// Each value that a diff compares, by name. A field that repeats is numbered from its second time.
    pub fn values(&self) -> Vec<(String, String)> {
        let mut values = Vec::new();
        let mut seen: HashMap<&str, usize> = HashMap::new();
        for part in &self.parts {
            let times = seen.entry(&part.name).and_modify(|times| *times += 1).or_insert(1);
            let suffix = if *times > 1 { format!(" ({times})") } else { String::new() };
            values.extend(part.bits.iter().map(|(name, value)| (format!("{name}{suffix}"), value.clone())));
            if part.bits.is_empty() {
                let value = if part.value.is_empty() { &part.hex } else { &part.value };
                values.push((format!("{}{suffix}", part.name), value.clone()));
            }
        }
        values
    }
}
