//! The files of a run: what they hide, how they are joined, and that old ones stay readable.

use std::process::Stdio;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mqtt_hil::analysis;
use mqtt_hil::model::{Outcome, Report, Verdict};
use serde_json::Value;

use super::{Desk, assert_says, fixture};

const LOGIN: &str = "
title: A failure that shows a login
subject: device
steps:
  - device: { connect: { user: yard, password: $rig.payload } }
  - broker: { expect: { connect: { password: another } } }
    checks: promise login
";

#[test]
fn no_output_holds_a_password() {
    let desk = Desk::new();
    desk.write("status.yaml", LOGIN);
    let found_with = |option: &str| {
        let run = format!("-v --out all{option}/out --snapshots all{option}/snaps {option}");
        let mut outputs = vec![("terminal".to_owned(), desk.run(1, "PAYLOAD=hunter2hunter2", &run))];
        for entry in walkdir::WalkDir::new(desk.path(&format!("all{option}"))).into_iter().flatten() {
            if entry.file_type().is_file() {
                outputs.push((
                    entry.file_name().display().to_string(),
                    desk.read(entry.path().to_str().unwrap()),
                ));
            }
        }
        // Whichever way the password is aligned, its base64 holds one of these.
        let base64 = ["hunter", "unter2", "nter2h"].map(|part| BASE64_STANDARD.encode(part));
        let forms = ["hunter2", "68756e74657232", "68 75 6e 74 65 72", &base64[0], &base64[1], &base64[2]];
        outputs.retain(|(_, text)| forms.iter().any(|form| text.contains(form)));
        outputs.into_iter().map(|(name, _)| name).collect::<Vec<_>>()
    };
    assert_eq!(found_with(""), [""; 0]);
    assert_eq!(found_with("--show-secrets").len(), 7);
}

fn verdicts(report: &Report) -> Vec<(&str, Verdict)> {
    report.cases.iter().map(|case| (case.id.as_str(), case.verdict)).collect()
}

#[test]
fn merged_shards_equal_the_whole_run() {
    let desk = Desk::new();
    for (out, shard) in [("whole", ""), ("one", "--shard 1/2"), ("two", "--shard 2/2")] {
        desk.run(1, "RETAIN=false", &format!("--out {out} {shard}"));
    }
    desk.expect(1, "merge two one --out merged");
    let (merged, whole) = (desk.report("merged"), desk.report("whole"));
    assert_eq!((merged.outcome, verdicts(&merged)), (whole.outcome, verdicts(&whole)));
    assert_eq!((merged.statements, merged.other_rules), (whole.statements, whole.other_rules));
    assert_eq!(desk.expect(0, "diff whole merged"), "No difference. 2 cases compared.\n");

    assert_says(&desk.expect(2, "merge one"), "missing shard 2 of 2");
    assert_says(&desk.expect(2, "merge one one two"), "shard 1 of 2 is given twice");
    assert_says(&desk.expect(2, "merge one whole"), "not a shard");
    desk.write("status.yaml", &desk.read("status.yaml").replace("is retained", "is kept"));
    desk.run(0, "", "--out foreign --shard 2/2");
    assert_says(&desk.expect(2, "merge one foreign"), "a foreign shard: its suite");
}

#[test]
fn a_killed_run_is_rebuilt_from_its_journal() {
    let desk = Desk::new();
    let waits = "{ title: Waits, subject: broker, mqtt: 5, matrix: { s: [0, 600] },
                   steps: [{ cam: connect, checks: MQTT-3.2.0-1 }, { wait: $(s)s }] }";
    desk.write("waits.yaml", waits);
    let mut run = desk.command("run waits.yaml --out killed").stdout(Stdio::null()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while Instant::now() < deadline
        && !analysis::load(&desk.path("killed")).is_ok_and(|it| it.cases.len() == 1)
    {
        std::thread::sleep(Duration::from_millis(20));
    }
    run.kill().and_then(|()| run.wait()).unwrap();

    assert_says(&desk.expect(1, "report killed"), "the run was killed after 1 of 2 cases");
    assert_eq!(verdicts(&desk.report("killed/report.json")), [("waits@5,s=0", Verdict::Pass)]);
    assert_says(&desk.read("killed/junit.xml"), r#"errors="1""#);
}

#[test]
fn runs_of_one_subject_combine_to_their_worst() {
    let desk = Desk::new();
    desk.run(0, "", "--out plain");
    desk.run(1, "RETAIN=false", "--out tls");
    assert_says(&desk.expect(2, "report plain tls --out plain"), "would overwrite");
    desk.expect(1, "report plain tls --out both");
    let both = desk.report("both");
    assert_eq!(both.subjects.iter().map(|it| &it.name).collect::<Vec<_>>(), ["cam (plain)", "cam (tls)"]);
    assert_eq!((both.cases.len(), both.statements.len()), (4, 141 + 251));
    assert_eq!(
        (both.other_rules.len(), both.count(Verdict::Fail)),
        (desk.report("tls").other_rules.len(), 2)
    );
}

/// Every value of `old` is in `new`, which may have more fields.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

/// The files in fixtures/format-1 are never written again: users have ones like them.
#[test]
fn the_files_of_format_1_open_whole() {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.path("snaps/cam")).unwrap();
    for (name, folder) in [("report.json", "."), ("waivers.yaml", "."), ("status.snap", "snaps/cam")] {
        std::fs::copy(fixture("format-1").join(name), desk.path(folder).join(name)).unwrap();
    }
    let read = desk.report("report.json");
    assert_eq!(read.outcome, Outcome::KnownFailures);
    let written = serde_json::from_str(&desk.read("report.json")).unwrap();
    assert!(holds(&serde_json::to_value(&read).unwrap(), &written));
    desk.expect(0, "report report.json --out again");
    desk.run(0, "RETAIN=false", "--waivers waivers.yaml --snapshots snaps");
    desk.run(0, "RETAIN=false", "--baseline report.json --fail-on-bytes");

    desk.write("later.json", r#"{ "format": 2, "cases": {} }"#);
    assert_says(&desk.expect(2, "diff report.json later.json"), "install a newer mqtt-hil");
}
