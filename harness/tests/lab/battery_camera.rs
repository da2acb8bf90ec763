//! The release gate on a battery camera whose client is paho-mqtt. fixtures/bench/release_gate.py has each release alone.

use std::{fs, thread};

use rstest::rstest;
use tempfile::TempDir;

use crate::support::{Run, mqtt_hil};

fn camera(habits: &str, release: &str, arguments: &[&str]) -> Run {
    let mut command = mqtt_hil();
    command.env("CAMERA_HABITS", habits).env("CAMERA_RELEASE", release);
    Run::of(command.args(["run", "--rig", "fixtures/rigs/battery-camera.yaml"]).args(arguments))
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_gate_names_six_regressions_of_a_sleeping_camera_and_lets_a_harmless_release_pass() {
    let cases = [
        "device/release/routine",
        "device/release/offline-queue",
        "device/release/reconnect/back-off",
        "device/tls/certificates@3.1.1,flaw=expired",
        "device/3.3-publish/receive/answers@3.1.1,qos=1",
    ];
    let selection = cases.map(|case| ["--case", case]).concat();
    let six = "no-certificate-check,qos-0,retain-lost,field-renamed,no-back-off,queue-reversed";
    let [baseline, harmless, worse] = thread::scope(|scope| {
        let selection = &selection;
        let runs = ["good", "harmless", six]
            .map(|release| scope.spawn(move || camera("sleeping", release, selection)));
        runs.map(|run| run.join().unwrap())
    });
    assert_eq!((baseline.status, baseline.cases("pass").len()), (0, cases.len()), "{baseline}");
    let compared_with = |new: &Run| {
        let mut diff = mqtt_hil();
        diff.arg("diff").args([baseline.out.path(), new.out.path()]).args(["--fail-on", "breaking,warnings"]);
        let done = diff.output().unwrap();
        (done.status.code(), String::from_utf8(done.stdout).unwrap())
    };
    let (status, said) = compared_with(&harmless);
    assert!(status == Some(0) && said.contains("has a new JSON field, `temperature`"), "{said}");
    let (status, said) = compared_with(&worse);
    assert_eq!(status, Some(1), "{said}");
    for words in [
        "it does not check the broker's certificate",
        "/motion is sent at QoS 0, down from QoS 1",
        "/battery/config is no longer retained",
        "is gone; it may have been renamed to `batt`",
        "it retries without a back-off",
        "the offline queue is sent out of order",
    ] {
        assert!(said.contains(words), "no {words:?} in {said}");
    }
}

#[rstest]
#[case::asleep("sleeping")]
#[case::after_a_reset("always-on")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn await_and_collect_see_across_reconnects(#[case] habits: &str) {
    let text = "title: t\nsubject: device\nmode: release\nmqtt: 3.1.1\nsteps:
  - device: online
  - broker: reset
  - broker: { await: { publish: { topic: cameras/+/telemetry } } }
  - wait: 1s
  - broker: { publish: { topic: cameras/porch-3fa9c1/command, payload: snap, qos: 1 } }
  - broker: { await: { publish: { topic: cameras/+/motion } } }
    checks: promise snap
  - broker: reset
  - device: publish
  - broker: { collect: { connect: {}, for: 3s } }
    as: returns
  - assert: { returns.length: { min: 1 } }
    checks: promise returns
";
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("across.yaml");
    fs::write(&file, text).unwrap();
    let run = camera(habits, "good", &[file.to_str().unwrap()]);
    assert_eq!((run.status, run.cases("pass").len()), (0, 1), "{run}");
}
