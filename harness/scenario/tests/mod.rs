mod checking;
mod comparing;
mod printing;
mod sharing;
mod topics;
mod values;

use rstest::rstest;

use super::*;
use crate::input::yaml;
use crate::wire::{Value, Version};

fn value(yaml: &str, version: Version) -> Value {
    let mut scope = Scope::new(version, None);
    scope.set("n", Value::text("3"));
    scope.set("ns", Value::text("NS"));
    Template::compile(&yaml::parse(&"test".into(), yaml).unwrap()[0]).unwrap().eval(&scope).unwrap()
}

fn refusal(text: &str) -> String {
    Suite::from_text("t.yaml", text).unwrap_err().to_string()
}

fn with_steps(steps: &str) -> String {
    format!("title: t\nsubject: broker\nsteps:\n  - a: connect\n{steps}\n")
}

#[test]
fn every_built_in_case_is_valid() {
    let suite = Suite::load(&[]).unwrap();
    assert!(!suite.cases.is_empty());
    for case in &suite.cases {
        case.rehearse(None).unwrap_or_else(|error| panic!("{}: {error}", case.id));
    }
}

#[rstest]
#[case("$(n * 2 + 1)", "7")]
#[case("$(n & 2 == 2 and not n > 3)", "true")]
#[case("$(if(mqtt == 5, 'new', 'old'))", r#""new""#)]
#[case("$(min(null, n, 9))", "3")]
#[case("$ns/a.$n.", r#""NS/a.3.""#)]
#[case("$SYS/$share/$$ns", r#""$SYS/$share/$ns""#)]
#[case("007", "007")]
#[case("{ a: { 3.1.1: 1 }, b: { 3.1.1: 1, 5: 2 } }", "{b: 2}")]
#[case("{ join: [$ns, { hex: 00 ff }, { pad: a, to: 3 }, { text: b, times: 2 }] }", r#""NS\0\xffaxxbb""#)]
#[case("{ pattern: 6, seed: 1 }", r#""\0@\0\0\0@""#)]
fn values_are_filled_in(#[case] yaml: &str, #[case] shown: &str) {
    assert_eq!(value(yaml, Version::V5).to_string(), shown);
}

#[rstest]
#[case("{ min: 1, max: 3 }", "$(n + 0)", true)]
#[case("{ min: 1, max: 2 }", "$(n + 0)", false)]
#[case("{ not: { any_of: [1, 2] } }", "$(n + 0)", true)]
#[case("{ json: { a.b: { min: 1.5 }, c: true } }", r#"'{"a": {"b": 2.5}, "c": true}'"#, true)]
#[case("{ json: { a: 1 } }", "'{\"a\": 1'", false)]
#[case("{ matches: '^o.$', length: 2 }", "ok", true)]
#[case("{ contains: [k, v] }", "[[a, b], [k, v]]", true)]
#[case("{ jpeg: true }", "{ hex: ffd8ffd9 }", false)]
#[case("007", "7", false)]
fn matchers_hold_or_not(#[case] matcher: &str, #[case] seen: &str, #[case] holds: bool) {
    assert_eq!(
        Matcher::parse(&value(matcher, Version::V5)).unwrap().accepts(&value(seen, Version::V5)),
        holds
    );
}

#[test]
fn a_matrix_makes_one_case_for_each_wanted_combination() {
    let text = "title: t\nsubject: broker\nmatrix: { q: 0..1, row: { a: 1, b: { 5: 2 } } }\nwhen: $(q < row)\nsteps: [a: connect]";
    let ids: Vec<String> =
        Suite::from_text("t.yaml", text).unwrap().cases.into_iter().map(|case| case.id).collect();
    assert_eq!(ids, ["t@3.1.1,q=0,row=a", "t@5,q=0,row=a", "t@5,q=0,row=b", "t@5,q=1,row=b"]);
}

