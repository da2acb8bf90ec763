//! The camera on the virtual Cortex-M7 board, through the real probe-rs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use mqtt_hil::device::{Device, DeviceEvent, OpenOptions};
use mqtt_hil::rig::Rig;
use object::read::elf::{ElfFile32, ProgramHeader};
use rstest::rstest;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::support::{Peer, Run, free_ports, lab, repo, run};

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_camera_passes_the_device_suite(#[values("rtt", "uart", "release")] rig: &str) {
    // The slowest cases tell nothing more through a second console.
    let skipped = if rig == "uart" { "long,wear,buffers" } else { "long" };
    let run = run(&["--rig", &format!("fixtures/rigs/qemu-{rig}.yaml"), "--skip-tag", skipped]);
    assert_eq!(run.status, 0, "{run}");
    assert!(run.cases("warn").is_empty(), "{run}");
    assert!(run.statements("3.1.1", "pass").contains("MQTT-4.4.0-1"), "{run}");
}

/// A virtual board that outlives the runs against it.
struct Bench {
    _board: Peer,
    port: u16,
    qemu: String,
    folder: TempDir,
}

const PUBLISH: &str = "
title: The camera publishes
name: publishes
subject: device
mqtt: 3.1.1
steps:
  - device: online
  - device: { publish: { topic: $ns/a, payload: hello } }
  - broker: { expect: { publish: { payload: hello } } }
    checks: promise publishes
";

/// A case with that step in it, and then a case without.
fn disturbed_by(step: &str) -> String {
    let online = "  - device: online\n";
    let first = PUBLISH.replace("name: publishes", "name: disturbed");
    format!("{}---{PUBLISH}", first.replace(online, &format!("{online}  - {step}\n  - wait: 1s\n")))
}

fn image(name: &str) -> PathBuf {
    lab(&format!("cortex-m/{name}.elf"))
}

impl Bench {
    fn start(options: &[&str]) -> Self {
        let [port] = free_ports();
        let (output, writer) = std::io::pipe().unwrap();
        let mut command = Command::new(lab("cortex-m/virtual-board"));
        command.args(["--probe", &port.to_string()]).args(options).stdout(Stdio::from(writer));
        let board = Peer::start(&mut command);
        drop(command);
        let ready = BufReader::new(output).lines().next().expect("the board did not start").unwrap();
        let qemu = ready.rsplit(' ').next().unwrap().into();
        Self { _board: board, port, qemu, folder: TempDir::new().unwrap() }
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, content).unwrap();
        path.to_str().unwrap().into()
    }

    /// `edits` replace text in the rig file.
    fn rig(&self, edits: &[(&str, &str)]) -> String {
        let (port, qemu, elf) = (self.port, &self.qemu, image("camera"));
        let target = repo("fixtures/virtual-board/mps2-an500.yaml");
        let rig = format!(
            "format: 1
listen: 127.0.0.1
advertise: 10.0.2.2
devices:
  - name: bench
    emulated: true
    probe:
      selector: 20b7:9db1:tcp:127.0.0.1:{port}
      chip: mps2-an500
      target_file: {target:?}
    firmware: {{ file: {elf:?} }}
    console: rtt
    commands: {{ unplug: [sh, -c, 'kill -9 {qemu}'] }}
"
        );
        let rig = edits.iter().fold(rig, |rig, (old, new)| {
            assert!(rig.contains(old));
            rig.replace(old, new)
        });
        self.file("rig.yaml", rig)
    }

    fn run(&self, scenarios: &str, edits: &[(&str, &str)], arguments: &[&str]) -> Run {
        let files = ["--rig", &self.rig(edits), &self.file("cases.yaml", scenarios)];
        run(&[&files, arguments].concat())
    }
}

fn count(run: &Run, verdict: &str) -> usize {
    run.cases(verdict).len()
}

/// The image as it lies in memory, from address 0.
fn binary() -> Vec<u8> {
    let bytes = fs::read(image("camera")).unwrap();
    let elf = ElfFile32::<object::Endianness>::parse(&*bytes).unwrap();
    let mut memory = Vec::new();
    for segment in
        elf.elf_program_headers().iter().filter(|it| it.p_type(elf.endian()) == object::elf::PT_LOAD)
    {
        if let data @ [_, ..] = segment.data(elf.endian(), &*bytes).unwrap() {
            memory.resize(segment.p_paddr(elf.endian()) as usize, 0);
            memory.extend(data);
        }
    }
    memory
}

