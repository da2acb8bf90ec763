//! What every output says first: what was judged, the outcome, and what a reader must not miss.

use itertools::Itertools;
use serde::Serialize;

use super::extent;
use crate::model::text::{counted, duration, moment, some_of};
use crate::model::{Ending, Hardware, Mode, Outcome, Report, Run, Subject, Verdict, WaiverState};

/// Something about the run as a whole. Its tone is the verdict whose colour it takes.
#[derive(Clone, Debug, Serialize)]
pub struct Notice {
    pub tone: Verdict,
    pub label: &'static str,
    pub text: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Headline {
    pub tone: Verdict,
    pub title: &'static str,
    pub text: String,
}

pub type Facts = Vec<(String, String)>;

pub fn headline(report: &Report) -> Headline {
    let (tone, title) = match (report.outcome, &report.baseline) {
        (Outcome::Passed, _) => (Verdict::Pass, "Passed"),
        (Outcome::PassedInPart, _) => (Verdict::Warn, "Passed in part"),
        (Outcome::KnownFailures, None) => (Verdict::Warn, "Passed with waivers"),
        (Outcome::KnownFailures, Some(_)) => (Verdict::Warn, "No worse than the baseline"),
        (Outcome::Failed, Some(baseline)) if baseline.too_little && !baseline.worse => {
            (Verdict::Inconclusive, "Too little was compared")
        }
        (Outcome::Failed, _) => (Verdict::Fail, "Failed"),
        (Outcome::Incomplete, _) => (Verdict::Error, "Incomplete"),
        (Outcome::NothingJudged, _) => (Verdict::Error, "Nothing was judged"),
        (Outcome::RigFault, _) => (Verdict::Error, "Rig fault"),
    };
    let words = ["passed", "failed", "inconclusive", "met a rig fault", "warned", "skipped"];
    let counts = Verdict::ALL.into_iter().map(|verdict| report.count(verdict)).zip(words);
    let marks = [
        (report.cases.iter().filter(|case| case.flaky).count(), "flaky"),
        (report.cases.iter().filter(|case| case.waived).count(), "waived"),
    ];
    let list = |counts: &mut dyn Iterator<Item = (usize, &str)>| {
        counts.filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).join(", ")
    };
    let mut text = counted(report.cases.len(), "case");
    for (lead, part) in [(": ", list(&mut { counts })), ("; of these ", list(&mut marks.into_iter()))] {
        if !part.is_empty() {
            text += &format!("{lead}{part}");
        }
    }
    Headline { tone, title, text }
}

