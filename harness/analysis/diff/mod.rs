//! Compares two runs: what newly fails, what was fixed, what is no longer tested, and what moved.

mod bytes;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use self::bytes::ByteChange;
use super::causes::{self, Cause};
use super::faults::{blocking, faults};
use super::overview::{self, Facts, Headline, Notice};
use crate::error::Exit;
use crate::model::text::{counted, moment, some_of};
use crate::model::{CaseResult, Finding, Mask, Report, RuleVerdict, Symptom, Verdict};
use crate::spec::Role;

#[derive(Clone, Debug, Default)]
pub struct CompareOptions {
    /// Bytes that differ count as worse.
    pub fail_on_bytes: bool,
    /// Payloads that vary, and are left out.
    pub masks: Vec<Mask>,
}

#[derive(Debug, Serialize)]
pub struct Diff {
    pub old: Compared,
    pub new: Compared,
    pub worse: bool,
    pub headline: Headline,
    pub notices: Vec<Notice>,
    pub newly_failing: Vec<Cause>,
    pub no_longer_tested: Vec<LostChecks>,
    pub new_warnings: Vec<Cause>,
    pub newly_waived: Vec<Cause>,
    pub fixed: Vec<Cause>,
    pub bytes: Vec<ByteChange>,
    pub timings: Vec<MeasurementChange>,
    #[serde(skip)]
    rig_fault: bool,
}

/// One of the two runs.
#[derive(Debug, Serialize)]
pub struct Compared {
    pub label: String,
    pub headline: Headline,
    pub facts: Facts,
}

/// Cases, or statements, that the old run judged and the new one did not.
#[derive(Debug, Serialize)]
pub struct LostChecks {
    pub reason: String,
    pub ids: Vec<String>,
}

/// A measurement that moved beyond noise.
#[derive(Debug, Serialize)]
pub struct MeasurementChange {
    pub case: String,
    pub name: String,
    pub old: f64,
    pub new: f64,
}

/// Finds a case's counterpart in the other run.
struct Index<'a> {
    by_subject: bool,
    cases: HashMap<(Role, &'a str, &'a str), &'a CaseResult>,
}

impl<'a> Index<'a> {
    /// Subjects go by their role where that is enough, so that renaming one changes nothing.
    fn new(report: &'a Report, by_subject: bool) -> Self {
        let mut index = Self { by_subject, cases: HashMap::new() };
        index.cases = report.cases.iter().map(|case| (index.key(case), case)).collect();
        index
    }

    fn key<'b>(&self, case: &'b CaseResult) -> (Role, &'b str, &'b str) {
        (case.role, if self.by_subject { &case.subject } else { "" }, &case.id)
    }

    fn twin(&self, case: &'a CaseResult) -> Option<&'a CaseResult> {
        self.cases.get(&self.key(case)).copied()
    }
}

fn shows(case: &CaseResult, finding: &Finding) -> bool {
    faults(case).any(|own| {
        (own.verdict, &own.symptom, &own.rules) == (finding.verdict, &finding.symptom, &finding.rules)
    })
}

/// The case that such a finding shows in is chance, so it is the same fault in any.
fn is_roaming(finding: &Finding) -> bool {
    matches!(finding.symptom, Symptom::ForeignMessage | Symptom::OnlyInCrowd)
        || finding.symptom.is_by_inspection()
}

fn roaming_symptoms(report: &Report) -> HashSet<&Symptom> {
    report.cases.iter().flat_map(faults).filter(|it| is_roaming(it)).map(|it| &it.symptom).collect()
}

