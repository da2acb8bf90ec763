//! Over the runs of many releases: when each finding, statement and measurement changed.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::causes::{self, Cause};
use super::combine::{Loaded, labels};
use super::diff::measurements::has_moved;
use super::faults::faults;
use super::overview::{self, Headline, Notice};
use crate::model::text::{moment, some_of};
use crate::model::{CaseResult, Report, RuleVerdict, Symptom, Verdict};
use crate::spec::{Role, Rule, catalogue};
use crate::wire::Version;

#[derive(Serialize)]
pub struct History {
    /// In the order given.
    pub releases: Vec<Release>,
    pub notices: Vec<Notice>,
    pub findings: Vec<Track>,
    pub statements: Vec<Track>,
    pub measurements: Vec<Series>,
}

#[derive(Serialize)]
pub struct Release {
    pub label: String,
    pub title: String,
    pub date: String,
    pub headline: Headline,
    /// How many findings came and went with it.
    pub news: String,
}

/// A finding or a statement, with its verdict in each release.
#[derive(Serialize)]
pub struct Track {
    pub name: String,
    pub detail: String,
    pub states: Vec<RuleVerdict>,
    pub changes: Vec<Change>,
    /// The latest release that shows the finding, and a case of it.
    pub case: Option<(usize, String)>,
}

#[derive(Serialize)]
pub struct Series {
    pub name: String,
    pub case: String,
    pub values: Vec<Option<f64>>,
    pub changes: Vec<Change>,
}

#[derive(Serialize)]
pub struct Change {
    pub release: usize,
    pub what: String,
}

impl History {
    pub fn of(runs: &[Loaded]) -> Self {
        let reports = runs.iter().map(|(_, report)| report).collect_vec();
        let (labels, by_subject) = (labels(runs), reports.iter().any(|report| report.has_rivals()));
        let findings = findings(&reports, by_subject);
        let release = |(at, (label, report)): (usize, (&String, &&Report))| {
            let changes =
                findings.iter().flat_map(|track| &track.changes).filter(|change| change.release == at);
            let counts = changes.map(|change| &change.what).sorted().dedup_with_count();
            Release {
                label: label.clone(),
                title: overview::title(report),
                date: moment(report.runs[0].started),
                headline: overview::headline(report),
                news: counts.map(|(count, what)| format!("{count} {what}")).join(", "),
            }
        };
        Self {
            releases: labels.iter().zip(&reports).enumerate().map(release).collect(),
            notices: notices(&labels, &reports),
            statements: statements(&reports),
            measurements: measurements(&reports, by_subject),
            findings,
        }
    }
}

/// Says where a change may not be the subject's own.
fn notices(labels: &[String], reports: &[&Report]) -> Vec<Notice> {
    type Differs = fn(&Report, &Report) -> bool;
    let doubts: [(&str, &str, Differs); 3] = [
        ("order", "releases are shown as given, but the run before is the later one at", |old, new| {
            new.runs[0].started < old.runs[0].started
        }),
        ("different suites", "the scenarios or their selection changed at", |old, new| {
            let [old, new] = [old, new].map(|report| &report.runs[0].plan);
            (&old.suite, &old.filter) != (&new.suite, &new.filter)
        }),
        ("different subjects", "another subject is judged from", |old, new| {
            old.runs[0].subjects != new.runs[0].subjects
        }),
    ];
    let notice = |(label, text, differs): (&'static str, &str, Differs)| {
        let pairs = reports.iter().tuple_windows().zip(labels.iter().skip(1));
        let at = pairs.filter(|((old, new), _)| differs(old, new)).map(|(_, label)| label).collect_vec();
        (!at.is_empty()).then(|| Notice {
            tone: Verdict::Warn,
            label,
            text: format!("{text} {}", some_of(&at, 6)),
        })
    };
    doubts.into_iter().filter_map(notice).collect()
}

/// A subject goes by its role where that is enough, so that renaming it changes nothing.
type Whose<'a> = (Role, &'a str, Version);

