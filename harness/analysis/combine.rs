//! Reports made from reports: shards merged, and runs combined.

use std::borrow::Cow;
use std::path::PathBuf;

use itertools::Itertools;

use crate::error::InputError;
use crate::model::text::{natural_order, some_of};
use crate::model::{CaseResult, Ending, Mode, Report, Subject};

/// A report, and the path that it was read from.
pub type Loaded = (PathBuf, Report);

fn refuse(path: &std::path::Path, message: impl Into<String>) -> InputError {
    InputError::new(message).at(path.display().to_string(), 0)
}

/// Joins all the shards of one run. The result is still to be judged.
pub fn merge(mut shards: Vec<Loaded>) -> Result<Report, InputError> {
    for (path, report) in &shards {
        if report.runs.len() > 1 || report.runs[0].plan.shard.is_none() {
            return Err(refuse(path, "this run is not a shard").help("`mqtt-hil report` combines whole runs"));
        }
    }
    let shard_of = |report: &Report| report.runs[0].plan.shard.clone().expect("checked above");
    shards.sort_by_key(|(_, report)| shard_of(report).index);
    let Some((first_path, first)) = shards.first() else { return Err(InputError::new("no shard was given")) };
    let identity = |subject: &Subject| {
        (
            subject.name.clone(),
            subject.software.clone(),
            subject.firmware_version.clone(),
            subject.firmware_sha256.clone(),
        )
    };
    for (path, report) in &shards {
        let (own, run, first_run) = (shard_of(report), &report.runs[0], &first.runs[0]);
        // A shard whose rig failed may never have met its subject.
        let met = |report: &Report| report.subjects.iter().map(identity).collect_vec();
        let same_subjects = shards
            .iter()
            .all(|(_, other)| met(other) == met(report) || other.has_rig_fault() || report.has_rig_fault());
        let differences = [
            (own.count != shard_of(first).count, "number of shards"),
            (run.harness != first_run.harness, "version of mqtt-hil"),
            (run.plan.suite != first_run.plan.suite, "suite"),
            (own.selection != shard_of(first).selection, "selection of cases"),
            (!same_subjects && met(report) != met(first), "subject or firmware"),
        ];
        if let Some((_, what)) = differences.iter().find(|(differs, _)| *differs) {
            return Err(refuse(
                path,
                format!("a foreign shard: its {what} is not that of {}", first_path.display()),
            ));
        }
    }
    let count = shard_of(first).count;
    if let Some((path, report)) = shards.iter().duplicates_by(|(_, report)| shard_of(report).index).next() {
        return Err(refuse(path, format!("shard {} of {count} is given twice", shard_of(report).index)));
    }
    let given: Vec<u32> = shards.iter().map(|(_, report)| shard_of(report).index).collect();
    let missing: Vec<u32> = (1..=count).filter(|index| !given.contains(index)).take(100).collect();
    if !missing.is_empty() {
        return Err(InputError::new(format!("missing shard {} of {count}", some_of(&missing, 10))));
    }

    let mut merged = shards.remove(0).1;
    for (_, mut shard) in shards {
        let (run, other) = (&mut merged.runs[0], shard.runs.remove(0));
        run.started = run.started.min(other.started);
        run.duration_ms = run.duration_ms.max(other.duration_ms);
        run.plan.cases += other.plan.cases;
        run.notes.extend(other.notes);
        run.rig_faults.extend(other.rig_faults);
        if run.ending == Ending::Complete {
            run.ending = other.ending;
        }
        for subject in std::mem::take(&mut shard.subjects) {
            match merged.subjects.iter_mut().find(|known| known.name == subject.name) {
                Some(known) => {
                    known.serials = known.serials.drain(..).chain(subject.serials).unique().collect()
                }
                None => merged.subjects.push(subject),
            }
        }
        absorb(&mut merged, shard);
    }
    // Each shard may report the ordinary session.
    merged.cases.sort_by_key(|case| (case.subject.clone(), case.id.clone(), std::cmp::Reverse(case.verdict)));
    merged.cases.dedup_by(|later, first| (&later.subject, &later.id) == (&first.subject, &first.id));
    merged.runs[0].subjects = merged.subjects.iter().map(|subject| subject.name.clone()).collect();
    merged.runs[0].plan.shard = None;
    merged.baseline = None;
    Ok(merged)
}

