//! What the broker behind a tap does wrong is the rig's fault, never the device's.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use rstest::rstest;

use crate::program::{Peer, free_ports, mqtt_hil, run};

#[derive(Clone, Copy)]
enum Misdeed {
    Floods,
    Sends(&'static [u8]),
    Freezes,
}

/// Stands before the broker, and turns on the device once that has its CONNACK.
fn serve(mut client: TcpStream, port: u16, misdeed: Misdeed) -> io::Result<()> {
    let (mut broker, mut packet) = (TcpStream::connect(("127.0.0.1", port))?, [0; 512]);
    let length = client.read(&mut packet)?;
    broker.write_all(&packet[..length])?;
    if !packet.windows(6).any(|bytes| bytes == b"device") {
        let (mut from, mut to) = (client.try_clone()?, broker.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Write)));
        return io::copy(&mut broker, &mut client).and(client.shutdown(Shutdown::Write));
    }
    client.write_all(b"\x20\x02\0\0")?;
    match misdeed {
        Misdeed::Floods => loop {
            client.write_all(&b"\xd0\0".repeat(4096))?;
        },
        Misdeed::Sends(bytes) => client.write_all(bytes)?,
        Misdeed::Freezes => {}
    }
    io::copy(&mut client, &mut io::sink()).map(drop)
}

#[rstest]
#[case(Misdeed::Floods, "floods")]
#[case(Misdeed::Sends(b"\x30\xff\xff\xff\x7f"), "make no packet")]
#[case(Misdeed::Sends(b"\x30\x02\0\x09"), "malformed PUBLISH")]
#[case(Misdeed::Freezes, "froze")]
fn a_bad_broker_behind_the_tap_is_a_rig_error(#[case] misdeed: Misdeed, #[case] reason: &str) {
    let [port] = free_ports();
    let mut broker = Peer::start(mqtt_hil().args(["broker", "--listen", &port.to_string()]));
    broker.wait_for_port(port);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("mqtt://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || serve(client, port, misdeed));
        }
    });
    let case = "device/3.1-connect/will/link-ends@3.1.1,how=fin";
    let run = run(&["--device", "virtual:camera", "--broker", &url, "--case", case, "--time-scale", "0.5"]);
    let result = &run.report()["cases"][0];
    assert_eq!((run.status, result["verdict"].as_str()), (3, Some("error")), "{run}");
    assert!(result["reason"].as_str().unwrap().contains(reason), "{run}");
}
