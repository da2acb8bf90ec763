//! Messages that a broker has sent to the wrong case, and the doubt that they cast on that case's result.
//!
//! Such a broker may also drop a connection by chance, which looks like the refusal of a bad packet, and the messages
//! change the order in which it does its own work.

use std::collections::HashSet;

use super::suspects::{Hearing, worst_verdict};
use crate::model::{CaseResult, Finding, Symptom, Verdict};
use crate::wire::Version;

#[derive(Default)]
pub struct Strays {
    charged: HashSet<Version>,
    /// The ids of the cases.
    reached: HashSet<String>,
}

impl Strays {
    pub fn cases(&self) -> usize {
        self.reached.len()
    }

    /// Whether a case that passed among others must earn that again alone. The first is kept as the evidence, unless
    /// it passed by a close.
    pub fn spoil_pass(&mut self, result: &CaseResult) -> bool {
        self.note(result)
            && result.findings.iter().all(is_stray)
            && (self.charged.contains(&result.mqtt) || result.subject_hung_up())
    }

    /// Which cases another's message strays into is chance, so only the first is charged with it.
    pub fn charge_once(&mut self, result: &mut CaseResult) {
        if !self.note(result) {
            return;
        }
        result.normalise.racy = true;
        if !self.charged.insert(result.mqtt) {
            result.findings.retain(|finding| !is_stray(finding));
            result.verdict = worst_verdict(result);
        }
    }

    /// Returns whether one reached the case.
    fn note(&mut self, result: &CaseResult) -> bool {
        let was_reached = result.findings.iter().any(is_stray);
        self.reached.extend(was_reached.then(|| result.id.clone()));
        was_reached
    }
}

/// Whether a second run in company was acquitted, or lost its set-up to a close, with such messages about.
pub fn spoil_rerun(result: &CaseResult, hearing: Hearing) -> bool {
    let fails = |finding: &Finding| finding.verdict == Verdict::Fail && !is_stray(finding);
    result.findings.iter().any(is_stray)
        && (hearing == Hearing::Acquitted || result.subject_hung_up() && !result.findings.iter().any(fails))
}

fn is_stray(finding: &Finding) -> bool {
    finding.symptom == Symptom::ForeignMessage
}
