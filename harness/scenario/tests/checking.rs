//! What is checked before a run, what is left to it, and where a step is.

use std::sync::Arc;

use super::action::{Action, Fault};
use super::verbs::VERBS;
use super::*;
use crate::wire::Kind;

#[rstest]
#[case("a: { withhold: $rig.kind }")]
#[case("a: { withhold: [puback, $rig.kind] }")]
#[case("a: $rig.step")]
#[case("b: $rig.step\n  - b: ping")]
#[case("b: { connect: $rig.login }\n  - b: ping")]
#[case("b: { open: $rig.way }")]
#[case("b: { reject: { twin: $rig.packet, with: { flags: 1 } } }")]
#[case("a: { reject: { twin: pingreq, bad: $rig.packet } }")]
#[case("a: { send: [pingreq, $rig.packet, { publish: $rig.fields }] }")]
#[case(
    "a: { send: { connect: { will: { qos: $rig.n, properties: $rig.all }, properties: { user: [$rig.pair] } } } }"
)]
#[case("a: { subscribe: { filters: [$rig.filter, { filter: $rig.filter, qos: $rig.n }] } }")]
#[case("a: { publish: { payload: { hex: $rig.digits } } }")]
#[case("a: { publish: { payload: { pad: $ns, to: $rig.n } } }")]
#[case("a: { expect: $rig.kind }")]
#[case("a: { expect: { next: $rig.kind } }")]
#[case("a: { expect: { any_of: [$rig.kind, { silence: $rig.time }] } }")]
#[case("a: { expect: { all_of: $rig.kinds } }")]
#[case("a: { await: $rig.kind }")]
#[case("a: { collect: { publish: $rig.fields, for: $rig.time } }")]
#[case("a: { receive: { nothing: { qos: $rig.n, quiet: $rig.time } } }")]
#[case("a: { receive: { payload: { matches: $rig.text, json: $rig.fields, min: $rig.n } } }")]
#[case("a: ping\n    checks: MQTT-$rig.rule\n    since: $rig.mark\n    after: 1s\n    split: [1, $rig.n]")]
#[case("wait: $(1000 / (rig.n - 1))ms")]
#[case("for: { kind: $rig.kinds }\n    steps: [a: { withhold: $kind }]")]
#[case("for: { i: 1..2 }\n    steps: [let: { next: '$(if(rig.fresh, 0, last))' }, let: { last: 1 }]")]
#[case("a: { send: { puback: { id: $rig.n } } }\n    answer: { code: 0 }")]
fn a_value_from_the_run_is_left_to_the_run(#[case] step: &str) {
    Suite::from_text("t.yaml", &with_steps(&format!("  - {step}"))).unwrap();
}

#[rstest]
#[case("a: { withold: $rig.kind }", "unknown verb for a client `withold`")]
#[case("a: { withhold: [$rig.kind, pubak] }", "unknown packet type `pubak`")]
#[case("b: { withhold: $rig.kind }", "unknown connected actor `b`")]
#[case("a: { publish: { topic: $rig.topic, qos: 4 } }", "`qos` takes a number from 0 to 3, not 4")]
#[case("a: { publish: { topik: $rig.topic } }", "unknown PUBLISH field `topik`")]
#[case("a: { publish: { topic: $rig.topic/$nss } }", "unknown name `nss`")]
#[case("a: { connect: { will: { topik: $rig.topic } } }", "unknown will field `topik`")]
#[case("a: { publish: { properties: { expiry: $rig.n } } }", "unknown property `expiry`")]
#[case("a: { send: [$rig.packet, { puback: { idd: 1 } }] }", "unknown PUBACK field `idd`")]
#[case("a: { reject: { twin: { publish: { qos: 9 } }, bad: $rig.packet } }", "`qos` takes a number")]
#[case("a: { expect: { any_of: [$rig.kind, clos] } }", "unknown thing to expect `clos`")]
#[case("a: { collect: { publish: { topik: a }, for: $rig.time } }", "unknown PUBLISH field `topik`")]
#[case("a: { receive: { topic: $rig.topic, payload: { matches: '(' } } }", "regex parse error")]
#[case("a: { subscribe: $rig.filter }\n    answer: { cod: 0 }", "unknown SUBACK field `cod`")]
#[case("a: ping\n    within: $rig.time\n    checks: MQTT-9.9.9-9", "unknown MQTT 3.1.1 statement")]
#[case("a: ping\n    when: $(has('qos1') and nss)", "unknown name `nss`")]
#[case("let: { x: [$rig.n, $nss] }", "unknown name `nss`")]
fn a_mistake_beside_a_value_from_the_run_is_found_before_it(#[case] step: &str, #[case] message: &str) {
    let refusal = refusal(&with_steps(&format!("  - {step}")));
    assert!(refusal.contains(message) && refusal.starts_with("t.yaml:"), "{refusal}");
}

