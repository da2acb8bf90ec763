//! The device layer against boards that are unplugged, wedged, shared and killed.

use std::fs;
use std::time::Duration;

use mqtt_hil::device::{Device, DeviceEvent, OpenOptions};
use mqtt_hil::rig::{DeviceSpec, Rig};
use rstest::rstest;
use rustix::fs::{Mode, OFlags};
use tempfile::TempDir;

use crate::bench::{self, Bench, CONTROLS, Mishap};

fn spec(bench: &Bench, settings: &str) -> DeviceSpec {
    Rig::load(bench::rig(bench.folder.path(), &[bench], settings)).unwrap().devices.remove(0)
}

async fn open(spec: &DeviceSpec) -> Device {
    let mut device = Device::open(spec, &OpenOptions::default()).await.unwrap();
    device.prepare().await.unwrap();
    device
}

async fn refusal(spec: &DeviceSpec, options: &OpenOptions) -> String {
    Device::open(spec, options).await.err().expect("it opened").to_string()
}

/// The log text up to the next event of another kind, and that event.
async fn news(device: &mut Device) -> (String, DeviceEvent) {
    let mut log = String::new();
    loop {
        match tokio::time::timeout(Duration::from_secs(60), device.event()).await.expect("silence").1 {
            DeviceEvent::Console(line) => log.extend([&line, "\n"]),
            event => return (log, event),
        }
    }
}

/// Asserts that the next thing to happen is the reply to a new command, and returns the log text before it.
async fn assert_answers(device: &mut Device) -> String {
    let seq = device.command("status", &[]).await.unwrap();
    let (log, event) = news(device).await;
    assert!(matches!(&event, DeviceEvent::Agent(line) if line.seq == seq && line.verb == "ok"), "{event:?}");
    log
}

#[tokio::test]
async fn a_board_is_flashed_then_reset_and_its_boot_is_heard() {
    let bench = Bench::new();
    let mut device = open(&spec(&bench, CONTROLS)).await;
    assert_eq!(bench.state().orders, ["on", "flash", "reset"]);
    assert!(assert_answers(&mut device).await.contains("bootloader 1.0"));
    // The SHA-256 of "abc", from FIPS 180.
    assert!(device.subject().firmware_sha256.unwrap().starts_with("ba7816bf8f01cfea"));
}

/// Has the port to itself as pyserial's tools do, resets the board, lingers, and leaves the port set otherwise.
const GREEDY: &str = "[flock, -xn, tty, sh, -c, 'sh control reset; sleep 0.2; stty -F tty 9600 echo icanon']";

