//! From a run's cases to its outcome, under its waivers, requirements and baseline.

use std::path::PathBuf;

use super::args::{CompareArgs, GateArgs};
use super::diff::Diff;
use super::document::{Baseline, Outcome, Report};
use super::requirement::{self, Requirement};
use super::statements;
use super::text::natural_order;
use super::waiver::{self, Waiver};
use crate::error::InputError;
use crate::model::{CaseResult, Verdict};

/// The files and values of `GateArgs`, read and checked.
pub struct Gate {
    waivers: Option<Vec<Waiver>>,
    requirements: Vec<Requirement>,
    baseline: Option<(PathBuf, Report)>,
    compare: CompareArgs,
}

impl Gate {
    pub fn open(args: &GateArgs) -> Result<Self, InputError> {
        if args.compare.fail_on_bytes && args.baseline.is_none() {
            return Err(
                InputError::new("--fail-on-bytes has nothing to compare with").help("add --baseline DIR")
            );
        }
        let firmware = args.require_firmware.iter().map(|version| Requirement::firmware(version));
        let rules = args.require.iter().map(|rule| Requirement::rule(rule));
        let baseline = |path: &PathBuf| Report::load(path).map(|report| (path.clone(), report));
        Ok(Self {
            waivers: args.waivers.as_deref().map(waiver::read).transpose()?,
            requirements: firmware.chain(rules).collect::<Result<_, _>>()?,
            baseline: args.baseline.as_ref().map(baseline).transpose()?,
            compare: args.compare.clone(),
        })
    }

    /// Its waivers replace the report's own; its requirements add to them.
    pub fn impose(&self, report: &mut Report) {
        if let Some(waivers) = &self.waivers {
            report.waivers = waivers.iter().cloned().map(Into::into).collect();
        }
        for requirement in &self.requirements {
            if !report.requirements.iter().any(|known| known.asks_the_same(requirement)) {
                report.requirements.push(requirement.clone());
            }
        }
    }

    /// Judges the report, and returns its comparison with the baseline if there is one.
    pub fn judge(&self, report: &mut Report) -> Option<Diff> {
        report.judge();
        let (path, old) = self.baseline.as_ref()?;
        let diff = Diff::between(old, report, &self.compare);
        report.baseline = Some(Baseline { path: path.display().to_string(), worse: diff.worse });
        report.outcome = report.find_outcome();
        Some(diff)
    }
}

#[doc(hidden)]
impl CaseResult {
    /// Whether it tells anything of the subject.
    pub fn is_judged(&self) -> bool {
        !matches!(self.verdict, Verdict::Skipped | Verdict::Error)
    }

    /// Whether it fails a run, unless waived.
    pub fn is_failure(&self) -> bool {
        self.is_judged() && (self.verdict >= Verdict::Inconclusive || self.flaky)
    }
}

#[doc(hidden)]
impl Report {
    /// Works out everything that follows from the cases.
    pub fn judge(&mut self) {
        self.cases.sort_by_cached_key(|case| (case.subject.clone(), natural_order(&case.id)));
        waiver::apply(self);
        (self.statements, self.other_rules) = statements::aggregate(self, |_| true);
        requirement::check(self);
        self.outcome = self.find_outcome();
    }

    pub fn has_rig_fault(&self) -> bool {
        self.count(Verdict::Error) > 0 || self.runs.iter().any(|run| !run.rig_faults.is_empty())
    }

    fn find_outcome(&self) -> Outcome {
        let mut failures = self.cases.iter().filter(|case| case.is_failure());
        let worse = match &self.baseline {
            Some(baseline) => baseline.worse,
            None => failures.clone().any(|case| !case.waived),
        };
        let unmet = self.requirements.iter().any(|requirement| requirement.met == Some(false));
        if self.has_rig_fault() {
            Outcome::RigFault
        } else if !self.cases.iter().any(CaseResult::is_judged) {
            Outcome::NothingJudged
        } else if !self.is_complete() {
            Outcome::Incomplete
        } else if worse || unmet || !self.unmet_snapshots.is_empty() {
            Outcome::Failed
        } else if failures.next().is_some() {
            Outcome::KnownFailures
        } else {
            Outcome::Passed
        }
    }
}
