//! `explore`, from the command line to the files that it writes; and the step that it added to the language.

use std::fs;
use std::path::PathBuf;

use rstest::rstest;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::confirming::tampered_broker;
use crate::program::{Run, mqtt_hil, run};
use crate::wiring::file;

fn explore(args: &[&str]) -> Run {
    Run::of(mqtt_hil().arg("explore").args(args))
}

fn index(search: &Run) -> Value {
    serde_json::from_slice(&fs::read(search.out.path().join("explore.json")).unwrap()).unwrap()
}

fn files(search: &Run, folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(search.out.path().join(folder)).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn the_built_in_subjects_give_no_finding_and_a_seed_repeats_its_sessions() {
    let [first, again] = [(); 2].map(|()| explore(&["--seed", "1", "--sessions", "12"]));
    assert!(first.status == 0 && files(&first, "found").is_empty(), "{first}");
    assert!(first.output.contains("pairs of moves"), "{first}");
    let digests = |search: &Run| [0, 1].map(|at| index(search)["searched"][at]["digest"].as_u64().unwrap());
    assert_eq!(digests(&first), digests(&again));
    assert_eq!(index(&first)["searched"][1]["sessions"], 12);
}

#[test]
fn a_waiting_message_that_the_device_declines_for_its_memory_is_not_owed() {
    let options = ["--device", "virtual:camera", "--mqtt", "5", "--seed", "1", "--sessions", "1"];
    let earlier = explore(&options);
    let held = "publish hold=1";
    let moves = ["publish aliases=1 hold=1 quota=2", held, "publish hold=1 length=9", held, "acknowledge"];
    let session = json!({ "mqtt": "5", "moves": moves });
    let entry = json!({ "file": "", "role": "device", "steps": 0, "seconds": 0, "session": session });
    file(&earlier.out, "explore.json", &json!({ "found": [entry] }).to_string());
    let search = explore(&[&options[..], &["--baseline", earlier.out.path().to_str().unwrap()]].concat());
    assert!(search.status == 0 && search.output.contains("for lack of memory"), "{search}");
}

#[test]
fn the_time_limit_is_a_normal_end() {
    let search = explore(&["--device", "virtual:camera", "--mqtt", "5", "--time-limit", "1s"]);
    assert_eq!(search.status, 0, "{search}");
}

#[test]
fn a_fault_is_one_scenario_and_no_longer_counts_once_it_is_known() {
    // It sends again without DUP.
    let (_broker, url) = tampered_broker(|frame, _| {
        let first = if frame[0] >> 4 == 3 { frame[0] & !0x08 } else { frame[0] };
        Some([&[first], &frame[1..]].concat())
    });
    let search = |more: &[&str]| explore(&[&["--broker", &url, "--mqtt", "3.1.1"], more].concat());
    let first = search(&["--seed", "1", "--sessions", "80"]);
    let [scenario] = &files(&first, "found")[..] else { panic!("{first}") };
    let (text, scenario) = (fs::read_to_string(scenario).unwrap(), scenario.to_str().unwrap());
    assert!(first.status == 1 && text.contains("checks: MQTT-3.3.1-1"), "{first}\n{text}");
    assert_eq!([run(&[scenario, "--broker", &url]).status, run(&[scenario]).status], [1, 0], "{text}");

    let baseline = first.out.path().to_str().unwrap();
    let later = search(&["--seed", "2", "--sessions", "1", "--baseline", baseline]);
    assert_eq!(
        (later.status, files(&later, "found").len(), files(&later, "known").len()),
        (0, 0, 1),
        "{later}"
    );

    let folder = TempDir::new().unwrap();
    let waiver =
        "- { symptom: PUBLISH with another dup, rules: [MQTT-3.3.1-1], reason: known, cases: [another] }";
    let waivers = file(&folder, "waivers.yaml", waiver);
    let session = text.split_once("in session ").unwrap().1.split_once(':').unwrap().0;
    let waived = search(&["--seed", "1", "--sessions", session, "--waivers", &waivers]);
    assert_eq!((waived.status, files(&waived, "known").len()), (0, 1), "{waived}");
}

#[test]
fn a_search_removes_its_own_old_scenarios_and_no_others() {
    let out = TempDir::new().unwrap();
    let [old, mine] = ["old.yaml", "mine.yaml"].map(|name| out.path().join("found").join(name));
    fs::create_dir(out.path().join("found")).unwrap();
    fs::write(&old, "# Found by mqtt-hil explore --seed 1\n").unwrap();
    fs::write(&mine, "title: mine\n").unwrap();
    let search =
        mqtt_hil().args(["explore", "--role", "broker", "--sessions", "1", "--out"]).arg(out.path()).output();
    assert!(search.unwrap().status.success());
    assert_eq!([old.exists(), mine.exists()], [false, true]);
}

#[rstest]
#[case("[{ payload: a }, { payload: b }]", None)]
#[case("{ all_of: [{ payload: b }, { payload: a }] }", None)]
#[case("{ all_of: [{ payload: b }], perhaps: [{ payload: a }, { payload: c }] }", None)]
#[case("[{ payload: b }, { payload: a }]", Some("message-field:payload"))]
#[case("[{ payload: a }]", Some("unwanted-message"))]
#[case("[{ payload: a }, { payload: b }, { payload: c }]", Some("no-message"))]
fn messages_are_all_that_the_application_is_handed(#[case] expected: &str, #[case] symptom: Option<&str>) {
    let folder = TempDir::new().unwrap();
    let text = format!(
        "title: t\nsubject: device\nmqtt: 5\nsteps:\n  - device: online\n  - for: {{ payload: [a, b] }}\n    steps:\n      \
         - broker: {{ publish: {{ topic: $device.topic, payload: $payload, qos: 1 }} }}\n  \
         - device: {{ expect: {{ messages: {expected} }} }}\n    within: 100ms\n    checks: promise p\n"
    );
    let played = run(&[&file(&folder, "messages.yaml", &text)]);
    assert_eq!(played.report()["cases"][0]["findings"][0]["symptom_id"].as_str(), symptom, "{played}");
    assert_eq!(played.status, i32::from(symptom.is_some()), "{played}");
}
