//! Numbers the observed connections, and keeps the report small however many there are.

use std::collections::BTreeMap;
use std::time::Duration;

use super::shortfall::Shortfall;
use super::transcript::{Route, SENT_PACKETS, Transcript};
use crate::model::{CaseResult, Extent, Finding, Inspectors, Omission, Verdict};
use crate::spec::Role;
use crate::spec::monitor::Coverage;
use crate::wire::Version;

/// So many connections get cases of their own, and so many more if they break a rule.
const LISTED: usize = 500;
/// The least timeline that a connection gets: enough for its CONNECT and CONNACK.
const SMALL_ROOM: usize = 512;
/// The timeline of a connection that is wanted in full.
const LARGE_ROOM: usize = 16 << 20;
const MOST_COVERAGES: usize = 32;
const CONNECTIONS: &str = "connections";

pub struct ConnectionIndex {
    room: usize,
    in_full: Option<usize>,
    inspectors: Option<Inspectors>,
    /// Its omissions are added at the end.
    extent: Extent,
    omissions: BTreeMap<Shortfall, Omission>,
    listed_faulty: usize,
    /// The connections without cases of their own, by whether anything of theirs was judged.
    others: BTreeMap<(Version, Role, bool), CaseResult>,
    /// Of connections among those that passed. Another like them changes only the counts, so its cases are not made.
    folded: Vec<Coverage>,
}

impl ConnectionIndex {
    /// The first connection's timeline may take `room` bytes, the second's half of that, and so on.
    pub fn new(room: usize, in_full: Option<usize>, inspectors: Option<Inspectors>) -> Self {
        let (extent, omissions, others, folded) = Default::default();
        Self { room, in_full, inspectors, extent, omissions, listed_faulty: 0, others, folded }
    }

    pub fn open(&mut self, route: Route, transport: &'static str, at: Duration) -> Transcript {
        self.extent.connections += 1;
        let number = self.extent.connections;
        let room = if self.in_full == Some(number) { LARGE_ROOM } else { SMALL_ROOM.max(self.room / number) };
        let mut transcript = Transcript::new(number, route, transport, at, room);
        transcript.inspector = self.inspectors.as_ref().map(|make| make());
        transcript
    }

    /// The cases to report now.
    pub fn close(&mut self, transcript: Transcript) -> Vec<CaseResult> {
        let early = transcript.number() <= LISTED || self.in_full == Some(transcript.number());
        for &(why, bytes) in transcript.add_to(&mut self.extent) {
            let new = || Omission { why: why.to_string(), connections: 0, bytes: 0 };
            let omission = self.omissions.entry(why).or_insert_with(new);
            omission.connections += 1;
            omission.bytes = omission.bytes.saturating_add(bytes);
        }
        let coverage = transcript.plain_coverage().filter(|_| !early);
        if coverage.as_ref().is_some_and(|it| self.folded.contains(it)) {
            self.count(&transcript);
            return Vec::new();
        }
        let cases = transcript.into_cases();
        let faulty =
            !early && self.listed_faulty < LISTED && cases.iter().any(|case| !case.findings.is_empty());
        self.listed_faulty += usize::from(faulty);
        if early || faulty {
            return cases.into();
        }
        if self.folded.len() < MOST_COVERAGES && cases.iter().all(|case| case.verdict == Verdict::Pass) {
            self.folded.extend(coverage);
        }
        cases.into_iter().for_each(|case| self.fold(case));
        Vec::new()
    }

    /// The cases that stand for all the connections that were not listed, and how much of all was judged.
    pub fn finish(self) -> (Vec<CaseResult>, Extent) {
        let omissions = self.omissions.into_values().collect();
        (self.others.into_values().collect(), Extent { omissions, ..self.extent })
    }

    fn count(&mut self, transcript: &Transcript) {
        for role in [Role::Broker, Role::Device] {
            let sum = self.others.get_mut(&(transcript.version(), role, true)).expect("its like was folded");
            for (name, more) in [(CONNECTIONS, 1), (SENT_PACKETS, transcript.packets_sent(role.side()))] {
                *sum.measurements.get_mut(name).expect("its like was counted") += more as f64;
            }
        }
    }

    fn fold(&mut self, mut case: CaseResult) {
        let judged = case.verdict != Verdict::Skipped;
        let (monitored, findings) = (std::mem::take(&mut case.monitored), std::mem::take(&mut case.findings));
        let (verdict, mut figures) = (case.verdict, std::mem::take(&mut case.measurements));
        figures.insert(CONNECTIONS.into(), 1.0);
        if judged && case.reason.is_some() {
            figures.insert("partly_judged_connections".into(), 1.0);
        }

        let sum = self.others.entry((case.mqtt, case.role, judged)).or_insert_with(|| {
            let scenario = format!("{}-connections/{}", if judged { "other" } else { "unjudged" }, case.role);
            CaseResult {
                id: format!("{scenario}@{}", case.mqtt),
                scenario,
                title: format!("Connections after the first {LISTED}, together"),
                reason: case
                    .reason
                    .take()
                    .filter(|_| !judged)
                    .map(|first| format!("the first of them: {first}")),
                connections: Vec::new(),
                timeline: Vec::new(),
                ..case
            }
        });
        sum.verdict = sum.verdict.max(verdict);
        for (name, figure) in figures {
            *sum.measurements.entry(name).or_default() += figure;
        }
        for rule in monitored {
            if !sum.monitored.contains(&rule) {
                sum.monitored.push(rule);
            }
        }
        for finding in findings {
            if !sum
                .findings
                .iter()
                .any(|known| (&known.symptom, &known.rules) == (&finding.symptom, &finding.rules))
            {
                sum.findings.push(Finding { evidence: None, ..finding });
            }
        }
    }
}
