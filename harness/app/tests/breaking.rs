//! What `--fail-on` makes red, and that what was not judged is not green.

use rstest::rstest;

use super::*;
use crate::analysis::diff::{CompareOptions, Diff};

const STATUS: &str = r#"{"battery":87,"wifi":{"rssi":-60},"version":"1.2"}"#;

fn strict() -> CompareOptions {
    CompareOptions { fail_on_breaking: true, fail_on_warnings: true, ..CompareOptions::default() }
}

fn shipped(cases: Vec<CaseResult>) -> Report {
    let mut rehearsal = MadeUpRun::new();
    rehearsal.subject.mode = Some(Mode::Release);
    rehearsal.run(cases).0
}

/// Three cases of a camera, with each `from` in its packets' fields replaced by `to`. A field of `-` drops its packet.
fn release(picture: u32, (from, to): (&str, &str)) -> Report {
    let boot = |n: u32| {
        let image = format!("cam/image/{:06x}/0", 0x3fa9c1 + picture + n);
        let packets = [
            (
                Kind::Connect,
                "client_id=cam clean=false will.topic=cam/online will.payload=no will.retain=true".to_owned(),
            ),
            (Kind::Subscribe, "id=1 filter=cam/set/mode qos=1".into()),
            (Kind::Publish, format!("topic=cam/status qos=1 id=2 retain=true payload={STATUS}")),
            (Kind::Publish, format!("topic={image} payload=chunk")),
        ];
        let changed = packets.map(|(kind, fields)| (kind, fields.replace(from, to)));
        let sent = changed.iter().filter(|(_, fields)| !fields.contains("=-")).map(|(kind, fields)| {
            let fields = Vec::from_iter(fields.split(' ').filter_map(|field| field.split_once('=')));
            packet(*kind, Version::V311, &fields)
        });
        sent.fold(CaseResult { duration_ms: 2000, ..case(&format!("c{n}"), &[DUP]) }, CaseResult::sending)
    };
    shipped((0..3).map(boot).collect())
}

#[rstest]
#[case("=chunk", "=-", "nothing is published on cam/image/{id}/{id2} any more")]
#[case("qos=1 id=2", "qos=0", "cam/status is sent at QoS 0, down from QoS 1")]
#[case(" retain=true", "", "cam/status is no longer retained")]
#[case(
    "battery",
    "batt",
    "the JSON field `battery` of cam/status is gone; it may have been renamed to `batt`"
)]
#[case(r#""wifi":{"rssi":-60},"#, "", "the JSON field `wifi` of cam/status is gone")]
#[case(
    "-60",
    r#""-60""#,
    "the JSON field `wifi.rssi` of cam/status has changed its type from number to string"
)]
#[case(STATUS, "fine", "the payload of cam/status has changed its type from JSON object to text")]
#[case("=cam/set/mode", "=-", "it no longer subscribes to cam/set/mode")]
#[case("mode qos=1", "mode qos=0", "it subscribes to cam/set/mode at QoS 0, down from QoS 1")]
#[case(" will.topic=cam/online will.payload=no will.retain=true", "", "the will on cam/online is gone")]
#[case("cam/online", "cam/alive", "the will has moved from cam/online to cam/alive")]
#[case("payload=no", "payload=off", "the will on cam/online says `off`, no longer `no`")]
#[case("will.retain=true", "", "the will on cam/online is no longer retained")]
#[case(
    "clean=false",
    "clean=true",
    "it no longer keeps a session, so what is sent to it while it is away is lost"
)]
fn a_breaking_change_is_named_once(#[case] from: &str, #[case] to: &str, #[case] words: &str) {
    let (old, new) = (release(0, ("", "")), release(100, (from, to)));
    assert_eq!(Diff::between(&old, &new, &strict()).reasons, [format!("breaking: {words}")]);
    assert_eq!(Diff::between(&old, &new, &CompareOptions::default()).exit(), Exit::Passed);
}

#[rstest]
#[case::nothing("", "")]
#[case::version("1.2", "2.0-rc1")]
#[case::key_order(STATUS, r#"{"version":"1.2","wifi":{"rssi":-60},"battery":87}"#)]
#[case::new_field("87,", r#"87,"heat":3,"#)]
#[case::a_fraction("87", "86.5")]
#[case::wider_filter("cam/set/mode", "cam/set/#")]
#[case::higher_qos("qos=1", "qos=2")]
fn a_harmless_change_is_green(#[case] from: &str, #[case] to: &str) {
    let diff = Diff::between(&release(0, ("", "")), &release(100, (from, to)), &strict());
    assert_eq!((&diff.reasons[..], diff.exit()), (&[][..], Exit::Passed));
}

