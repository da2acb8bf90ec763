//! What a run must show before its gate goes green: a firmware version, and rules that pass.

use itertools::Itertools;
use wildmatch::WildMatch;

use super::statements;
use crate::error::InputError;
use crate::model::{Report, Requirement, RequirementKind, RuleResult, RuleVerdict};
use crate::spec::{Role, catalogue};
use crate::wire::Version;

pub fn firmware(version: &str) -> Result<Requirement, InputError> {
    match version.trim() {
        "" => Err(InputError::new("--require-firmware is empty").help("is the variable that holds it set?")),
        version => Ok(Requirement::new(RequirementKind::Firmware, version, None)),
    }
}

pub fn rule(text: &str) -> Result<Requirement, InputError> {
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
    Ok(Requirement::new(RequirementKind::Rule, id, mqtt))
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
    results: &[(String, RuleResult)],
    requirement: &Requirement,
    is_shard: bool,
) -> (Option<bool>, String) {
    let (passed, short): (Vec<_>, Vec<_>) = results
        .iter()
        .filter(|(_, result)| result.id == requirement.wanted && result.verdict != RuleVerdict::NotApplicable)
        .filter(|(_, result)| requirement.mqtt.is_none_or(|mqtt| mqtt == result.mqtt))
        .partition(|(_, result)| result.verdict == RuleVerdict::Pass);
    let unjudged = |verdict| matches!(verdict, RuleVerdict::Skipped | RuleVerdict::Untested);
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
