//! Wildcards in an expected topic.

use super::action::Action;
use super::*;
use crate::wire::Kind;

/// Whether that matcher takes a PUBLISH on `topic` once the step `before` has run. An `assert` must agree.
fn takes(before: &str, matcher: &str, topic: &str) -> bool {
    let steps = format!(
        "  - a: {before}\n  - a: {{ collect: {{ publish: {{ topic: {matcher} }} }} }}\n    as: m\n  \
        - assert: {{ m.topic: {matcher}, m: {{ topic: {matcher} }} }}"
    );
    let case = Suite::from_text("t.yaml", &with_steps(&steps)).unwrap().cases.remove(0);
    let mut scope = case.scope("ns", Default::default()).unwrap();
    let packet = Draft::plain(Kind::Publish).with("topic", Value::text(topic)).build(case.version).unwrap();
    scope.set("m", packet.to_value());
    let mut answers = Vec::new();
    for step in &case.scenario.steps {
        match &step.body {
            StepBody::Act { part, what, .. } => {
                if let Action::Collect(pattern, _) = Action::evaluate(*part, what, &mut scope).unwrap() {
                    answers.push(pattern.accepts(&packet));
                }
            }
            StepBody::Assert(assertions) => answers.extend(assertions.iter().map(|assertion| {
                assertion.matcher(&scope).unwrap().unwrap().accepts(&assertion.value.eval(&scope).unwrap())
            })),
            _ => {}
        }
    }
    assert_eq!(answers, [answers[0]; 3]);
    answers[0]
}

#[rstest]
#[case("a/+", "a/b", true)]
#[case("a/+", "a/+", true)]
#[case("a/+", "a/b/c", false)]
#[case("'a/#'", "a", true)]
#[case("'#'", "a/b", true)]
#[case("'#'", "$SYS/a", false)]
#[case("$ns/+/c", "ns/b/c", true)]
#[case("{ any_of: [x, a/+] }", "a/b", true)]
#[case("{ not: 'a/#' }", "a/b", false)]
#[case("{ literal: a/+ }", "a/b", false)]
#[case("{ literal: a/+ }", "a/+", true)]
#[case("{ filter: a/+ }", "a/b", true)]
#[case("{ filter: a/b }", "a/b/c", false)]
#[case("{ contains: + }", "a", false)]
#[case("a+", "a+", true)]
#[case("'a/#/c'", "a/b/c", false)]
fn a_wildcard_makes_a_filter(#[case] matcher: &str, #[case] topic: &str, #[case] expected: bool) {
    assert_eq!(takes("{ subscribe: a/+ }", matcher, topic), expected);
}

#[rstest]
#[case("{ publish: { topic: a/+ } }")]
#[case("{ send: [pingreq, { publish: { topic: a/+ } }] }")]
#[case("{ send: { hex: 30 05 00 03 61 2f 2b } }")]
#[case("{ reject: { twin: { publish: { topic: a/b } }, with: { topic: a/+ } } }")]
#[case("{ connect: { will: { topic: a/+ } } }")]
fn a_name_that_the_case_has_sent_is_meant_literally(#[case] before: &str) {
    assert!(takes(before, "a/+", "a/+"));
    assert!(!takes(before, "a/+", "a/b"));
    assert!(takes(before, "{ filter: a/+ }", "a/b"));
    assert!(takes(before, "+", "a"));
}

#[test]
fn a_wildcard_is_plain_text_in_other_fields() {
    let pattern = |fields| Pattern::new(Kind::Publish, &value(fields, Version::V5), Version::V5).unwrap();
    let message = |payload| Value::map([("payload", Value::text(payload))]);
    assert!(pattern("{ payload: a/+ }").check_value(&message("a/b")).is_err());
    let in_json = pattern("{ payload: { json: { topic: a/+ } } }");
    assert!(in_json.check_value(&message(r#"{"topic": "a/b"}"#)).is_err());
}