impl Diff {
    pub fn between(old: &Report, new: &Report, options: &CompareOptions) -> Self {
        let old = &*super::combine::aligned(old, new);
        let by_subject = old.has_rivals() || new.has_rivals();
        let (before, after) = (Index::new(old, by_subject), Index::new(new, by_subject));
        let (roamed, roams) = (&roaming_symptoms(old), &roaming_symptoms(new));
        let appeared: HashSet<*const Finding> = (new.cases.iter())
            .flat_map(|case| {
                let twin = before.twin(case);
                faults(case)
                    .filter(move |it| {
                        !roamed.contains(&it.symptom) && twin.is_none_or(|twin| !shows(twin, it))
                    })
                    .map(std::ptr::from_ref)
            })
            .collect();
        let (mut newly_failing, mut new_warnings, mut newly_waived) = (Vec::new(), Vec::new(), Vec::new());
        for cause in causes::among(new, |_, finding| appeared.contains(&std::ptr::from_ref(finding))) {
            match cause {
                Cause { waiver: Some(_), .. } => newly_waived.push(cause),
                Cause { verdict: Verdict::Warn, .. } => new_warnings.push(cause),
                _ => newly_failing.push(cause),
            }
        }
        // A case can turn into a failure with no new grave finding: by turning flaky, for one.
        for case in new.cases.iter().filter(|case| case.is_failure() && !case.waived) {
            let only_roams = !case.flaky && blocking(case).next().is_some() && blocking(case).all(is_roaming);
            if !only_roams
                && !before.twin(case).is_some_and(CaseResult::is_failure)
                && !newly_failing.iter().any(|cause| cause.cases.contains(&case.id))
            {
                let finding = faults(case).next().map(|finding| Cause::of(new, case, finding));
                let cause = finding.unwrap_or_else(|| Cause::unexplained(new, case));
                newly_failing.push(Cause { cases: vec![case.id.clone()], ..cause });
            }
        }
        let gone: HashSet<*const Finding> = (old.cases.iter())
            .filter_map(|case| Some((case, after.twin(case).filter(|twin| twin.is_judged())?)))
            .flat_map(|(case, twin)| {
                // A fault is not fixed because a new one keeps the case from reaching it.
                let blocked = faults(twin).any(|it| it.verdict > Verdict::Warn && !shows(case, it));
                faults(case)
                    .filter(move |it| !blocked && !roams.contains(&it.symptom) && !shows(twin, it))
                    .map(std::ptr::from_ref)
            })
            .collect();

        let pairs: Vec<(&CaseResult, &CaseResult)> = (old.cases.iter())
            .filter_map(|case| Some((case, after.twin(case)?)))
            .filter(|(old, new)| old.is_judged() && new.is_judged())
            .collect();
        let mut diff = Self {
            old: Compared::of(old),
            new: Compared::of(new),
            worse: false,
            headline: overview::headline(new),
            notices: notices(old, new),
            newly_failing,
            no_longer_tested: losses(old, new, &after),
            new_warnings,
            newly_waived,
            fixed: causes::among(old, |_, finding| gone.contains(&std::ptr::from_ref(finding))),
            bytes: bytes::changes(old, new, &pairs, &options.masks),
            timings: pairs.iter().flat_map(|(old, new)| shifts(old, new)).collect(),
            rig_fault: new.has_rig_fault(),
        };
        diff.worse = !diff.newly_failing.is_empty()
            || !diff.no_longer_tested.is_empty()
            || options.fail_on_bytes && !diff.bytes.is_empty();
        diff.headline = diff.sum_up(pairs.len());
        diff
    }

    pub fn exit(&self) -> Exit {
        match (self.rig_fault, self.worse) {
            (true, _) => Exit::RigFault,
            (_, true) => Exit::Failed,
            _ => Exit::Passed,
        }
    }

    fn sum_up(&self, compared: usize) -> Headline {
        let lost: usize = self.no_longer_tested.iter().map(|loss| loss.ids.len()).sum();
        let counts = [
            (self.newly_failing.len(), "new fault", ""),
            (lost, "check", " no longer run"),
            (self.new_warnings.len(), "new warning", ""),
            (self.newly_waived.len(), "new waived fault", ""),
            (self.fixed.len(), "fault", " fixed"),
            (self.bytes.len(), "change", " on the wire"),
            (self.timings.len(), "measurement", " moved"),
        ];
        let mut changes = counts.iter().filter(|(count, ..)| *count > 0);
        let text = changes.clone().map(|(count, noun, rest)| counted(*count, noun) + rest).join(", ");
        let (tone, title) = match self.exit() {
            Exit::RigFault => (Verdict::Error, "Rig fault"),
            Exit::Failed => (Verdict::Fail, "Worse"),
            _ if changes.next().is_none() => (Verdict::Pass, "No difference"),
            _ if self.new_warnings.is_empty() && !self.fixed.is_empty() => (Verdict::Pass, "Better"),
            _ => (Verdict::Pass, "No worse"),
        };
        let compared = format!("{} compared", counted(compared, "case"));
        Headline { tone, title, text: if text.is_empty() { compared } else { format!("{compared}; {text}") } }
    }
}

impl Compared {
    pub fn of(report: &Report) -> Self {
        let subjects = report.subjects.iter().flat_map(overview::subject_facts);
        Self {
            label: format!("{} of {}", overview::title(report), moment(report.runs[0].started)),
            headline: overview::headline(report),
            facts: subjects.chain(overview::run_facts(&report.runs[0])).collect(),
        }
    }
}

