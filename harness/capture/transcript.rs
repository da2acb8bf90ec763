//! One observed connection, judged packet by packet and made into a case for each role.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use bytes::Bytes;
use itertools::Itertools;

use super::shortfall::{Shortfall, Shortfalls};
use crate::model::{
    CaseResult, Closing, Connection, Event, Evidence, Extent, Finding, Frame, Happening, Inspector, Judge,
    Normalise, Symptom, Verdict,
};
use crate::spec::monitor::{Coverage, Monitor, Violation};
use crate::spec::{Level, Role, Rule};
use crate::wire::{self, Side, Version, quoted};

pub const SENT_PACKETS: &str = "sent_packets";
/// What a timeline's event costs beyond its bytes.
const EVENT_COST: usize = 128;
/// How much of a faulty packet is kept when the timeline has no room for it.
const SHOWN: usize = 1024;

/// What a live view is told.
pub enum Observation<'a> {
    Packet {
        from: Side,
        frame: &'a Bytes,
        version: Version,
    },
    Violation(&'a Violation),
    /// By a contract or a service's limit.
    Finding(&'a Finding),
    Closed {
        by: Side,
        how: Closing,
    },
    /// Part of the connection is not judged, for a reason that is new to it.
    Omitted(Shortfall),
}

/// Takes a connection's number, the time since 1970, and what happened.
pub type Viewer<'a> = &'a mut dyn FnMut(usize, Duration, Observation);

/// The two ends. Few connections are listed, so it is put into words only then.
pub type Route = Box<dyn Display + Send>;

pub fn subject_name(role: Role) -> &'static str {
    match role {
        Role::Broker => "brokers",
        Role::Device => "clients",
    }
}

pub struct Transcript {
    number: usize,
    route: Route,
    transport: &'static str,
    client_id: Option<String>,
    began: Duration,
    now: Duration,
    monitor: Monitor,
    pub inspector: Option<Box<dyn Inspector>>,
    packets: [u64; 2],
    findings: [Vec<Finding>; 2],
    timeline: Vec<Event>,
    /// The bytes that the timeline may still take for packets that break no rule.
    room: usize,
    left_out: u64,
    judged_packets: u64,
    judged_without_history: u64,
    judged_bytes: u64,
    shortfalls: Shortfalls,
}

impl Transcript {
    pub fn new(number: usize, route: Route, transport: &'static str, began: Duration, room: usize) -> Self {
        Self {
            number,
            route,
            transport,
            client_id: None,
            began,
            now: began,
            monitor: Monitor::observing(),
            inspector: None,
            packets: [0; 2],
            findings: Default::default(),
            timeline: vec![Event { at_us: 0, what: Happening::Open { connection: 0 } }],
            room,
            left_out: 0,
            judged_packets: 0,
            judged_without_history: 0,
            judged_bytes: 0,
            shortfalls: Shortfalls::default(),
        }
    }

    pub fn number(&self) -> usize {
        self.number
    }

    pub fn version(&self) -> Version {
        self.monitor.version()
    }

    /// Adds what was judged, and returns what was not.
    pub fn add_to(&self, extent: &mut Extent) -> &[(Shortfall, u64)] {
        extent.whole_connections += usize::from(self.shortfalls.0.is_empty());
        extent.packets += self.judged_packets;
        extent.packets_without_history += self.judged_without_history;
        extent.bytes += self.judged_bytes;
        &self.shortfalls.0
    }

