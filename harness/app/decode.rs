//! `mqtt-hil decode`: explains packets byte by byte, and names what is broken.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;
use itertools::Itertools;

use super::encode;
use super::pasted::{self, Notation};
use crate::analysis::redact::hide_secrets_in;
use crate::capture::violation_lines;
use crate::error::{Error, Exit, InputError};
use crate::model::text::counted;
use crate::report::terminal;
use crate::spec::Level;
use crate::spec::monitor::{self, Violation};
use crate::wire::{self, Field, Kind, Side, Version};

const MAX_INPUT: u64 = 16 << 20;
/// Fewer bytes than this that are not UTF-8 are the start of a packet, not text in another encoding.
const SHORTEST_DUMP: usize = 8;
const BYTES_SHOWN: usize = 8;

pub struct Options {
    pub input: Vec<String>,
    pub notation: Notation,
    pub mqtt: Option<Version>,
    pub yaml: bool,
    pub show_secrets: bool,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let bytes = input(&options.input, options.notation)?;
    if bytes.is_empty() {
        return Err(InputError::new("there are no bytes to decode")
            .help("mqtt-hil decode 30 07 00 03 61 2f 62 6f 6b")
            .into());
    }
    let mut version = options.mqtt.unwrap_or_else(|| guess_version(&bytes));
    let (mut exit, mut offset) = (Exit::Passed, 0);
    for (index, mut frame) in frames(bytes).enumerate() {
        let named =
            wire::decode(&frame, version).packet.connect().map(|connect| (connect.level, connect.version()));
        version = named.filter(|(level, _)| *level > 0).map_or(version, |(_, version)| version);
        let violations = violations(&frame, version);
        if violations.iter().any(|violation| violation.level == Level::Must) {
            exit = Exit::Failed;
        }
        if !options.show_secrets {
            hide_secrets_in(&mut frame, version);
        }
        terminal::print(&match (options.yaml, index) {
            (true, 0) => format!("mqtt: {version}\nsend:\n  - {}\n", encode::description(&frame, version)),
            (true, _) => format!("  - {}\n", encode::description(&frame, version)),
            (false, 0) => explanation(&frame, offset, version, &violations),
            (false, _) => format!("\n{}", explanation(&frame, offset, version, &violations)),
        });
        offset += frame.len();
    }
    Ok(exit)
}

fn input(words: &[String], notation: Notation) -> Result<Bytes, InputError> {
    match words {
        [] => read(io::stdin(), "standard input", notation),
        [dash] if dash == "-" => read(io::stdin(), "standard input", notation),
        [path] if Path::new(path).exists() => read(
            File::open(path)
                .map_err(|error| InputError::new(format!("cannot read it: {error}")).at(&**path, 0))?,
            path,
            notation,
        ),
        [word]
            if notation != Notation::Base64
                && word.contains(['.', '/'])
                && !word.contains([' ', '\\', '\'', '"']) =>
        {
            Err(InputError::new("there is no such file").at(&**word, 0).help("for base64, add --base64"))
        }
        _ => pasted::bytes(&words.join(" "), notation),
    }
}

