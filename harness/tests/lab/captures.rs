//! tshark reads the same packets from a capture as we do.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::Command;

use mqtt_hil::capture::{self, Observation};
use mqtt_hil::wire::{self, Body};
use rstest::rstest;
use tempfile::TempDir;

use crate::support::{Mosquitto, Peer, Run, lab, mqtt_hil, run};

const FIELDS: [&str; 7] = ["msgtype", "len", "msgid", "qos", "topic", "clientid", "msg"];

/// For one direction of one connection, the values of each field in the order in which they came.
type Direction = [Vec<String>; FIELDS.len()];

fn by_tshark(file: &Path, port: u16) -> Vec<Direction> {
    let mut tshark = Command::new("tshark");
    tshark
        .args(["-n", "-Y", "mqtt", "-T", "fields", "-e", "tcp.stream", "-e", "tcp.srcport", "-r"])
        .arg(file);
    tshark.arg(format!("-dtcp.port=={port},mqtt")).args(FIELDS.map(|field| format!("-emqtt.{field}")));
    let done = tshark.args(["-o", "tcp.reassemble_out_of_order:TRUE"]).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));

    let mut directions = BTreeMap::<_, Direction>::new();
    for line in String::from_utf8(done.stdout).unwrap().lines() {
        let columns: Vec<&str> = line.split('\t').collect();
        let direction = directions.entry(columns[..2].join(" ")).or_default();
        for (values, column) in direction.iter_mut().zip(&columns[2..]) {
            values.extend(
                column.split(',').filter(|value| !matches!(*value, "" | "<MISSING>")).map(String::from),
            );
        }
    }
    itertools::sorted(directions.into_values()).collect()
}

fn by_us(file: &Path) -> Vec<Direction> {
    let mut directions = BTreeMap::<_, Direction>::new();
    let viewer = &mut |connection, _, observation: Observation| {
        let Observation::Packet { from, frame, version } = observation else { return };
        let packet = wire::decode(frame, version).packet;
        let [kinds, lengths, ids, qos, topics, client_ids, payloads] =
            directions.entry((connection, from as u8)).or_default();
        let text =
            |bytes: &[u8]| Some(String::from_utf8(bytes.into()).unwrap()).filter(|text| !text.is_empty());
        kinds.push((packet.kind as u8).to_string());
        lengths.push(wire::header(frame).unwrap().unwrap().remaining.to_string());
        ids.extend(packet.id.map(|id| id.to_string()));
        match &packet.body {
            Body::Connect(connect) => client_ids.extend(text(connect.client_id.as_ref().unwrap())),
            Body::Publish { topic, payload } => {
                qos.push(packet.qos().to_string());
                topics.extend(text(topic));
                payloads.extend(text(hex::encode(payload).as_bytes()));
            }
            Body::Subscribe(list) => topics.extend(list.iter().filter_map(|one| text(&one.filter))),
            Body::Unsubscribe(list) => topics.extend(list.iter().filter_map(|filter| text(filter))),
            _ => {}
        }
    };
    let capture = capture::open(File::open(file).unwrap()).unwrap();
    let summary = capture::check(capture, Default::default(), viewer, &mut drop);
    assert!(summary.notes.is_empty() && summary.extent.omissions.is_empty(), "{:?}", summary.extent);
    itertools::sorted(directions.into_values()).collect()
}

#[track_caller]
fn assert_agreement(file: &Path, port: u16, packet_types: usize) {
    let (ours, theirs) = (by_us(file), by_tshark(file, port));
    let kinds: std::collections::BTreeSet<_> = ours.iter().flat_map(|direction| &direction[0]).collect();
    assert_eq!((kinds.len(), ours.len()), (packet_types, theirs.len()));
    for (ours, theirs) in ours.iter().zip(&theirs) {
        for (field, (ours, theirs)) in FIELDS.iter().zip(ours.iter().zip(theirs)) {
            assert!(
                ours == theirs,
                "{field}: we read {:.300}, tshark {:.300}",
                ours.join(","),
                theirs.join(",")
            );
        }
    }
}

const PAHO: &str = r#"
import sys, threading, paho.mqtt.client as mqtt
for protocol in mqtt.MQTTv311, mqtt.MQTTv5:
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "paho", protocol=protocol)
    events = threading.Semaphore(0)
    client.on_subscribe = client.on_message = client.on_publish = client.on_unsubscribe = lambda *_: events.release()
    def wait(count):
        assert all(events.acquire(timeout=60) for _ in range(count))
    client.connect("127.0.0.1", int(sys.argv[1]))
    client.loop_start()
    client.subscribe([("cam/#", 2), ("other/+", 0)])
    wait(1)
    for number in range(30):
        client.publish("cam/motion", b"x" * number * 9, qos=number % 3)
    client.publish("cam/picture", bytes(range(256)) * 800, qos=1)
    wait(62)
    client.unsubscribe("cam/#")
    wait(1)
    client.disconnect()
    client.loop_stop()
