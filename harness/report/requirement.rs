//! What a run must show before its gate goes green: a firmware version, and rules that pass.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::document::Report;
use super::statements::{self, Standing};
use crate::error::InputError;
use crate::spec::{Role, catalogue};
use crate::wire::Version;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    pub kind: RequirementKind,
    /// A version or an image's SHA-256, or a rule.
    pub wanted: String,
    /// The one version that a rule is required of.
    pub mqtt: Option<Version>,
    /// None in a shard, for a rule whose cases may lie in other shards.
    pub met: Option<bool>,
    pub seen: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RequirementKind {
    Firmware,
    Rule,
}

impl Requirement {
    fn new(kind: RequirementKind, wanted: &str, mqtt: Option<Version>) -> Self {
        Self { kind, wanted: wanted.to_owned(), mqtt, met: None, seen: String::new() }
    }

    pub fn firmware(version: &str) -> Result<Self, InputError> {
        match version.trim() {
            "" => {
                Err(InputError::new("--require-firmware is empty").help("is the variable that holds it set?"))
            }
            version => Ok(Self::new(RequirementKind::Firmware, version, None)),
        }
    }

    pub fn rule(text: &str) -> Result<Self, InputError> {
        let (id, mqtt) = match text.split_once('@') {
            Some((id, version)) => (id, Some(version.trim().parse().map_err(InputError::new)?)),
            None => (text, None),
        };
        let id = id.trim().trim_matches(['[', ']']);
        let versions = Version::ALL.into_iter().filter(|&version| mqtt.is_none_or(|only| only == version));
        let known = versions.flat_map(catalogue::statements).map(|statement| statement.id.as_str());
        let unnumbered = ["section ", "promise ", "advice "].iter().any(|kind| id.starts_with(kind));
        if !unnumbered && !known.clone().contains(&id) {
            return Err(InputError::unknown("statement", id, known));
        }
        Ok(Self::new(RequirementKind::Rule, id, mqtt))
    }

    pub fn asks_the_same(&self, other: &Self) -> bool {
        (self.kind, &self.wanted, self.mqtt) == (other.kind, &other.wanted, other.mqtt)
    }

    pub fn describe(&self) -> String {
        match (self.kind, self.mqtt) {
            (RequirementKind::Firmware, _) => format!("the firmware is {}", self.wanted),
            (RequirementKind::Rule, None) => format!("{} passes", self.wanted),
            (RequirementKind::Rule, Some(mqtt)) => format!("{} of MQTT {mqtt} passes", self.wanted),
        }
    }
}

pub fn check(report: &mut Report) {
    let mut requirements = std::mem::take(&mut report.requirements);
    let mut results = Vec::new();
    if requirements.iter().any(|requirement| requirement.kind == RequirementKind::Rule) {
        // Each run's subjects stand alone, so that one kind of board cannot pass for another.
        // Combined runs are of one subject, and there a pass in any of them counts.
        if let [run] = &report.runs[..] {
            for name in &run.subjects {
                let (numbered, others) = statements::aggregate(report, |subject| subject == name);
                results.extend(numbered.into_iter().chain(others).map(|result| (name.clone(), result)));
            }
        } else {
            let all = report.statements.iter().chain(&report.other_rules);
            results.extend(all.map(|result| (result.role.to_string(), result.clone())));
        }
    }
    for requirement in &mut requirements {
        (requirement.met, requirement.seen) = match requirement.kind {
            RequirementKind::Firmware => check_firmware(report, &requirement.wanted),
            RequirementKind::Rule => check_rule(&results, requirement, report.is_shard()),
        };
    }
    report.requirements = requirements;
}

fn check_firmware(report: &Report, wanted: &str) -> (Option<bool>, String) {
    let mut devices = report.subjects.iter().filter(|subject| subject.role == Role::Device).peekable();
    if devices.peek().is_none() {
        return (Some(false), "no device was judged".into());
    }
    let other = devices.find(|device| {
        !device.firmware_version.as_ref().is_some_and(|version| WildMatch::new(wanted).matches(version))
            && !device.firmware_sha256.as_ref().is_some_and(|digest| digest.eq_ignore_ascii_case(wanted))
    });
    let Some(device) = other else { return (Some(true), "as required".into()) };
    let version = device.firmware_version.as_deref().unwrap_or("no version");
    let image = device.firmware_sha256.iter().map(|digest| format!(" and its image is {digest}")).join("");
    (Some(false), format!("{} reports {version}{image}", device.name))
}

fn check_rule(
    results: &[(String, statements::RuleResult)],
    requirement: &Requirement,
    is_shard: bool,
) -> (Option<bool>, String) {
    let (passed, short): (Vec<_>, Vec<_>) = results
        .iter()
        .filter(|(_, result)| result.id == requirement.wanted && result.verdict != Standing::NotApplicable)
        .filter(|(_, result)| requirement.mqtt.is_none_or(|mqtt| mqtt == result.mqtt))
        .partition(|(_, result)| result.verdict == Standing::Pass);
    let unjudged = |standing| matches!(standing, Standing::Skipped | Standing::Untested);
    if short.is_empty() && !passed.is_empty() {
        (Some(true), "as required".into())
    } else if is_shard && short.iter().all(|(_, result)| unjudged(result.verdict)) {
        (None, "left to the merge of the shards".into())
    } else if short.is_empty() {
        (Some(false), "it applies to nothing that this run judged".into())
    } else {
        let each = short.iter().map(|(subject, result)| {
            format!("its verdict for {subject} under {} is {}", result.mqtt, result.verdict.as_str())
        });
        (Some(false), each.format("; ").to_string())
    }
}
