//! `run` as a user and a CI job meet it: exit status, selection, repetition and sharing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use mqtt_hil::wire::Kind;
use rstest::rstest;
use tempfile::TempDir;

use crate::bench::{self, Bench};
use crate::program::{Run, free_ports, mqtt_hil, run};
use crate::wiring::{answer_ping, file, scripted_broker};

const PING: &str = "title: Ping\nsubject: broker\nmqtt: 3.1.1\nsteps:\n  - cam: connect\n  - cam: ping\n    checks: MQTT-3.12.4-1\n";

fn verdicts(report: &serde_json::Value, list: &str) -> BTreeMap<String, String> {
    let key = |item: &serde_json::Value| format!("{} {} {}", item["id"], item["mqtt"], item["role"]);
    report[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| (key(item), item["verdict"].as_str().unwrap().to_owned()))
        .collect()
}

#[test]
fn with_no_subject_it_judges_its_own_broker_and_camera_from_an_empty_folder() {
    let empty = TempDir::new().unwrap();
    let run = Run::of(mqtt_hil().current_dir(&empty).args(["run", "--tag", "tour"]));
    assert_eq!(run.status, 0, "{run}");
    let report = run.report();
    assert_eq!(report["format"], 1);
    assert_eq!(verdicts(&report, "statements").len(), 2 * (141 + 251));
    for role in ["broker/", "device/"] {
        assert!(run.cases("pass").iter().any(|id| id.starts_with(role)), "{run}");
    }
}

#[rstest]
#[case::as_typed(PING.into())]
#[case::windows(format!("\u{feff}{}", PING.replace('\n', "\r\n")).into_bytes())]
#[case::utf16(format!("\u{feff}{PING}").encode_utf16().flat_map(u16::to_le_bytes).collect())]
#[case::with_markers(format!("---\n{PING}...\n").into_bytes())]
fn a_scenario_runs_however_it_was_saved(#[case] bytes: Vec<u8>) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("ping.yaml"), bytes).unwrap();
    let run = run(&[folder.path().to_str().unwrap()]);
    assert_eq!((run.status, run.cases("pass")), (0, ["ping@3.1.1".to_owned()].into()), "{run}");
}

#[test]
fn a_mistake_in_any_file_stops_the_run_before_it_begins() {
    let folder = TempDir::new().unwrap();
    file(&folder, "a.yaml", PING);
    file(&folder, "b.yaml", &PING.replace("cam: ping", "cam: pnig"));
    let run = run(&[folder.path().to_str().unwrap()]);
    assert_eq!(run.status, 2, "{run}");
    assert!(
        run.output.contains("b.yaml:6: unknown verb") && run.output.contains("did you mean `ping`?"),
        "{run}"
    );
    assert!(!run.out.path().join("report.json").exists());
}

#[rstest]
#[case(&["--tag", "smoek"], "did you mean `smoke`?")]
#[case(&["--case", "nothing/*"], "unknown case")]
#[case(&["--statement", "MQTT-9.9-9"], "unknown statement")]
#[case(&["--shard", "3/2"], "1/4 to 4/4")]
#[case(&["--broker", "localhost"], "mqtt://HOST")]
#[case(&["--device", "virtual:camera", "--role", "broker"], "no selected case is for this subject")]
fn a_bad_argument_is_named(#[case] arguments: &[&str], #[case] message: &str) {
    let run = run(arguments);
    assert!(run.status == 2 && run.output.contains(message), "{run}");
}

#[test]
fn a_broker_that_is_not_there_is_a_rig_fault() {
    let [port] = free_ports();
    let run = run(&["--broker", &format!("mqtt://127.0.0.1:{port}")]);
    assert!(run.status == 3 && run.output.contains("cannot reach"), "{run}");
    assert_eq!(run.report()["cases"], serde_json::json!([]));
}