fn whose(case: &CaseResult, by_subject: bool) -> Whose<'_> {
    (case.role, if by_subject { &case.subject } else { "" }, case.mqtt)
}

fn as_rule_verdict(verdict: Verdict) -> RuleVerdict {
    match verdict {
        Verdict::Fail => RuleVerdict::Fail,
        Verdict::Warn => RuleVerdict::Warn,
        _ => RuleVerdict::Inconclusive,
    }
}

/// What makes a fault the same one in another release.
type FaultKey<'a> = (Whose<'a>, &'a Symptom, Vec<&'a Rule>);

/// A fault as the latest release that has it words it, with every case that has ever shown it.
struct KnownFault<'a> {
    release: usize,
    cause: &'a Cause,
    ids: HashSet<&'a str>,
}

fn findings(reports: &[&Report], by_subject: bool) -> Vec<Track> {
    let causes = reports.iter().map(|report| causes::all(report)).collect_vec();
    let mut known: IndexMap<FaultKey, KnownFault> = IndexMap::new();
    for (release, cause) in
        causes.iter().enumerate().rev().flat_map(|(at, own)| own.iter().map(move |it| (at, it)))
    {
        let Some(symptom) = &cause.kind else { continue };
        let whose = (cause.role, if by_subject { cause.subject.as_str() } else { "" }, cause.mqtt);
        let key = (whose, symptom, cause.rules.iter().map(|(rule, _)| rule).collect());
        known
            .entry(key)
            .or_insert(KnownFault { release, cause, ids: HashSet::new() })
            .ids
            .extend(cause.cases.iter().map(String::as_str));
    }
    let track = |((owner, symptom, rules), KnownFault { release, cause, ids }): (&FaultKey, &KnownFault)| {
        let state = |report: &&Report| {
            let own = report
                .cases
                .iter()
                .filter(|case| ids.contains(case.id.as_str()) && whose(case, by_subject) == *owner);
            let own = own.collect_vec();
            let found = own.iter().flat_map(|case| faults(case));
            let same =
                found.filter(|it| it.symptom == **symptom && it.rules.iter().eq(rules.iter().copied()));
            // It is not fixed because another fault keeps its cases from getting that far.
            let got_through = |case: &&CaseResult| case.is_judged() && case.verdict <= Verdict::Warn;
            match same.map(|finding| finding.verdict).max() {
                Some(verdict) => as_rule_verdict(verdict),
                None if own.iter().any(got_through) && !own.iter().any(|case| case.is_failure()) => {
                    RuleVerdict::Pass
                }
                None => RuleVerdict::Untested,
            }
        };
        let states = reports.iter().map(state).collect_vec();
        let labels = cause.harm.map(|harm| harm.label()).into_iter().chain([cause.provocation.label()]);
        let detail = (labels.map(str::to_owned).chain(rules.iter().map(ToString::to_string)))
            .chain([format!("{}, MQTT {}", cause.subject, cause.mqtt)]);
        Track {
            name: cause.sentence.clone(),
            detail: detail.format(" · ").to_string(),
            changes: comings_and_goings(&states),
            states,
            case: cause.cases.first().map(|id| (*release, id.clone())),
        }
    };
    known.iter().map(track).collect()
}

/// A release that did not judge it changes nothing.
fn comings_and_goings(states: &[RuleVerdict]) -> Vec<Change> {
    let (mut changes, mut was, mut has_shown) = (Vec::new(), None, false);
    for (release, &state) in states.iter().enumerate().filter(|(_, state)| **state != RuleVerdict::Untested) {
        let shows = state != RuleVerdict::Pass;
        let what = match (was.replace(shows), shows) {
            (None, true) if release > 0 => Some("first seen"),
            (Some(false), true) => Some(if has_shown { "back" } else { "new" }),
            (Some(true), false) => Some("fixed"),
            _ => None,
        };
        has_shown |= shows;
        changes.extend(what.map(|what| Change { release, what: what.into() }));
    }
    changes
}

