//! Keeps passwords and keys out of every output.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use bytes::Bytes;
use itertools::Itertools;
use regex::Regex;

use crate::model::{CaseResult, Happening, SamplePayload, Samples, Subject};
use crate::wire::{self, Connect, FlawKind, Kind, Side, Version};

const HIDDEN: &str = "***";
/// A shorter secret would match all over; it is hidden only where the protocol marks it as one.
const SHORTEST_SOUGHT: usize = 4;
const MOST_SOUGHT: usize = 256;

/// Values that are secret by their place. An agent line's checksum would let a short one be guessed, so it goes too.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    let after_key = r#"(?<key>(?i-u:password|passwd|psk|secret|token|auth_data|authentication_data)=|name="?key"? data=)("(\\.|[^"\\])*"|[^ ]+)"#;
    Regex::new(&format!(r"{after_key}|(?<user>://[^/:@ ]*:)[^/ ]*(?<at>@)")).expect("a fixed pattern")
});
static CHECKSUM: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" \*[0-9a-f]{8}$").expect("a fixed pattern"));

#[derive(Default)]
pub struct Redactor {
    known: Secrets,
}

/// Secrets to look for, in each form that they take in bytes and text.
#[derive(Default)]
struct Secrets {
    values: BTreeSet<Vec<u8>>,
    finder: Option<regex::bytes::Regex>,
}

impl Secrets {
    fn add(&mut self, secret: &[u8]) {
        let sought = secret.len() >= SHORTEST_SOUGHT && !secret.eq_ignore_ascii_case(b"password");
        if !sought || self.values.len() >= MOST_SOUGHT || !self.values.insert(secret.to_vec()) {
            return;
        }
        let forms = self.values.iter().flat_map(|secret| forms(secret)).unique();
        let longest_first = forms.sorted_by_key(|form| std::cmp::Reverse(form.len()));
        let literal = |form: Vec<u8>| form.iter().map(|byte| format!(r"\x{byte:02x}")).join("");
        let pattern = format!("(?-u){}", longest_first.map(literal).join("|"));
        let finder = regex::bytes::RegexBuilder::new(&pattern).size_limit(usize::MAX).build();
        self.finder = Some(finder.expect("literals alone make a valid pattern"));
    }

    fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        self.finder.iter().flat_map(|finder| finder.find_iter(bytes)).map(|found| found.range()).collect()
    }

    fn hide(&self, text: &mut String) {
        if let Some(finder) = &self.finder
            && let Cow::Owned(hidden) = finder.replace_all(text.as_bytes(), HIDDEN.as_bytes())
        {
            *text = String::from_utf8_lossy(&hidden).into_owned();
        }
    }
}

/// As it is, as an agent line and a URL carry it, in hex, and as a message quotes it.
fn forms(secret: &[u8]) -> Vec<Vec<u8>> {
    let secret = &secret[..secret.len().min(4096)];
    let percent = |plain: fn(&u8) -> bool| {
        let each = secret
            .iter()
            .map(|byte| if plain(byte) { char::from(*byte).into() } else { format!("%{byte:02X}") });
        each.collect::<String>()
    };
    let quoted = wire::quoted(secret);
    let written = [
        percent(|byte| byte.is_ascii_graphic() && !b"%*@".contains(byte)),
        percent(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(byte)),
        hex::encode(secret),
        secret.iter().map(|byte| format!("{byte:02x}")).join(" "),
        quoted[1..quoted.rfind('"').unwrap_or(quoted.len())].to_owned(),
    ];
    written.into_iter().map(String::into_bytes).chain([secret.to_vec()]).collect()
}

impl Redactor {
    pub fn new(secrets: &[String]) -> Self {
        let mut redactor = Self::default();
        secrets.iter().for_each(|secret| redactor.known.add(secret.as_bytes()));
        redactor
    }

    pub fn text(&self, text: &mut String) {
        self.known.hide(text);
        if text.contains(['=', '@'])
            && let Cow::Owned(hidden) = MARKED.replace_all(text, format!("${{key}}${{user}}{HIDDEN}${{at}}"))
        {
            *text = hidden;
        }
        if text.contains(HIDDEN) {
            *text = CHECKSUM.replace(text, "").into_owned();
        }
    }

    pub fn command(&self, words: &mut [String]) {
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
        self.text(&mut subject.address);
        subject
            .details
            .values_mut()
            .chain(&mut subject.agent_adds)
            .chain(&mut subject.learned)
            .for_each(|text| self.text(text));
    }

    pub fn samples(&self, samples: &mut Samples) {
        for sample in &mut samples.items {
            self.text(&mut sample.topic);
            if let SamplePayload::Text(Some(word)) = &mut sample.payload {
                self.text(word);
            }
        }
    }

