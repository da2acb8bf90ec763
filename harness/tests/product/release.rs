//! Release mode on the camera as a process, and devices behind a link that jitters or drops.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::path::Path;
use std::thread;
use std::time::Duration;

use rstest::rstest;
use tempfile::TempDir;

use crate::program::{Run, free_ports, mqtt_hil, repo, run};
use crate::wiring::{Conditions, file, link};

const PROGRAM: &str = env!("CARGO_BIN_EXE_mqtt-hil");

/// The rig finds the camera on the PATH, as it does where the harness is installed.
fn with_shipped_rig(arguments: &[&str]) -> Run {
    let path =
        format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    Run::of(
        mqtt_hil()
            .env("PATH", path)
            .args(["run", "--rig", "fixtures/rigs/camera-release.yaml"])
            .args(arguments),
    )
}

/// A rig whose cameras dial `dial`, while the harness listens on 127.0.0.1 at the same port.
fn rig(folder: &TempDir, dial: SocketAddr, options: &str, more: &str) -> String {
    let text = format!(
        "format: 1\ndevices:\n  - name: cam\n    mode: release\n    boot_timeout: 8s\n    boards: [{{ id: one }}{options}]\n    \
         console: {{ process: ['{PROGRAM}', camera, --dial, '{dial}', --client-id, $board.id, --keepalive, '4'] }}\n    \
         release: {{ port: {}, client_id: $board.id, stimulus: {{ console: motion }}{more} }}\n",
        dial.port()
    );
    file(folder, "rig.yaml", &text)
}

fn behind(conditions: Conditions) -> SocketAddr {
    let [port] = free_ports();
    let near = SocketAddr::from(([127, 0, 0, 2], port));
    link(near, SocketAddr::from(([127, 0, 0, 1], port)), conditions);
    near
}

#[test]
fn the_shipped_camera_passes_the_release_suite_under_the_version_that_it_announces() {
    let run =
        with_shipped_rig(&["--require-firmware", env!("CARGO_PKG_VERSION"), "--require", "MQTT-4.4.0-1"]);
    assert_eq!(run.status, 0, "{run}");
    assert!(run.output.contains("about "), "a forecast in {run}");
    assert!(run.cases("pass").contains("device/release/reconnect/back-off@3.1.1"), "{run}");
}

#[test]
fn the_forecast_follows_the_keepalive_of_the_image() {
    let (folder, [port]) = (TempDir::new().unwrap(), free_ports());
    let rig = rig(&folder, ([127, 0, 0, 1], port).into(), "", "");
    std::fs::write(&rig, std::fs::read_to_string(&rig).unwrap().replace("'4'", "'600'")).unwrap();
    let run = run(&["--rig", &rig, "--case", "device/3.12-ping/keepalive/idle", "--time-limit", "14s"]);
    assert!(run.output.contains("about 20 min"), "{run}");
}

#[test]
fn a_burst_of_messages_does_not_pass_for_a_keepalive() {
    const CONNECT_WITH_KEEPALIVE_2: &[u8] = b"\x10\x0f\0\x04MQTT\x04\x02\0\x02\0\x03cam";
    let (folder, [port]) = (TempDir::new().unwrap(), free_ports());
    thread::spawn(move || {
        loop {
            if let Ok(mut link) = TcpStream::connect(("127.0.0.1", port)) {
                let _ = link.write_all(CONNECT_WITH_KEEPALIVE_2);
                thread::sleep(Duration::from_secs(1));
                let _ = link.write_all(&b"\x30\x03\0\x01t".repeat(2));
                let _ = io::copy(&mut link, &mut io::sink());
            }
            thread::sleep(Duration::from_millis(100));
        }
    });
    let rig = format!(
        "format: 1\nlisten: 127.0.0.1\ndevices:\n  - {{ name: cam, mode: release, release: {{ port: {port}, start: wait }} }}\n"
    );
    let run = run(&["--rig", &file(&folder, "rig.yaml", &rig), "--case", "device/3.12-ping/keepalive/idle"]);
    assert_eq!(Vec::from_iter(run.statements("3.1.1", "fail")), ["MQTT-3.1.2-23"], "{run}");
}