/// Puts several runs of one subject into one report, which is still to be judged.
pub fn combine(runs: Vec<Loaded>) -> Result<Report, InputError> {
    let versions = runs.iter().flat_map(|(_, report)| &report.subjects);
    let versions: Vec<_> =
        versions.filter_map(|subject| subject.firmware_version.as_ref()).unique().collect();
    if versions.len() > 1 {
        let message =
            format!("these runs are of different firmware: {}", some_of(&versions, 4).escape_debug());
        return Err(InputError::new(message).help("show them with --side-by-side or --history"));
    }
    let names = runs.iter().flat_map(|(_, report)| &report.subjects).map(|subject| subject.name.clone());
    let shared: Vec<String> = names.duplicates().collect();
    let labels = labels(&runs);
    let mut combined = Report { runs: Vec::new(), ..Report::begin(jiff::Timestamp::default()) };
    for ((path, mut report), label) in runs.into_iter().zip(labels) {
        if report.is_shard() {
            return Err(refuse(&path, "this run is a shard").help("join shards with `mqtt-hil merge`"));
        }
        let names = (report.subjects.iter_mut().map(|subject| &mut subject.name))
            .chain(report.runs.iter_mut().flat_map(|run| &mut run.subjects))
            .chain(report.cases.iter_mut().map(|case| &mut case.subject))
            .chain(report.waivers.iter_mut().filter_map(|used| used.waiver.subject.as_mut()));
        names.filter(|name| shared.contains(name)).for_each(|name| *name += &format!(" ({label})"));
        combined.runs.append(&mut report.runs);
        combined.subjects.append(&mut report.subjects);
        absorb(&mut combined, report);
    }
    Ok(combined)
}

/// A subject's name without the label that `combine` gave it.
fn unlabelled<'a>(report: &Report, name: &'a str) -> &'a str {
    let label = name.split_once(" (").filter(|_| report.runs.len() > 1 && name.ends_with(')'));
    label.map_or(name, |(name, _)| name)
}

/// The earlier report, with each case given to the subject of the later one that stands for its own. The labels of
/// combined runs are the names of folders, so they say nothing about which case is which.
pub fn aligned<'a>(old: &'a Report, new: &Report) -> Cow<'a, Report> {
    let is_labelled =
        |report: &Report| report.subjects.iter().any(|it| unlabelled(report, &it.name) != it.name);
    if !is_labelled(old) && !is_labelled(new) {
        return Cow::Borrowed(old);
    }
    let has_rivals = |report: &Report| {
        !report
            .subjects
            .iter()
            .map(|it| (it.role, unlabelled(report, &it.name)))
            .unique()
            .map(|it| it.0)
            .all_unique()
    };
    let by_name = has_rivals(old) || has_rivals(new);
    let key = |report: &Report, case: &CaseResult| {
        (case.role, by_name.then(|| unlabelled(report, &case.subject).to_owned()), case.id.clone())
    };
    let place =
        |report: &Report, case: &CaseResult| report.subjects.iter().position(|it| it.name == case.subject);
    let is_shipped = |report: &Report, case: &CaseResult| {
        report.subject(&case.subject).is_some_and(|it| it.mode == Some(Mode::Release))
    };
    let [mut earlier, later] = [old, new].map(|report| {
        report
            .cases
            .iter()
            .sorted_by_key(|case| place(report, case))
            .into_group_map_by(|case| key(report, case))
    });
    let (mut cases, mut subjects) = (Vec::new(), Vec::<Subject>::new());
    let mut give = |case: &CaseResult, name: &str| {
        cases.push(CaseResult { subject: name.into(), ..case.clone() });
        let own = old.subject(&case.subject).filter(|_| !subjects.iter().any(|known| known.name == name));
        subjects.extend(own.map(|own| Subject { name: name.into(), ..own.clone() }));
    };
    for (key, twins) in later.iter().sorted_by_key(|(key, _)| *key) {
        let Some(candidates) = earlier.remove(key) else { continue };
        for (shipped, twins) in twins.iter().into_group_map_by(|twin| is_shipped(new, twin)) {
            // An image with an agent is compared with one that had an agent, and the nth run with the nth.
            let alike = candidates.iter().max_set_by_key(|case| is_shipped(old, case) == shipped);
            for (at, twin) in twins.into_iter().enumerate() {
                let named = alike.iter().find(|case| case.subject == twin.subject);
                give(named.unwrap_or(&alike[at.min(alike.len() - 1)]), &twin.subject);
            }
        }
    }
    earlier.into_values().flatten().for_each(|case| give(case, &case.subject));
    cases.sort_by_cached_key(|case| (case.subject.clone(), natural_order(&case.id)));
    subjects.sort_by(|a, b| (a.role, &a.name).cmp(&(b.role, &b.name)));
    Cow::Owned(Report { cases, subjects, ..old.clone() })
}

/// A short name for each run: its folder's, if that tells them apart.
pub fn labels(runs: &[Loaded]) -> Vec<String> {
    let name = |(path, _): &Loaded| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let names: Vec<String> = runs.iter().map(name).collect();
    if names.iter().all_unique() {
        names
    } else {
        (1..=runs.len()).map(|number| format!("run {number}")).collect()
    }
}

fn absorb(report: &mut Report, other: Report) {
    report.customer_edition |= other.customer_edition;
    report.evidence = report.evidence.max(other.evidence);
    report.cases.extend(other.cases);
    report.samples.absorb(other.samples);
    report.unmet_snapshots.extend(other.unmet_snapshots);
    for used in other.waivers {
        if !report.waivers.iter().any(|known| known.waiver == used.waiver) {
            report.waivers.push(used);
        }
    }
    for requirement in other.requirements {
        if !report.requirements.iter().any(|known| known.asks_the_same(&requirement)) {
            report.requirements.push(requirement);
        }
    }
}