fn intel_hex(memory: &[u8]) -> String {
    let record = |kind: u8, address: usize, data: &[u8]| {
        let bytes = [&[data.len() as u8, (address >> 8) as u8, address as u8, kind], data].concat();
        let sum = bytes.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte));
        format!(":{}{sum:02X}\r\n", hex::encode_upper(bytes))
    };
    let lines = memory.chunks(32).zip((0..).step_by(32)).map(|(data, address): (_, usize)| {
        record(4, 0, &((address >> 16) as u16).to_be_bytes()) + &record(0, address, data)
    });
    lines.chain([record(1, 0, &[])]).collect()
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn an_image_is_written_once_and_named_in_the_report() {
    let bench = Bench::start(&[]);
    let careful = [("      chip:", "      speed: 4000\n      under_reset: true\n      chip:")];
    let runs = [bench.run(PUBLISH, &careful, &[]), bench.run(PUBLISH, &[], &[])];
    let digest = hex::encode(Sha256::digest(fs::read(image("camera")).unwrap()));
    for (run, progress) in runs.iter().zip(["wrote and verified", "already holds the image"]) {
        assert!(run.status == 0 && run.output.contains(progress), "{run}");
        assert!(run.report().to_string().contains(&digest));
    }
}

#[rstest]
#[case::hex("camera.hex", "{ file: camera.hex")]
#[case::bin("camera.bin", "{ file: camera.bin, address: 0")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn an_image_without_symbols_runs_too(#[case] name: &str, #[case] firmware: &str) {
    let bench = Bench::start(&[]);
    bench.file(name, if name.ends_with("hex") { intel_hex(&binary()).into() } else { binary() });
    let run = bench.run(PUBLISH, &[(&format!("{{ file: {:?}", image("camera")), firmware)], &[]);
    assert!(run.status == 0 && count(&run, "pass") == 1, "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn defmt_logs_reach_the_timeline() {
    let scenario = "
title: The camera logs its boot
subject: device
mqtt: 3.1.1
steps:
  - device: reset
  - device: { expect: { console: 'INFO camera [0-9.]+ is up, boot 2' } }
    checks: promise logs
";
    let run = Bench::start(&[]).run(scenario, &[], &[]);
    assert!(run.status == 0 && count(&run, "pass") == 1, "{run}");
}