    pub fn case(&mut self, case: &mut CaseResult) {
        let passwords = hide_credentials(case);
        // A password that the harness did not hand to the device is a real one, and may turn up anywhere later.
        let commanded = case.timeline.iter().any(|event| matches!(event.what, Happening::Command { .. }));
        let is_real = !commanded && case.connections.iter().any(|link| link.subject == Some(Side::Client));
        let has_text = !case.findings.is_empty()
            || case.reason.is_some()
            || case
                .timeline
                .iter()
                .any(|event| matches!(event.what, Happening::Console { .. } | Happening::Agent { .. }));
        let mut own = Secrets::default();
        for password in passwords.iter().unique() {
            if is_real {
                self.known.add(password);
            } else if has_text && password.len() <= 256 {
                own.add(password);
            }
        }

        let hide = |text: &mut String| {
            own.hide(text);
            self.text(text);
        };
        let mut in_private_key = false;
        for event in &mut case.timeline {
            match &mut event.what {
                Happening::Packet { frame, .. } | Happening::Fragment { frame, .. } => {
                    let found = self.known.find(&frame.bytes);
                    blank(&mut frame.bytes, found);
                }
                Happening::Console { text } if in_private_key || text.contains("PRIVATE KEY-----") => {
                    in_private_key = !text.contains("-----END");
                    *text = HIDDEN.into();
                }
                Happening::Console { text }
                | Happening::Command { text }
                | Happening::Agent { text }
                | Happening::Action { text } => hide(text),
                Happening::Open { .. } | Happening::Close { .. } => {}
            }
        }
        case.reason.iter_mut().for_each(hide);
        for finding in &mut case.findings {
            [&mut finding.expected, &mut finding.seen].into_iter().for_each(hide);
            finding.step.iter_mut().for_each(|step| hide(&mut step.text));
            finding.symptom.free_text_mut().into_iter().for_each(|text| self.known.hide(text));
        }
    }
}

/// Blanks passwords and authentication data in the case's packets, and returns them.
fn hide_credentials(case: &mut CaseResult) -> Vec<Bytes> {
    let mut found = Vec::new();
    let mut spilled = Vec::new();
    for event in &mut case.timeline {
        let (Happening::Packet { connection, from, frame } | Happening::Fragment { connection, from, frame }) =
            &mut event.what
        else {
            continue;
        };
        let link = case.connections.get(*connection);
        if spilled.contains(&(*connection, *from)) {
            frame.bytes = vec![b'*'; frame.bytes.len()].into();
            continue;
        }
        let places = secret_places(&frame.bytes, link.map_or(Version::V5, |link| link.mqtt));
        found.extend(places.whole.iter().map(|range| frame.bytes.slice(range.clone())));
        if places.spills && link.is_some_and(|link| link.subject == Some(*from)) {
            spilled.push((*connection, *from));
        }
        blank(&mut frame.bytes, places.whole.into_iter().chain(places.suspect).collect());
    }
    found
}

/// Blanks the password and authentication data of one packet.
pub fn hide_secrets_in(frame: &mut Bytes, version: Version) {
    let places = secret_places(frame, version);
    blank(frame, places.whole.into_iter().chain(places.suspect).collect());
}

#[derive(Default)]
struct Places {
    whole: Vec<Range<usize>>,
    /// The unreadable end of a broken packet, in which a secret may lie.
    suspect: Option<Range<usize>>,
    /// A CONNECT ended before its password, which then follows outside any packet.
    spills: bool,
}

fn secret_places(frame: &Bytes, version: Version) -> Places {
    let mut places = Places::default();
    let kind = frame.first().map(|&first| Kind::of_first_byte(first));
    if !matches!(kind, Some(Kind::Connect | Kind::Connack | Kind::Auth)) {
        return places;
    }
    let decoded = wire::decode(frame, version);
    let has_password = decoded.packet.connect().is_some_and(|connect| connect.has(Connect::PASSWORD));
    let has_auth = (decoded.packet.properties.iter()).any(|list| {
        [wire::property::AUTH_METHOD, wire::property::AUTH_DATA].iter().any(|&id| list.all(id).count() > 0)
    });
    if !has_password && !has_auth && decoded.flaw.is_none() {
        return places;
    }
    let fields = wire::explain(frame, version).fields;
    let flags_read = fields.iter().any(|field| field.name == "connect_flags");
    let flaw = decoded.flaw.map(|flaw| (flaw.kind, flaw.field));
    let in_properties = flaw.is_some_and(|(_, field)| field == "properties");
    let may_hold_secret = has_password
        || has_auth
        || kind == Some(Kind::Auth)
        || kind == Some(Kind::Connect) && (!flags_read || in_properties);
    for field in fields {
        match field.name.as_str() {
            "password.value" | "properties.auth_data.value" => places.whole.push(field.range),
            // It begins with the length that does not fit, which is the evidence.
            "unreadable" if may_hold_secret => {
                let length = if matches!(flaw, Some((FlawKind::EndlessVarint, _))) { 4 } else { 2 };
                places.suspect = Some(field.range.start + length..field.range.end);
            }
            "trailing" if kind == Some(Kind::Connect) => places.suspect = Some(field.range),
            _ => {}
        }
    }
    places.spills = has_password && matches!(flaw, Some((FlawKind::Missing | FlawKind::Truncated, _)));
    places
}

/// Keeps the length, so that the packet still decodes.
fn blank(bytes: &mut Bytes, ranges: Vec<Range<usize>>) {
    if !ranges.is_empty() {
        let mut copy = bytes.to_vec();
        ranges.into_iter().filter(|range| !range.is_empty()).for_each(|range| copy[range].fill(b'*'));
        *bytes = copy.into();
    }
}
