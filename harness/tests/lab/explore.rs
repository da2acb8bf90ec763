//! `explore` on a sample of the planted bugs, on shipped firmware, and on Mosquitto.

#[path = "../../../fixtures/bugs/src/patch.rs"]
#[expect(dead_code, reason = "the program that plants them uses the rest")]
mod patch;

use std::fs;

use rstest::rstest;
use tempfile::TempDir;

use crate::support::{Mosquitto, Run, mqtt_hil, repo, run};

const SOUND: &str = "fixtures/rigs/micropython.yaml";

fn explore(args: &[&str]) -> Run {
    Run::of(mqtt_hil().args(["explore", "--seed", "1"]).args(args))
}

fn found(search: &Run) -> String {
    search.out.path().join("found").to_str().unwrap().to_owned()
}

#[rstest]
#[case("newest-qos2-id-only")]
#[case("will-only-once")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_bug_in_mqtt_py_becomes_a_short_scenario_that_passes_without_it(#[case] name: &str) {
    let bugs = patch::parse(include_str!("../../../fixtures/bugs/mqtt-py.bugs"));
    let (bug, folder) = (bugs.iter().find(|bug| bug.name == name).unwrap(), TempDir::new().unwrap());
    let source = fs::read_to_string(repo("firmware/micropython/mqtt.py")).unwrap();
    let source = bug.edits.iter().fold(source, |source, edit| edit.apply(bug, &source));
    fs::write(folder.path().join("mqtt.py"), source).unwrap();
    let rig = fs::read_to_string(repo(SOUND)).unwrap().replace("../../firmware/micropython/", "");
    let (rig, path) =
        (rig.replace("../lab", repo("fixtures/lab").to_str().unwrap()), folder.path().join("rig.yaml"));
    fs::write(&path, rig).unwrap();

    let search = explore(&["--rig", path.to_str().unwrap(), "--sessions", "40"]);
    assert_eq!(search.status, 1, "{search}");
    let index: serde_json::Value =
        serde_json::from_slice(&fs::read(search.out.path().join("explore.json")).unwrap()).unwrap();
    assert!(index["found"][0]["steps"].as_u64().unwrap() <= 15, "{search}");
    for (rig, status) in [(path.to_str().unwrap(), 1), (SOUND, 0)] {
        let replay = run(&[&found(&search), "--rig", rig]);
        assert_eq!(replay.status, status, "{replay}");
    }
}

#[rstest]
#[case(SOUND, "30")]
#[case("fixtures/rigs/micropython-release.yaml", "3")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn sound_firmware_gives_no_finding(#[case] rig: &str, #[case] sessions: &str) {
    let search = explore(&["--rig", rig, "--sessions", sessions]);
    assert_eq!(search.status, 0, "{search}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn what_it_finds_in_mosquitto_passes_on_the_reference_broker() {
    let mosquitto = Mosquitto::start();
    let search = explore(&["--broker", &mosquitto.url, "--mqtt", "3.1.1", "--sessions", "40"]);
    assert_eq!(search.status, 1, "{search}");
    let replay = run(&[&found(&search)]);
    assert_eq!(replay.status, 0, "{replay}");
}
