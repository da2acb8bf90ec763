//! Made-up runs fed through the recorder, so that each rule is tested on exactly the case that it is about.

mod breaking;
mod comparing;
mod gate;
mod outputs;
mod secrets;
mod statements;
mod steady;

use bytes::Bytes;
use tempfile::TempDir;

use super::recorder::{OutputOptions, Recorder};
use crate::error::Exit;
use crate::model::*;
use crate::spec::{Role, Rule};
use crate::wire::{Kind, Packet, Side, Value, Version};

const RESEND: &str = "MQTT-4.4.0-1";
const DUP: &str = "MQTT-3.3.1-1";

fn rules(ids: &[&str]) -> Vec<Rule> {
    ids.iter().map(|id| Rule::statement(id)).collect()
}

/// A device's case that passes what it cites.
fn case(id: &str, cites: &[&str]) -> CaseResult {
    let known = serde_json::json!({
        "id": id, "verdict": "pass", "scenario": id.split('@').next(), "title": "A title",
        "source": { "file": "cam.yaml", "line": 1 }, "subject": "cam", "role": "device", "mqtt": "3.1.1",
        "started": "2026-01-01T00:00:00Z", "duration_ms": 5, "cites": cites, "passed": cites,
        "normalise": { "ns": "" }, "timeline": [],
        "connections": [{ "name": "device", "mqtt": "3.1.1", "transport": "tcp", "subject": "client" }],
    });
    serde_json::from_value(known).unwrap()
}

/// A field's name may reach one level down: `will.topic`.
fn packet(kind: Kind, version: Version, fields: &[(&str, &str)]) -> Bytes {
    let mut packet = Packet::new(kind, version);
    for group in fields.chunk_by(|a, b| a.0.contains('.') && a.0.split('.').next() == b.0.split('.').next()) {
        let inner =
            group.iter().filter_map(|(name, text)| Some((name.split_once('.')?.1, Value::text(*text))));
        match group[0].0.split_once('.') {
            Some((outer, _)) => packet.set(outer, &Value::map(inner), version).unwrap(),
            None => packet.set(group[0].0, &Value::text(group[0].1), version).unwrap(),
        }
    }
    packet.encode()
}

fn publish(fields: &[(&str, &str)]) -> Bytes {
    packet(Kind::Publish, Version::V311, fields)
}

impl CaseResult {
    fn with(mut self, what: Happening) -> Self {
        self.timeline.push(Event { at_us: self.timeline.len() as u64, what });
        self
    }

    fn sending(self, bytes: impl Into<Bytes>) -> Self {
        self.with(Happening::Packet { connection: 0, from: Side::Client, frame: Frame::whole(bytes.into()) })
    }

    /// The finding points at the first byte of the latest event.
    fn finding(mut self, judge: Judge, verdict: Verdict, ids: &[&str], symptom: &str) -> Self {
        self.verdict = self.verdict.max(verdict);
        self.passed.retain(|rule| !ids.contains(&rule.as_str()));
        self.findings.push(Finding {
            verdict,
            rules: rules(ids),
            judge,
            source: None,
            step: None,
            symptom: Symptom::named(symptom),
            expected: "one thing".into(),
            seen: "another".into(),
            evidence: self.timeline.len().checked_sub(1).map(|event| Evidence { event, bytes: Some(0..1) }),
        });
        self
    }

    fn failing(self, id: &str, symptom: &str) -> Self {
        self.finding(Judge::Step, Verdict::Fail, &[id], symptom)
    }

    fn unjudged(self, verdict: Verdict, reason: &str) -> Self {
        Self { verdict, reason: Some(reason.into()), ..self }
    }
}

fn camera() -> Subject {
    Subject {
        mqtt: vec![Version::V311],
        firmware_version: Some("1.2".into()),
        ..Subject::new("cam", Role::Device, "tty")
    }
}

struct MadeUpRun {
    folder: TempDir,
    args: OutputOptions,
    plan: Plan,
    subject: Subject,
    secrets: Vec<String>,
}

impl MadeUpRun {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let args = OutputOptions { silent: true, ..OutputOptions::new(folder.path().join("out")) };
        let plan = Plan { repeat_command: vec!["run".into()], ..Plan::default() };
        Self { folder, args, plan, subject: camera(), secrets: Vec::new() }
    }

    fn with_waivers(mut self, yaml: &str) -> Self {
        let file = self.folder.path().join("waivers.yaml");
        std::fs::write(&file, yaml).unwrap();
        self.args.gate.waivers = Some(file);
        self
    }

    fn start(&self, cases: Vec<CaseResult>) -> Recorder {
        let mut recorder = Recorder::new(&self.args, self.secrets.clone()).unwrap();
        recorder
            .event(RunEvent::Started(Plan { cases: self.plan.cases.max(cases.len()), ..self.plan.clone() }));
        recorder.event(RunEvent::Subject(self.subject.clone()));
        cases.into_iter().for_each(|case| recorder.event(RunEvent::CaseFinished(Box::new(case))));
        recorder
    }

    fn run(&self, cases: Vec<CaseResult>) -> (Report, Exit) {
        let mut recorder = self.start(cases);
        recorder.event(RunEvent::Ended(Ending::Complete));
        recorder.finish().unwrap()
    }

    fn output(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.args.out.join(name)).unwrap()).into_owned()
    }
}

fn report(cases: Vec<CaseResult>) -> Report {
    MadeUpRun::new().run(cases).0
}
