//! Our schemas and CI examples, before the tools that will read them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rstest::rstest;
use tempfile::TempDir;

use crate::support::{lab, mqtt_hil, repo};

/// What a JSON Schema validator has against these files.
pub fn faults(format: &str, files: &[PathBuf]) -> String {
    let folder = TempDir::new().unwrap();
    let schema = folder.path().join("schema.json");
    fs::write(&schema, mqtt_hil().args(["schema", format]).output().unwrap().stdout).unwrap();
    let mut python = Command::new(lab("labgrid/bin/python"));
    let done = python.arg(repo("fixtures/lab/check-schema.py")).arg(schema).args(files).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&done.stderr), "");
    String::from_utf8(done.stdout).unwrap().trim().to_owned()
}

#[rstest]
#[case("rig", &["fixtures/rigs", "harness/app/init/rig.yaml", "harness/app/init/release-rig.yaml"])]
#[case("scenario", &["scenarios/broker", "scenarios/device", "scenarios/contracts", "harness/app/init/first.yaml", "harness/app/init/release-first.yaml"])]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_schema_admits_every_file_that_we_ship(#[case] format: &str, #[case] places: &[&str]) {
    let entries = places.iter().flat_map(|place| walkdir::WalkDir::new(repo(place)));
    let files = entries.map(|entry| entry.unwrap().into_path());
    let files: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == "yaml")).collect();
    let faults = faults(format, &files);
    assert!(faults.is_empty(), "{faults}");
}

#[rstest]
#[case("rig", "{ format: 1, devices: [{ name: a, consol: rtt }] }", "consol")]
#[case("rig", "{ format: 1, devices: [{ name: a, baud: fast }] }", "baud")]
#[case("scenario", "{ title: t, subject: broker, steps: [{ cam: conect }] }", "conect")]
#[case("scenario", "{ title: t, subject: broker, steps: [], matrx: {} }", "matrx")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_schema_points_at_a_typo(#[case] format: &str, #[case] text: &str, #[case] word: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    assert!(faults(format, &[file.path().into()]).contains(word));
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn actionlint_passes_the_github_example_and_the_release_workflow() {
    let done = Command::new(lab("actionlint/bin/actionlint"))
        .args(["fixtures/ci/github-actions.yml", ".github/workflows/release.yml"].map(repo))
        .output()
        .unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stdout));
}
