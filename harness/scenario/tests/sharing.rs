//! Steps from another file.

use std::fs;

use tempfile::TempDir;

use super::*;

const USER: &str = "title: t\nsubject: broker\nmqtt: 5\nlet: { room: yard }\nsteps:\n  - steps: { file: shared/a.yaml }\n  - a: ping\n";

/// Loads a folder with `USER` and these files of `shared`. An error comes without the folder's path.
fn load(shared: &[(&str, &str)]) -> Result<Suite, String> {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("shared")).unwrap();
    fs::write(folder.path().join("t.yaml"), USER).unwrap();
    for (name, text) in shared {
        fs::write(folder.path().join("shared").join(name), text).unwrap();
    }
    let prefix = format!("{}/", folder.path().display());
    Suite::load(&[folder.path().into()]).map_err(|error| error.to_string().replace(&prefix, ""))
}

#[test]
fn shared_steps_are_a_group_that_keeps_its_own_place() {
    let with_wait = |period: &str| {
        let outer = "\u{feff}- a: connect\r\n- for: { n: 1..2 }\r\n  steps: { file: b.yaml }\r\n";
        load(&[("a.yaml", outer), ("b.yaml", &format!("- a: {{ subscribe: $room/$n }}\n- wait: {period}"))])
    };
    let suite = with_wait("2s").unwrap();
    let [case] = &suite.cases[..] else { panic!("a file of steps is no scenario") };
    assert_eq!(case.expected_waits().as_secs(), 4);
    let StepBody::Group { steps, .. } = &case.scenario.steps[0].body else { panic!() };
    assert!(steps[0].at.to_string().ends_with("shared/a.yaml:1"));
    assert_eq!(
        (steps[0].text(), case.scenario.steps[1].text()),
        ("- a: connect".into(), "  - a: ping".into())
    );
    assert_ne!(suite.digest, with_wait("3s").unwrap().digest);

    let printed = parse_file("elsewhere.yaml", "t", &case.scenario.to_string()).unwrap();
    assert!(printed[0] == *case.scenario);
}

#[rstest]
#[case("- a: connect\n- a: pnig", "shared/a.yaml:2: unknown verb for a client `pnig` (used at t.yaml:6)")]
#[case("- a: connect\n  cheks: x", "shared/a.yaml:2: unknown step option `cheks` (used at t.yaml:6)")]
#[case("- steps: { file: c.yaml }", "shared/a.yaml:1: cannot read shared/c.yaml")]
#[case(
    "- steps: { file: b.yaml }",
    "shared/b.yaml:1: these steps take themselves in: shared/a.yaml -> shared/b.yaml -> shared/a.yaml"
)]
#[case("- steps: { file: ../t.yaml }", "shared/a.yaml:1: shared/../t.yaml is not a list of steps")]
#[case("- steps: { file: $room.yaml }", "their path has no `$`")]
#[case("- { title: t, subject: broker, steps: [a: connect] }", "a scenario must be a map")]
fn a_mistake_in_them_is_named_with_both_places(#[case] text: &str, #[case] message: &str) {
    let refusal = load(&[("a.yaml", text), ("b.yaml", "- steps: { file: ../shared/a.yaml }")]).unwrap_err();
    assert!(refusal.contains(message), "{refusal}");
}

#[test]
fn files_that_multiply_are_refused() {
    let many = |next: &str| format!("- steps: {{ file: {next} }}\n").repeat(100);
    let files = [("a.yaml", &*many("b.yaml")), ("b.yaml", &many("c.yaml")), ("c.yaml", "- a: connect")];
    assert!(load(&files).unwrap_err().contains("more than 2000 times"));
}

#[test]
fn steps_alone_are_nothing_to_run() {
    assert!(refusal("- a: connect").contains("holds only steps"));
}

#[test]
fn the_schema_takes_them() {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:scenario", schema()).unwrap();
    let compiled = compiler.compile("urn:scenario", &mut schemas).unwrap();
    let takes = |text: &str| schemas.validate(&serde_yaml::from_str(text).unwrap(), compiled).is_ok();
    assert!(takes(USER) && takes("- run: [lamp, on]\n- a: { publish: { payload: { json: { a: 1 } } } }"));
    assert!(!takes(&USER.replace("file:", "path:")) && !takes("- a: pnig"));
}