#[test]
fn a_bare_version_is_no_number() {
    let (old, new) = (release(0, (STATUS, "1.4")), release(0, (STATUS, "1.4.1-rc2")));
    assert!(!Diff::between(&old, &new, &strict()).worse);
}

#[rstest]
#[case::the_case_ended_first(5, false)]
#[case::it_had_the_time(2000, true)]
fn a_topic_is_gone_only_if_it_had_its_chance(#[case] duration_ms: u64, #[case] is_gone: bool) {
    let mut new = release(0, ("=chunk", "=-"));
    new.cases.iter_mut().for_each(|case| case.duration_ms = duration_ms);
    assert_eq!(Diff::between(&release(0, ("", "")), &new, &strict()).worse, is_gone);
}

#[rstest]
#[case::plain("", "", true)]
#[case::passed_by_luck("close_call_adds_jitter", "", false)]
#[case::missed_by_little("", "close_call_adds_jitter", false)]
#[case::of_another_rule("close_call_backs_off", "", true)]
fn a_new_warning_counts_on_request(#[case] before: &str, #[case] after: &str, #[case] counts: bool) {
    let with = |name: &str| CaseResult { measurements: [(name.into(), 1.0)].into(), ..case("a", &[DUP]) };
    let old = report(vec![with(before)]);
    let new = report(vec![with(after).finding(Judge::Step, Verdict::Warn, &["advice adds-jitter"], "x")]);
    assert_eq!(Diff::between(&old, &new, &strict()).worse, counts);
    assert!(!Diff::between(&old, &new, &CompareOptions::default()).worse);
}

#[rstest]
#[case(600.0, &[])]
#[case(2000.0, &["new warning: it stays awake for 2000 ms in each event wake, up from 250 ms"])]
fn a_much_longer_wake_is_a_warning(#[case] awake: f64, #[case] reasons: &[&str]) {
    let run = |ms| {
        shipped(vec![CaseResult {
            measurements: [("event_wake_awake_ms".into(), ms)].into(),
            ..case("a", &[DUP])
        }])
    };
    let diff = Diff::between(&run(250.0), &run(awake), &strict());
    assert_eq!(
        (diff.timings.len(), Vec::from_iter(diff.reasons.iter().map(String::as_str))),
        (1, reasons.into())
    );
}

#[rstest]
#[case(10, Exit::Failed, "Too little was compared. 0 cases compared, 10 inconclusive and so not compared")]
#[case(3, Exit::Failed, "Too little was compared. 7 cases compared, 3 inconclusive and so not compared")]
#[case(
    2,
    Exit::Passed,
    "No worse in what was compared. 8 cases compared, 2 inconclusive and so not compared"
)]
#[case(0, Exit::Passed, "No difference. 10 cases compared")]
fn what_is_inconclusive_in_both_runs_is_no_known_failure(
    #[case] stuck: usize,
    #[case] exit: Exit,
    #[case] words: &str,
) {
    let cases = || {
        let one = |n| match case(&format!("c{n}"), &[DUP]) {
            case if n < stuck => {
                case.finding(Judge::Step, Verdict::Inconclusive, &[DUP], "closed before it was online")
            }
            case => case,
        };
        (0..10).map(one).collect()
    };
    let (baseline, mut gate) = (MadeUpRun::new(), MadeUpRun::new());
    let old = baseline.run(cases()).0;
    gate.args.gate.baseline = Some(baseline.args.out.clone());
    let (new, status) = gate.run(cases());
    let diff = Diff::between(&old, &new, &CompareOptions::default());
    assert_eq!((status, diff.exit()), (exit, exit));
    assert_eq!(format!("{}. {}", diff.headline.title, diff.headline.text), words);
    assert_ne!(new.outcome, Outcome::KnownFailures);
}

#[test]
fn two_runs_that_judged_nothing_are_not_alike() {
    let skipped = || report(vec![case("a", &[DUP]).unjudged(Verdict::Skipped, "needs a will")]);
    assert_eq!(Diff::between(&skipped(), &skipped(), &CompareOptions::default()).exit(), Exit::BadInput);
}
