//! Conversations played to the monitor.
//!
//! A script is steps parted by `;`. A step is a sender (`c`, `s`, or `a` and `b` for each side in turn) and then
//! `close`, `hex DIGITS`, or a packet type with its fields. `open` is a CONNECT and a CONNACK with the same
//! fields. `judge` forgets the violations so far.
//! `<bad|good>` gives a faulty script and its valid twin.

mod faults;

use std::collections::BTreeSet;

use proptest::prelude::*;
use rstest::rstest;

use super::*;
use crate::spec::catalogue;
use crate::wire::Value;

fn value(yaml: serde_yaml::Value) -> Value {
    use serde_yaml::Value as Yaml;
    match yaml {
        Yaml::Null => Value::Null,
        Yaml::Bool(truth) => truth.into(),
        Yaml::Number(number) => number.as_i64().unwrap().into(),
        // `%` stands for a byte that UTF-8 never holds.
        Yaml::String(text) => {
            Value::Bytes(text.bytes().map(|byte| if byte == b'%' { 0xff } else { byte }).collect())
        }
        Yaml::Sequence(items) => Value::List(items.into_iter().map(value).collect()),
        Yaml::Mapping(map) => Value::Map(
            map.into_iter().map(|(key, item)| (key.as_str().unwrap().to_owned(), value(item))).collect(),
        ),
        Yaml::Tagged(tagged) => panic!("a tag in a script: {tagged:?}"),
    }
}

fn build(kind: &str, fields: &str, version: Version) -> Bytes {
    let mut packet = Packet::new(Kind::named(kind).unwrap(), version);
    let defaults = match kind {
        "connect" => "client_id: cam",
        "publish" => "topic: t",
        "subscribe" | "unsubscribe" => "filter: t",
        "suback" | "unsuback" => "code: 0",
        _ => "",
    };
    for fields in [defaults, fields] {
        let Value::Map(fields) = value(serde_yaml::from_str(&format!("{{{fields}}}")).unwrap()) else {
            unreachable!()
        };
        packet.set_all(&fields, version).unwrap();
    }
    packet.encode()
}

fn play(script: &str, version: Version, a: Side) -> (Monitor, Vec<Violation>) {
    let (mut monitor, mut violations) = (Monitor::new(version), Vec::new());
    let (first, rest) = script.split_once(';').unwrap_or((script, ""));
    let script = match first.strip_prefix("open") {
        Some(fields) => format!("c connect{fields}; s connack{fields};{rest}"),
        None => script.to_owned(),
    };
    for step in script.split(';').filter(|step| !step.trim().is_empty()) {
        if step.trim() == "judge" {
            violations.clear();
            continue;
        }
        let sink = &mut |violation| violations.push(violation);
        let mut words = step.trim().splitn(3, ' ');
        let from = match words.next().unwrap() {
            "c" => Side::Client,
            "s" => Side::Server,
            "a" => a,
            _ => a.other(),
        };
        let (verb, rest) = (words.next().unwrap(), words.next().unwrap_or(""));
        let digits = || hex::decode(rest.replace(' ', "")).unwrap();
        match verb {
            "close" => monitor.closed(from, &digits(), sink),
            "hex" if wire::header(&digits()).is_err() => monitor.lost_framing(from, &digits(), sink),
            "hex" => monitor.packet(from, &digits().into(), sink),
            kind => monitor.packet(from, &build(kind, rest, version), sink),
        }
    }
    (monitor, violations)
}

fn versions(names: &str) -> impl Iterator<Item = Version> {
    Version::ALL.into_iter().filter(move |version| names.contains(&version.as_str()[..1]))
}

fn sides(script: &str) -> &'static [Side] {
    let symmetric = script.split([';', '<', '|']).any(|step| step.trim().starts_with("a "));
    if symmetric { &[Side::Client, Side::Server] } else { &[Side::Client] }
}

