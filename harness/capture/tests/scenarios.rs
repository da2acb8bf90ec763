//! A connection printed as a scenario. The product tests run such scenarios.

use super::*;
use crate::spec::Role;

fn steps(turns: &[&[u8]], first: usize, subject: Role) -> String {
    let checked = CheckedCapture::of(&raw(&segments(1883, 1400, &by_turns(turns))[first..]));
    let text = replay::scenario(&checked.cases.try_into().unwrap(), subject).0.to_string();
    let steps = text.split_once("steps:\n").unwrap().1.lines().filter(|line| !line.contains("checks:"));
    steps.map(|line| format!("{}\n", line.trim_start_matches([' ', '-']))).collect()
}

#[test]
fn the_subject_is_expected_to_answer_rightly_and_not_as_captured() {
    let expected = "\
        client: open\n\
        client: { send: { connect: { client_id: cam, clean: true, keepalive: 60 } } }\n\
        client: { await: { connack: { code: 0 } } }\n\
        client: { send: { publish: { topic: a/b, qos: 1, id: 1, payload: ok } } }\n\
        client: { await: { puback: { id: 1 } } }\n\
        client: ping\n\
        client: { send: disconnect }\n";
    assert_eq!(steps(&[CONNECT, CONNACK, PUBLISH, b"\x40\x02\0\x07", DISCONNECT], 0, Role::Broker), expected);
}

#[test]
fn an_answer_takes_the_id_that_the_device_chooses() {
    let steps = steps(&[CONNECT, CONNACK, PUBLISH, PUBACK], 0, Role::Device);
    assert!(steps.contains("as: publish4\nbroker: { send: { puback: { id: $publish4.id } } }"), "{steps}");
}

#[rstest]
#[case::by_its_fields(
    b"\x80\x06\0\x01\0\x01a\0",
    "{ subscribe: { id: 1, filters: [{ filter: a }], flags: 0 } }"
)]
#[case::in_hex(b"\x30\x03\0\x09a", "{ hex: 30 03 00 09 61 }")]
fn a_bad_packet_is_sent_as_it_was_and_must_be_closed_on(#[case] bad: &[u8], #[case] written: &str) {
    let steps = steps(&[CONNECT, CONNACK, bad, b"", PUBLISH], 0, Role::Broker);
    assert!(
        steps.ends_with(&format!("client: {{ send: {written} }}\nclient: {{ expect: close }}\n")),
        "{steps}"
    );
}

#[test]
fn bytes_that_are_all_letters_are_not_taken_for_a_name() {
    assert!(
        steps(&[CONNECT, CONNACK, b"AAAA"], 0, Role::Broker)
            .contains("send: [{ hex: 41 41 }, { hex: 41 41 }]")
    );
}

#[test]
fn a_long_connection_keeps_its_opening_and_the_way_to_its_fault() {
    let subscription: &[&[u8]] = &[b"\x82\x06\0\x01\0\x01a\0", b"\x90\x03\0\x01\0"];
    let turns = [&[CONNECT, CONNACK], subscription, &[PUBLISH, PUBACK].repeat(2000), &[WILDCARD]].concat();
    let steps = steps(&turns, 0, Role::Broker);
    assert_eq!(
        ["filter: a", "topic: a/b", "topic: a/#"].map(|words| steps.matches(words).count()),
        [1, 250, 1]
    );
}

#[rstest]
#[case(Role::Broker, 20_000)]
#[case(Role::Device, 300)]
fn a_long_payload_keeps_only_its_length(#[case] subject: Role, #[case] size: usize) {
    let steps = steps(&[CONNECT, CONNACK, &picture(size, 1)], 0, subject);
    assert!(steps.contains(&format!("payload: {{ text: x, times: {size} }}")), "{steps}");
}

#[test]
fn a_legacy_client_is_played_as_one_that_a_run_judges() {
    let legacy = b"\x10\x11\0\x06MQIsdp\x03\x02\0\x3c\0\x03cam";
    assert_eq!(steps(&[legacy, CONNACK], 0, Role::Broker), steps(&[CONNECT, CONNACK], 0, Role::Broker));
}

#[test]
fn a_joined_connection_is_given_an_opening() {
    let steps = steps(&TURNS, 4, Role::Broker);
    assert!(steps.starts_with("client: open\nclient: { send: { connect: { client_id: replay"), "{steps}");
}
