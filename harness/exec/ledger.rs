//! A case's checks: which rules it cites, which the subject has earned, and what is held against it.

use std::collections::{BTreeMap, BTreeSet};

use super::stop::{Deviation, Stop};
use crate::error::Location;
use crate::model::{CaseResult, Evidence, Finding, Judge, StepText, Symptom, Verdict};
use crate::scenario::{Options, Step, StepSource};
use crate::spec::monitor::Violation;
use crate::spec::{Level, Rule};

pub struct Ledger {
    /// The step that is running.
    source: Location,
    step: Option<(u32, StepSource)>,
    findings: Vec<Finding>,
    cites: Vec<Rule>,
    passed: BTreeSet<Rule>,
    monitored: BTreeSet<Rule>,
    measurements: BTreeMap<String, f64>,
    /// Rules that have passed on a close. A subject that hangs up on everyone would pass them too.
    passed_by_close: Vec<Rule>,
    /// The subject has kept a good connection open and working, so a close from it means something.
    shown_serving: bool,
    given_invalid_arguments: bool,
    /// The rules that the monitor has failed during the running step.
    broken_in_step: BTreeSet<Rule>,
}

impl Ledger {
    pub fn new(source: Location) -> Self {
        Self {
            source,
            step: None,
            findings: Vec::new(),
            cites: Vec::new(),
            passed: BTreeSet::new(),
            monitored: BTreeSet::new(),
            measurements: BTreeMap::new(),
            passed_by_close: Vec::new(),
            shown_serving: false,
            given_invalid_arguments: false,
            broken_in_step: BTreeSet::new(),
        }
    }

    pub fn enter_step(&mut self, step: &Step) {
        (self.source, self.step) = (step.at.clone(), Some((step.column, step.source.clone())));
        self.broken_in_step.clear();
    }

    /// Whether the monitor has failed one of these during the running step.
    pub fn has_just_failed(&self, rules: &[Rule]) -> bool {
        rules.iter().any(|rule| self.broken_in_step.contains(rule))
    }

    pub fn cite(&mut self, rules: &[Rule]) {
        for rule in rules {
            self.cites.extend((!self.cites.contains(rule)).then(|| rule.clone()));
        }
    }

    pub fn pass(&mut self, rules: &[Rule]) {
        self.passed.extend(rules.iter().cloned());
    }

    pub fn pass_monitored(&mut self, rules: impl IntoIterator<Item = Rule>) {
        self.monitored.extend(rules);
    }

    /// Their pass will stand only if the subject is also shown serving.
    pub fn rest_on_close(&mut self, rules: &[Rule]) {
        self.passed_by_close.extend(rules.iter().cloned());
    }

    pub fn note_serving(&mut self) {
        self.shown_serving = true;
    }

    pub fn needs_control(&self) -> bool {
        !self.shown_serving && !self.passed_by_close.is_empty()
    }

    pub fn control_failed(&mut self, deviation: Box<Deviation>) {
        let rules = std::mem::take(&mut self.passed_by_close);
        self.find(Verdict::Inconclusive, rules, deviation);
    }

    /// From now on, a client that merely passes on what it was given is only warned.
    pub fn note_invalid_arguments(&mut self) {
        self.given_invalid_arguments = true;
    }

    pub fn record(&mut self, name: String, figure: f64) {
        self.measurements.insert(name, figure);
    }

    pub fn record_worst(&mut self, name: String, figure: f64) {
        let worst = self.measurements.entry(name).or_insert(0.0);
        *worst = worst.max(figure);
    }

    /// Holds a deviation against a step's rules. Returns the worst verdict that it gave.
    pub fn charge(&mut self, step: &Options, deviation: Box<Deviation>) -> Verdict {
        let (warned, failed): (Vec<Rule>, Vec<Rule>) =
            step.checks.iter().cloned().partition(|rule| step.should == Some(true) || rule.is_advice());
        let worst = match (failed.is_empty(), warned.is_empty()) {
            (true, true) => Verdict::Inconclusive,
            (true, false) => Verdict::Warn,
            (false, _) => Verdict::Fail,
        };
        if worst == Verdict::Fail && !warned.is_empty() {
            self.find(Verdict::Warn, warned.clone(), deviation.clone());
        }
        self.find(worst, if failed.is_empty() { warned } else { failed }, deviation);
        worst
    }

    /// What the monitor holds against the subject's packet at `event`.
    pub fn charge_violation(&mut self, violation: Violation, event: usize) {
        let excused = violation.from_argument && self.given_invalid_arguments;
        let verdict = if violation.level == Level::Must && !excused { Verdict::Fail } else { Verdict::Warn };
        if verdict == Verdict::Fail {
            self.broken_in_step.extend(violation.rules.iter().cloned());
        }
        let deviation = Deviation {
            symptom: Symptom::Monitor { check: violation.check },
            expected: violation.expected.to_owned(),
            seen: violation.seen,
            evidence: Some(Evidence { event, bytes: violation.bytes }),
        };
        self.add(verdict, violation.rules, Judge::Monitor, deviation);
    }

    #[expect(clippy::boxed_local, reason = "deviations travel boxed, to keep a step's result small")]
    pub fn find(&mut self, verdict: Verdict, rules: Vec<Rule>, deviation: Box<Deviation>) {
        self.add(verdict, rules, Judge::Step, *deviation);
    }