#[rstest]
#[case::panic('~', &[], &["panicked at src/crash.rs", "the lens fell off"])]
#[case::hard_fault('^', &[], &["HardFault in camera_cortex_m::crash::read_from_nowhere", "BFAR 0x70000000"])]
#[case::lock_up('^', &["--flaw", "lock-up"], &["locked up in camera_cortex_m::crash::read_from_nowhere"])]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_crash_fails_its_case_alone(#[case] key: char, #[case] options: &[&str], #[case] told: &[&str]) {
    let scenarios = disturbed_by(&format!("device: {{ console: '{key}' }}"));
    let run =
        Bench::start(options).run(&scenarios, &[], &["--firmware", image("camera-crash").to_str().unwrap()]);
    assert_eq!((run.status, count(&run, "fail"), count(&run, "pass")), (1, 1, 1), "{run}");
    let report = run.report().to_string();
    assert!(told.iter().all(|text| report.contains(text)), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_normal_image_cannot_be_told_to_crash() {
    let run = Bench::start(&[]).run(&disturbed_by("device: { console: '~^' }"), &[], &[]);
    assert_eq!((run.status, count(&run, "pass")), (0, 2), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_killed_qemu_is_a_rig_error() {
    let run = Bench::start(&[]).run(&disturbed_by("run: unplug"), &[], &[]);
    assert_eq!((run.status, count(&run, "fail"), count(&run, "inconclusive")), (3, 0, 0), "{run}");
    assert!(run.output.contains("debug probe was lost"), "{run}");
}

#[rstest]
#[case::slow_reset("slow-reset", "mps2-an500", true)]
#[case::second_core_left_halted("second-core", "two-cores", true)]
#[case::second_core_off("second-core-off", "two-cores", false)]
#[case::second_core_off_under_reset("second-core-off", "two-cores", true)]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_chip_that_is_hard_to_attach_to_runs(#[case] flaw: &str, #[case] chip: &str, #[case] under_reset: bool) {
    let probe = format!("chip: {chip}\n      under_reset: {under_reset}");
    let run = Bench::start(&["--flaw", flaw]).run(PUBLISH, &[("chip: mps2-an500", &probe)], &[]);
    assert_eq!((run.status, count(&run, "pass")), (0, 1), "{run}");
}

#[rstest]
#[case::for_a_moment("touch $0; sleep 0.5; rm $0")]
#[case::until_the_next_reset("touch $0")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn rtt_on_a_sleeping_core_is_a_rig_error_and_no_verdict(#[case] nap: &str) {
    let folder = TempDir::new().unwrap();
    let asleep = folder.path().join("asleep");
    let bench = Bench::start(&["--asleep-while", asleep.to_str().unwrap()]);
    let commands = format!("boot_timeout: 3s\n    commands: {{ nap: [sh, -c, '{nap}', {asleep:?}],");
    let scenarios = disturbed_by("run: nap");
    let run = bench.run(scenarios.split("---").next().unwrap(), &[("commands: {", &commands)], &[]);
    assert_eq!((run.status, count(&run, "error")), (3, 1), "{run}");
    assert!(run.report().to_string().contains("could not read RTT"), "{run}");
}

/// An image that prints two lines through semihosting, makes a call that is not served, and exits.
fn semihosting_image() -> Vec<u8> {
    let (movs_r0, movs_r1, call) = (0x2000_u16, 0x2100, 0xbeab);
    let (write0, clock, exit) = (0x04, 0x10, 0x18);
    let calls = [(write0, 0x80), (clock, 0), (write0, 0x90), (exit, 0x23)];
    let code =
        calls.into_iter().flat_map(|(operation, argument)| [movs_r0 | operation, movs_r1 | argument, call]);
    let mut image = [0x6000_1000_u32, 0x41].map(u32::to_le_bytes).concat();
    for (address, bytes) in [
        (0x40, code.flat_map(u16::to_le_bytes).collect()),
        (0x80, b"one\ntw".to_vec()),
        (0x90, b"o\n".to_vec()),
    ] {
        image.resize(address, 0);
        image.extend::<Vec<u8>>(bytes);
    }
    image.resize(0x200, 0);
    image
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn semihosting_is_a_log_and_only_its_exit_is_a_crash() {
    let bench = Bench::start(&[]);
    let file = format!("{:?}, address: 0", bench.file("semihosting.bin", semihosting_image()));
    let rig = bench.rig(&[(&format!("{:?}", image("camera")), &file), ("console: rtt", "mode: release")]);
    let mut device =
        Device::open(&Rig::load(rig).unwrap().devices[0], &OpenOptions::default()).await.unwrap();
    device.start().await.unwrap();
    let mut events = Vec::new();
    while !matches!(events.last(), Some(DeviceEvent::Crashed(_))) {
        events
            .push(tokio::time::timeout(std::time::Duration::from_secs(60), device.event()).await.unwrap().1);
    }
    let log = ["one", "two"].map(|line| DeviceEvent::Console(line.into()));
    assert_eq!(
        events,
        [&log[..], &[DeviceEvent::Crashed("the firmware exited (reason: 0x23)".into())]].concat()
    );
}

fn assert_rig_error(run: &Run, message: &str) {
    assert!(run.status == 3 && run.output.contains(message) && run.output.contains("help:"), "{run}");
}

#[rstest]
#[case::no_probe("20b7:9db1:tcp:127.0.0.1:", "0483:374b:", "no debug probe 0483:374b")]
#[case::unknown_chip("chip: mps2-an500", "chip: mps2-an505", "did you mean `mps2-an500`?")]
#[case::unknown_core("chip: mps2-an500", "chip: mps2-an500\n      core: cm4", "its cores are: main")]
#[case::chip_with_other_memory("chip: mps2-an500", "chip: STM32F103C8", "does not fit")]
#[case::chip_with_other_flash("chip: mps2-an500", "chip: nRF52840_xxAA", "`chip`")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_wrong_probe_or_chip_is_a_rig_error(#[case] old: &str, #[case] new: &str, #[case] message: &str) {
    assert_rig_error(&Bench::start(&[]).run(PUBLISH, &[(old, new)], &[]), message);
}

#[rstest]
#[case::too_large("big.bin", vec![1; (256 << 10) + 1], ", address: 0", "does not fit")]
#[case::no_address("camera.bin", vec![1; 64], "", "an `address`")]
#[case::cut_short("camera.elf", fs::read(image("camera")).unwrap()[..500].to_vec(), "", "not a usable ELF")]
#[case::not_hex("camera.hex", b"<html>".to_vec(), "", "not a usable image")]
#[case::for_the_host("true", fs::read("/bin/true").unwrap(), "", "cannot run on mps2-an500")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_bad_image_is_a_rig_error(
    #[case] name: &str,
    #[case] content: Vec<u8>,
    #[case] more: &str,
    #[case] message: &str,
) {
    let bench = Bench::start(&[]);
    let file = format!("{:?}{more}", bench.file(name, content));
    assert_rig_error(&bench.run(PUBLISH, &[(&format!("{:?}", image("camera")), &file)], &[]), message);
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_failed_verify_is_a_rig_error() {
    let run = Bench::start(&["--flaw", "stuck-bit"]).run(PUBLISH, &[], &[]);
    assert_rig_error(&run, "verifying the image failed");
}
