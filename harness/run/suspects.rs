//! Results that came about among other cases, and are held back until their cause has been seen without them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::attempts::Attempts;
use crate::model::{CaseResult, Finding, Judge, Symptom, Verdict};
use crate::spec::Rule;
use crate::wire::Version;

/// Cases with the same one bear on the same statements in the same way, so one of them can answer for all.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Charge(Version, Vec<(Verdict, Symptom, Vec<Rule>)>);

impl Charge {
    fn of(result: &CaseResult) -> Self {
        let findings = result.findings.iter().filter(|finding| !speaks_for_itself(finding));
        let findings = findings.map(|found| (found.verdict, found.symptom.clone(), found.rules.clone()));
        Self(result.mqtt, findings.collect())
    }
}

/// No load excuses bytes that are wrong in themselves.
fn speaks_for_itself(finding: &Finding) -> bool {
    finding.judge == Judge::Monitor
        || matches!(
            finding.symptom,
            Symptom::ForeignMessage | Symptom::Flood | Symptom::Oversized | Symptom::TextFrame
        )
}

/// The worst of what a crowd may have caused.
fn doubtful_verdict(result: &CaseResult) -> Option<Verdict> {
    let is_doubtful = |found: &&Finding| !speaks_for_itself(found) && found.symptom != Symptom::NotReached;
    let verdicts = result.findings.iter().filter(is_doubtful).map(|found| found.verdict);
    verdicts.chain((result.verdict == Verdict::Error).then_some(Verdict::Error)).max()
}

pub fn needs_confirming(result: &CaseResult) -> bool {
    doubtful_verdict(result).is_some()
}

fn is_grave(result: &CaseResult) -> bool {
    doubtful_verdict(result) > Some(Verdict::Warn)
}

struct Suspect {
    attempts: Attempts,
    in_crowd: CaseResult,
    charge: Charge,
}

/// What a second run says of the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hearing {
    Same,
    /// It fails, but in another way.
    Otherwise,
    Acquitted,
}

/// Each is known by a number.
#[derive(Default)]
pub struct Suspects {
    held: BTreeMap<usize, Suspect>,
    ever_held: usize,
    confirmed: HashSet<Charge>,
    /// Those that have shown with no other case open, at any time in the run.
    seen_alone: HashSet<Charge>,
}

impl Suspects {
    pub fn hold(&mut self, attempts: Attempts, in_crowd: CaseResult) {
        self.ever_held += 1;
        self.held.insert(self.ever_held, Suspect { charge: Charge::of(&in_crowd), attempts, in_crowd });
    }

    pub fn count(&self) -> usize {
        self.held.len()
    }

    pub fn any_is_grave(&self) -> bool {
        self.held.values().any(|suspect| is_grave(&suspect.in_crowd))
    }

    pub fn attempts(&self, number: usize) -> &Attempts {
        &self.held[&number].attempts
    }

    /// Those to run again, the slowest first: `all`, or the quickest of each charge that is yet to be confirmed.
    pub fn due(&self, all: bool) -> Vec<usize> {
        let by_time = self.held.iter().sorted_by_key(|(_, suspect)| suspect.in_crowd.duration_ms);
        let mut covered: HashSet<&Charge> = self.confirmed.iter().collect();
        let due = by_time.filter(|(_, suspect)| all || covered.insert(&suspect.charge));
        due.sorted_by_key(|(_, suspect)| Reverse(suspect.in_crowd.duration_ms))
            .map(|(number, _)| *number)
            .collect()
    }

    pub fn hear(&self, number: usize, again: &CaseResult) -> Hearing {
        let suspect = &self.held[&number];
        let is_lighter = !is_grave(again) && is_grave(&suspect.in_crowd);
        if is_lighter || !needs_confirming(again) {
            Hearing::Acquitted
        } else if Charge::of(again) == suspect.charge {
            Hearing::Same
        } else {
            Hearing::Otherwise
        }
    }

    /// It stays held, with the others of its charge, until `release_all`.
    pub fn confirm_charge(&mut self, number: usize) {
        self.confirmed.insert(self.held[&number].charge.clone());
    }

    pub fn note_seen_alone(&mut self, number: usize) {
        self.seen_alone.insert(self.held[&number].charge.clone());
    }

    pub fn was_seen_alone(&self, number: usize) -> bool {
        self.seen_alone.contains(&self.held[&number].charge)
    }

    pub fn share_a_charge(&self, one: usize, other: usize) -> bool {
        self.held[&one].charge == self.held[&other].charge
    }

    pub fn remove(&mut self, number: usize) -> (Attempts, CaseResult) {
        let suspect = self.held.remove(&number).expect("a suspect is removed once");
        (suspect.attempts, suspect.in_crowd)
    }

    pub fn release_all(&mut self) -> impl Iterator<Item = (Attempts, CaseResult)> + use<> {
        self.confirmed.clear();
        std::mem::take(&mut self.held).into_values().map(|suspect| (suspect.attempts, suspect.in_crowd))
    }
}

/// The verdicts that the case earned alone, and a warning that shows what the crowd did to it.
pub fn acquitted(in_crowd: CaseResult, mut alone: CaseResult) -> CaseResult {
    if alone.verdict == Verdict::Skipped {
        return alone;
    }
    let first = in_crowd.findings.iter().find(|finding| !speaks_for_itself(finding));
    let what = first.map_or_else(
        || in_crowd.reason.clone().unwrap_or_default(),
        |found| format!("{} (expected {}; seen {})", found.symptom, found.expected, found.seen),
    );
    let mut warning = Finding {
        verdict: Verdict::Warn,
        rules: Vec::new(),
        judge: Judge::Step,
        source: first.and_then(|found| found.source.clone()),
        step: first.and_then(|found| found.step.clone()),
        symptom: Symptom::OnlyInCrowd,
        expected: "the same among other clients as alone; if the broker is overloaded, lower --jobs".into(),
        seen: format!("not when run again, but among other cases: {what}"),
        evidence: None,
    };
    alone.attempts = vec![in_crowd.verdict, alone.verdict];
    // A case has one timeline. It is the crowd's, unless findings of the second run point into their own.
    if alone.findings.is_empty() {
        warning.evidence = first.and_then(|found| found.evidence.clone());
        alone.findings = in_crowd.findings.into_iter().filter(speaks_for_itself).collect();
        let broken: Vec<&Rule> = alone.findings.iter().flat_map(|finding| &finding.rules).collect();
        alone.passed.retain(|rule| !broken.contains(&rule));
        alone.monitored.retain(|rule| !broken.contains(&rule));
        (alone.started, alone.duration_ms) = (in_crowd.started, in_crowd.duration_ms);
        (alone.connections, alone.timeline) = (in_crowd.connections, in_crowd.timeline);
        alone.normalise = in_crowd.normalise;
        alone.normalise.racy = true;
    }
    alone.findings.push(warning);
    alone.verdict = worst_verdict(&alone);
    alone
}

/// What was never run again accuses nobody, and is not green either.
pub fn unconfirmed(mut result: CaseResult) -> CaseResult {
    if result.verdict != Verdict::Error {
        for finding in result.findings.iter_mut().filter(|finding| !speaks_for_itself(finding)) {
            finding.verdict = finding.verdict.min(Verdict::Inconclusive);
        }
        result.verdict = worst_verdict(&result);
        result.reason = Some("the run ended before this was confirmed without the other cases".into());
    }
    result
}

pub fn worst_verdict(result: &CaseResult) -> Verdict {
    result.findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Pass)
}
