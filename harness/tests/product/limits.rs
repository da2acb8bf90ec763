//! What a subject takes, told by flags and by the rig.

use rstest::rstest;
use tempfile::TempDir;

use crate::program::{free_ports, run};
use crate::wiring::{broker_process, file};

const SCENARIO: &str = "\
title: t
subject: broker
mqtt: 3.1.1
matrix:
  message:
    plain: { topic: $ns/a }
    qos2: { topic: $ns/a, qos: 2 }
    large: { topic: $ns/a, payload: { pattern: 101 } }
    fixed: { topic: a/b }
steps:
  - cam: open
  - cam: { send: { connect: { client_id: $(ns)cam } } }
    as: sent
  - assert: { sent.keepalive: 30, sent.client_id: $(ns.name)cam, ns: tenant/$ns.name }
    checks: promise the rig is followed
  - cam: { expect: connack }
  - cam: { publish: $message }
";

#[rstest]
fn flags_and_the_rig_adapt_the_defaults_and_skip_the_rest(#[values(false, true)] by_rig: bool) {
    let (folder, (_broker, port)) = (TempDir::new().unwrap(), broker_process(&[]));
    let (scenario, url) = (file(&folder, "s.yaml", SCENARIO), format!("mqtt://127.0.0.1:{port}"));
    let limits = "{ keepalive: 30, topic_prefix: tenant, max_payload: 100 }";
    let rig = file(
        &folder,
        "r.yaml",
        &format!("format: 1\nbroker: {{ url: '{url}', lacks: [qos2], limits: {limits} }}"),
    );
    let flags =
        ["--broker", &url, "--keepalive=30", "--topic-prefix=tenant/", "--lacks=qos2", "--max-payload=100"];
    let subject = if by_rig { vec!["--rig", &rig] } else { flags.to_vec() };
    let run = run(&[vec![&*scenario], subject].concat());
    assert_eq!(Vec::from_iter(run.cases("pass")), ["s@3.1.1,message=plain"], "{run}");
    assert_eq!((run.status, run.cases("skipped").len()), (0, 3), "{run}");
    assert!(run.output.contains("topics under tenant/; no qos2; payloads of up to 100 bytes"), "{run}");
}

#[test]
fn a_device_keeps_to_them_too() {
    let run = run(&[
        "--device",
        "virtual:camera",
        "--case",
        "device/tour",
        "--topic-prefix",
        "site/7",
        "--lacks",
        "will",
    ]);
    assert!(run.status == 0 && !run.cases("pass").is_empty(), "{run}");
    assert!(run.report().to_string().contains(&hex::encode("site/7/h")), "{run}");
}

#[rstest]
#[case("--topic-prefix=tenant/#", "write `tenant/`")]
#[case("--lacks=retain,QoS-2", "did you mean `qos2`?")]
#[case("--max-payload=0", "cannot be 0")]
fn a_limit_that_cannot_be_meant_is_refused(#[case] option: &str, #[case] says: &str) {
    let [port] = free_ports();
    let run = run(&["--broker", &format!("mqtt://127.0.0.1:{port}"), "--case", "broker/tour", option]);
    assert!(run.status == 2 && run.output.contains(says), "{run}");
}
