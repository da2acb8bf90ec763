//! Groups findings by root cause, so that one fault is shown once however many cases it fails.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::faults::{faults, is_stopped_step};
use super::waiver::waiver_for;
use crate::model::{CaseResult, Finding, Happening, Judge, Report, StepText, Symptom, Verdict};
use crate::spec::{Role, Rule, catalogue};
use crate::wire::{self, Kind, Version};

/// One fault, with the details of the first case that shows it.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub verdict: Verdict,
    pub subject: String,
    pub mqtt: Version,
    pub symptom: String,
    /// Each with its summary, if it is a numbered statement.
    pub rules: Vec<(Rule, Option<&'static str>)>,
    pub title: String,
    pub source: Option<String>,
    pub step: Option<StepText>,
    pub expected: String,
    pub seen: String,
    pub excerpt: Option<Excerpt>,
    pub cases: Vec<String>,
    /// Further rules that those cases failed as a consequence.
    pub knock_on: Vec<Rule>,
    /// The first case did not show it on every attempt.
    pub flaky: bool,
    /// The waiver's reason and expiry.
    pub waiver: Option<String>,
    pub repeat: Option<String>,
    pub judge: Judge,
}

/// The part of a packet around its offending bytes.
#[derive(Clone, Debug, Serialize)]
pub struct Excerpt {
    pub title: String,
    /// Where `bytes` begins in the packet: a multiple of 16.
    pub offset: usize,
    pub bytes: Vec<u8>,
    /// Offsets in the packet.
    pub marked: Range<usize>,
    pub field: String,
    #[serde(skip)]
    kind: Kind,
}

impl Cause {
    pub fn of(report: &Report, case: &CaseResult, finding: &Finding) -> Self {
        let summary = |rule: &Rule| Some(catalogue::find(case.mqtt, rule.statement_id()?)?.summary.as_str());
        Self {
            verdict: finding.verdict,
            symptom: finding.symptom.to_string(),
            step: finding.step.clone(),
            rules: finding.rules.iter().map(|rule| (rule.clone(), summary(rule))).collect(),
            source: finding.source.as_ref().or(case.source.as_ref()).map(ToString::to_string),
            expected: finding.expected.clone(),
            seen: finding.seen.clone(),
            excerpt: Excerpt::of(case, finding),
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
        let same_field =
            |(a, b): (&Excerpt, &Excerpt)| !a.field.is_empty() && (a.kind, &a.field) == (b.kind, &b.field);
        self.judge != other.judge
            && (&self.subject, self.mqtt, self.verdict, &self.rules, &self.waiver)
                == (&other.subject, other.mqtt, other.verdict, &other.rules, &other.waiver)
            && self.excerpt.as_ref().zip(other.excerpt.as_ref()).is_some_and(same_field)
    }

    /// For a case that has no finding to show, as after a rig fault.
    pub fn unexplained(report: &Report, case: &CaseResult) -> Self {
        let reason = case.reason.as_deref().unwrap_or("no reason was recorded");
        let (symptom, rest) = reason.split_once('\n').unwrap_or((reason, ""));
        Self {
            verdict: case.verdict,
            subject: case.subject.clone(),
            mqtt: case.mqtt,
            symptom: symptom.to_owned(),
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

impl Excerpt {
    fn of(case: &CaseResult, finding: &Finding) -> Option<Self> {
        let evidence = finding.evidence.as_ref()?;
        let what = &case.timeline.get(evidence.event)?.what;
        let (Happening::Packet { connection, from, frame } | Happening::Fragment { connection, from, frame }) =
            what
        else {
            return None;
        };
        let connection = case.connections.get(*connection)?;
        let marked =
            evidence.bytes.clone().filter(|marked| marked.start < frame.bytes.len()).unwrap_or_default();
        let offset = (marked.start / 16).saturating_sub(1) * 16;
        let fields = wire::explain(&frame.bytes, connection.mqtt).fields;
        let field = fields.iter().find(|field| !marked.is_empty() && field.range.contains(&marked.start));
        let kind = Kind::of_first_byte(*frame.bytes.first()?);
        let sender = match (case.role, Role::of(*from)) {
            (Role::Broker, Role::Device) => "client".to_owned(),
            (_, role) => role.to_string(),
        };
        let place = if connection.name == Role::Device.to_string() {
            String::new()
        } else {
            format!(" on connection {}", connection.name)
        };
        Some(Self {
            title: match what {
                Happening::Fragment { .. } => {
                    format!("{} bytes from the {sender}{place} that make no whole packet", frame.length)
                }
                _ => format!("{kind} from the {sender}{place}, {} bytes", frame.length),
            },
            offset,
            bytes: frame.bytes.iter().skip(offset).take(64).copied().collect(),
            marked,
            kind,
            field: field.map(|field| field.name.clone()).unwrap_or_default(),
        })
    }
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

/// The causes of the findings that are `wanted`, the gravest and widest first.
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
            let origin = spilled_from(finding).unwrap_or(finding);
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
            if cause.cases.last() != Some(&case.id) {
                cause.cases.push(case.id.clone());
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
            Some(known) => {
                known.cases = known.cases.drain(..).chain(cause.cases).unique().collect();
                known.knock_on = known.knock_on.drain(..).chain(cause.knock_on).unique().collect();
            }
            None => distinct.push(cause),
        }
    }
    distinct.sort_by_key(|cause| (Reverse(cause.verdict), Reverse(cause.cases.len())));
    distinct
}
