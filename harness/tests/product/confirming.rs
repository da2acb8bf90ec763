//! Brokers that fail only in a crowd, or that send one client's messages to another.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use mqtt_hil::wire::{Framer, Kind};
use rstest::rstest;
use serde_json::Value;
use tempfile::TempDir;

use crate::program::{Peer, Run, run};
use crate::wiring::{broker_process, file};

/// The reference broker behind a relay. `tamper` is given each packet of the broker's, and how many connections are
/// open; it returns the bytes to send in its place, or nothing to hang up.
pub fn tampered_broker(
    tamper: impl Fn(&[u8], usize) -> Option<Vec<u8>> + Send + Sync + 'static,
) -> (Peer, String) {
    let ((broker, port), listener) = (broker_process(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("mqtt://{}", listener.local_addr().unwrap());
    let shared = Arc::new((tamper, AtomicUsize::new(0)));
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let Ok(mut server) = TcpStream::connect(("127.0.0.1", port)) else { return };
            let copy = |stream: &TcpStream| stream.set_nodelay(true).and(stream.try_clone()).unwrap();
            let (mut from_client, mut to_server, shared) = (copy(&client), copy(&server), shared.clone());
            thread::spawn(move || {
                let _ = std::io::copy(&mut from_client, &mut to_server);
                let _ = to_server.shutdown(Shutdown::Write);
            });
            shared.1.fetch_add(1, Ordering::SeqCst);
            thread::spawn(move || {
                let ((tamper, open), mut framer, mut chunk) = (&*shared, Framer::new(usize::MAX), [0; 4096]);
                'reading: while let Ok(length @ 1..) = server.read(&mut chunk) {
                    framer.push(&chunk[..length]);
                    while let Some(frame) = framer.next_frame().unwrap() {
                        let Some(bytes) = tamper(&frame, open.load(Ordering::SeqCst)) else { break 'reading };
                        let _ = client.write_all(&bytes);
                    }
                }
                open.fetch_sub(1, Ordering::SeqCst);
                let _ = client.shutdown(Shutdown::Both);
            });
        }
    });
    (broker, url)
}

fn is(kind: Kind, frame: &[u8]) -> bool {
    Kind::of_first_byte(frame[0]) == kind
}

const SUBSCRIBED: &str =
    "title: t\nsubject: broker\nmqtt: 3.1.1\nsteps:\n  - cam: connect\n  - cam: { subscribe: $ns/a }\n";

/// `cases` that need a delivery, and three that no broker can pass.
fn scenarios(cases: usize) -> TempDir {
    let folder = TempDir::new().unwrap();
    let receive = "  - cam: { receive: { topic: $ns/a } }\n    checks:";
    let publish = "  - wait: 50ms\n  - cam: { publish: { topic: $ns/a, payload: case-$n } }\n";
    file(
        &folder,
        "good.yaml",
        &format!("matrix: {{ n: 1..{cases} }}\n{SUBSCRIBED}{publish}{receive} MQTT-3.3.5-1\n"),
    );
    file(&folder, "bad.yaml", &format!("matrix: {{ n: 1..3 }}\n{SUBSCRIBED}{receive} MQTT-3.1.2-8\n"));
    folder
}

fn judge(folder: &TempDir, url: &str, options: &[&str]) -> Run {
    run(&[&[folder.path().to_str().unwrap(), "--broker", url, "--mqtt", "3.1.1"], options].concat())
}

/// One case with these `steps` after its subscription, beside three that pass.
fn judge_among_others(steps: &str, url: &str) -> Run {
    let folder = scenarios(3);
    file(&folder, "one.yaml", &format!("{SUBSCRIBED}{steps}"));
    judge(&folder, url, &["--case", "one*", "--case", "good*"])
}

/// The cases that have a finding of that kind, each with the finding.
fn with_symptom(run: &Run, id: &str) -> Vec<(Value, Value)> {
    let report = run.report();
    let found = report["cases"].as_array().unwrap().iter().filter_map(|case| {
        let finding = case["findings"].as_array()?.iter().find(|finding| finding["symptom_id"] == id)?;
        Some((case.clone(), finding.clone()))
    });
    found.collect()
}

fn bad_cases() -> BTreeSet<String> {
    (1..=3).map(|n| format!("bad@3.1.1,n={n}")).collect()
}

