//! junit.xml, for CI servers.

use std::time::Duration;

use itertools::Itertools;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::diagnostic::diagnostic;
use super::terminal::plain;
use crate::analysis::causes::Cause;
use crate::analysis::{faults, overview};
use crate::model::text::printable;
use crate::model::{CaseResult, Report, Verdict};

pub fn build(report: &Report) -> quick_junit::Report {
    let mut junit = quick_junit::Report::new("mqtt-hil");
    junit.set_time(Duration::from_millis(report.runs.iter().map(|run| run.duration_ms).sum()));
    for cases in report.cases.chunk_by(|a, b| a.subject == b.subject) {
        let mut suite = TestSuite::new(printable(&cases[0].subject));
        for (name, value) in
            report.subject(&cases[0].subject).map(overview::subject_facts).unwrap_or_default()
        {
            suite.add_property((printable(&name), printable(&value)));
        }
        suite.add_test_cases(cases.iter().map(|case| test_case(report, case)));
        junit.add_test_suite(suite);
    }

    // What fails a run outside its cases must not leave a CI server's page green.
    let mut gate = TestSuite::new("run");
    for notice in overview::notices(report) {
        let mut status = match notice.tone {
            Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Verdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
            _ => continue,
        };
        status.set_message(printable(&notice.text));
        let mut case = TestCase::new(notice.label, status);
        case.set_classname("run");
        gate.add_test_case(case);
    }
    if gate.tests > 0 {
        junit.add_test_suite(gate);
    }
    junit
}

fn test_case(report: &Report, case: &CaseResult) -> TestCase {
    let mut causes: Vec<Cause> = faults(case).map(|finding| Cause::of(report, case, finding)).collect();
    causes.sort_by_key(|cause| std::cmp::Reverse(cause.verdict));
    if causes.is_empty() && (case.verdict != Verdict::Pass || case.flaky) {
        causes.push(Cause::unexplained(report, case));
    }
    let is_known = report.baseline.is_some()
        && report.junit_skips.iter().any(|(subject, id)| (subject, id) == (&case.subject, &case.id));
    let (mut status, kind) = match case.verdict {
        Verdict::Skipped => (TestCaseStatus::skipped(), "skipped"),
        Verdict::Error => (TestCaseStatus::non_success(NonSuccessKind::Error), "rig fault"),
        _ if case.waived => (TestCaseStatus::skipped(), "waived"),
        Verdict::Inconclusive if is_known => (TestCaseStatus::skipped(), "inconclusive"),
        _ if is_known => (TestCaseStatus::skipped(), "known"),
        _ if case.flaky => (TestCaseStatus::non_success(NonSuccessKind::Failure), "flaky"),
        verdict if case.is_failure() => {
            (TestCaseStatus::non_success(NonSuccessKind::Failure), verdict.as_str())
        }
        _ => (TestCaseStatus::success(), ""),
    };
    let details = || causes.iter().map(|cause| plain(&diagnostic(cause, 0))).join("\n");
    if let Some(cause) = causes.first() {
        let excuse = if case.waived || is_known { format!("{kind}: ") } else { String::new() };
        status.set_type(kind).set_message(format!("{excuse}{}", printable(&cause.sentence)));
        if case.verdict != Verdict::Skipped {
            status.set_description(details());
        }
    }
    let mut test = TestCase::new(printable(&case.id), status);
    test.set_classname(printable(&case.subject)).set_time(Duration::from_millis(case.duration_ms));
    if case.verdict == Verdict::Warn {
        test.set_system_out(details());
    }
    test
}
