//! What has happened in a case so far.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use crate::model::{CaseResult, Connection, Event, Finding, Happening, Normalise, Verdict};
use crate::scenario::Case;
use crate::spec::Rule;

const MAX_BYTES: usize = 128 << 20;
const MAX_EVENTS: usize = 500_000;

pub struct Record {
    pub began: Instant,
    started: jiff::Timestamp,
    pub timeline: Vec<Event>,
    pub connections: Vec<Connection>,
    pub findings: Vec<Finding>,
    pub cites: Vec<Rule>,
    pub passed: BTreeSet<Rule>,
    pub monitored: BTreeSet<Rule>,
    pub measurements: BTreeMap<String, f64>,
    received_bytes: usize,
    received_events: usize,
}

impl Record {
    pub fn new() -> Self {
        Self {
            began: Instant::now(),
            started: jiff::Timestamp::now(),
            timeline: Vec::new(),
            connections: Vec::new(),
            findings: Vec::new(),
            cites: Vec::new(),
            passed: BTreeSet::new(),
            monitored: BTreeSet::new(),
            measurements: BTreeMap::new(),
            received_bytes: 0,
            received_events: 0,
        }
    }

    /// Returns its index. Times never run backwards, though sources are read in turn.
    pub fn add(&mut self, at: Instant, what: Happening) -> usize {
        let floor = self.timeline.last().map_or(0, |event| event.at_us);
        self.timeline.push(Event {
            at_us: floor.max(at.saturating_duration_since(self.began).as_micros() as u64),
            what,
        });
        self.timeline.len() - 1
    }

    pub fn action(&mut self, text: impl Into<String>) -> usize {
        self.add(Instant::now(), Happening::Action { text: text.into() })
    }

    /// Counts something from the subject. Returns whether the case can still hold it.
    pub fn admit(&mut self, bytes: usize) -> bool {
        self.received_bytes += bytes;
        self.received_events += 1;
        self.received_bytes <= MAX_BYTES && self.received_events <= MAX_EVENTS
    }

    pub fn cite(&mut self, rules: &[Rule]) {
        for rule in rules {
            self.cites.extend((!self.cites.contains(rule)).then(|| rule.clone()));
        }
    }

    /// A step in a loop is charged once for each kind of fault.
    pub fn find(&mut self, finding: Finding) {
        let same = |known: &Finding| {
            (&known.rules, &known.symptom, known.judge) == (&finding.rules, &finding.symptom, finding.judge)
        };
        if !self.findings.iter().any(|known| same(known) && known.verdict >= finding.verdict) {
            self.findings.push(finding);
        }
    }

    pub fn into_result(self, case: &Case, subject: &str, ns: &str) -> CaseResult {
        let doubted: BTreeSet<&Rule> = self.findings.iter().flat_map(|finding| &finding.rules).collect();
        let kept = |rules: BTreeSet<Rule>| rules.into_iter().filter(|rule| !doubted.contains(rule)).collect();
        let (passed, monitored) = (kept(self.passed), kept(self.monitored));
        let scenario = &case.scenario;
        CaseResult {
            id: case.id.clone(),
            verdict: self.findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Pass),
            scenario: scenario.id.clone(),
            title: case.title().unwrap_or_else(|_| scenario.id.clone()),
            source: Some(scenario.at.clone()),
            subject: subject.to_owned(),
            role: scenario.subject,
            mqtt: case.version,
            tags: scenario.tags.clone(),
            reason: None,
            board: None,
            started: self.started,
            duration_ms: self.began.elapsed().as_millis() as u64,
            cites: self.cites,
            passed,
            monitored,
            findings: self.findings,
            measurements: self.measurements,
            attempts: Vec::new(),
            flaky: false,
            waived: false,
            normalise: Normalise { ns: ns.to_owned(), racy: scenario.racy, ..Normalise::default() },
            connections: self.connections,
            timeline: self.timeline,
        }
    }
}
