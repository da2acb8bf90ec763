//! Brokers that are hollow, hostile, mortal or shared with others.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::SocketAddr;
use std::time::Duration;

use mqtt_hil::spec::catalogue;
use mqtt_hil::wire::Version;
use rstest::rstest;
use tempfile::TempDir;

use crate::program::{Run, free_ports, mqtt_hil, run, write_certificates};
use crate::wiring::{Conditions, answer_ping, broker_process, file, link, scripted_broker};

fn ids<const N: usize>(ids: [&str; N]) -> BTreeSet<String> {
    ids.map(str::to_owned).into()
}

/// One case publishes on `poison`, and the others on harmless topics.
fn poison_among_others(folder: &TempDir, payload: &str) -> String {
    let text = format!(
        "title: t\nsubject: broker\nmqtt: 3.1.1\nmatrix: {{ topic: [a, b, poison, c, d] }}\nsteps:\n  - cam: connect\n  \
         - cam: {{ publish: {{ topic: $topic }} }}\n  - cam: {{ publish: {{ topic: next, payload: {payload} }} }}\n  - cam: ping\n    \
         checks: MQTT-3.12.4-1\n"
    );
    file(folder, "p.yaml", &text)
}

#[test]
fn a_broker_that_sends_connack_and_hangs_up_passes_nothing_about_closing_or_delivering() {
    let run = run(&["--broker", &scripted_broker(|_, _| false), "--disturbing", "--quiet"]);
    assert_eq!(run.status, 1, "{run}");
    for version in Version::ALL {
        let passed = run.statements(version.as_str(), "pass");
        assert!(!passed.is_empty(), "its CONNACK is well formed");
        for id in passed {
            let summary = catalogue::find(version, &id).unwrap().summary.to_lowercase();
            let words = ["close", "disconnect", "deliver", "publish", "forward", "refuse", "reject"];
            assert!(!words.iter().any(|word| summary.contains(word)), "{version} {id}: {summary}");
        }
    }
}

#[rstest]
#[case::floods(|stream: &mut std::net::TcpStream| while stream.write_all(&[&b"\x30\x80\x80\x04\x00\x01a"[..], &[0; 65533]].concat()).is_ok() {}, "flood")]
#[case::announces_256_mib(|stream: &mut std::net::TcpStream| drop(stream.write_all(b"\x30\xff\xff\xff\x7f")), "oversized packet")]
#[case::has_an_endless_length(|stream: &mut std::net::TcpStream| drop(stream.write_all(&[0xff; 64])), "ff ff ff ff ff")]
#[case::never_reads(|_: &mut std::net::TcpStream| std::thread::sleep(Duration::from_secs(120)), "no PINGRESP")]
fn a_hostile_broker_costs_only_its_own_case(
    #[case] misbehave: fn(&mut std::net::TcpStream),
    #[case] symptom: &str,
) {
    let folder = TempDir::new().unwrap();
    let url = scripted_broker(move |packet, stream| {
        if packet.message().is_some_and(|(topic, _)| topic == "poison") {
            misbehave(stream);
        }
        answer_ping(packet, stream)
    });
    let run = run(&[&poison_among_others(&folder, "{ pattern: 100000 }"), "--broker", &url]);
    assert_eq!(
        (run.status, run.cases("fail"), run.cases("pass").len()),
        (1, ids(["p@3.1.1,topic=poison"]), 4),
        "{run}"
    );
    assert!(run.output.contains(symptom), "{run}");
}

fn mortal_broker(back_after: Option<Duration>) -> (crate::program::Peer, String) {
    let ((broker, port), [front]) = (broker_process(&[]), free_ports());
    let local = |port| SocketAddr::from(([127, 0, 0, 1], port));
    link(
        local(front),
        local(port),
        Conditions { poison: Some(b"poison"), closes: true, back_after, ..Conditions::default() },
    );
    (broker, format!("mqtt://127.0.0.1:{front}"))
}

#[test]
fn a_broker_that_dies_and_comes_back_fails_the_case_that_killed_it() {
    let (folder, (_broker, url)) = (TempDir::new().unwrap(), mortal_broker(Some(Duration::from_secs(2))));
    let run = run(&[&poison_among_others(&folder, "x"), "--broker", &url, "--time-scale", "4"]);
    assert_eq!(
        (run.status, run.cases("fail"), run.cases("pass").len()),
        (1, ids(["p@3.1.1,topic=poison"]), 4),
        "{run}"
    );
    assert!(run.output.contains("the broker died"), "{run}");
}

