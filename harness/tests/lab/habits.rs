//! Clients with legal habits that are unlike ours pass, and one that has no session is told so once.

use itertools::Itertools;
use rstest::rstest;

use crate::support::{Run, lab, mqtt_hil};

const IDLE: &str = "device/3.12-ping/keepalive/idle@3.1.1";
const IN_AND_OUT: &str = "device/tour/basics/nine-bytes-in@3.1.1 device/tour/basics/nine-bytes-out@3.1.1 \
                          device/3.1-connect/fields/first-packet@3.1.1";
const NO_CONNACK: &str = "device/link/lost/before-connack@3.1.1,how=fin,bytes=0";
const ORDINARY: &str = "device/link/ordinary@3.1.1";

/// Runs these cases on fixtures/lab/habits.py.
fn run(habits: &str, cases: &str, options: &[&str]) -> Run {
    let python = lab("venv/bin/python");
    let device =
        format!("process:{} firmware/micropython/agent/hil_host.py fixtures/lab/habits.py", python.display());
    let mut command = mqtt_hil();
    command.env("HABITS", habits).args(["run", "--device", &device]).args(options);
    Run::of(command.args(cases.split_whitespace().flat_map(|case| ["--case", case])))
}

fn symptoms(run: &Run) -> Vec<String> {
    let report = run.report();
    let findings = report["cases"].as_array().unwrap().iter().filter_map(|case| case["findings"].as_array());
    findings.flatten().map(|finding| finding["symptom_id"].as_str().unwrap().to_owned()).collect()
}

fn detail(run: &Run, name: &str) -> Option<String> {
    run.report()["subjects"][0]["details"][name].as_str().map(str::to_owned)
}

#[rstest]
#[case("lazy=50", "device/tour/basics/wildcards@3.1.1,wildcard=plus", None)]
#[case(
    "lingers",
    "device/3.14-disconnect/disconnect/closes@3.1.1 device/3.14-disconnect/disconnect/nothing-follows@5",
    None
)]
#[case("holds", "device/4.4-retry/release/id-still-taken@3.1.1", None)]
#[case("", "device/3.2-connack/diagnostics/disconnect@5,part=reason-string", None)]
#[case("tick=5", IDLE, Some(("least keep-alive", "10 s")))]
#[case("tick=3 min_keepalive=3", IDLE, Some(("least keep-alive", "3 s")))]
#[case("gives-up=15", NO_CONNACK, Some(("own timeout", "15 s")))]
#[case("gives-up=7 timeout=7", NO_CONNACK, Some(("own timeout", "7 s")))]
#[case("gives-up=5", NO_CONNACK, None)]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_legal_habit_passes(#[case] habits: &str, #[case] cases: &str, #[case] learned: Option<(&str, &str)>) {
    let run = run(habits, cases, &[]);
    assert_eq!(run.cases("pass").iter().join(" "), cases, "{run}");
    assert_eq!((run.status, symptoms(&run)), (0, Vec::new()), "{run}");
    if let Some((name, value)) = learned {
        assert_eq!(detail(&run, name).as_deref(), Some(value), "{run}");
    }
}

#[rstest]
#[case("leaves=700", IDLE, "by DISCONNECT")]
#[case("leaves=2500", IDLE, "by DISCONNECT")]
#[case("holds", "device/4.6-ordering/order/resends@3.1.1", "holds a message")]
#[case("publish_qos=0", "device/4.4-retry/publish/resume@3.1.1,qos=1", "needs publishing at QoS 1")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_habit_that_leaves_nothing_to_judge_skips(
    #[case] habits: &str,
    #[case] case: &str,
    #[case] reason: &str,
) {
    let run = run(habits, case, &[]);
    assert_eq!(run.cases("skipped").iter().join(" "), case, "{run}");
    assert!(run.report()["cases"][0]["reason"].as_str().unwrap().contains(reason), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_coarse_timer_that_is_late_fails_at_the_longer_keepalive() {
    let run = run("tick=5 late", IDLE, &[]);
    assert!(run.statements("3.1.1", "fail").contains("MQTT-3.1.2-23"), "{run}");
    assert_eq!(detail(&run, "least keep-alive").as_deref(), Some("10 s"), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_call_that_never_returns_still_fails() {
    let run = run("gives-up=600", NO_CONNACK, &["--time-scale", "0.2"]);
    assert_eq!((run.status, symptoms(&run)[0].as_str()), (1, "call-does-not-return:connect"), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_client_that_needs_a_keepalive_is_warned_once_and_judged_with_one() {
    let run = run("zero-is-now", IN_AND_OUT, &[]);
    assert_eq!((run.status, run.cases("pass").len()), (0, 3), "{run}");
    assert_eq!(
        (run.cases("warn").iter().join(" ").as_str(), symptoms(&run)),
        (ORDINARY, vec!["needs-keepalive".into()])
    );
    assert_eq!(detail(&run, "usual keep-alive").as_deref(), Some("60 s"));
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_client_that_is_told_its_keepalive_needs_no_finding() {
    let run = run("zero-is-now", IN_AND_OUT, &["--keepalive", "30"]);
    assert_eq!((run.status, run.cases("pass").len(), symptoms(&run)), (0, 3, Vec::new()), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_slow_client_is_given_longer() {
    let run = run("lazy=1700", IN_AND_OUT, &["--time-scale", "0.2"]);
    assert_eq!((run.status, run.cases("pass").len()), (0, 3), "{run}");
    assert_eq!(detail(&run, "waits").as_deref(), Some("3 times as long as usual"), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_topic_outside_the_prefix_skips_its_case() {
    let run = run("", &format!("{IN_AND_OUT} {ORDINARY}"), &["--topic-prefix", "yard"]);
    assert_eq!((run.status, run.cases("pass").len(), run.cases("skipped").len()), (0, 2, 2), "{run}");
}

#[rstest]
#[case("deaf", "--topic-prefix", 1)]
#[case("silent", "--time-scale", 2)]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_session_that_does_not_work_is_one_finding(
    #[case] habits: &str,
    #[case] option: &str,
    #[case] skipped: usize,
) {
    let run = run(habits, IN_AND_OUT, &["--time-scale", "0.2"]);
    assert_eq!((run.status, symptoms(&run)), (1, vec!["no-ordinary-session".into()]), "{run}");
    assert_eq!((run.cases("skipped").len(), run.cases("pass").len()), (skipped, 3 - skipped), "{run}");
    assert!(run.output.contains(option), "{run}");
}
