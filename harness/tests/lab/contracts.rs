//! Contracts and profiles on MQTT.js, and what `learn` prints before AsyncAPI's own parser.

use std::fs::{self, File};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::{Run, free_ports, lab, mqtt_hil, repo};

/// Subscribes to twelve filters one by one, loses its connection, and leaves the rest to the library.
const CAMERA: &str = r#"
const [port, more] = process.argv.slice(1), options = JSON.parse(more), id = () => crypto.randomUUID().slice(0, 6)
const cam = `cam-${id()}`, will = { topic: `${cam}/status`, payload: 'offline', qos: 1, retain: true }
const client = require('mqtt').connect(`mqtt://127.0.0.1:${port}`, { will, reconnectPeriod: 50, ...options })
const connected = () => new Promise(resolve => client.once('connect', resolve))
connected().then(async () => {
  for (const letter of 'abcdefghijkl') await client.subscribeAsync(`${cam}/set/${letter}/#`, { qos: 1 })
  client.stream.destroy()
  await connected()
  await client.publishAsync(`${cam}/status`, 'online', { qos: 1, retain: true })
  for (const chunk of [0, 1, 2]) await client.publishAsync(`image/${id()}/${chunk}`, Buffer.alloc(90000, 255))
  await client.publishAsync('$aws/things/cam/shadow/get?', '')
  const reading = { [options.field ?? 'battery']: Math.random(), at: new Date(), boxes: [{ x: 1 }], lens: null }
  await client.publishAsync(`${cam}/telemetry`, JSON.stringify(reading), { qos: 1 })
  await client.endAsync()
})
"#;

fn watch(camera: &str, options: &[&str]) -> Run {
    let ([port], out) = (free_ports(), TempDir::new().unwrap());
    let log = out.path().join("log");
    let mut command = mqtt_hil();
    command
        .args(["watch", "--time-limit", "2m", "--listen", &format!("127.0.0.1:{port}"), "--out"])
        .arg(out.path());
    let mut watching = command.args(options).stdout(File::create(&log).unwrap()).spawn().unwrap();
    // The client tries again until the tap listens.
    let mut node = Command::new("timeout");
    node.args([
        "100",
        "node",
        "-e",
        &format!("const crypto = require('crypto');{CAMERA}client.on('error', () => {{}})"),
    ]);
    let ran = node.args([&port.to_string(), camera]).env("NODE_PATH", lab("mqtt-js/node_modules")).status();
    kill_process(Pid::from_child(&watching), Signal::INT).unwrap();
    let status = watching.wait().unwrap().code().unwrap();
    assert!(ran.unwrap().success());
    Run { status, output: fs::read_to_string(log).unwrap(), out }
}

fn symptoms(run: &Run) -> Vec<String> {
    let report = run.report();
    let findings = report["cases"].as_array().unwrap().iter().filter_map(|case| case["findings"].as_array());
    findings.flatten().map(|finding| finding["symptom_id"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn mqtt_js_resubscribes_to_more_filters_in_one_packet_than_aws_takes() {
    let plain = watch("{}", &["--profile", "aws-iot"]);
    assert_eq!(plain.status, 1, "{plain}");
    assert_eq!(symptoms(&plain), ["service-limit:aws-iot:too many filters in one SUBSCRIBE"]);
    let mended = watch(r#"{ "subscribeBatchSize": 8 }"#, &["--profile", "aws-iot"]);
    assert_eq!(mended.status, 0, "{mended}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_contract_learned_from_mqtt_js_is_valid_asyncapi_and_judges_live_and_captured_traffic() {
    let good = watch("{}", &[]);
    let file = good.out.path().join("contract.yaml");
    fs::write(&file, mqtt_hil().arg("learn").arg(good.out.path()).output().unwrap().stdout).unwrap();
    let mut parser = Command::new("node");
    parser
        .arg(repo("fixtures/lab/check-asyncapi.js"))
        .arg(&file)
        .env("NODE_PATH", lab("asyncapi/node_modules"));
    let parsed = parser.output().unwrap();
    assert!(parsed.status.success(), "{}", String::from_utf8_lossy(&[parsed.stdout, parsed.stderr].concat()));

    let contract = ["--contract", file.to_str().unwrap()];
    let again = watch(r#"{ "protocolVersion": 5 }"#, &contract);
    assert_eq!(again.status, 0, "{again}");
    let renamed = watch(r#"{ "field": "charge" }"#, &contract);
    let checked =
        Run::of(mqtt_hil().arg("check").arg(renamed.out.path().join("capture.pcapng")).args(contract));
    for run in [renamed, checked] {
        assert_eq!(run.status, 1, "{run}");
        assert_eq!(symptoms(&run), ["contract-lacks:payload.battery:cam-{id}/telemetry"]);
    }
}
