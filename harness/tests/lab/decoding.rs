//! `decode` on what real tools print. It reads the very bytes, or it refuses and says why.

use std::fs;
use std::process::Command;

use rstest::rstest;
use tempfile::TempDir;

use crate::support::mqtt_hil;

/// A PUBLISH of several lines, whose payload looks like hex, and a PINGREQ.
const PACKETS: &[u8] = b"\x30\x29\x00\x03a/bab cd ef 01 23 45 67 89 'q' \"\\ \xff\x00|.>\xc0\x00";

/// The exit status and output of `decode` for the output of a shell command, which finds the packets in `raw`.
fn decoded(command: &str, flag: &[&str]) -> (Option<i32>, String) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("raw"), PACKETS).unwrap();
    let capture = "capture() { od -Ax -tx1 -v raw | text2pcap -q -T 50000,1883 - frame.pcap >/dev/null; }";
    let python = r#"py() { python3 -c "import base64, binascii; b = open('raw', 'rb').read(); print($1)"; }"#;
    let node = r#"js() { node -e "b = fs.readFileSync('raw'); console.log($1)"; }"#;
    let script = format!("{capture}\n{python}\n{node}\n{command}");
    let printed = Command::new("sh").args(["-ec", &script]).current_dir(&folder).output().unwrap();
    assert!(printed.status.success(), "{command}: {}", String::from_utf8_lossy(&printed.stderr));
    let file = folder.path().join("printed");
    fs::write(&file, printed.stdout).unwrap();
    let done = mqtt_hil().args(["decode", "--yaml"]).args(flag).arg(file).output().unwrap();
    (done.status.code(), String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned())
}

#[rstest]
#[case::od(&["od -Ax -tx1 raw", "od -tx1 raw", "od -Ad -tx1z raw", "od -An -tx1 raw"], &[])]
#[case::xxd(&["xxd raw", "xxd -g1 -u raw", "xxd -g4 -c8 raw", "xxd -p raw", "xxd -i raw"], &[])]
#[case::hexdump(&["hexdump -C raw"], &[])]
#[case::frames(&["capture; tcpdump -nX -r - <frame.pcap", "capture; tcpdump -nxx -r - <frame.pcap", "capture; tshark -x -r frame.pcap"], &[])]
#[case::python(&["py b", "py 'bytearray(b)'", "py 'binascii.hexlify(b)'", "py '[hex(n) for n in b]'"], &[])]
#[case::node(&["js b", "js \"b.toString('hex')\""], &[])]
#[case::decimal(&["py 'list(b)'", "js 'new Uint8Array(b)'", "js 'JSON.stringify(b)'", "od -tu1 raw"], &["--decimal"])]
#[case::base64(&["base64 -w20 raw", "py 'base64.b64encode(b)'"], &["--base64"])]
#[ignore = "needs the lab: fixtures/lab/run"]
fn it_reads_the_same_packets(#[case] commands: &[&str], #[case] flag: &[&str]) {
    let wanted = decoded("cat raw", &[]);
    assert!(wanted.0 == Some(0) && wanted.1.contains("pingreq"), "{wanted:?}");
    for command in commands {
        assert_eq!(decoded(command, flag), wanted, "{command}");
    }
}

#[rstest]
#[case("od raw", "words")]
#[case("od -x raw", "words")]
#[case("od -An -x raw", "words")]
#[case("hexdump raw", "words")]
#[case("od -b raw", "single bytes in hex")]
#[case("od -c raw", "bytes in hex")]
#[case("od -tu1 raw", "decimal")]
#[case("xxd -e raw", "does not agree")]
#[case("xxd -b raw", "does not agree")]
#[case("py 'list(b)'", "decimal")]
#[case("js 'new Uint8Array(b)'", "decimal")]
#[case("js 'Buffer.concat([b, b])'", "cut short")]
#[case("base64 raw", "--base64")]
#[ignore = "needs the lab: fixtures/lab/run"]
fn it_refuses_what_it_could_misread(#[case] command: &str, #[case] cause: &str) {
    let (status, said) = decoded(command, &[]);
    assert!(status == Some(2) && said.contains(cause), "{status:?} {said}");
}
