//! The steps of a product's own scenarios, on the camera as a process: birth messages, commands and a busy console.

use std::fs;

use tempfile::TempDir;

use crate::program::{Run, run};
use crate::wiring::file;

/// Each scenario is a name and its steps after `online`.
fn on_the_camera(folder: &TempDir, scenarios: &[(&str, &str)]) -> Run {
    // The camera's console carries whatever is written to the pipe `chatter`.
    let camera =
        r#"mkfifo chatter 2>/dev/null; (while :; do cat chatter; done) & exec "$$0" camera --dial "$$1""#;
    let rig = format!(
        "format: 1\ndevices:\n  - name: cam\n    mode: release\n    \
         console: {{ process: [sh, -c, '{camera}', '{}', '127.0.0.1:$port.mqtt'] }}\n    \
         release: {{ port: $port.mqtt, client_id: camera }}\n    \
         commands:\n      chatter: [sh, -c, 'seq -f \"line %.0f\" 60000 > chatter']\n      \
         note: [sh, -c, 'printf \"%s\\n\" \"$$@\" > noted', sh]\n",
        env!("CARGO_BIN_EXE_mqtt-hil")
    );
    let scenario = |(name, steps): &(&str, &str)| {
        let steps = format!("[{{ device: online, as: hello }}, {steps}]");
        format!(
            "---\n{{ name: {name}, title: t, subject: device, mode: release, mqtt: 3.1.1, steps: {steps} }}\n"
        )
    };
    let text: String = scenarios.iter().map(scenario).collect();
    run(&[&file(folder, "t.yaml", &text), "--rig", &file(folder, "rig.yaml", &rig)])
}

#[test]
fn birth_messages_arguments_and_late_console_lines_reach_their_steps() {
    let folder = TempDir::new().unwrap();
    let run = on_the_camera(
        &folder,
        &[
            (
                "birth",
                "assert: { hello.messages.0.topic: camera/status }, \
                 { broker: { expect: { publish: { topic: camera/status, retain: true } } }, within: 1ms, checks: promise p }, \
                 assert: { hello.messages.length: 1 }",
            ),
            (
                "answer",
                "device: { console: status }, { broker: { await: { publish: { topic: camera/status } } }, as: again }, \
                 { assert: $(again.id != hello.messages.0.id), checks: promise p }",
            ),
            (
                "wrong",
                "{ broker: { await: { publish: { topic: camera/status, qos: 0 } } }, within: 1ms, checks: promise p }",
            ),
            ("arguments", "run: [note, 'a b; touch $$HOME `id`', $(0.5 * 3), '', { json: { on: true } }]"),
            (
                "console",
                "run: chatter, { device: { expect: { console: 'line 30000$$' } }, checks: promise p }, \
                 { device: { expect: { console: 'line 59999$$' } }, checks: promise p }",
            ),
        ],
    );
    assert_eq!(
        (run.cases("pass").len(), Vec::from_iter(run.cases("fail"))),
        (4, vec!["t/wrong@3.1.1".into()]),
        "{run}"
    );
    assert!(run.output.contains("qos: 1, in PUBLISH"), "{run}");
    let noted = fs::read_to_string(folder.path().join("noted")).unwrap();
    assert_eq!(noted, "a b; touch $HOME `id`\n1.5\n\n{\"on\":true}\n");
    assert!(run.report().to_string().contains("line 59999"));
}