#[test]
fn a_failed_set_up_judges_nothing_and_a_failed_check_shows_its_bytes() {
    let folder = TempDir::new().unwrap();
    let steps = "steps:\n  - cam: connect\n  - cam: { subscribe: $ns/a }\n  - cam: { publish: { topic: $ns/a, payload: one } }\n";
    let wrong = "  - cam: { receive: { payload: two } }\n";
    let checks = "    checks: MQTT-3.3.5-1\n";
    file(&folder, "check.yaml", &format!("title: t\nsubject: broker\nmqtt: 3.1.1\n{steps}{wrong}{checks}"));
    file(
        &folder,
        "setup.yaml",
        &format!(
            "title: t\nsubject: broker\nmqtt: 3.1.1\n{steps}{wrong}  - cam: ping\n    checks: MQTT-3.12.4-1\n"
        ),
    );
    let run = run(&[folder.path().to_str().unwrap()]);
    assert_eq!(run.status, 1, "{run}");
    assert_eq!(run.statements("3.1.1", "fail"), ["MQTT-3.3.5-1".to_owned()].into());
    assert_eq!(run.statements("3.1.1", "inconclusive"), ["MQTT-3.12.4-1".to_owned()].into());
    for shown in ["check.yaml:8", r#"payload: "two""#, r#"payload: "one""#, "6f 6e 65", "^^"] {
        assert!(run.output.contains(shown), "{shown} in {run}");
    }
    let again = crate::program::run(&[
        folder.path().to_str().unwrap(),
        "--rerun-failed",
        run.out.path().to_str().unwrap(),
        "--fail-fast",
        "-j1",
    ]);
    assert_eq!(again.report()["cases"].as_array().unwrap().len(), 1, "{again}");
}

#[test]
fn a_verdict_that_changes_on_repetition_is_flaky() {
    let folder = TempDir::new().unwrap();
    let publishes = AtomicUsize::new(0);
    let url = scripted_broker(move |packet, stream| match packet.kind {
        Kind::Publish => publishes.fetch_add(1, Ordering::SeqCst) != 1,
        _ => answer_ping(packet, stream),
    });
    let scenario = file(
        &folder,
        "p.yaml",
        &PING.replace("  - cam: ping", "  - cam: { publish: { topic: a } }\n  - cam: ping"),
    );
    let run = run(&[&scenario, "--broker", &url, "--repeat", "3"]);
    let case = &run.report()["cases"][0];
    assert_eq!(
        (run.status, &case["flaky"], &case["attempts"]),
        (1, &true.into(), &serde_json::json!(["pass", "fail", "pass"])),
        "{run}"
    );
}

#[test]
fn a_run_past_its_time_limit_keeps_what_it_has_and_is_not_green() {
    let folder = TempDir::new().unwrap();
    file(&folder, "quick.yaml", PING);
    file(&folder, "slow.yaml", &format!("{PING}  - wait: 1h\n"));
    let run = run(&[folder.path().to_str().unwrap(), "--time-limit", "5s"]);
    assert_eq!((run.status, run.cases("pass")), (1, ["quick@3.1.1".to_owned()].into()), "{run}");
}

#[test]
fn the_time_limit_ends_a_run_that_waits_for_a_frozen_broker() {
    let folder = TempDir::new().unwrap();
    let url = scripted_broker(|_, _| true);
    let text = "title: t\nsubject: broker\nmqtt: 3.1.1\nmatrix: { n: [1, 2] }\nsteps:\n  - cam: connect\n    checks: MQTT-3.2.0-1\n";
    let scenario = file(&folder, "c.yaml", text);
    let run = run(&[&scenario, "--broker", &url, "-j1", "--time-scale", "100", "--time-limit", "5s"]);
    assert!(run.output.contains("time limit"), "{run}");
    assert_eq!((run.status, run.cases("pass")), (1, ["c@3.1.1,n=1".to_owned()].into()), "{run}");
}

