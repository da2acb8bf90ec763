//! Keeps passwords, tokens and keys out of every output.
//!
//! A secret is known by its place, in a packet (`credentials`) or in text (`marked`), or by its value (`sought`),
//! in whatever way that is spelled (`readings`).

mod credentials;
mod marked;
mod readings;
mod sought;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use itertools::Itertools;
use serde_json::Value as Json;

pub use self::credentials::hide_secrets_in;
use self::credentials::{blank, credentials_of, hide_credentials};
use self::marked::Place;
use self::sought::Secrets;
use crate::model::{CaseResult, Event, Frame, Happening, Recipe, Report, SamplePayload, Samples, Subject};
use crate::scenario::Suite;
use crate::wire::{self, Side, Version};

const HIDDEN: &str = "***";
/// A password that a scenario makes up and that is longer than this is filler.
const LONGEST_MADE_UP: usize = 256;
/// A shorter password of a user's scenario may well be a word of its topics too.
const SHORTEST_IN_PACKETS: usize = 8;

/// Its clones share what it learns.
#[derive(Clone, Default)]
pub struct Redactor(Arc<Mutex<Knowledge>>);

#[derive(Default)]
struct Knowledge {
    /// Hidden everywhere.
    known: Secrets,
    /// The passwords that users' scenarios sent. Those are hidden in their own cases, and in any scenario's text.
    typed: Secrets,
    /// How many secrets there were of both kinds when the first case was let out.
    at_first_case: Option<usize>,
    /// The number that stands for each secret in a recipe.
    numbers: HashMap<Vec<u8>, usize>,
}

impl Redactor {
    pub fn new(secrets: &[String]) -> Self {
        let redactor = Self::default();
        secrets.iter().for_each(|secret| redactor.knowledge().known.add(secret.as_bytes()));
        redactor
    }

    fn knowledge(&self) -> MutexGuard<'_, Knowledge> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn text(&self, text: &mut String) {
        hide(text, &[&self.knowledge().known], Place::Message);
    }

    pub fn command(&self, words: &mut [String]) {
        words.iter().for_each(|word| self.learn_from_url(word));
        let mut is_secret = false;
        for word in words {
            if std::mem::replace(&mut is_secret, word.starts_with("--") && word.ends_with("password")) {
                *word = HIDDEN.into();
            } else if let Some((option, _)) = word.split_once("password=") {
                *word = format!("{option}password={HIDDEN}");
            }
            self.text(word);
        }
    }

    pub fn subject(&self, subject: &mut Subject) {
        self.learn_from_url(&subject.address);
        let Subject { address, software, firmware_version, board, details, .. } = subject;
        let lists =
            [&mut subject.serials, &mut subject.capabilities, &mut subject.agent_adds, &mut subject.learned];
        let told = [software, firmware_version, board].into_iter().flatten();
        told.chain([address])
            .chain(details.values_mut())
            .chain(lists.into_iter().flatten())
            .for_each(|it| self.text(it));
    }

    pub fn samples(&self, samples: &mut Samples) {
        for sample in &mut samples.items {
            self.text(&mut sample.topic);
            if let SamplePayload::Text(Some(word)) = &mut sample.payload {
                self.text(word);
            }
        }
    }

    /// A token in the subject's URL may come back without the name before it.
    fn learn_from_url(&self, text: &str) {
        for found in marked::find(text.as_bytes(), Place::Packet) {
            let token = percent_encoding::percent_decode(&text.as_bytes()[found]).collect_vec();
            self.knowledge().known.add(&token);
        }
    }

    /// Notes the password of an observed packet, whose connection may never become a case of its own.
    pub fn learn(&self, frame: &Bytes, version: Version) {
        credentials_of(frame, version).iter().for_each(|secret| self.knowledge().known.add(secret));
    }

    /// An observed packet, with the secrets that it repeats starred out.
    pub fn packet(&self, frame: &Bytes) -> Bytes {
        let mut frame = Frame::whole(frame.clone());
        hide_in_frame(&mut frame, &[&self.knowledge().known], Place::ObservedPacket);
        frame.bytes
    }

    pub fn case(&self, case: &mut CaseResult) {
        let passwords = hide_credentials(case);
        // A password that the harness did not hand to the device is a real one, and may turn up anywhere later.
        let commanded = case.timeline.iter().any(|event| matches!(event.what, Happening::Command { .. }));
        let is_real = !commanded && case.connections.iter().any(|link| link.subject == Some(Side::Client));
        let is_users = case.source.as_ref().is_some_and(|at| Suite::built_in_text(&at.file).is_none());
        let knowledge = &mut *self.knowledge();
        let (mut in_text, mut in_packets) = (Secrets::default(), Secrets::default());
        for password in passwords.iter().unique() {
            if is_real {
                knowledge.known.add(password);
            } else if is_users {
                knowledge.typed.add(password);
                if password.len() < SHORTEST_IN_PACKETS { &mut in_text } else { &mut in_packets }
                    .add(password);
            } else if password.len() <= LONGEST_MADE_UP {
                in_text.add(password);
            }
        }
        knowledge.at_first_case.get_or_insert(knowledge.known.len() + knowledge.typed.len());
        hide_in_case(case, &[&knowledge.known, &in_packets], &[&knowledge.known, &in_packets, &in_text]);
        knowledge.hide_in_recipe(case);
    }

    /// A secret that was learned late may lie in what was recorded before.
    pub fn look_back(&self, report: &mut Report) {
        report.subjects.iter_mut().for_each(|subject| self.subject(subject));
        let said = report.runs.iter_mut().flat_map(|run| run.notes.iter_mut().chain(&mut run.rig_faults));
        said.for_each(|text| self.text(text));
        let knowledge = &mut *self.knowledge();
        if knowledge.at_first_case != Some(knowledge.known.len() + knowledge.typed.len()) {
            for case in &mut report.cases {
                hide_in_case(case, &[&knowledge.known], &[&knowledge.known]);
                knowledge.hide_in_recipe(case);
            }
        }
    }
}

