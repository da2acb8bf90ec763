//! JSON to send, files, decimal numbers, the time, and a command's arguments.

use std::fs;

use super::action::Action;
use super::*;

/// What the last step of a scenario in `folder` would do, at a fixed time.
fn action(folder: &std::path::Path, heading: &str, step: &str) -> Action {
    let text = format!("{heading}\n{}", with_steps(&format!("  - a: {step}")));
    let suite = Suite::from_text(folder.join("t.yaml").to_str().unwrap(), &text);
    let case = suite.unwrap_or_else(|error| panic!("{error}")).cases.remove(0);
    let now = "2026-03-04T05:06:07.089Z".parse().unwrap();
    let mut scope = case.scope_at(now, "NS", Default::default()).unwrap();
    let StepBody::Act { part, what, .. } = &case.scenario.steps[1].body else { panic!() };
    Action::evaluate(*part, what, &mut scope).unwrap()
}

fn sent(folder: &std::path::Path, heading: &str, payload: &str) -> Value {
    let step = format!("{{ publish: {{ topic: t, payload: {payload} }} }}");
    let Action::Exchange(draft) = action(folder, heading, &step) else { panic!() };
    draft.build(Version::V5).unwrap().get("payload")
}

fn expects(folder: &std::path::Path, heading: &str, payload: &str, seen: &Value) -> bool {
    let step = format!("{{ await: {{ publish: {{ payload: {payload} }} }} }}");
    let Action::Await(pattern) = action(folder, heading, &step) else { panic!() };
    pattern.check_value(&Value::map([("payload", seen.clone())])).is_ok()
}

#[rstest]
#[case(
    "",
    "{ json: { b: 1, a: '1', c: [true, null, -2.5, 007, 0x1f] } }",
    r#"{"b":1,"a":"1","c":[true,null,-2.5,"007",31]}"#
)]
#[case("", r#"{ json: { say: "\"é\n", at: $ns } }"#, r#"{"say":"\"é\n","at":"NS"}"#)]
#[case(
    "",
    "{ json: { led: { pattern: 3 }, tint: { hex: ff0000 }, load: { file: a } } }",
    r#"{"led":{"pattern":3},"tint":{"hex":"ff0000"},"load":{"file":"a"}}"#
)]
#[case("", "{ json: [] }", "[]")]
#[case("let: { n: 2, m: { json: { n: $(n * 1.25) } } }", "$m", r#"{"n":2.5}"#)]
#[case("let: { long: { text: ab, times: 2 } }", "{ join: [x, { json: [$long] }] }", r#"x["abab"]"#)]
#[case(
    "",
    "{ json: [$now, $now.ms, $now.iso, $(seconds(now.iso) - now)] }",
    r#"[1772600767,1772600767089,"2026-03-04T05:06:07Z",0]"#
)]
#[case("let: { now: mine }", "$now", "mine")]
fn a_payload_is_sent_as_it_is_described(#[case] heading: &str, #[case] payload: &str, #[case] bytes: &str) {
    assert_eq!(sent("".as_ref(), heading, payload), Value::text(bytes));
}

#[test]
fn what_a_value_sends_it_also_expects() {
    let (folder, heading) = ("".as_ref(), "let: { m: { json: { a: '1', b: { c: [1.5, x, false] } } } }");
    assert!(expects(folder, heading, "$m", &sent(folder, heading, "$m")));
    assert!(expects(folder, "", "{ json: { a: { text: b, times: 2 } } }", &Value::text(r#"{"a":"bb"}"#)));
}

#[test]
fn a_file_gives_its_very_bytes_where_bytes_are_needed_and_is_a_plain_map_elsewhere() {
    let temporary = tempfile::tempdir().unwrap();
    let (folder, content) = (temporary.path(), &b"\xef\xbb\xbf$ns\r\n\0"[..]);
    fs::write(folder.join("a b.bin"), content).unwrap();
    let content = Value::Bytes(content.into());
    assert_eq!(sent(folder, "", "{ file: a b.bin }"), content);
    assert_eq!(sent(folder, "let: { p: { join: [{ file: a b.bin }] } }", "$p"), content);
    assert!(expects(folder, "let: { p: { file: a b.bin } }", "$p", &content));
    assert!(!expects(folder, "", "{ not: { file: a b.bin } }", &content));

    assert_eq!(sent(folder, "matrix: { row: { a: { file: none } } }", "$row.file"), Value::text("none"));
    assert!(expects(folder, "", "{ json: { file: none } }", &Value::text(r#"{"file":"none"}"#)));
}

#[rstest]
#[case("0.1 + 0.2", "0.3")]
#[case("21.5 - 21.4", "0.1")]
#[case("1772600767 + 0.123", "1772600767.123")]
#[case("7 / 2", "3")]
#[case("1.75 * 4 / 2", "3.5")]
#[case("-1.5 * 0", "0.0")]
#[case("n * 1.5 > 4.4 and 1.50 == 1.5 and 2.0 == 2 and 2.5 != 2", "true")]
#[case("max(n, 3.25, null)", "3.25")]
#[case("round(-2.5)", "-3")]
#[case("round(1.005, 2)", "1.01")]
#[case("'1.5' + 1", "1.51")]
#[case("'1.' + 2", "1.2")]
#[case("'1.10' == 1.1", "false")]
#[case("seconds('1970-01-01T02:00:01.5+02:00')", "1")]
fn decimal_numbers_are_computed(#[case] expression: &str, #[case] text: &str) {
    let computed = value(&format!("\"$({expression})\""), Version::V5);
    assert_eq!(computed.as_bytes().unwrap(), text);
}

#[test]
fn a_duration_may_have_a_fraction() {
    assert_eq!(duration(&value("$(n * 0.5)s", Version::V5)).unwrap().as_millis(), 1500);
}

#[rstest]
#[case("a: { publish: { topic: t, payload: { file: none.bin } } }", "t.yaml:5: cannot read none.bin")]
#[case("a: { publish: { topic: t, payload: { file: . } } }", "it is not a file")]
#[case("a: { publish: { topic: t, payload: { json: $bytes } } }", "a JSON string is UTF-8 text")]
#[case("a: { receive: { topic: { filter: a/#/b } } }", "is not a topic filter")]
#[case("wait: $(1.5 / 0)s", "1.5 / 0 has no value")]
#[case("wait: $(1.5 << 1)s", "needs a whole number")]
#[case("wait: $now.msec", "unknown part of `$now`")]
#[case("run: []", "takes a command's name")]
#[case("run: [lamp, [on]]", "`run` takes text")]
#[case("run: [lamp, { hex: '00' }]", "cannot hold a NUL")]
fn a_value_that_cannot_be_meant_is_refused(#[case] step: &str, #[case] message: &str) {
    let refusal = refusal(&with_steps(&format!("  - {step}\nlet: {{ bytes: {{ hex: ff }} }}")));
    assert!(refusal.contains(message), "{refusal}");
}
