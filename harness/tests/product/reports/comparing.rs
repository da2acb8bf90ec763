//! `diff`, `--baseline`, `waive` and requirements.

use super::{Desk, assert_says};

#[test]
fn masked_fields_make_no_difference_and_others_fail_only_when_asked() {
    let desk = Desk::new();
    desk.run(0, r#"'PAYLOAD={"uptime":9,"lens":"wide"}'"#, "--out a");
    desk.run(0, r#"'PAYLOAD={"uptime":1234,"lens":"wide"}'"#, "--out b");
    desk.run(0, r#"'PAYLOAD={"uptime":5,"lens":"tele"}'"#, "--out c");
    assert_eq!(desk.expect(0, "diff a b --fail-on-bytes"), "No difference. 2 cases compared.\n");
    assert_says(&desk.expect(0, "diff a c"), r#"PUBLISH "$ns/status" payload.lens: "wide" -> "tele""#);
    desk.expect(1, "diff a c --fail-on-bytes");
    desk.expect(0, "diff a c --fail-on-bytes --mask +/status=lens");
}

#[test]
fn a_baseline_fails_only_what_got_worse() {
    let desk = Desk::new();
    desk.run(0, "", "--out good");
    let worse = desk.run(1, "RETAIN=false", "--out bad --baseline good");
    assert_says(&worse, "Worse. 2 cases compared; 1 new fault, 1 change on the wire.");
    assert_says(&desk.read("bad/diff.md"), "retain: 1 -> 0");
    assert_says(&desk.run(0, "RETAIN=false", "--out same --baseline bad"), "No worse than the baseline");
    assert_says(&desk.expect(0, "diff bad good"), "1 fault fixed");

    let fewer = desk.run(1, "", "--out fewer --baseline good --case status@3.1.1,qos=0");
    assert_says(&fewer, "not run: status@3.1.1,qos=1");
    assert_says(&fewer, "different filters");
    assert_says(&desk.run(2, "", "--baseline nowhere"), "cannot read it");
}

#[test]
fn waivers_are_generated_once_and_reported_when_stale() {
    let desk = Desk::new();
    desk.run(1, "RETAIN=false", "--out bad");
    desk.write("waivers.yaml", "# Ours.\n");
    let waive = "waive bad --reason 'fixed in 1.5' --expires 2999-01-31 --waivers waivers.yaml";
    assert_says(&desk.expect(0, waive), "Added 1 waiver ");
    assert_says(&desk.expect(0, waive), "Added 0 waivers");
    assert!(desk.read("waivers.yaml").starts_with("# Ours.\n\n- symptom: "));

    assert_says(
        &desk.run(0, "RETAIN=false", "--waivers waivers.yaml"),
        "waived fail[promise retained-status]",
    );
    let required = desk.run(1, "RETAIN=false", "--waivers waivers.yaml --require 'promise retained-status'");
    assert_says(&required, "requirement not met");
    assert_says(&desk.run(0, "", "--waivers waivers.yaml"), "waiver no longer matches");
}

#[test]
fn the_wrong_firmware_or_an_unknown_statement_cannot_go_green() {
    let desk = Desk::new();
    assert_says(
        &desk.run(1, "", "--require-firmware 99"),
        "required that the firmware is 99, but cam reports",
    );
    assert_says(&desk.run(2, "", "--require MQTT-4.4.0-19"), "did you mean `MQTT-4.4.0-1`?");
}
