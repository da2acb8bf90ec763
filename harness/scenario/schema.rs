//! The JSON Schema of a scenario, from the tables of keys and verbs. It is strict about those, and only suggests
//! fields: any value may be a `$variable`, a matcher or a map by version, which the loader alone can judge.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::expectation::{DeviceExpectation, Expectation};
use super::keys::{self, Keys};
use super::parse::{FORMAT, MODES, SUBJECTS, VERSIONS};
use super::verbs::{REQUEST_SETTINGS, Shape, Takes, VERBS};
use crate::wire::{Kind, field_names, property};

pub fn schema() -> Value {
    let versions = names(&VERSIONS).into_iter().chain([json!(5)]).collect();
    let constraints = [
        ("format", json!({ "const": FORMAT })),
        ("title", json!({ "type": "string" })),
        ("subject", json!({ "enum": names(&SUBJECTS) })),
        ("mqtt", one_or_more(versions)),
        ("mode", one_or_more(names(&MODES))),
        ("matrix", json!({ "type": "object" })),
        ("let", json!({ "type": "object" })),
        ("tap", json!({ "type": "boolean" })),
        ("masks", json!({ "type": "array" })),
        ("steps", json!({ "allOf": [reference("steps")] })),
    ];
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "mqtt-hil scenario",
        // An array is a file of steps to share.
        "type": ["object", "array"],
        "items": reference("step"),
        "required": ["title", "subject", "steps"],
        "additionalProperties": false,
        "properties": described(keys::OF_SCENARIO, &constraints),
        "definitions": definitions(),
    })
}

fn definitions() -> Map<String, Value> {
    let step_keys = [keys::OPTIONS, keys::CONTROLS, keys::WITHOUT_ACTOR].concat();
    let run = json!({ "type": ["string", "array", "object"], "minItems": 1 });
    let step = described(&step_keys, &[("steps", json!({ "allOf": [reference("steps")] })), ("run", run)]);
    let file = json!({
        "type": "object",
        "required": ["file"],
        "properties": { "file": { "type": "string" } },
        "additionalProperties": false,
    });
    let packets = object(Kind::NAMES.map(|name| (name, reference(name))));
    let mut expected = packets.clone();
    expected.extend(suggest(Expectation::FORMS));
    let properties = property::ALL.iter().map(|definition| definition.name);
    let mut definitions = object([
        ("steps", json!({ "anyOf": [{ "type": "array", "items": reference("step") }, file] })),
        ("payload", json!({ "properties": suggest(["json", "file", "hex", "pattern", "join"]) })),
        ("topic", json!({ "properties": suggest(["filter", "literal"]) })),
        (
            "step",
            json!({ "type": "object", "properties": step, "additionalProperties": reference("action") }),
        ),
        ("action", action()),
        ("packet", json!({ "properties": packets, "examples": Kind::NAMES, "items": reference("packet") })),
        ("expectation", json!({ "examples": expected.keys().collect_vec(), "properties": expected })),
        ("will", json!({ "properties": suggest(["topic", "payload", "qos", "retain", "properties"]) })),
        ("properties", json!({ "properties": suggest(properties) })),
    ]);
    definitions.extend(
        Kind::ALL.map(|kind| (kind.name().to_owned(), json!({ "properties": suggest(field_names(kind)) }))),
    );
    definitions
}

/// An actor's name does not tell its part, so verbs of one name are described together.
fn action() -> Value {
    let verb_names = VERBS.iter().map(|verb| verb.name).unique().collect_vec();
    let verbs = object(verb_names.iter().map(|&name| {
        let meanings = VERBS.iter().filter(|verb| verb.name == name);
        let description = meanings.clone().map(|verb| verb.does).join(" Or: ");
        let arguments = meanings.map(|verb| arguments(verb.takes)).dedup().collect_vec();
        (name, json!({ "description": description, "allOf": arguments }))
    }));
    let versions = object(VERSIONS.map(|(name, _)| (name, reference("action"))));
    json!({ "anyOf": [
        { "enum": verb_names },
        { "type": "string", "pattern": "^\\$" },
        { "type": "object", "properties": verbs, "additionalProperties": false, "minProperties": 1, "maxProperties": 1 },
        { "type": "object", "properties": versions, "additionalProperties": false, "minProperties": 1 },
    ] })
}

fn arguments(takes: Takes) -> Value {
    match takes {
        Takes::Nothing(_) | Takes::Other(Shape::Scalar, _) => json!({}),
        Takes::Fields(kind, _) | Takes::Other(Shape::Fields(kind), _) => reference(kind.name()),
        Takes::Request(kind) => {
            json!({ "allOf": [reference(kind.name())], "properties": suggest(REQUEST_SETTINGS) })
        }
        Takes::Settings(names, _) => json!({ "properties": suggest(names.iter().copied()) }),
        Takes::Other(Shape::Words(words), _) => json!({ "examples": words }),
        Takes::Other(Shape::Packets, _) => reference("packet"),
        Takes::Other(Shape::Expectation, _) => reference("expectation"),
        Takes::Other(Shape::DeviceExpectation, _) => {
            json!({ "examples": DeviceExpectation::FORMS, "properties": suggest(DeviceExpectation::FORMS) })
        }
    }
}

fn described(keys: &Keys, constraints: &[(&str, Value)]) -> Map<String, Value> {
    object(keys.iter().map(|(name, does)| {
        let constraint = constraints.iter().find(|(key, _)| key == name);
        let mut schema = constraint.map_or(json!({}), |(_, schema)| schema.clone());
        schema["description"] = json!(does);
        (*name, schema)
    }))
}

fn suggest<'a>(fields: impl IntoIterator<Item = &'a str>) -> Map<String, Value> {
    let inner = |name| match name {
        "will" | "properties" | "payload" | "topic" => reference(name),
        "twin" | "bad" | "next" => reference("packet"),
        _ => json!({}),
    };
    object(fields.into_iter().map(|name| (name, inner(name))))
}

fn names<T>(choices: &[(&str, T)]) -> Vec<Value> {
    choices.iter().map(|(name, _)| json!(name)).collect()
}

fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Map<String, Value> {
    entries.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn reference(definition: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{definition}") })
}

fn one_or_more(choices: Vec<Value>) -> Value {
    json!({ "anyOf": [{ "enum": choices }, { "type": "array", "items": { "enum": choices } }] })
}
