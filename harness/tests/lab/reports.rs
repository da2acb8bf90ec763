//! The outputs before their real readers: a browser, Wireshark and a schema validator. And the diff of two real images.

use std::fs;
use std::process::Command;

use mqtt_hil::analysis;
use mqtt_hil::analysis::diff::{CompareOptions, Diff};
use mqtt_hil::model::Report;
use mqtt_hil::report::diff::sections;
use mqtt_hil::report::terminal::Verbosity;
use serde_json::json;
use tempfile::TempDir;

use crate::browser::Browser;
use crate::support::{Run, StandIn, mqtt_hil, repo, run};

const MARKUP: &str = "</script><img src=x onerror=document.title=1><!--";

/// A camera that puts markup in its console, its topic and its payload, and fails one case of two.
fn run_with_markup(retained_at_qos_1: bool) -> Run {
    let folder = TempDir::new().unwrap();
    let scenario = format!(
        "title: The status is retained
subject: device
mqtt: 3.1.1
matrix: {{ qos: [0, 1] }}
steps:
  - device: online
  - device: {{ publish: {{ topic: '{MARKUP}', payload: '{MARKUP}', qos: $qos, retain: $(qos == 0 or {retained_at_qos_1}) }} }}
  - broker: {{ expect: {{ publish: {{ retain: true }} }} }}
    checks: promise retained
"
    );
    // The agent's replies each follow a line of markup.
    let camera = r#""$0" camera | while read -r line; do printf '%s\n' "$1" "$line"; done"#;
    let process =
        ["sh", "-c", camera, env!("CARGO_BIN_EXE_mqtt-hil"), MARKUP].map(|word| word.replace('$', "$$"));
    let rig = json!({ "format": 1, "devices": [{ "name": "cam", "console": { "process": process } }] });
    fs::write(folder.path().join("status.yaml"), scenario).unwrap();
    fs::write(folder.path().join("rig.yaml"), rig.to_string()).unwrap();
    let run = Run::of(mqtt_hil().current_dir(&folder).args(["run", "status.yaml", "--rig", "rig.yaml"]));
    assert_eq!(run.status, i32::from(!retained_at_qos_1), "{run}");
    run
}

