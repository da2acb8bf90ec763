//! What had happened in a case by the time of one finding.

use super::offence::{self, Offence};
use crate::model::{CaseResult, Closing, Cue, Event, Finding, Frame, Happening, Symptom};
use crate::wire::{self, Kind, Packet, Side, Version};

pub struct Scene<'a> {
    pub(super) case: &'a CaseResult,
    pub(super) finding: &'a Finding,
    /// The note of where something that never came was due.
    pub(super) due: Option<usize>,
    /// The timeline up to the finding.
    pub(super) events: &'a [Event],
    pub(super) offence: Option<Offence>,
}

/// A whole packet on one of the subject's connections.
pub(super) struct Crossing {
    pub event: usize,
    pub connection: usize,
    pub by_subject: bool,
    pub packet: Packet,
    /// Of a payload that the report has cut short.
    pub digest: Option<String>,
}

impl<'a> Scene<'a> {
    pub fn of(case: &'a CaseResult, finding: &'a Finding) -> Self {
        let notes = case.timeline.iter().enumerate().filter(|_| finding.symptom.is_absence());
        let mut notes = notes.filter_map(|(at, event)| Some((at, Cue::Due.read(&event.what)?)));
        let exact = notes.clone().find(|(_, expected)| *expected == finding.expected);
        let due = exact.or_else(|| notes.next_back()).map(|(at, _)| at);
        // The evidence of an absence is what came before it.
        let evidence = finding.evidence.as_ref().filter(|_| !finding.symptom.is_absence()).map(|it| it.event);
        let end = due.or(evidence).map_or(usize::MAX, |last| last.saturating_add(1)).min(case.timeline.len());
        let mut scene = Self { case, finding, due, events: &case.timeline[..end], offence: None };
        scene.offence = offence::find(&scene);
        scene
    }

    /// What the peer did wrong before it.
    pub fn offence(&self) -> Option<&str> {
        self.offence.as_ref().map(|offence| offence.words.as_str())
    }

