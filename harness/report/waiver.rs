//! Waivers: known failures, keyed by case and symptom, that stay visible but do not count.

use std::path::Path;

use indexmap::IndexMap;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use wildmatch::WildMatch;

use super::causes::faults;
use super::document::Report;
use crate::error::InputError;
use crate::input::read_text;
use crate::input::yaml;
use crate::model::{CaseResult, Finding, Verdict};
use crate::spec::Rule;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a waiver with `symptom`, `reason` and `cases`")]
pub struct Waiver {
    /// As the report words it.
    #[serde(deserialize_with = "words")]
    pub symptom: String,
    /// If given, a failure of any other rule is not waived.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// If given, only this subject's failures are waived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(deserialize_with = "words")]
    pub reason: String,
    /// The last day, in UTC, on which it holds.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "day")]
    #[schemars(with = "Option<String>")]
    pub expires: Option<Date>,
    /// Case ids; `*` stands for any characters.
    pub cases: Vec<String>,
}

fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match String::deserialize(deserializer)?.trim() {
        "" => Err(de::Error::custom("a waiver's symptom and reason must not be empty")),
        text => Ok(text.to_owned()),
    }
}

fn day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    // Left empty, it would make the waiver last for ever.
    let text = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
    parse_day(&text).map(Some).map_err(de::Error::custom)
}

pub fn parse_day(text: &str) -> Result<Date, String> {
    let refuse = |_| format!("`{}` is not a date of the form YYYY-MM-DD", text.escape_debug());
    text.trim().parse().map_err(refuse)
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WaiverUse {
    pub waiver: Waiver,
    pub state: WaiverState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WaiverState {
    Applied,
    /// Its cases no longer show that symptom, or no longer exist.
    Unmatched,
    Expired,
    /// This run left its cases out.
    NotRun,
}

impl From<Waiver> for WaiverUse {
    fn from(waiver: Waiver) -> Self {
        Self { waiver, state: WaiverState::NotRun }
    }
}

impl Waiver {
    fn names(&self, case: &CaseResult) -> bool {
        let fits = |pattern: &String| {
            *pattern == case.id || pattern.contains('*') && WildMatch::new(pattern).matches(&case.id)
        };
        self.subject.as_ref().is_none_or(|name| *name == case.subject) && self.cases.iter().any(fits)
    }

    fn covers(&self, case: &CaseResult, finding: &Finding) -> bool {
        finding.symptom.split_whitespace().eq(self.symptom.split_whitespace())
            && (self.rules.is_empty() || finding.rules.iter().all(|rule| self.rules.contains(rule)))
            && self.names(case)
    }
}

pub fn read(path: &Path) -> Result<Vec<Waiver>, InputError> {
    parse(&read_text(path)?, path)
}

pub fn parse(text: &str, path: &Path) -> Result<Vec<Waiver>, InputError> {
    let waivers: Option<Vec<Waiver>> = yaml::deserialize(&path.display().to_string().into(), text)?;
    Ok(waivers.unwrap_or_default())
}

/// The findings that make a case a failure.
fn blocking(case: &CaseResult) -> impl Iterator<Item = &Finding> + Clone {
    let least = if case.flaky { case.verdict.min(Verdict::Inconclusive) } else { Verdict::Inconclusive };
    faults(case).filter(move |finding| case.is_failure() && finding.verdict >= least)
}

#[doc(hidden)]
impl Report {
    pub fn waiver_for(&self, case: &CaseResult, finding: &Finding) -> Option<&Waiver> {
        let applied = self.waivers.iter().filter(|used| used.state == WaiverState::Applied);
        applied.map(|used| &used.waiver).find(|waiver| waiver.covers(case, finding))
    }
}

/// Sets each waiver's state and each case's `waived`.
pub fn apply(report: &mut Report) {
    let latest = report.runs.iter().map(|run| run.started).max().unwrap_or_default();
    let today = jiff::tz::Offset::UTC.to_datetime(latest).date();
    let whole_suite =
        report.is_complete() && !report.is_shard() && report.runs.iter().all(|run| run.plan.filter.is_none());
    for WaiverUse { waiver, state } in &mut report.waivers {
        let named: Vec<_> = report.cases.iter().filter(|case| waiver.names(case)).collect();
        *state = if waiver.expires.is_some_and(|last_day| last_day < today) {
            WaiverState::Expired
        } else if named.iter().any(|case| blocking(case).any(|finding| waiver.covers(case, finding))) {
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
            && blocking(case).all(|finding| report.waiver_for(case, finding).is_some());
    }
}

/// A waiver for each failure of the report that its waivers do not cover yet.
pub fn generate(report: &Report, reason: &str, expires: Option<Date>) -> Vec<Waiver> {
    let mut groups: IndexMap<_, Vec<String>> = IndexMap::new();
    for case in &report.cases {
        for finding in blocking(case).filter(|finding| report.waiver_for(case, finding).is_none()) {
            let subject = report.has_rivals().then_some(&case.subject);
            let cases = groups.entry((finding.symptom.trim(), &finding.rules, subject)).or_default();
            if cases.last() != Some(&case.id) {
                cases.push(case.id.clone());
            }
        }
    }
    let waivers = groups.into_iter().map(|((symptom, rules, subject), cases)| Waiver {
        symptom: symptom.to_owned(),
        rules: rules.clone(),
        subject: subject.cloned(),
        reason: reason.to_owned(),
        expires,
        cases,
    });
    waivers.collect()
}