fn assert_inert(browser: &mut Browser) {
    assert_eq!(browser.eval("[document.images.length, document.scripts.length]"), json!([0, 2]));
    assert_eq!(browser.complaints, [""; 0]);
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_reader_gets_from_a_finding_to_its_byte_and_markup_stays_text() {
    let run = run_with_markup(false);
    let mut browser = Browser::start();
    browser.open(&run.out.path().join("report.html"));
    assert_eq!(browser.texts(".verdict strong"), ["Failed"]);
    assert_eq!(browser.texts(".finding mark"), ["32"]);

    browser.click(".finding .cases a");
    assert!(browser.texts(".console").contains(&MARKUP.to_owned()));
    assert!(browser.texts(".arrow.offends")[0].contains(MARKUP));
    assert_eq!(browser.texts(".bytes .offends"), ["32"]);
    assert_eq!(browser.texts("#inspector tr.offends .mono"), ["PUBLISH, dup 0, qos 1, retain 0"]);
    assert!(browser.texts("#about .command")[0].contains("status@3.1.1,qos=1"));
    browser.click("button.arrow");
    assert_eq!(browser.texts("#inspector h3"), ["CONNECT"]);
    let case = load(&run).cases.remove(1);
    assert!(browser.texts("#inspector .mono").contains(&format!("\"{}device\"", case.normalise.ns)));
    assert!(browser.texts(".bytes span").concat().contains(&hex::encode(case.normalise.ns + "device")));
    browser.eval("document.querySelectorAll('#inspector tr')[2].onmouseenter()");
    assert_eq!(browser.texts(".bytes .lit").join(" "), "00 04 4d 51 54 54");
    browser.traverse("document.querySelector('#about .close').click()");
    assert_eq!(browser.texts("dialog"), [""; 0]);
    assert_inert(&mut browser);
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn statements_and_cases_are_filtered_and_printed() {
    let run = run_with_markup(false);
    let mut browser = Browser::start();
    browser.open(&run.out.path().join("report.html"));
    let rows = "#statements td:first-child";
    browser.type_into("#statements input", "3.1.2-24");
    assert_eq!(browser.texts(rows), ["MQTT-3.1.2-24"; 2]);
    browser.click("#statements button[value='5']");
    assert_eq!(browser.texts(rows), ["MQTT-3.1.2-24"]);
    browser.click(".waffle a");
    assert!(browser.texts(rows).len() > 50);
    browser.click("#statements button[value=fail]");
    assert_eq!(browser.texts(rows), ["promise retained"]);

    browser.click("#statements tr:not([hidden]) .count");
    assert_eq!(browser.texts(".case code"), ["status@3.1.1,qos=1"]);
    browser.click("#cases button[value=fail]");
    browser.click("#cases button[value=pass]");
    assert_eq!(browser.texts(".case code"), ["status@3.1.1,qos=0"]);

    browser.call("Emulation.setEmulatedMedia", json!({ "media": "print" }));
    assert_eq!(browser.texts("nav, .filters, #cases"), [""; 0]);
    assert_eq!(browser.texts(".verdict, .finding").len(), 2);
    assert_inert(&mut browser);
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_diff_and_two_runs_side_by_side_show_what_differs() {
    let (old, new, pages) = (run_with_markup(true), run_with_markup(false), TempDir::new().unwrap());
    let runs = [old.out.path(), new.out.path()];
    mqtt_hil().arg("diff").args(runs).arg("--html").arg(pages.path().join("diff.html")).output().unwrap();
    mqtt_hil().args(["report", "--side-by-side"]).args(runs).arg("--out").arg(pages.path()).output().unwrap();

    let mut browser = Browser::start();
    browser.open(&pages.path().join("diff.html"));
    assert_eq!(browser.texts(".verdict strong, .removed, .added"), ["Worse", "1", "0"]);
    assert!(browser.texts("td").contains(&format!("PUBLISH \"{MARKUP}\"")));
    assert_inert(&mut browser);
    browser.open(&pages.path().join("side-by-side.html"));
    browser.click("button[value=differs]");
    assert_eq!(browser.texts("#statements td.result"), ["pass", "fail"]);
    assert_inert(&mut browser);
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn wireshark_finds_the_offending_packet_and_nothing_wrong_with_the_tcp() {
    let run = run_with_markup(false);
    let topics = |filter: &str| {
        let mut tshark = Command::new("tshark");
        tshark.arg("-r").arg(run.out.path().join("capture.pcapng")).args(["-o", "tcp.check_checksum:TRUE"]);
        let done = tshark.args(["-Y", filter, "-T", "fields", "-e", "mqtt.topic"]).output().unwrap();
        assert!(done.status.success());
        String::from_utf8(done.stdout).unwrap()
    };
    assert_eq!(topics(r#"mqtt && frame.comment contains "fail promise retained""#), format!("{MARKUP}\n"));
    assert_eq!(topics("tcp.analysis.flags || tcp.checksum.status == 0 || _ws.malformed"), "");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_schemas_admit_real_files_and_refuse_a_wrong_verdict() {
    let (core, failing) = (run(&["--case", "*/tour/*"]), run_with_markup(false));
    let [whole, changed] = [&core, &failing].map(|run| run.out.path().join("report.json"));
    let files = [whole, changed.clone(), repo("fixtures/format-1/report.json")];
    assert_eq!(crate::formats::faults("report", &files), "");
    assert_eq!(crate::formats::faults("waivers", &[repo("fixtures/format-1/waivers.yaml")]), "");
    fs::write(&changed, fs::read_to_string(&changed).unwrap().replace("\"untested\"", "\"fine\"")).unwrap();
    assert!(crate::formats::faults("report", &[changed]).contains("fine"));
}

/// Runs our MicroPython client, changed by `edit`, on the core scenarios.
fn run_image(edit: impl Fn(String) -> String) -> Run {
    let folder = TempDir::new().unwrap();
    let source = fs::read_to_string(repo("firmware/micropython/mqtt.py")).unwrap();
    fs::write(folder.path().join("mqtt.py"), edit(source)).unwrap();
    let board = StandIn::start(&[folder.path()]);
    run(&["--device", &format!("openmv:{}", board.port), "--mqtt", "3.1.1", "--tag", "core"])
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_diff_of_two_images_names_their_one_fault() {
    let (good, again) = (run_image(|source| source), run_image(|source| source));
    let faulty = run_image(|source| source.replace("request.first |= _DUP", "pass"));
    let diff = |new: &Run| Diff::between(&load(&good), &load(new), &CompareOptions::default());
    let same = diff(&again);
    assert!(
        !same.worse && same.bytes.is_empty() && same.fixed.is_empty(),
        "{}",
        sections(&same, Verbosity::Verbose)
    );

    let diff = diff(&faulty);
    let rules = diff.newly_failing.iter().flat_map(|cause| &cause.rules).map(|(rule, _)| rule.as_str());
    assert_eq!(rules.collect::<Vec<_>>(), ["MQTT-3.3.1-1"], "{}", sections(&diff, Verbosity::Verbose));
    assert_eq!(diff.bytes.iter().map(|change| &change.field).collect::<Vec<_>>(), ["dup"]);
    assert!(
        diff.headline.text.contains("compared; 1 new fault, 1 change on the wire"),
        "{}",
        sections(&diff, Verbosity::Verbose)
    );
}

fn load(run: &Run) -> Report {
    analysis::load(run.out.path()).unwrap()
}
