//! The lines of the agent protocol (docs/agent-protocol.md), written and read. No I/O.

use std::fmt::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use regex::bytes::Regex;

use crate::error::RigError;
use crate::scenario::pattern;
use crate::wire::Version;

pub const MAX_COMMAND: usize = 1024;
pub const MAX_LINE: usize = 4096;
/// Shorter values are written out, which is easier to read in a console.
const SHORT_FORM_FROM: usize = 32;

/// A reply or an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// The number of the command that it answers; 0 for an event.
    pub seq: u32,
    pub verb: String,
    pub values: Vec<(String, Value)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Bytes(Bytes),
    /// Stands for a value that is too long for a line.
    Digest {
        length: usize,
        crc: u32,
    },
}

/// What one line of a console holds.
#[derive(Debug, PartialEq, Eq)]
pub enum Heard<'a> {
    Log,
    /// An agent's line, after any log text that was not ended before it.
    Agent {
        log: &'a [u8],
        line: Line,
    },
    /// It began or ended as an agent's line does, but is not whole.
    Damaged,
}

impl Line {
    pub fn all(&self, key: &str) -> impl Iterator<Item = &Value> {
        self.values.iter().filter(move |(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.all(key).next()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).map(Value::to_string)
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.text(key)?.parse().ok()
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.verb)?;
        self.values.iter().try_for_each(|(key, value)| write!(f, " {key}={value}"))
    }
}

impl Value {
    /// Whether this is `bytes`, or their digest.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Bytes(own) => own == bytes,
            Self::Digest { length, crc } => *length == bytes.len() && *crc == crc32fast::hash(bytes),
        }
    }

    fn parse(word: &str) -> Option<Self> {
        if let Some(digest) = word.strip_prefix("%h") {
            let (length, crc) = digest.split_once('.')?;
            return Some(Self::Digest {
                length: length.parse().ok()?,
                crc: u32::from_str_radix(crc, 16).ok()?,
            });
        }
        let mut parts = word.as_bytes().split(|byte| *byte == b'%');
        let mut bytes = parts.next()?.to_vec();
        for part in parts {
            let (digits, plain) = part.split_at_checked(2)?;
            bytes.extend(hex::decode(digits).ok()?);
            bytes.extend(plain);
        }
        Some(Self::Bytes(bytes.into()))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(bytes) => f.write_str(&String::from_utf8_lossy(bytes)),
            Self::Digest { length, crc } => write!(f, "({length} bytes, CRC-32 {crc:08x})"),
        }
    }
}

/// A command's line, with its end.
pub fn encode(seq: u32, verb: &str, values: &[(String, Bytes)]) -> Result<String, RigError> {
    let mut line = format!("@{seq} {verb}");
    for (key, value) in values {
        let (plain, short_form) = shorten(value);
        let _ = write!(line, " {key}=");
        for &byte in plain.iter().take(MAX_COMMAND) {
            match byte {
                b'!'..=b'~' if !b"%*@".contains(&byte) => line.push(byte.into()),
                _ => line.push_str(&format!("%{byte:02X}")),
            }
        }
        line.push_str(&short_form);
    }
    let line = format!("{line} *{:08x}\n", crc32fast::hash(line.as_bytes()));
    if line.len() > MAX_COMMAND {
        return Err(RigError::new(format!(
            "the `{verb}` command does not fit the agent's line of {MAX_COMMAND} bytes"
        ))
        .cure("give long values as a generated pattern, or end them in a run of `x`"));
    }
    Ok(line)
}

/// Splits a value into the bytes to write out and the short form that follows them.
fn shorten(value: &[u8]) -> (&[u8], String) {
    let filler = value.iter().rev().take_while(|byte| **byte == b'x').count();
    if filler >= SHORT_FORM_FROM {
        return (&value[..value.len() - filler], format!("%x{filler}"));
    }
    if value.len() >= SHORT_FORM_FROM
        && let Ok(seed) = u8::try_from(u16::from_be_bytes([value[0], value[1]]) >> 6)
        && pattern(value.len(), seed) == value
    {
        return (&[], format!("%p{}.{seed}", value.len()));
    }
    (value, String::new())
}

