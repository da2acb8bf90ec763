//! The release gate: the waivers, requirements and baseline under which a run is judged.

use std::path::PathBuf;

use super::diff::{CompareOptions, Diff};
use super::load::load;
use super::outcome::{find_outcome, judge};
use super::{requirement, waiver};
use crate::error::{Exit, InputError};
use crate::model::{Baseline, Report, Requirement, Verdict, Waiver};

#[derive(Clone, Debug, Default)]
pub struct GateOptions {
    pub waivers: Option<PathBuf>,
    /// A version, or an image's SHA-256.
    pub require_firmware: Option<String>,
    /// Rules that must pass, each perhaps with `@VERSION`.
    pub require: Vec<String>,
    pub baseline: Option<PathBuf>,
    pub compare: CompareOptions,
    pub junit_skip_known: bool,
}

/// The files and values of `GateOptions`, read and checked.
pub struct Gate {
    waivers: Option<Vec<Waiver>>,
    requirements: Vec<Requirement>,
    baseline: Option<(PathBuf, Report)>,
    compare: CompareOptions,
    junit_skip_known: bool,
}

impl Gate {
    pub fn open(options: &GateOptions) -> Result<Self, InputError> {
        let CompareOptions { fail_on_breaking, fail_on_warnings, fail_on_bytes, .. } = options.compare;
        if (fail_on_breaking || fail_on_warnings || fail_on_bytes) && options.baseline.is_none() {
            let option = if fail_on_breaking || fail_on_warnings { "--fail-on" } else { "--fail-on-bytes" };
            return Err(
                InputError::new(format!("{option} has nothing to compare with")).help("add --baseline DIR")
            );
        }
        let firmware = options.require_firmware.iter().map(|version| requirement::firmware(version));
        let rules = options.require.iter().map(|rule| requirement::rule(rule));
        let baseline = |path: &PathBuf| load(path).map(|report| (path.clone(), report));
        Ok(Self {
            waivers: options.waivers.as_deref().map(waiver::read).transpose()?,
            requirements: firmware.chain(rules).collect::<Result<_, _>>()?,
            baseline: options.baseline.as_ref().map(baseline).transpose()?,
            compare: options.compare.clone(),
            junit_skip_known: options.junit_skip_known,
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
        judge(report);
        let (path, old) = self.baseline.as_ref()?;
        let diff = Diff::between(old, report, &self.compare);
        report.baseline = Some(Baseline {
            path: path.display().to_string(),
            worse: diff.worse,
            compared: Some(diff.compared),
            inconclusive: diff.inconclusive,
            too_little: diff.too_little,
        });
        report.outcome = find_outcome(report);
        report.junit_skips = if self.junit_skip_known { known_failures(report, &diff) } else { Vec::new() };
        Some(diff)
    }
}

/// The subject and id of each. A case that was not judged may be why a job is red, so it is known only in a green one.
fn known_failures(report: &Report, diff: &Diff) -> Vec<(String, String)> {
    let is_green = report.outcome.exit() == Exit::Passed;
    let failures = report.cases.iter().filter(|case| case.is_failure() && !case.waived);
    let known = failures.filter(|case| {
        let is_new =
            diff.newly_failing.iter().any(|it| it.subject == case.subject && it.cases.contains(&case.id));
        is_green || !is_new && case.verdict != Verdict::Inconclusive
    });
    known.map(|case| (case.subject.clone(), case.id.clone())).collect()
}
