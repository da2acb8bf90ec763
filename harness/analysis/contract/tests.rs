use std::fs;
use std::sync::Arc;

use bytes::Bytes;
use itertools::Itertools;
use rstest::rstest;
use tempfile::TempDir;

use super::learn;
use crate::analysis::inspection::{Terms, TermsOptions};
use crate::error::InputError;
use crate::model::Finding;
use crate::wire::{Body, Connect, Kind, Packet, PropertyValue, Side, Subscription, Version, Will, property};

/// The first file is the contract.
fn open(files: &[(&str, &str)]) -> Result<Arc<Terms>, InputError> {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("common")).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    Terms::open(&TermsOptions { contract: Some(folder.path().join(files[0].0)), profiles: Vec::new() })
}

/// `publish TOPIC QOS[r] PAYLOAD`, `will TOPIC QOS[r] PAYLOAD` or `subscribe FILTER QOS`.
pub fn packet(line: &str, version: Version) -> Packet {
    let mut words = line.splitn(4, ' ');
    let [verb, topic, flags, payload] = [(); 4].map(|()| words.next().unwrap_or_default());
    let (qos, retain) = (flags.as_bytes()[0] - b'0', u8::from(flags.ends_with('r')));
    let [topic, payload] = [topic, payload].map(|text| Bytes::copy_from_slice(text.as_bytes()));
    match verb {
        "publish" => Packet {
            flags: qos << 1 | retain,
            id: (qos > 0).then_some(1),
            body: Body::Publish { topic, payload },
            ..Packet::new(Kind::Publish, version)
        },
        "will" => {
            let mut packet = Packet::new(Kind::Connect, version);
            let Body::Connect(connect) = &mut packet.body else { unreachable!() };
            connect.flags |= Connect::WILL | qos << 3 | retain << 5;
            connect.will = Some(Will { properties: packet.properties.clone(), topic, payload });
            packet
        }
        _ => Packet {
            body: Body::Subscribe(vec![Subscription { filter: topic, options: qos }]),
            ..Packet::new(Kind::Subscribe, version)
        },
    }
}

fn findings(terms: &Arc<Terms>, from: Side, packet: &Packet) -> Vec<Finding> {
    let version = if packet.properties.is_some() { Version::V5 } else { Version::V311 };
    terms.inspectors()().packet(from, &packet.encode(), version)
}

fn words(findings: Vec<Finding>) -> String {
    findings.iter().map(|it| it.symptom.to_string().replace("contract: ", "")).sorted().join("; ")
}

fn verdict(terms: &Arc<Terms>, line: &str) -> String {
    words(findings(terms, Side::Client, &packet(line, Version::V311)))
}

fn good_run(id: &str) -> Vec<String> {
    let lines = [
        "will cam-ID/status 0r offline",
        "subscribe cam-ID/command/# 1",
        "subscribe cam-ID/config 1",
        "subscribe cam-ID/# 0",
        "publish cam-ID/status 1r online",
        r#"publish cam-ID/telemetry 1 {"battery":87,"wifi":{"rssi":-60},"boxes":[{"x":1}]}"#,
        r#"publish cam-ID/telemetry 1 {"battery":86.5,"wifi":{"rssi":-61},"boxes":[],"note":"hi"}"#,
        "publish image/ID/0 0 \u{1}\u{2}",
        "publish image/ID/1 0 7",
        "publish $iothub/twin/GET/?$rid=1 0",
        "publish odd/{x} 0 1",
    ];
    lines.map(|line| line.replace("ID", id)).into()
}

fn learned(lines: &[String]) -> String {
    let terms = Arc::new(Terms::default());
    lines.iter().for_each(|line| assert_eq!(verdict(&terms, line), ""));
    learn::write("cam", "1", &terms.take_samples().items)
}

#[test]
fn a_learned_contract_is_steady_and_holds_for_another_good_run() {
    let (first, mut second) = (learned(&good_run("3fa9c1")), good_run("123456"));
    second.reverse();
    assert_eq!(first, learned(&second));
    assert!(first.contains("address: image/{id}/{id2}") && !first.contains("87"), "{first}");
    let terms = open(&[("c.yaml", &first)]).unwrap();
    second.iter().for_each(|line| assert_eq!(verdict(&terms, line), "", "{line}"));
    assert_eq!(terms.notes(), [""; 0]);
}