    /// A step in a loop is charged once for each kind of fault.
    fn add(&mut self, verdict: Verdict, rules: Vec<Rule>, judge: Judge, deviation: Deviation) {
        let Deviation { symptom, expected, seen, evidence } = deviation;
        let covers = |known: &Finding| {
            (&known.rules, &known.symptom, known.judge) == (&rules, &symptom, judge)
                && known.verdict >= verdict
        };
        if !self.findings.iter().any(covers) {
            let source = Some(self.source.clone());
            let step =
                self.step.as_ref().map(|(column, source)| StepText { column: *column, text: source.text() });
            self.findings.push(Finding {
                verdict,
                rules,
                judge,
                source,
                step,
                symptom,
                expected,
                seen,
                evidence,
            });
        }
    }

    /// Gives the case its verdict. `rules_from(n)` are those that step `n` and the later ones check, and `last_step`
    /// is the one that `stop` ended.
    pub fn conclude(
        mut self,
        stop: Option<Stop>,
        last_step: usize,
        rules_from: impl Fn(usize) -> Vec<Rule>,
        result: &mut CaseResult,
    ) {
        match stop {
            // What a SHOULD kept from being checked is left untested, so that a warning never fails a run.
            None | Some(Stop::Judged(Verdict::Warn)) => {}
            Some(Stop::Rig(error)) => {
                self.cite(&rules_from(0));
                self.write_to(result);
                return result.void(error.to_string());
            }
            Some(Stop::Skip(reason)) => {
                self.cite(&rules_from(0));
                self.write_to(result);
                result.reason = Some(reason);
                if result.findings.is_empty() {
                    (result.verdict, result.passed, result.monitored) =
                        (Verdict::Skipped, Vec::new(), Vec::new());
                }
                return;
            }
            Some(Stop::Missed(deviation) | Stop::Differed(deviation, _) | Stop::Unsure(deviation)) => {
                let unreached = rules_from(last_step);
                self.cite(&unreached);
                self.find(Verdict::Inconclusive, unreached, deviation);
            }
            Some(Stop::Broke(deviation)) => {
                self.find(Verdict::Fail, Vec::new(), deviation);
                self.leave_unreached(rules_from(last_step));
            }
            Some(Stop::Judged(_)) => self.leave_unreached(rules_from(last_step + 1)),
        }
        self.write_to(result);
    }

    fn leave_unreached(&mut self, rules: Vec<Rule>) {
        self.cite(&rules);
        if !rules.is_empty() {
            let stopped = format!("the case stopped at line {}", self.source.line);
            let deviation = Deviation::new(Symptom::NotReached, "the step that checks this", stopped);
            self.find(Verdict::Inconclusive, rules, deviation);
        }
    }

    fn write_to(mut self, result: &mut CaseResult) {
        if !self.shown_serving {
            self.passed.retain(|rule| !self.passed_by_close.contains(rule));
        }
        let doubted: BTreeSet<&Rule> = self.findings.iter().flat_map(|finding| &finding.rules).collect();
        let kept = |rules: BTreeSet<Rule>| rules.into_iter().filter(|rule| !doubted.contains(rule)).collect();
        (result.passed, result.monitored) = (kept(self.passed), kept(self.monitored));
        result.verdict = self.findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Pass);
        (result.cites, result.findings, result.measurements) = (self.cites, self.findings, self.measurements);
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::error::RigError;
    use crate::exec::tests::{blank_result, ledger};

    fn rule(number: usize) -> Rule {
        Rule::promise(&format!("step-{number}"))
    }

    fn deviation() -> Box<Deviation> {
        Deviation::new(Symptom::TooLate, "", "")
    }

    /// Step 0 has passed, and step 1 of three has ended by `stop`.
    fn concluded(mut ledger: Ledger, stop: Option<Stop>) -> CaseResult {
        let mut result = blank_result();
        ledger.pass(&[rule(0)]);
        ledger.conclude(stop, 1, |from| (from..3).map(rule).collect(), &mut result);
        result
    }

    #[rstest]
    #[case(None, Verdict::Pass, 1, &[])]
    #[case(Some(Stop::Unsure(deviation())), Verdict::Inconclusive, 1, &[2])]
    #[case(Some(Stop::Broke(deviation())), Verdict::Fail, 1, &[0, 2])]
    #[case(Some(Stop::Judged(Verdict::Fail)), Verdict::Inconclusive, 1, &[1])]
    #[case(Some(Stop::Skip(String::new())), Verdict::Skipped, 0, &[])]
    #[case(Some(Stop::Rig(RigError::new(""))), Verdict::Error, 0, &[])]
    fn a_stop_decides_what_is_kept(
        #[case] stop: Option<Stop>,
        #[case] verdict: Verdict,
        #[case] passes: usize,
        #[case] rules_per_finding: &[usize],
    ) {
        let result = concluded(ledger(), stop);
        assert_eq!((result.verdict, result.passed.len()), (verdict, passes));
        assert_eq!(Vec::from_iter(result.findings.iter().map(|found| found.rules.len())), rules_per_finding);
    }

    #[rstest]
    fn a_pass_on_a_close_needs_a_subject_that_serves(#[values(false, true)] serving: bool) {
        let mut ledger = ledger();
        ledger.rest_on_close(&[rule(0)]);
        if serving {
            ledger.note_serving();
        }
        assert_eq!(ledger.needs_control(), !serving);
        assert_eq!(concluded(ledger, None).passed.len(), usize::from(serving));
    }

    #[test]
    fn advice_warns_beside_a_failure_and_a_repeat_adds_nothing() {
        let mut ledger = ledger();
        let step = Options { checks: vec![rule(0), Rule::advice("tidy")], ..Options::default() };
        assert_eq!([(); 2].map(|()| ledger.charge(&step, deviation())), [Verdict::Fail; 2]);
        let result = concluded(ledger, None);
        assert_eq!(
            Vec::from_iter(result.findings.iter().map(|found| found.verdict)),
            [Verdict::Warn, Verdict::Fail]
        );
        assert!(result.passed.is_empty());
    }
}
