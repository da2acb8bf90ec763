//! How a step can go wrong, and what that makes of the case's verdict.

use std::time::Instant;

use super::Stage;
use super::peer::Seen;
use crate::error::{InputError, RigError};
use crate::model::{CaseResult, Evidence, Finding, Judge, Verdict};
use crate::scenario::Mismatch;
use crate::spec::Rule;
use crate::wire::{self, Value};

/// What a step saw, for `as` and for its timers.
pub struct Observed {
    pub value: Value,
    /// None if there is no moment at which it happened.
    pub at: Option<Instant>,
    pub event: Option<usize>,
}

impl Observed {
    pub const NOTHING: Self = Self { value: Value::Null, at: None, event: None };

    pub fn new(value: Value, at: Instant, event: usize) -> Self {
        Self { value, at: Some(at), event: Some(event) }
    }

    pub fn untimed(value: Value) -> Self {
        Self { value, ..Self::NOTHING }
    }
}

#[derive(Clone, Debug)]
pub struct Miss {
    pub symptom: String,
    pub expected: String,
    pub seen: String,
    pub evidence: Option<Evidence>,
}

impl Miss {
    pub fn new(symptom: impl Into<String>, expected: impl ToString, seen: impl Into<String>) -> Self {
        Self { symptom: symptom.into(), expected: expected.to_string(), seen: seen.into(), evidence: None }
    }

    pub fn at(self, event: Option<usize>) -> Self {
        Self { evidence: event.map(|event| Evidence { event, bytes: None }), ..self }
    }

    /// A packet of the right type with a wrong field, whose bytes it marks.
    pub fn wrong_field(seen: &Seen, mismatch: &Mismatch) -> Self {
        let Mismatch { path, expected, seen: found, offset } = mismatch;
        let fields = wire::explain(&seen.frame, seen.version).fields;
        let name = match path.split('.').next() {
            Some("codes") => "code",
            Some("filters") => "filter",
            _ => path,
        };
        let bytes = wire::range_of(&fields, name).map(|range| match offset {
            Some(offset) if name == "payload" => {
                (range.start + offset).min(range.end - 1)..range.end.min(range.start + offset + 4)
            }
            _ => range,
        });
        Self {
            symptom: format!("{} with another {path}", seen.packet.kind),
            expected: format!("{path}: {expected}"),
            seen: format!("{path}: {found}, in {}", seen.packet),
            evidence: Some(Evidence { event: seen.event, bytes }),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Stop {
    /// What the step expects did not happen.
    Missed(Miss),
    /// It happened, but not as expected; after a warning the case can go on from it.
    Differed(Miss),
    /// The step could not get as far as its check.
    Unsure(Miss),
    /// The subject crashed, hung or flooded. That fails the case, whatever the step checks.
    Broke(Miss),
    Skip(String),
    Rig(RigError),
    /// The step has left its finding, and the case cannot go on.
    Judged(Verdict),
}

impl Stop {
    /// For the part of a step that only prepares its check.
    pub fn in_set_up(self, what: &str) -> Self {
        match self {
            Self::Missed(miss) | Self::Differed(miss) => {
                Self::Unsure(Miss { symptom: format!("{what}: {}", miss.symptom), ..miss })
            }
            other => other,
        }
    }
}

impl From<RigError> for Stop {
    fn from(error: RigError) -> Self {
        Self::Rig(error)
    }
}

/// Mistakes that show only now come from values that the subject gave.
impl From<InputError> for Stop {
    fn from(error: InputError) -> Self {
        Self::Unsure(Miss::new("the step cannot use its values", "values that fit the step", error.message))
    }
}

pub type Outcome<T = Observed> = Result<T, Stop>;

impl Stage<'_> {
    pub(super) fn find(&mut self, verdict: Verdict, rules: Vec<Rule>, miss: Miss) {
        let Miss { symptom, expected, seen, evidence } = miss;
        let source = Some(self.current.at.clone());
        self.record.find(Finding {
            verdict,
            rules,
            judge: Judge::Step,
            source,
            symptom,
            expected,
            seen,
            evidence,
        });
    }

    /// Holds a miss against the running step's rules. Returns the worst verdict that it gave.
    pub(super) fn charge(&mut self, miss: Miss) -> Verdict {
        let should = self.current.options.should == Some(true);
        let (warned, failed): (Vec<Rule>, Vec<Rule>) =
            self.current.options.checks.iter().cloned().partition(|rule| should || rule.is_advice());
        let worst = match (failed.is_empty(), warned.is_empty()) {
            (true, true) => Verdict::Inconclusive,
            (true, false) => Verdict::Warn,
            (false, _) => Verdict::Fail,
        };
        if worst == Verdict::Fail && !warned.is_empty() {
            self.find(Verdict::Warn, warned.clone(), miss.clone());
        }
        self.find(worst, if failed.is_empty() { warned } else { failed }, miss);
        worst
    }

    pub(super) fn conclude(mut self, subject: &str, stop: Option<Stop>) -> CaseResult {
        for peer in &self.peers {
            self.record.monitored.extend(peer.held(self.case.version));
        }
        if !self.shown_alive {
            self.record.passed.retain(|rule| !self.on_credit.contains(rule));
        }
        let later = |stage: &Self, from: usize| -> Vec<Rule> {
            let outline = stage.case.rehearse(Some(stage.facts.clone())).unwrap_or_default();
            let rules = outline.checks.into_iter().filter(|(order, _)| *order >= from).map(|(_, rule)| rule);
            itertools::Itertools::unique(rules).collect()
        };
        let order = self.current.order;
        let unjudged = match stop {
            // What a SHOULD kept from being checked is left untested, so that a warning never fails a run.
            None | Some(Stop::Judged(Verdict::Warn)) => None,
            Some(Stop::Skip(reason)) => Some((Verdict::Skipped, reason)),
            Some(Stop::Rig(error)) => Some((Verdict::Error, error.to_string())),
            Some(stop) => {
                let judged = matches!(stop, Stop::Judged(_));
                let unreached = later(&self, order + usize::from(judged));
                self.record.cite(&unreached);
                match stop {
                    Stop::Missed(miss) | Stop::Differed(miss) | Stop::Unsure(miss) => {
                        self.find(Verdict::Inconclusive, unreached, miss)
                    }
                    other => {
                        if let Stop::Broke(miss) = other {
                            self.find(Verdict::Fail, Vec::new(), miss);
                        }
                        if !unreached.is_empty() {
                            let stopped = format!("the case stopped at line {}", self.current.at.line);
                            self.find(
                                Verdict::Inconclusive,
                                unreached,
                                Miss::new("not reached", "the step that checks this", stopped),
                            );
                        }
                    }
                }
                None
            }
        };
        if unjudged.is_some() {
            let all = later(&self, 0);
            self.record.cite(&all);
        }
        let mut result = self.record.into_result(self.case, subject, &self.ns);
        match unjudged {
            Some((Verdict::Error, reason)) => void(&mut result, reason),
            Some((skipped, reason)) => {
                result.reason = Some(reason);
                if result.findings.is_empty() {
                    (result.verdict, result.passed, result.monitored) = (skipped, Vec::new(), Vec::new());
                }
            }
            None => {}
        }
        result
    }
}

/// After a rig fault nothing that was seen can be held against the subject, or credited to it.
pub fn void(result: &mut CaseResult, reason: String) {
    (result.verdict, result.reason) = (Verdict::Error, Some(reason));
    (result.findings, result.passed, result.monitored) = Default::default();
}
