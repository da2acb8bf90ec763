//! Each kind of capture, made with real clients, tcpdump and Wireshark's tools. `check` must count the packets that
//! tshark counts, and find the one fault that each connection ends with.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use rstest::rstest;
use tempfile::TempDir;

use crate::captures::Capturer;
use crate::support::{Mosquitto, Peer, Run, free_ports, lab, mqtt_hil, repo, run, write_certificates};

const TLS13_SUITES: [&str; 5] = [
    "TLS_AES_128_GCM_SHA256",
    "TLS_AES_256_GCM_SHA384",
    "TLS_CHACHA20_POLY1305_SHA256",
    "TLS_AES_128_CCM_SHA256",
    "TLS_AES_128_CCM_8_SHA256",
];
#[rustfmt::skip]
const TLS12_SUITES: [&str; 13] = [
    "AES128-GCM-SHA256", "AES256-GCM-SHA384", "CHACHA20-POLY1305", "AES128-CCM", "AES256-CCM", "AES128-CCM8",
    "AES256-CCM8", "AES128-SHA", "AES128-SHA256", "AES256-SHA384", "AES256-SHA-mac-first", "AES128-SHA256-mac-first",
    "AES256-SHA384-mac-first",
];

/// A broker with a listener of each kind, and a folder for the captures.
struct Site {
    folder: TempDir,
    broker: Mosquitto,
    tls: u16,
    ws: u16,
    wss: u16,
    proxy: u16,
}