/// Says where the two runs were not alike, as the comparison is then not of the subjects alone.
fn notices(old: &Report, new: &Report) -> Vec<Notice> {
    type Aspect = fn(&Report) -> Vec<String>;
    fn short(digest: &str) -> String {
        digest.chars().take(12).collect()
    }
    let aspects: [(&str, Aspect); 5] = [
        ("different suites", |report| report.runs.iter().map(|run| short(&run.plan.suite)).collect()),
        ("different rigs", |report| {
            report.runs.iter().flat_map(|run| run.plan.rig.as_deref().map(short)).collect()
        }),
        ("different filters", |report| report.runs.iter().flat_map(|run| run.plan.filter.clone()).collect()),
        ("different harnesses", |report| report.runs.iter().map(|run| run.harness.clone()).collect()),
        ("different subjects", |report| {
            let kind = |(name, _): &(String, String)| matches!(name.as_str(), "ran on" | "image");
            let facts =
                |subject| overview::subject_facts(subject).into_iter().filter(kind).map(|(_, value)| value);
            report
                .subjects
                .iter()
                .flat_map(|subject| [subject.name.clone()].into_iter().chain(facts(subject)))
                .collect()
        }),
    ];
    let mut notices = Vec::new();
    for (label, aspect) in aspects {
        let [before, after] = [old, new].map(aspect);
        let [before, after] = [(&before, &after), (&after, &before)].map(|(own, other)| {
            let only: Vec<_> = own.iter().filter(|fact| !other.contains(fact)).collect();
            if only.is_empty() { "none".into() } else { some_of(&only, 6) }
        });
        if before != after {
            notices.push(Notice { tone: Verdict::Warn, label, text: format!("{before}, then {after}") });
        }
    }
    for (report, which) in [(old, "old"), (new, "new")] {
        if !report.is_complete() || report.has_rig_fault() {
            let text = format!("the {which} run did not judge all its cases");
            notices.push(Notice { tone: Verdict::Error, label: "incomplete", text });
        }
    }
    notices
}

fn losses<'a>(old: &'a Report, new: &Report, after: &Index<'a>) -> Vec<LostChecks> {
    let mut losses: IndexMap<String, Vec<String>> = IndexMap::new();
    let mut explained = HashSet::new();
    for case in old.cases.iter().filter(|case| case.is_judged()) {
        let reason = match after.twin(case) {
            Some(twin) if twin.is_judged() => continue,
            None if new.is_shard() => continue,
            None => "not run".into(),
            Some(twin) => {
                let how = if twin.verdict == Verdict::Skipped { "skipped" } else { "rig fault" };
                [how]
                    .into_iter()
                    .chain(twin.reason.as_deref().and_then(|text| text.lines().next()))
                    .join(": ")
            }
        };
        losses.entry(reason).or_default().push(case.id.clone());
        explained.extend(case.cites.iter().map(|rule| (case.role, case.mqtt, rule.as_str())));
    }
    // The same cases may have stopped checking a rule. What only the monitor saw can be a matter of chance.
    let now: HashMap<_, _> = (new.statements.iter().chain(&new.other_rules))
        .map(|rule| ((rule.role, rule.mqtt, rule.id.as_str()), rule))
        .collect();
    for rule in old.statements.iter().chain(&old.other_rules).filter(|rule| rule.cases.passed > 0) {
        let key = (rule.role, rule.mqtt, rule.id.as_str());
        let is_lost = now.get(&key).is_none_or(|now| now.cases.passed + now.cases.found == 0);
        if is_lost && rule.verdict == RuleVerdict::Pass && !explained.contains(&key) && !new.is_shard() {
            let id = format!("{} of {} for the {}", rule.id, rule.mqtt, rule.role);
            losses.entry("no case checks it".into()).or_default().push(id);
        }
    }
    losses.into_iter().map(|(reason, ids)| LostChecks { reason, ids }).collect()
}

fn shifts<'a>(old: &'a CaseResult, new: &'a CaseResult) -> impl Iterator<Item = MeasurementChange> + 'a {
    old.measurements.iter().filter(|_| old.verdict == new.verdict).filter_map(|(name, &before)| {
        let after = *new.measurements.get(name)?;
        let (floor, share) = match name.rsplit('_').next() {
            Some("ms") => (1000.0, 0.5),
            Some("bytes") => (1024.0, 0.1),
            _ => (1.0, 0.5),
        };
        let noise = f64::max(floor, share * before.abs().min(after.abs()));
        ((after - before).abs() > noise).then(|| MeasurementChange {
            case: new.id.clone(),
            name: name.clone(),
            old: before,
            new: after,
        })
    })
}
