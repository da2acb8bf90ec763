//! Bare-metal MicroPython in QEMU: whole runs, the board's habits, and mqtt.py where a board is harsher than a host.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rstest::rstest;
use tempfile::TempDir;

use crate::support::{Mosquitto, Peer, Run, mqtt_hil, repo};

fn run_rig(rig: &str, args: &[&str]) -> Run {
    let rig = format!("fixtures/rigs/qemu-{rig}.yaml");
    Run::of(
        mqtt_hil().args(["run", "--rig", &rig]).args(args).env_remove("OPENMV_MQTT").env_remove("HEAP_KIB"),
    )
}

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_drop_in_passes_the_whole_suite(#[values("micropython", "winc")] rig: &str) {
    let run = run_rig(rig, &[]);
    assert!(run.status == 0 && run.cases("inconclusive").is_empty(), "{run}");
    assert!(run.statements("3.1.1", "pass").len() >= 66, "{run}");
    assert!(run.cases("pass").contains("device/tls/handshake/works@3.1.1"), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_application_passes_with_no_agent() {
    let run = run_rig("micropython-release", &[]);
    assert!(run.status == 0 && run.cases("pass").len() >= 50, "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_application_sends_pictures_from_an_older_h7() {
    let run = run_rig("winc-release", &["scenarios/contracts/camera.yaml"]);
    assert!(run.status == 0 && run.cases("pass").contains("contracts/camera/picture@3.1.1"), "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn certificates_get_through_a_ring_of_256_bytes() {
    let run = run_rig("small-ring", &["--tag", "smoke"]);
    assert!(run.status == 0 && run.cases("pass").contains("device/tls/handshake/works@3.1.1"), "{run}");
}

/// Boots a board with its network up and mqtt.py in ROM, and returns the lines that this main.py prints.
/// `environment.PORT` is `port`, and `typed` goes to the console after the first line.
fn boot(options: &[&str], port: u16, typed: &[u8], main: &str) -> Vec<String> {
    let (rom, folder) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let prelude = "import environment, gc, mqtt, socket, time\nPEER = ('10.0.2.2', int(environment.PORT))";
    fs::write(rom.path().join("main.py"), format!("{prelude}{main}")).unwrap();
    fs::write(rom.path().join("typing.py"), "raise SystemError('a stub')").unwrap();
    let tty = folder.path().join("tty");
    let mut command = Command::new(repo("fixtures/lab/qemu-micropython"));
    command.arg(&tty).args(options).arg(format!("--env=PORT={port}"));
    for path in [rom.path(), &repo("fixtures/micropython-board/app"), &repo("firmware/micropython/mqtt.py")] {
        command.arg("--rom").arg(path);
    }
    let mut board = Peer::start(&mut command);
    board.wait_until("its serial port", || tty.exists());

    let mut console = File::options().read(true).write(true).open(tty).unwrap();
    let (sender, lines) = mpsc::channel();
    let reader = BufReader::new(console.try_clone().unwrap());
    thread::spawn(move || reader.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let mut printed = Vec::new();
    loop {
        match lines.recv_timeout(Duration::from_secs(120)) {
            Ok(line) if line.starts_with("MicroPython v") => return printed,
            Ok(line) => printed.push(line),
            Err(error) => panic!("{error}, after {printed:?}"),
        }
        if printed.len() == 1 {
            console.write_all(typed).unwrap();
        }
    }
}

/// A loopback port whose first connection is handed to `serve`.
fn peer(serve: impl FnOnce(TcpStream) + Send + 'static) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || serve(listener.accept().unwrap().0));
    port
}

fn echo(mut stream: TcpStream) {
    let mut byte = [0];
    while stream.read_exact(&mut byte).is_ok() && byte != *b"." {
        stream.write_all(&byte).unwrap();
    }
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_winc_has_the_faults_of_its_driver() {
    let main = "
import errno, network, select
def error_of(call, *args):
    try:
        call(*args)
    except OSError as error:
        return errno.errorcode[error.errno]
s = socket.socket()
s.connect(PEER)
print('poll', error_of(select.select, [s], [], [], 0))
s.write(b'a')
print('blocking', s.read(1))
s.setblocking(False)
print('timeout', error_of(s.recv, 1))
s.write(b'b')
time.sleep(2)
s.write(b'c')
s.setblocking(True)
print('after a read that was left open', s.read(1))
s.write(b'.')
print('close', error_of(s.read, 1))
wlan = network.WLAN(network.STA_IF)
print('constructed again', wlan.isconnected(), wlan.ifconfig()[0])
";
    let expected = [
        "poll EIO",
        "blocking b'a'",
        "timeout EAGAIN",
        "after a read that was left open b'c'",
        "close ENOTCONN",
        "constructed again True 0.0.0.0",
    ];
    assert_eq!(boot(&["--winc"], peer(echo), b"", main), expected);
}

#[rstest]
#[case::holds_the_host_back(&[], "700")]
#[case::overflows(&["--ring", "256"], "256")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_full_ring(#[case] options: &[&str], #[case] kept: &str) {
    let main = "
import select, sys
print('busy')
select.select([sys.stdin], [], [])
time.sleep(3)
count = 0
while select.select([sys.stdin], [], [], 1)[0]:
    count += len(sys.stdin.read(1))
print(count)
";
    assert_eq!(boot(options, 0, &[b'x'; 700], main), ["busy", kept]);
}

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn tls_without_enough_heap_is_a_memory_error_and_leaves_nothing_behind(
    #[values(&[][..], &["--winc"][..])] options: &[&str],
) {
    let main = "
client = mqtt.MQTTClient('lean', *PEER, ssl_params={})
def outcome(room):
    spare = bytearray(room * 1024)
    ballast = None
    try:
        while True:
            ballast = (ballast, bytearray(1000))
    except MemoryError:
        spare = None
    try:
        client.connect(timeout=30)
    except MemoryError:
        return 'refused' if client.sock is None else 'left open'
    client.disconnect()
    return 'connected'
print(sorted({outcome(room) for room in range(6, 42, 2)}))
print(outcome(100))
";
    let broker = Mosquitto::start();
    let port = broker.tls_url.rsplit(':').next().unwrap().parse().unwrap();
    assert_eq!(boot(options, port, b"", main), ["['connected', 'refused']", "connected"]);
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn on_the_winc_a_silent_tls_server_is_a_timeout() {
    let main = "
import errno
try:
    mqtt.MQTTClient('patient', *PEER, ssl_params={}).connect(timeout=1)
except OSError as error:
    print(errno.errorcode[error.errno])
";
    let silent = peer(|mut stream| drop(stream.read_to_end(&mut Vec::new())));
    assert_eq!(boot(&["--winc"], silent, b"", main), ["ETIMEDOUT"]);
}
