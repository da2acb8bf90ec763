//! Waivers: known failures, keyed by case and symptom, that stay visible but do not count.

use std::path::Path;

use indexmap::IndexMap;
use jiff::civil::Date;
use wildmatch::WildMatch;

use super::faults::blocking;
use crate::error::InputError;
use crate::input::{read_text, yaml};
use crate::model::{CaseResult, Finding, Report, Symptom, Waiver, WaiverState, WaiverUse};

pub fn read(path: &Path) -> Result<Vec<Waiver>, InputError> {
    parse(&read_text(path)?, path)
}

pub fn parse(text: &str, path: &Path) -> Result<Vec<Waiver>, InputError> {
    let waivers: Option<Vec<Waiver>> = yaml::deserialize(&path.display().to_string().into(), text)?;
    Ok(waivers.unwrap_or_default())
}

fn names(waiver: &Waiver, case: &CaseResult) -> bool {
    let fits = |pattern: &String| {
        *pattern == case.id || pattern.contains('*') && WildMatch::new(pattern).matches(&case.id)
    };
    waiver.subject.as_ref().is_none_or(|name| *name == case.subject) && waiver.cases.iter().any(fits)
}

fn covers(waiver: &Waiver, case: &CaseResult, finding: &Finding) -> bool {
    finding.symptom.is_called(&waiver.symptom)
        && (waiver.rules.is_empty() || finding.rules.iter().all(|rule| waiver.rules.contains(rule)))
        && names(waiver, case)
}

/// The applied waiver that covers a finding.
pub fn waiver_for<'a>(report: &'a Report, case: &CaseResult, finding: &Finding) -> Option<&'a Waiver> {
    let applied = report.waivers.iter().filter(|used| used.state == WaiverState::Applied);
    applied.map(|used| &used.waiver).find(|waiver| covers(waiver, case, finding))
}

/// Sets each waiver's state and each case's `waived`.
pub fn apply(report: &mut Report) {
    let latest = report.runs.iter().map(|run| run.started).max().unwrap_or_default();
    let today = jiff::tz::Offset::UTC.to_datetime(latest).date();
    let whole_suite =
        report.is_complete() && !report.is_shard() && report.runs.iter().all(|run| run.plan.filter.is_none());
    for WaiverUse { waiver, state } in &mut report.waivers {
        let named: Vec<_> = report.cases.iter().filter(|case| names(waiver, case)).collect();
        *state = if waiver.expires.is_some_and(|last_day| last_day < today) {
            WaiverState::Expired
        } else if named.iter().any(|case| blocking(case).any(|finding| covers(waiver, case, finding))) {
            WaiverState::Applied
        } else if named.iter().any(|case| case.is_judged()) || named.is_empty() && whole_suite {
            WaiverState::Unmatched
        } else {
            WaiverState::NotRun
        };
    }
    for at in 0..report.cases.len() {
        let case = &report.cases[at];
        report.cases[at].waived = blocking(case).next().is_some()
            && blocking(case).all(|finding| waiver_for(report, case, finding).is_some());
    }
}

/// A waiver for each failure of the report that its waivers do not cover yet.
pub fn generate(report: &Report, reason: &str, expires: Option<Date>) -> Vec<Waiver> {
    let mut groups: IndexMap<_, Vec<String>> = IndexMap::new();
    for case in &report.cases {
        for finding in blocking(case).filter(|finding| waiver_for(report, case, finding).is_none()) {
            let subject = report.has_rivals().then_some(&case.subject);
            let cases = groups.entry((&finding.symptom, &finding.rules, subject)).or_default();
            // Another run may find it in any case.
            let roams = finding.symptom == Symptom::ForeignMessage || finding.symptom.is_by_inspection();
            let id = if roams { "*" } else { &case.id };
            if cases.last().is_none_or(|last| last != id) {
                cases.push(id.to_owned());
            }
        }
    }
    let waivers = groups.into_iter().map(|((symptom, rules, subject), cases)| Waiver {
        symptom: symptom.exact_name().trim().to_owned(),
        rules: rules.clone(),
        subject: subject.cloned(),
        reason: reason.to_owned(),
        expires,
        cases,
    });
    waivers.collect()
}
