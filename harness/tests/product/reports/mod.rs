//! Reports, snapshots and comparisons, as a user gets them from the program.

mod comparing;
mod contracts;
mod files;
mod findings;
mod job;
mod releases;
mod snapshots;
mod suite;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mqtt_hil::analysis;
use mqtt_hil::model::Report;
use tempfile::TempDir;

/// The camera's status must be retained. The rig takes the flag and the payload from the environment, so
/// that they can change as they would with a new image.
const STATUS: &str = "
title: The status is retained
subject: device
mqtt: 3.1.1
matrix: { qos: [0, 1] }
masks: [{ topic: $ns/status, json: [uptime] }]
steps:
  - device: online
  - device: { publish: { topic: $ns/status, payload: $rig.payload, qos: $qos, retain: $rig.retain } }
  - broker: { expect: { publish: { retain: true } } }
    checks: promise retained-status
";

const RIG: &str = r#"
format: 1
devices: [{ name: cam, console: { virtual: camera } }]
values: { retain: "${env.RETAIN:-true}", payload: "${env.PAYLOAD:-online}" }
"#;

/// A folder with that scenario and rig, in which commands run.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write("status.yaml", STATUS);
        desk.write("rig.yaml", RIG);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    fn report(&self, folder: &str) -> Report {
        analysis::load(&self.path(folder)).unwrap()
    }

    /// `line` is the arguments, after any `NAME=value` for the environment.
    fn command(&self, line: &str) -> Command {
        let words = shell_words::split(line).unwrap();
        let variables: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mqtt-hil"));
        command.current_dir(self.0.path()).env_remove("CI").args(&words[variables.len()..]).envs(variables);
        command
    }

    /// Runs a command that must end with `status`, and returns all that it printed.
    #[track_caller]
    fn expect(&self, status: i32, line: &str) -> String {
        let done = self.command(line).output().unwrap();
        let output = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
        assert_eq!(done.status.code(), Some(status), "{line}\n{output}");
        output
    }

    #[track_caller]
    fn run(&self, status: i32, environment: &str, options: &str) -> String {
        self.expect(status, &format!("{environment} run status.yaml --rig rig.yaml {options}"))
    }
}

#[track_caller]
fn assert_says(output: &str, wanted: &str) {
    assert!(output.contains(wanted), "no `{wanted}` in:\n{output}");
}

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}