/// Reads one line of a console, without its end.
pub fn decode(text: &[u8]) -> Heard<'_> {
    // Either end of an agent's line gives it away. `\0` is what a UART leaves of a break.
    static REMNANT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?-u)^\x00*@[0-9]+ (ok|error|ready|message|lost|overflow|panic|garbled|synced|interrupted)\b| \*[0-9a-f]{8}(\z|@)",
        )
        .expect("a valid pattern")
    });
    let start = text.iter().rposition(|byte| *byte == b'@');
    match start.and_then(|start| Some((&text[..start], parse(&text[start..])?))) {
        // A line that a reboot cut short is no damage: the reboot is the news.
        Some((log, line)) if line.verb == "ready" || line.verb == "panic" || !REMNANT.is_match(log) => {
            Heard::Agent { log, line }
        }
        _ if REMNANT.is_match(text) => Heard::Damaged,
        _ => Heard::Log,
    }
}

fn parse(text: &[u8]) -> Option<Line> {
    let (body, checksum) = str::from_utf8(text).ok()?.rsplit_once(" *")?;
    if text.len() > MAX_LINE || checksum != format!("{:08x}", crc32fast::hash(body.as_bytes())) {
        return None;
    }
    let mut words = body.strip_prefix('@')?.split_ascii_whitespace();
    let (seq, verb) = (words.next()?.parse().ok()?, words.next()?.to_owned());
    let pair = |word: &str| {
        let (key, value) = word.split_once('=')?;
        Some((key.to_owned(), Value::parse(value)?))
    };
    Some(Line { seq, verb, values: words.map(pair).collect::<Option<_>>()? })
}

/// What an agent says of itself and its client.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hello {
    pub client: String,
    pub version: Option<String>,
    pub firmware: Option<String>,
    pub board: Option<String>,
    pub serial: Option<String>,
    pub module: Option<String>,
    pub mqtt: Vec<Version>,
    pub caps: Vec<String>,
    pub max_payload: Option<u64>,
    pub max_incoming: Option<u64>,
    pub max_string: Option<u64>,
    /// The highest QoS at which it publishes, where that is not the one in `caps`, which is then for receiving.
    pub publish_qos: Option<u8>,
    pub min_keepalive: Option<u16>,
    /// The longest that the client waits for the broker before it gives up.
    pub timeout: Option<Duration>,
    pub adds: Vec<String>,
    /// Whether it numbers its lines, so that a lost one shows.
    pub numbered: bool,
}

impl Hello {
    pub fn parse(line: &Line) -> Result<Self, RigError> {
        let list = |key| -> Vec<String> {
            line.text(key)
                .unwrap_or_default()
                .split(',')
                .filter(|item| !item.is_empty())
                .map(str::to_owned)
                .collect()
        };
        let mqtt: Vec<Version> = list("mqtt").iter().filter_map(|version| version.parse().ok()).collect();
        let whole =
            line.verb == "ok" && line.number("agent").is_some_and(|version| version >= 1) && !mqtt.is_empty();
        let Some(client) = line.text("client").filter(|_| whole) else {
            return Err(RigError::new(format!(
                "the agent answered `hello` with: {:.200}",
                line.to_string().escape_debug().to_string()
            ))
            .cure("its answer needs `agent=1`, `client` and `mqtt`; see docs/agent-protocol.md"));
        };
        let mut caps = list("caps");
        let qos = |key| line.number(key).map(|qos| qos.min(2) as u8);
        let mut publish_qos = qos("publish_qos");
        if let Some(received) = qos("receive_qos") {
            let both_ways = (1..=2).rfind(|qos| caps.contains(&format!("qos{qos}"))).unwrap_or(0);
            publish_qos.get_or_insert(both_ways);
            caps.retain(|cap| cap != "qos1" && cap != "qos2");
            caps.extend((1..=received).map(|qos| format!("qos{qos}")));
        }
        let seconds = |key| line.number(key).map(|seconds| u16::try_from(seconds).unwrap_or(u16::MAX));
        Ok(Self {
            client,
            version: line.text("version"),
            firmware: line.text("firmware"),
            board: line.text("board"),
            serial: line.text("serial"),
            module: line.text("module"),
            mqtt,
            caps,
            max_payload: line.number("max_payload"),
            max_incoming: line.number("max_incoming"),
            max_string: line.number("max_string"),
            publish_qos,
            min_keepalive: seconds("min_keepalive"),
            timeout: seconds("timeout").map(|seconds| Duration::from_secs(seconds.into())),
            adds: line.all("adds").map(Value::to_string).collect(),
            numbered: line.get("n").is_some(),
        })
    }