#[test]
fn a_value_from_the_run_is_checked_when_its_step_is_reached() {
    let suite = Suite::from_text("t.yaml", &with_steps("  - a: { withhold: $rig.kind }")).unwrap();
    let case = &suite.cases[0];
    let StepBody::Act { part, what, .. } = &case.scenario.steps[1].body else { panic!("no actor") };
    let with_kind = |kind: &str| {
        let mut facts = Facts::default();
        facts.add_values([("kind".to_owned(), Value::text(kind))]);
        Action::evaluate(*part, what, &mut case.scope("ns", Arc::new(facts)).unwrap())
    };
    assert!(
        matches!(with_kind("puback"), Ok(Action::Fault(Fault::Withhold(kinds))) if kinds == [Kind::Puback])
    );
    assert_eq!(with_kind("pubak").unwrap_err().message, "unknown packet type `pubak`");
}

#[test]
fn a_step_that_cannot_fail_earns_no_rule() {
    let step = "  - a: { send: { puback: { id: $rig.n } } }\n    checks: section 4.3.2";
    let suite = Suite::from_text("t.yaml", &with_steps(step)).unwrap();
    assert_eq!(suite.cases[0].rehearse(None).unwrap().cites(), []);
}

#[test]
fn no_stand_in_shows_in_a_title_or_a_matrix() {
    let text = with_steps("").replace("title: t", "title: $mqtt on $rig.site.name, $(rig.n + 1)");
    assert_eq!(
        Suite::from_text("t.yaml", &text).unwrap().cases[0].title().unwrap(),
        "3.1.1 on $rig.site.name, …"
    );
    let refusal = refusal(&format!("matrix: {{ n: 1..$rig.n }}\n{}", with_steps("")));
    assert_eq!(refusal, "t.yaml:1: `$rig` has no value here, where no subject is known");
}

#[rstest]
#[case("  - a: ping # why\n    within: 1s\n", (5, 5), "  - a: ping # why")]
#[case("  - when: true\n    a: { expect: close }\n\n  # Next\n  - a: ping", (6, 5), "    a: { expect: close }")]
#[case("  - a:\n      publish:\n        topic:\n\n    as: sent", (5, 5), "  - a:\n      publish:\n        topic:")]
#[case("  - a: { publish: {\n      topic: é\n      } } # end\n\n  - a: ping", (5, 5), "  - a: { publish: {\n      topic: é\n      } } # end")]
#[case("  - skip: |\n      one\n      two\n  - a: ping", (5, 5), "  - skip: |\n      one\n      two")]
#[case("  - { when: é, a: ping }", (5, 16), "  - { when: é, a: ping }")]
#[case("  - steps:\n      - a: ping", (5, 5), "  - steps:")]
fn a_step_knows_its_line_column_and_text(
    #[case] written: &str,
    #[case] place: (u32, u32),
    #[case] text: &str,
    #[values("\n", "\r\n", "\r")] line_end: &str,
) {
    let scenarios = parse_file("t.yaml", "t", &with_steps(written).replace('\n', line_end)).unwrap();
    let step = &scenarios[0].steps[1];
    assert_eq!(((step.at.line, step.column), step.text().as_str()), (place, text));
}

#[test]
fn every_verb_is_in_the_schema_and_the_manual() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/steps.md")).unwrap();
    let schema = schema();
    for verb in VERBS {
        let described = &schema["definitions"]["action"]["anyOf"][2]["properties"][verb.name]["description"];
        assert!(described.as_str().unwrap().contains(verb.does));
        assert!(
            ["`", ":"].iter().any(|end| manual.contains(&format!("`{}{end}", verb.name))),
            "{}",
            verb.name
        );
    }
}
