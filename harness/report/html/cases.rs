//! The cases as the page's script reads them. Whatever repeats is stored once and referred to by index.

use std::collections::{BTreeMap, HashMap};
use std::ops::Not;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use indexmap::IndexSet;
use itertools::Itertools;
use serde::Serialize;

use super::news::News;
use crate::analysis::account::{Mark, Scene, packet_label};
use crate::analysis::causes::details;
use crate::analysis::faults;
use crate::analysis::waiver::waiver_for;
use crate::model::text::{printable, shell_line};
use crate::model::{CaseResult, Closing, Frame, Happening, Report, Verdict};
use crate::report::repro::Reproductions;
use crate::spec::{Role, catalogue};
use crate::wire::{self, Side, Version};

/// A frame of junk can decode into hundreds of fields.
const MOST_FIELDS: usize = 64;

/// Later cases offer the command that prints their script.
const MOST_HANDOUTS: usize = 400;

/// Stands in a text for the case's `$ns`, without which most packets and lines are the same in many cases.
const NS: &str = "\x7f";

/// An index into `Data::texts`.
type Text = usize;

/// Its label; its bytes in base64, cut at each `$ns` and joined by spaces; its length on the wire; its fields.
type Packet = (Text, String, usize, Vec<usize>);

#[derive(Default, Serialize)]
struct Data<'a> {
    texts: IndexSet<String>,
    /// A field's name, its size in bytes and its meaning. A packet's fields follow each other without a gap.
    fields: IndexSet<(Text, usize, Text)>,
    packets: IndexSet<Packet>,
    /// Lists of rules.
    lists: IndexSet<Vec<Text>>,
    /// The start of the command that repeats a case, by subject.
    repeat: BTreeMap<&'a str, String>,
    /// For transcripts: each subject with its software, the harness, and the statements that were found broken.
    subjects: BTreeMap<&'a str, String>,
    harness: String,
    summaries: BTreeMap<String, &'static str>,
    cases: Vec<Case>,
    #[serde(skip)]
    known: HashMap<(String, usize, Version), usize>,
    #[serde(skip)]
    ns: &'a str,
}

#[derive(Serialize)]
struct Case {
    id: String,
    verdict: Verdict,
    role: Role,
    mqtt: Version,
    /// Its subject, scenario, title, source, reason and marks.
    about: [Text; 6],
    /// Its id as a shell word, if that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    word: Option<String>,
    ns: String,
    ms: u64,
    /// The lists of those that it cites, that it saw kept, and that it left inconclusive.
    rules: [usize; 3],
    /// A baseline did not have one of its findings.
    #[serde(skip_serializing_if = "Not::not")]
    new: bool,
    /// Its evidence was not kept.
    #[serde(skip_serializing_if = "Not::not")]
    packed: bool,
    /// A connection's name, its transport and the subject's end.
    links: Vec<(Text, Text, Option<Side>)>,
    /// The time, a letter for the kind, the connection, 1 if the broker acted, and a packet or a text.
    events: Vec<(u64, char, usize, u8, usize)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Finding>,
    /// Its script and its scenario, if it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    handouts: Option<[Handout; 2]>,
}

/// Scripts share most of their paragraphs, so each is a list of those.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Handout {
    Paragraphs(Vec<Text>),
    Missing(Text),
}

#[derive(Serialize)]
struct Finding {
    verdict: Verdict,
    rules: usize,
    /// Its sentence, kind, symptom, expected, seen and waiver.
    about: [Text; 6],
    marks: Vec<Mark>,
}