impl Site {
    fn start() -> Self {
        let (folder, [tls, ws, wss, proxy]) = (TempDir::new().unwrap(), free_ports());
        write_certificates(folder.path());
        let identity = format!("certfile {0}/server.pem\nkeyfile {0}/server.key", folder.path().display());
        let (suites, websocket) = (TLS13_SUITES.join(":"), "socket_domain ipv4\nprotocol websockets");
        let mut broker = Mosquitto::start_with(&format!(
            "\nlistener {tls} 127.0.0.1\n{identity}\nciphers ALL:@SECLEVEL=0\nciphers_tls1.3 {suites}\n\
             listener {ws} 127.0.0.1\n{websocket}\nlistener {wss} 127.0.0.1\n{websocket}\n{identity}\n"
        ));
        broker.wait_for_port(wss);
        Self { folder, broker, tls, ws, wss, proxy }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn talk(&self, connections: &[String]) {
        let mut python = Command::new(lab("venv/bin/python"));
        python.arg(repo("fixtures/lab/faulty-client.py")).arg(self.folder.path()).args(connections);
        assert!(python.status().unwrap().success());
    }

    /// Into the file `capture`.
    fn capture(&self, ports: &[u16], connections: &[String]) {
        let capturer = Capturer::start("tcpdump -U -i lo", ports, &self.path("capture"));
        self.talk(connections);
        capturer.finish();
    }

    /// Runs a command in the folder, and returns what it prints. tshark is told what each port speaks.
    fn tool(&self, line: &str) -> String {
        let words = shell_words::split(line).unwrap();
        let mut command = Command::new(&words[0]);
        if words[0] == "tshark" {
            let (Self { tls, ws, wss, .. }, port) = (self, self.broker.port);
            let ports = format!(
                "-dtcp.port=={port},mqtt -dtcp.port=={tls},tls -dtls.port=={tls},mqtt \
                 -dtcp.port=={ws},http -dtcp.port=={wss},tls -dtls.port=={wss},http"
            );
            command.args(ports.split(' ')).args(["-n", "-otls.keylog_file:keys"]);
        }
        let done = command.args(&words[1..]).current_dir(self.folder.path()).output().unwrap();
        assert!(done.status.success(), "{line}: {}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout).unwrap()
    }

    fn packets_by_tshark(&self, arguments: &str) -> u64 {
        let types = self.tool(&format!("tshark -Tfields -emqtt.msgtype -r {arguments}"));
        types.split([',', '\n']).filter(|kind| !kind.is_empty()).count() as u64
    }

    /// Requires the planted fault in each connection, and no other. Returns how many packets were judged.
    #[track_caller]
    fn assert_faults(&self, arguments: &str, connections: usize, says: &str) -> u64 {
        let checked =
            Run::of(mqtt_hil().current_dir(self.folder.path()).arg("check").args(arguments.split(' ')));
        assert!(checked.output.contains(says), "{arguments}: {checked}");
        assert_planted_faults(&checked, connections)
    }
}

#[track_caller]
fn assert_planted_faults(ended: &Run, connections: usize) -> u64 {
    let report = ended.report();
    let cases = report["cases"].as_array().unwrap();
    let findings: Vec<_> = cases.iter().filter_map(|case| case["findings"].as_array()).flatten().collect();
    assert_eq!((ended.status, cases.len(), findings.len()), (1, 2 * connections, connections), "{ended}");
    assert!(findings.iter().all(|finding| finding["seen"] == r#"PUBLISH: topic "cam/+""#), "{ended}");
    assert!(!report.to_string().contains(&hex::encode("hunter22")));
    report["runs"][0]["extent"]["packets"].as_u64().unwrap()
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn tls_is_read_with_a_key_log_with_embedded_secrets_and_as_exported() {
    let site = Site::start();
    let each = |kind: &str, suites: &[&str]| -> Vec<String> {
        suites.iter().map(|suite| format!("{kind}:{}:{suite}", site.tls)).collect()
    };
    let clients =
        [each("tls", &TLS12_SUITES), each("resumed", &["", "AES128-SHA"]), each("updated", &TLS13_SUITES)];
    site.capture(&[site.tls], &clients.concat());
    let (connections, packets) =
        (TLS12_SUITES.len() + 4 + TLS13_SUITES.len(), site.packets_by_tshark("capture"));

    site.tool("editcap --inject-secrets tls,keys capture embedded");
    site.tool("tshark -r capture -U 'OSI layer 7' -w layer-7");
    site.tool("tshark -r capture -U 'OSI layer 4' -w layer-4");
    for arguments in ["capture --keylog keys", "embedded", "layer-7", "layer-4 --keylog keys"] {
        assert_eq!(site.assert_faults(arguments, connections, "judged in full"), packets, "{arguments}");
    }
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn websocket_is_read_bare_and_inside_tls() {
    let site = Site::start();
    let Site { ws, wss, .. } = site;
    site.capture(&[ws, wss], &[format!("ws:{ws}"), format!("ws:{ws}:5"), format!("wss:{wss}:5")]);
    // tshark 4.0 does not look inside the frames, but both peers put one packet into each binary one.
    let opcodes = site.tool("tshark -r capture -Tfields -ewebsocket.opcode");
    let packets = opcodes.split([',', '\n']).filter(|opcode| *opcode == "2").count() as u64;
    assert_eq!(site.assert_faults("capture --keylog keys", 3, "judged in full"), packets);
    site.tool("tshark -r capture -U 'OSI layer 7' -w layer-7");
    site.assert_faults("layer-7", 1, "judged in full");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn legacy_mqtt_and_proxy_headers_are_read_from_every_kind_of_file() {
    let site = Site::start();
    let (port, proxy) = (site.broker.port, site.proxy);
    site.capture(&[proxy, port], &[format!("proxy:{proxy}:1:{port}"), format!("proxy:{proxy}:2:{port}")]);
    // tshark loses packets behind a header, so it counts the same ones on their way to the broker.
    let packets = site.packets_by_tshark("capture");
    assert_eq!(site.assert_faults("capture", 4, "judged in full"), 2 * packets);

    site.capture(&[port], &[format!("tcp:{port}:3.1")]);
    let (packets, formats) =
        (site.packets_by_tshark("capture"), ["modpcap", "rh6_1pcap", "suse6_3pcap", "nokiapcap"]);
    formats.iter().for_each(|format| _ = site.tool(&format!("editcap -F {format} capture {format}")));
    site.tool("gzip -k capture");
    for file in ["capture", "capture.gz"].into_iter().chain(formats) {
        assert_eq!(site.assert_faults(file, 1, "MQTT 3.1 is judged only"), packets, "{file}");
    }
}

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn what_a_partial_capture_holds_is_judged(#[values("3.1.1", "5")] version: &str) {
    let site = Site::start();
    let port = site.broker.port;
    site.capture(&[port], &[format!("tcp:{port}:{version}")]);
    let picture = site.tool(r#"tshark -r capture -Y 'mqtt.topic == "cam/picture"' -Tfields -eframe.number"#);
    for (filter, says) in [
        (format!("frame.number > {picture}"), "begins after its CONNECT"),
        ("mqtt.msgtype != 5 && mqtt.len < 1000".into(), "has a gap"),
        (format!("tcp.dstport == {port}"), "one direction only"),
    ] {
        site.tool(&format!("tshark -r capture -Y '{}' -w part", filter.trim()));
        assert_eq!(site.assert_faults("part", 1, says), site.packets_by_tshark("part"), "{filter}");
    }
    site.tool("editcap -s 200 capture part");
    assert_eq!(site.assert_faults("part", 1, "snap length"), site.packets_by_tshark("capture") - 1);
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_captured_client_is_played_again_against_mosquitto() {
    let site = Site::start();
    site.capture(&[site.tls], &[format!("tls:{}", site.tls)]);
    let program = env!("CARGO_BIN_EXE_mqtt-hil");
    let scenario = site.tool(&format!("'{program}' check capture --keylog keys --scenario 1 --play client"));
    fs::write(site.path("again.yaml"), &scenario).unwrap();
    let ran = run(&[site.path("again.yaml").to_str().unwrap(), "--broker", &site.broker.url, "--disturbing"]);
    assert_eq!((ran.status, ran.cases("pass").len()), (0, 1), "{ran}");
    assert!(scenario.contains("cam/+") && !scenario.contains("hunter22"));
}

#[rstest]
#[case::tls("mqtts", "tls")]
#[case::websocket("ws", "ws")]
#[case::both("wss", "wss")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn watch_listens_on(#[case] scheme: &str, #[case] transport: &str) {
    let (site, [port], out) = (Site::start(), free_ports(), TempDir::new().unwrap());
    let mut watch = mqtt_hil();
    watch.args(["watch", "--listen", &format!("{scheme}://127.0.0.1:{port}"), "--broker", &site.broker.url]);
    if transport != "ws" {
        watch.arg("--make-ca").arg(site.path("ca.pem"));
    }
    let printed = || fs::read_to_string(site.path("printed")).unwrap();
    let mut watch =
        Peer::start(watch.arg("--out").arg(out.path()).stdout(File::create(site.path("printed")).unwrap()));
    watch.wait_until("its first line", || printed().contains("Watching"));
    site.talk(&[format!("{transport}:{port}")]);
    let status = watch.interrupt();

    let ended = Run { status, output: printed(), out };
    assert_planted_faults(&ended, 1);
    assert_eq!(ended.report()["cases"][0]["connections"][0]["transport"], transport);
    assert!(
        ended.output.contains(r#"filter="other/+" qos=0"#)
            && ended.output.contains(r#"will.topic="cam/status""#)
    );
}