/// Text is read as hex. MQTT itself is never text: nearly every packet has a zero byte.
fn read(source: impl Read, name: &str, notation: Notation) -> Result<Bytes, InputError> {
    let refuse = |message: String| InputError::new(message).at(name, 0);
    let mut bytes = Vec::new();
    source
        .take(MAX_INPUT + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| refuse(format!("cannot read it: {error}")))?;
    if crate::capture::is_capture(&bytes) {
        return Err(refuse("this is a capture file".into()).help("mqtt-hil check --packets FILE"));
    }
    if bytes.len() as u64 > MAX_INPUT {
        return Err(refuse(format!("it is larger than the limit of {} MiB", MAX_INPUT >> 20)));
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    let has_controls =
        text.replace("\x1b[", "").contains(|it: char| it.is_ascii_control() && !it.is_whitespace());
    if has_controls || is_damaged && bytes.len() < SHORTEST_DUMP {
        return pasted::unwrapped(bytes.into()).map_err(|error| error.at(name, 0));
    }
    pasted::bytes(&terminal::plain(&text), notation).map_err(|error| error.at(name, 0))
}

/// The last one takes whatever is left, whole or not.
fn frames(mut bytes: Bytes) -> impl Iterator<Item = Bytes> {
    std::iter::from_fn(move || {
        let size = wire::header(&bytes).ok().flatten().map_or(usize::MAX, |header| header.frame_size());
        Some(bytes.split_to(size.min(bytes.len()))).filter(|frame| !frame.is_empty())
    })
}

fn guess_version(bytes: &Bytes) -> Version {
    let fits = |version| {
        frames(bytes.clone())
            .all(|frame| violations(&frame, version).iter().all(|violation| violation.level != Level::Must))
    };
    if !fits(Version::V311) && fits(Version::V5) { Version::V5 } else { Version::V311 }
}

/// Where either side may have sent the packet, only what would be wrong from both.
fn violations(frame: &Bytes, version: Version) -> Vec<Violation> {
    if let Some(sender) = monitor::only_sender(Kind::of_first_byte(frame[0]), version) {
        return monitor::lone_packet(frame, version, sender);
    }
    let [of_client, of_server] =
        [Side::Client, Side::Server].map(|side| monitor::lone_packet(frame, version, side));
    let common = of_client.into_iter().filter_map(|violation| {
        let twin = of_server.iter().find(|twin| twin.check == violation.check)?;
        Some(Violation {
            rules: violation.rules.iter().chain(&twin.rules).unique().cloned().collect(),
            ..violation
        })
    });
    common.collect()
}

fn explanation(frame: &Bytes, offset: usize, version: Version, violations: &[Violation]) -> String {
    let decoded = wire::explain(frame, version);
    let is_legacy = decoded.packet.connect().is_some_and(|connect| connect.protocol == "MQIsdp");
    let version = if is_legacy { "3.1, which is not judged" } else { version.as_str() };
    let bold = anstyle::Style::new().bold();
    let size = counted(frame.len(), "byte");
    let mut text = format!("{bold}{}{bold:#}, {size}, MQTT {version}\n", decoded.packet.kind);
    let names = decoded.fields.iter().filter(|field| field.depth == 0 || field.bits.is_some());
    let width = names.map(|field| field.name.len() + 2 * usize::from(field.depth)).fold(8, usize::max) + 1;
    for field in &decoded.fields {
        let overlaps =
            |range: &std::ops::Range<usize>| range.start < field.range.end && field.range.start < range.end;
        let is_marked = field.depth == 0
            && violations.iter().filter_map(|violation| violation.bytes.as_ref()).any(overlaps);
        let (mark, style) = if is_marked {
            ('>', anstyle::AnsiColor::Red.on_default())
        } else {
            (' ', anstyle::Style::new())
        };
        let (at, name) = match (field.depth, field.bits) {
            (0, _) => ((offset + field.range.start).to_string(), field.name.clone()),
            (_, Some(_)) => (String::new(), format!("  {}", field.name)),
            (_, None) => (String::new(), format!("  {}", field.name.rsplit('.').next().unwrap_or_default())),
        };
        let _ = writeln!(
            text,
            "{style}{mark}{at:>5}  {:<25}  {name:<width$} {}{style:#}",
            shown(frame, field),
            field.meaning
        );
    }
    text + &violations.iter().map(|violation| violation_lines(violation, 0)).join("")
}

/// Its bytes in hex, or its bits within their byte.
fn shown(frame: &[u8], field: &Field) -> String {
    let bytes = &frame[field.range.clone()];
    let indent = "  ".repeat(field.depth.into());
    if let Some(mask) = field.bits {
        let bit =
            |place: u8| if mask >> place & 1 == 0 { '.' } else { char::from(b'0' + (bytes[0] >> place & 1)) };
        return format!("{indent}{} {}", (4..8).rev().map(bit).join(""), (0..4).rev().map(bit).join(""));
    }
    let most = BYTES_SHOWN - usize::from(field.depth);
    let more = if bytes.len() > most { " …" } else { "" };
    format!("{indent}{:02x}{more}", bytes.iter().take(most).format(" "))
}