#[test]
fn merged_shards_equal_the_unsharded_run() {
    let selection = ["--tag", "tour,retained"];
    let shards = ["1/2", "2/2"].map(|shard| run(&[&selection[..], &["--shard", shard]].concat()));
    assert!(shards[0].cases("pass").is_disjoint(&shards[1].cases("pass")));
    let (whole, merged) =
        (run(&selection), Run::of(mqtt_hil().arg("merge").args(shards.iter().map(|shard| shard.out.path()))));
    assert_eq!((whole.status, merged.status), (0, 0), "{whole}\n{merged}");
    for list in ["cases", "statements"] {
        assert_eq!(verdicts(&merged.report(), list), verdicts(&whole.report(), list));
    }
}

#[test]
fn list_selects_by_statement_and_leaves_long_cases_out() {
    let list = |arguments: &[&str]| -> BTreeSet<String> {
        let output = mqtt_hil().arg("list").args(arguments).output().unwrap();
        String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
    };
    let (usual, long) = (list(&["--role", "device"]), list(&["--tag", "long"]));
    assert!(!long.is_empty() && long.is_disjoint(&usual));
    let resends = list(&["--role", "device", "--statement", "MQTT-4.4.0-1"]);
    assert!(
        resends.contains("device/release/resend/qos1@5,how=reset") && resends.len() < usual.len() / 4,
        "{resends:?}"
    );
}

#[test]
fn the_library_runs_a_users_scenario_and_names_what_failed() {
    let folder = TempDir::new().unwrap();
    let scenario =
        file(&folder, "mine.yaml", &format!("{PING}  - assert: $(1 == 2)\n    checks: promise arithmetic\n"));
    let results = mqtt_hil::Run::new(folder.path().join("out")).scenarios(scenario).execute().unwrap();
    assert_eq!(results.cases().collect::<Vec<_>>(), [("mine@3.1.1", mqtt_hil::Verdict::Fail)]);
    let panic =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| results.assert_passed())).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("Fail: mine@3.1.1"));
}

#[test]
fn each_kind_of_device_gets_a_report_of_its_own() {
    let folder = TempDir::new().unwrap();
    let rig = "format: 1\ndevices:\n  - { name: good, console: { virtual: camera } }\n  \
               - { name: dead, console: { serial: no-such-port }, boot_timeout: 1s }\n";
    let run = run(&["--rig", &file(&folder, "rig.yaml", rig), "--tag", "tour"]);
    assert_eq!(run.status, 3, "{run}");
    let outcome = |name: &str| {
        let json = fs::read(run.out.path().join(name).join("report.json")).unwrap();
        serde_json::from_slice::<serde_json::Value>(&json).unwrap()["outcome"].take()
    };
    assert_eq!(["good", "dead"].map(outcome), ["passed", "rig-fault"]);
}

#[rstest]
#[case::the_board_stays("reset", r#""text":"[mqtt-hil] sh: fuse blown""#)]
#[case::the_board_is_set_aside("off", "| [mqtt-hil] sh: fuse blown")]
fn a_rig_fault_keeps_what_was_logged_as_it_happened(#[case] order: &str, #[case] reported: &str) {
    let (bench, folder) = (Bench::new(), TempDir::new().unwrap());
    let settings = format!(
        "boot_timeout: 3s\ncommands:\n  trip: [sh, -c, 'sh control {order}; echo fuse blown; exit 1']"
    );
    let rig = bench::rig(bench.folder.path(), &[&bench], &settings);
    let text = "title: t\nsubject: device\nmqtt: 3.1.1\nsteps:\n  - run: trip\n  - device: online\n    checks: MQTT-3.1.0-1\n";
    let run = run(&[&file(&folder, "t.yaml", text), "--rig", rig.to_str().unwrap()]);
    assert_eq!(run.status, 3, "{run}");
    assert!(run.report().to_string().contains(reported), "{run}");
}
