//! What a run found, in the shape of report.json.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::disturbance::Disturbance;
use super::recipe::Recipe;
use super::symptom::Symptom;
use super::timeline::{Connection, Event, Happening};
use crate::error::Location;
use crate::spec::{Role, Rule};
use crate::wire::Version;

pub const REPORT_FORMAT: u32 = 1;

/// What a run set out to do.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// The arguments of the command, without the program's name.
    pub command: Vec<String>,
    /// The arguments that repeat one case when `--case ID` is added.
    pub repeat_command: Vec<String>,
    /// The selection in words, if only part of the suite was asked for.
    pub filter: Option<String>,
    /// SHA-256 of the scenario files.
    pub suite: String,
    /// SHA-256 of the rig file.
    pub rig: Option<String>,
    pub shard: Option<Shard>,
    /// How many cases were selected; for a shard, its own.
    pub cases: usize,
    /// A forecast, for runs that wait on a device's own timers.
    #[serde(skip)]
    pub expected_duration: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// Counted from 1.
    pub index: u32,
    pub count: u32,
    /// SHA-256 of the ids of all the shards' cases together.
    pub selection: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Complete,
    Interrupted,
    FailFast,
    TimeLimit,
    /// The process died, and the report was rebuilt from its journal.
    Killed,
}

/// What was judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    /// Stable from run to run and fit for a file name: `reference-broker`, `virtual-camera`, a rig's name for it.
    pub name: String,
    pub role: Role,
    /// A broker's URL without credentials, or a device's console.
    pub address: String,
    /// The versions that it was judged under.
    pub mqtt: Vec<Version>,
    pub hardware: Option<Hardware>,
    pub mode: Option<Mode>,
    /// The MQTT client's or the broker's name and version, where it tells.
    pub software: Option<String>,
    pub firmware_version: Option<String>,
    pub firmware_sha256: Option<String>,
    pub board: Option<String>,
    /// One for each board that took part.
    pub serials: Vec<String>,
    pub capabilities: Vec<String>,
    /// What the agent does for the client.
    pub agent_adds: Vec<String>,
    /// Further facts, such as the module that was imported.
    pub details: BTreeMap<String, String>,
    /// The limits and habits that the run was told or learned. What lies beyond them was not judged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub learned: Vec<String>,
}

impl Subject {
    pub fn new(name: impl Into<String>, role: Role, address: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            role,
            address: address.into(),
            mqtt: Vec::new(),
            hardware: None,
            mode: None,
            software: None,
            firmware_version: None,
            firmware_sha256: None,
            board: None,
            serials: Vec::new(),
            capabilities: Vec::new(),
            agent_adds: Vec::new(),
            details: BTreeMap::new(),
            learned: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Hardware {
    Board,
    Emulator,
    /// A program on the host.
    Host,
}

/// How a device is driven.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// By commands to an agent.
    #[default]
    Agent,
    /// Not at all: the image that ships runs by itself.
    Release,
}

/// A case's or a check's verdict, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The subject lacks what the case needs.
    Skipped,
    /// The subject did as the rule demands.
    Pass,
    /// The subject broke a SHOULD or good practice.
    Warn,
    /// The case could not get as far as its check.
    Inconclusive,
    /// The subject broke a MUST or a promise.
    Fail,
    /// The rig failed, so nothing is known of the subject.
    Error,
}

#[doc(hidden)]
impl Verdict {
    pub const ALL: [Self; 6] =
        [Self::Pass, Self::Fail, Self::Inconclusive, Self::Error, Self::Warn, Self::Skipped];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Pass => "pass",
            Self::Warn => "warn",
            Self::Inconclusive => "inconclusive",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CaseResult {
    /// Stable from run to run: the scenario, `@`, the version, and the matrix values.
    pub id: String,
    pub verdict: Verdict,
    /// The id's first part, which the cases of one scenario share.
    pub scenario: String,
    pub title: String,
    pub source: Option<Location>,
    /// The name of the subject.
    pub subject: String,
    pub role: Role,
    pub mqtt: Version,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Why it was skipped or met a rig error, or what stopped its set-up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The board that ran it, where a subject has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub board: Option<String>,
    #[schemars(with = "String")]
    pub started: jiff::Timestamp,
    pub duration_ms: u64,
    /// Every rule that its steps check. Unless the case was skipped or met a rig error, a rule whose step was not
    /// reached has an inconclusive finding.
    pub cites: Vec<Rule>,
    /// Rules that a step saw kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed: Vec<Rule>,
    /// Rules that applied to the subject's packets, and that the monitor saw kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub monitored: Vec<Rule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// Named figures, in the unit that ends their name: `close_ms`, `heap_bytes`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub measurements: BTreeMap<String, f64>,
    /// The verdicts of all attempts, if there were several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Verdict>,
    /// Its conformance verdict changed on repetition; `verdict` is the worst.
    #[serde(default)]
    pub flaky: bool,
    #[serde(default)]
    pub waived: bool,
    #[serde(skip)]
    pub disturbance: Disturbance,
    /// The device declined a call for lack of memory.
    #[serde(skip)]
    pub lacked_memory: bool,
    pub normalise: Normalise,
    #[serde(default, skip_serializing_if = "Recipe::is_empty")]
    pub recipe: Recipe,
    pub connections: Vec<Connection>,
    pub timeline: Vec<Event>,
}

impl CaseResult {
    /// After a rig fault nothing that was seen can be held against the subject, or credited to it.
    pub fn void(&mut self, reason: String) {
        (self.verdict, self.reason) = (Verdict::Error, Some(reason));
        (self.findings, self.passed, self.monitored) = Default::default();
    }

    /// The subject was the first to close one of the connections.
    pub fn subject_hung_up(&self) -> bool {
        let closes = self.timeline.iter().filter_map(|event| match event.what {
            Happening::Close { connection, by, .. } => Some((connection, by)),
            _ => None,
        });
        closes.unique_by(|(connection, _)| *connection).any(|(_, by)| by == self.role.side())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepText {
    /// Where the step begins in the first line, in characters from 1.
    pub column: u32,
    /// Whole lines, with their indentation.
    pub text: String,
}

/// A rule that was broken, or could not be judged.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Warn, inconclusive or fail.
    pub verdict: Verdict,
    /// Empty for a set-up step that failed, and for a crash or hang.
    pub rules: Vec<Rule>,
    pub judge: Judge,
    /// The step, or the step that was running.
    pub source: Option<Location>,
    /// That step as it is written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<StepText>,
    #[serde(flatten)]
    pub symptom: Symptom,
    pub expected: String,
    pub seen: String,
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Judge {
    Step,
    Monitor,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// An index into the case's timeline.
    pub event: usize,
    /// The offending bytes of that packet.
    pub bytes: Option<Range<usize>>,
}

/// What may legally differ between two runs of a case. Snapshots and diffs leave it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Normalise {
    /// The case's `$ns`.
    pub ns: String,
    /// The order of its packets is legally racy, so its bytes are not compared at all.
    #[serde(default)]
    pub racy: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masks: Vec<Mask>,
}

/// Payloads, or fields of JSON payloads, that vary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mask {
    /// A topic filter; it also covers a will on that topic.
    pub topic: String,
    /// Dotted paths into a JSON payload. With none, the whole payload is masked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub json: Vec<String>,
}
