//! The JSON Schema of a scenario. It is strict about keys and verbs, and only suggests fields: any value may be a
//! `$variable`, a matcher or a map by version, which the loader alone can judge.

use serde_json::{Map, Value, json};

use crate::wire::{Kind, field_names, property};

/// Each verb, with what it does and the definition of its arguments.
const VERBS: &[(&str, &str, &str)] = &[
    ("send", "Sends a packet, or a list of them in one write, and waits for nothing.", "packet"),
    ("send_text", "Sends a packet in a WebSocket text frame.", "packet"),
    ("expect", "Takes the oldest unread packet or event of that type, which must match.", "expectation"),
    ("await", "Waits for a packet that matches, passing over the others.", "packet"),
    ("collect", "Gathers every packet that matches, for a time or until a marker.", "packet"),
    ("reject", "Sends a valid twin, then the bad packet, and expects a close.", "rejection"),
    ("publish", "Publishes, and completes the QoS exchange.", "publish"),
    ("receive", "Expects a PUBLISH, and completes its exchange.", "publish"),
    ("picture", "Has the device publish a picture.", "publish"),
    ("connect", "Connects, and expects to be accepted.", "connect"),
    ("online", "Has the device connect and subscribe, and serves it.", "connect"),
    ("accept", "Takes the device's next CONNECT, and answers with this CONNACK.", "connack"),
    ("subscribe", "Subscribes, and expects the grant.", "subscribe"),
    ("unsubscribe", "Unsubscribes, and expects the UNSUBACK.", "unsubscribe"),
    ("grant", "Acknowledges the device's SUBSCRIBE or UNSUBSCRIBE.", "suback"),
    ("disconnect", "Sends DISCONNECT and closes.", "disconnect"),
    ("auth", "Has the device authenticate again.", "auth"),
    ("ping", "Pings, and expects the PINGRESP.", "any"),
    ("open", "Opens a connection and sends nothing.", "any"),
    ("close", "Ends the connection by FIN.", "any"),
    ("reset", "Ends the connection by a TCP reset, or resets the device.", "any"),
    ("mute", "Sends nothing more.", "any"),
    ("stall", "Stops reading.", "any"),
    ("throttle", "Reads this many bytes each millisecond.", "any"),
    ("delay", "Delays everything that this end writes.", "any"),
    ("serve", "Acknowledges whatever arrives from now on.", "any"),
    ("withhold", "Leaves out automatic or tapped packets of these types.", "any"),
    ("refuse", "Resets each new connection at once.", "any"),
    ("resume", "Ends mute, stall, throttle, delay, withhold and refuse.", "any"),
    ("tls", "Speaks TLS on later connections.", "tls"),
    ("status", "Asks the agent for its free heap and the state of its network.", "any"),
    ("app", "Starts the firmware's own application.", "any"),
    ("console", "Writes a line to the device's console.", "any"),
    ("halt", "Stops the device's processor.", "any"),
    ("start", "Starts the device in the rig's way.", "any"),
];

/// The keys of a step that are not an actor's name.
const STEP_KEYS: &[(&str, &str)] = &[
    ("checks", "The rules that this step proves. Without it, the step is set-up."),
    ("should", "Whether a failure only warns."),
    ("as", "Saves what the step saw or sent under this name."),
    ("when", "Runs the step only if this is true."),
    ("answer", "Fields that the acknowledgement must match."),
    ("within", "A timer that the subject must meet."),
    ("grace", "How late that timer may be."),
    ("after", "The earliest that it may happen."),
    ("since", "The saved step from which `within` and `after` count."),
    ("measure", "Records the time taken under this name."),
    ("split", "Writes the bytes in pieces of this size, or cut at these offsets."),
    ("gap", "The pause between pieces."),
    ("invalid", "The device's command has a bad argument on purpose."),
    ("for", "Repeats a group of steps for each value."),
    ("wait", "Waits this long."),
    ("assert", "Matches saved values, or tests an expression."),
    ("let", "Names values."),
    ("run", "Runs a command that the rig names."),
    ("record", "Records figures in the report."),
    ("skip", "Skips the case, for this reason."),
];

const EVENTS: &[&str] = &[
    "close",
    "silence",
    "open",
    "traffic",
    "nothing",
    "next",
    "any_of",
    "all_of",
    "connection",
    "no_connection",
    "ok",
    "error",
    "done",
    "message",
    "lost",
    "console",
];