#[rstest]
#[case("publish cam-07/status 0r online", "wrong QoS on cam-{id}/status")]
#[case("publish cam-07/status 1 online", "wrong retain flag on cam-{id}/status")]
#[case("will cam-07/status 0 offline", "wrong will retain flag on cam-{id}/status")]
#[case("publish cam-07/state 1r online", "a message on the unlisted topic cam-{id}/state")]
#[case("publish image/3fa9c1/0/1 0 x", "a message on the unlisted topic image/{id}/{id2}/{id3}")]
#[case("subscribe cam-07/config 0", "wrong subscription QoS on cam-{id}/config")]
#[case("subscribe cam-07/orders 1", "a subscription to the unlisted cam-{id}/orders")]
#[case(
    r#"publish cam-07/telemetry 1 {"batt":1,"wifi":{"rssi":0},"boxes":[]}"#,
    "no payload.battery on cam-{id}/telemetry"
)]
#[case(
    r#"publish cam-07/telemetry 1 {"battery":1,"wifi":{"rssi":0},"boxes":[{"x":"1"}]}"#,
    "wrong payload.boxes.*.x on cam-{id}/telemetry"
)]
#[case(r#"publish cam-07/telemetry 1 {"battery":1,"#, "wrong payload on cam-{id}/telemetry")]
#[case("publish cam-07/telemetry 1", "wrong payload on cam-{id}/telemetry")]
#[case(r#"publish cam-07/telemetry 1 {"new":1,"boxes":[],"wifi":{"rssi":0},"battery":1}"#, "")]
#[case("publish cam-07/status 1r", "")]
#[case("publish cam-07/status 1r asleep", "")]
#[case(r#"publish cam-07/status 1r {"state":"online"}"#, "wrong payload on cam-{id}/status")]
#[case("will cam-07/status 0r gone", "wrong will payload on cam-{id}/status")]
#[case("publish cam-07/command/a/b 1 snap", "")]
#[case("subscribe $share/panels/+/status 0", "")]
fn a_learned_contract_names_what_changed(#[case] line: &str, #[case] expected: &str) {
    let terms = open(&[("c.yaml", &learned(&good_run("3fa9c1")))]).unwrap();
    assert_eq!(verdict(&terms, line), expected);
}

const TEAMS: &str = "\u{feff}asyncapi: 3.1.0\r
info: { title: Yard, version: '1' }\r
defaultContentType: application/json\r
servers:
  field: { host: h, protocol: secure-mqtt, bindings: { mqtt: { keepAlive: 60, lastWill: { topic: gone, qos: 1, message: bye } } } }
  office: { host: h, protocol: kafka }
channels:
  audit: { address: null, servers: [$ref: '#/servers/office'] }
  event: { $ref: '#/components/channels/event' }
  state:
    address: '{site}/state'
    messages: { word: { payload: { enum: [on, off] } } }
  special: { address: roof/state, messages: { level: { payload: { type: integer, format: int32, unit: lux } } } }
  picture:
    address: picture/+
    messages: { jpeg: { contentType: image/jpeg, payload: { type: string, format: binary, maxLength: 4 } } }
  ask:
    address: ask
    messages:
      ask:
        headers: { required: [try, id], properties: { try: { type: integer }, id: { type: string } } }
        bindings: { mqtt: { responseTopic: 'answer-to/{id}' } }
operations:
  hear:
    action: receive
    channel: { $ref: '#/channels/event' }
    messages: [$ref: '#/channels/event/messages/event']
    bindings: { mqtt: { qos: 1 }, kafka: { groupId: a } }
    traits: [bindings: { mqtt: { qos: 2, retain: false } }]
