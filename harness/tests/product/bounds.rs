//! Runs that meet floods, endless loops and signals, and soaks that are cut short.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use bytes::Bytes;
use mqtt_hil::wire::{Kind, Packet, Value, Version};
use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::program::{Run, mqtt_hil, run};
use crate::wiring::{answer_ping, file, scripted_broker};

/// Each case asks for something, and then pings.
const ASKING: &str = "title: t
subject: broker
mqtt: 3.1.1
matrix: { n: 1..CASES }
steps:
  - a: connect
  - a: { publish: { topic: ask } }
  - a: ping
    checks: promise answers
";

/// With a broker that sends a payload of that size so many times when it is asked, and with 1 GB to allocate.
fn asking(cases: usize, size: usize, times: usize) -> Run {
    let mut packet = Packet::new(Kind::Publish, Version::V311);
    let fields = [("topic".into(), Value::text("a")), ("payload".into(), Bytes::from(vec![0; size]).into())];
    packet.set_all(&fields.into(), Version::V311).unwrap();
    let answer = packet.encode();
    let url = scripted_broker(move |packet, stream| match packet.message() {
        Some((topic, _)) if topic == "ask" => (0..times).all(|_| stream.write_all(&answer).is_ok()),
        _ => answer_ping(packet, stream),
    });
    let folder = TempDir::new().unwrap();
    let scenario = file(&folder, "t.yaml", &ASKING.replace("CASES", &cases.to_string()));
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -d 1000000 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_mqtt-hil")]);
    // Each thread's stack counts too.
    command.env("TOKIO_WORKER_THREADS", "2");
    Run::of(command.args(["run", &scenario, "--broker", &url]))
}

#[test]
fn a_flood_of_every_case_ends_with_a_small_report() {
    let run = asking(40, 60 << 20, usize::MAX);
    assert_eq!((run.status, run.cases("fail").len() + run.cases("inconclusive").len()), (1, 40), "{run}");
    assert!(run.cases("fail").len() >= 3 && run.output.contains("flood"), "{run}");
    let files = fs::read_dir(run.out.path()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
    assert!(files.sum::<u64>() < 2 << 20);
}

#[test]
fn cases_that_lack_room_only_together_all_pass() {
    let run = asking(8, 40 << 20, 1);
    assert_eq!((run.status, run.cases("pass").len()), (0, 8), "{run}");
    assert!(fs::metadata(run.out.path().join("capture.pcapng")).unwrap().len() < 260 << 20);
}

const ENDLESS: &str = "title: t
subject: broker
mqtt: 5
steps:
  - for: { i: 1..99999 }
    steps:
      - for: { j: 1..99999 }
        steps:
          - for: { k: 1..99999 }
            steps: [let: { sum: $(i + j + k) }]
";

#[test]
fn loops_that_wait_for_nothing_obey_the_time_limit() {
    let folder = TempDir::new().unwrap();
    let run = run(&[&file(&folder, "t.yaml", ENDLESS), "--time-limit", "2s"]);
    assert_eq!(run.report()["runs"][0]["ending"], "time-limit", "{run}");
    assert_ne!(run.status, 0, "{run}");
}

#[rstest]
fn they_obey_signals_too(#[values(Signal::TERM, Signal::INT, Signal::HUP)] signal: Signal) {
    let folder = TempDir::new().unwrap();
    let (scenario, out) = (file(&folder, "t.yaml", ENDLESS), folder.path().join("out"));
    let mut process =
        mqtt_hil().args(["run", &scenario, "--out"]).arg(&out).stdout(Stdio::null()).spawn().unwrap();
    let read = |name| fs::read_to_string(out.join(name)).unwrap_or_default();
    let comes = |holds: &mut dyn FnMut() -> bool| {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !holds() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(100));
        }
    };
    comes(&mut || read("journal.jsonl").contains("reference-broker"));
    kill_process(Pid::from_child(&process), signal).unwrap();
    comes(&mut || process.try_wait().unwrap().is_some());
    let _ = (process.kill(), process.wait());
    assert!(read("report.json").contains(r#""ending":"interrupted""#));
}

#[rstest]
#[case::broker("broker", "a: connect", "a: ping")]
#[case::device("device", "device: online", "broker: { expect: { open: 10ms } }")]
fn a_soak_that_is_cut_short_tells_what_it_saw(
    #[case] subject: &str,
    #[case] first: &str,
    #[case] turn: &str,
) {
    let folder = TempDir::new().unwrap();
    let text = format!(
        "title: t\nsubject: {subject}\nmqtt: 3.1.1\nsteps:\n  - {first}\n    checks: promise starts\n  \
         - for: {{ n: 1..99999 }}\n    steps:\n      - {turn}\n        checks: promise lasts\n      \
         - record: {{ turns: $n }}\n      - wait: 10ms\n"
    );
    let run = run(&[&file(&folder, "t.yaml", &text), "--time-limit", "4s"]);
    let case = &run.report()["cases"][0];
    assert_eq!((run.status, case["verdict"].as_str()), (1, Some("inconclusive")), "{run}");
    assert_eq!(case["passed"], serde_json::json!(["promise starts"]), "{run}");
    assert!(case["measurements"]["turns"].as_f64() >= Some(1.0) && case["timeline"][2].is_object(), "{run}");
    assert!(run.output.contains("of 99999 turns") && run.output.contains("after 0 of 1 case"), "{run}");
}

#[test]
fn repeats_that_are_cut_short_keep_those_that_ended() {
    let folder = TempDir::new().unwrap();
    let text = "{ title: t, subject: broker, mqtt: 5, steps: [a: connect, wait: 100ms] }";
    let run = run(&[&file(&folder, "t.yaml", text), "--repeat", "1000", "--time-limit", "8s"]);
    assert_eq!((run.status, run.report()["cases"][0]["attempts"][1].as_str()), (1, Some("pass")), "{run}");
}