#[rstest]
#[case::drops_messages(|frame: &[u8]| Some(if is(Kind::Publish, frame) { Vec::new() } else { frame.to_vec() }))]
#[case::turns_clients_away(|frame: &[u8]| (!is(Kind::Connack, frame)).then(|| frame.to_vec()))]
fn what_fails_only_in_a_crowd_is_one_warning_and_the_true_failure_stays(
    #[case] overloaded: fn(&[u8]) -> Option<Vec<u8>>,
) {
    let (_broker, url) =
        tampered_broker(move |frame, open| if open > 8 { overloaded(frame) } else { Some(frame.to_vec()) });
    let run = judge(&scenarios(30), &url, &[]);
    assert_eq!((run.status, run.cases("fail")), (1, bad_cases()), "{run}");
    assert_eq!(Vec::from_iter(run.statements("3.1.1", "fail")), ["MQTT-3.1.2-8"], "{run}");
    assert!(run.statements("3.1.1", "pass").contains("MQTT-3.3.5-1"), "{run}");
    let crowded = with_symptom(&run, "only-in-crowd");
    assert!(!crowded.is_empty() && crowded.len() + run.cases("pass").len() == 30, "{run}");
    for (case, _) in &crowded {
        let delivered = |event: &Value| {
            event["from"] == "server" && event["hex"].as_str().is_some_and(|hex| hex.starts_with("30"))
        };
        assert!(!case["timeline"].as_array().unwrap().iter().any(delivered), "the crowd's bytes are kept");
        assert_eq!((&case["verdict"], &case["attempts"][1]), (&"warn".into(), &"pass".into()));
    }
    assert_eq!(run.output.matches("warn: The broker failed a case among other clients").count(), 1, "{run}");
}

#[test]
fn an_overloaded_broker_is_given_fewer_cases_at_once() {
    let (_broker, url) =
        tampered_broker(|frame, open| (open <= 16 || !is(Kind::Connack, frame)).then(|| frame.to_vec()));
    let run = judge(&scenarios(400), &url, &["--case", "good*"]);
    assert_eq!(run.status, 0, "{run}");
    assert!(run.output.contains("at a time") && run.cases("pass").len() > 200, "{run}");
}

#[test]
fn a_broker_that_stops_accepting_clients_is_dead_and_fails_no_statement() {
    let stuck = AtomicBool::new(false);
    let (_broker, url) = tampered_broker(move |frame, _| {
        let is_stuck = stuck.fetch_or(frame.ends_with(b"case-20"), Ordering::SeqCst);
        (!is_stuck || !is(Kind::Connack, frame)).then(|| frame.to_vec())
    });
    let run = judge(&scenarios(400), &url, &["--case", "good*"]);
    assert_eq!((run.status, run.cases("fail").len()), (3, 0), "{run}");
    assert!(run.output.contains("did not come back"), "{run}");
}

#[test]
fn fail_fast_stops_for_a_confirmed_failure_only() {
    let once = AtomicBool::new(true);
    let (_broker, url) = tampered_broker(move |frame, _| {
        let is_unlucky = frame.ends_with(b"case-20") && once.swap(false, Ordering::SeqCst);
        (!is_unlucky).then(|| frame.to_vec())
    });
    let run = judge(&scenarios(100), &url, &["--case", "good*", "--fail-fast"]);
    assert_eq!((run.status, run.cases("pass").len(), run.cases("warn").len()), (0, 99, 1), "{run}");
}

#[test]
fn a_failure_that_the_time_limit_leaves_unconfirmed_is_inconclusive() {
    let ((_broker, port), folder) = (broker_process(&[]), TempDir::new().unwrap());
    let start = "title: t\nsubject: broker\nmqtt: 3.1.1\nsteps:\n";
    let wrong = "  - cam: connect\n    answer: { session_present: true }\n    checks: MQTT-3.2.2-2\n";
    file(&folder, "wrong.yaml", &format!("{start}{wrong}"));
    file(&folder, "slow.yaml", &format!("{start}  - cam: connect\n  - wait: 1h\n"));
    let run = judge(&folder, &format!("mqtt://127.0.0.1:{port}"), &["--time-limit", "5s"]);
    assert_eq!(
        (run.status, Vec::from_iter(run.cases("inconclusive"))),
        (1, vec!["slow@3.1.1".into(), "wrong@3.1.1".into()]),
        "{run}"
    );
}