#[rstest]
#[case::reset(format!("reset: {{ run: {GREEDY} }}"), "reset")]
#[case::power(format!("power: {{ off: {GREEDY}, on: {GREEDY}, pause: 10ms }}"), "power_cycle")]
#[case::named(format!("commands: {{ restart: {GREEDY} }}"), "restart")]
#[tokio::test]
async fn any_command_may_take_the_port_and_the_boot_is_still_heard(
    #[case] settings: String,
    #[case] command: &str,
) {
    let bench = Bench::new();
    let mut device = open(&spec(&bench, &settings)).await;
    assert_answers(&mut device).await;
    match command {
        "reset" => device.reset().await.unwrap(),
        _ => device.run(command).await.unwrap(),
    }
    device.command("status", &[]).await.unwrap();
    assert!(news(&mut device).await.0.contains("bootloader 1.0"));
    let port = rustix::fs::open(bench.port(), OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
    assert_eq!(rustix::termios::tcgetattr(&port).unwrap().output_speed(), 115_200);
    assert!(fs::File::from(port).try_lock().is_err(), "the port is not locked again");
}

#[tokio::test]
async fn a_board_stays_ours_while_a_command_has_its_port_and_after_that_is_cancelled() {
    let bench = Bench::new();
    let settings = "commands: { slow: [flock, -xn, tty, sh, -c, 'touch busy; exec sleep 600'] }\nclose_console_for: [slow]";
    let mut device = open(&spec(&bench, settings)).await;
    let other_run = async {
        while !bench.folder.path().join("busy").exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        refusal(&spec(&bench, ""), &OpenOptions { lock_wait: Duration::ZERO, ..OpenOptions::default() }).await
    };
    tokio::select! {
        outcome = device.run("slow") => panic!("{outcome:?}"),
        refusal = other_run => assert!(refusal.contains("in use by process"), "{refusal}"),
    }
    device.prepare().await.unwrap();
    assert_answers(&mut device).await;
}

#[tokio::test]
async fn a_board_that_cannot_be_flashed_gets_a_power_cycle() {
    let bench = Bench::new();
    let fails_once = "[sh, -c, 'test -e tried || { touch tried; exit 1; }', $firmware]";
    open(&spec(&bench, &CONTROLS.replace("[sh, $board.at/control, flash, $firmware]", fails_once))).await;
    assert_eq!(bench.state().orders, ["on", "off", "on", "reset"]);
}

#[tokio::test]
async fn a_case_sees_nothing_of_the_one_before() {
    let bench = Bench::new();
    let mut device = open(&spec(&bench, CONTROLS)).await;
    device.command("status", &[]).await.unwrap();
    device.prepare().await.unwrap();
    assert_eq!(assert_answers(&mut device).await, "");
}

#[rstest]
#[case(Mishap::Unplug(Duration::from_millis(300)), "RigFault", "has gone")]
#[case(Mishap::Reboot, "Crashed", "rebooted")]
#[tokio::test]
async fn a_mishap_is_blamed_on_its_cause_and_the_board_goes_on(
    #[case] mishap: Mishap,
    #[case] blame: &str,
    #[case] says: &str,
) {
    let bench = Bench::new();
    let mut device = open(&spec(&bench, "")).await;
    bench.state().trap = Some(("status", 1, mishap));
    device.command("status", &[]).await.unwrap();
    let event = format!("{:?}", news(&mut device).await.1);
    assert!(event.starts_with(blame) && event.contains(says), "{event}");
    device.prepare().await.unwrap();
    assert_answers(&mut device).await;
}

#[tokio::test]
async fn a_damaged_line_is_sent_again() {
    let bench = Bench::new();
    let mut device = open(&spec(&bench, "")).await;
    bench.state().trap = Some(("status", 1, Mishap::Garble));
    assert_answers(&mut device).await;
    device.health().await.unwrap();
    assert!(bench.state().trap.is_none());
}

#[rstest]
#[case("reset", &["reset"], "a reset")]
#[case("off", &["reset", "off", "on"], "a power cycle")]
#[case("flash", &["reset", "off", "on", "flash", "reset"], "flashing again")]
#[tokio::test]
async fn recovery_climbs_no_higher_than_it_must(
    #[case] cure: &'static str,
    #[case] orders: &[&str],
    #[case] means: &str,
) {
    let bench = Bench::new();
    let mut device = open(&spec(&bench, &format!("{CONTROLS}\nboot_timeout: 3s"))).await;
    bench.state().orders.clear();
    bench.state().strike(Mishap::Wedge(cure));
    device.prepare().await.unwrap();
    assert_eq!(bench.state().orders, orders);
    assert!(assert_answers(&mut device).await.contains(&format!("recovered by {means}")));
}

#[tokio::test]
async fn a_shipped_image_that_will_not_reset_gets_a_power_cycle() {
    let folder = TempDir::new().unwrap();
    let rig = "format: 1\nlisten: 127.0.0.1\ndevices:\n  - name: cam\n    mode: release\n    \
               reset: { run: [test, '!', -e, wedged] }\n    \
               power: { off: [rm, -f, wedged], on: ['true'], pause: 10ms }\n";
    fs::write(folder.path().join("rig.yaml"), rig).unwrap();
    let mut device = open(&Rig::load(folder.path().join("rig.yaml")).unwrap().devices[0]).await;
    fs::write(folder.path().join("wedged"), "").unwrap();
    device.start().await.unwrap_err();
    device.prepare().await.unwrap();
    device.start().await.unwrap();
}

#[tokio::test]
async fn a_board_that_comes_back_with_other_firmware_is_set_aside() {
    let bench = Bench::new();
    let spec = spec(&bench, "reset: { run: [sh, control, reset] }");
    let mut device = open(&spec).await;
    bench.state().config.firmware = "0.0.1-fallback".into();
    bench.state().strike(Mishap::Reboot);
    assert!(matches!(news(&mut device).await.1, DeviceEvent::Crashed(_)));
    assert!(device.prepare().await.unwrap_err().message.contains("another board or firmware"));
    device.close().await;
    assert!(refusal(&spec, &OpenOptions::default()).await.contains("set aside"));
}

#[tokio::test]
async fn a_pseudo_terminal_that_has_passed_to_another_program_is_left_alone() {
    let bench = Bench::new();
    // The harness's link stays as it is, while what it leads to changes.
    std::os::unix::fs::symlink(bench.port(), bench.folder.path().join("link")).unwrap();
    let mut device = open(&spec(&bench, "console: { serial: link }\nboot_timeout: 1s")).await;
    bench.state().strike(Mishap::Unplug(Duration::from_secs(3600)));
    let stranger = Bench::new();
    std::os::unix::fs::symlink(stranger.port(), bench.port()).unwrap();
    assert!(matches!(news(&mut device).await.1, DeviceEvent::RigFault(_)));
    assert!(device.prepare().await.unwrap_err().message.contains("has closed"));
    assert_eq!(stranger.state().commands, []);
}

#[tokio::test]
async fn a_power_cut_that_was_asked_for_is_no_fault() {
    let bench = Bench::new();
    let mut device = open(&spec(&bench, CONTROLS)).await;
    device.run("power_off").await.unwrap();
    device.health().await.unwrap();
    device.start().await.unwrap();
    assert_answers(&mut device).await;
    device.run("power_off").await.unwrap();
    device.close().await;
    assert_eq!(bench.state().orders.last().unwrap(), "on");
}

#[tokio::test]
async fn a_board_in_use_is_passed_over_or_waited_for() {
    let (first, second, folder) = (Bench::new(), Bench::new(), TempDir::new().unwrap());
    let held = open(&spec(&first, "")).await;
    let both = Rig::load(bench::rig(folder.path(), &[&first, &second], "")).unwrap().devices.remove(0);
    let other = open(&both).await;
    assert_eq!(other.board().label, "cam-2");
    let impatient = OpenOptions { lock_wait: Duration::from_millis(200), ..OpenOptions::default() };
    assert!(
        refusal(&both, &impatient)
            .await
            .contains(&format!("cam-1 is in use by process {}", std::process::id()))
    );
    let waiting = tokio::spawn(async move { open(&both).await });
    tokio::spawn(held.close());
    let next = waiting.await.unwrap();
    assert_eq!(next.board().label, "cam-1");
}

#[rstest]
#[case(
    "flash: { run: [sh, -c, 'echo no DFU device; exit 74', $firmware] }\nfirmware: { file: image.bin }",
    "no DFU device"
)]
#[case(
    "flash: { run: [sh, -c, 'sleep 60', $firmware] }\nfirmware: { file: image.bin }\ncommand_timeout: 100ms",
    "did not end within 100ms"
)]
#[case("flash: { run: [./absent, $firmware] }\nfirmware: { file: image.bin }", "cannot run `./absent`")]
#[case("flash: { run: [sh, $firmware] }\nfirmware: { file: absent.bin }", "cannot use the image")]
#[case("flash: { run: [sh, $firmware] }", "no image")]
#[case("console: { serial: absent }", "plug the board in")]
#[case("console: { serial: image.bin }", "that it is a serial port")]
#[case("console: { process: [sh, -c, 'echo bad flag; exit 2'] }", "bad flag")]
#[case("console: { process: [sleep, '60'] }\nboot_timeout: 100ms", "no agent answered")]
#[tokio::test]
async fn what_keeps_a_board_from_opening_is_named(#[case] settings: &str, #[case] says: &str) {
    let bench = Bench::new();
    let error = refusal(&spec(&bench, settings), &OpenOptions::default()).await;
    assert!(error.contains(says), "{error}");
}