pub fn notices(report: &Report) -> Vec<Notice> {
    let mut notices = Vec::new();
    let mut add = |tone, label, text| notices.push(Notice { tone, label, text });
    for fault in report.runs.iter().flat_map(|run| &run.rig_faults) {
        add(Verdict::Error, "rig fault", fault.clone());
    }
    if !report.is_complete() {
        let how = match report.runs.iter().map(|run| run.ending).find(|&ending| ending != Ending::Complete) {
            Some(Ending::Interrupted) => "was interrupted",
            Some(Ending::FailFast) => "stopped at its first failure",
            Some(Ending::TimeLimit) => "reached its time limit",
            Some(Ending::Killed) => "was killed",
            Some(Ending::Complete) | None => "ended",
        };
        let done = report.cases.iter().filter(|case| !case.was_cut_short()).count();
        let planned = report.planned().max(report.cases.len());
        add(
            Verdict::Error,
            "incomplete",
            format!("the run {how} after {done} of {}", counted(planned, "case")),
        );
    }
    if report.outcome == Outcome::NothingJudged {
        let reasons: Vec<_> = report.cases.iter().filter_map(|case| case.reason.as_ref()).unique().collect();
        let text = match reasons[..] {
            [] => "no case was run".into(),
            _ => format!("every case was skipped: {}", some_of(&reasons, 3)),
        };
        add(Verdict::Error, "nothing judged", text);
    }
    for extent in report.runs.iter().flat_map(|run| &run.extent) {
        extent::notices(extent).into_iter().for_each(|(tone, label, text)| add(tone, label, text));
    }
    for subject in &report.subjects {
        for fact in &subject.learned {
            let whose = if report.subjects.len() > 1 { format!("{}: ", subject.name) } else { String::new() };
            add(Verdict::Skipped, "judged within limits", format!("{whose}{fact}"));
        }
    }
    for requirement in &report.requirements {
        let (wanted, seen) = (requirement.describe(), &requirement.seen);
        match requirement.met {
            Some(true) => add(Verdict::Pass, "requirement met", wanted),
            Some(false) => {
                add(Verdict::Fail, "requirement not met", format!("required that {wanted}, but {seen}"))
            }
            None => add(Verdict::Skipped, "requirement open", format!("whether {wanted} is {seen}")),
        }
    }
    for (missing, label) in [(false, "snapshots differ"), (true, "snapshots missing")] {
        let unmet = report.unmet_snapshots.iter().filter(|snapshot| snapshot.missing == missing);
        let files: Vec<_> = unmet.map(|snapshot| &snapshot.file).collect();
        if !files.is_empty() {
            add(Verdict::Fail, label, some_of(&files, 3));
        }
    }
    match &report.baseline {
        Some(baseline) if baseline.worse => {
            add(Verdict::Fail, "baseline", format!("worse than {}", baseline.path))
        }
        Some(baseline) if baseline.too_little || baseline.inconclusive > 0 => {
            let compared = counted(baseline.compared.unwrap_or(0), "case");
            let (path, open) = (&baseline.path, baseline.inconclusive);
            let text = format!(
                "only {compared} could be compared with {path}; {open} inconclusive, which may hide anything"
            );
            add(Verdict::Inconclusive, "baseline", text)
        }
        Some(baseline) => add(Verdict::Pass, "baseline", format!("no worse than {}", baseline.path)),
        None => {}
    }
    for used in &report.waivers {
        let which = format!("\"{}\" in {}", used.waiver.symptom, some_of(&used.waiver.cases, 2));
        match (used.state, used.waiver.expires) {
            (WaiverState::Expired, Some(day)) => {
                add(Verdict::Warn, "waiver expired", format!("on {day}: {which}"))
            }
            (WaiverState::Unmatched, _) => add(Verdict::Warn, "waiver no longer matches", which),
            _ => {}
        }
    }
    notices
}

fn known<const N: usize>(facts: [(&str, Option<String>); N]) -> Facts {
    let filled =
        |(name, value): (&str, Option<String>)| Some((name.to_owned(), value.filter(|it| !it.is_empty())?));
    facts.into_iter().filter_map(filled).collect()
}

pub fn subject_facts(subject: &Subject) -> Facts {
    let hardware = subject.hardware.map(|hardware| match hardware {
        Hardware::Board => "a real board",
        Hardware::Emulator => "an emulator, not hardware",
        Hardware::Host => "the host, not hardware",
    });
    let mode = subject.mode.map(|mode| match mode {
        Mode::Agent => "with an agent, which the harness commands",
        Mode::Release => "as shipped, with no agent",
    });
    let mut facts = known([
        ("software", subject.software.clone()),
        ("firmware", subject.firmware_version.clone()),
        ("image SHA-256", subject.firmware_sha256.clone()),
        ("ran on", hardware.map(Into::into)),
        ("image", mode.map(Into::into)),
        ("board", subject.board.clone()),
        ("serial", Some(subject.serials.join(", "))),
        ("address", Some(subject.address.clone())),
        ("agent adds", Some(subject.agent_adds.join("; "))),
    ]);
    facts.extend(subject.details.clone());
    facts
}

pub fn run_facts(run: &Run) -> Facts {
    let short = |digest: &String| digest.chars().take(12).collect();
    known([
        ("date", Some(moment(run.started))),
        ("took", Some(duration(run.duration_ms))),
        ("harness", Some(format!("mqtt-hil {}", run.harness))),
        ("case filter", Some(run.plan.filter.clone().unwrap_or("none".into()))),
        ("shard", run.plan.shard.as_ref().map(|shard| format!("{} of {}", shard.index, shard.count))),
        ("suite", Some(short(&run.plan.suite))),
        ("rig", run.plan.rig.as_ref().map(short)),
    ])
}

/// The subjects' names, and firmware versions where known.
pub fn title(report: &Report) -> String {
    let name = |subject: &Subject| [&subject.name].into_iter().chain(&subject.firmware_version).join(" ");
    if report.subjects.is_empty() { "no subject".into() } else { report.subjects.iter().map(name).join(", ") }
}
