//! A reader's ways through the HTML report: from a square to its evidence and back, on a phone, and on paper.

use std::fs;
use std::path::{Path, PathBuf};

use mqtt_hil::analysis;
use mqtt_hil::model::{Report, RuleVerdict, Verdict};
use serde_json::json;
use tempfile::TempDir;

use crate::browser::Browser;
use crate::support::{Run, mqtt_hil, run};

/// What the reader would lose if going back did not work.
const VIEW: &str = "[location.hash, Math.round(scrollY), document.querySelector('#cases input').value,
    [...document.querySelectorAll('[aria-pressed=true]')].map((it) => it.value),
    [...document.querySelectorAll('.scenario[open]')].map((it) => it.dataset.key)]";

fn open(folder: &Path) -> Browser {
    let mut browser = Browser::start();
    browser.open(&folder.join("report.html"));
    browser
}

fn fails(report: &Report, id: &str, rule: &str) -> bool {
    let findings = report.cases.iter().filter(|case| case.id == id).flat_map(|case| &case.findings);
    findings
        .filter(|it| it.verdict == Verdict::Fail)
        .any(|it| it.rules.iter().any(|own| own.as_str() == rule))
}

/// Follows each red square of the run's report to a case, and comes back.
pub fn follow_every_red_square(folder: &Path) {
    let (report, mut browser) = (analysis::load(folder).unwrap(), open(folder));
    let failed = Vec::from_iter(report.statements.iter().filter(|it| it.verdict == RuleVerdict::Fail));
    assert!(!failed.is_empty());
    assert_eq!(browser.texts(".waffle .fail").len(), failed.len());
    for statement in failed {
        let (rule, row) = (&statement.id, format!("{}@{}", statement.id, statement.mqtt));
        browser.click(&format!(".waffle .fail[href='#{row}']"));
        assert_eq!(browser.eval("document.activeElement.id"), row);
        assert!(browser.is_in_view(":focus"), "{row}");

        browser.click(":focus .count");
        let own = report.cases.iter().filter(|case| case.mqtt == statement.mqtt).map(|case| case.id.clone());
        let (mut failing, mut listed) =
            (Vec::from_iter(own.filter(|id| fails(&report, id, rule))), browser.texts(".case > span code"));
        failing.sort();
        listed.sort();
        assert_eq!(listed, failing, "{row}");
        assert!(browser.is_in_view(".case:focus"), "{row}");
        let view = browser.eval(VIEW);

        browser.click(".case:focus");
        let about = browser.texts("#about .notice.fail .rules");
        assert!(about[0].split([',', ' ']).any(|word| word == rule), "{row}: {about:?}");
        assert!(browser.is_in_view(".step.marked:focus, .step.marked:has(:focus)"), "{row}");
        let evidence =
            browser.texts(".bytes .offends, .remark.due, .arrow.offends, .arrow.provokes, .marked .remark");
        assert!(!evidence.is_empty(), "{row}");

        browser.back();
        assert_eq!((browser.texts("dialog").len(), browser.eval(VIEW)), (0, view), "{row}");
        browser.back();
        assert!(browser.is_in_view(&format!("[id='{row}']")), "{row}");
        browser.back();
        assert_eq!(browser.eval("[location.hash, scrollY]"), json!(["", 0]), "{row}");
    }
    assert_eq!(browser.complaints, [""; 0]);
}

/// `MQTT_HIL_KEPT_RUNS` names the folders of earlier runs to walk through instead, as `PATH` does.
#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn each_red_square_leads_to_marked_evidence_and_back() {
    if let Some(kept) = std::env::var_os("MQTT_HIL_KEPT_RUNS") {
        return std::env::split_paths(&kept).for_each(|folder| follow_every_red_square(&folder));
    }
    let wills = run(&["--rig", "fixtures/rigs/mosquitto.yaml", "--case", "*/will/takeover@3.1.1*"]);
    follow_every_red_square(wills.out.path());
}

const SCENARIOS: &str = "
name: length
title: A message of $size bytes is retained
subject: device
mqtt: 3.1.1
matrix: { size: [1, 2, 3] }
steps:
  - device: online
  - for: { n: 1..30 }
    steps:
      - device: { publish: { topic: $ns/a, payload: $n } }
      - broker: { expect: publish }
  - device: { publish: { topic: $ns/a, payload: { pattern: $size }, retain: $(size != rig.forgets) } }
  - broker: { expect: { publish: { retain: true } } }
    checks: promise retained-under-a-name-as-long-as-a-phone-is-wide
