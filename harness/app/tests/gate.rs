//! The exit status, under waivers and requirements.

use rstest::rstest;

use super::*;
use crate::analysis::{self, combine, overview};
use crate::error::RigError;

fn no_dup(id: &str) -> CaseResult {
    case(id, &[DUP]).failing(DUP, "no DUP")
}

#[rstest]
#[case(vec![case("a", &[]).finding(Judge::Step, Verdict::Warn, &[DUP], "odd")], Exit::Passed)]
#[case(vec![case("a", &[]), case("b", &[]).unjudged(Verdict::Skipped, "no")], Exit::Passed)]
#[case(vec![no_dup("a")], Exit::Failed)]
#[case(vec![case("a", &[]).finding(Judge::Step, Verdict::Inconclusive, &[], "no set-up")], Exit::Failed)]
#[case(vec![CaseResult { flaky: true, ..case("a", &[]) }], Exit::Failed)]
#[case(vec![], Exit::BadInput)]
#[case(vec![case("a", &[]).unjudged(Verdict::Skipped, "no")], Exit::BadInput)]
#[case(vec![no_dup("a"), case("b", &[]).unjudged(Verdict::Error, "port lost")], Exit::RigFault)]
fn the_exit_status_follows_the_cases(#[case] cases: Vec<CaseResult>, #[case] exit: Exit) {
    assert_eq!(MadeUpRun::new().run(cases).1, exit);
}

