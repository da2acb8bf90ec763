//! `mqtt-hil encode`: fields to bytes, valid or not; and the fields that give a packet's bytes back.

use std::io::{self, Read, Write};
use std::path::Path;

use bytes::Bytes;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::error::{Error, Exit, InputError};
use crate::input;
use crate::input::yaml;
use crate::report::terminal;
use crate::scenario::{Draft, Scope, Template, build};
use crate::wire::{self, Kind, Packet, Value, Version};

pub struct Options {
    pub input: Vec<String>,
    pub mqtt: Option<Version>,
    pub raw: bool,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let (name, text) = match &options.input[..] {
        [path] if Path::new(path).is_file() => (path.as_str(), input::read_text(Path::new(path))?),
        [] => ("standard input", standard_input()?),
        [dash] if dash == "-" => ("standard input", standard_input()?),
        words => ("the arguments", words.join(" ")),
    };
    let mut bytes = Vec::new();
    for document in yaml::parse(&name.into(), &text)? {
        bytes.extend(encode(&document, options.mqtt).map_err(|error| error.located(&document.at))?);
    }
    if bytes.is_empty() {
        return Err(InputError::new("there is no packet to encode")
            .help("mqtt-hil encode 'publish: {topic: a/b}'")
            .into());
    }
    if options.raw {
        // A reader that has gone has had all that it wanted.
        let _ = io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush());
    } else {
        terminal::print(&format!("{:02x}\n", bytes.iter().format(" ")));
    }
    Ok(Exit::Passed)
}

fn standard_input() -> Result<String, InputError> {
    let mut text = String::new();
    match io::stdin().take(input::MAX_FILE_BYTES + 1).read_to_string(&mut text) {
        Ok(size) if size as u64 <= input::MAX_FILE_BYTES => Ok(text.trim_start_matches('\u{feff}').into()),
        Ok(_) => Err(InputError::new(format!(
            "the input is larger than the limit of {} MiB",
            input::MAX_FILE_BYTES >> 20
        ))),
        Err(error) => Err(InputError::new(format!("cannot read standard input: {error}"))),
    }
}

fn encode(document: &yaml::Node, asked: Option<Version>) -> Result<Bytes, InputError> {
    let template = Template::compile(document)?;
    let under = |version| -> Result<(Value, Value), InputError> {
        let value = template.eval(&Scope::new(version, None))?;
        Ok(match value.member("send") {
            Value::Null => (Value::Null, value),
            packets => (value.member("mqtt"), packets),
        })
    };
    let (named, packets) = under(asked.unwrap_or(Version::V5))?;
    let version = match (asked, named.as_str()) {
        (Some(version), _) => version,
        (None, Some(named)) => named.parse().map_err(InputError::new)?,
        (None, None) if packets.items().iter().filter_map(|item| Draft::parse(item).ok()).any(needs_5) => {
            Version::V5
        }
        (None, None) => Version::V311,
    };
    build(&under(version)?.1, version)
}

/// Whether 3.1.1 would leave out something that was asked for.
fn needs_5(draft: Draft) -> bool {
    let has = |name: &str| draft.fields.contains_key(name);
    let field = |name: &str| draft.fields.get(name).cloned().unwrap_or_default();
    draft.kind == Kind::Auth
        || has("properties")
        || has("properties_length")
        || !field("will").member("properties").is_null()
        || field("level").as_int() == Some(5)
        || (has("code") || has("codes")) && !matches!(draft.kind, Kind::Connack | Kind::Suback)
}

