//! The package carries all that the program needs.

use std::collections::BTreeSet;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::support::{Run, repo};

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_package_holds_every_file_that_the_build_reads() {
    let listed = Command::new(env!("CARGO"))
        .current_dir(repo(""))
        .args(["package", "--list", "--allow-dirty"])
        .output()
        .unwrap();
    assert!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
    let packaged: BTreeSet<_> = String::from_utf8(listed.stdout).unwrap().lines().map(repo).collect();
    // Beside the library, rustc lists each of its inputs, embedded files included, as a line `PATH:`.
    let mut inputs = Vec::new();
    for entry in fs::read_dir(env::current_exe().unwrap().parent().unwrap()).unwrap() {
        let library = entry.unwrap().path();
        let name = library.file_name().unwrap().to_string_lossy();
        let Some(hash) = name.strip_prefix("libmqtt_hil-").and_then(|rest| rest.strip_suffix(".rlib")) else {
            continue;
        };
        let listing = fs::read_to_string(library.with_file_name(format!("mqtt_hil-{hash}.d"))).unwrap();
        inputs.extend(listing.lines().filter_map(|line| repo(line.strip_suffix(':')?).canonicalize().ok()));
    }
    assert!(inputs.len() > 100);
    let missing: Vec<_> = inputs
        .iter()
        .filter(|path| path.is_file() && path.starts_with(repo("")) && !packaged.contains(*path))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_copy_of_the_program_passes_its_whole_suite_in_an_empty_folder() {
    let folder = TempDir::new().unwrap();
    let copy = folder.path().join("mqtt-hil");
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_mqtt-hil")).arg(&copy).status().unwrap().success());
    let run = Run::of(Command::new(copy).current_dir(&folder).arg("run"));
    assert_eq!(run.status, 0, "{run}");
    assert!(run.cases("pass").len() > 3000);
}
