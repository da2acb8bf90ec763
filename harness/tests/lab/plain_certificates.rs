//! X.509 v1 certificates, as plain `openssl x509 -req` makes them, at either end of a connection.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use mqtt_hil::link::Acceptor;
use mqtt_hil::link::tls::{self, Identity};
use rstest::rstest;
use tempfile::TempDir;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::support::{Mosquitto, Peer, free_ports, mqtt_hil, run, write_certificates};

const EC: &str = "ec -pkeyopt ec_paramgen_curve:P-256";

fn openssl(folder: &Path, line: &str) {
    let done = Command::new("openssl").current_dir(folder).args(line.split(' ')).output().unwrap();
    assert!(done.status.success(), "{line}: {}", String::from_utf8_lossy(&done.stderr));
}

/// `ca`, an `impostor` of the same name, `own` signed with these options, and usual ones in `server`.
fn certificates(key: &str, signing: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    for line in [
        format!("req -x509 -newkey {key} -nodes -subj /CN=ca -keyout ca.key -out ca.pem"),
        format!("req -x509 -newkey {key} -nodes -subj /CN=ca -keyout impostor.key -out impostor.pem"),
        format!("req -newkey {key} -nodes -subj /CN=localhost -keyout own.key -out own.csr"),
        format!("x509 -req -in own.csr -CAcreateserial -out own.pem {signing}"),
    ] {
        openssl(folder.path(), &line);
    }
    fs::create_dir(folder.path().join("server")).unwrap();
    write_certificates(&folder.path().join("server"));
    let der = tls::read_certificates(&folder.path().join("own.pem")).unwrap().remove(0);
    assert_eq!(x509_parser::parse_x509_certificate(&der).unwrap().1.version.0, 0, "this OpenSSL makes no v1");
    folder
}

#[rstest]
#[case::ec(EC, "-CA ca.pem -CAkey ca.key", None)]
#[case::rsa("rsa:2048", "-CA ca.pem -CAkey ca.key", None)]
#[case::forged(EC, "-CA impostor.pem -CAkey impostor.key", Some("BadSignature"))]
#[case::self_signed(EC, "-signkey own.key", Some("UnknownIssuer"))]
#[case::expired(EC, "-CA ca.pem -CAkey ca.key -days -1", Some("Expired"))]
#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn a_client_is_taken_if_a_trusted_ca_has_signed_it(
    #[case] key: &str,
    #[case] signing: &str,
    #[case] refusal: Option<&str>,
    #[values(2, 3)] minor_version: u8,
) {
    let folder = certificates(key, signing);
    let path = |name| folder.path().join(name);
    let identity = Identity::read(&path("ca.pem"), &path("ca.key")).unwrap();
    let config = tls::server(&identity, Some(&identity.chain), Some(minor_version)).unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let client = ["s_client", "-quiet", "-cert", "own.pem", "-key", "own.key", "-connect", &address];
    let _client = Peer::start(Command::new("openssl").current_dir(folder.path()).args(client));
    let acceptor = Acceptor { tls: Some(config), ..Acceptor::default() };
    match (acceptor.accept(listener.accept().await.unwrap().0).await, refusal) {
        (Ok(transport), None) => assert!(transport.handshake.client_certificate),
        (Err(error), Some(cause)) => assert!(error.to_string().contains(cause), "{error}"),
        (outcome, _) => panic!("{:?}", outcome.map(|transport| transport.handshake)),
    }
}

#[rstest]
#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn a_client_that_lacks_its_certificates_key_is_refused(#[values(2, 3)] minor_version: u8) {
    let folder = certificates(EC, "-CA ca.pem -CAkey ca.key");
    let path = |name| folder.path().join(name);
    let stolen = Identity::read(&path("own.pem"), &path("impostor.key")).unwrap();
    let files = tls::ClientFiles { ca: Some(path("server/ca.pem")), ..Default::default() };
    let mut client = Arc::unwrap_or_clone(tls::client(&files).unwrap());
    let key = client.crypto_provider().key_provider.load_private_key(stolen.key).unwrap();
    client.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(CertifiedKey::new(stolen.chain, key)));

    let identity = Identity::read(&path("server/server.pem"), &path("server/server.key")).unwrap();
    let trusted = tls::read_certificates(&path("ca.pem")).unwrap();
    let server = tls::server(&identity, Some(&trusted), Some(minor_version)).unwrap();
    let (near, far) = tokio::io::duplex(1 << 16);
    let dialling =
        tokio_rustls::TlsConnector::from(Arc::new(client)).connect("localhost".try_into().unwrap(), near);
    let (_, accepted) = tokio::join!(dialling, tokio_rustls::TlsAcceptor::from(server).accept(far));
    assert!(accepted.unwrap_err().to_string().contains("BadSignature"));
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn mosquitto_takes_ours_and_its_own_is_refused_by_name() {
    let (folder, [mutual, plain]) = (certificates(EC, "-CA ca.pem -CAkey ca.key"), free_ports());
    let at = folder.path().to_str().unwrap();
    let _broker = Mosquitto::start_with(&format!(
        "\nlistener {mutual} 127.0.0.1\ncafile {at}/ca.pem\nrequire_certificate true\n\
         certfile {at}/server/server.pem\nkeyfile {at}/server/server.key\n\
         listener {plain} 127.0.0.1\ncertfile {at}/own.pem\nkeyfile {at}/own.key\n"
    ));
    let tour = |port: u16, key: &str| {
        let line = format!(
            "--case broker/tour --broker mqtts://127.0.0.1:{port} --ca {at}/server/ca.pem --cert {at}/own.pem --key {at}/{key}"
        );
        run(&Vec::from_iter(line.split(' ')))
    };
    for (run, status, says) in [
        (tour(mutual, "ca.key"), 2, "not that of the certificate"),
        (tour(mutual, "own.key"), 0, "Passed"),
        (tour(plain, "own.key"), 3, "X.509 v1"),
    ] {
        assert!(run.status == status && run.output.contains(says), "{run}");
    }
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn watch_shows_a_teams_own_certificate_and_demands_the_clients() {
    let (folder, [port], out) =
        (certificates(EC, "-CA ca.pem -CAkey ca.key"), free_ports(), TempDir::new().unwrap());
    let printed = || fs::read_to_string(folder.path().join("printed")).unwrap();
    let line = format!(
        "watch --listen mqtts://127.0.0.1:{port} --listen-cert server/server.pem --listen-key server/server.key \
         --client-ca ca.pem --out"
    );
    let mut watch = mqtt_hil();
    watch.current_dir(folder.path()).args(line.split(' ')).arg(out.path());
    let mut watch = Peer::start(watch.stdout(fs::File::create(folder.path().join("printed")).unwrap()));
    watch.wait_until("its first line", || printed().contains("Watching"));
    for (topic, identity) in [("stranger", ""), ("known", "--cert own.pem --key own.key")] {
        let line = format!("-h 127.0.0.1 -p {port} --cafile server/ca.pem -q 1 -t {topic} -n {identity}");
        let sent =
            Command::new("mosquitto_pub").current_dir(folder.path()).args(line.split_whitespace()).status();
        assert_eq!(sent.unwrap().success(), topic == "known", "{}", printed());
    }
    let (status, printed) = (watch.interrupt(), printed());
    assert!(
        status == 0 && printed.contains(r#"topic="known""#) && !printed.contains("stranger"),
        "{printed}"
    );
    assert!(printed.contains("handshake"), "{printed}");
}
