//! Writes what a run's samples show as an AsyncAPI 3 document.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::address::{Address, PARAMETER, Span};
use super::{MULTI_LEVEL, WILL};
use crate::analysis::infer::{Shape, TopicPatterns};
use crate::model::{Sample, SampleKind, SamplePayload};

/// The parameter that stands for a filter's `#`.
const REST: &str = "rest";

/// As YAML. It is the same for the same kinds of message, in whatever order and with whichever ids they came.
pub fn write(title: &str, version: &str, samples: &[Sample]) -> String {
    serde_yaml::to_string(&to_yaml(document(title, version, samples))).expect("plain values")
}

/// Numbers of any precision have no form that YAML's serialiser knows.
fn to_yaml(value: Value) -> serde_yaml::Value {
    match value {
        Value::Null => serde_yaml::Value::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => number.as_u64().unwrap_or_default().into(),
        Value::String(text) => text.into(),
        Value::Array(items) => items.into_iter().map(to_yaml).collect(),
        Value::Object(fields) => serde_yaml::Value::Mapping(
            fields.into_iter().map(|(key, it)| (key.into(), to_yaml(it))).collect(),
        ),
    }
}

fn document(title: &str, version: &str, samples: &[Sample]) -> Value {
    let patterns = TopicPatterns::infer(samples.iter().map(unshared));
    let mut by_address: BTreeMap<String, Vec<&Sample>> = BTreeMap::new();
    for sample in samples.iter().filter(|sample| sample.qos <= 2) {
        by_address.entry(address(unshared(sample), &patterns)).or_default().push(sample);
    }
    // As a channel, `cam/#` would admit any topic that `cam/status` were renamed to.
    let published = samples
        .iter()
        .filter(|it| it.kind != SampleKind::Subscribe)
        .map(|it| &it.topic)
        .unique()
        .collect_vec();
    let too_wide = by_address.extract_if(.., |text, samples| {
        let span = |name: &str| if name == REST { Span::Rest } else { Span::Level };
        let covers = |address: Address| published.iter().any(|topic| address.admits(topic));
        samples.iter().all(|it| it.kind == SampleKind::Subscribe)
            && Address::new(text, span).is_ok_and(covers)
    });
    let too_wide = too_wide.map(|(address, _)| address).join(", ");

    let (mut channels, mut operations) = (Map::new(), Map::new());
    for (address, samples) in by_address {
        let name = unused(&channels, &channel_name(&address));
        let mut messages = Map::new();
        for (kind, samples) in
            samples.iter().copied().into_group_map_by(|it| it.kind).into_iter().sorted_by_key(|it| it.0)
        {
            let own = described(kind, &samples);
            let references =
                own.keys().map(|key| json!({ "$ref": format!("#/channels/{name}/messages/{key}") }));
            for (verb, mut operation) in deliveries(kind, &samples) {
                operation["channel"] = json!({ "$ref": format!("#/channels/{name}") });
                if !own.is_empty() {
                    operation["messages"] = references.clone().collect();
                }
                operations.insert(unused(&operations, &format!("{verb}_{name}")), operation);
            }
            messages.extend(own);
        }
        let mut channel = json!({ "address": address });
        for found in PARAMETER.captures_iter(&address) {
            channel["parameters"][&found[1]] =
                if &found[1] == REST { json!({ MULTI_LEVEL: true }) } else { json!({}) };
        }
        if !messages.is_empty() {
            channel["messages"] = messages.into();
        }
        channels.insert(name, channel);
    }
    let mut description = "What one run showed, as `mqtt-hil learn` printed it.".to_owned();
    if !too_wide.is_empty() {
        description += &format!(" Subscriptions that cover published topics have no channel: {too_wide}");
    }
    json!({
        "asyncapi": "3.0.0",
        "info": { "title": title, "version": version, "description": description },
        "channels": channels,
        "operations": operations,
    })
}

fn unshared(sample: &Sample) -> &str {
    let shared = sample.topic.strip_prefix("$share/").and_then(|rest| rest.split_once('/'));
    shared.filter(|_| sample.kind == SampleKind::Subscribe).map_or(&sample.topic, |(_, filter)| filter)
}