impl Knowledge {
    /// Stars would not be YAML, and would make two passwords one. So each secret gets a name.
    fn hide_in_recipe(&mut self, case: &mut CaseResult) {
        let built_in = case.source.as_ref().and_then(|source| Suite::built_in_text(&source.file));
        if let Some(scenario) = &mut case.recipe.scenario
            && !built_in.is_some_and(|file| file.contains(scenario.text.trim_end()))
        {
            scenario.text = self.name_secrets(&scenario.text).into();
        }
        for (name, value) in case.recipe.setting.iter_mut().flat_map(|setting| &mut setting.values) {
            self.name_secrets_in(name, value);
        }
    }

    fn name_secrets_in(&mut self, name: &str, value: &mut Json) {
        match value {
            Json::String(text) if marked::is_secret_name(name) => *text = self.name_of(text.as_bytes()),
            Json::String(text) => *text = self.name_secrets(text),
            Json::Array(items) => items.iter_mut().for_each(|item| self.name_secrets_in(name, item)),
            Json::Object(map) => map.iter_mut().for_each(|(name, value)| self.name_secrets_in(name, value)),
            _ => {}
        }
    }

    fn name_secrets(&mut self, text: &str) -> String {
        let found = find(text.as_bytes(), false, &[&self.known, &self.typed], Place::Scenario);
        replace(text, found, |secret| self.name_of(secret))
    }

    fn name_of(&mut self, secret: &[u8]) -> String {
        if secret == Recipe::PASSWORD.as_bytes() || secret.starts_with(Recipe::SECRET.as_bytes()) {
            return String::from_utf8_lossy(secret).into_owned();
        }
        let next = self.numbers.len() + 1;
        format!("{}{}", Recipe::SECRET, self.numbers.entry(secret.to_vec()).or_insert(next))
    }
}

/// For what is said outside a run, where no secret is known: the text without the passwords and tokens of its URLs.
pub fn without_tokens(text: &str) -> String {
    replace(text, find(text.as_bytes(), false, &[], Place::Packet), |_| HIDDEN.into())
}

