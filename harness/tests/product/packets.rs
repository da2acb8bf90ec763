//! `decode`, `encode`, `watch` and `check`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};

use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

fn command(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mqtt-hil"));
    command.current_dir(folder).args(args).stdin(Stdio::null());
    command
}

/// The exit status and all output, with `input` saved as the file `input`.
fn with_file(args: &[&str], input: &[u8]) -> (i32, String) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("input"), input).unwrap();
    let done = command(folder.path(), args).output().unwrap();
    (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

const NINE_BYTES: &str = r#"PUBLISH, 9 bytes, MQTT 3.1.1
     0  30                         header    PUBLISH
          0011 ....                  type    3
          .... 0...                  dup     0
          .... .00.                  qos     0
          .... ...0                  retain  0
     1  07                         length    7 bytes follow
     2  00 03 61 2f 62             topic     "a/b"
          00 03                      length  3
          61 2f 62                   value   "a/b"
     7  6f 6b                      payload   "ok"
"#;

#[rstest]
#[case::words(&["30", "07", "00", "03", "61", "2f", "62", "6f", "6b"], b"")]
#[case::raw_file(&["input"], b"\x30\x07\0\x03a/bok")]
#[case::hex_file(&["input"], b"\xef\xbb\xbf30 07 00 03\r\n61 2f 62 6f 6b\r\n")]
fn decode_explains_each_byte(#[case] args: &[&str], #[case] file: &[u8]) {
    assert_eq!(with_file(&[&["decode"], args].concat(), file), (0, NINE_BYTES.into()));
}

#[rstest]
#[case(&["decode", "36 05 00 01 74 00 01"], 1, "fail MQTT-3.3.1-4: QoS 3")]
#[case(&["decode", "30 09 00 03 61"], 1, "the remaining length is 9, but 3 bytes follow")]
#[case(&["decode", "30 80 80 80 80 01"], 1, "endless remaining length")]
#[case(&["decode", "40 03 00 01 10"], 0, "MQTT 5")]
#[case(&["decode", "30 05 00 01 74 1b 63"], 0, r#""\u{1b}c""#)]
#[case(&["decode", "3g"], 2, "`3g` is not hex")]
#[case(&["decode", "packet.bin"], 2, "no such file")]
#[case(&["encode", "publish: {topic: a/b, payload: ok}"], 0, "30 07 00 03 61 2f 62 6f 6b\n")]
#[case(&["encode", "publish: {topc: a}"], 2, "did you mean `topic`?")]
#[case(&["check", "input"], 2, "not a pcap or pcapng file")]
#[case(&["watch", "--broker", "mqtt://cam:hunter22@127.0.0.1"], 2, "give the login to the client")]
fn the_exit_status_and_the_message_name_the_outcome(
    #[case] args: &[&str],
    #[case] status: i32,
    #[case] text: &str,
) {
    let outcome = with_file(args, b"not a capture");
    assert!(outcome.0 == status && outcome.1.contains(text), "{outcome:?}");
}

#[test]
fn encode_takes_back_what_decode_prints_and_a_password_is_shown_only_on_request() {
    let packets = "[connect: {user: cam, password: hunter22, properties: {session_expiry: 9}}, subscribe: a/#, pingreq]";
    let (_, hex) = with_file(&["encode", packets], b"");
    let (_, yaml) = with_file(&["decode", "--yaml", "--show-secrets", &hex], b"");
    assert!(yaml.contains("hunter22"), "{yaml}");
    assert_eq!(with_file(&["encode", "input"], yaml.as_bytes()), (0, hex.clone()));
    for form in [&["decode", &hex][..], &["decode", &hex, "--yaml"]] {
        let (_, shown) = with_file(form, b"");
        assert!(
            shown.contains("********") && !shown.contains("hunter") && !shown.contains("68 75 6e"),
            "{shown}"
        );
    }
}

fn verdicts(folder: &Path) -> Vec<String> {
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.join("report.json")).unwrap()).unwrap();
    let cases = report["cases"].as_array().unwrap().iter();
    cases.map(|case| format!("{} {}", case["id"], case["verdict"]).replace('"', "")).collect()
}

#[test]
fn watch_judges_a_client_live_and_check_finds_the_same_in_its_capture() {
    let folder = TempDir::new().unwrap();
    let args = ["watch", "--listen", "127.0.0.1:0", "--time-limit", "2m", "--out", "out"];
    let mut watch = command(folder.path(), &args).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address =
        lines.find_map(|line| Some(line.strip_prefix("Watching mqtt://")?.split(' ').next()?.to_owned()));

    let mut client = TcpStream::connect(address.unwrap()).unwrap();
    client.write_all(b"\x10\x1c\0\x04MQTT\x04\xc2\0\0\0\x03cam\0\x01u\0\x08hunter22").unwrap();
    let mut connack = [0; 4];
    client.read_exact(&mut connack).unwrap();
    assert_eq!(connack, [0x20, 2, 0, 0]);
    client.write_all(b"\x30\x06\0\x04\x1b[m#").unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    let live: Vec<String> = lines.by_ref().take_while(|line| !line.contains("fail MQTT-4.7.1-1")).collect();
    assert!(
        live.iter().any(|line| line.ends_with(r#"client PUBLISH topic="\u{1b}[m#" qos=0 payload="""#)),
        "{live:#?}"
    );

    kill_process(Pid::from_child(&watch), Signal::INT).unwrap();
    let printed: String = live.into_iter().chain(lines).collect();
    assert_eq!(watch.wait().unwrap().code(), Some(1), "{printed}");
    let (out, expected) =
        (folder.path().join("out"), ["connection-1/broker@3.1.1 pass", "connection-1/device@3.1.1 fail"]);
    assert_eq!(verdicts(&out), expected);
    let capture = fs::read(out.join("capture.pcapng")).unwrap();
    assert!(!printed.contains("hunter22") && !String::from_utf8_lossy(&capture).contains("hunter22"));

    let checked = command(folder.path(), &["check", "out/capture.pcapng", "--out", "out"]).output().unwrap();
    assert_eq!((checked.status.code(), verdicts(&out)), (Some(1), expected.map(String::from).into()));
    assert_eq!(fs::read(out.join("capture.pcapng")).unwrap(), capture);
}

#[test]
fn a_capture_without_mqtt_passes_nothing() {
    let header = hex::decode("d4c3b2a10200040000000000000000000000040001000000").unwrap();
    let (status, output) = with_file(&["check", "input"], &header);
    assert!(status == 2 && output.contains("holds no MQTT connection"), "{output}");
}
