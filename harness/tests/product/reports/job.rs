//! What a CI job needs: one command for all scenarios, a baseline for combined runs, and outputs that lead with news.

use super::{Desk, assert_says};

#[test]
fn the_built_in_suite_and_a_teams_scenarios_run_together() {
    let desk = Desk::new();
    let both = "--with-suite --mqtt 3.1.1 --case status --case device/app/reconnect/resubscribe --out both";
    desk.run(0, "", both);
    let report = desk.report("both");
    let scenarios: Vec<_> = report.cases.iter().map(|case| case.scenario.as_str()).collect();
    assert_eq!(scenarios, ["device/app/reconnect/resubscribe", "status", "status"]);
    desk.expect(0, &report.repeat_command(&report.cases[0]).unwrap().replace("mqtt-hil ", ""));

    std::fs::create_dir_all(desk.path("scenarios/device/app")).unwrap();
    desk.write("scenarios/device/app/reconnect.yaml", &format!("name: resubscribe{}", super::STATUS));
    assert_says(&desk.expect(2, "list scenarios --with-suite"), "the built-in suite has a scenario");
}

#[test]
fn combined_runs_are_compared_whatever_their_folders_are_called() {
    let desk = Desk::new();
    desk.run(0, "", "--out whole");
    desk.run(0, "", "--out a --case status@3.1.1,qos=0");
    desk.run(0, "", "--out b --case status@3.1.1,qos=1");
    desk.run(1, "RETAIN=false", "--out bad --case status@3.1.1,qos=1");
    assert_says(&desk.expect(0, "report a b --out ab --baseline whole"), "2 cases compared");
    assert_says(&desk.expect(0, "diff ab whole"), "2 cases compared");
    let worse = desk.expect(1, "report bad a --out new --baseline ab");
    assert_says(&worse, "2 cases compared");
    assert_says(&worse, "1 new fault");
    // The same case twice, as on two boards.
    assert_says(&desk.expect(1, "report whole bad --out twice --baseline whole"), "3 cases compared");
    assert_says(&desk.expect(1, "diff ab a"), "not run: status@3.1.1,qos=1");
}

#[test]
fn with_a_baseline_the_summary_leads_with_news_and_junit_can_skip_what_is_known() {
    let desk = Desk::new();
    desk.run(0, "", "--out good");
    desk.run(1, "RETAIN=false", "--out bad --baseline good --junit-skip-known");
    let summary = desk.read("bad/summary.md");
    let places =
        ["Newly failing", "retain: 1 -> 0", "What was judged"].map(|text| summary.find(text).unwrap());
    assert!(places.is_sorted() && !summary.contains("Also in the baseline"), "{summary}");
    assert_eq!(desk.read("bad/junit.xml").matches("<skipped").count(), 0);

    desk.run(0, "RETAIN=false", "--out same --baseline bad");
    assert_eq!(desk.read("same/junit.xml").matches("<failure").count(), 2);
    desk.run(0, "RETAIN=false", "--out same --baseline bad --junit-skip-known");
    let (junit, summary) = (desk.read("same/junit.xml"), desk.read("same/summary.md"));
    assert_eq!(
        (junit.matches("<failure").count(), junit.matches("message=\"known: ").count()),
        (0, 2),
        "{junit}"
    );
    assert!(summary.contains("Also in the baseline") && !summary.contains("Newly failing"), "{summary}");
}
