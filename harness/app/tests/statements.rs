//! From cases to statements and root causes.

use rstest::rstest;

use super::*;
use crate::analysis::causes;
use crate::spec::catalogue;

fn standing(report: &Report, id: &str) -> (RuleVerdict, String) {
    let result = report.statements.iter().find(|statement| statement.id == id).unwrap();
    (result.verdict, result.reason.clone().unwrap_or_default())
}

#[rstest]
#[case(&[Verdict::Warn], RuleVerdict::Warn)]
#[case(&[Verdict::Inconclusive, Verdict::Warn], RuleVerdict::Inconclusive)]
#[case(&[Verdict::Warn, Verdict::Fail, Verdict::Inconclusive], RuleVerdict::Fail)]
fn a_statement_takes_its_worst_verdict(#[case] verdicts: &[Verdict], #[case] worst: RuleVerdict) {
    let found =
        verdicts.iter().map(|&it| case(it.as_str(), &[RESEND]).finding(Judge::Step, it, &[RESEND], "no"));
    assert_eq!(standing(&report(found.chain([case("good", &[RESEND])]).collect()), RESEND).0, worst);
}

#[test]
fn each_statement_appears_once_and_the_unjudged_ones_say_why() {
    let report = report(vec![
        case("a", &[RESEND]),
        case("b", &[DUP]).unjudged(Verdict::Skipped, "no QoS 1"),
        case("c", &["MQTT-3.14.4-1"]).unjudged(Verdict::Error, "port lost"),
        CaseResult { passed: Vec::new(), ..case("d", &["MQTT-3.14.4-2"]) },
    ]);
    assert_eq!(report.statements.len(), 141);
    assert_eq!(standing(&report, RESEND), (RuleVerdict::Pass, String::new()));
    assert_eq!(standing(&report, DUP), (RuleVerdict::Skipped, "no QoS 1".into()));
    assert_eq!(
        standing(&report, "MQTT-3.14.4-1"),
        (RuleVerdict::Untested, "A rig fault stopped its cases.".into())
    );
    assert_eq!(standing(&report, "MQTT-3.14.4-2").1, "Its cases ended without reaching the check.");
    assert_eq!(
        standing(&report, "MQTT-3.1.0-1"),
        (RuleVerdict::Untested, "No case in this run checks it.".into())
    );
    assert_eq!(standing(&report, "MQTT-3.12.4-1").0, RuleVerdict::NotApplicable);
}

#[rstest]
#[case(true, false, RuleVerdict::Untested)]
#[case(false, true, RuleVerdict::Untested)]
#[case(true, true, RuleVerdict::Pass)]
fn both_halves_must_be_checked(#[case] by_step: bool, #[case] by_monitor: bool, #[case] wanted: RuleVerdict) {
    let halved = catalogue::statements(Version::V311).iter().find(|it| it.halves.contains(&Role::Device));
    let id = [halved.unwrap().id.as_str()];
    let only_if = |checked| if checked { &id[..] } else { &[] };
    let cases = vec![
        case("a", only_if(by_step)),
        CaseResult { monitored: rules(only_if(by_monitor)), ..case("b", &[]) },
    ];
    assert_eq!(standing(&report(cases), id[0]).0, wanted);
}

fn bad_length(id: &str) -> CaseResult {
    case(id, &[]).sending(vec![0x30, 0]).finding(
        Judge::Monitor,
        Verdict::Fail,
        &["section 2.2.3"],
        "short length",
    )
}

fn timing_out(case: CaseResult, rule: &str) -> CaseResult {
    case.with(Happening::Action { text: "waits".into() }).failing(rule, "nothing came")
}

#[test]
fn one_broken_packet_that_stops_many_cases_is_one_cause() {
    let unreached = timing_out(bad_length("b"), DUP).finding(
        Judge::Step,
        Verdict::Inconclusive,
        &[RESEND],
        "not reached",
    );
    let causes = causes::all(&report(vec![timing_out(bad_length("a"), RESEND), unreached]));
    let [cause] = &causes[..] else { panic!("{causes:?}") };
    assert_eq!(
        (cause.symptom.as_str(), &cause.cases[..]),
        ("short length", &["a".to_owned(), "b".to_owned()][..])
    );
    assert_eq!(cause.knock_on, rules(&[RESEND, DUP]));
}

#[test]
fn the_bytes_that_a_short_length_leaves_over_are_no_second_cause() {
    let rest =
        Happening::Fragment { connection: 0, from: Side::Client, frame: Frame::whole(vec![0x96; 6].into()) };
    let spill = |case: CaseResult| {
        case.with(rest.clone()).finding(Judge::Monitor, Verdict::Fail, &["section 2.2.3"], "endless length")
    };
    let cut_short = case("a", &[]).sending(publish(&[])).failing(RESEND, "another payload");
    let symptoms =
        |case| Vec::from_iter(causes::all(&report(vec![case])).into_iter().map(|cause| cause.symptom));
    assert_eq!(symptoms(spill(cut_short)), ["another payload"]);
    assert_eq!(symptoms(spill(case("a", &[]).sending(publish(&[])))), ["endless length"]);
}

#[test]
fn a_step_and_the_monitor_that_mark_the_same_field_name_one_cause() {
    let resend = |id, judge, symptom| {
        case(id, &[]).sending(publish(&[])).finding(judge, Verdict::Fail, &[DUP], symptom)
    };
    let causes = causes::all(&report(vec![
        resend("a", Judge::Step, "another dup"),
        resend("b", Judge::Monitor, "no DUP"),
    ]));
    assert_eq!(causes.iter().map(|cause| cause.cases.len()).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_broken_packet_that_other_cases_survive_hides_no_second_fault() {
    let causes = causes::all(&report(vec![bad_length("a"), timing_out(bad_length("b"), RESEND)]));
    assert_eq!(
        causes.iter().map(|cause| &cause.symptom).collect::<Vec<_>>(),
        ["short length", "nothing came"]
    );
}