components:
  channels:
    event:
      address: '{site}/{camera}/event'
      parameters: { site: { enum: [yard, roof] }, camera: { location: $message.payload#/camera } }
      messages:
        event:
          payload: { schemaFormat: 'application/schema+json;version=draft-07', schema: { $ref: common/event%20types.json } }
";
const EVENT: &str = r##"{
	"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": "https://example.com/event",
	"oneOf": [{ "$ref": "#/$defs/motion" }, { "$ref": "../door.yaml#/a~1b" }],
	"$defs": { "motion": {
		"type": "object", "required": ["kind"], "additionalProperties": false,
		"properties": {
			"kind": { "const": "motion" }, "camera": true, "at": { "type": "string", "format": "date-time" },
			"box": { "prefixItems": [{ "type": "number" }], "items": false }, "after": { "$ref": "#/$defs/motion" }
		}
	} }
}"##;
const DOOR: &str = "a/b: { required: [kind, open], properties: { kind: { const: door }, open: { type: boolean, nullable: true } } }";

fn teams() -> Arc<Terms> {
    open(&[("c.yaml", TEAMS), ("common/event types.json", EVENT), ("door.yaml", DOOR)]).unwrap()
}

#[rstest]
#[case(r#"publish yard/7/event 1 {"kind":"motion","camera":7,"box":[1],"at":"2026-01-02T03:04:05Z"}"#, "")]
#[case(r#"publish yard/7/event 1 {"kind":"door","open":null}"#, "")]
#[case(r#"publish yard/7/event 1 {"kind":"door"}"#, "no payload.open on {site}/{camera}/event")]
#[case(
    r#"publish yard/7/event 1 {"kind":"motion","at":"noon"}"#,
    "wrong payload.at on {site}/{camera}/event"
)]
#[case(
    r#"publish yard/7/event 1 {"kind":"motion","box":[1,2]}"#,
    "wrong payload.box on {site}/{camera}/event"
)]
#[case(
    r#"publish yard/7/event 1 {"kind":"motion","after":{"kind":"motion","x":1}}"#,
    "wrong payload.after.x on {site}/{camera}/event"
)]
#[case(r#"publish yard/7/event 1 {"kind":"motion","camera":8}"#, "wrong {camera} on {site}/{camera}/event")]
#[case(r#"publish yard/7/event 1r {"kind":"motion"}"#, "wrong retain flag on {site}/{camera}/event")]
#[case(r#"publish shed/7/event 1 {"kind":"motion"}"#, "a message on the unlisted topic shed/{id}/event")]
#[case("publish yard/state 0 on", "")]
#[case(r#"publish yard/state 2 "off""#, "")]
#[case("publish yard/state 0 dim", "wrong payload on {site}/state")]
#[case("publish roof/state 0 12", "")]
#[case("publish roof/state 0 on", "wrong payload on roof/state")]
#[case("publish picture/1 0 éé", "")]
#[case("publish picture/1 0 ééé", "wrong payload on picture/+")]
#[case("will gone 1 bye", "")]
#[case("will gone 0 ciao", "wrong will QoS on gone; wrong will payload on gone")]
fn a_teams_own_contract(#[case] line: &str, #[case] expected: &str) {
    assert_eq!(verdict(&teams(), line), expected);
}

