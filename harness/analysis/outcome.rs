//! From a run's cases to its outcome.

use super::{requirement, statements, waiver};
use crate::model::text::natural_order;
use crate::model::{CaseResult, Outcome, Report};

/// Works out everything that follows from the cases.
pub fn judge(report: &mut Report) {
    report.cases.sort_by_cached_key(|case| (case.subject.clone(), natural_order(&case.id)));
    waiver::apply(report);
    (report.statements, report.other_rules) = statements::aggregate(report, |_| true);
    requirement::check(report);
    report.outcome = find_outcome(report);
}

pub fn find_outcome(report: &Report) -> Outcome {
    let mut failures = report.cases.iter().filter(|case| case.is_failure());
    let worse = match &report.baseline {
        Some(baseline) => baseline.worse || baseline.too_little,
        None => failures.clone().any(|case| !case.waived),
    };
    let unmet = report.requirements.iter().any(|requirement| requirement.met == Some(false));
    if report.has_rig_fault() {
        Outcome::RigFault
    } else if !report.cases.iter().any(CaseResult::is_judged) {
        Outcome::NothingJudged
    } else if !report.is_complete() {
        Outcome::Incomplete
    } else if worse || unmet || !report.unmet_snapshots.is_empty() {
        Outcome::Failed
    } else if report.baseline.as_ref().is_some_and(|baseline| baseline.inconclusive > 0) {
        Outcome::PassedInPart
    } else if failures.next().is_some() {
        Outcome::KnownFailures
    } else if report.has_omissions() {
        Outcome::PassedInPart
    } else {
        Outcome::Passed
    }
}
