//! Brokers and scenarios that must not earn a pass, and their lawful neighbours, which must.

use rstest::rstest;

use super::file::parse;
use super::plant::Plant;
use crate::exec::{Conditions, Timing};
use crate::model::{CaseResult, Verdict};
use crate::run::BrokerSubject;
use crate::scenario::Suite;
use crate::spec::Rule;

/// Plays the steps under 5.0, on the reference broker as the rules change it.
async fn play(rules: &str, steps: &str) -> CaseResult {
    let defect =
        format!("subject: broker\ndefects:\n  it: {{ mqtt: 5, fails: section 1, rules: [{rules}] }}");
    let plant = Plant::new(parse("defect", &defect).unwrap().remove(0).alteration);
    let scenario = format!("title: t\nsubject: broker\nmqtt: 5\nsteps: [{steps}]");
    let case = Suite::from_text("test.yaml", &scenario).unwrap().cases.remove(0);
    let broker = BrokerSubject::in_memory().await.unwrap();
    broker.play(&case, Conditions::live(Timing::default()), Some(Box::new(plant)), None).await
}

fn assert_outcome(result: &CaseResult, verdict: Verdict, symptom: &str) {
    let first = result.findings.first().map(|finding| finding.symptom.id()).unwrap_or_default();
    assert_eq!((result.verdict, first.as_str()), (verdict, symptom), "{:?}", result.findings);
    assert_eq!(result.passed.contains(&Rule::promise("p")), verdict == Verdict::Pass);
}

const IDLE: &str = "{ sends: auth, drop: true }";

#[rstest]
#[case("{ a: { publish: { topic: t } }, checks: promise p }", false)]
#[case("{ a: { publish: { topic: t } }, answer: { code: 0x87 } }", false)]
#[case("{ a: { send: { publish: { topic: t, payload: $start.code } } }, checks: promise p }", false)]
#[case("{ a: { collect: { publish: {}, for: 1s } }, checks: promise p }", false)]
#[case("{ a: { publish: { topic: t, qos: 1 } }, checks: promise p }", true)]
#[tokio::test(start_paused = true)]
async fn a_step_in_which_the_subject_shows_nothing_earns_nothing(#[case] step: &str, #[case] earns: bool) {
    let result = play(IDLE, &format!("{{ a: connect, as: start }}, {step}")).await;
    let (verdict, symptom) = if earns { (Verdict::Pass, "") } else { (Verdict::Warn, "nothing-to-check") };
    assert_outcome(&result, verdict, symptom);
}

#[rstest]
#[case("publish: { topic: a/+, qos: 1, id: 7 }", "puback: { id: 7 }", true)]
#[case("publish: { topic: a/+, qos: 1, id: 7 }", "puback: { id: 7, code: 0x90 }", false)]
#[case("publish: { topic: a, qos: 3, id: 7 }", "pubrec: { id: 7 }", true)]
#[case("subscribe: { filter: 'a#', id: 7 }", "suback: { id: 7, code: 0 }", true)]
#[case("subscribe: { filter: 'a#', id: 7 }", "suback: { id: 7, code: 0x8f }", false)]
#[case("pingreq: { flags: 1 }", "pingresp: {}", true)]
#[tokio::test(start_paused = true)]
async fn a_bad_packet_may_be_refused_before_the_close_but_not_acknowledged(
    #[case] bad: &str,
    #[case] answer: &str,
    #[case] fails: bool,
    #[values(false, true)] by_reject: bool,
) {
    let steps = match by_reject {
        true => format!("{{ a: {{ reject: {{ twin: pingreq, bad: {{ {bad} }} }} }}, checks: promise p }}"),
        false => {
            format!("a: ping, a: {{ send: {{ {bad} }} }}, {{ a: {{ expect: close }}, checks: promise p }}")
        }
    };
    let rule = format!("{{ receives: {{ {bad} }}, send: {{ {answer} }} }}");
    let result = play(&rule, &format!("a: connect, {steps}")).await;
    let judged = result.findings.iter().any(|finding| finding.symptom.id() == "bad-packet-acknowledged");
    assert_eq!(
        (judged, result.passed.contains(&Rule::promise("p"))),
        (fails, !fails),
        "{:?}",
        result.findings
    );
}

const IGNORES: &str = "{ receives: { publish: { qos: 3 } }, drop: true }";

#[rstest]
#[case::all_are_cut_off(
    "{ sends: connack, close: fin, after: 400ms }",
    Verdict::Inconclusive,
    "unrelated-close"
)]
#[case::shutting_down(
    "{ receives: publish, send: { disconnect: { code: 0x8b } }, close: fin }",
    Verdict::Inconclusive,
    "unrelated-close"
)]
#[case::in_its_own_time("{ receives: publish, close: fin, after: 400ms }", Verdict::Pass, "")]
#[tokio::test(start_paused = true)]
async fn a_close_counts_only_if_the_bad_packet_caused_it(
    #[case] rule: &str,
    #[case] verdict: Verdict,
    #[case] symptom: &str,
) {
    let reject =
        "{ a: { reject: { twin: pingreq, bad: { publish: { topic: t, qos: 3 } } } }, checks: promise p }";
    assert_outcome(
        &play(&format!("{IGNORES}, {rule}"), &format!("a: connect, {reject}")).await,
        verdict,
        symptom,
    );
}

#[rstest]
#[case::before_it("100ms", "closed-before:bad-packet")]
#[case::long_after_it("4s", "unrelated-close")]
#[tokio::test(start_paused = true)]
async fn a_timers_close_does_not_meet_an_expected_one(#[case] lifetime: &str, #[case] symptom: &str) {
    let steps = "a: connect, a: ping, wait: 200ms, a: { send: { publish: { topic: t, qos: 3 } } }, \
                 { a: { expect: close }, checks: promise p }";
    let rules = format!("{IGNORES}, {{ sends: connack, close: fin, after: {lifetime} }}");
    assert_outcome(&play(&rules, steps).await, Verdict::Inconclusive, symptom);
}
