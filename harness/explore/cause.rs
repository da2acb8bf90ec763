//! The faults that have been found: one for each cause, as a scenario, and as the moves that later sessions leave out.

use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::message::QOS;
use super::moves::{Move, find_pattern};
use super::script::Script;
use super::trial::{Failure, Signature};
use crate::model::{CaseResult, Symptom};
use crate::scenario::Scenario;
use crate::spec::Role;
use crate::wire::Version;

/// How often failures that look alike are shrunk. Each time may show another way to the same cause, or a new cause.
const MOST_LOOKS: usize = 4;
const LONGEST_NAME: usize = 80;

/// A session as a file keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredSession {
    pub mqtt: Version,
    pub moves: Vec<String>,
}

pub struct Found {
    /// Fit for a file, and no other's.
    pub name: String,
    /// A scenario file.
    pub text: String,
    pub steps: usize,
    pub session: StoredSession,
    /// Of that file, as `run` plays it.
    pub result: CaseResult,
}

impl Found {
    /// Of its text, by which a later search knows the files that it may replace.
    pub const FIRST_WORDS: &str = "# Found by mqtt-hil explore";
}

struct Cause {
    /// Its own first, and then the others that its session shows.
    signatures: Vec<Signature>,
    shape: Vec<Move>,
}

/// The sizes and the places of cuts that a session needs. One fault of a buffer shows in many kinds of packet.
fn edges(moves: &[Move]) -> Vec<(&'static str, u8)> {
    let picks = moves.iter().flat_map(|it| it.picks.iter().copied());
    picks.filter(|(axis, _)| ["split", "size", "length"].contains(axis)).sorted().dedup().collect()
}

/// A session's moves, at any QoS.
fn shape(script: &Script) -> Vec<Move> {
    script.moves.iter().map(|it| it.clone().picking(QOS.axis.name, 0)).collect()
}

#[derive(Default)]
pub struct Causes {
    names: Vec<String>,
    known: Vec<Cause>,
    /// The shortest sessions that end in a known fault.
    patterns: Vec<(Version, Vec<Move>)>,
    looks: HashMap<Signature, usize>,
}

impl Causes {
    fn has(&self, signature: &Signature) -> bool {
        self.known.iter().any(|cause| cause.signatures.contains(signature))
    }

    pub fn is_worth_a_look(&self, failure: &Failure) -> bool {
        let signature = failure.signature();
        // Another session's message needs that session, so no scenario could show it.
        failure.symptom != Symptom::ForeignMessage
            && !(failure.is_monitors && self.has(&signature))
            && self.looks.get(&signature).is_none_or(|looks| *looks < MOST_LOOKS)
    }

    pub fn note_look(&mut self, failure: &Failure) {
        *self.looks.entry(failure.signature()).or_default() += 1;
    }

    pub fn forget_look(&mut self, failure: &Failure) {
        self.looks.remove(&failure.signature());
    }

    /// Whether a shrunk session shows a fault that is known, under its own symptom or another.
    pub fn explain(&self, script: &Script, failure: &Failure) -> bool {
        // A single move does too much for its faults to be one.
        let shape = Some(shape(script)).filter(|shape| shape.len() > 1);
        let own_edges = edges(&script.moves);
        let is_alike = |cause: &Cause| {
            Some(&cause.shape) == shape.as_ref() || !own_edges.is_empty() && edges(&cause.shape) == own_edges
        };
        self.has(&failure.signature()) || self.known.iter().any(is_alike)
    }

    pub fn avoid(&mut self, script: &Script, failure: &Failure) {
        if !failure.is_monitors {
            self.patterns.push((script.version, script.moves.clone()));
        }
    }

    /// Takes out moves until the session no longer runs into a known fault. `turn` varies which.
    pub fn steer_clear(&self, version: Version, moves: &mut Vec<Move>, turn: usize) {
        let patterns = self.patterns.iter().filter(|(of, pattern)| *of == version && !pattern.is_empty());
        while let Some((pattern, places)) =
            patterns.clone().find_map(|(_, pattern)| Some((pattern, find_pattern(moves, pattern)?)))
        {
            let picks =
                places.iter().zip(pattern).flat_map(|(at, it)| it.picks.iter().map(|pick| (*at, pick.0)));
            let picks = picks.collect_vec();
            match picks.get(turn % (picks.len() + 1)) {
                Some(&(at, axis)) => moves[at] = moves[at].clone().picking(axis, 0),
                None => drop(moves.remove(places[turn % places.len()])),
            }
        }
    }

    /// A name that says what is demanded and what was seen.
    pub fn name_for(&self, role: Role, failure: &Failure) -> String {
        let seen = if let Symptom::Untrue { .. } = failure.symptom {
            String::new()
        } else {
            failure.symptom.to_string()
        };
        let words = format!("{role} {} {seen}", failure.signature().demand).to_lowercase();
        let words =
            words.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem: String = words.unique().join("-").chars().take(LONGEST_NAME).collect();
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        std::iter::once(stem.clone()).chain(numbered).find(|name| !self.names.contains(name)).unwrap_or(stem)
    }

    pub fn withdraw(&mut self, script: &Script, failure: &Failure) {
        self.known.retain(|cause| cause.signatures[0] != failure.signature());
        self.patterns.retain(|(version, moves)| (*version, moves) != (script.version, &script.moves));
    }

    pub fn add(&mut self, name: &str, script: &Script, failure: &Failure, beside: Vec<Signature>) {
        self.names.push(name.to_owned());
        self.known
            .push(Cause { signatures: [vec![failure.signature()], beside].concat(), shape: shape(script) });
        self.avoid(script, failure);
    }
}

/// Only the steps that lead up to the failure.
pub fn scenario(script: &Script, failure: &Failure, name: &str) -> (Scenario, usize) {
    let (script, title) = match failure.demand {
        Some(demand) => (script.up_to(failure.line, demand), demand.title.to_owned()),
        None if failure.is_monitors => {
            (script.around(failure.line), format!("The monitor does not see this: {}", failure.symptom))
        }
        None => (script.around(failure.line), format!("The {} lives through the session", script.role)),
    };
    let script = script.without_unused_names();
    let mut scenario = script.scenario(name, &title.replace('$', "$$"));
    scenario.tags = vec!["explored".to_owned()];
    (scenario, script.steps())
}