#[tokio::test]
async fn an_image_that_nothing_would_flash_is_refused() {
    let bench = Bench::new();
    let options =
        OpenOptions { firmware: Some(bench.folder.path().join("image.bin")), ..OpenOptions::default() };
    assert!(refusal(&spec(&bench, ""), &options).await.contains("nothing would put it on the board"));
}

/// The virtual camera as a process, which notes its id in the file `pid`.
fn process(bench: &Bench) -> DeviceSpec {
    let program = env!("CARGO_BIN_EXE_mqtt-hil");
    spec(
        bench,
        &format!("console: {{ process: [sh, -c, 'echo $$$$ > pid; exec \"$0\" camera', '{program}'] }}"),
    )
}

fn signal(bench: &Bench, signal: rustix::process::Signal) {
    let id = fs::read_to_string(bench.folder.path().join("pid")).unwrap().trim().parse().unwrap();
    rustix::process::kill_process(rustix::process::Pid::from_raw(id).unwrap(), signal).unwrap();
}

#[rstest]
#[case(rustix::process::Signal::USR1, "Crashed")]
#[case(rustix::process::Signal::KILL, "RigFault")]
#[tokio::test]
async fn a_process_that_dies_has_crashed_unless_it_was_killed(
    #[case] how: rustix::process::Signal,
    #[case] blame: &str,
) {
    let bench = Bench::new();
    let mut device = open(&process(&bench)).await;
    signal(&bench, how);
    assert!(format!("{:?}", news(&mut device).await.1).starts_with(blame));
    device.prepare().await.unwrap();
    assert_answers(&mut device).await;
}

#[tokio::test]
async fn a_halted_process_is_silent_until_it_is_started() {
    let bench = Bench::new();
    let mut device = open(&process(&bench)).await;
    assert_answers(&mut device).await;
    device.halt().await.unwrap();
    device.command("status", &[]).await.unwrap();
    assert!(tokio::time::timeout(Duration::from_millis(300), device.event()).await.is_err());
    device.start().await.unwrap();
    assert_answers(&mut device).await;
}

#[tokio::test]
async fn the_end_of_an_emulator_is_the_rigs_fault() {
    let bench = Bench::new();
    let start =
        "start: [{ run: [sh, -c, 'echo $$$$ > pid; echo up; exec sleep 600'], ready: { line: ^up$ } }]";
    let running =
        Rig::load(bench::rig(bench.folder.path(), &[&bench], start)).unwrap().start().await.unwrap();
    let mut device = open(&running.devices[0]).await;
    signal(&bench, rustix::process::Signal::KILL);
    let (_, event) = news(&mut device).await;
    assert!(
        matches!(&event, DeviceEvent::RigFault(error) if error.message.contains("`sh` ended")),
        "{event:?}"
    );
    assert!(device.health().await.is_err() && device.prepare().await.is_err());
}