    pub fn has(&self, capability: &str) -> bool {
        self.caps.iter().any(|own| own == capability)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn sealed(body: &str) -> String {
        format!("{body} *{:08x}", crc32fast::hash(body.as_bytes()))
    }

    fn line(text: &str) -> Line {
        match decode(text.trim_end().as_bytes()) {
            Heard::Agent { line, .. } => line,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_checksum_is_zlibs() {
        assert_eq!(encode(7, "ping", &[]).unwrap(), "@7 ping *054850f7\n");
    }

    #[rstest]
    #[case("café @5% *".into(), "caf%C3%A9%20%405%25%20%2A")]
    #[case(Bytes::new(), "")]
    #[case(format!("a b/{}", "x".repeat(65_531)).into(), "a%20b/%x65531")]
    #[case("box".into(), "box")]
    #[case(pattern(2 << 20, 255), "%p2097152.255")]
    #[case(pattern(33, 0), "%p33.0")]
    #[case(pattern(5, 1), "%00%40%00%00%00")]
    fn values_take_their_shortest_form(#[case] value: Bytes, #[case] written: &str) {
        let command = encode(1, "publish", &[("v".into(), value)]).unwrap();
        assert_eq!(command.trim_end(), sealed(&format!("@1 publish v={written}")));
    }

    #[test]
    fn a_value_that_only_begins_as_a_pattern_is_refused_when_too_long() {
        let mut value = pattern(5000, 3).to_vec();
        value[4999] ^= 1;
        assert!(
            encode(1, "publish", &[("v".into(), value.into())]).unwrap_err().message.contains("does not fit")
        );
    }

    #[test]
    fn every_byte_comes_back() {
        let all: Bytes = (0..=255).collect();
        let heard = line(&encode(9, "ok", &[("v".into(), all.clone())]).unwrap());
        assert_eq!(heard.values, [("v".to_owned(), Value::Bytes(all))]);
    }

    #[test]
    fn a_digest_matches_only_its_bytes() {
        let heard = line(&sealed("@0 message payload=%h9.cbf43926"));
        assert!(heard.get("payload").unwrap().matches(b"123456789"));
        assert!(!heard.get("payload").unwrap().matches(b"123456780"));
    }

    #[test]
    fn log_text_may_precede_a_line() {
        let text = format!("mail me@host {}", sealed("@3 ok"));
        assert!(
            matches!(decode(text.as_bytes()), Heard::Agent { log: b"mail me@host ", line } if line.seq == 3)
        );
    }

    #[rstest]
    #[case("wifi: connected @2412 MHz")]
    #[case("@12 heap free")]
    #[case("")]
    fn other_text_is_log(#[case] text: &str) {
        assert_eq!(decode(text.as_bytes()), Heard::Log);
    }

    #[test]
    fn any_lost_or_changed_byte_is_damage() {
        let whole = sealed("@0 message topic=a/b payload=on").into_bytes();
        for index in 0..whole.len() {
            let (mut lost, mut changed) = (whole.clone(), whole.clone());
            lost.remove(index);
            changed[index] ^= 0x10;
            assert_eq!((decode(&lost), decode(&changed)), (Heard::Damaged, Heard::Damaged), "byte {index}");
        }
        assert_eq!(decode(&[whole.clone(), whole].concat()), Heard::Damaged, "a lost line end");
    }

    #[rstest]
    #[case("caps=qos1", &["qos1"], None)]
    #[case("caps=qos1 publish_qos=0", &["qos1"], Some(0))]
    #[case("caps=qos1,qos2 receive_qos=1", &["qos1"], Some(2))]
    #[case("receive_qos=2 publish_qos=1", &["qos1", "qos2"], Some(1))]
    fn qos_can_differ_by_direction(#[case] keys: &str, #[case] caps: &[&str], #[case] out: Option<u8>) {
        let hello = Hello::parse(&line(&sealed(&format!("@1 ok agent=1 client=c mqtt=5 {keys}")))).unwrap();
        assert_eq!(hello.caps, caps);
        assert_eq!(hello.publish_qos, out);
    }

    #[test]
    fn hello_needs_a_client_and_a_version_of_mqtt() {
        let hello = Hello::parse(&line(&sealed(
            "@1 ok agent=2 client=c mqtt=3.1.1,5,6 caps=will, adds=a%20b adds=c new=1",
        )))
        .unwrap();
        assert_eq!(
            (hello.mqtt.len(), hello.caps, hello.adds),
            (2, vec!["will".into()], vec!["a b".into(), "c".into()])
        );
        assert!(Hello::parse(&line(&sealed("@1 ok agent=1 client=c"))).is_err());
    }
}
