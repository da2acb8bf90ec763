//! What equals what: text, numbers and JSON.

use super::*;

/// With a saved message `m` of that payload.
fn holds(assertion: &str, payload: &str) -> Result<(), String> {
    let names = "{ padded: 007, seven: 7, hex: 0x07, quoted: '7', yes: true }";
    let text =
        format!("let: {names}\nmatrix: {{ n: 7..7 }}\n{}", with_steps(&format!("  - assert: {assertion}")));
    let case = Case::expand(parse_file("t.yaml", "t", &text).unwrap().remove(0)).unwrap().remove(0);
    let mut scope = case.scope("ns", Default::default()).unwrap();
    scope.set(
        "m",
        Value::map([("payload", Value::text(payload)), ("qos", Value::Int(1)), ("dup", true.into())]),
    );
    let StepBody::Assert(assertions) = &case.scenario.steps[1].body else { panic!("no assertion") };
    let seen = assertions[0].value.eval(&scope).unwrap();
    match assertions[0].matcher(&scope).unwrap() {
        Some(matcher) => {
            matcher.check(&seen).map_err(|wrong| format!("{}, not {}", wrong.expected, wrong.seen))
        }
        None if is_true(&seen) => Ok(()),
        None => Err("false".into()),
    }
}

#[rstest]
#[case("$('007' == '7')", "", false)]
#[case("$('007' != '7')", "", true)]
#[case("$('0x10' == '16')", "", false)]
#[case("$('true' == '1')", "", false)]
#[case("$(padded == seven)", "", false)]
#[case("$(m.payload == '7')", "+7", false)]
#[case("$(m.payload == seven)", "007", false)]
#[case("$(m.payload == yes)", "TRUE", false)]
#[case("{ m.payload: $n }", "007", false)]
#[case("{ m.payload: $(n == 7) }", "1", false)]
#[case("{ m.payload: $n }", "7", true)]
#[case("{ m.payload: 7 }", "7", true)]
#[case("{ m.payload: { contains: $n } }", "a7", true)]
#[case("$(m.payload == seven and m.payload == quoted and m.payload == 7)", "7", true)]
#[case("$(hex == seven and hex == n and quoted == n and n == '7' and padded == 7)", "", true)]
#[case("$(level == '4' and mqtt == '3.1.1' and yes == 1)", "", true)]
#[case("{ m: { qos: '1', dup: 1 } }", "", true)]
fn text_is_compared_as_text(#[case] assertion: &str, #[case] payload: &str, #[case] expected: bool) {
    assert_eq!(holds(assertion, payload).is_ok(), expected);
}

#[rstest]
#[case("87", "87", true)]
#[case("87", r#""87""#, false)]
#[case("'87'", r#""87""#, true)]
#[case("'87'", "87", false)]
#[case("$seven", r#""7""#, false)]
#[case("$n", r#""7""#, false)]
#[case("$n", "7", true)]
#[case("$quoted", "7", false)]
#[case("007", r#""007""#, true)]
#[case("007", "7", false)]
#[case("0x10", "16", true)]
#[case("0x10", r#""0x10""#, true)]
#[case("true", "true", true)]
#[case("true", r#""true""#, false)]
#[case("true", "1", false)]
#[case("0", "false", false)]
#[case("1.50", "1.5", true)]
#[case("2", "2.0", true)]
#[case("1.5", r#""1.5""#, false)]
#[case("9007199254740993", "9007199254740992", false)]
#[case("1.2.3", r#""1.2.3""#, true)]
#[case("{ min: 0, max: 100 }", "87", true)]
#[case("{ min: 0, max: 100 }", r#""87""#, false)]
#[case("{ min: 0 }", "true", false)]
#[case("{ any_of: [86, 87] }", r#""87""#, false)]
#[case("[87]", "[87]", true)]
#[case("[87]", "87", false)]
#[case("[]", "null", false)]
#[case("{ contains: 87 }", r#"["87"]"#, false)]
#[case("{ contains: 87 }", "87", false)]
#[case("{ contains: 87, length: 3 }", r#""87%""#, true)]
#[case("{ json: { b: 1 } }", r#""{\"b\": 1}""#, true)]
fn json_keeps_its_types(#[case] matcher: &str, #[case] json: &str, #[case] expected: bool) {
    let payload = format!(r#"{{"a": {json}}}"#);
    for assertion in [
        format!("{{ m.payload: {{ json: {{ a: {matcher} }} }} }}"),
        format!("{{ m.payload.json.a: {matcher} }}"),
    ] {
        assert_eq!(holds(&assertion, &payload).is_ok(), expected, "{assertion}");
    }
}

#[rstest]
#[case("a == 87", "87", true)]
#[case("a == 87", r#""87""#, false)]
#[case("a == '87'", "87", false)]
#[case("a == 1", "true", false)]
#[case("a >= 87", "87", true)]
#[case("a > 87", "87", false)]
#[case("a < 87", "86.5", true)]
#[case("a >= 50", r#""87""#, false)]
#[case("a + 0 == 87", r#""87""#, true)]
fn json_keeps_its_types_in_an_expression(#[case] test: &str, #[case] json: &str, #[case] expected: bool) {
    let outcome = holds(&format!("$(m.payload.json.{test})"), &format!(r#"{{"a": {json}}}"#));
    assert_eq!(outcome.is_ok(), expected);
}

#[test]
fn a_wrong_json_type_is_named() {
    let wrong = holds("{ m.payload.json.a: 87 }", r#"{"a": "87"}"#).unwrap_err();
    assert_eq!(wrong, r#"87 without quotes, not the string "87""#);
}
