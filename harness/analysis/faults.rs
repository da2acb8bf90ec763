//! Which of a case's findings count.

use crate::model::{CaseResult, Finding, Judge, Symptom, Verdict};

/// A case's findings, without those that only say that a check after the first failure was not reached.
pub fn faults(case: &CaseResult) -> impl Iterator<Item = &Finding> + Clone {
    let stopped_at = case.findings.iter().position(is_stopped_step);
    case.findings.iter().enumerate().filter_map(move |(at, finding)| {
        let unreached = finding.verdict == Verdict::Inconclusive && !finding.rules.is_empty();
        (case.is_judged() && !(unreached && stopped_at.is_some_and(|first| first < at))).then_some(finding)
    })
}

/// Another case's message stops no step, since none sees it.
pub fn is_stopped_step(finding: &Finding) -> bool {
    finding.judge == Judge::Step
        && finding.verdict >= Verdict::Inconclusive
        && finding.symptom != Symptom::ForeignMessage
}

/// The findings that make a case a failure.
pub fn blocking(case: &CaseResult) -> impl Iterator<Item = &Finding> + Clone {
    let least = if case.flaky { case.verdict.min(Verdict::Inconclusive) } else { Verdict::Inconclusive };
    faults(case).filter(move |finding| case.is_failure() && finding.verdict >= least)
}