const STRAY: &[u8] = b"\x30\x10\0\x0eh0123456789a/a";

#[rstest]
#[case::qos_0(STRAY)]
#[case::qos_1(b"\x32\x12\0\x0eh0123456789a/a\x70\x00")]
fn another_cases_message_is_named_once_and_meets_no_expectation(#[case] stray: &'static [u8]) {
    let (_broker, url) = tampered_broker(move |frame, _| {
        Some([frame, if is(Kind::Suback, frame) { stray } else { &[] }].concat())
    });
    let folder = scenarios(10);
    let any = "title: t\nsubject: broker\nmqtt: 3.1.1\nsteps:\n  - cam: connect\n  - cam: { subscribe: $ns/a }\n  \
               - cam: { expect: publish }\n    checks: MQTT-3.3.1-6\n";
    file(&folder, "any.yaml", any);
    let run = judge(&folder, &url, &[]);
    let failed = Vec::from_iter(run.statements("3.1.1", "fail"));
    assert_eq!(failed, ["MQTT-3.1.2-8", "MQTT-3.3.1-6", "MQTT-3.3.2-3"], "{run}");
    let [(case, finding)] = &with_symptom(&run, "foreign-message")[..] else { panic!("{run}") };
    let shown = &case["timeline"][finding["evidence"]["event"].as_u64().unwrap() as usize];
    assert_eq!(shown["hex"], hex::encode(stray));
    assert!(run.cases("pass").len() >= 9 && run.output.contains("strayed into 14 cases"), "{run}");
}

#[test]
fn a_broker_that_mixes_clients_up_does_not_pass_by_hanging_up_in_a_crowd() {
    let has_hung_up = AtomicBool::new(false);
    let (_broker, url) = tampered_broker(move |frame, _| {
        let hangs_up = frame.ends_with(b"by-chance") && !has_hung_up.swap(true, Ordering::SeqCst);
        (!hangs_up).then(|| [frame, if is(Kind::Suback, frame) { STRAY } else { &[] }].concat())
    });
    let steps = "  - cam: { publish: { topic: $ns/a, payload: by-chance } }\n  \
                 - cam: { expect: close }\n    within: 1s\n    checks: MQTT-3.3.1-2\n";
    let run = judge_among_others(steps, &url);
    assert!(run.statements("3.1.1", "fail").contains("MQTT-3.3.1-2"), "{run}");
}

#[test]
fn nor_does_it_keep_a_pass_that_it_earns_only_while_messages_stray() {
    let has_delivered = AtomicBool::new(false);
    let (_broker, url) = tampered_broker(move |frame, _| {
        let is_lucky = frame.ends_with(b"by-chance") && !has_delivered.swap(true, Ordering::SeqCst);
        let is_lost = frame.ends_with(b"by-chance") && !is_lucky;
        Some([if is(Kind::Publish, frame) { STRAY } else { &[] }, if is_lost { &[] } else { frame }].concat())
    });
    let steps = "  - wait: 5s\n  - cam: { publish: { topic: $ns/a, payload: by-chance } }\n  \
                 - cam: { receive: { payload: by-chance } }\n    checks: MQTT-3.3.1-2\n";
    let run = judge_among_others(steps, &url);
    assert!(run.statements("3.1.1", "fail").contains("MQTT-3.3.1-2"), "{run}");
}

#[test]
fn a_stray_message_in_another_case_is_no_worse_than_the_baseline() {
    let first = AtomicBool::new(true);
    let (_broker, url) = tampered_broker(move |frame, _| {
        let strays = frame.ends_with(if first.load(Ordering::SeqCst) { b"case-1" } else { b"case-2" });
        first.fetch_and(!frame.ends_with(b"case-2"), Ordering::SeqCst);
        Some([if strays { STRAY } else { &[] }, frame].concat())
    });
    let (folder, options) = (scenarios(2), ["--case", "good*", "--jobs", "1"]);
    let old = judge(&folder, &url, &options);
    let new =
        judge(&folder, &url, &[&options[..], &["--baseline", old.out.path().to_str().unwrap()]].concat());
    assert_eq!((old.status, new.status, new.cases("fail").len()), (1, 0, 1), "{old}\n{new}");
    assert_ne!(old.cases("fail"), new.cases("fail"));
}