#[test]
fn a_crash_is_not_taken_for_a_close_and_what_follows_it_is_unjudged() {
    let (folder, (_broker, url)) = (TempDir::new().unwrap(), mortal_broker(None));
    let text = "title: t\nsubject: broker\nmqtt: 3.1.1\nmatrix: { bad: [a/#, poison/#, b/#] }\nsteps:\n  - cam: connect\n  \
                - cam: { reject: { twin: { publish: { topic: a } }, with: { topic: $bad } } }\n    checks: MQTT-3.3.2-2\n";
    let run = run(&[&file(&folder, "r.yaml", text), "--broker", &url, "--jobs", "1"]);
    assert_eq!(run.status, 3, "{run}");
    let [passed, failed, unjudged] = ["pass", "fail", "error"].map(|verdict| run.cases(verdict));
    assert_eq!(
        [passed, failed, unjudged],
        ["a", "poison", "b"].map(|row| ids([&format!("r@3.1.1,bad={row}/#")]))
    );
}

#[test]
fn many_cases_that_end_on_an_unanswered_connect_can_all_clear_their_sessions() {
    let folder = TempDir::new().unwrap();
    let text = "title: t\nsubject: broker\nmqtt: 3.1.1\nmatrix: { n: 1..200 }\nsteps:\n  \
                - cam: { reject: { twin: { connect: { clean: false } }, with: { connect_flags: 1 } } }\n    \
                checks: MQTT-3.1.2-3\n  - wait: 200ms\n";
    let run = run(&[&file(&folder, "refused.yaml", text), "--time-limit", "2m"]);
    assert_eq!((run.status, run.cases("pass").len()), (0, 200), "{run}");
}

#[test]
fn a_shared_broker_is_not_disturbed_and_is_left_with_no_retained_message_or_session() {
    let (folder, (_broker, port)) = (TempDir::new().unwrap(), broker_process(&[]));
    let url = format!("mqtt://127.0.0.1:{port}");
    let litter = "title: t\nsubject: broker\nmqtt: 5\nsteps:\n  - cam: { connect: { client_id: fixed, properties: { session_expiry: 600 }, \
                  will: { topic: $ns/w, payload: x, retain: true, properties: { will_delay: 600 } } } }\n  \
                  - cam: { publish: { topic: $ns/r, payload: x, retain: true, qos: 1 } }\n  - cam: reset\n";
    assert_eq!(run(&[&file(&folder, "litter.yaml", litter), "--broker", &url]).status, 0);
    let look = "title: t\nsubject: broker\nmqtt: 5\ndisturbing: true\nsteps:\n  - cam: { connect: { client_id: fixed, clean: false } }\n    \
                answer: { session_present: false }\n  - cam: { subscribe: \"#\" }\n  - cam: { receive: { nothing: { topic: m } } }\n";
    let look = file(&folder, "look.yaml", look);
    let unasked = run(&[&look, "--broker", &url]);
    assert_eq!((unasked.status, unasked.cases("skipped").len()), (2, 1), "{unasked}");
    let asked = run(&[&look, "--broker", &url, "--disturbing"]);
    assert_eq!(asked.status, 0, "{asked}");
}

#[test]
fn a_broker_is_reached_over_tls_with_a_client_certificate_and_a_login_that_no_output_shows() {
    let (folder, [tls]) = (TempDir::new().unwrap(), free_ports());
    write_certificates(folder.path());
    let [ca, cert, key] = ["ca.pem", "server.pem", "server.key"]
        .map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let options = file(&folder, "options.yaml", "users: { cam: correct-horse }\nmax_qos: 1\n");
    let _broker = broker_process(&[
        "--options",
        &options,
        "--tls",
        &tls.to_string(),
        "--cert",
        &cert,
        "--key",
        &key,
        "--client-ca",
        &ca,
    ]);
    let attempt = |password: &str, files: &[&str]| {
        let mut command = mqtt_hil();
        command.args([
            "run",
            "--tag",
            "will",
            "--user",
            "cam",
            "--broker",
            &format!("mqtts://localhost:{tls}"),
        ]);
        Run::of(command.args(files).env("MQTT_HIL_PASSWORD", password))
    };
    let all = ["--ca", &ca, "--cert", &cert, "--key", &key];
    let good = attempt("correct-horse", &all);
    assert_eq!(good.status, 0, "{good}");
    assert!(good.report()["cases"].as_array().unwrap().iter().any(|case| case["reason"] == "needs qos2"));
    for entry in std::fs::read_dir(good.out.path()).unwrap() {
        let text = String::from_utf8_lossy(&std::fs::read(entry.unwrap().path()).unwrap()).into_owned();
        assert!(!text.contains("correct-horse") && !text.contains(&hex::encode("correct-horse")));
    }
    for (password, files) in [("wrong", &all[..]), ("correct-horse", &all[..2]), ("correct-horse", &all[2..])]
    {
        assert_eq!(attempt(password, files).status, 3);
    }
}