#[test]
fn each_statement_fails_on_its_fault_and_passes_on_the_valid_twin() {
    let choice = regex::Regex::new(r"<([^|]*)\|([^>]*)>").unwrap();
    let (mut failed, mut passed, mut symptoms) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for &(names, symptom, script) in faults::ALL {
        for (version, &a) in itertools::iproduct!(versions(names), sides(script)) {
            let context = format!("{version}, a = {a:?}: {script}");
            let (monitor, violations) = play(&choice.replace_all(script, "$1"), version, a);
            let [violation] = &violations[..] else { panic!("{context}: {violations:#?}") };
            assert_eq!(violation.check.to_string(), symptom, "{context}");
            assert!(!violation.rules.is_empty(), "{context}");
            assert!(
                monitor.held(violation.by).iter().all(|rule| !violation.rules.contains(rule)),
                "{context}"
            );
            failed.extend(violation.rules.iter().map(|rule| (version, Role::of(violation.by), rule.clone())));
            symptoms.insert(symptom);

            let (monitor, violations) = play(&choice.replace_all(script, "$2"), version, a);
            assert_eq!(violations, [], "the twin of {context}");
            let held = monitor.held(violation.by).into_iter().filter(|rule| violation.rules.contains(rule));
            passed.extend(held.map(|rule| (version, Role::of(violation.by), rule)));
        }
    }
    for (version, role) in itertools::iproduct!(Version::ALL, [Role::Broker, Role::Device]) {
        let lacking = |rules: BTreeSet<Rule>, seen: &BTreeSet<_>| -> Vec<Rule> {
            rules.into_iter().filter(|rule| !seen.contains(&(version, role, rule.clone()))).collect()
        };
        assert_eq!(lacking(judged(version, role), &failed), [], "never failed for a {version} {role}");
        assert_eq!(lacking(settled(version, role), &passed), [], "never passed for a {version} {role}");
    }
    for symptom in Check::ALL.iter().map(|check| check.row().symptom) {
        assert!(symptom.is_empty() || symptoms.contains(symptom), "no script shows: {symptom}");
    }
}

#[test]
fn it_cites_only_statements_that_bind_the_role() {
    for (version, role) in itertools::iproduct!(Version::ALL, [Role::Broker, Role::Device]) {
        for rule in judged(version, role) {
            let statement = catalogue::find(version, rule.as_str());
            assert!(
                statement.is_some_and(|statement| statement.binds.contains(&role)),
                "{version} {role} {rule}"
            );
        }
    }
}

#[rstest]
#[case::resend_before_the_ack("3", "open; a publish qos: 1; a publish qos: 1, dup: true; b puback; b puback")]
#[case::resend_crosses_the_ack(
    "3",
    "open; a publish qos: 1; b puback; a publish qos: 1, dup: true; b puback"
)]
#[case::id_reused_behind_a_crossing_resend(
    "3",
    "open; a publish qos: 1; b puback; a publish qos: 1, dup: true; a publish qos: 1, payload: new; b puback; b puback"
)]
#[case::qos2_resend_crosses_pubrec(
    "3",
    "open; a publish qos: 2; b pubrec; a publish qos: 2, dup: true; a pubrel; b pubrec; a pubrel; b pubcomp; b pubcomp"
)]
#[case::pubrel_crosses_pubcomp(
    "3",
    "open; a publish qos: 2; b pubrec; a pubrel; b pubcomp; a pubrel; b pubcomp"
)]
#[case::both_sides_use_one_id(
    "35",
    "open; c publish qos: 1; s publish qos: 2; c pubrec; s puback; s pubrel; c pubcomp"
)]
#[case::a_resumed_session(
    "35",
    "c connect clean: false; s connack session_present: true; a pubrel id: 7; b pubcomp id: 7; b puback id: 8; \
     a publish qos: 1, id: 8, dup: true; b pubrec id: 9; a pubrel id: 9"
)]
#[case::resend_to_a_lost_session(
    "3",
    "c connect clean: false; s connack; c publish qos: 1, dup: true; s puback"
)]
#[case::limits_unknown_before_connack(
    "5",
    "c connect; c pingreq; s connack properties: {maximum_qos: 0, receive_maximum: 1}; c publish qos: 1; c publish qos: 1, id: 2"
)]
#[case::a_refusing_pubrec_frees_the_id(
    "5",
    "open; a publish qos: 2; b pubrec code: 0x80; a publish qos: 2, payload: new"
)]
#[case::a_client_is_cut_off_by_the_close("35", "open; s close; c pingreq; c close 30")]
#[case::refusal_by_an_older_broker("5", "c connect; s hex 20 02 00 01; s close")]
#[case::legacy("3", "c connect protocol: MQIsdp, level: 3; s connack; c pubrel flags: 10")]
#[case::bridge("3", "c connect level: 0x84; s connack")]
#[case::skipping_an_ack_is_not_disorder(
    "35",
    "open; s publish qos: 1; s publish qos: 1, id: 2; c puback id: 2"
)]
#[case::a_broker_may_ack_in_any_order(
    "35",
    "open; c publish qos: 1; c publish qos: 1, id: 2; s puback id: 2; s puback"
)]
#[case::share_is_plain_text_before_5("3", "open; c subscribe filter: $share//")]
fn nobody_is_blamed(#[case] names: &str, #[case] script: &str) {
    for (version, &a) in itertools::iproduct!(versions(names), sides(script)) {
        assert_eq!(play(script, version, a).1, [], "{version}, a = {a:?}");
    }
}

