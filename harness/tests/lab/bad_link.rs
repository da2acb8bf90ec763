//! mqtt.py over links that lose, delay and stall, in a network namespace of the test's own, and under a harness
//! that is paused.

use std::process::Command;

use rstest::rstest;

use crate::support::{Run, repo};

const KEEPALIVE: &str = "scenarios/device/3.12-ping";
const RIG: &str = "fixtures/rigs/micropython-four.yaml";

fn run_over(faults: &str, selection: &[&str]) -> Run {
    let mut command = Command::new(repo("fixtures/lab/lossy-link"));
    command.current_dir(repo("")).args(faults.split(' ')).args(["--", env!("CARGO_BIN_EXE_mqtt-hil"), "run"]);
    Run::of(command.args(["--rig", RIG, "--listen", "192.0.2.1", "--advertise", "192.0.2.2"]).args(selection))
}

fn assert_nothing_is_blamed(run: &Run) {
    assert!(run.cases("fail").is_empty() && run.cases("inconclusive").is_empty(), "{run}");
    assert!(run.cases("pass").len() >= 3, "{run}");
}

#[rstest]
#[case::loss_and_jitter("--loss 5 --jitter 300")]
#[case::stalls("--stall 2 --every 13")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_bad_link_fails_no_keepalive_case(#[case] faults: &str) {
    assert_nothing_is_blamed(&run_over(faults, &[KEEPALIVE, "--retries", "2"]));
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_slow_link_is_waited_for_while_it_moves() {
    let folder = tempfile::TempDir::new().unwrap();
    let scenario = folder.path().join("slow.yaml");
    let steps = "device: online, device: { publish: { topic: a, payload: { pattern: 100000 } } }, \
                 { broker: { expect: publish }, checks: promise arrives }";
    std::fs::write(&scenario, format!("{{ title: slow, subject: device, steps: [{steps}] }}")).unwrap();
    let run = run_over("--rate 80", &[scenario.to_str().unwrap()]);
    assert!(run.status == 0, "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_paused_harness_fails_no_keepalive_case() {
    let script = r#""$0" "$@" & sleep 3; kill -STOP $!; sleep 2; kill -CONT $!; wait $!"#;
    let mut command = Command::new("sh");
    command.current_dir(repo("")).args(["-c", script, env!("CARGO_BIN_EXE_mqtt-hil")]);
    let run = Run::of(command.args(["run", "--rig", RIG, KEEPALIVE]));
    assert_nothing_is_blamed(&run);
    assert_eq!(run.status, 0, "{run}");
}
