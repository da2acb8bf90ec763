//! Whole runs on boards that are unplugged, wedged or shared, and runs that are killed.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use itertools::Itertools;
use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::bench::{self, Bench, Mishap};

/// Four cases. The bench's traps spring on `publish`, in the middle of one.
const SCENARIO: &str = "title: It publishes
subject: device
mqtt: 3.1.1
matrix: { n: 1..4 }
steps:
  - device: online
  - device: { publish: { topic: $ns/a, payload: $n } }
  - broker: { expect: { publish: { topic: $ns/a } } }
    checks: promise publishes
";
const RESET: &str = "reset: { run: [sh, $board.at/control, reset] }\nboot_timeout: 3s";
const FOR_GOOD: Mishap = Mishap::Unplug(Duration::from_secs(3600));

struct Lab(TempDir);

struct Job {
    process: Child,
    out: PathBuf,
}

impl Lab {
    fn new(benches: &[&Bench], settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        bench::rig(folder.path(), benches, settings);
        fs::write(folder.path().join("case.yaml"), SCENARIO).unwrap();
        Self(folder)
    }

    fn start(&self, name: &str, args: &[&str]) -> Job {
        let out = self.0.path().join(name);
        let log = File::create(out.with_extension("log")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mqtt-hil"));
        command.current_dir(self.0.path()).env("MQTT_HIL_LOCKS", self.0.path().join("locks"));
        command.args(args).arg("--out").arg(&out).stdout(log.try_clone().unwrap()).stderr(log);
        Job { process: command.spawn().unwrap(), out }
    }

    fn run(&self, name: &str, args: &[&str]) -> Job {
        self.start(name, &[&["run", "--rig", "rig.yaml", "case.yaml"], args].concat())
    }
}

impl Job {
    fn log(&self) -> String {
        fs::read_to_string(self.out.with_extension("log")).unwrap()
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Waits for the end, checks the exit status and the verdicts in alphabetical order, and returns the cases.
    #[track_caller]
    fn expect(&mut self, status: i32, verdicts: &str) -> Vec<Value> {
        let ended = self.process.wait().unwrap();
        let json =
            fs::read(self.out.join("report.json")).unwrap_or_else(|_| panic!("no report:\n{}", self.log()));
        let report: Value = serde_json::from_slice(&json).unwrap();
        let cases = report["cases"].as_array().unwrap().clone();
        let seen = cases.iter().map(|case| case["verdict"].as_str().unwrap()).sorted().join(" ");
        assert_eq!((ended.code(), &*seen), (Some(status), verdicts), "{}", self.log());
        cases
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[rstest]
#[case(Mishap::Unplug(Duration::from_millis(300)), "0", 3, "error pass pass pass")]
#[case(Mishap::Unplug(Duration::from_millis(300)), "1", 0, "pass pass pass pass")]
#[case(FOR_GOOD, "1", 3, "error error error pass")]
fn a_cable_pulled_mid_case_is_never_a_failure(
    #[case] mishap: Mishap,
    #[case] retries: &str,
    #[case] status: i32,
    #[case] verdicts: &str,
) {
    let bench = Bench::new();
    bench.state().trap = Some(("publish", 2, mishap));
    let lab = Lab::new(&[&bench], "boot_timeout: 5s");
    let cases = lab.run("out", &["--retries", retries]).expect(status, verdicts);
    if status == 0 {
        let repeated = cases.iter().filter(|case| case["attempts"] == serde_json::json!(["error", "pass"]));
        assert_eq!(repeated.count(), 1, "the retry is hidden");
    }
}

#[rstest]
#[case(Mishap::Wedge("reset"))]
#[case(Mishap::Reboot)]
fn firmware_that_hangs_or_reboots_fails_only_its_own_case(#[case] mishap: Mishap) {
    let bench = Bench::new();
    let lab = Lab::new(&[&bench], RESET);
    bench.state().trap = Some(("publish", 2, mishap));
    lab.run("out", &["--retries", "2"]).expect(1, "fail pass pass pass");
}

#[test]
fn a_dead_board_is_set_aside_and_its_case_goes_to_another_with_its_retry_unspent() {
    let (dying, sound) = (Bench::new(), Bench::new());
    sound.state().trap = Some(("publish", 1, Mishap::Unplug(Duration::from_millis(300))));
    dying.state().trap = Some(("publish", 1, FOR_GOOD));
    // The sound board joins only when the other has died, so both take part however the host schedules them.
    let hold = "while [ -e \"$$0/hold\" ]; do sleep 0.01; done";
    fs::write(sound.folder.path().join("hold"), "").unwrap();
    let lab = Lab::new(
        &[&dying, &sound],
        &format!("reset: {{ run: [sh, -c, '{hold}', $board.at] }}\nboot_timeout: 2s"),
    );
    let mut job = lab.run("out", &["--retries", "1"]);
    wait_until("the first board is set aside", || job.log().contains("cam-1 is set aside"));
    fs::remove_file(sound.folder.path().join("hold")).unwrap();
    let cases = job.expect(0, "pass pass pass pass");
    assert!(cases.iter().all(|case| case["board"] == "cam-2"), "{cases:?}");
    assert!(cases.iter().any(|case| case["attempts"] == serde_json::json!(["error", "error", "pass"])));
}

#[test]
fn two_runs_take_turns_at_one_board() {
    let bench = Bench::new();
    let lab =
        Lab::new(&[&bench], "reset: { run: [sh, -c, 'touch held; while [ -e hold ]; do sleep 0.01; done'] }");
    let hold = lab.0.path().join("hold");
    fs::write(&hold, "").unwrap();
    let mut first = lab.run("first", &[]);
    wait_until("the first run has the board", || lab.0.path().join("held").exists());

    let mut impatient = lab.run("impatient", &["--lock-wait", "100ms"]);
    impatient.expect(3, "");
    assert!(impatient.log().contains(&format!("in use by process {}", first.process.id())));

    let mut second = lab.run("second", &[]);
    wait_until("the second run says that it waits", || second.log().contains("waiting"));
    fs::remove_file(hold).unwrap();
    first.expect(0, "pass pass pass pass");
    second.expect(0, "pass pass pass pass");
    // Each run numbers its commands in sequence, from a start of its own.
    let handovers = bench.state().commands.iter().tuple_windows().filter(|(a, b)| a.0 + 1 != b.0).count();
    assert_eq!(handovers, 1);
}

#[rstest]
#[case(Signal::KILL)]
#[case(Signal::INT)]
fn a_run_that_is_ended_leaves_its_results_and_nothing_else(#[case] signal: Signal) {
    let bench = Bench::new();
    // A grandchild that ignores polite requests, and holds a pipe open for as long as it lives.
    let start = "start: [{ run: [sh, -c, '(trap \"\" TERM; exec sleep 600 > pipe) & wait'] }]";
    let lab = Lab::new(&[&bench], &format!("{RESET}\n{start}"));
    let pipe = lab.0.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let grandchild = std::thread::spawn(move || fs::read(pipe));

    bench.state().trap = Some(("publish", 3, Mishap::Wedge("reset")));
    let mut job = lab.run("ended", &["--time-scale", "100"]);
    let journal = || fs::read_to_string(job.out.join("journal.jsonl")).unwrap_or_default();
    wait_until("the third case hangs", || {
        bench.state().trap.is_none() && journal().matches("\"pass\"").count() >= 2
    });
    job.signal(signal);
    job.process.wait().unwrap();
    wait_until("the grandchild has gone", || grandchild.is_finished());

    let mut report = lab.start("report", &["report", "ended"]);
    report.expect(1, "pass pass");
    lab.run("next", &["--lock-wait", "0s"]).expect(0, "pass pass pass pass");
}
