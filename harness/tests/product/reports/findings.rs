//! What a finding says and where it stands, for scenarios that are not the suite's.

use std::io::Write;
use std::net::SocketAddr;
use std::time::Duration;

use rstest::rstest;
use serde_json::{Value, json};

use super::{Desk, assert_says};
use crate::program::free_ports;
use crate::wiring::{Conditions, answer_ping, link, scripted_broker};

impl Desk {
    /// Plays one scenario of 3.1.1, and returns the terminal's text and the faults of report.json.
    fn faults(&self, subject: &str, steps: &str, options: &str) -> (String, Vec<Value>) {
        self.write("own.yaml", &format!("title: A title\nsubject: {subject}\nmqtt: 3.1.1\n{steps}"));
        let output = self.expect(1, &format!("run own.yaml --out out {options}"));
        let mut report: Value = serde_json::from_str(&self.read("out/report.json")).unwrap();
        (output, serde_json::from_value(report["faults"].take()).unwrap())
    }
}

const SOON: &str = "checks: promise p, within: 50ms, grace: 50ms";

#[rstest]
#[case::lost(
    "broker",
    "{ cam: connect }, { cam: { receive: { topic: a } }, SOON }",
    "The broker did not deliver a message.",
    json!(["conforming-peer", "lost-message"]),
    "> due by now: PUBLISH"
)]
#[case::after_a_bad_packet(
    "broker",
    "{ cam: connect }, { cam: { send: { pingreq: { flags: 1 } } } }, { cam: { expect: pingresp }, SOON }",
    "The broker closed the connection in place of answering a PINGREQ with PINGRESP after a bad PINGREQ (wrong header flags).",
    json!(["misbehaving-peer", null]),
    "^^ header"
)]
#[case::closes_code(
    "broker",
    "{ cam: open }, { cam: { send: { connect: { level: 9 } } } }, { cam: { expect: close }, as: end },
     { assert: { end.code: 5 }, checks: promise p }",
    "The broker closed with code 0x01 (",
    json!(["misbehaving-peer", null]),
    "seen | reason code: 1"
)]
#[case::own_value(
    "broker",
    "{ cam: connect }, { let: { flying: 3 } }, { assert: { flying: { max: 2 } }, checks: promise p }",
    "The broker did not live up to “A title”: it came to 3, where at most 2 was due.",
    json!(["conforming-peer", null]),
    "seen | value: 3"
)]
#[case::expression(
    "broker",
    "{ cam: connect, as: ack }, { let: { least: 2 } }, { assert: \"$(ack.code > least or 'least' == 'x')\", checks: promise p }",
    "The broker did not live up to “A title”.",
    json!(["conforming-peer", null]),
    "it is false: ack.code is 0, least is 2\n"
)]
#[case::told(
    "device",
    "{ device: online }, { broker: { publish: { topic: $device.topic, payload: hi } } },
     { device: { expect: message }, as: told }, { assert: { told.type: lost }, checks: promise p }",
    "The device handed the application a message that it should have withheld.",
    json!(["conforming-peer", null]),
    "> application is told: message topic="
)]
#[case::bad_argument(
    "device",
    "{ device: online }, { device: { publish: { topic: a/# } }, invalid: true }, { broker: { expect: pubrel }, SOON }",
    "The device did not send the PUBREL that was due, when the application gave `publish` a bad argument",
    json!(["bad-argument", null]),
    "application is told: error"
)]
#[case::link_fault(
    "device",
    "{ device: online }, { broker: reset }, { device: { expect: message }, SOON }",
    "The device did not hand a message to the application after the broker reset the connection",
    json!(["conforming-peer", "lost-message"]),
    "broker → device: resets (RST)"
)]
fn a_finding_says_what_the_subject_did_and_what_it_takes(
    #[case] subject: &str,
    #[case] steps: &str,
    #[case] sentence: &str,
    #[case] labels: Value,
    #[case] detail: &str,
) {
    let desk = Desk::new();
    let (output, faults) = desk.faults(subject, &format!("steps: [{}]", steps.replace("SOON", SOON)), "");
    assert_says(&output, &format!("fail[promise p]: {sentence}"));
    assert_eq!(json!([faults[0]["provocation"], faults[0]["harm"]]), labels, "{output}");
    assert_says(&output, "scenario | A title");
    assert_says(&output, detail);
    // Only the step itself may show the scenario's names.
    for file in ["out/summary.md", "out/junit.xml"] {
        let text = desk.read(file);
        assert_says(&text, sentence);
        let prose = Vec::from_iter(text.lines().filter(|line| !line.contains("assert:")));
        assert!(
            !["end.code", "told.type", "flying"].iter().any(|name| prose.concat().contains(name)),
            "{text}"
        );
    }
    desk.expect(1, "report out --customer --out customer");
    let abridged: Value = serde_json::from_str(&desk.read("customer/report.json")).unwrap();
    assert_eq!(abridged["faults"][0]["provocation"], labels[0]);
}

