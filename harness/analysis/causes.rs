//! Groups findings by root cause, so that one fault is shown once however many cases it fails.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::account::{Harm, Line, Provocation, Scene};
pub use super::excerpt::Excerpt;
use super::faults::{faults, is_stopped_step};
use super::waiver::waiver_for;
use super::wrong_bit::WrongBit;
use crate::model::{CaseResult, Finding, Happening, Judge, Report, StepText, Symptom, Verdict, field_words};
use crate::spec::{Role, Rule, catalogue};
use crate::wire::Version;

/// So many faults are named before anything else.
const MOST_ON_TOP: usize = 5;

/// One fault, with the details of the case that shows it at its worst.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub verdict: Verdict,
    pub subject: String,
    pub mqtt: Version,
    /// What the subject did.
    pub sentence: String,
    pub provocation: Provocation,
    pub harm: Option<Harm>,
    /// The few words that a waiver goes by.
    pub symptom: String,
    /// Each with its summary, if it is a numbered statement.
    pub rules: Vec<(Rule, Option<&'static str>)>,
    pub title: String,
    pub source: Option<String>,
    pub step: Option<StepText>,
    pub expected: String,
    pub seen: String,
    pub lead_up: Vec<Line>,
    pub excerpt: Option<Excerpt>,
    pub cases: Vec<String>,
    /// Further rules that those cases failed as a consequence.
    pub knock_on: Vec<Rule>,
    /// The rules that the same wrong bit breaks in the other version.
    pub other_version: Option<(Version, Vec<Rule>)>,
    /// The first case did not show it on every attempt.
    pub flaky: bool,
    /// The waiver's reason and expiry.
    pub waiver: Option<String>,
    pub repeat: Option<String>,
    pub judge: Judge,
    pub role: Role,
    /// None for a case that has no finding.
    #[serde(skip)]
    pub kind: Option<Symptom>,
    #[serde(skip)]
    pub(super) bit: Option<WrongBit>,
}

impl Cause {
    pub fn of(report: &Report, case: &CaseResult, finding: &Finding) -> Self {
        let summary = |rule: &Rule| Some(catalogue::find(case.mqtt, rule.statement_id()?)?.summary.as_str());
        let scene = Scene::of(case, finding);
        let [expected, seen] = details(finding);
        Self {
            verdict: finding.verdict,
            sentence: scene.sentence(),
            provocation: scene.provocation(),
            harm: scene.harm(),
            lead_up: scene.lead_up(),
            kind: Some(finding.symptom.clone()),
            bit: WrongBit::of(case, finding),
            symptom: finding.symptom.to_string(),
            step: finding.step.clone(),
            rules: finding.rules.iter().map(|rule| (rule.clone(), summary(rule))).collect(),
            source: finding.source.as_ref().or(case.source.as_ref()).map(ToString::to_string),
            expected,
            seen,
            excerpt: scene.marks().iter().find_map(|mark| Excerpt::of(case, mark)),
            judge: finding.judge,
            waiver: waiver_for(report, case, finding).map(|waiver| match waiver.expires {
                Some(day) => format!("{} (until {day})", waiver.reason),
                None => waiver.reason.clone(),
            }),
            ..Self::unexplained(report, case)
        }
    }

    /// A step and the monitor word one fault differently, but hold the same field of the same packet against the same rules.
    fn marks_the_same_as(&self, other: &Self) -> bool {
        let same_field = |(a, b): (&Excerpt, &Excerpt)| {
            !a.field.is_empty() && !a.provokes && !b.provokes && (a.kind, &a.field) == (b.kind, &b.field)
        };
        if self.bit.is_some() && other.bit.is_some() {
            return (&self.bit, &self.subject, self.verdict, &self.waiver)
                == (&other.bit, &other.subject, other.verdict, &other.waiver);
        }
        self.judge != other.judge
            && (&self.subject, self.mqtt, self.verdict, &self.rules, &self.waiver)
                == (&other.subject, other.mqtt, other.verdict, &other.rules, &other.waiver)
            && self.excerpt.as_ref().zip(other.excerpt.as_ref()).is_some_and(same_field)
    }

    /// Its own, and those that its cases fail as a consequence or in the other version.
    pub fn every_rule(&self) -> impl Iterator<Item = &Rule> {
        let other_version = self.other_version.iter().flat_map(|(_, rules)| rules);
        self.rules.iter().map(|(rule, _)| rule).chain(&self.knock_on).chain(other_version)
    }

