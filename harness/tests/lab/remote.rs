//! Boards on other hosts: Debian's ser2net, and a real labgrid coordinator and exporter, all on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use mqtt_hil::device::{Device, DeviceEvent, OpenOptions};
use mqtt_hil::rig::{DeviceSpec, Rig};
use rstest::rstest;

use crate::bench::{self, Bench};
use crate::support::{Peer, free_ports, lab, mqtt_hil};

fn ser2net(bench: &Bench, accepter: &str, port: u16) -> Peer {
    let config = bench.folder.path().join("ser2net.yaml");
    let connector = format!("serialdev(nouucplock=true),{},9600n81,local", bench.port().display());
    let connection = format!("accepter: {accepter},127.0.0.1,{port}\n  connector: {connector}");
    // labgrid's exporter allows as many.
    fs::write(&config, format!("connection: &board\n  {connection}\n  options:\n    max-connections: 10\n"))
        .unwrap();
    let mut peer =
        Peer::start(Command::new("/usr/sbin/ser2net").args(["-n", "-c"]).arg(config).stderr(Stdio::null()));
    peer.wait_for_port(port);
    peer
}

async fn next_fault(device: &mut Device) -> String {
    loop {
        if let DeviceEvent::RigFault(error) =
            tokio::time::timeout(Duration::from_secs(60), device.event()).await.unwrap().1
        {
            return error.message;
        }
    }
}

fn speed(bench: &Bench) -> u32 {
    let flags = rustix::fs::OFlags::RDONLY | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
    let port = rustix::fs::open(bench.port(), flags, rustix::fs::Mode::empty()).unwrap();
    rustix::termios::tcgetattr(port).unwrap().output_speed()
}

#[rstest]
#[case("tcp", "tcp", 9600)]
#[case("rfc2217", "telnet(rfc2217,mode=server),tcp", 115_200)]
#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn a_remote_port_works_and_outlives_its_server(
    #[case] scheme: &str,
    #[case] accepter: &str,
    #[case] baud: u32,
) {
    let (bench, [port]) = (Bench::new(), free_ports());
    let server = ser2net(&bench, accepter, port);
    let spec = DeviceSpec::from_address(&format!("serial:{scheme}://127.0.0.1:{port}")).unwrap();
    let mut device = Device::open(&spec, &OpenOptions::default()).await.unwrap();
    device.prepare().await.unwrap();
    assert_eq!(speed(&bench), baud);

    drop(server);
    assert!(next_fault(&mut device).await.contains("has gone"));
    assert!(device.health().await.is_err());
    let _server = ser2net(&bench, accepter, port);
    device.prepare().await.unwrap();
}

/// A place `cam` with a serial port and a power switch.
struct Labgrid {
    bench: Arc<Bench>,
    address: String,
    switch: u16,
    /// The coordinator is the first.
    peers: Vec<Peer>,
}

impl Labgrid {
    fn start() -> Self {
        let (bench, [port]) = (Arc::new(Bench::new()), free_ports());
        let (address, switch) = (format!("127.0.0.1:{port}"), power_switch(&bench));
        let mut labgrid = Self { bench, address, switch, peers: Vec::new() };
        labgrid.peers.push(labgrid.spawn("labgrid-coordinator", &["-l", &labgrid.address]));
        labgrid.peers[0].wait_for_port(port);
        labgrid.export();
        labgrid.client(&["create"]);
        labgrid.client(&["add-match", "lab/board/*"]);
        labgrid
    }

    fn spawn(&self, program: &str, args: &[&str]) -> Peer {
        let mut command = Command::new(lab("labgrid/bin").join(program));
        command.args(args).current_dir(self.bench.folder.path());
        Peer::start(command.stdout(Stdio::null()).stderr(Stdio::null()))
    }

