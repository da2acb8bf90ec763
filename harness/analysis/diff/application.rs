//! What has changed in each application that ran by itself: a shipped image, or the client of a capture.

use itertools::Itertools;

use super::interface::{self, Interface, Source};
use super::{Change, ChangeKind, Index, breaking};
use crate::model::{CaseResult, Mode, Report, Subject};
use crate::spec::Role;

/// A wake must take this many times as long, and this much longer, to be a warning.
const COSTLIER: f64 = 2.0;
const LONGER_MS: f64 = 500.0;

/// None if the runs have no application in common.
pub(super) fn changes(old: &Report, new: &Report, before: &Index, after: &Index) -> Option<Vec<Change>> {
    let mut all: Option<Vec<Change>> = None;
    for (was, is) in applications(old).cartesian_product(applications(new).collect_vec()) {
        if before.by_subject && was.name != is.name {
            continue;
        }
        let (old_cases, new_cases) = (sources(old, was, after), sources(new, is, before));
        let patterns = interface::patterns(old_cases.iter().chain(&new_cases).map(|(case, _)| *case));
        let [old_interface, new_interface] =
            [&old_cases, &new_cases].map(|cases| Interface::of(cases, &patterns));
        let mut changes = breaking::between(&old_interface, &new_interface);
        if was.details.contains_key("sleeps") && !is.details.contains_key("sleeps") {
            changes.push(Change { kind: ChangeKind::Warning, text: "it no longer goes to sleep".into() });
        }
        changes.extend(old_cases.iter().filter_map(|(case, _)| longer_wakes(case, after.twin(case)?)));
        for change in changes.iter_mut().filter(|_| before.by_subject) {
            change.text = format!("{}: {}", is.name, change.text);
        }
        all.get_or_insert_default().extend(changes);
    }
    all
}

fn applications(report: &Report) -> impl Iterator<Item = &Subject> {
    let runs_by_itself =
        |it: &Subject| it.mode == Some(Mode::Release) || report.repeat_prefix(&it.name).is_none();
    report.subjects.iter().filter(move |subject| subject.role == Role::Device && runs_by_itself(subject))
}

fn sources<'a>(report: &'a Report, subject: &Subject, other: &Index<'a>) -> Vec<Source<'a>> {
    let own = report.cases.iter().filter(|case| case.role == subject.role && case.subject == subject.name);
    let watched = |case| other.twin(case).map_or(0, interface::watched_us);
    own.map(|case| (case, (subject.mode == Some(Mode::Release)).then(|| watched(case)))).collect()
}

/// Each kind of wake is measured by its shortest, which a busy host is least likely to have stretched. The boot is
/// measured once, so it counts only where there is nothing else.
fn longer_wakes(old: &CaseResult, new: &CaseResult) -> Option<Change> {
    let both = |kind: &'static str| {
        let name = format!("{kind}_wake_awake_ms");
        Some((kind, *old.measurements.get(&name)?, *new.measurements.get(&name)?))
    };
    let mut measured = ["event", "timer"].into_iter().filter_map(both).collect_vec();
    measured.extend(both("boot").filter(|_| measured.is_empty()));
    let (kind, was, is) =
        measured.into_iter().find(|(_, was, is)| *is > (was * COSTLIER).max(was + LONGER_MS))?;
    let text = format!("it stays awake for {is:.0} ms in each {kind} wake, up from {was:.0} ms");
    Some(Change { kind: ChangeKind::Warning, text })
}