/// AsyncAPI has no way to write a brace, a `?` or a `#`, so a level with one becomes a parameter as a whole.
fn address(topic: &str, patterns: &TopicPatterns) -> String {
    let pattern = patterns.of(topic).to_string();
    let levels =
        topic.split('/').zip(pattern.split('/')).with_position().map(|(position, levels)| match levels {
            ("#", _) if position.is_last() => format!("{{{REST}}}"),
            // An answer may repeat what the harness put for a wildcard of a filter.
            (level, _) if level == "+" || level == "mqtt-hil" || level.contains(['{', '}', '?', '#']) => {
                "{id}".into()
            }
            (_, level) => level.into(),
        });
    let mut number = 0;
    let rename = |found: &regex::Captures| {
        number += 1;
        match number {
            _ if &found[1] == REST => found[0].to_owned(),
            1 => "{id}".into(),
            _ => format!("{{id{number}}}"),
        }
    };
    PARAMETER.replace_all(&levels.collect_vec().join("/"), rename).into_owned()
}

fn channel_name(address: &str) -> String {
    let fixed = PARAMETER.replace_all(address, "");
    let name = fixed.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("_");
    if name.is_empty() { "topic".into() } else { name.chars().take(80).collect() }
}

fn unused(taken: &Map<String, Value>, name: &str) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
    names.find(|name| !taken.contains_key(name)).unwrap_or_default()
}

/// An operation for each way in which the messages were sent.
fn deliveries(kind: SampleKind, samples: &[&Sample]) -> Vec<(&'static str, Value)> {
    let ways: BTreeSet<(u8, bool)> = samples.iter().map(|sample| (sample.qos, sample.retain)).collect();
    let operation = |(qos, retain): (u8, bool)| {
        let mut operation =
            json!({ "action": "send", "channel": null, "bindings": { "mqtt": { "qos": qos } } });
        match kind {
            SampleKind::Subscribe => {
                operation["action"] = "receive".into();
                return ("receive", operation);
            }
            SampleKind::Will => operation[WILL] = true.into(),
            SampleKind::Publish => {}
        }
        operation["bindings"]["mqtt"]["retain"] = retain.into();
        (if kind == SampleKind::Will { "will" } else { "send" }, operation)
    };
    ways.into_iter().map(operation).collect()
}

/// A message for each kind of payload. Of what a client receives nothing is known: the harness may have sent it.
fn described(kind: SampleKind, samples: &[&Sample]) -> Map<String, Value> {
    let (mut shape, mut words, mut has_empty, mut has_opaque) =
        (Shape::default(), BTreeSet::new(), false, false);
    for sample in samples.iter().filter(|_| kind != SampleKind::Subscribe) {
        match &sample.payload {
            SamplePayload::Json(value) => shape.add(value),
            SamplePayload::Text(word) => drop(words.insert(word.as_ref())),
            SamplePayload::Empty => has_empty = true,
            SamplePayload::Opaque => has_opaque = true,
        }
    }
    let mut text = json!({ "type": "string" });
    if let Some(words) = words.iter().copied().collect::<Option<Vec<_>>>() {
        // A will has no other state to show. A message may have, but is no number or JSON that is broken.
        if kind == SampleKind::Will {
            text["enum"] = json!(words);
        } else {
            (text["pattern"], text["examples"]) = (json!(r"^[^0-9{\[]"), json!(words));
        }
    }
    // The last chunk of a picture may look like anything.
    let kinds = [
        (has_opaque, "bytes", "application/octet-stream", json!({ "type": "string", "format": "binary" })),
        (!has_opaque && shape.count() > 0, "json", "application/json", shape.schema()),
        (!has_opaque && !words.is_empty(), "text", "text/plain", text),
        (!has_opaque && has_empty, "empty", "text/plain", json!({ "type": "string", "maxLength": 0 })),
    ];
    let prefix = if kind == SampleKind::Will { "will_" } else { "" };
    let seen = kinds.into_iter().filter(|(is_seen, ..)| *is_seen);
    seen.map(|(_, name, content_type, payload)| {
        (format!("{prefix}{name}"), json!({ "contentType": content_type, "payload": payload }))
    })
    .collect()
}