    pub fn packet(&mut self, at: Duration, from: Side, frame: &Bytes, viewer: Viewer) {
        if self.monitor.judges(from) {
            self.judged_packets += 1;
            self.judged_without_history += u64::from(!self.monitor.has_history());
            self.judged_bytes += frame.len() as u64;
        } else {
            self.omit(Shortfall::AfterFault, frame.len() as u64, viewer);
        }
        let mut violations = Vec::new();
        self.monitor.packet(from, frame, &mut |violation| violations.push(violation));
        if (from, self.packets[from as usize]) == (Side::Client, 0) {
            let decoded = wire::decode(frame, self.monitor.version());
            self.client_id =
                decoded.packet.connect().and_then(|connect| connect.client_id.as_deref()).map(quoted);
            if self.monitor.is_legacy() {
                self.shortfalls.add(Shortfall::Legacy, 0);
            }
        }
        self.packets[from as usize] += 1;
        self.now = self.now.max(at);
        viewer(self.number, at, Observation::Packet { from, frame, version: self.monitor.version() });

        let inspected = self.inspector.as_mut().map(|it| it.packet(from, frame, self.monitor.version()));
        let (findings, cost) = (inspected.unwrap_or_default(), EVENT_COST + frame.len());
        if violations.is_empty() && findings.is_empty() && cost > self.room {
            (self.room, self.left_out) = (0, self.left_out + 1);
            return;
        }
        self.log(Happening::Packet { connection: 0, from, frame: excerpt(frame, self.room.max(SHOWN)) });
        self.room = self.room.saturating_sub(cost);
        self.charge(violations, viewer);
        for mut finding in findings {
            viewer(self.number, at, Observation::Finding(&finding));
            finding.evidence.iter_mut().for_each(|evidence| evidence.event = self.timeline.len() - 1);
            self.findings[from as usize].push(finding);
        }
    }

    /// See `Monitor::client_did_not_wait`.
    pub fn client_did_not_wait(&mut self) {
        self.monitor.client_did_not_wait();
    }

    pub fn lost_framing(&mut self, at: Duration, from: Side, bytes: &[u8], viewer: Viewer) {
        let mut violations = Vec::new();
        self.monitor.lost_framing(from, bytes, &mut |violation| violations.push(violation));
        self.fragment(at, from, bytes);
        self.charge(violations, viewer);
    }

    pub fn closed(&mut self, at: Duration, by: Side, how: Closing, leftover: &[u8], viewer: Viewer) {
        // A reset may discard bytes that were written, so only a FIN shows that a packet was never finished.
        let unfinished = if how == Closing::Fin { leftover } else { &[] };
        let mut violations = Vec::new();
        self.monitor.closed(by, unfinished, &mut |violation| violations.push(violation));
        self.fragment(at, by, leftover);
        self.charge(violations, viewer);
        self.log(Happening::Close { connection: 0, by, how });
        viewer(self.number, at, Observation::Closed { by, how });
    }

    /// See `Monitor::lose_history`.
    pub fn lose_history(&mut self, version: Version) {
        self.monitor.lose_history(version);
    }

    /// Notes bytes that are not judged. That is nobody's fault.
    pub fn omit(&mut self, why: Shortfall, bytes: u64, viewer: Viewer) {
        let is_new = self.shortfalls.add(why, bytes);
        let follows_packet =
            matches!(self.timeline.last(), Some(Event { what: Happening::Packet { .. }, .. }));
        if is_new || follows_packet && self.room >= EVENT_COST {
            self.room = self.room.saturating_sub(EVENT_COST);
            self.log(Happening::Action { text: format!("not judged: {why}") });
        }
        if is_new {
            viewer(self.number, self.now, Observation::Omitted(why));
        }
    }

    pub fn text_frame(&mut self, from: Side) {
        if self.findings[from as usize].iter().all(|finding| finding.symptom != Symptom::TextFrame) {
            self.log(Happening::Action { text: "that came in a WebSocket text frame".into() });
            self.findings[from as usize].push(Finding {
                verdict: Verdict::Fail,
                rules: vec![Rule::statement("MQTT-6.0.0-1")],
                judge: Judge::Monitor,
                source: None,
                step: None,
                symptom: Symptom::TextFrame,
                expected: "binary frames".into(),
                seen: "a text frame".into(),
                evidence: Some(Evidence { event: self.timeline.len() - 1, bytes: None }),
            });
        }
    }

    pub fn packets_sent(&self, side: Side) -> u64 {
        self.packets[side as usize]
    }

    /// None if its cases have more to say than which of the standard's statements were held.
    pub fn plain_coverage(&self) -> Option<Coverage> {
        let keeps_terms = |side| self.inspector.as_ref().is_some_and(|it| !it.kept(side).is_empty());
        let is_plain = self.findings.iter().all(Vec::is_empty)
            && self.shortfalls.0.is_empty()
            && ![Side::Client, Side::Server].into_iter().any(keeps_terms);
        is_plain.then(|| self.monitor.coverage())
    }

