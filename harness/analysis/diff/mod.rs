//! Compares two runs: what newly fails, what was fixed, what is no longer tested, and what moved.

mod application;
mod breaking;
mod bytes;
mod interface;
pub mod measurements;
mod reasons;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use self::bytes::ByteChange;
use self::measurements::{MeasurementChange, shifts};
use super::causes::{self, Cause};
use super::faults::{blocking, faults};
use super::overview::{self, Facts, Headline, Notice};
use crate::error::Exit;
use crate::model::text::{counted, some_of};
use crate::model::{CaseResult, Finding, Mask, Report, RuleVerdict, Symptom, Verdict};
use crate::spec::Role;

/// A run passes for compared only if at most one in so many of the cases that applied was inconclusive.
const INCONCLUSIVE_SHARE: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct CompareOptions {
    /// Changes that break those who listen to an application, or command it, count as worse.
    pub fail_on_breaking: bool,
    /// New warnings count as worse.
    pub fail_on_warnings: bool,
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
    /// One plain sentence for each thing that makes it worse.
    pub reasons: Vec<String>,
    /// The cases in which both runs reached a verdict, and those in which the new run could not.
    pub compared: usize,
    pub inconclusive: usize,
    /// So little was compared that finding nothing worse means nothing.
    pub too_little: bool,
    pub headline: Headline,
    pub notices: Vec<Notice>,
    pub newly_failing: Vec<Cause>,
    pub no_longer_tested: Vec<LostChecks>,
    pub new_warnings: Vec<Cause>,
    pub newly_waived: Vec<Cause>,
    pub fixed: Vec<Cause>,
    /// Of an application that runs by itself.
    pub changes: Vec<Change>,
    pub bytes: Vec<ByteChange>,
    pub timings: Vec<MeasurementChange>,
    #[serde(skip)]
    rig_fault: bool,
    #[serde(skip)]
    nothing_judged: bool,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Breaking,
    Warning,
    Compatible,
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
        let is_decided = |case: &CaseResult| case.verdict != Verdict::Inconclusive;
        let compared = pairs.iter().filter(|(old, new)| is_decided(old) && is_decided(new)).count();
        let judged = new.cases.iter().filter(|case| case.is_judged());
        let inconclusive = judged.clone().filter(|case| !is_decided(case) && !case.waived).count();
        let is_abridged = old.customer_edition || new.customer_edition;
        let needs_traffic = options.fail_on_breaking || options.fail_on_bytes;
        let changes = application::changes(old, new, &before, &after).filter(|_| !is_abridged);
        let mut notices = notices(old, new);
        if options.fail_on_breaking && changes.is_none() {
            let text = match is_abridged {
                true => "a customer's edition has no payloads",
                false => "breaking changes are those of a shipped image, or of the clients in a capture",
            };
            notices.push(Notice { tone: Verdict::Warn, label: "not compared", text: text.into() });
        }
        let mut diff = Self {
            old: Compared::of(old),
            new: Compared::of(new),
            worse: false,
            reasons: Vec::new(),
            compared,
            inconclusive,
            too_little: inconclusive * INCONCLUSIVE_SHARE > judged.clone().count()
                || needs_traffic && (is_abridged || compared == 0 && !is_observed(new)),
            changes: changes.unwrap_or_default(),
            nothing_judged: judged.count() == 0,
            headline: overview::headline(new),
            notices,
            newly_failing,
            no_longer_tested: losses(old, new, &after),
            new_warnings,
            newly_waived,
            fixed: causes::among(old, |_, finding| gone.contains(&std::ptr::from_ref(finding))),
            bytes: bytes::changes(old, new, &pairs, &options.masks),
            timings: pairs.iter().flat_map(|(old, new)| shifts(old, new)).collect(),
            rig_fault: new.has_rig_fault(),
        };
        let is_close_call = |cause: &Cause| {
            let is_close = |case: &CaseResult| {
                cause.rules.iter().any(|(rule, _)| measurements::is_close_call(case, rule))
            };
            cause
                .cases
                .iter()
                .all(|id| pairs.iter().any(|(old, new)| new.id == *id && (is_close(old) || is_close(new))))
        };
        diff.reasons = reasons::of(&diff, options, is_close_call);
        diff.worse = !diff.reasons.is_empty();
        diff.headline = diff.sum_up();
        diff
    }

    pub fn exit(&self) -> Exit {
        match (self.rig_fault, self.worse) {
            (true, _) => Exit::RigFault,
            (_, true) => Exit::Failed,
            _ if self.nothing_judged => Exit::BadInput,
            _ if self.too_little => Exit::Failed,
            _ => Exit::Passed,
        }
    }

    fn sum_up(&self) -> Headline {
        let lost: usize = self.no_longer_tested.iter().map(|loss| loss.ids.len()).sum();
        let of_kind = |kind| self.changes.iter().filter(|change| change.kind == kind).count();
        let counts = [
            (self.newly_failing.len(), "new fault", ""),
            (lost, "check", " no longer run"),
            (of_kind(ChangeKind::Breaking), "breaking change", ""),
            (self.new_warnings.len() + of_kind(ChangeKind::Warning), "new warning", ""),
            (self.newly_waived.len(), "new waived fault", ""),
            (self.fixed.len(), "fault", " fixed"),
            (of_kind(ChangeKind::Compatible), "addition", ""),
            (self.bytes.len(), "change", " on the wire"),
            (self.timings.len(), "measurement", " moved"),
        ];
        let mut changes = counts.iter().filter(|(count, ..)| *count > 0);
        let text = changes.clone().map(|(count, noun, rest)| counted(*count, noun) + rest).join(", ");
        let (tone, title) = match self.exit() {
            Exit::RigFault => (Verdict::Error, "Rig fault"),
            _ if self.worse => (Verdict::Fail, "Worse"),
            Exit::BadInput => (Verdict::Error, "Nothing was judged"),
            Exit::Failed => (Verdict::Inconclusive, "Too little was compared"),
            _ if self.inconclusive > 0 => (Verdict::Warn, "No worse in what was compared"),
            _ if changes.next().is_none() => (Verdict::Pass, "No difference"),
            _ if self.new_warnings.is_empty() && !self.fixed.is_empty() => (Verdict::Pass, "Better"),
            _ => (Verdict::Pass, "No worse"),
        };
        let mut compared = format!("{} compared", counted(self.compared, "case"));
        if self.inconclusive > 0 {
            compared += &format!(", {} inconclusive and so not compared", self.inconclusive);
        }
        Headline { tone, title, text: if text.is_empty() { compared } else { format!("{compared}; {text}") } }
    }
}

impl Compared {
    pub fn of(report: &Report) -> Self {
        let subjects = report.subjects.iter().flat_map(overview::subject_facts);
        Self {
            label: format!("{} of {}", overview::title(report), report.runs[0].started.strftime("%F %T UTC")),
            headline: overview::headline(report),
            facts: subjects.chain(overview::run_facts(&report.runs[0])).collect(),
        }
    }
}

/// Its cases are connections that happened, so another run has none of them.
fn is_observed(report: &Report) -> bool {
    report.subjects.iter().all(|subject| report.repeat_prefix(&subject.name).is_none())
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
            // It was not tested then either.
            Some(twin) if case.verdict == Verdict::Inconclusive && twin.verdict == Verdict::Skipped => {
                continue;
            }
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