#[test]
fn a_finding_points_at_the_line_and_the_bytes() {
    let terms = teams();
    let sent = packet(r#"publish yard/7/event 1 {"kind":"motion","at":5}"#, Version::V311);
    let finding = findings(&terms, Side::Client, &sent).remove(0);
    assert_eq!((finding.expected.as_str(), finding.seen.as_str()), ("the type string", "5"));
    assert!(finding.source.unwrap().to_string().ends_with("event types.json:7"));
    assert_eq!(finding.evidence.unwrap().bytes, Some(18..sent.encode().len()));
    let notes = terms.notes().join("\n");
    assert!(
        ["keepAlive of the server field", "(audit)", "picture/+"].iter().all(|it| notes.contains(it)),
        "{notes}"
    );
}

#[test]
fn what_a_broker_passes_on_is_judged_by_its_payload_and_only_warns() {
    let passed_on = |line| findings(&teams(), Side::Server, &packet(line, Version::V311));
    assert!(passed_on(r#"publish yard/7/event 0r {"kind":"motion"}"#).is_empty());
    assert!(passed_on("publish $SYS/load 0 1").is_empty());
    assert_eq!(passed_on("publish yard/state 0 dim")[0].verdict, crate::model::Verdict::Warn);
}

#[rstest]
#[case("3", Some("answer-to/5"), "")]
#[case("often", Some("answer-to/5"), "wrong headers.try on ask")]
#[case("3", Some("other/5"), "wrong properties.response_topic on ask")]
#[case("3", None, "no properties.response_topic on ask")]
fn properties_of_mqtt_5(
    #[case] tries: &'static str,
    #[case] answer: Option<&'static str>,
    #[case] expected: &str,
) {
    let mut sent = packet("publish ask 0", Version::V5);
    let properties = sent.properties.as_mut().unwrap();
    properties.push(property::USER, PropertyValue::Pair("try".into(), tries.into()));
    properties.push(property::USER, PropertyValue::Pair("id".into(), "12".into()));
    answer
        .into_iter()
        .for_each(|topic| properties.push(property::RESPONSE_TOPIC, PropertyValue::Bytes(topic.into())));
    assert_eq!(words(findings(&teams(), Side::Client, &sent)), expected);
}

#[test]
fn a_topic_alias_hides_nothing() {
    let mut inspector = teams().inspectors()();
    let mut send = |line| {
        let mut sent = packet(line, Version::V5);
        sent.properties.as_mut().unwrap().push(property::TOPIC_ALIAS, PropertyValue::Number(1));
        words(inspector.packet(Side::Client, &sent.encode(), Version::V5))
    };
    assert_eq!(
        [send("publish yard/state 0 on"), send("publish  0 dim")],
        ["", "wrong payload on {site}/state"]
    );
}

#[rstest]
#[case("publish t/3 1 2", "")]
#[case("publish t/3 1 true", "")]
#[case("publish t/x 0 []", "wrong QoS on t/{n}; wrong payload on t/{n}; wrong {n} on t/{n}")]
fn version_2(#[case] line: &str, #[case] expected: &str) {
    let text = "asyncapi: 2.6.0
channels:
  t/{n}:
    parameters: { n: { schema: { type: integer } } }
    subscribe:
      bindings: { mqtt: { qos: 0 } }
      traits: [bindings: { mqtt: { qos: 1 } }]
      message: { oneOf: [payload: { type: number }, payload: { type: boolean }] }";
    assert_eq!(verdict(&open(&[("c.yaml", text)]).unwrap(), line), expected);
}

#[rstest]
#[case("payload: { $ref: 'https://example.com/s.json' }", "a `$ref` to a URL is not supported")]
#[case("payload: { $ref: gone.yaml }", "gone.yaml: cannot read it")]
#[case("payload: { $ref: '#/channel/c' }", "did you mean `channels`?")]
#[case("payload: { $ref: '#here' }", "anchor is not supported")]
#[case("payload: { $ref: '#/channels/c/messages/m/payload' }", "in a circle")]
#[case("payload: { allOf: [$ref: '#/channels/c/messages/m/payload'] }", "in a circle")]
#[case("payload: { $dynamicRef: '#a' }", "`$dynamicRef` is not supported")]
#[case("payload: { requried: [a] }", "did you mean `required`?")]
#[case("payload: { properties: { a: { type: float } } }", "`properties.a.type`")]
#[case("payload: { pattern: '(' }", "no valid JSON Schema")]
#[case(
    "payload: { schemaFormat: application/vnd.apache.avro, schema: {} }",
    "application/vnd.apache.avro is not"
)]
#[case("contentType: application/cbor, payload: { type: object }", "application/cbor is not")]
#[case("paylod: {}", "did you mean `payload`?")]
#[case("bindings: { mqtt: { qos: 1 } }", "`qos` is not supported in this MQTT binding")]
#[case("bindings: { MQTT: {} }", "`MQTT` is not supported")]
fn what_cannot_be_judged_is_refused_by_name(#[case] message: &str, #[case] expected: &str) {
    let text =
        format!("asyncapi: 3.0.0\nchannels:\n  c: {{ address: t, messages: {{ m: {{ {message} }} }} }}");
    let error = open(&[("c.yaml", &text)]).err().unwrap().to_string();
    assert!(error.contains(expected) && error.contains("c.yaml:3: "), "{error}");
}

#[rstest]
#[case("", "the file is empty")]
#[case("openapi: 3.0.0", "no AsyncAPI document")]
#[case("asyncapi: 1.2.0", "AsyncAPI 1.2.0 is not supported")]
#[case("asyncapi: 3.0.0", "no channel")]
#[case("asyncapi: 3.0.0\nservers: { s: { protocol: amqp } }", "protocol \"amqp\" is not supported")]
#[case("asyncapi: 3.0.0\nchannels: { c: { address: null } }", "without an `address`")]
#[case("asyncapi: 3.0.0\nchannels: { c: { address: 'a/#/b' } }", "whole last level")]
#[case("asyncapi: 3.0.0\nchannels: { c: { address: 'a/{b' } }", "brace")]
#[case(
    "asyncapi: 3.0.0\nchannels: { c: { address: a } }\noperations: { o: { action: send } }",
    "needs `channel`"
)]
#[case("asyncapi: 3.0.0\nchannels:\n  c:\n    $ref: #/components/channels/c", "put it in quotes")]
fn a_document_that_will_not_do_is_refused(#[case] text: &str, #[case] expected: &str) {
    let error = open(&[("c.yaml", text)]).err().unwrap().to_string();
    assert!(error.contains(expected), "{error}");
}

#[rstest]
#[case("[1e999, 1e999, -1e999]".into())]
#[case("[123456789012345678901234567890, 0.5]".into())]
#[case("[".repeat(32) + "true" + &"]".repeat(32))]
#[case("[".repeat(127) + "true" + &"]".repeat(127))]
#[case("[".repeat(100_000))]
fn an_extreme_payload_is_a_finding(#[case] payload: String) {
    let text = "asyncapi: 3.0.0\nchannels: { c: { address: t, messages: { m: { payload: { $ref: '#/components/s' } } } } }
components: { s: { type: [array, integer], maximum: 5, multipleOf: 2, uniqueItems: true, items: { $ref: '#/components/s' } } }";
    let found = verdict(&open(&[("c.yaml", text)]).unwrap(), &format!("publish t 0 {payload}"));
    assert!(found.starts_with("wrong payload"), "{found}");
}