    /// The broker's case and the client's.
    pub fn into_cases(mut self) -> [CaseResult; 2] {
        self.mark_omission();
        [Role::Broker, Role::Device].map(|role| self.case(role))
    }

    fn case(&mut self, role: Role) -> CaseResult {
        let (side, mqtt) = (role.side(), self.monitor.version());
        let findings = std::mem::take(&mut self.findings[side as usize]);
        let mut monitored = self.monitor.held(side);
        monitored.extend(self.inspector.iter().flat_map(|inspector| inspector.kept(side)));
        let kept = if monitored.is_empty() { Verdict::Skipped } else { Verdict::Pass };
        let verdict = findings.iter().map(|finding| finding.verdict).max().unwrap_or(kept);
        let unjudged = match self.packets[side as usize] {
            _ if verdict != Verdict::Skipped => None,
            0 => Some("it sent no packet"),
            _ => Some("the connection did not open as MQTT"),
        };
        let shortfalls = self.shortfalls.0.iter().map(|(why, _)| why).join("; ");
        let scenario = format!("connection-{}/{role}", self.number);
        let client = self.client_id.as_ref().map_or_else(String::new, |id| format!("Client {id}, "));
        CaseResult {
            id: format!("{scenario}@{mqtt}"),
            verdict,
            scenario,
            title: format!("{client}{}", self.route),
            source: None,
            subject: subject_name(role).into(),
            role,
            mqtt,
            tags: Vec::new(),
            reason: Some(shortfalls).filter(|text| !text.is_empty()).or(unjudged.map(String::from)),
            board: None,
            started: jiff::Timestamp::UNIX_EPOCH.checked_add(self.began).unwrap_or_default(),
            duration_ms: (self.now - self.began).as_millis() as u64,
            cites: Vec::new(),
            passed: Vec::new(),
            monitored,
            findings,
            measurements: BTreeMap::from([(SENT_PACKETS.into(), self.packets_sent(side) as f64)]),
            attempts: Vec::new(),
            flaky: false,
            waived: false,
            disturbance: Default::default(),
            lacked_memory: false,
            recipe: Default::default(),
            // Nobody arranged this traffic, so its bytes need not be the same next time.
            normalise: Normalise { racy: true, ..Normalise::default() },
            connections: vec![Connection {
                name: format!("connection {}", self.number),
                mqtt,
                transport: self.transport.into(),
                subject: Some(side),
            }],
            timeline: self.timeline.clone(),
        }
    }

    fn fragment(&mut self, at: Duration, from: Side, bytes: &[u8]) {
        self.now = self.now.max(at);
        if !bytes.is_empty() {
            self.log(Happening::Fragment { connection: 0, from, frame: excerpt(bytes, SHOWN) });
        }
    }

    /// The evidence is the latest event.
    fn charge(&mut self, violations: Vec<Violation>, viewer: Viewer) {
        for violation in violations {
            viewer(self.number, self.now, Observation::Violation(&violation));
            self.findings[violation.by as usize].push(Finding {
                verdict: if violation.level == Level::Must { Verdict::Fail } else { Verdict::Warn },
                rules: violation.rules,
                judge: Judge::Monitor,
                source: None,
                step: None,
                symptom: Symptom::Monitor { check: violation.check },
                expected: violation.expected.into(),
                seen: violation.seen,
                evidence: Some(Evidence { event: self.timeline.len() - 1, bytes: violation.bytes }),
            });
        }
    }

    fn mark_omission(&mut self) {
        let count = std::mem::take(&mut self.left_out);
        if count > 0 {
            self.log(Happening::Action {
                text: format!("{count} more packets were judged, and are not shown"),
            });
        }
    }

    fn log(&mut self, what: Happening) {
        self.mark_omission();
        self.timeline.push(Event { at_us: (self.now - self.began).as_micros() as u64, what });
    }
}

/// A copy, so that it keeps no read buffer alive.
fn excerpt(bytes: &[u8], most: usize) -> Frame {
    Frame { length: bytes.len(), ..Frame::whole(Bytes::copy_from_slice(&bytes[..bytes.len().min(most)])) }
}