    fn absorb(&mut self, mut other: Self) {
        if urgency(other.harm, other.provocation) < urgency(self.harm, self.provocation) {
            std::mem::swap(self, &mut other);
        }
        self.cases = self.cases.drain(..).chain(other.cases).unique().collect();
        let rules = other.rules.into_iter().map(|(rule, _)| rule).chain(other.knock_on).collect();
        for (mqtt, rules) in [(other.mqtt, rules)].into_iter().chain(other.other_version) {
            let is_own = |rule: &Rule| mqtt == self.mqtt && self.rules.iter().any(|(own, _)| own == rule);
            let further = rules.into_iter().filter(|rule| !is_own(rule)).collect_vec();
            let known = match mqtt == self.mqtt {
                true => &mut self.knock_on,
                false => &mut self.other_version.get_or_insert((mqtt, Vec::new())).1,
            };
            *known = known.drain(..).chain(further).unique().collect();
        }
    }

    /// The worst first.
    fn rank(&self) -> impl Ord + use<> {
        (Reverse(self.verdict), urgency(self.harm, self.provocation), Reverse(self.cases.len()))
    }

    /// For a case that has no finding to show, as after a rig fault.
    pub fn unexplained(report: &Report, case: &CaseResult) -> Self {
        let reason = case.reason.as_deref().unwrap_or("no reason was recorded");
        let (symptom, rest) = reason.split_once('\n').unwrap_or((reason, ""));
        Self {
            verdict: case.verdict,
            subject: case.subject.clone(),
            mqtt: case.mqtt,
            sentence: symptom.to_owned(),
            provocation: Provocation::ConformingPeer,
            harm: None,
            symptom: symptom.to_owned(),
            lead_up: Vec::new(),
            other_version: None,
            role: case.role,
            kind: None,
            bit: None,
            step: None,
            rules: Vec::new(),
            title: case.title.clone(),
            source: case.source.as_ref().map(ToString::to_string),
            expected: String::new(),
            seen: rest.lines().map(str::trim).join(" "),
            excerpt: None,
            cases: Vec::new(),
            knock_on: Vec::new(),
            flaky: case.flaky,
            waiver: None,
            judge: Judge::Step,
            repeat: report.repeat_command(case),
        }
    }
}

/// Harm leads; within it and without it, what takes least to provoke.
fn urgency(harm: Option<Harm>, provocation: Provocation) -> (bool, Provocation, Option<Harm>) {
    (harm.is_none(), provocation, harm)
}

/// What was expected and what was seen, without a name that only the scenario knows.
pub fn details(finding: &Finding) -> [String; 2] {
    let (path, words) = match &finding.symptom {
        Symptom::WrongValue { path } => {
            (path, path.split_once('.').map_or("value".into(), |it| field_words(it.1)))
        }
        Symptom::PacketField { path, .. } if path == "type" => (path, field_words(path)),
        _ => return [finding.expected.clone(), finding.seen.clone()],
    };
    [&finding.expected, &finding.seen].map(|text| {
        text.strip_prefix(&format!("{path}: ")).map_or(text.clone(), |value| format!("{words}: {value}"))
    })
}

/// The few faults that a reader should hear of first. Warnings are named only where nothing is worse.
pub fn top(causes: &[Cause]) -> Vec<&Cause> {
    let open = causes.iter().filter(|cause| cause.waiver.is_none() && cause.verdict != Verdict::Error);
    let least = open.clone().map(|cause| cause.verdict).max().min(Some(Verdict::Inconclusive));
    let grave = open.filter(|cause| Some(cause.verdict) >= least);
    grave.unique_by(|cause| (&cause.subject, &cause.sentence)).take(MOST_ON_TOP).collect()
}

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    subject: &'a str,
    verdict: Verdict,
    symptom: &'a Symptom,
    rules: Option<(Version, &'a [Rule])>,
    waiver: Option<&'a str>,
}

impl<'a> Key<'a> {
    fn of(report: &'a Report, case: &'a CaseResult, finding: &'a Finding) -> Self {
        // What stops a set-up is the same fault whichever check it keeps from running.
        let by_rule = finding.verdict != Verdict::Inconclusive
            && !finding.rules.is_empty()
            && finding.symptom != Symptom::ForeignMessage;
        Self {
            subject: &case.subject,
            verdict: finding.verdict,
            symptom: &finding.symptom,
            rules: by_rule.then_some((case.mqtt, &finding.rules)),
            waiver: waiver_for(report, case, finding).map(|waiver| waiver.reason.as_str()),
        }
    }
}

