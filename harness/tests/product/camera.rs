//! `mqtt-hil camera`.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use rstest::rstest;

fn camera(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mqtt-hil"));
    command.arg("camera").args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

#[test]
fn the_agent_answers_all_that_it_was_given_and_ends_with_its_input() {
    let mut process = camera(&["--firmware-version", "7.1"]).spawn().unwrap();
    let line = format!("@5 hello *{:08x}\n", crc32fast::hash(b"@5 hello"));
    process.stdin.take().unwrap().write_all(line.as_bytes()).unwrap();
    let ended = process.wait_with_output().unwrap();
    let said = String::from_utf8(ended.stdout).unwrap();
    assert!(ended.status.success() && said.starts_with("@0 ready"), "{said}");
    assert!(said.contains("\n@5 ok agent=1 ") && said.contains(" firmware=7.1 "), "{said}");
}

#[test]
fn in_release_mode_it_dials_with_no_console() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let options = ["--dial", &address, "--keepalive", "30", "--client-id", "c", "--prefix", "p"];
    let mut process = camera(&options).stdin(Stdio::null()).spawn().unwrap();
    let mut connect = [0; 46];
    let heard = listener.accept().and_then(|(mut socket, _)| socket.read_exact(&mut connect));
    process.kill().and_then(|()| process.wait()).and(heard).unwrap();
    let expected = b"\x10\x2c\0\x04MQTT\x04\x2c\0\x1e\0\x01c\0\x08p/status\0\x13{\"state\":\"offline\"}";
    assert_eq!(&connect, expected);
}

#[rstest]
#[case(&["--dial", "127.0.0.1"], "HOST:PORT")]
#[case(&["--keepalive", "5"], "--dial")]
#[case(&["--dial", "127.0.0.1:1", "--prefix", "a/#"], "topic name")]
#[case(&["--firmware-version", &"1".repeat(129)], "128 bytes")]
#[case(&["--firmware-version", "1\"2"], "quotes")]
fn a_bad_setting_is_refused(#[case] arguments: &[&str], #[case] message: &str) {
    let ended = camera(arguments).output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.code() == Some(2) && said.contains(message), "{said}");
}