    /// The symptom itself, whichever part of the step met it.
    pub(super) fn symptom(&self) -> &'a Symptom {
        match &self.finding.symptom {
            Symptom::InSetUp { symptom, .. } => symptom,
            symptom => symptom,
        }
    }

    pub(super) fn is_subject(&self, connection: usize, side: Side) -> bool {
        self.case.connections.get(connection).is_some_and(|link| link.subject == Some(side))
    }

    pub(super) fn is_peer(&self, connection: usize, side: Side) -> bool {
        self.is_subject(connection, side.other())
    }

    pub(super) fn version(&self, connection: usize) -> Version {
        self.case.connections.get(connection).map_or(self.case.mqtt, |link| link.mqtt)
    }

    /// The latest such note, and its event.
    pub(super) fn cue(&self, cue: Cue) -> Option<(usize, &'a str)> {
        self.events.iter().enumerate().rev().find_map(|(at, event)| Some((at, cue.read(&event.what)?)))
    }

    pub(super) fn crossing(&self, event: usize) -> Option<Crossing> {
        let Happening::Packet { connection, from, frame } = &self.case.timeline.get(event)?.what else {
            return None;
        };
        self.case.connections.get(*connection)?.subject?;
        let packet = wire::decode(&offence::refilled(frame), self.version(*connection)).packet;
        let (by_subject, digest) = (self.is_subject(*connection, *from), frame.payload_sha256.clone());
        Some(Crossing { event, connection: *connection, by_subject, packet, digest })
    }

    pub(super) fn crossings(&self) -> impl DoubleEndedIterator<Item = Crossing> {
        (0..self.events.len()).filter_map(|event| self.crossing(event))
    }

    pub(super) fn evidence(&self) -> Option<&'a Happening> {
        Some(&self.case.timeline.get(self.finding.evidence.as_ref()?.event)?.what)
    }

    pub(super) fn evidence_packet(&self) -> Option<Packet> {
        Some(self.crossing(self.finding.evidence.as_ref()?.event)?.packet)
    }

    /// The start of a packet that the subject never finished, where a step waited in vain.
    pub(super) fn partial_packet(&self) -> Option<(usize, &'a Frame)> {
        let waited = matches!(self.symptom(), Symptom::Missing { .. } | Symptom::ClosedBefore { .. });
        self.case.timeline.iter().enumerate().find_map(|(at, event)| match &event.what {
            Happening::Fragment { connection, from, frame }
                if waited && self.is_subject(*connection, *from) =>
            {
                Some((at, frame))
            }
            _ => None,
        })
    }

    /// How the peer had ended the connection that matters, and whether that was inside a packet. That is a device's
    /// latest, and for a broker the one whose will is missing.
    pub(super) fn peer_close(&self) -> Option<(Closing, bool)> {
        let latest = |event: &Event| match event.what {
            Happening::Open { connection } if self.is_subject(connection, Side::Client) => Some(connection),
            _ => None,
        };
        let wanted = self.events.iter().rev().find_map(latest).or_else(|| self.will_connection())?;
        let mut inside = false;
        let first_close = self.events.iter().find_map(|event| match event.what {
            Happening::Fragment { connection, from, .. } if connection == wanted => {
                inside |= self.is_peer(connection, from);
                None
            }
            Happening::Close { connection, by, how } if connection == wanted => Some((by, how)),
            _ => None,
        });
        first_close.filter(|(by, _)| self.is_peer(wanted, *by)).map(|(_, how)| (how, inside))
    }

    /// The call that the application made last, and its event.
    pub(super) fn latest_call(&self) -> Option<(usize, &'a str)> {
        self.events.iter().enumerate().rev().find_map(|(at, event)| match &event.what {
            Happening::Command { text } => Some((at, text.split(' ').next()?)),
            _ => None,
        })
    }

    /// What the agent has reported as wrong since the latest call or connection.
    pub(super) fn reported_error(&self) -> Option<&'a str> {
        let begins = |event: &Event| matches!(event.what, Happening::Command { .. } | Happening::Open { .. });
        let since = self.events.iter().rposition(begins).unwrap_or(0);
        self.events[since..].iter().find_map(|event| match &event.what {
            Happening::Agent { text } => {
                let (verb, keys) = text.split_once(' ')?;
                let said =
                    keys.split_once("text=").map_or(keys, |(_, said)| said).trim_end_matches([' ', ':']);
                (matches!(verb, "error" | "lost" | "overflow" | "panic") && !said.is_empty()).then_some(said)
            }
            _ => None,
        })
    }

    /// A packet of that kind, which the subject had sent on a connection that ended before it was acknowledged.
    pub(super) fn was_unacknowledged(&self, kind: Kind) -> bool {
        let actor = |connection: usize| self.case.connections[connection].name.split('#').next();
        let crossings: Vec<Crossing> = self.crossings().collect();
        let requests = crossings.iter().filter(|it| it.by_subject && it.packet.kind == kind);
        requests.filter(|it| it.packet.id.is_some()).any(|sent| {
            let mut later = crossings.iter().filter(|it| it.event > sent.event);
            let answers = |it: &Crossing| {
                !it.by_subject
                    && matches!(it.packet.kind, Kind::Puback | Kind::Pubrec | Kind::Pubcomp)
                    && (it.packet.id, actor(it.connection)) == (sent.packet.id, actor(sent.connection))
            };
            !later.clone().any(answers)
                && later.any(|it| {
                    it.connection > sent.connection && actor(it.connection) == actor(sent.connection)
                })
        })
    }

    /// The connection whose will is the message that a step expected.
    pub(super) fn will_connection(&self) -> Option<usize> {
        let is_named = |bytes: &[u8]| self.finding.expected.contains(&wire::quoted(bytes));
        let payload_is_named = self.finding.expected.contains("payload");
        let has_it = |it: &Crossing| {
            let will = it.packet.connect().and_then(|connect| connect.will.as_ref());
            will.is_some_and(|will| is_named(if payload_is_named { &will.payload } else { &will.topic }))
        };
        Some(self.crossings().filter(|it| !it.by_subject).find(has_it)?.connection)
    }
}
