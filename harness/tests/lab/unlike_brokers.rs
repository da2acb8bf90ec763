//! Brokers that are unlike ours: Mosquitto under limits, rumqttd and amqtt.

use std::collections::BTreeSet;
use std::fs;

use tempfile::TempDir;

use crate::support::{Mosquitto, Run, run};

fn red(run: &Run) -> BTreeSet<String> {
    ["fail", "inconclusive", "error"].into_iter().flat_map(|verdict| run.cases(verdict)).collect()
}

fn learned(run: &Run) -> String {
    run.report()["subjects"][0]["learned"].to_string()
}

fn with_acl(folder: &TempDir) -> Mosquitto {
    let acl = folder.path().join("acl");
    fs::write(&acl, "topic readwrite tenant/#\n").unwrap();
    Mosquitto::start_with(&format!("acl_file {}\n", acl.display()))
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn an_acl_is_one_finding_for_each_version_and_a_prefix_cures_it() {
    let folder = TempDir::new().unwrap();
    let (open, guarded) = (Mosquitto::start(), with_acl(&folder));
    let blind = run(&["--broker", &guarded.url, "--tag", "tour,retained"]);
    assert_eq!(
        Vec::from_iter(red(&blind)),
        ["broker/ordinary-session@3.1.1", "broker/ordinary-session@5"],
        "{blind}"
    );
    assert!(blind.status == 1 && blind.output.contains("--topic-prefix"), "{blind}");

    let (usual, told) =
        (run(&["--broker", &open.url]), run(&["--broker", &guarded.url, "--topic-prefix", "tenant"]));
    assert_eq!(red(&told).difference(&red(&usual)).collect::<Vec<_>>(), [""; 0], "{told}");
    assert!(told.cases("pass").len() * 10 > usual.cases("pass").len() * 9, "{told}");
    assert!(learned(&told).contains("topics under tenant/"), "{told}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_size_limit_that_drops_silently_fails_nothing() {
    let broker = Mosquitto::start_with("message_size_limit 1000\n");
    let cases = ["2-format/length/publish", "2-format/length/connect", "3.3-publish/payload"];
    let cases = cases.map(|case| format!("--case=broker/{case}"));
    let run = run(&[&["--broker", &broker.url][..], &cases.each_ref().map(String::as_str)].concat());
    assert_eq!(run.status, 0, "{run}");
    assert!(run.cases("pass").contains("broker/2-format/length/publish@3.1.1,length=128,qos=0"), "{run}");
    let says = "payloads of up to 1000 bytes";
    assert!(learned(&run).contains(says) && run.output.contains(says), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn rumqttd_is_judged_though_it_refuses_a_keepalive_of_0() {
    let run = run(&["--rig", "fixtures/rigs/rumqttd.yaml", "--tag", "tour"]);
    assert!(run.status == 0 && run.cases("pass").len() >= 7, "{run}");
    assert!(learned(&run).contains("keep-alives of 1 to"), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn amqtt_is_charged_once_with_its_stray_messages() {
    let run = run(&["--rig", "fixtures/rigs/amqtt.yaml", "--case", "broker/3.3-publish/retained"]);
    let named = run
        .output
        .matches("fail[MQTT-3.3.2-3]: The broker delivered a message to a client that had not")
        .count();
    assert_eq!((run.status, named), (1, 1), "{run}");
}
