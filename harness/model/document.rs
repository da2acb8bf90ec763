//! The top level of report.json, and the lines of the journal that stands in for it while a run lasts.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::extent::Extent;
use super::requirement::Requirement;
use super::result::{CaseResult, Ending, Plan, REPORT_FORMAT, Subject, Verdict};
use super::rule_result::RuleResult;
use super::sample::Samples;
use super::text::shell_line;
use super::waiver::WaiverUse;
use crate::error::Exit;

/// The results of a run, as report.json holds them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// 1. Later releases only add fields to it.
    pub format: u32,
    /// The verdict on the whole.
    pub outcome: Outcome,
    /// Consoles, payloads and waiver reasons have been left out.
    #[serde(default)]
    pub customer_edition: bool,
    /// Which cases have their timeline here, and their packets in the capture.
    #[serde(default)]
    pub evidence: KeptEvidence,
    /// One, unless runs were combined.
    pub runs: Vec<Run>,
    /// What was judged.
    pub subjects: Vec<Subject>,
    /// What `--require` and `--require-firmware` asked for.
    pub requirements: Vec<Requirement>,
    /// Every waiver given, and what became of it.
    pub waivers: Vec<WaiverUse>,
    /// The snapshots that differ or are missing.
    pub unmet_snapshots: Vec<UnmetSnapshot>,
    /// The comparison that `--baseline` asked for.
    pub baseline: Option<Baseline>,
    /// The subject and id of each failure of the baseline too, if junit.xml is to show those as skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub junit_skips: Vec<(String, String)>,
    /// The topics and kinds of payload that applications sent of their own accord.
    #[serde(default, skip_serializing_if = "Samples::is_empty")]
    pub samples: Samples,
    /// Each numbered statement, once for each role and version judged.
    pub statements: Vec<RuleResult>,
    /// The rules without a number that cases checked: sections, promises and advice.
    pub other_rules: Vec<RuleResult>,
    /// By subject, then by id.
    pub cases: Vec<CaseResult>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KeptEvidence {
    #[default]
    All,
    /// The cases that did not pass.
    Failures,
}

/// One start of the harness.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// The version of mqtt-hil.
    pub harness: String,
    #[schemars(with = "String")]
    pub started: jiff::Timestamp,
    pub duration_ms: u64,
    pub ending: Ending,
    pub plan: Plan,
    /// The names of its subjects.
    pub subjects: Vec<String>,
    pub notes: Vec<String>,
    /// Those outside any case.
    pub rig_faults: Vec<String>,
    /// For traffic that was only observed: how much of it was judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extent: Option<Extent>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    pub path: String,
    pub worse: bool,
    /// The cases in which both runs reached a verdict.
    #[serde(default)]
    pub compared: Option<usize>,
    /// The cases in which this run could not, waived ones aside. They are no known failures.
    #[serde(default)]
    pub inconclusive: usize,
    /// So little was compared that finding nothing worse means nothing.
    #[serde(default)]
    pub too_little: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UnmetSnapshot {
    pub file: String,
    /// There is no such file yet.
    pub missing: bool,
    /// The cases whose bytes differ.
    pub cases: Vec<String>,
}

/// The verdict on a whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Nothing failed.
    Passed,
    /// Nothing failed, but part of the traffic could not be judged.
    PassedInPart,
    /// Each failure is waived, or is in the baseline too.
    KnownFailures,
    /// A case failed, was inconclusive or flaky, or a snapshot or a requirement was not met.
    Failed,
    /// The run stopped before its last case.
    Incomplete,
    /// No case was selected, or all were skipped.
    NothingJudged,
    /// The rig failed.
    RigFault,
}

impl Outcome {
    /// The exit status that stands for it.
    pub fn exit(self) -> Exit {
        match self {
            Self::Passed | Self::PassedInPart | Self::KnownFailures => Exit::Passed,
            Self::Failed | Self::Incomplete => Exit::Failed,
            Self::NothingJudged => Exit::BadInput,
            Self::RigFault => Exit::RigFault,
        }
    }
}

