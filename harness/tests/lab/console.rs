//! What lies between the harness and the Python agent: damaged consoles, small boards, and the WINC1500.

use std::collections::BTreeSet;
use std::fs;

use rstest::rstest;
use tempfile::TempDir;

use crate::support::{Run, lab, mqtt_hil, repo};

const DROP_IN: &str = "firmware/micropython/mqtt.py";
const SELECTING: &str = "fixtures/lab/console/selecting.py";

/// A message, and then the pings of two keep-alives.
const LISTEN: &str = "
title: It listens
subject: device
mqtt: 3.1.1
matrix: { link: [plain, tls] }
steps:
  - broker: tls
    when: $(link == 'tls')
  - device: { online: { keepalive: 1 } }
  - broker: { send: { publish: { topic: $device.topic, payload: slowly } } }
    split: [3]
    gap: 200ms
  - device: { expect: { message: { payload: slowly } } }
    checks: MQTT-4.5.0-2
  - broker: { expect: { traffic: 2s } }
    within: 1s
    checks: MQTT-3.1.2-23
";

/// A folder with `rig.yaml`, whose one device has these keys, and with `listen.yaml` and these files in `rom`.
fn rig(top: &str, device: &str, rom: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let text = format!(
        "format: 1\n{top}\ntiming: {{ scale: 2 }}\ndevices: [{{ name: b, emulated: true, {device} }}]"
    );
    fs::write(folder.path().join("rig.yaml"), text).unwrap();
    fs::write(folder.path().join("listen.yaml"), LISTEN).unwrap();
    fs::create_dir(folder.path().join("rom")).unwrap();
    rom.iter().for_each(|(name, text)| fs::write(folder.path().join("rom").join(name), text).unwrap());
    folder
}

fn qemu(options: &str, settings: &str, rom: &[(&str, &str)]) -> TempDir {
    let start = format!("[{}, $tmp/tty, --rom, rom, {options}]", path("fixtures/lab/qemu-micropython"));
    let device = format!(
        "kind: openmv, start: [{{ run: {start}, ready: {{ file: $tmp/tty }} }}], console: {{ serial: $tmp/tty }}, \
         micropython: {{ {settings} }}"
    );
    rig("advertise: 10.0.2.2", &device, rom)
}

fn path(file: &str) -> String {
    repo(file).display().to_string()
}

fn run(folder: &TempDir, args: &[&str]) -> Run {
    Run::of(mqtt_hil().current_dir(folder).args(["run", "--rig", "rig.yaml"]).args(args))
}

fn doctor(folder: &TempDir) -> String {
    let done = mqtt_hil().current_dir(folder).args(["doctor", "--rig", "rig.yaml"]).output().unwrap();
    let output = String::from_utf8(done.stdout).unwrap();
    assert!(done.status.success(), "{output}");
    output
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_whole_suite_gets_through_a_console_that_damages_one_byte_in_2000() {
    let args = ["run", "--rig", "fixtures/rigs/qemu-noisy.yaml", "--retries", "2", "--skip-tag", "wear"];
    let run = Run::of(mqtt_hil().args(args).env_remove("OPENMV_MQTT").env_remove("NOISE_SEED"));
    assert!(run.status == 0 && run.statements("3.1.1", "pass").len() >= 66, "{run}");
}

#[rstest]
#[case(2, "newline")]
#[case(2, "command")]
#[case(2, "message")]
#[case(1, "newline")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn what_the_console_loses_is_not_held_against_the_client(#[case] version: u8, #[case] lost: &str) {
    let python = lab("venv/bin/python").display().to_string();
    let [mishap, host, adapter] = [
        "fixtures/lab/console/mishap.py",
        "firmware/micropython/agent/hil_host.py",
        "firmware/adapters/paho_mqtt.py",
    ]
    .map(path);
    let console = format!(
        "console: {{ process: [{python}, {mishap}, {version}, {lost}, {python}, {host}, {adapter}] }}"
    );
    let folder = rig("", &console, &[]);
    let run = run(&folder, &["listen.yaml", "--case", "*plain", "--retries", "0"]);
    assert!(folder.path().join("struck").exists(), "{run}");
    assert_eq!(run.cases(if version == 1 { "error" } else { "pass" }).len(), 1, "{run}");
}

