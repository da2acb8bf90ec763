//! What the product and the lab tests share: the built program, its report, and peers' processes.
#![allow(dead_code, reason = "each of the two test programs uses a part")]

use std::collections::BTreeSet;
use std::fmt;
use std::fs;
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use tempfile::TempDir;

/// A path in the checkout.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Distinct loopback ports that were free a moment ago.
pub fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| Box::leak(Box::new(mqtt_hil::os::ReservedPort::new().unwrap())).number())
}

/// A peer's process. Dropping it kills the process and its children.
pub struct Peer(Child);

impl Peer {
    pub fn start(command: &mut Command) -> Self {
        let child = command.stdin(Stdio::null()).process_group(0).spawn();
        Self(child.unwrap_or_else(|error| panic!("{command:?}: {error}; run fixtures/lab/install")))
    }

    /// Waits for `ready`, and fails if the peer ends first.
    pub fn wait_until(&mut self, what: &str, mut ready: impl FnMut() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !ready() {
            assert_eq!(self.0.try_wait().unwrap(), None, "the peer ended before {what}");
            assert!(Instant::now() < deadline, "waited in vain for {what}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Sends Ctrl-C, and returns the exit status.
    pub fn interrupt(mut self) -> i32 {
        kill_process_group(Pid::from_child(&self.0), Signal::INT).unwrap();
        self.0.wait().unwrap().code().expect("an exit, and not a signal")
    }

    pub fn wait_for_port(&mut self, port: u16) {
        self.wait_until(&format!("port {port}"), || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

pub fn write_certificates(folder: &Path) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "lab CA");
    let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let names = ["localhost", "127.0.0.1"].map(String::from);
    let server = CertificateParams::new(names).unwrap().signed_by(&key, &ca).unwrap();
    for (name, pem) in
        [("ca.pem", ca.pem()), ("server.pem", server.pem()), ("server.key", key.serialize_pem())]
    {
        fs::write(folder.join(name), pem).unwrap();
    }
}

/// The built program, to be started in the checkout.
pub fn mqtt_hil() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mqtt-hil"));
    command.current_dir(repo("")).env("NO_COLOR", "1").stdin(Stdio::null());
    command
}

/// `mqtt-hil run` with these arguments.
pub fn run(args: &[&str]) -> Run {
    Run::of(mqtt_hil().arg("run").args(args))
}

/// A finished command that took `--out`. Displays as its output, for the message of an assertion.
pub struct Run {
    pub status: i32,
    /// Standard output, then standard error.
    pub output: String,
    pub out: TempDir,
}

impl Run {
    /// Adds `--out` and runs the command to its end.
    pub fn of(command: &mut Command) -> Self {
        let out = TempDir::new().unwrap();
        let done = command.arg("--out").arg(out.path()).output().unwrap();
        let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
        Self { status: done.status.code().unwrap_or_else(|| panic!("killed:\n{output}")), output, out }
    }

    pub fn report(&self) -> Value {
        let json = fs::read(self.out.path().join("report.json"));
        serde_json::from_slice(&json.unwrap_or_else(|error| panic!("report.json: {error}\n{self}"))).unwrap()
    }

    /// The ids of the cases with that verdict.
    pub fn cases(&self, verdict: &str) -> BTreeSet<String> {
        self.ids("cases", |case| case["verdict"] == verdict)
    }

    /// The ids of the statements of one version (`3.1.1` or `5`) with that verdict.
    pub fn statements(&self, mqtt: &str, verdict: &str) -> BTreeSet<String> {
        self.ids("statements", |statement| statement["mqtt"] == mqtt && statement["verdict"] == verdict)
    }

    fn ids(&self, list: &str, keep: impl Fn(&Value) -> bool) -> BTreeSet<String> {
        let report = self.report();
        let kept = report[list].as_array().unwrap().iter().filter(|item| keep(item));
        kept.map(|item| item["id"].as_str().unwrap().to_owned()).collect()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "exit status {}\n{}", self.status, self.output)
    }
}
