//! `check` on the capture of a run: what it says of a part, and the scenarios that it prints.

use std::fs;
use std::path::PathBuf;

use rstest::rstest;
use tempfile::TempDir;

use crate::confirming::tampered_broker;
use crate::program::{Run, mqtt_hil, run};

/// The camera's is the second connection.
const FIELD: &str = "
title: A day in the field
subject: broker
steps:
  - panel: connect
  - panel: { publish: { topic: $ns/config, payload: day, qos: 1, retain: true } }
  - cam: { connect: { user: cam, password: hunter22, keepalive: 60, will: { topic: $ns/status, payload: gone } } }
  - cam: { subscribe: { filter: $ns/config, qos: 1 } }
  - cam: { receive: { topic: $ns/config } }
  - cam: { subscribe: { filter: $ns/command, qos: 1 } }
  - cam: { publish: { topic: $ns/login, payload: 'key is hunter22', qos: 1 } }
  - panel: { publish: { topic: $ns/command, payload: snap, qos: 1 } }
  - cam: { receive: { topic: $ns/command } }
    checks: promise delivery
  - cam: ping
  - cam: disconnect
";

fn captured(folder: &TempDir, options: &[&str]) -> PathBuf {
    let [scenario, capture] = ["field.yaml", "field.pcapng"].map(|name| folder.path().join(name));
    fs::write(&scenario, FIELD).unwrap();
    let ran = run(&[&[scenario.to_str().unwrap(), "--show-secrets"], options].concat());
    assert!(ran.status <= 1, "{ran}");
    fs::copy(ran.out.path().join("capture.pcapng"), &capture).unwrap();
    capture
}

#[test]
fn a_part_never_gets_a_bare_pass() {
    let folder = TempDir::new().unwrap();
    let capture = captured(&folder, &["--mqtt", "5"]);
    let whole = Run::of(mqtt_hil().arg("check").arg(&capture));
    assert_eq!((whole.status, &whole.report()["outcome"]), (0, &"passed".into()), "{whole}");

    let bytes = fs::read(&capture).unwrap();
    fs::write(&capture, &bytes[..bytes.len() / 8 * 4 + 1]).unwrap();
    let part = Run::of(mqtt_hil().arg("check").arg(&capture));
    assert_eq!((part.status, &part.report()["outcome"]), (0, &"passed-in-part".into()), "{part}");
    let packets = format!("{} packets", part.report()["runs"][0]["extent"]["packets"]);
    for text in [&part.output, &fs::read_to_string(part.out.path().join("summary.md")).unwrap()] {
        assert!(["Passed in part", &packets, "cut off"].iter().all(|words| text.contains(words)), "{text}");
    }
}

/// The path of the file, and what it holds.
fn camera_as_scenario(folder: &TempDir, run_options: &[&str], options: &[&str]) -> (String, String) {
    let mut check = mqtt_hil();
    check.arg("check").arg(captured(folder, run_options)).args(["--scenario", "2"]).args(options);
    let scenarios = String::from_utf8(check.output().unwrap().stdout).unwrap();
    let file = folder.path().join("again.yaml");
    fs::write(&file, &scenarios).unwrap();
    (file.to_str().unwrap().into(), scenarios)
}

#[rstest]
fn a_connection_plays_either_side_again_and_keeps_its_secrets(#[values("3.1.1", "5")] version: &str) {
    let folder = TempDir::new().unwrap();
    let (file, scenarios) = camera_as_scenario(&folder, &["--mqtt", version], &[]);
    assert!(scenarios.contains("key is ") && !scenarios.contains("hunter22"), "{scenarios}");
    let ran = run(&[&file]);
    assert_eq!((ran.status, ran.cases("pass").len()), (0, 2), "{scenarios}\n{ran}");
}

#[test]
fn the_scenario_fails_until_the_captured_fault_is_mended() {
    // A first delivery, marked as a resend.
    let (_broker, url) = tampered_broker(|frame, _| {
        let dup = if frame[0] == 0x32 && frame.ends_with(b"snap") { 0x08 } else { 0 };
        Some([&[frame[0] | dup], &frame[1..]].concat())
    });
    let folder = TempDir::new().unwrap();
    let (file, scenario) =
        camera_as_scenario(&folder, &["--mqtt", "3.1.1", "--broker", &url], &["--play", "client"]);
    let faulty = run(&[&file, "--broker", &url, "--disturbing"]);
    assert!(faulty.statements("3.1.1", "fail").contains("MQTT-3.3.1-3"), "{scenario}\n{faulty}");
    let mended = run(&[&file]);
    assert_eq!((mended.status, mended.cases("pass").len()), (0, 1), "{scenario}\n{mended}");
}

#[rstest]
#[case(&["check", "Cargo.toml", "--keylog", "Cargo.toml"], "holds no TLS secret")]
#[case(&["watch", "--listen", "mqtts://127.0.0.1:0"], "needs a certificate")]
#[case(&["watch", "--listen", "quic://127.0.0.1:0"], "the scheme is")]
fn a_mistake_is_named(#[case] arguments: &[&str], #[case] words: &str) {
    let refused = Run::of(mqtt_hil().args(arguments));
    assert!(refused.status == 2 && refused.output.contains(words), "{refused}");
}