#[test]
fn an_unreachable_subject_is_a_rig_fault() {
    let rehearsal = MadeUpRun::new();
    let mut recorder = rehearsal.start(Vec::new());
    recorder.event(RunEvent::RigFault(RigError::new("nobody answers")));
    assert_eq!(recorder.finish().unwrap().1, Exit::RigFault);
    assert!(rehearsal.output("junit.xml").contains(r#"<error message="nobody answers""#));
}

#[test]
fn a_killed_run_keeps_its_cases_and_is_never_green() {
    let mut rehearsal = MadeUpRun::new();
    rehearsal.run(vec![case("stale", &[])]);
    rehearsal.plan.cases = 3;
    drop(rehearsal.start(vec![case("a", &[RESEND]), case("b", &[])]));
    let journal = rehearsal.output("journal.jsonl") + r#"{"case":{"id":"c","verd"#;
    std::fs::write(rehearsal.args.out.join("journal.jsonl"), journal).unwrap();

    let report = crate::analysis::load(&rehearsal.args.out).unwrap();
    assert_eq!(report.cases.iter().map(|case| &case.id).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!((report.outcome, report.outcome.exit()), (Outcome::Incomplete, Exit::Failed));
    assert_eq!(overview::notices(&report)[0].text, "the run was killed after 2 of 3 cases");
}

#[test]
fn two_runs_cannot_share_an_output_folder() {
    let rehearsal = MadeUpRun::new();
    let _first = rehearsal.start(Vec::new());
    let refusal = Recorder::new(&rehearsal.args, Vec::new()).err().unwrap();
    assert!(refusal.to_string().contains("another run is writing there"), "{refusal}");
}

const WAIVER: &str = "- { symptom: no DUP, rules: [MQTT-3.3.1-1], reason: known, cases: [resend*] }";

#[rstest]
#[case::its_own_failure(no_dup("resend@3.1.1"), WaiverState::Applied, Exit::Passed)]
#[case::another_case(no_dup("will"), WaiverState::Unmatched, Exit::Failed)]
#[case::another_symptom(case("resend", &[]).failing(DUP, "nothing came"), WaiverState::Unmatched, Exit::Failed)]
#[case::another_rule(case("resend", &[]).failing(RESEND, "no DUP"), WaiverState::Unmatched, Exit::Failed)]
#[case::a_second_failure(no_dup("resend").failing(RESEND, "new id"), WaiverState::Applied, Exit::Failed)]
#[case::fixed(case("resend", &[]), WaiverState::Unmatched, Exit::Passed)]
#[case::skipped(case("resend", &[]).unjudged(Verdict::Skipped, "no"), WaiverState::NotRun, Exit::BadInput)]
fn a_waiver_covers_only_what_it_names(
    #[case] case: CaseResult,
    #[case] state: WaiverState,
    #[case] exit: Exit,
) {
    let (report, status) = MadeUpRun::new().with_waivers(WAIVER).run(vec![case]);
    assert_eq!((report.waivers[0].state, status), (state, exit));
}

#[test]
fn a_symptom_pasted_from_a_page_still_matches() {
    let pasted = WAIVER.replace("no DUP", "no\u{a0} DUP");
    assert_eq!(MadeUpRun::new().with_waivers(&pasted).run(vec![no_dup("resend")]).1, Exit::Passed);
}

#[test]
fn a_waived_failure_stays_visible() {
    let rehearsal = MadeUpRun::new().with_waivers(WAIVER);
    let (report, _) = rehearsal.run(vec![no_dup("resend")]);
    assert_eq!((report.cases[0].verdict, report.cases[0].waived), (Verdict::Fail, true));
    let statement = report.statements.iter().find(|statement| statement.id == DUP).unwrap();
    assert_eq!((statement.verdict, statement.waived), (RuleVerdict::Fail, true));
    for file in ["junit.xml", "summary.md", "report.html"] {
        assert!(rehearsal.output(file).contains("waived fail"), "{file}");
    }
}

#[rstest]
#[case("2001-01-01", Exit::Failed)]
#[case("2999-01-01", Exit::Passed)]
fn a_waiver_expires(#[case] day: &str, #[case] exit: Exit) {
    let yaml = WAIVER.replace("reason:", &format!("expires: {day}, reason:"));
    assert_eq!(MadeUpRun::new().with_waivers(&yaml).run(vec![no_dup("resend")]).1, exit);
}

#[rstest]
#[case("- symptom: a\n  reason: b\n  case: [c]", "waivers.yaml:3: .[0]: unknown field `case`")]
#[case("- symptom: a\n  reason: ' '\n  cases: [c]", "must not be empty")]
#[case("- { symptom: a, reason: b, cases: [c], expires: 01/02/2027 }", "not a date of the form YYYY-MM-DD")]
#[case("- symptom: a\n  reason: b\n  expires:\n  cases: [c]", "not a date of the form YYYY-MM-DD")]
#[case("```yaml\n- symptom: a\n```", "remove the Markdown fence")]
#[case("- symptom: a\n\treason: b", "indent with spaces")]
#[case("- symptom:\u{a0}a\n  reason: b\n  cases: [c]", "no-break space")]
fn a_mistake_in_a_waiver_file_is_refused_before_the_run(#[case] yaml: &str, #[case] message: &str) {
    let refusal = Recorder::new(&MadeUpRun::new().with_waivers(yaml).args, Vec::new()).err().unwrap();
    assert_eq!(refusal.exit(), Exit::BadInput);
    assert!(refusal.to_string().contains(message), "{refusal}");
}

#[rstest]
#[case(Some("1.2"), RESEND, Exit::Passed)]
#[case(Some("1.*"), RESEND, Exit::Passed)]
#[case(Some("1.20"), RESEND, Exit::Failed)]
#[case::waived(None, DUP, Exit::Failed)]
#[case::untested(None, "MQTT-3.1.0-1", Exit::Failed)]
#[case::only_for_brokers(None, "MQTT-3.12.4-1", Exit::Failed)]
#[case::version_not_judged(None, "MQTT-4.4.0-1@5", Exit::Failed)]
fn a_requirement_is_met_only_by_a_pass(
    #[case] firmware: Option<&str>,
    #[case] rule: &str,
    #[case] exit: Exit,
) {
    let mut rehearsal = MadeUpRun::new().with_waivers(WAIVER);
    rehearsal.args.gate.require_firmware = firmware.map(Into::into);
    rehearsal.args.gate.require = vec![rule.into()];
    assert_eq!(rehearsal.run(vec![case("a", &[RESEND]), no_dup("resend")]).1, exit);
}

#[test]
fn a_statement_required_of_shards_is_settled_by_their_merge() {
    let shard = |index, case| {
        let mut rehearsal = MadeUpRun::new();
        rehearsal.plan.shard = Some(Shard { index, count: 2, selection: "same".into() });
        rehearsal.args.gate.require = vec![RESEND.into()];
        let (report, exit) = rehearsal.run(vec![case]);
        assert_eq!(exit, Exit::Passed);
        (rehearsal.args.out, report)
    };
    for (cited, outcome) in [(RESEND, Outcome::Passed), (DUP, Outcome::Failed)] {
        let mut merged =
            combine::merge(vec![shard(1, case("a", &[])), shard(2, case("b", &[cited]))]).unwrap();
        analysis::judge(&mut merged);
        assert_eq!(merged.outcome, outcome);
    }
}