#[rstest]
#[case::ack_of_id_0("open; a publish qos: 1, id: 0; b puback id: 0")]
#[case::answer_to_a_stray_pubrel("open; a pubrel id: 9; b pubcomp id: 9")]
#[case::answer_to_a_stray_pubrec("open; b pubrec id: 9; a pubrel id: 9; b pubcomp id: 9")]
#[case::answer_to_a_repeated_pubrec(
    "open; a publish qos: 2; b pubrec; a pubrel; b pubrec; a pubrel; b pubcomp; b pubcomp"
)]
#[case::answer_to_a_malformed_ping("open; c pingreq trailing: x; s pingresp")]
#[case::refusal_of_an_unknown_level("c connect level: 6; s hex 20 02 00 01")]
#[case::garbage_after_a_wrong_length(
    "open; c hex 30 02 00 05; c hex 61 00; c hex f0 00; c hex ff ff ff ff ff; c close 30"
)]
#[case::ids_after_its_own_fault(
    "open; c publish qos: 1, topic: '#'; s puback; c publish qos: 1, payload: next"
)]
#[case::the_same_fault_again("open; a publish dup: true; a publish dup: true")]
fn one_fault_is_charged_once(#[case] script: &str) {
    for (version, &a) in itertools::iproduct!(Version::ALL, sides(script)) {
        let violations = play(script, version, a).1;
        assert_eq!(violations.len(), 1, "{version}, a = {a:?}: {violations:#?}");
    }
}

#[test]
fn a_broker_that_accepts_and_hangs_up_passes_only_the_form_of_its_connack() {
    let (monitor, _) = play("open; c subscribe; c publish qos: 1; s close", Version::V311, Side::Client);
    let held = monitor.held(Side::Server);
    assert_eq!(
        held.iter().map(Rule::as_str).collect::<Vec<_>>(),
        ["MQTT-2.2.2-1", "MQTT-3.2.0-1", "MQTT-3.2.2-1"]
    );
}

#[test]
fn a_violation_names_its_rules_and_bytes() {
    let (_, violations) = play("open; c subscribe filters: [ok, 'a/#/b', fine]", Version::V311, Side::Client);
    let expected = Violation {
        by: Side::Client,
        rules: vec![Rule::statement("MQTT-4.7.1-2")],
        level: Level::Must,
        check: Check::HashLast,
        expected: "# as the whole last level",
        seen: r#"SUBSCRIBE: filter "a/#/b""#.into(),
        bytes: Some(9..16),
        from_argument: true,
    };
    assert_eq!(violations, [expected]);
}

fn step() -> impl Strategy<Value = (bool, Vec<u8>)> {
    let body = prop::collection::vec(prop_oneof![0..3u8, any::<u8>()], 0..8);
    (any::<bool>(), any::<u8>(), body)
        .prop_map(|(side, first, body)| (side, [vec![first, body.len() as u8], body].concat()))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn marked_bytes_lie_within_the_packet(steps in prop::collection::vec(step(), 1..8), v5: bool) {
        let (mut monitor, _) = play("open", Version::ALL[usize::from(v5)], Side::Client);
        for (client, frame) in steps {
            let from = if client { Side::Client } else { Side::Server };
            monitor.packet(from, &frame.clone().into(), &mut |violation| {
                assert!(violation.bytes.is_none_or(|range| range.end <= frame.len()));
            });
        }
    }
}
