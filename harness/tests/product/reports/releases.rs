//! Runs that are kept from release to release: with less evidence, and as a history.

use serde_json::Value;

use super::{Desk, assert_says};

#[test]
fn a_run_with_the_evidence_of_failures_only_still_serves_as_a_baseline() {
    let desk = Desk::new();
    desk.write("status.yaml", &desk.read("status.yaml").replace("$rig.retain", "$(qos == 0)"));
    desk.run(1, "", "--out whole");
    desk.run(1, "", "--out lean --evidence failures");
    let stored: Value = serde_json::from_str(&desk.read("lean/report.json")).unwrap();
    let has_timeline = |at: usize| !stored["cases"][at]["timeline"].as_array().unwrap().is_empty();
    assert_eq!([has_timeline(0), has_timeline(1)], [false, true]);
    let capture = desk.read("lean/capture.pcapng");
    assert_eq!(["qos=0", "qos=1"].map(|case| capture.contains(case)), [false, true]);

    assert_says(&desk.expect(0, "diff whole lean"), "No difference");
    let changed =
        desk.run(1, "PAYLOAD=ready", "--baseline lean --fail-on-bytes --evidence failures --verbose");
    assert_says(&changed, r#""online" -> "ready" in status@3.1.1,qos=0"#);
    desk.expect(1, "report lean --out again");
    assert_eq!(desk.report("again").statements, desk.report("whole").statements);
    assert_eq!(desk.read("again/report.json"), desk.read("lean/report.json"));

    desk.write("cut.json", &desk.read("lean/report.json").replace(r#""packed":"H4sI"#, r#""packed":""#));
    assert_says(&desk.expect(2, "diff cut.json whole"), "its `packed` field is damaged");
}

#[test]
fn a_history_names_the_release_of_each_change() {
    let desk = Desk::new();
    desk.run(0, "", "--out v1");
    desk.run(1, "RETAIN=false", "--out v2");
    desk.run(0, "", "--out v3");
    let output = desk.expect(0, "report v1 v2 v3 --history --out past");
    let changes = Vec::from_iter(output.lines().map(|line| line.split_once(" cam").map_or(line, |it| it.0)));
    assert_eq!(
        changes[..7],
        [
            "v1",
            "v2",
            "  new: The device sent a PUBLISH without its retain flag set.",
            "  pass → fail: promise retained-status",
            "v3",
            "  fixed: The device sent a PUBLISH without its retain flag set.",
            "  fail → pass: promise retained-status",
        ]
    );
    assert_says(&desk.read("past/history.html"), "report.html#case=status@3.1.1,qos=0");
    assert_says(
        &desk.expect(0, "report v2 v1 --history --out past"),
        "the run before is the later one at v1",
    );
}