#[test]
fn the_shipped_camera_keeps_its_contract_and_two_runs_do_not_differ() {
    let contract = repo("scenarios/contracts/camera.yaml");
    let first = with_shipped_rig(&[contract.to_str().unwrap()]);
    assert_eq!((first.status, first.cases("skipped").len()), (0, 0), "{first}");
    let second = with_shipped_rig(&[
        contract.to_str().unwrap(),
        "--baseline",
        first.out.path().to_str().unwrap(),
        "--fail-on-bytes",
    ]);
    assert_eq!(second.status, 0, "{second}");
}

#[test]
fn boards_on_one_port_are_told_apart_a_stranger_is_logged_and_dns_answers() {
    let (folder, [port, dns]) = (TempDir::new().unwrap(), free_ports());
    let more = format!(", dns: {{ listen: '127.0.0.1:{dns}', names: [mqtt.example.com] }}");
    let rig = rig(&folder, ([127, 0, 0, 1], port).into(), ", { id: two }", &more);
    let text = "title: t\nsubject: device\nmode: release\nmatrix: { n: 1..8 }\nsteps:\n  - device: online\n    as: hello\n  \
                - assert: { hello.client_id: $device.connect.client_id }\n  - broker: { expect: { open: 1s } }\n";
    let outsider = std::thread::spawn(move || {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
        let mut reply = [0; 512];
        let query = b"\0\x01\x01\0\0\x01\0\0\0\0\0\0\x04mqtt\x07example\x03com\0\0\x01\0\x01";
        let length = (0..600)
            .find_map(|_| {
                socket.send_to(query, ("127.0.0.1", dns)).and_then(|_| socket.recv(&mut reply)).ok()
            })
            .unwrap();
        let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.write_all(b"\x10\x11\0\x04MQTT\x04\x02\0\0\0\x05thief").unwrap();
        (reply[length - 4..length].to_vec(), stream)
    });
    let run = run(&[&file(&folder, "s.yaml", text), "--rig", &rig]);
    assert_eq!(outsider.join().unwrap().0, [127, 0, 0, 1]);
    assert_eq!((run.status, run.cases("pass").len()), (0, 8), "{run}");
    assert!(run.output.contains("stranger") && run.output.contains("thief"), "{run}");
}

#[rstest]
fn a_good_camera_passes_through_200_ms_of_jitter(#[values(false, true)] release: bool) {
    let (folder, near) = (
        TempDir::new().unwrap(),
        behind(Conditions { jitter: Duration::from_millis(200), ..Conditions::default() }),
    );
    let (rig, listen) = (rig(&folder, near, "", ""), format!("127.0.0.1:{}", near.port()));
    let agent =
        ["--device", "virtual:camera", "--jobs", "1", "--listen", &listen, "--advertise", "127.0.0.2"];
    let subject: &[&str] = if release { &["--rig", &rig] } else { &agent };
    let run = run(&[subject, &["--tag", "smoke", "--mqtt", "3.1.1"]].concat());
    assert_eq!((run.status, run.cases("warn").len()), (0, 0), "{run}");
    assert!(run.cases("pass").len() >= 10, "{run}");
}

#[rstest]
fn a_link_that_drops_is_a_rig_error(
    #[values(false, true)] release: bool,
    #[values(false, true)] closes: bool,
) {
    let (folder, near) = (
        TempDir::new().unwrap(),
        behind(Conditions { poison: Some(b"poison"), closes, ..Conditions::default() }),
    );
    let text = "title: t\nsubject: device\nmqtt: 3.1.1\nmode: [agent, release]\nsteps:\n  - device: online\n  \
                - broker: { publish: { topic: $device.topic, payload: poison, qos: 1 } }\n    within: 2s\n    checks: MQTT-4.3.2-2\n";
    let (scenario, rig) = (file(&folder, "s.yaml", text), rig(&folder, near, "", ""));
    let (listen, process) = (format!("127.0.0.1:{}", near.port()), format!("process:'{PROGRAM}' camera"));
    let agent = ["--device", &process, "--listen", &listen, "--advertise", "127.0.0.2"];
    let subject: &[&str] = if release { &["--rig", &rig] } else { &agent };
    let run = run(&[subject, &[scenario.as_str()]].concat());
    assert_eq!((run.status, run.cases("error").len()), (3, 1), "{run}");
    assert!(run.statements("3.1.1", "fail").is_empty());
}