/// Every fault of a run, rig faults in cases included, the gravest first.
pub fn all(report: &Report) -> Vec<Cause> {
    let mut unexplained: IndexMap<_, Cause> = IndexMap::new();
    for case in &report.cases {
        if case.verdict == Verdict::Error || case.is_failure() && case.findings.is_empty() {
            let cause = unexplained.entry((&case.subject, case.verdict, &case.reason));
            cause.or_insert_with(|| Cause::unexplained(report, case)).cases.push(case.id.clone());
        }
    }
    let mut causes: Vec<Cause> = unexplained.into_values().collect();
    causes.extend(among(report, |_, _| true));
    causes.sort_by_key(|cause| (cause.waiver.is_some(), Reverse(cause.verdict)));
    causes
}

fn event(finding: &Finding) -> Option<usize> {
    finding.evidence.as_ref().map(|evidence| evidence.event)
}

/// Bytes that make no packet, after a wrong packet from the same end, are what its length left over.
fn is_spill(case: &CaseResult, rest: &Finding, packet: &Finding) -> bool {
    let what = |finding| Some(&case.timeline.get(event(finding)?)?.what);
    match (what(packet), what(rest)) {
        (
            Some(Happening::Packet { connection, from, .. }),
            Some(Happening::Fragment { connection: on, from: by, .. }),
        ) => packet.verdict == Verdict::Fail && (connection, from) == (on, by),
        _ => false,
    }
}

/// The causes of the findings that are `wanted`, the worst first.
pub fn among(report: &Report, wanted: impl Fn(&CaseResult, &Finding) -> bool) -> Vec<Cause> {
    let is_broken_packet = |finding: &Finding| {
        finding.judge == Judge::Monitor
            && finding.verdict == Verdict::Fail
            && !finding.symptom.is_by_inspection()
    };
    // A broken packet that some case got past is evidently not what stops the others.
    let survivable: HashSet<Key> = (report.cases.iter().filter(|case| !faults(case).any(is_stopped_step)))
        .flat_map(|case| faults(case).map(move |finding| Key::of(report, case, finding)))
        .collect();

    let mut causes: IndexMap<Key, Cause> = IndexMap::new();
    for case in &report.cases {
        let findings: Vec<&Finding> = faults(case).filter(|finding| wanted(case, finding)).collect();
        let is_waived = |finding: &Finding| waiver_for(report, case, finding).is_some();
        let spilled_from = |rest: &Finding| {
            let mut packets = findings.iter().copied();
            packets.find(|packet| is_spill(case, rest, packet) && is_waived(packet) == is_waived(rest))
        };
        for &finding in &findings {
            // A step that checks advice beside a rule warns of the very thing that it fails.
            let fails_too = |other: &&Finding| {
                (finding.verdict, other.verdict) == (Verdict::Warn, Verdict::Fail)
                    && (&other.symptom, &other.source, other.judge)
                        == (&finding.symptom, &finding.source, Judge::Step)
                    && finding.judge == Judge::Step
                    && is_waived(other) == is_waived(finding)
            };
            let origin =
                spilled_from(finding).or_else(|| findings.iter().copied().find(fails_too)).unwrap_or(finding);
            let explains = |packet: &&Finding| {
                let key = Key::of(report, case, packet);
                is_broken_packet(packet)
                    && spilled_from(packet).is_none()
                    && is_stopped_step(origin)
                    && is_waived(packet) == is_waived(origin)
                    && (!survivable.contains(&key)
                        || event(packet).is_some() && event(packet) == event(origin))
            };
            let root = findings.iter().copied().find(explains).unwrap_or(origin);
            let cause =
                causes.entry(Key::of(report, case, root)).or_insert_with(|| Cause::of(report, case, root));
            if cause.cases.last() != Some(&case.id) && cause.cases.first() != Some(&case.id) {
                let scene = Scene::of(case, root);
                if urgency(scene.harm(), scene.provocation()) < urgency(cause.harm, cause.provocation) {
                    let lesser = std::mem::replace(cause, Cause::of(report, case, root));
                    (cause.cases, cause.knock_on) = (lesser.cases, lesser.knock_on);
                    cause.cases.insert(0, case.id.clone());
                } else {
                    cause.cases.push(case.id.clone());
                }
            }
            for rule in finding.rules.iter().filter(|_| finding.verdict == Verdict::Fail) {
                if !root.rules.contains(rule) && !cause.knock_on.contains(rule) {
                    cause.knock_on.push(rule.clone());
                }
            }
        }
    }
    let mut distinct: Vec<Cause> = Vec::new();
    for cause in causes.into_values() {
        match distinct.iter_mut().find(|known| known.marks_the_same_as(&cause)) {
            Some(known) => known.absorb(cause),
            None => distinct.push(cause),
        }
    }
    distinct.sort_by_key(Cause::rank);
    distinct
}