#[rstest]
#[case(
    "  - a: { publsh: { topic: t } }",
    "t.yaml:5: unknown verb for a client `publsh`\n  help: did you mean `publish`?"
)]
#[case(
    "  - a: { publish: { topik: t } }",
    "t.yaml:5: unknown PUBLISH field `topik`\n  help: did you mean `topic`?"
)]
#[case("  - a: ping\n    cheks: x", "t.yaml:6: unknown step option `cheks`\n  help: did you mean `checks`?")]
#[case("  - a: { publish: { topic: $nss } }", "t.yaml:5: unknown name `nss`")]
#[case("  - a: { publish: { qos: 4 } }", "t.yaml:5: `qos` takes a number from 0 to 3, not 4")]
#[case("  - b: ping", "t.yaml:5: unknown connected actor `b`")]
#[case("  - a: reset\n    checks: section 1.1", "t.yaml:5: this step cannot fail")]
#[case("  - a: ping\n    checks: MQTT-9.9.9-9", "t.yaml:5: unknown MQTT 3.1.1 statement")]
#[case("  - a: { receive: { payload: { mathces: x } } }", "did you mean `matches`?")]
#[case("  - wait: 5", "give it a unit")]
#[case("\t- a: ping", "indent with spaces")]
#[case("  - a: { publish: { topic: “t” } }", "typographic quotes")]
#[case("  - a: { publish: { payload: { pattern: 999999999 } } }", "at most 64 MiB")]
fn a_mistake_is_named_with_its_line(#[case] step: &str, #[case] message: &str) {
    let refusal = refusal(&with_steps(step));
    assert!(refusal.contains(message), "{refusal}");
}

#[test]
fn when_sees_through_names_that_rest_on_others() {
    let heading =
        "mqtt: 5\nmatrix: { q: 0..2, row: { a: [$q] } }\nlet: { twice: $(row.0 * 2), big: $(twice > 2) }\n";
    let suite = Suite::from_text("t.yaml", &format!("{heading}when: $big\n{}", with_steps(""))).unwrap();
    assert_eq!(suite.cases.iter().map(|case| &case.id).collect::<Vec<_>>(), ["t@5,q=2,row=a"]);
    assert!(refusal(&format!("{heading}when: $bigg\n{}", with_steps(""))).contains("did you mean `big`?"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let levels = (1..30).map(|level| format!("k{level}: &k{level} [*k{0}, *k{0}, *k{0}]\n", level - 1));
    assert!(
        refusal(&format!("k0: &k0 x\n{}", levels.collect::<String>())).contains("more than 500000 values")
    );
    assert!(refusal(&format!("{}{}", "[".repeat(100), "]".repeat(100))).contains("nested more than 64"));
    assert!(
        refusal(&format!("matrix: {{ a: 1..999, b: 1..999 }}\n{}", with_steps("")))
            .contains("more than 100000 cases")
    );
    let with_names = |value: fn(usize) -> String| {
        let names: String = (1..40).map(|n| format!("  v{n}: {}\n", value(n - 1))).collect();
        refusal(&format!("let:\n  v0: x\n{names}{}", with_steps("")))
    };
    assert!(with_names(|n| format!("[$v{n}, $v{n}]")).contains("at most 64 MiB"));
    assert!(with_names(|_| "{ pattern: 60000000 }".into()).contains("more than 256 MiB"));
}

#[rstest]
#[case("{ silence: 3s }", "", 3)]
#[case("{ open: 3s }", "", 3)]
#[case("{ traffic: 3s }", "", 3)]
#[case("{ traffic: 3s }", "within: 4s", 4)]
#[case("pingresp", "", 0)]
fn a_period_that_is_watched_counts_as_a_wait(
    #[case] expectation: &str,
    #[case] options: &str,
    #[case] seconds: u64,
) {
    let step = format!("  - a: {{ expect: {expectation} }}\n    checks: MQTT-3.1.0-1\n    {options}");
    let suite = Suite::from_text("t.yaml", &with_steps(&step)).unwrap();
    assert_eq!(suite.cases[0].expected_waits().as_secs(), seconds);
}
