//! A tree that is printed and parsed again is the same tree.

use std::path::Path;

use bytes::Bytes;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::spec::Role;

fn parsed(text: &str) -> Vec<Scenario> {
    parse_file("t.yaml", "t", text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

#[test]
fn every_scenario_that_we_ship_is_the_same_tree_once_printed() {
    let files = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios")).unwrap();
    for folder in ["broker/", "device/", "contracts/"] {
        assert!(files.iter().any(|(_, stem)| stem.starts_with(folder)), "{folder}");
    }
    for (path, _) in files {
        let trees = parsed(&std::fs::read_to_string(&path).unwrap());
        let printed = print_file(&trees);
        assert!(parsed(&printed) == trees, "{}:\n{printed}", path.display());
    }
}

const TIDY: &str = r#"name: all
title: Every key with $n
subject: device
mqtt: 5
mode: [agent, release]
tap: true
tags: [core, long]
needs: qos1
lacks: { 5: retain }
disturbing: true
snapshot: false
masks: [{ topic: +/status, json: [heap] }]
matrix: { n: 0..2, row: { a: 1, b: null }, per: { 3.1.1: [x], 5: [y, z] } }
let: { empty: "", seven: "7", spaced: " a", pattern: '^\d+$$' }
when: "$(min(n, 1) == 0x01)"
steps:
  - device: online
    as: hello
  - for: { i: 1..3 }
    steps:
      - broker:
          publish:
            topic: $ns/a-topic-that-is-long-enough-to-break-the-line/$i
            payload: { join: [a, { hex: 00 ff }] }
            properties: { user: [[key, value]] }
        when: $(i > 1)
        within: 2s
  - assert: [$(n < 3), { hello.clean: true, hello.will: null }, { hello.clean: { present: true } }]
    checks: promise clean
  - let: { later: $hello.at }
  - record: { at_ms: $later }
  - wait: 1s
  - run: power_off
  - run: [lamp, $(n * 0.5), { json: { at: $now.iso } }]
  - skip: enough
"#;

#[test]
fn tidy_text_is_printed_as_it_was() {
    assert_eq!(print_file(&parsed(TIDY)), TIDY);
}

#[test]
fn trees_differ_by_what_they_say_and_not_by_where() {
    assert_eq!(parsed(&format!("# A comment\n\n{TIDY}")), parsed(TIDY));
    for (old, new) in
        [("0..2", "0..3"), ("00 ff", "00 fe"), ("i > 1", "i > 2"), ("2s", "3s"), ("as: hello", "as: hi")]
    {
        assert_ne!(parsed(&TIDY.replace(old, new)), parsed(TIDY), "{new}");
    }
}

#[test]
fn a_tree_made_in_code_prints_as_a_scenario_that_loads() {
    let fields = [
        ("topic", Template::interpolated("$ns/a").unwrap()),
        ("payload", Value::Bytes(Bytes::from_static(b"\0\xff")).into()),
        ("qos", Value::Int(1).into()),
    ];
    let steps = vec![
        Step::act("cam", "connect", Value::Null),
        Step::act("cam", "publish", Template::map(fields)).saved_as("sent").with("checks", "section 4.3.2"),
    ];
    let text = Scenario::new("t", "It costs $5", Role::Broker, steps).to_string();
    let expected = "title: It costs $$5\nsubject: broker\nsteps:\n  - cam: connect\n  \
        - cam: { publish: { topic: $ns/a, payload: { hex: 00 ff }, qos: 1 } }\n    \
        as: sent\n    checks: section 4.3.2\n";
    assert_eq!(text, expected);
    assert_eq!(Suite::from_text("t.yaml", &text).unwrap().cases[0].title().unwrap(), "It costs $5");
}

/// Pieces that mean something to YAML or to the language, among any characters.
fn awkward_text() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "", " ", "null", "~", "true", "007", "7", "-1", "1.5", "0x1f", "5", "3.1.1", "-", "- ", "---", "...", "#", " #", ":",
        ": ", ",", "[", "]", "{", "}", "&a", "*a", "!", "|", ">", "?", "%", "@", "`", "'", "\"", "\\", "\n", "\r", "\t", "\0",
        "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "“", "é", "😀", "$", "$$", "$ns", "$(", "${", "$SYS", "$share", "..", "<<",
        "a long run of words that takes a good part of a line",
    ];
    let piece = prop_oneof![
        4 => prop::sample::select(PIECES).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..4).prop_map(|pieces| pieces.concat())
}

fn awkward_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        6 => awkward_text().prop_map(Value::text),
        2 => prop::collection::vec(any::<u8>(), 0..6).prop_map(|bytes| Value::Bytes(bytes.into())),
    ];
    // The reader refuses a no-break space in a key, merges `<<`, and takes versions for a choice.
    let key = awkward_text().prop_filter("no key", |key| {
        !key.contains('\u{a0}') && key != "<<" && key.parse::<Version>().is_err()
    });
    let key = key.boxed();
    leaf.prop_recursive(4, 24, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::List),
            prop::collection::vec((key.clone(), inner), 0..5)
                .prop_map(|map| Value::Map(map.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn awkward_text_and_bytes_come_through_printing(title in awkward_text(), value in awkward_value()) {
        let inner = Step::act("broker", "send", value.clone()).with("checks", title.as_str());
        let group = Step::new(StepBody::Group { each: Some(("i".into(), value.clone().into())), steps: vec![inner] });
        let mut tree = Scenario::new("t", &title, Role::Device, vec![group]);
        tree.definitions.push(("value".into(), value.clone().into()));
        tree.tags.push(title);
        let text = tree.to_string();
        let again = parsed(&text).remove(0);
        prop_assert_eq!(&again, &tree, "{}", text);
        let evaluated = again.definitions[0].1.eval(&Scope::new(Version::V5, None)).unwrap();
        prop_assert!(value.stands_for(&evaluated), "{}", text);
        prop_assert!(serde_yaml::from_str::<serde::de::IgnoredAny>(&text).is_ok(), "another reader refuses {}", text);
    }
}
