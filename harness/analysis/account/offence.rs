//! What the subject's peer did wrong before a finding. The monitor judges the peer's packets as it does the subject's.

use std::collections::HashMap;
use std::ops::Range;

use bytes::Bytes;

use super::scene::Scene;
use crate::model::{Cue, Frame, Happening, Symptom, field_words};
use crate::spec::Level;
use crate::spec::monitor::{Check, Monitor, Violation};
use crate::wire::{self, Field, Kind, Version};

/// A message that a report has cut short is filled up again if it is no longer than this.
const LONGEST_REFILLED: usize = 128 << 10;

pub struct Offence {
    pub event: usize,
    pub bytes: Option<Range<usize>>,
    /// Fit to follow "after".
    pub words: String,
}

pub fn find(scene: &Scene) -> Option<Offence> {
    let violations = violations(scene);
    let is_rejection = matches!(scene.finding.symptom, Symptom::BadPacketAccepted);
    let rejected = scene.finding.evidence.as_ref().filter(|_| is_rejection).map(|evidence| evidence.event);
    // Later violations may only follow from the first.
    let violation = match rejected {
        Some(bad) => violations.iter().find(|(event, ..)| *event == bad),
        None => violations.iter().find(|(.., violation)| violation.level == Level::Must),
    };
    let on_the_wire = violation.map(|(event, kind, violation)| Offence {
        event: *event,
        bytes: narrowed(scene, *event, violation).or(violation.bytes.clone()).or(Some(0..1)),
        words: format!("a bad {} ({})", name(*kind), flaw(violation)),
    });
    let noted = || {
        let (event, words) = scene.cue(Cue::Misbehaviour)?;
        Some(Offence { event, bytes: None, words: words.to_owned() })
    };
    on_the_wire.or_else(|| unlike_its_twin(scene, rejected?)).or_else(noted)
}

/// The monitor marks a whole string. This is the part of it that is at fault.
fn narrowed(scene: &Scene, event: usize, violation: &Violation) -> Option<Range<usize>> {
    let Happening::Packet { frame, .. } = &scene.events[event].what else { return None };
    let string = violation.bytes.as_ref()?;
    let start = string.start + 2;
    let text = frame.bytes.get(start..string.end)?;
    let first_of = |wrong: &[u8]| Some((text.iter().position(|byte| wrong.contains(byte))?, 1));
    let (at, length) = match violation.check {
        Check::Utf8 => {
            let at = str::from_utf8(text).err()?.valid_up_to();
            (at, 1 + text[at + 1..].iter().take_while(|&&byte| byte & 0xc0 == 0x80).count())
        }
        Check::NoNull => first_of(b"\0")?,
        Check::NoWildcard => first_of(b"+#")?,
        _ => return None,
    };
    Some(start + at..start + at + length)
}

fn flaw(violation: &Violation) -> String {
    match violation.seen.split_once(": ") {
        Some((_, how)) if violation.check == Check::Layout => how.replace(['_', '.'], " "),
        _ => violation.check.to_string(),
    }
}

fn name(kind: Kind) -> String {
    if kind == Kind::of_first_byte(0) { "packet".into() } else { kind.to_string() }
}

/// A frame whose payload was left out of the report, with filler in its place.
pub fn refilled(frame: &Frame) -> Bytes {
    if frame.bytes.len() >= frame.length || frame.length > LONGEST_REFILLED {
        return frame.bytes.clone();
    }
    let mut bytes = frame.bytes.to_vec();
    bytes.resize(frame.length, b'x');
    bytes.into()
}

fn lacks_only_payload(frame: &Frame, version: Version) -> bool {
    let packet = wire::decode(&refilled(frame), version).packet;
    let is_filled = |(_, payload): (_, &Bytes)| frame.bytes.len() + payload.len() >= frame.length;
    frame.length <= LONGEST_REFILLED && packet.message().is_some_and(is_filled)
}

fn violations(scene: &Scene) -> Vec<(usize, Kind, Violation)> {
    let (mut monitors, mut found) = (HashMap::new(), Vec::new());
    for (at, event) in scene.events.iter().enumerate() {
        let (connection, from, frame) = match &event.what {
            Happening::Packet { connection, from, frame }
            | Happening::Fragment { connection, from, frame } => (*connection, *from, frame),
            // What follows a gap would be judged without its past.
            Happening::Action { text } if text.contains("left out") => break,
            _ => continue,
        };
        let slot =
            monitors.entry(connection).or_insert_with(|| Some(Monitor::new(scene.version(connection))));
        let Some(monitor) = slot else { continue };
        let kind = Kind::of_first_byte(frame.bytes.first().copied().unwrap_or(0));
        let sink = &mut |violation: Violation| {
            found.extend(scene.is_peer(connection, violation.by).then_some((at, kind, violation)));
        };
        let is_whole = frame.bytes.len() == frame.length;
        match &event.what {
            Happening::Fragment { .. } => monitor.lost_framing(from, &frame.bytes, sink),
            _ if is_whole => monitor.packet(from, &frame.bytes, sink),
            _ if lacks_only_payload(frame, monitor.version()) => monitor.packet(from, &refilled(frame), sink),
            _ => *slot = None,
        }
    }
    found
}

/// A packet that is to be refused though it breaks no rule, such as a wrong login, differs from its valid twin.
fn unlike_its_twin(scene: &Scene, event: usize) -> Option<Offence> {
    let parts = |event: usize| match &scene.case.timeline.get(event)?.what {
        Happening::Packet { connection, frame, .. } | Happening::Fragment { connection, frame, .. } => {
            Some((&frame.bytes, wire::explain(&frame.bytes, scene.version(*connection))))
        }
        _ => None,
    };
    let (bytes, bad) = parts(event)?;
    let kind = bad.packet.kind;
    let twin = scene.crossings().rfind(|it| it.event < event && !it.by_subject && it.packet.kind == kind);
    let differs = |field: &&Field| {
        let Some((twin_bytes, twin)) = twin.as_ref().and_then(|twin| parts(twin.event)) else { return false };
        let same = |own: &Field| {
            own.name == field.name && twin_bytes[own.range.clone()] == bytes[field.range.clone()]
        };
        !twin.fields.iter().any(same)
    };
    let telling = bad.fields.iter().filter(|field| field.depth == 0 && field.name != "id");
    let (lengths, others): (Vec<_>, Vec<_>) =
        telling.filter(differs).partition(|it| it.name.ends_with("length"));
    let field = others.last().or(lengths.first());
    let why = field.map(|field| format!(" for its {}", field_words(&field.name))).unwrap_or_default();
    let words = format!("a {} that it should refuse{why}", name(kind));
    Some(Offence { event, bytes: field.map(|field| field.range.clone()), words })
}
