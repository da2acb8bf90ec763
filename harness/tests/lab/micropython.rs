//! Whole runs on a MicroPython stand-in, through a serial port.

use std::fs;
use std::process::Command;

use rstest::rstest;
use tempfile::TempDir;

use crate::support::{Mosquitto, Peer, Run, StandIn, free_ports, mqtt_hil, repo, run};

const PUBLISH: &str = "
title: It publishes $payload
subject: device
mqtt: 3.1.1
matrix: { payload: [before, hang, later] }
steps:
  - device: online
  - device: { publish: { topic: $ns/a, payload: $payload } }
  - broker: { expect: { publish: { payload: $payload } } }
    checks: section 3.3.3
";

/// Runs `PUBLISH` on the board.
fn publish(board: &StandIn, args: &[&str], env: &[(&str, &str)]) -> Run {
    let folder = TempDir::new().unwrap();
    let scenario = folder.path().join("publish.yaml");
    fs::write(&scenario, PUBLISH).unwrap();
    let device = format!("openmv:{}", board.port);
    Run::of(
        mqtt_hil().arg("run").arg(scenario).args(["--device", &device]).args(args).envs(env.iter().copied()),
    )
}

fn with_drop_in() -> StandIn {
    StandIn::start(&[&repo("firmware/micropython")])
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_drop_in_passes_the_whole_suite() {
    let board = with_drop_in();
    let run = run(&["--device", &format!("openmv:{}", board.port), "--time-scale", "2"]);
    assert!(run.status == 0 && run.cases("warn").is_empty(), "{run}");
    assert!(run.cases("pass").len() >= 300, "{run}");
    assert!(run.statements("3.1.1", "pass").contains("MQTT-4.4.0-1"), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_drop_in_passes_the_core_families_in_front_of_mosquitto() {
    let broker = Mosquitto::start();
    let rig = "fixtures/rigs/micropython-four.yaml";
    let run = run(&["--rig", rig, "--broker", &broker.url, "--tag", "core", "--time-scale", "2"]);
    assert_eq!(run.status, 0, "{run}");
    assert!(run.cases("pass").iter().any(|case| case.contains("/will/")), "{run}");
}

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_asyncio_application_passes_with_no_agent(#[values("release", "release-tls")] rig: &str) {
    let run = run(&["--rig", &format!("fixtures/rigs/micropython-{rig}.yaml"), "--time-scale", "2"]);
    assert_eq!(run.status, 0, "{run}");
    assert!(run.cases("pass").len() >= 50, "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_call_that_hangs_fails_only_its_case() {
    let files = TempDir::new().unwrap();
    let source = fs::read_to_string(repo("firmware/micropython/mqtt.py")).unwrap();
    let fault = "
_publish = MQTTClient.publish
def _hanging(self, topic, msg, **options):
    while msg == b'hang':
        sleep_ms(10)
    _publish(self, topic, msg, **options)
MQTTClient.publish = _hanging
";
    fs::write(files.path().join("mqtt.py"), source + fault).unwrap();
    let run = publish(&StandIn::start(&[files.path()]), &[], &[]);
    assert_eq!((run.status, run.cases("pass").len()), (1, 2), "{run}");
    assert!(run.cases("fail").first().unwrap().ends_with("payload=hang"), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_board_dials_the_advertised_address_and_the_run_stops_if_that_leads_nowhere() {
    let board = with_drop_in();
    let [port] = free_ports();
    let listen = format!("127.0.0.2:{port}");
    let args = ["--listen", &listen, "--advertise", "127.0.0.1"];

    let blocked = publish(&board, &args, &[]);
    assert!(blocked.status == 3 && blocked.output.contains("--advertise"), "{blocked}");

    // What a router or a container's published port does.
    let from = format!("TCP-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork");
    let mut router =
        Peer::start(Command::new("socat").args(["-lf/dev/null", &from, &format!("TCP:{listen}")]));
    router.wait_for_port(port);
    let routed = publish(&board, &args, &[]);
    assert_eq!((routed.status, routed.cases("pass").len()), (0, 3), "{routed}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn wifi_credentials_come_from_the_environment_and_reach_no_output() {
    let board = StandIn::start(&[&repo("fixtures/lab/stand-in/openmv"), &repo("firmware/micropython")]);
    assert_eq!(publish(&board, &[], &[]).status, 3);

    let key = "a\\\"b'c\x04);raise SystemExit#";
    let run = publish(&board, &[], &[("MQTT_HIL_WIFI_SSID", "Café 'guest'"), ("MQTT_HIL_WIFI_KEY", key)]);
    assert_eq!(run.status, 0, "{run}");
    let report = run.report().to_string();
    assert!(report.contains("0.0.0-stand-in") && report.contains("mqtt.py"), "{report}");
    assert!(!report.contains("SystemExit") && !run.output.contains("SystemExit"));
}