---
name: filter
title: A filter is sent
subject: device
mqtt: 3.1.1
matrix: { filter: [a/+, b] }
steps:
  - device: online
  - device: { subscribe: $filter }
  - broker: { expect: subscribe }
  - record: { heap_bytes: $rig.heap }
  - broker: { expect: close }
    within: 10ms
    grace: 10ms
    when: $(filter == 'b')
    checks: MQTT-3.1.2-23
";

/// A release of a camera that forgets the retain flag at one size.
fn release(folder: &Path, name: &str, forgets: u8, options: &[&str]) -> PathBuf {
    let values = json!({ "forgets": forgets, "heap": 50_000 - 10_000 * i32::from(forgets) });
    let rig = json!({ "format": 1, "devices": [{ "name": "cam", "console": { "virtual": "camera" } }], "values": values });
    fs::write(folder.join("rig.yaml"), rig.to_string()).unwrap();
    fs::write(folder.join("s.yaml"), SCENARIOS).unwrap();
    let run =
        Run::of(mqtt_hil().current_dir(folder).args(["run", "s.yaml", "--rig", "rig.yaml"]).args(options));
    assert!(run.status <= 1, "{run}");
    fs::create_dir(folder.join(name)).unwrap();
    for file in fs::read_dir(&run.out).unwrap().flatten() {
        fs::copy(file.path(), folder.join(name).join(file.file_name())).unwrap();
    }
    folder.join(name)
}