/// A long line reaches us in pieces, and base64 is often wrapped.
fn hide_across_lines(timeline: &mut [Event], secrets: &[&Secrets]) {
    let console = timeline.iter_mut().filter_map(|event| match &mut event.what {
        Happening::Console { text } => Some(text),
        _ => None,
    });
    let lines = console.collect_vec();
    let joined = lines.iter().join("");
    let found = merged(secrets.iter().flat_map(|secrets| secrets.find(joined.as_bytes(), false)).collect());
    let mut start = 0;
    for line in lines {
        let (first, end) = (found.partition_point(|range| range.end <= start), start + line.len());
        let own = found[first..].iter().take_while(|range| range.start < end);
        let own = own.map(|range| range.start.max(start) - start..range.end.min(end) - start).collect_vec();
        (*line, start) = (replace(line, own, |_| HIDDEN.into()), end);
    }
}

fn hide_in_case(case: &mut CaseResult, in_packets: &[&Secrets], in_text: &[&Secrets]) {
    let packets = if case.source.is_some() { Place::Packet } else { Place::ObservedPacket };
    hide_across_lines(&mut case.timeline, in_text);
    let mut in_private_key = false;
    for event in &mut case.timeline {
        match &mut event.what {
            Happening::Packet { frame, .. } | Happening::Fragment { frame, .. } => {
                hide_in_frame(frame, in_packets, packets)
            }
            Happening::Console { text } if in_private_key || text.contains("PRIVATE KEY-----") => {
                in_private_key = !text.contains("-----END");
                *text = HIDDEN.into();
            }
            Happening::Console { text } => hide(text, in_text, Place::Console),
            Happening::Command { text } | Happening::Agent { text } | Happening::Action { text } => {
                hide(text, in_text, Place::Message)
            }
            Happening::Open { .. } | Happening::Close { .. } => {}
        }
    }
    texts(case).for_each(|text| hide(text, in_text, Place::Message));
    // Waivers go by a symptom, and a title is the same in every run: only what is certainly secret leaves those.
    let hide_known = |text: &mut String| {
        *text = replace(text, merged(in_packets[0].find(text.as_bytes(), false)), |_| HIDDEN.into());
    };
    hide_known(&mut case.title);
    for finding in &mut case.findings {
        finding.symptom.free_text_mut().into_iter().for_each(hide_known);
        finding.step.iter_mut().for_each(|step| hide(&mut step.text, in_text, Place::Scenario));
    }
}

/// The free text of a case, outside its timeline.
fn texts(case: &mut CaseResult) -> impl Iterator<Item = &mut String> {
    let of_findings = case.findings.iter_mut().flat_map(|finding| [&mut finding.expected, &mut finding.seen]);
    case.reason.iter_mut().chain(of_findings)
}

fn hide_in_frame(frame: &mut Frame, secrets: &[&Secrets], place: Place) {
    let header = wire::header(&frame.bytes).ok().flatten();
    let is_cut = frame.bytes.len() < frame.length || header.is_some_and(|it| it.frame_size() > frame.length);
    let found = find(&frame.bytes, is_cut, secrets, place);
    blank(&mut frame.bytes, found);
}

fn hide(text: &mut String, secrets: &[&Secrets], place: Place) {
    let found = find(text.as_bytes(), false, secrets, place);
    if !found.is_empty() {
        *text = replace(text, found, |_| HIDDEN.into());
    }
    if text.contains(HIDDEN) {
        marked::drop_checksum(text);
    }
}

/// Where secrets lie, in order and without overlap.
fn find(bytes: &[u8], is_cut: bool, secrets: &[&Secrets], place: Place) -> Vec<Range<usize>> {
    let sought = secrets.iter().flat_map(|secrets| secrets.find(bytes, is_cut));
    merged(sought.chain(marked::find(bytes, place)).collect())
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let join = |a: Range<usize>, b: Range<usize>| match b.start <= a.end {
        true => Ok(a.start..a.end.max(b.end)),
        false => Err((a, b)),
    };
    ranges.into_iter().coalesce(join).collect()
}

fn replace(text: &str, ranges: Vec<Range<usize>>, mut by: impl FnMut(&[u8]) -> String) -> String {
    let (mut result, mut done, bytes) = (Vec::new(), 0, text.as_bytes());
    for range in ranges {
        result.extend(&bytes[done..range.start]);
        done = range.end;
        result.extend(by(&bytes[range]).bytes());
    }
    result.extend(&bytes[done..]);
    String::from_utf8_lossy(&result).into_owned()
}