#[rstest]
#[case::frozen(format!("--heap, 48, --frozen, {}", path(DROP_IN)), String::new())]
#[case::from_ram("--heap, 80".into(), format!("file: {}", path(DROP_IN)))]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_small_heap_is_enough(#[case] options: String, #[case] client: String) {
    let folder = qemu(&options, &format!("ethernet: true, {client}"), &[("boot.py", "")]);
    let run = run(&folder, &["--tag", "core"]);
    assert!(run.status == 0 && run.cases("pass").len() >= 15, "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_doctor_says_when_tls_does_not_fit() {
    let options = format!("--heap, 48, --frozen, {}", path(DROP_IN));
    let output = doctor(&qemu(&options, "ethernet: true", &[("boot.py", "")]));
    for said in [
        "1024 bytes gets through",
        "KiB of heap",
        "polling for messages works",
        "TLS does not work",
        "50 KiB",
    ] {
        assert!(output.contains(said), "{output}");
    }
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn an_awkward_board_speaks_tls() {
    let stub = "def __getattr__(name):\n    return object\n";
    let rom = [("typing.py", stub), ("abc.py", stub), ("main.py", "while True:\n    pass\n")];
    let settings = format!("ethernet: true, file: {}", path(DROP_IN));
    let run = run(&qemu("--ring, 256, --no-crc32, --reset-after-main", &settings, &rom), &["listen.yaml"]);
    assert_eq!((run.status, run.cases("pass").len()), (0, 2), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn on_the_winc_a_poll_that_does_not_work_is_one_finding() {
    // The harness has no key, so constructing the interface again would end the run.
    let main = "import network\nnetwork.WLAN(network.STA_IF).connect('lab', 'open-sesame')\n";
    let folder = qemu("--winc", &format!("file: {}", path(SELECTING)), &[("boot.py", main)]);
    fs::copy(repo("scenarios/device/link/polling.yaml"), folder.path().join("polling.yaml")).unwrap();
    let run = run(&folder, &["listen.yaml", "polling.yaml"]);
    assert_eq!(
        (run.cases("fail"), run.cases("pass").len()),
        (BTreeSet::from(["polling@3.1.1".into()]), 2),
        "{run}"
    );
    assert!(
        run.statements("3.1.1", "fail").is_empty() && run.output.contains("check_msg raises EIO"),
        "{run}"
    );
    assert!(run.output.contains("The device cannot poll for messages on this board"), "{run}");
    assert!(run.report()["subjects"].to_string().contains("calls wait_msg"), "{run}");
}

#[rstest]
#[case::too_little_heap(format!("--heap, 48, --frozen, {}", path(DROP_IN)), "memory")]
#[case::only_cbc(format!("--cbc-only, --frozen, {}", path(DROP_IN)), "CBC")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_handshake_that_cannot_be_had_is_skipped_with_its_reason(#[case] options: String, #[case] reason: &str) {
    let folder = qemu(&options, "ethernet: true", &[("boot.py", "")]);
    let run = run(&folder, &["--case", "device/tls/handshake/works", "--case", "*flaw=expired"]);
    assert_eq!((run.status, run.cases("skipped").len()), (2, 2), "{run}");
    let cases = run.report()["cases"].clone();
    assert!(
        cases.as_array().unwrap().iter().all(|case| case["reason"].to_string().contains(reason)),
        "{cases}"
    );
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_message_beyond_memory_is_judged() {
    let folder =
        qemu(&format!("--heap, 48, --frozen, {}", path(DROP_IN)), "ethernet: true", &[("boot.py", "")]);
    let run = run(&folder, &["--statement", "MQTT-4.8.0-2"]);
    assert_eq!(run.cases("pass").len(), 2, "{run}");
    assert!(run.report()["cases"].to_string().contains("overflow"), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_reset_that_goes_unnoticed_warns_where_it_is_checked_and_stops_no_other_case() {
    let folder =
        qemu("--heap, 328", &format!("ethernet: true, file: {}", path(SELECTING)), &[("boot.py", "")]);
    let (checked, set_up) =
        ("device/link/lost/idle@3.1.1,how=reset", "device/tls/certificates@3.1.1,flaw=expired");
    let run = run(&folder, &["--case", checked, "--case", set_up]);
    assert_eq!(
        (run.cases("warn"), run.cases("pass")),
        ([checked.into()].into(), [set_up.into()].into()),
        "{run}"
    );
}