/// One line of YAML that encodes to exactly this frame: its fields if they can, or else its hex.
pub fn description(frame: &Bytes, version: Version) -> String {
    let packet = wire::decode(frame, version).packet;
    let (kind, plain) = (packet.kind, Packet::new(packet.kind, version));
    let telling = |names: &[&str]| -> IndexMap<String, Value> {
        let differing = names.iter().filter(|&&name| {
            wire::field_names(kind).any(|known| known == name)
                && (name == "id" && packet.id.is_some() || packet.get(name) != plain.get(name))
        });
        differing.map(|&name| (name.to_owned(), without_defaults(name, packet.get(name)))).collect()
    };
    #[rustfmt::skip]
    let mut fields = telling(&[
        "protocol", "level", "client_id", "clean", "keepalive", "will", "user", "password", "session_present", "topic",
        "id", "retain", "dup", "filters", "codes", "properties", "payload", "trailing",
    ]);
    if packet.message().is_some() && packet.qos() > 0 {
        fields.shift_insert(0, "qos".into(), packet.qos().into());
    }
    if let Some(code) = packet.code {
        fields.insert("code".into(), code.into());
    }
    for raw in [&[][..], &["flags"], &["connect_flags", "ack_flags"]] {
        fields.extend(telling(raw));
        let value = if fields.is_empty() {
            Value::text(kind.name())
        } else {
            Value::map([(kind.name(), Value::Map(fields.clone()))])
        };
        if build(&value, version).is_ok_and(|bytes| bytes == *frame) {
            return if fields.is_empty() {
                kind.name().into()
            } else {
                format!("{}: {}", kind.name(), flow(&Value::Map(fields)))
            };
        }
    }
    format!("hex: \"{:02x}\"", frame.iter().format(" "))
}

/// Leaves the zero and empty parts out of a will and of subscriptions.
fn without_defaults(name: &str, value: Value) -> Value {
    match (name, value) {
        ("filters", Value::List(items)) => {
            Value::List(items.into_iter().map(|item| without_defaults(name, item)).collect())
        }
        ("will" | "filters", Value::Map(mut map)) => {
            map.retain(|name, value| match value {
                Value::Int(options) if name == "options" => *options > 0x3f,
                Value::Map(inner) => !inner.is_empty(),
                _ => !matches!(value, Value::Int(0) | Value::Bool(false)),
            });
            Value::Map(map)
        }
        (_, value) => value,
    }
}

fn flow(value: &Value) -> String {
    match value {
        Value::List(items) => format!("[{}]", items.iter().map(flow).join(", ")),
        Value::Map(map) => {
            format!("{{ {} }}", map.iter().map(|(name, value)| format!("{name}: {}", flow(value))).join(", "))
        }
        Value::Bytes(bytes) => match value.as_str().filter(|text| text.chars().all(is_plain)) {
            Some(text) => format!("'{}'", text.replace('\'', "''").replace('$', "$$")),
            None => format!("{{ hex: \"{}\" }}", hex::encode(bytes)),
        },
        Value::Null => "null".into(),
        number => number.to_string(),
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_graphic() || letter == ' ' || letter.is_alphanumeric()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn encoded(text: &str, version: Option<Version>) -> Bytes {
        encode(&yaml::parse(&"test".into(), text).unwrap()[0], version).unwrap()
    }

    #[rstest::rstest]
    #[case("pingreq")]
    #[case("publish: { qos: 1, topic: '$$SYS/it''s', id: 1, retain: true, payload: { hex: \"00ff\" } }")]
    #[case(
        "connect: { client_id: 'cam', keepalive: 60, will: { topic: 'a', payload: '', qos: 1 }, user: '007' }"
    )]
    #[case("connect: { connect_flags: 3 }")]
    #[case("subscribe: { id: 7, filters: [{ filter: 'a/#', qos: 2 }, { filter: 'b' }] }")]
    #[case("pubrel: { id: 1, flags: 0 }")]
    #[case("hex: \"30 02 00 05\"")]
    fn a_description_is_what_was_typed(#[case] text: &str) {
        for version in Version::ALL {
            assert_eq!(description(&encoded(text, Some(version)), version), text);
        }
    }

    #[test]
    fn a_field_of_5_chooses_5() {
        assert_eq!(encoded("puback: { id: 1, code: 0x10 }", None), [0x40, 3, 0, 1, 0x10][..]);
        assert_eq!(encoded("puback: { id: 1 }", None), [0x40, 2, 0, 1][..]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_frame_comes_back(first: u8, body in prop::collection::vec(prop_oneof![0..3u8, any::<u8>()], 0..10), v5: bool) {
            let (frame, version) = (Bytes::from([vec![first, body.len() as u8], body].concat()), Version::ALL[usize::from(v5)]);
            prop_assert_eq!(encoded(&description(&frame, version), Some(version)), frame);
        }
    }
}
