//! What `--out` leaves alone: a user's own files, and a baseline that the run cannot replace.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use tempfile::TempDir;

use crate::program::{free_ports, mqtt_hil};
use crate::wiring::file;

const OWN: [&str; 9] = [
    "summary.md",
    "diff.md",
    "diff.html",
    "report.html",
    "side-by-side.html",
    "junit.xml",
    "capture.pcapng",
    "report.json.partial",
    "snapshots/mine.snap.new",
];

fn project() -> TempDir {
    let folder = TempDir::new().unwrap();
    let quick = "{ title: t, subject: broker, mqtt: 5, steps: [a: connect, { a: ping, checks: promise p }] }";
    file(&folder, "t.yaml", quick);
    file(&folder, "slow.yaml", &quick.replace("}] }", "}, wait: 1h] }"));
    folder
}

/// Runs the command line in the folder, checks its exit status, and returns what it printed.
#[track_caller]
fn expect(folder: &TempDir, status: i32, line: &str) -> String {
    let done = mqtt_hil().current_dir(folder.path()).args(line.split(' ')).output().unwrap();
    let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert_eq!(done.status.code(), Some(status), "{line}\n{output}");
    output
}

fn names(folder: &Path) -> String {
    let entries =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    entries.sorted().join(" ")
}

#[test]
fn no_command_touches_a_users_own_file() {
    let folder = project();
    fs::create_dir_all(folder.path().join("out/snapshots")).unwrap();
    let mine = "# MQTT conformance: my notes\n";
    OWN.iter().for_each(|name| drop(file(&folder, &format!("out/{name}"), mine)));
    expect(&folder, 0, "run t.yaml --shard 1/1 --out old");
    for line in [
        "run t.yaml --baseline old",
        "run t.yaml --baseline out",
        "check old/capture.pcapng",
        "merge old",
        "report old --side-by-side",
        "report old",
    ] {
        let output = expect(&folder, 0, &format!("{line} --out out"));
        assert!(output.contains(".mqtt-hil.html"), "{line}\n{output}");
        for name in OWN {
            assert_eq!(
                fs::read_to_string(folder.path().join("out").join(name)).unwrap(),
                mine,
                "{line}: {name}"
            );
        }
    }
    assert!(fs::read_to_string(folder.path().join("out/summary.mqtt-hil.md")).unwrap().contains("Passed"));

    for name in ["report.json", "journal.jsonl"] {
        fs::create_dir(folder.path().join(name)).unwrap();
        let path = file(&folder, &format!("{name}/{name}"), "{}");
        assert!(
            expect(&folder, 2, &format!("run t.yaml --out {name}")).contains("was not written by mqtt-hil")
        );
        assert_eq!(
            (fs::read_to_string(path).unwrap(), names(&folder.path().join(name))),
            ("{}".into(), name.into())
        );
    }
}

#[test]
fn every_file_of_ours_is_known_again() {
    let folder = project();
    let usual = "capture.pcapng junit.xml report.html report.json summary.md";
    expect(&folder, 0, "run t.yaml --out old");
    expect(&folder, 0, "run t.yaml --baseline old --out out");
    assert!(names(&folder.path().join("out")).contains("diff.html diff.md"));
    expect(&folder, 0, "run t.yaml --out out");
    assert_eq!(names(&folder.path().join("out")), usual);
}

#[test]
fn only_a_complete_run_replaces_the_baseline_in_its_own_folder() {
    let (folder, [port]) = (project(), free_ports());
    expect(&folder, 0, "run t.yaml --out x");
    let baseline = || fs::read(folder.path().join("x/report.json")).unwrap();
    let first = baseline();
    for (status, line) in [
        (3, &*format!("run t.yaml --broker mqtt://127.0.0.1:{port} --baseline x")),
        (1, "run t.yaml slow.yaml --time-limit 3s --baseline ./x/report.json"),
    ] {
        let output = expect(&folder, status, &format!("{line} --out x"));
        assert!(
            output.contains("The baseline is kept") && output.contains("x/unfinished/report.html"),
            "{output}"
        );
        assert!(baseline() == first, "{line}");
    }
    assert!(expect(&folder, 2, "explore --baseline x --out x").contains("its own baseline"));
    expect(&folder, 0, "run t.yaml --baseline x --out x");
    assert!(baseline() != first && !names(&folder.path().join("x")).contains("unfinished"));
}