pub fn data(report: &Report, news: &News) -> String {
    let harness = format!("mqtt-hil {}", report.runs.iter().map(|run| &run.harness).unique().join(", "));
    let mut data = Data { harness, ..Data::default() };
    for subject in &report.subjects {
        let about = [&subject.name].into_iter().chain(&subject.software).chain(&subject.firmware_version);
        data.subjects.insert(&subject.name, printable(&about.format(", ").to_string()).into_owned());
        data.repeat.extend(report.repeat_prefix(&subject.name).map(|prefix| (subject.name.as_str(), prefix)));
    }
    let reproductions = Reproductions::new(report);
    data.cases = report.cases.iter().map(|case| data.case(report, case, news)).collect();
    let with_findings = report.cases.iter().enumerate().filter(|(_, case)| !case.findings.is_empty());
    for (at, case) in with_findings.filter(|_| !report.customer_edition).take(MOST_HANDOUTS) {
        let handouts = [reproductions.script(case), reproductions.scenario(case)];
        data.cases[at].handouts = Some(handouts.map(|handout| data.handout(handout)));
    }
    serde_json::to_string(&data).expect("plain data")
}

impl<'a> Data<'a> {
    fn text(&mut self, text: &str) -> Text {
        let mut text = printable(text);
        if !self.ns.is_empty() && text.contains(self.ns) {
            text = text.replace(self.ns, NS).into();
        }
        self.texts.get_index_of(&*text).unwrap_or_else(|| self.texts.insert_full(text.into_owned()).0)
    }

    fn handout(&mut self, handout: Result<String, String>) -> Handout {
        let mut verbatim = |text: &str| self.texts.insert_full(text.to_owned()).0;
        match handout {
            Ok(text) => Handout::Paragraphs(text.split("\n\n").map(verbatim).collect()),
            Err(reason) => Handout::Missing(verbatim(&printable(&reason))),
        }
    }