#[test]
fn a_lost_message_leads_and_a_misbehaving_peer_comes_last() {
    let steps = format!(
        "matrix: {{ n: 1..6 }}\nsteps:
  - cam: connect
  - {{ cam: {{ send: {{ pingreq: {{ flags: 1 }} }} }}, when: $(n <= 3) }}
  - {{ cam: {{ expect: puback }}, when: $(n <= 5), {SOON} }}
  - {{ cam: {{ expect: publish }}, {SOON} }}"
    );
    let desk = Desk::new();
    let (_, faults) = desk.faults("broker", &steps, "");
    let order =
        faults.iter().map(|it| json!([it["harm"], it["provocation"], it["cases"].as_array().unwrap().len()]));
    assert_eq!(
        Value::from_iter(order),
        json!([
            ["lost-message", "conforming-peer", 1],
            [null, "conforming-peer", 2],
            [null, "misbehaving-peer", 3]
        ])
    );
    assert_says(
        &desk.read("out/summary.md"),
        "1. The broker did not deliver a message. (**lost message**, conforming peer",
    );
}

#[test]
fn one_wrong_bit_is_one_fault_under_any_rule_and_in_both_versions() {
    let desk = Desk::new();
    let scenario = desk.read("status.yaml").replace("mqtt: 3.1.1\n", "");
    desk.write("status.yaml", &scenario.replace("retained-status", "retained-at-$qos"));
    let output = desk.run(1, "RETAIN=false", "");
    assert_eq!(output.matches("fail[").count(), 1, "{output}");
    for row in [
        "4 cases |",
        "also fails | promise retained-at-1",
        "in 5 | promise retained-at-0, promise retained-at-1",
    ] {
        assert_says(&output, row);
    }
}

#[test]
fn a_packet_that_never_ends_is_shown() {
    let url = scripted_broker(|packet, stream| match packet.message() {
        Some((topic, _)) if topic == "poison" => stream.write_all(b"\x40\x04\x00\x01").is_ok(),
        _ => answer_ping(packet, stream),
    });
    let steps = "steps: [{ cam: connect }, { cam: { send: { publish: { topic: poison } } } },
                 { cam: { expect: puback }, checks: promise p, within: 500ms, grace: 500ms }]";
    let (output, faults) = Desk::new().faults("broker", steps, &format!("--broker {url}"));
    assert_says(&output, "The broker sent 4 bytes that begin like a PUBACK, but make no whole packet.");
    assert_says(&output, "0000  40 04 00 01");
    assert_eq!(faults[0]["harm"], "corrupted-packet");
}

#[test]
fn a_broker_that_a_case_killed_has_crashed_and_shows_its_last_output() {
    let desk = Desk::new();
    // One message ends the broker's process, by way of this file, and the next takes its port away for a while.
    let grave = desk.path("dead");
    let behind = scripted_broker(move |packet, stream| {
        if packet.message().is_some_and(|(topic, _)| topic == "last") {
            std::fs::write(&grave, "").unwrap();
        }
        answer_ping(packet, stream)
    });
    let front = SocketAddr::from(([127, 0, 0, 1], free_ports::<1>()[0]));
    let back_after = Some(Duration::from_secs(2));
    let mortal = Conditions { poison: Some(b"poison"), closes: true, back_after, ..Conditions::default() };
    link(front, behind.strip_prefix("mqtt://").unwrap().parse().unwrap(), mortal);
    let url = format!("mqtt://{front}");
    let process =
        "rm -f dead; until [ -e dead ]; do sleep 0.05; done; echo assertion failed at line 7; exit 134";
    let rig = json!({ "format": 1, "broker": { "url": url, "start": { "run": ["sh", "-c", process] } } });
    desk.write("mortal.yaml", &rig.to_string());
    let steps = "steps: [{ cam: connect }, { cam: { publish: { topic: last } } }, { cam: ping },
                 { cam: { publish: { topic: poison } } }, { cam: ping, checks: promise p }]";
    let (output, faults) = desk.faults("broker", steps, "--rig mortal.yaml --time-scale 4");
    assert_eq!(json!([faults[0]["sentence"], faults[0]["harm"]]), json!(["The broker crashed.", "crash"]));
    for text in ["output: assertion failed at line 7", "(exit status: 134)", "PUBLISH topic=\"poison\""] {
        assert_says(&output, text);
    }
}