    /// Serves the serial port on a new TCP port, as an exporter does each time that the board appears.
    fn export(&mut self) {
        let ([serial], switch) = (free_ports(), self.switch);
        self.peers.truncate(1);
        let resources = format!(
            "board:\n  NetworkSerialPort: {{ host: 127.0.0.1, port: {serial}, speed: 57600 }}\n  \
             NetworkPowerPort: {{ model: rest, host: 'http://127.0.0.1:{switch}/relay', index: 0 }}\n"
        );
        fs::write(self.bench.folder.path().join("exporter.yaml"), resources).unwrap();
        self.peers.push(ser2net(&self.bench, "telnet(rfc2217,mode=server),tcp", serial));
        let args = ["-c", &self.address, "-n", "lab", "--hostname", "127.0.0.1", "exporter.yaml"];
        let mut exporter = self.spawn("labgrid-exporter", &args);
        exporter.wait_until("its resources", || self.client(&["resources"]).contains("NetworkPowerPort"));
        self.peers.push(exporter);
    }

    fn client(&self, args: &[&str]) -> String {
        let mut client = Command::new(lab("labgrid/bin/labgrid-client"));
        let done = client.args(["-x", &self.address, "-p", "cam"]).args(args).output().unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout).unwrap()
    }

    fn is_free(&self) -> bool {
        self.client(&["show"]).contains("acquired: None")
    }

    fn rig(&self, settings: &str) -> std::path::PathBuf {
        let client = lab("labgrid/bin/labgrid-client");
        let place = format!(
            "labgrid: {{ place: cam, coordinator: '{}', client: ['{}'] }}",
            self.address,
            client.display()
        );
        bench::rig(
            self.bench.folder.path(),
            &[&self.bench],
            &format!("{place}\nconsole: labgrid\n{settings}"),
        )
    }
}

/// What labgrid's `rest` power driver talks to. The bench's port stays, as a UART adapter's does.
fn power_switch(bench: &Arc<Bench>) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (port, bench) = (listener.local_addr().unwrap().port(), Arc::downgrade(bench));
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            stream.by_ref().lines().find(|line| line.as_ref().unwrap().is_empty());
            let mut value = [0];
            stream.read_exact(&mut value).unwrap();
            bench.upgrade().unwrap().state().obey(if value == *b"1" { "relay on" } else { "relay off" });
            stream.get_mut().write_all(b"HTTP/1.0 204 No Content\r\n\r\n").unwrap();
        }
    });
    port
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn a_labgrid_place_is_acquired_used_and_released() {
    let labgrid = Labgrid::start();
    let spec = || Rig::load(labgrid.rig("power: { labgrid: true, pause: 10ms }")).unwrap().devices.remove(0);
    let mut device = Device::open(&spec(), &OpenOptions::default()).await.unwrap();
    assert_eq!(speed(&labgrid.bench), 57_600);

    let impatient = OpenOptions { lock_wait: Duration::ZERO, ..OpenOptions::default() };
    let refusal = Device::open(&spec(), &impatient).await.err().unwrap();
    assert!(refusal.message.contains("already acquired"), "{refusal}");
    assert!(!labgrid.is_free(), "the run that was refused released the other's place");

    labgrid.bench.state().strike(bench::Mishap::Wedge("relay off"));
    device.prepare().await.unwrap();
    assert_eq!(labgrid.bench.state().orders, ["relay on", "relay off", "relay on"]);
    device.close().await;
    assert!(labgrid.is_free());
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn a_labgrid_console_is_followed_to_its_new_port() {
    let mut labgrid = Labgrid::start();
    let spec = Rig::load(labgrid.rig("boot_timeout: 1m")).unwrap().devices.remove(0);
    let mut device = Device::open(&spec, &OpenOptions::default()).await.unwrap();
    labgrid.export();
    assert!(next_fault(&mut device).await.contains("has gone"));
    device.prepare().await.unwrap();
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_killed_harness_releases_its_place() {
    let mut labgrid = Labgrid::start();
    let rig = labgrid.rig("reset: { run: [sh, -c, 'touch busy; exec sleep 600'] }");
    let mut harness = Peer::start(mqtt_hil().arg("doctor").arg("--rig").arg(rig).stdout(Stdio::null()));
    harness.wait_until("its reset command", || labgrid.bench.folder.path().join("busy").exists());
    assert!(!labgrid.is_free());
    drop(harness);
    let mut coordinator = labgrid.peers.remove(0);
    coordinator.wait_until("the release", || labgrid.is_free());
}