pub fn schema() -> Value {
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "mqtt-hil scenario",
        "type": "object",
        "required": ["title", "subject", "steps"],
        "additionalProperties": false,
        "properties": {
            "format": { "description": "The version of this language.", "const": 1 },
            "title": { "description": "One line that says what is expected.", "type": "string" },
            "name": { "description": "Tells apart the scenarios of one file." },
            "subject": { "description": "What is judged.", "enum": ["broker", "device"] },
            "mqtt": one_or_more("The versions. Default: both.", json!(["3.1.1", 5, "5", "5.0"])),
            "mode": one_or_more("How a device is driven. Default: agent.", json!(["agent", "release"])),
            "tags": { "description": "Words for --tag." },
            "matrix": { "description": "One case for each combination of these values.", "type": "object" },
            "let": { "description": "Named values.", "type": "object" },
            "when": { "description": "Keeps only the combinations for which this is true." },
            "needs": { "description": "Capabilities that the subject must have." },
            "lacks": { "description": "Capabilities that the subject must not have." },
            "disturbing": { "description": "Whether it would disturb a broker that others use." },
            "reference": { "description": "Options for a reference broker of this case's own." },
            "tap": { "description": "Puts a real broker behind the `broker` actor.", "type": "boolean" },
            "snapshot": { "description": "False if the order of packets is legally racy." },
            "masks": { "description": "Payloads that vary from run to run.", "type": "array" },
            "steps": reference("steps"),
        },
        "definitions": definitions(),
    })
}

fn definitions() -> Map<String, Value> {
    let verb_names: Vec<_> = VERBS.iter().map(|(name, ..)| name).collect();
    let verbs = object(
        VERBS
            .iter()
            .map(|(name, does, takes)| (*name, json!({ "description": does, "allOf": [reference(takes)] }))),
    );
    let mut step = object(STEP_KEYS.iter().map(|(name, does)| (*name, json!({ "description": does }))));
    step.insert("steps".into(), reference("steps"));
    let packets = object(Kind::NAMES.map(|name| (name, reference(name))));
    let mut expected = packets.clone();
    expected.extend(suggest(EVENTS.iter().copied()));
    let properties = property::ALL.iter().map(|definition| definition.name);

    let mut definitions = object([
        ("any", json!({})),
        ("steps", json!({ "type": "array", "items": reference("step") })),
        (
            "step",
            json!({ "type": "object", "properties": step, "additionalProperties": reference("action") }),
        ),
        (
            "action",
            json!({ "anyOf": [
            { "enum": verb_names },
            { "type": "string", "pattern": "^\\$" },
            { "type": "object", "properties": verbs, "additionalProperties": false, "minProperties": 1, "maxProperties": 1 },
        ] }),
        ),
        ("packet", json!({ "properties": packets, "examples": Kind::NAMES, "items": reference("packet") })),
        ("expectation", json!({ "examples": expected.keys().collect::<Vec<_>>(), "properties": expected })),
        (
            "rejection",
            json!({ "properties": { "twin": reference("packet"), "with": {}, "bad": reference("packet"), "violation": {} } }),
        ),
        ("tls", json!({ "properties": suggest(["certificate", "version", "client_certificate", "cut"]) })),
        ("will", json!({ "properties": suggest(["topic", "payload", "qos", "retain", "properties"]) })),
        ("properties", json!({ "properties": suggest(properties) })),
    ]);
    definitions.extend(
        Kind::ALL.map(|kind| (kind.name().to_owned(), json!({ "properties": suggest(field_names(kind)) }))),
    );
    definitions
}

fn suggest<'a>(fields: impl IntoIterator<Item = &'a str>) -> Map<String, Value> {
    let inner = |name| if matches!(name, "will" | "properties") { reference(name) } else { json!({}) };
    object(fields.into_iter().map(|name| (name, inner(name))))
}

fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Map<String, Value> {
    entries.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn reference(definition: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{definition}") })
}

fn one_or_more(description: &str, choices: Value) -> Value {
    json!({ "description": description, "anyOf": [{ "enum": choices }, { "type": "array", "items": { "enum": choices } }] })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::scenario::KEYS;
    use crate::scenario::action::{BROKER_VERBS, CLIENT_VERBS, CONNECTION_VERBS, DEVICE_VERBS};

    #[test]
    fn the_schema_has_the_loaders_keys_and_verbs() {
        let schema = schema();
        let keys: BTreeSet<_> =
            schema["properties"].as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(keys, BTreeSet::from(KEYS));
        let verbs = [&CONNECTION_VERBS[..], &CLIENT_VERBS, &BROKER_VERBS, &DEVICE_VERBS].concat();
        assert_eq!(VERBS.iter().map(|verb| verb.0).collect::<BTreeSet<_>>(), BTreeSet::from_iter(verbs));
    }
}
