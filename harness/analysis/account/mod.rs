//! A finding as a reader needs it: what the subject did, what it took to provoke, and what led to it.
//!
//! All of it follows from the record, so it holds for anyone's scenarios, for captures, and for stored runs.

mod harm;
mod lead_up;
mod offence;
mod scene;
mod sentence;

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::harm::Harm;
pub use self::lead_up::{Line, packet_label};
pub use self::scene::Scene;
use crate::model::Cue;

/// What it takes to bring a fault about, from the likeliest in the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Provocation {
    /// A peer that keeps to the standard, and at most a faulty link.
    ConformingPeer,
    /// A peer that breaks the standard, or that should be turned away.
    MisbehavingPeer,
    /// The device's own application.
    BadArgument,
}

impl Provocation {
    pub fn label(self) -> &'static str {
        ["conforming peer", "misbehaving peer", "bad argument"][self as usize]
    }

    pub fn explanation(self) -> &'static str {
        [
            "a conforming peer, and at most a faulty link",
            "a peer that misbehaves",
            "a bad argument from the application",
        ][self as usize]
    }
}

pub fn kind(harm: Option<Harm>, provocation: Provocation) -> String {
    let harm = harm.map(|harm| format!("{}; ", harm.label())).unwrap_or_default();
    format!("{harm}takes {}", provocation.explanation())
}

/// A place in the timeline that a finding points at.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mark {
    pub kind: MarkKind,
    pub event: usize,
    pub bytes: Option<Range<usize>>,
    /// For a provocation, what was wrong with it.
    pub words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MarkKind {
    /// What the subject did.
    Fault,
    /// What its peer did wrong before that.
    Provocation,
    /// Something was due by this event.
    Due,
}

impl Scene<'_> {
    pub fn provocation(&self) -> Provocation {
        if self.cue(Cue::BadArgument).is_some() {
            Provocation::BadArgument
        } else if self.offence.is_some() {
            Provocation::MisbehavingPeer
        } else {
            Provocation::ConformingPeer
        }
    }

    /// Its harm, and what it takes.
    pub fn kind(&self) -> String {
        kind(self.harm(), self.provocation())
    }

    /// The most telling first. A case with a timeline has at least one.
    pub fn marks(&self) -> Vec<Mark> {
        let mark = |kind, event, bytes| Mark { kind, event, bytes, words: String::new() };
        let offence = self.offence.as_ref().map(|offence| Mark {
            words: offence.words.clone(),
            ..mark(MarkKind::Provocation, offence.event, offence.bytes.clone())
        });
        let evidence = self.finding.evidence.as_ref().filter(|it| it.event < self.case.timeline.len());
        let evidence = evidence.filter(|it| offence.as_ref().is_none_or(|offence| offence.event != it.event));
        let partial = self.partial_packet().map(|(event, _)| mark(MarkKind::Fault, event, None));
        let fault = evidence.map(|it| mark(MarkKind::Fault, it.event, it.bytes.clone()));
        let (precise, vague) =
            if fault.as_ref().is_some_and(|it| it.bytes.is_some()) { (fault, None) } else { (None, fault) };
        // A stored run may have no note of where it was due; its case then ended there.
        let is_placed = precise.is_some() || vague.is_some() || offence.is_some();
        let end = self.case.timeline.len().checked_sub(1).filter(|_| !is_placed);
        let due = self.due.or(end).map(|event| mark(MarkKind::Due, event, None));
        [precise, partial, offence, vague, due].into_iter().flatten().collect()
    }
}