    fn list<'b>(&mut self, rules: impl Iterator<Item = &'b crate::spec::Rule>) -> usize {
        let list = rules.map(|rule| self.text(rule.as_str())).collect();
        self.lists.insert_full(list).0
    }

    fn case(&mut self, report: &Report, case: &'a CaseResult, news: &News) -> Case {
        self.ns = Some(case.normalise.ns.as_str()).filter(|ns| ns.is_ascii()).unwrap_or_default();
        let attempts = case.attempts.iter().map(|verdict| verdict.as_str()).join(", ");
        let marks = (case.waived.then(|| "waived".to_owned()).into_iter())
            .chain(case.flaky.then(|| "flaky".into()))
            .chain((!attempts.is_empty()).then(|| format!("attempts: {attempts}")))
            .chain(case.board.iter().map(|board| format!("board {board}")))
            .chain(
                case.measurements
                    .iter()
                    .map(|(name, value)| format!("{name} {}", (value * 10.0).round() / 10.0)),
            )
            .join(" · ");
        let source = case.source.as_ref().map(ToString::to_string).unwrap_or_default();
        let reason = case.reason.as_deref().unwrap_or_default();
        let findings = faults(case).map(|finding| {
            let waiver = waiver_for(report, case, finding).map_or("", |waiver| &waiver.reason);
            let (scene, [expected, seen]) = (Scene::of(case, finding), details(finding));
            let statements =
                finding.rules.iter().filter_map(|rule| catalogue::find(case.mqtt, rule.as_str()));
            self.summaries
                .extend(statements.map(|it| (format!("{}@{}", it.id, case.mqtt), it.summary.as_str())));
            let about =
                [&scene.sentence(), &scene.kind(), &finding.symptom.to_string(), &expected, &seen, waiver];
            Finding {
                verdict: finding.verdict,
                rules: self.list(finding.rules.iter()),
                about: about.map(|it| self.text(it)),
                marks: scene.marks(),
            }
        });
        let findings = findings.collect();
        let inconclusive = case.findings.iter().filter(|finding| finding.verdict == Verdict::Inconclusive);
        let packed = !report.evidence.covers(case);
        let timeline = if packed { &[][..] } else { &case.timeline };
        Case {
            id: case.id.clone(),
            verdict: case.verdict,
            role: case.role,
            mqtt: case.mqtt,
            about: [&case.subject, &case.scenario, &case.title, &source, reason, &marks]
                .map(|it| self.text(it)),
            word: Some(shell_line([&case.id])).filter(|word| *word != case.id),
            ns: self.ns.into(),
            ms: case.duration_ms,
            rules: [
                self.list(case.cites.iter()),
                self.list(case.passed.iter().chain(&case.monitored)),
                self.list(inconclusive.flat_map(|finding| &finding.rules)),
            ],
            new: news.has_case(case),
            packed,
            links: case
                .connections
                .iter()
                .map(|it| (self.text(&it.name), self.text(&it.transport), it.subject))
                .collect(),
            events: timeline.iter().map(|event| self.event(case, event.at_us, &event.what)).collect(),
            findings,
            handouts: None,
        }
    }

    fn event(&mut self, case: &CaseResult, at: u64, what: &Happening) -> (u64, char, usize, u8, usize) {
        let by_broker = |side: &Side| u8::from(*side == Side::Server);
        match what {
            Happening::Open { connection } => (at, 'o', *connection, 0, 0),
            Happening::Packet { connection, from, frame }
            | Happening::Fragment { connection, from, frame } => {
                let version = case.connections.get(*connection).map_or(case.mqtt, |link| link.mqtt);
                let kind = if matches!(what, Happening::Packet { .. }) { 'p' } else { 'b' };
                (at, kind, *connection, by_broker(from), self.packet(frame, version))
            }
            Happening::Close { connection, by, how } => {
                (at, if *how == Closing::Fin { 'f' } else { 'r' }, *connection, by_broker(by), 0)
            }
            Happening::Console { text } => (at, 'l', 0, 0, self.text(text)),
            Happening::Command { text } => (at, 'c', 0, 0, self.text(text)),
            Happening::Agent { text } => (at, 'a', 0, 0, self.text(text)),
            Happening::Action { text } => (at, 'h', 0, 0, self.text(text)),
        }
    }

    fn packet(&mut self, frame: &Frame, version: Version) -> usize {
        let (pieces, cuts) = self.without_ns(&frame.bytes);
        let key = (pieces, frame.length, version);
        if let Some(&index) = self.known.get(&key) {
            return index;
        }
        let decoded = wire::explain(&frame.bytes, version);
        let is_cut = frame.bytes.len() < frame.length;
        let label = packet_label(frame, &decoded);
        let fields = decoded.fields.chunk_by(|_, next| next.depth > 0).take(MOST_FIELDS).map(|group| {
            let bits = group.iter().filter(|part| part.bits.is_some() && part.name != "type");
            let bits = bits.map(|part| format!(", {} {}", part.name, part.meaning));
            let meaning: String = [group[0].meaning.clone()].into_iter().chain(bits).collect();
            let field = match group[0].name.as_str() {
                "payload" if is_cut => ("payload", &format!("{} bytes", frame.length - group[0].range.start)),
                "unreadable" if is_cut => ("cut short", &String::new()),
                name => (name, &meaning),
            };
            let field = (self.text(field.0), group[0].range.len(), self.text(field.1));
            self.fields.insert_full(field).0
        });
        let fields = fields.collect();
        let label = self.text(&label);
        let index = self.packets.insert_full((label, key.0.clone(), frame.length, fields)).0;
        // Another case can reuse this only if each `$ns` lies whole in a text, and is not read as a number or cut off.
        let shows_whole = |cut: &usize| {
            decoded.fields.iter().any(|field| {
                let is_text = field.name.ends_with(".value") || field.name == "payload";
                is_text
                    && field.range.len() <= 64
                    && field.range.start <= *cut
                    && cut + self.ns.len() <= field.range.end
            })
        };
        if cuts.iter().all(shows_whole) {
            self.known.insert(key, index);
        }
        index
    }

    /// The bytes as a `Packet` holds them, and where each `$ns` was.
    fn without_ns(&self, bytes: &[u8]) -> (String, Vec<usize>) {
        let (ns, mut text, mut cuts, mut from) = (self.ns.as_bytes(), String::new(), Vec::new(), 0);
        while !ns.is_empty()
            && let Some(gap) = bytes[from..].windows(ns.len()).position(|window| window == ns)
        {
            BASE64_STANDARD.encode_string(&bytes[from..from + gap], &mut text);
            text.push(' ');
            cuts.push(from + gap);
            from += gap + ns.len();
        }
        BASE64_STANDARD.encode_string(&bytes[from..], &mut text);
        (text, cuts)
    }
}
