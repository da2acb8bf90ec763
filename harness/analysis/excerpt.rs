//! The part of a packet around the bytes that a finding points at.

use std::ops::Range;

use serde::Serialize;

use super::account::{Mark, MarkKind};
use crate::model::{CaseResult, Happening, field_words};
use crate::spec::Role;
use crate::wire::{self, Kind};

#[derive(Clone, Debug, Serialize)]
pub struct Excerpt {
    pub title: String,
    /// Where `bytes` begins in the packet: a multiple of 16.
    pub offset: usize,
    pub bytes: Vec<u8>,
    /// Offsets in the packet.
    pub marked: Range<usize>,
    pub field: String,
    /// It is the peer's packet, which provoked the fault.
    pub provokes: bool,
    #[serde(skip)]
    pub(super) kind: Kind,
}

impl Excerpt {
    pub(super) fn of(case: &CaseResult, mark: &Mark) -> Option<Self> {
        let what = &case.timeline.get(mark.event).filter(|_| mark.kind != MarkKind::Due)?.what;
        let (Happening::Packet { connection, from, frame } | Happening::Fragment { connection, from, frame }) =
            what
        else {
            return None;
        };
        let connection = case.connections.get(*connection)?;
        let marked = mark.bytes.clone().filter(|marked| marked.start < frame.bytes.len()).unwrap_or_default();
        let offset = (marked.start / 16).saturating_sub(1) * 16;
        let fields = wire::explain(&frame.bytes, connection.mqtt).fields;
        let field = fields.iter().find(|field| !marked.is_empty() && field.range.contains(&marked.start));
        let kind = Kind::of_first_byte(*frame.bytes.first()?);
        let sender = match (case.role, Role::of(*from)) {
            (Role::Broker, Role::Device) => "client".to_owned(),
            (_, role) => role.to_string(),
        };
        let place = if connection.name == Role::Device.to_string() {
            String::new()
        } else {
            format!(" on connection {}", connection.name)
        };
        Some(Self {
            title: match what {
                Happening::Fragment { .. } => {
                    format!("{} bytes from the {sender}{place} that make no whole packet", frame.length)
                }
                _ => format!("{kind} from the {sender}{place}, {} bytes", frame.length),
            },
            offset,
            bytes: frame.bytes.iter().skip(offset).take(64).copied().collect(),
            marked,
            kind,
            provokes: mark.kind == MarkKind::Provocation,
            field: field.map(|field| field_words(&field.name)).unwrap_or_default(),
        })
    }
}
