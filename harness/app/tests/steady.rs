//! Snapshots of traffic that holds ids and times.

use rstest::rstest;

use super::*;

type Message<'a> = (&'a str, &'a str);

fn sending((topic, payload): Message) -> Vec<CaseResult> {
    vec![case("a@3.1.1", &[]).sending(publish(&[("topic", topic), ("payload", payload)]))]
}

fn with_snapshots(mode: Mode) -> MadeUpRun {
    let mut rehearsal = MadeUpRun::new();
    rehearsal.args.snapshots = Some(rehearsal.folder.path().join("kept"));
    rehearsal.subject.mode = Some(mode);
    rehearsal
}

/// Accepts a snapshot with no regard to CI, and tells whether a second run matches it.
fn matches(mode: Mode, first: Message, second: Message) -> bool {
    let rehearsal = with_snapshots(mode);
    let stored = std::path::PathBuf::from(&rehearsal.run(sending(first)).0.unmet_snapshots[0].file);
    std::fs::create_dir_all(stored.parent().unwrap()).unwrap();
    std::fs::rename(&crate::report::snapshot::pending(rehearsal.folder.path())[0], stored).unwrap();
    rehearsal.run(sending(second)).0.unmet_snapshots.is_empty()
}

#[rstest]
#[case(("image/3fa9c1/9", "x"), ("image/77b0e2/10", "x"), true)]
#[case(("image/3fa9c1/0", "x"), ("photo/3fa9c1/0", "x"), false)]
#[case(("a", r#"{"ts":5,"on":1}"#), ("a", r#"{"ts":12345,"on":1}"#), true)]
#[case(("a", r#"{"ts":5,"on":1}"#), ("a", r#"{"ts":5,"on":0}"#), false)]
#[case(("a", r#"{"ts":5}"#), ("a", r#"{"ts":"5"}"#), false)]
#[case(("a", r#"{"e":[{"w":"2026-01-01T00:00:00Z"}]}"#), ("a", r#"{"e":[{"w":"2026-02-03T04:05:06.7Z"}]}"#), true)]
#[case(("a", r#"{"url":"/p/3fa9c1.jpg"}"#), ("a", r#"{"url":"/p/77b0e2.jpg"}"#), true)]
#[case(("a", r#"{"url":"/p/3fa9c1.jpg"}"#), ("a", r#"{"url":"/p/3fa9c1.png"}"#), false)]
#[case(("a", r#"{"firmware":"1.2.3"}"#), ("a", r#"{"firmware":"1.2.4"}"#), false)]
#[case(("a", "motion,1798516800.5"), ("a", "motion,1798516999.25"), true)]
#[case(("a", "motion,1798516800"), ("a", "idle,1798516800"), false)]
fn only_ids_and_times_may_differ(
    #[values(Mode::Agent, Mode::Release)] mode: Mode,
    #[case] first: Message,
    #[case] second: Message,
    #[case] is_same: bool,
) {
    assert_eq!(matches(mode, first, second), is_same);
}

#[rstest]
#[case(("event/1", "x"), ("event/2", "x"))]
#[case(("a", r#"{"seq":1}"#), ("a", r#"{"seq":2}"#))]
fn a_counter_may_differ_only_where_the_device_sends_when_it_likes(
    #[case] first: Message,
    #[case] second: Message,
) {
    assert_eq!([Mode::Agent, Mode::Release].map(|mode| matches(mode, first, second)), [false, true]);
}

#[test]
fn a_stored_snapshot_with_its_id_and_time_spelled_out_still_matches() {
    let rehearsal = with_snapshots(Mode::Release);
    let stored = "---\nsource: mqtt-hil\n---\n## application@3.1.1\nPUBLISH \"cam/3fa9c1\"\n  \
        payload.built 1700000000\n  qos 0\n  retain 0\n";
    std::fs::create_dir_all(rehearsal.folder.path().join("kept/cam")).unwrap();
    std::fs::write(rehearsal.folder.path().join("kept/cam/application.snap"), stored).unwrap();
    let unmet = |topic| rehearsal.run(sending((topic, r#"{"built":1700000000}"#))).0.unmet_snapshots.len();
    assert_eq!(["cam/3fa9c1", "dev/3fa9c1"].map(unmet), [0, 1]);
}
