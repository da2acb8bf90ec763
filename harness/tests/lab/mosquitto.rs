//! A real broker that the harness did not start, over each transport.

use std::collections::BTreeSet;

use rstest::rstest;

use crate::support::{Mosquitto, run};

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_four_families_give_the_same_verdicts_plain_and_over_tls(#[values(false, true)] tls: bool) {
    let broker = Mosquitto::start();
    let ca = broker.ca.to_str().unwrap();
    let subject: &[&str] =
        if tls { &["--broker", &broker.tls_url, "--ca", ca] } else { &["--broker", &broker.url] };
    let run = run(&[subject, &["--tag", "connect-flags,dup-retry,will,retained"]].concat());
    assert_eq!(run.status, 1, "{run}");
    assert!(run.cases("inconclusive").is_empty() && run.cases("pass").len() > 600, "{run}");
    // reports/mosquitto.md explains these.
    let failed = |mqtt| Vec::from_iter(run.statements(mqtt, "fail"));
    assert_eq!(failed("3.1.1"), ["MQTT-3.1.2-8"], "{run}");
    assert_eq!(failed("5"), ["MQTT-3.1.2-8", "MQTT-3.14.2-1"], "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_tour_gives_the_same_verdicts_over_websocket() {
    let broker = Mosquitto::start();
    let passed = |url| -> BTreeSet<String> { run(&["--broker", url, "--tag", "tour"]).cases("pass") };
    let plain = passed(&broker.url);
    assert!(plain.len() >= 10);
    assert_eq!(passed(&broker.websocket_url), plain);
}
