//! The harness's TLS as OpenSSL's client sees it, when that is made to be as old or as small as a board's.

use std::fs;
use std::io;
use std::net::Ipv4Addr;
use std::process::Stdio;

use mqtt_hil::link::certs::KeyType;
use mqtt_hil::link::credentials::{Credentials, ServerTls, TlsProfile};
use mqtt_hil::link::{Lack, UnsupportedTls};
use mqtt_hil::scenario::action::{Certificate, TlsSettings};
use rstest::rstest;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::support::run;

/// How the handshake went for the harness, which then sends 3,000 bytes, and all that the client printed.
async fn meet(profile: TlsProfile, certificate: Certificate, options: &str) -> (io::Result<()>, String) {
    let folder = TempDir::new().unwrap();
    let ca = folder.path().join("ca.pem");
    let rig = ServerTls { generate: Some(ca.clone()), ..ServerTls::default() };
    let credentials = Credentials::of_rig(&rig, profile, "127.0.0.1").unwrap();
    let acceptor = credentials.acceptor(&TlsSettings { certificate, ..TlsSettings::default() }).unwrap();
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let client = Command::new("openssl")
        .args(["s_client", "-ign_eof", "-verify_return_error", "-connect"])
        .arg(listener.local_addr().unwrap().to_string())
        .arg("-CAfile")
        .arg(ca)
        .args(options.split(' '))
        .stdin(Stdio::null())
        .output();
    let server = async {
        let mut stream = acceptor.accept(listener.accept().await?.0).await?.stream;
        stream.write_all(&[b'x'; 3000]).await?;
        stream.shutdown().await
    };
    let (outcome, client) = tokio::join!(server, client);
    let client = client.expect("run fixtures/lab/install");
    (outcome, String::from_utf8_lossy(&[client.stdout, client.stderr].concat()).into_owned())
}

#[rstest]
#[case::default(None, "-tls1_2 -groups P-256 -sigalgs ECDSA+SHA256", "256 bit")]
#[case::default_in_1_3(None, "-tls1_3 -groups P-256 -sigalgs ECDSA+SHA256", "256 bit")]
#[case::rsa(
    Some(KeyType::Rsa2048),
    "-tls1_2 -cipher ECDHE-RSA-AES128-GCM-SHA256 -sigalgs RSA+SHA256",
    "2048 bit"
)]
#[case::p384(Some(KeyType::P384), "-tls1_2", "384 bit")]
#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn a_client_with_one_kind_of_key_connects(
    #[case] key_type: Option<KeyType>,
    #[case] options: &str,
    #[case] bits: &str,
) {
    let (outcome, said) = meet(TlsProfile { key_type, record_size: None }, Certificate::Valid, options).await;
    assert!(outcome.is_ok() && said.contains(&format!("Server public key is {bits}")), "{outcome:?}\n{said}");
}

#[rstest]
#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn any_clock_takes_the_good_certificate_and_refuses_the_expired(
    #[values("-attime 1", "-attime 946684800", "-attime 1420070400", "-tls1_2")] clock: &str,
) {
    let (outcome, said) = meet(TlsProfile::default(), Certificate::Valid, clock).await;
    assert!(outcome.is_ok(), "{said}");
    let (outcome, said) = meet(TlsProfile::default(), Certificate::Expired, clock).await;
    assert!(said.contains("certificate has expired"), "{said}");
    assert_eq!(UnsupportedTls::of(&outcome.unwrap_err()), None);
}

#[rstest]
#[case::by_default(None, "", 512)]
#[case::by_the_rig(Some(2048), "", 2048)]
#[case::by_the_hello(Some(16_384), " -maxfraglen 1024", 1024)]
#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn records_are_short(
    #[case] record_size: Option<usize>,
    #[case] options: &str,
    #[case] longest: usize,
) {
    let profile = TlsProfile { key_type: None, record_size };
    let (_, said) = meet(profile, Certificate::Valid, &format!("-tls1_2 -msg{options}")).await;
    let header = regex::Regex::new(r"<<< .*RecordHeader.*\n +(..) 03 03 (..) (..)").unwrap();
    let longest_of = |kind: &str| {
        let records = header.captures_iter(&said).filter(|record| &record[1] == kind);
        records
            .map(|record| usize::from_str_radix(&format!("{}{}", &record[2], &record[3]), 16).unwrap())
            .max()
    };
    // AES-GCM adds 24 bytes.
    assert_eq!(longest_of("17"), Some(longest + 24), "{said}");
    assert!(longest_of("16").unwrap() <= 512, "{said}");
}

#[rstest]
#[case::cbc(
    "-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA256:AES128-SHA",
    Lack::Suite,
    "offers TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256, TLS_RSA_WITH_AES_128_CBC_SHA"
)]
#[case::rsa_only("-tls1_2 -cipher ECDHE-RSA-AES128-GCM-SHA256", Lack::Suite, "key_type: rsa2048")]
#[case::old("-tls1_1 -cipher DEFAULT:@SECLEVEL=0", Lack::Version, "offers TLS 1.1")]
#[case::group("-tls1_3 -groups P-521", Lack::Group, "offers secp521r1")]
#[case::signature("-tls1_3 -sigalgs ed448", Lack::SignatureScheme, "offers ed448")]
#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn what_the_harness_lacks_is_named(#[case] options: &str, #[case] lack: Lack, #[case] says: &str) {
    let error = meet(TlsProfile::default(), Certificate::Valid, options).await.0.unwrap_err();
    assert_eq!(UnsupportedTls::of(&error).map(|why| why.lack), Some(lack), "{error}");
    assert!(error.to_string().contains(says), "{error}");
}

/// What a camera does before TLS. Its arguments are the ports of DNS and of NTP.
const ASK_THE_TIME: &str = r#"
import socket, struct, sys, time
udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
udp.settimeout(20)
udp.sendto(b"id\1\0\0\1" + bytes(6) + b"\4pool\3ntp\3org\0\0\1\0\1", ("127.0.0.1", int(sys.argv[1])))
assert socket.inet_ntoa(udp.recv(512)[-4:]) == "127.0.0.1"
udp.sendto(b"\x1b" + bytes(47), ("127.0.0.1", int(sys.argv[2])))
assert abs(struct.unpack(">12I", udp.recv(512))[10] - 2208988800 - time.time()) < 60
"#;

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_shipped_image_finds_a_time_server() {
    let folder = TempDir::new().unwrap();
    let rig = "format: 1
devices:
  - name: cam
    mode: release
    console: { virtual: camera }
    commands: { ask: [python3, ask.py, $port.dns, $port.ntp] }
    release:
      port: $port.mqtt
      dns: { listen: '127.0.0.1:$port.dns', names: [mqtt.example.com], ntp_port: $port.ntp }
";
    let case = "title: Time\nsubject: device\nmode: release\nmqtt: 3.1.1\nsteps:\n  - device: online\n  - run: ask\n  \
                - broker: { expect: { open: 10ms } }\n    checks: promise stays\n";
    let [rig, case, _] =
        [("rig.yaml", rig), ("case.yaml", case), ("ask.py", ASK_THE_TIME)].map(|(name, text)| {
            fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name).display().to_string()
        });
    let run = run(&["--rig", &rig, &case]);
    assert_eq!((run.status, run.cases("pass").len()), (0, 1), "{run}");
}