fn faulty() -> (TempDir, Browser) {
    let folder = TempDir::new().unwrap();
    let browser = open(&release(folder.path(), "v1", 2, &[]));
    (folder, browser)
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn cases_are_found_named_and_left_as_a_reader_expects() {
    let (_folder, mut browser) = faulty();
    assert!(browser.texts(".scenario summary").iter().any(|row| row.contains("fail\nA message of 2 bytes")));
    assert!(browser.texts("#statements tr[id^=promise] .gist")[0].starts_with("A message of 2 bytes"));
    for (typed, found) in
        [("WITHOUT its retain", 1), ("mqtt-3.1.2-23", 1), ("3.1.2-23 FILTER", 1), ("3.1.2-2 filter", 0)]
    {
        browser.type_into("#cases input", typed);
        assert_eq!(browser.texts(".case:has(.fail)").len(), found, "{typed}");
    }
    browser.type_into("#statements input", "mqtt-3.1.2-1");
    assert_eq!(browser.texts("#statements td.rule"), ["MQTT-3.1.2-1"; 2]);

    // A filter that is changed from far down shows its first result.
    browser.type_into("#statements input", "e");
    browser.eval("scrollBy(0, 2000)");
    browser.click("#statements button[value=fail]");
    assert!(browser.is_in_view("#statements tr[id]:not([hidden])"));

    browser.type_into("#cases input", "filter");
    browser.click(".scenario summary");
    browser.click(".scenario summary");
    let (view, entries) = (browser.eval(VIEW), browser.place_in_history());
    for leave in ["document.querySelector('#about .close').click()", "document.onkeydown({ key: 'Escape' })"]
    {
        browser.click(".case");
        assert!(browser.texts(".remark.due")[0].contains("a close"));
        browser.traverse(leave);
        assert_eq!([browser.eval(VIEW), browser.place_in_history()], [view.clone(), entries.clone()]);
        assert!(browser.is_in_view(".case:focus"));
    }

    browser.eval("location.hash = 'case=s/filter@3.1.1,filter=a/+'");
    assert_eq!(browser.texts("#about h2"), ["pass A filter is sent"]);
    browser.eval("location.hash = 'case=s/filter@3.1.1,filter=c'");
    assert!(browser.is_in_view("#hint") && browser.texts("#hint")[0].contains("has no case"));
    assert_eq!((browser.texts("dialog").len(), browser.texts(".case > span code").len()), (0, 2));
    assert_eq!(browser.complaints, [""; 0]);
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_case_is_copied_as_a_transcript_a_script_and_a_scenario() {
    let (folder, mut browser) = faulty();
    browser.click(".finding:has(mark) .cases a");
    let transcript = browser.copy("Copy transcript");
    assert!(transcript.starts_with("```text\nsubject   cam"), "{transcript}");
    assert!(
        transcript.contains("fail: The device sent a PUBLISH without its retain flag set."),
        "{transcript}"
    );
    let mut lines = transcript.lines().skip_while(|line| !line.starts_with('>')).skip(1);
    assert_eq!([(); 2].map(|()| &lines.next().unwrap()[17..19]), ["30", "^^"]);
    for (label, options) in [("Copy script", &[][..]), ("Copy scenario", &["--scenario"])] {
        let repro = ["repro", "v1", "--case", "s/length@3.1.1,size=2"];
        let printed = mqtt_hil().current_dir(&folder).args(repro).args(options).output().unwrap().stdout;
        assert_eq!(browser.copy(label), String::from_utf8(printed).unwrap());
    }
    assert!(browser.copy("Copy command").ends_with("--case 's/length@3.1.1,size=2'"));
}

fn width_of(browser: &mut Browser, selector: &str) -> f64 {
    let found = format!("[...document.querySelectorAll('{selector}')].filter((it) => it.checkVisibility())");
    browser.eval(&format!("Math.min(...{found}.map((it) => it.offsetWidth))")).as_f64().unwrap()
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_report_fits_a_phone_and_a_case_prints_whole() {
    let (_folder, mut browser) = faulty();
    let overflow = "[...document.querySelectorAll('html, .card, dialog, #sequence')]
        .filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.className || it.tagName)";
    browser.resize(390);
    assert!(width_of(&mut browser, ".gist") > 300.0);
    assert_eq!(browser.eval(overflow), json!([]));
    browser.click(".finding:has(mark) .cases a");
    assert_eq!(browser.eval(overflow), json!([]));
    assert!(browser.is_in_view(".arrow.offends") && browser.is_in_view(".bytes .offends"));

    // A4, less its margins.
    browser.resize(688);
    let pages = browser.printed_pages();
    browser.call("Emulation.setEmulatedMedia", json!({ "media": "print" }));
    let height = browser.eval("document.querySelector('dialog').offsetHeight").as_f64().unwrap();
    assert!(pages >= 3 && pages as f64 >= height / 1017.0, "{pages} pages for {height} px");
    assert_eq!(browser.eval(overflow), json!([]));
    browser.back();
    assert!(width_of(&mut browser, ".gist") > 400.0);
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn comparisons_mark_what_is_new_and_lead_to_it() {
    let folder = TempDir::new().unwrap();
    release(folder.path(), "v1", 0, &[]);
    let new = release(folder.path(), "v2", 2, &["--baseline", "v1", "--evidence", "failures"]);
    release(folder.path(), "v3", 0, &[]);
    for line in [
        "diff v1 v2 --html pages/diff.html",
        "report v1 v2 v3 --history --out pages",
        "report v1 v2 --side-by-side --out pages",
    ] {
        mqtt_hil().current_dir(&folder).args(line.split(' ')).output().unwrap();
    }
    let mut browser = open(&new);
    let new_ones = browser.texts(".finding:has(.tag.new) h3, #statements tr:has(.tag.new) .lead");
    assert_eq!(new_ones, ["The device sent a PUBLISH without its retain flag set."; 2]);
    browser.click("#cases button[value=new]");
    assert_eq!(browser.texts(".case > span code"), ["s/length@3.1.1,size=2"]);

    for (page, link) in [("diff.html", ".finding .cases a"), ("history.html", "#findings .track a")] {
        browser.open(&folder.path().join("pages").join(page));
        if page == "diff.html" {
            assert_eq!(browser.texts("h1"), ["v2 against v1"]);
        } else {
            assert_eq!(browser.texts("#findings .change"), ["new in v2", "fixed in v3"]);
            assert_eq!(
                browser.texts("#measurements .change")[..2],
                ["50000 → 30000 in v2", "30000 → 50000 in v3"]
            );
            assert_eq!(browser.eval("document.querySelector('#measurements polyline').points.length"), 3);
        }
        browser.follow(link);
        assert_eq!(browser.texts(".bytes .offends"), ["30"]);
    }

    browser.open(&folder.path().join("pages/side-by-side.html"));
    browser.eval("document.querySelector('#statements').scrollIntoView(); document.querySelector('.wide').scrollTop = 1500");
    assert!(browser.is_in_view(".wide thead .result"));
    assert_eq!(
        browser.eval("[...document.querySelectorAll('td')].filter((it) => !it.textContent.trim()).length"),
        0
    );
    assert_eq!(browser.complaints, [""; 0]);
}