impl Report {
    pub const FILE: &str = "report.json";

    /// A run that has just begun. Until it is told otherwise, it counts as killed.
    pub fn begin(started: jiff::Timestamp) -> Self {
        let run = Run {
            harness: env!("CARGO_PKG_VERSION").into(),
            started,
            duration_ms: 0,
            ending: Ending::Killed,
            plan: Plan::default(),
            subjects: Vec::new(),
            notes: Vec::new(),
            rig_faults: Vec::new(),
            extent: None,
        };
        Self {
            format: REPORT_FORMAT,
            outcome: Outcome::Incomplete,
            customer_edition: false,
            evidence: KeptEvidence::All,
            runs: vec![run],
            subjects: Vec::new(),
            requirements: Vec::new(),
            waivers: Vec::new(),
            unmet_snapshots: Vec::new(),
            baseline: None,
            junit_skips: Vec::new(),
            samples: Samples::default(),
            statements: Vec::new(),
            other_rules: Vec::new(),
            cases: Vec::new(),
        }
    }

    pub fn subject(&self, name: &str) -> Option<&Subject> {
        self.subjects.iter().find(|subject| subject.name == name)
    }

    /// Whether some role has more than one subject, so that a case's id alone does not name it.
    pub fn has_rivals(&self) -> bool {
        !itertools::Itertools::all_unique(&mut self.subjects.iter().map(|subject| subject.role))
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.cases.iter().filter(|case| case.verdict == verdict).count()
    }

    pub fn planned(&self) -> usize {
        self.runs.iter().map(|run| run.plan.cases).sum()
    }

    pub fn has_rig_fault(&self) -> bool {
        self.count(Verdict::Error) > 0 || self.runs.iter().any(|run| !run.rig_faults.is_empty())
    }

    pub fn is_complete(&self) -> bool {
        self.runs.iter().all(|run| run.ending == Ending::Complete) && self.cases.len() >= self.planned()
    }

    pub fn has_omissions(&self) -> bool {
        self.runs.iter().flat_map(|run| &run.extent).any(|extent| !extent.omissions.is_empty())
    }

    pub fn is_shard(&self) -> bool {
        self.runs.iter().any(|run| run.plan.shard.as_ref().is_some_and(|shard| shard.count > 1))
    }

    /// The words before a case's id in the command that repeats it; none for traffic that was only observed.
    pub fn repeat_prefix(&self, subject: &str) -> Option<String> {
        let run = self.runs.iter().find(|run| run.subjects.iter().any(|name| name == subject))?;
        let words = &run.plan.repeat_command;
        (!words.is_empty()).then(|| format!("mqtt-hil {} --case", shell_line(words)))
    }

    pub fn repeat_command(&self, case: &CaseResult) -> Option<String> {
        Some(format!("{} {}", self.repeat_prefix(&case.subject)?, shell_line([&case.id])))
    }
}

impl CaseResult {
    /// Whether it tells anything of the subject.
    pub fn is_judged(&self) -> bool {
        !matches!(self.verdict, Verdict::Skipped | Verdict::Error)
    }

    /// Whether the run ended in the middle of it.
    pub fn was_cut_short(&self) -> bool {
        self.findings.iter().any(|finding| finding.symptom == super::Symptom::CutShort)
    }

    /// Whether it fails a run, unless waived.
    pub fn is_failure(&self) -> bool {
        self.is_judged() && (self.verdict >= Verdict::Inconclusive || self.flaky)
    }
}

/// One line of the journal.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::large_enum_variant, reason = "only one exists at a time")]
pub enum JournalEntry<'a> {
    /// The report without its cases. Each replaces the one before.
    Head(Cow<'a, Report>),
    Case(Cow<'a, CaseResult>),
}

impl JournalEntry<'_> {
    pub const FILE: &'static str = "journal.jsonl";
}