fn statements(reports: &[&Report]) -> Vec<Track> {
    let mut known: IndexMap<(Role, Version, &str), Vec<RuleVerdict>> = IndexMap::new();
    for (release, report) in reports.iter().enumerate() {
        let results = report.statements.iter().chain(&report.other_rules);
        for result in results.filter(|result| result.verdict != RuleVerdict::NotApplicable) {
            let states = known.entry((result.role, result.mqtt, &result.id));
            states.or_insert_with(|| vec![RuleVerdict::Untested; reports.len()])[release] = result.verdict;
        }
    }
    let track = |((role, mqtt, id), states): ((Role, Version, &str), Vec<RuleVerdict>)| {
        let steps = states.iter().tuple_windows().zip(1..).filter(|((old, new), _)| old != new);
        let changes = steps.map(|((old, new), release)| Change {
            release,
            what: format!("{} → {}", old.as_str(), new.as_str()),
        });
        let summary = catalogue::find(mqtt, id).map(|it| format!(" · {}", it.summary)).unwrap_or_default();
        let detail = format!("{role}, MQTT {mqtt}{summary}");
        Track { name: id.to_owned(), detail, changes: changes.collect(), states, case: None }
    };
    let has_failed = |track: &Track| track.states.contains(&RuleVerdict::Fail);
    known.into_iter().map(track).sorted_by_key(|track| !has_failed(track)).collect()
}

fn measurements(reports: &[&Report], by_subject: bool) -> Vec<Series> {
    let mut known: HashMap<(&str, &str, &str), Vec<Option<f64>>> = HashMap::new();
    for (release, report) in reports.iter().enumerate() {
        for case in report.cases.iter().filter(|case| case.is_judged()) {
            for (name, value) in &case.measurements {
                let values = known.entry((name, &case.id, whose(case, by_subject).1));
                values.or_insert_with(|| vec![None; reports.len()])[release] = Some(*value);
            }
        }
    }
    let series = |((name, case, subject), values): ((&str, &str, &str), Vec<Option<f64>>)| Series {
        name: name.to_owned(),
        case: format!("{case} {subject}").trim_end().to_owned(),
        changes: moves(name, &values),
        values,
    };
    known.into_iter().sorted_by_key(|(key, _)| *key).map(series).collect()
}

/// Each value is held against the one at the last move, so that a slow drift shows too.
fn moves(name: &str, values: &[Option<f64>]) -> Vec<Change> {
    let mut measured = values.iter().enumerate().filter_map(|(release, value)| Some((release, (*value)?)));
    let Some((_, mut level)) = measured.next() else { return Vec::new() };
    let moved = |(release, value): (usize, f64)| {
        has_moved(name, level, value).then(|| Change {
            release,
            what: format!("{:.0} → {value:.0}", std::mem::replace(&mut level, value)),
        })
    };
    measured.filter_map(moved).collect()
}

#[cfg(test)]
mod tests {
    use RuleVerdict::{Fail, Pass, Untested};
    use rstest::rstest;

    use super::*;

    fn told(changes: Vec<Change>) -> String {
        changes.iter().map(|change| format!("{} in {}", change.what, change.release)).join(", ")
    }

    #[rstest]
    #[case(&[Fail, Fail], "")]
    #[case(&[Fail, Untested, Fail], "")]
    #[case(&[Untested, Fail], "first seen in 1")]
    #[case(&[Pass, Fail, Untested, Pass, Fail], "new in 1, fixed in 3, back in 4")]
    fn a_finding_changes_only_where_it_was_judged(#[case] states: &[RuleVerdict], #[case] changes: &str) {
        assert_eq!(told(comings_and_goings(states)), changes);
    }

    #[test]
    fn a_drift_shows_though_no_step_is_beyond_noise() {
        let heap = [Some(100_000.0), Some(96_000.0), None, Some(92_000.0), Some(88_000.0)];
        assert!(!has_moved("heap_bytes", 100_000.0, 96_000.0));
        assert!(told(moves("heap_bytes", &heap)).starts_with("100000 → "));
    }
}