"#;

/// tcpdump or dumpcap at work on loopback. That needs root, or CAP_NET_RAW on the program.
pub struct Capturer {
    peer: Peer,
    file: PathBuf,
    /// Datagrams to itself mark the start and the end.
    marker: UdpSocket,
}

impl Capturer {
    pub fn start(capturer: &str, ports: &[u16], file: &Path) -> Self {
        let marker = UdpSocket::bind("127.0.0.1:0").unwrap();
        let ports = itertools::join(ports.iter().map(|port| format!("tcp port {port}")), " or ");
        let filter =
            format!("host 127.0.0.1 and (udp port {} or {ports})", marker.local_addr().unwrap().port());
        let mut words = capturer.split(' ');
        let mut command = Command::new(words.next().unwrap());
        let is_dumpcap = capturer.starts_with("dumpcap");
        command.args(words).args(["-B", if is_dumpcap { "16" } else { "16384" }, "-w", "-"]);
        command.args(is_dumpcap.then_some("-f")).arg(filter);
        let peer = Peer::start(command.stdout(File::create(file).unwrap()));
        let mut capturer = Self { peer, file: file.into(), marker };
        capturer.mark("the capture's start");
        capturer
    }

    pub fn finish(mut self) {
        self.mark("the capture's end");
    }

    /// A datagram that has reached the file shows that everything before it has.
    fn mark(&mut self, words: &str) {
        self.marker.connect(self.marker.local_addr().unwrap()).unwrap();
        let mut tries = 0;
        self.peer.wait_until(words, || {
            tries += 1;
            let has_arrived =
                fs::read(&self.file).unwrap().windows(words.len()).any(|it| it == words.as_bytes());
            if !has_arrived && tries % 60 == 1 {
                self.marker.send(words.as_bytes()).unwrap();
            }
            has_arrived
        });
    }
}

#[rstest]
#[case::ethernet_pcap("tcpdump -U -i lo")]
#[case::cooked_v1_pcap("tcpdump -U -i any -y LINUX_SLL")]
#[case::cooked_v2_pcap("tcpdump -U -i any -y LINUX_SLL2")]
#[case::pcapng("dumpcap -q -i lo")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn check_agrees_with_tshark_on_real_clients(#[case] capturer: &str) {
    let (broker, folder) = (Mosquitto::start(), TempDir::new().unwrap());
    let (port, file) = (broker.port.to_string(), folder.path().join("capture"));
    let capturer = Capturer::start(capturer, &[broker.port], &file);
    let publish = |version: &str, topic: &str| {
        let args = [
            "-h",
            "127.0.0.1",
            "-p",
            &port,
            "-V",
            version,
            "-q",
            "2",
            "-u",
            "cam",
            "-P",
            "hunter22",
            "-m",
            "on",
        ];
        assert!(Command::new("mosquitto_pub").args(args).args(["-t", topic]).status().unwrap().success());
    };
    assert!(Command::new(lab("venv/bin/python")).args(["-c", PAHO, &port]).status().unwrap().success());
    publish("5", "status");
    publish("311", "status");
    capturer.finish();

    // All but the two pings and AUTH.
    assert_agreement(&file, broker.port, 12);
    let checked = Run::of(mqtt_hil().arg("check").arg(&file));
    assert_eq!((checked.status, checked.cases("pass").len()), (0, 8), "{checked}");
    assert!(!checked.report().to_string().contains(&hex::encode("hunter22")));
}

const SCENARIO: &str = "
title: Every packet type
subject: broker
matrix: { qos: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/#, qos: 2 } }
  - cam: { connect: { will: { topic: $ns/status, payload: offline } } }
  - cam: { publish: { topic: $ns/picture, qos: $qos, payload: { pattern: 200000 }, properties: { user: [[a, b]] } } }
  - panel: { receive: { topic: $ns/picture } }
    checks: MQTT-4.5.0-1
  - panel: { unsubscribe: { filter: $ns/# } }
  - panel: ping
  - cam: disconnect
";

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn tshark_agrees_with_the_capture_of_a_run(#[values(false, true)] tls: bool) {
    let (broker, folder) = (Mosquitto::start(), TempDir::new().unwrap());
    let scenario = folder.path().join("types.yaml");
    fs::write(&scenario, SCENARIO).unwrap();
    let subject: &[&str] =
        if tls { &[&broker.tls_url, "--ca", broker.ca.to_str().unwrap()] } else { &[&broker.url] };
    let ran = run(&[&[scenario.to_str().unwrap(), "--broker"], subject].concat());
    assert_eq!(ran.status, 0, "{ran}");
    assert_agreement(&ran.out.path().join("capture.pcapng"), 1883, 14);
}
