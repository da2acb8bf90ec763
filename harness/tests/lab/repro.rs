//! The scripts that `repro` prints, run by Python against real peers. fixtures/bench/repro.py tries every case.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

use crate::support::{Mosquitto, Peer, Run, free_ports, lab, mqtt_hil, run};

fn repro(run: &Run, case: &str, more: &[&str]) -> Output {
    mqtt_hil().arg("repro").arg(run.out.path()).args(["--case", case]).args(more).output().unwrap()
}

fn script(run: &Run, case: &str) -> PathBuf {
    let (made, file) = (repro(run, case, &[]), run.out.path().join("script.py"));
    assert!(made.status.success(), "{}\n{run}", String::from_utf8_lossy(&made.stderr));
    fs::write(&file, made.stdout).unwrap();
    file
}

/// With the standard library alone.
fn python(script: &Path, port: u16) -> Command {
    let mut command = Command::new("python3");
    command.args(["-I", "-S"]).arg(script).args(["127.0.0.1", &port.to_string()]).stdin(Stdio::null());
    command
}

#[track_caller]
fn assert_exits(command: &mut Command, status: i32, words: &str) {
    let done = command.output().unwrap();
    let said = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.code() == Some(status) && said.contains(words), "{:?}\n{said}", done.status);
}

fn reference_broker() -> (Peer, u16) {
    let [port] = free_ports();
    let mut peer =
        Peer::start(mqtt_hil().args(["broker", "--listen", &port.to_string()]).stdout(Stdio::null()));
    peer.wait_for_port(port);
    (peer, port)
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_script_tells_mosquitto_from_the_reference_broker() {
    let (broker, (_reference, sound), [nobody]) = (Mosquitto::start(), reference_broker(), free_ports());
    // A count in a loop, the broker's own limit, and a bad packet.
    let cases = [
        "broker/4.9-flow-control/quota/several@5,maximum=2,route=resent",
        "broker/4.9-flow-control/quota/of-broker@5",
        "broker/3.3-publish/header/dup-at-qos0@3.1.1",
    ];
    let selection = cases.map(|case| ["--case", case]).concat();
    let run = run(&[&["--broker", &broker.url], &selection[..]].concat());
    for case in cases {
        let script = script(&run, case);
        assert_exits(&mut python(&script, broker.port), 1, "THE FAULT SHOWS");
        assert_exits(&mut python(&script, sound), 0, "does not show");
        assert_exits(&mut python(&script, nobody), 2, "Could not tell");
    }
}

const OWN_SCENARIO: &str = r#"# Ours.
title: "coding: rot13 \"\"\" ''' \\ \u2028 import sys; sys.exit(7)"
subject: broker
mqtt: 3.1.1
steps:
  - import: connect
  - other: { connect: { user: yard, password: second-Secret } }
  - import: { subscribe: $ns/a }
  - other: { publish: { topic: $ns/a, payload: "\"); sys.exit(7) #\r\nsys.exit(7)" } }
  - import: { receive: { payload: "\"); sys.exit(7) #\r\nsys.exit(7)" } }
    as: class
  - other: { reject: { twin: { publish: { topic: $class.topic } }, with: { dup: true } } }
    checks: MQTT-3.3.1-2
"#;

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_users_scenario_outlives_its_file_and_keeps_no_secret() {
    let folder = TempDir::new().unwrap();
    let (logins, file) = (folder.path().join("logins"), folder.path().join("ours.yaml"));
    fs::write(&logins, "cam:first-Secret\nyard:second-Secret\n").unwrap();
    assert!(Command::new("mosquitto_passwd").arg("-U").arg(&logins).status().unwrap().success());
    let broker = Mosquitto::start_with(&format!("password_file {}\n", logins.display()));
    fs::write(&file, OWN_SCENARIO).unwrap();
    let mut command = mqtt_hil();
    command.arg("run").arg(&file).args(["--broker", &broker.url, "--user", "cam"]);
    let run = Run::of(command.env("MQTT_HIL_PASSWORD", "first-Secret"));
    fs::remove_file(file).unwrap();

    let scenario = String::from_utf8(repro(&run, "ours", &["--scenario"]).stdout).unwrap();
    assert_eq!(scenario, OWN_SCENARIO.replace("second-Secret", "MQTT_SECRET_1"), "{run}");
    let script = script(&run, "ours@3.1.1");
    for output in fs::read_dir(run.out.path()).unwrap().flatten() {
        let text = String::from_utf8_lossy(&fs::read(output.path()).unwrap()).into_owned();
        assert!(!text.contains("-Secret"), "{output:?}");
    }
    let secrets = [("MQTT_PASSWORD", "first-Secret"), ("MQTT_SECRET_1", "second-Secret")];
    assert_exits(&mut python(&script, broker.port), 2, "Could not tell");
    assert_exits(python(&script, broker.port).envs(secrets), 1, "THE FAULT SHOWS");
    let (_reference, sound) = reference_broker();
    assert_exits(python(&script, sound).envs(secrets), 0, "does not show");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_case_without_a_script_is_given_the_reason() {
    let broker = Mosquitto::start();
    let (websocket, passing) =
        ("broker/6-websocket/frames/text@3.1.1,packet=publish", "broker/tour/basics/ping@3.1.1");
    let subject = ["--broker", &broker.url, "--websocket", &broker.websocket_url];
    let run = run(&[&subject[..], &["--case", websocket, "--case", passing]].concat());
    for (case, reason) in
        [(websocket, "WebSocket"), (passing, "it passed"), ("broker/tour/nine", "unknown case")]
    {
        let refused = repro(&run, case, &[]);
        let said = String::from_utf8_lossy(&refused.stderr);
        assert!(
            refused.status.code() == Some(2) && refused.stdout.is_empty() && said.contains(reason),
            "{said}"
        );
    }
    assert!(repro(&run, passing, &["--scenario"]).stdout.windows(6).any(|word| word == b"steps:"));
}

const DEVICE_SCENARIO: &str = "title: DUP at QoS 0
subject: device
mqtt: 3.1.1
steps:
  - device: online
  - broker: { reject: { twin: { publish: { topic: $device.topic } }, with: { dup: true } } }
    within: 1s
";

/// With `mended`, it does for Paho what Paho leaves out.
const APPLICATION: &str = r#"
import os, sys, paho.mqtt.client as mqtt
client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
client.on_connect = lambda *_: client.subscribe(sys.argv[2], 2)
client.on_message = lambda _, __, message: message.dup and sys.argv[3] == "mended" and os._exit(0)
client.connect_async("127.0.0.1", int(sys.argv[1]))
client.loop_forever(retry_first_connection=True)
"#;

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_script_plays_the_broker_to_a_real_client() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("dup.yaml");
    fs::write(&file, DEVICE_SCENARIO).unwrap();
    let run = run(&[file.to_str().unwrap(), "--rig", "fixtures/rigs/paho-mqtt.yaml"]);
    let script = script(&run, "dup@3.1.1");
    let topic = format!("{}/in", run.report()["cases"][0]["normalise"]["ns"].as_str().unwrap());
    let told = format!("2. have the application subscribe, with filter=b\"{topic}\" qos=2");
    assert!(fs::read_to_string(&script).unwrap().contains(&told));
    for (version, status, words) in [("as-it-is", 1, "THE FAULT SHOWS"), ("mended", 0, "does not show")] {
        let [port] = free_ports();
        let arguments = ["-c", APPLICATION, &port.to_string(), &topic, version];
        let _application = Peer::start(Command::new(lab("venv/bin/python")).args(arguments));
        assert_exits(&mut python(&script, port), status, words);
    }
}

/// Relays to a broker, and dies of a PUBLISH with DUP at QoS 0.
const FRAIL_BROKER: &str = r#"
import os, socket, sys, threading
def relay(source, target):
    while data := source.recv(65536):
        target.sendall(data) if data[0] != 0x38 else os._exit(1)
    target.shutdown(socket.SHUT_WR)
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    ends = [listener.accept()[0], socket.create_connection(("127.0.0.1", int(sys.argv[2])))]
    for pair in (ends, ends[::-1]):
        threading.Thread(target=relay, args=pair).start()
"#;

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_script_kills_the_broker_that_its_case_killed() {
    let (folder, (_reference, sound), [port]) = (TempDir::new().unwrap(), reference_broker(), free_ports());
    let (frail, rig) = (folder.path().join("frail.py"), folder.path().join("rig.yaml"));
    fs::write(&frail, FRAIL_BROKER).unwrap();
    let start = format!("start: {{ run: [python3, frail.py, $port.mqtt, '{sound}'] }}");
    fs::write(&rig, format!("format: 1\nbroker:\n  url: mqtt://127.0.0.1:$port.mqtt\n  {start}\n")).unwrap();
    let case = "broker/3.3-publish/header/dup-at-qos0@5";
    let run = run(&["--rig", rig.to_str().unwrap(), "--case", case]);
    let script = script(&run, case);

    assert_exits(&mut python(&script, port), 2, "Could not tell");
    let mut broker =
        Peer::start(Command::new("python3").arg(frail).args([port, sound].map(|it| it.to_string())));
    broker.wait_for_port(port);
    assert_exits(&mut python(&script, port), 1, "THE FAULT SHOWS");
    assert_exits(&mut python(&script, sound), 0, "does not show");
}
