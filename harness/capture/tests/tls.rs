//! Connections that rustls makes in memory. The lab has the suites that it lacks, from OpenSSL.

#![allow(deprecated, reason = "ring is the provider that the product uses")]

use std::io::Write;
use std::sync::{Arc, Mutex};

use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::crypto::ring::{ALL_CIPHER_SUITES, Ticketer, default_provider};
use tokio_rustls::rustls::{
    self, CipherSuite, ClientConfig, ClientConnection, Connection, RootCertStore, ServerConfig,
    ServerConnection,
};

use super::layers::in_websocket;
use super::*;

pub const TLS12: CipherSuite = CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256;
pub const TLS13: CipherSuite = CipherSuite::TLS13_AES_128_GCM_SHA256;

#[derive(Debug, Default)]
struct Log(Mutex<String>);

impl rustls::KeyLog for Log {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        *self.0.lock().unwrap() +=
            &format!("{label} {} {}\n", hex::encode(client_random), hex::encode(secret));
    }
}

pub struct Peers {
    client: ClientConfig,
    server: ServerConfig,
    log: Arc<Log>,
    updates_keys: bool,
}

impl Peers {
    pub fn new(suite: CipherSuite) -> Self {
        let cipher_suites = ALL_CIPHER_SUITES.iter().copied().filter(|it| it.suite() == suite).collect();
        let provider = Arc::new(CryptoProvider { cipher_suites, ..default_provider() });
        let versions = [provider.cipher_suites[0].version()];
        // Unlike ECDSA's, its signatures have one length, so the segments are the same in every run.
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
        let certificate =
            rcgen::CertificateParams::new(["a.test".into()]).unwrap().self_signed(&key).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(certificate.der().clone()).unwrap();
        let client =
            ClientConfig::builder_with_provider(provider.clone()).with_protocol_versions(&versions).unwrap();
        let mut client = client.with_root_certificates(roots).with_no_client_auth();
        let server = ServerConfig::builder_with_provider(provider).with_protocol_versions(&versions).unwrap();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let server = server.with_no_client_auth().with_single_cert(vec![certificate.into()], key).unwrap();
        let log = Arc::new(Log::default());
        client.key_log = log.clone();
        Self { client, server, log, updates_keys: false }
    }

    /// What goes over TCP, and the secrets that were logged.
    pub fn encrypt(&self, plain: &Writes) -> (Writes, String) {
        let mut client =
            ClientConnection::new(self.client.clone().into(), "a.test".try_into().unwrap()).unwrap();
        let is_early = client.early_data().map(|mut early| early.write_all(&plain[0].1).unwrap()).is_some();
        let mut ends: [Connection; 2] =
            [client.into(), ServerConnection::new(self.server.clone().into()).unwrap().into()];
        let mut writes = Writes::new();
        exchange(&mut ends, &mut writes);
        let was_taken = is_early && matches!(&ends[0], Connection::Client(it) if it.is_early_data_accepted());
        for (from, bytes) in &plain[usize::from(was_taken)..] {
            if self.updates_keys {
                ends[*from].refresh_traffic_keys().unwrap();
            }
            ends[*from].writer().write_all(bytes).unwrap();
            exchange(&mut ends, &mut writes);
        }
        (writes, std::mem::take(&mut self.log.0.lock().unwrap()))
    }
}

fn exchange(ends: &mut [Connection; 2], writes: &mut Writes) {
    while let Some(from) = ends.iter().position(|end| end.wants_write()) {
        let mut bytes = Vec::new();
        ends[from].write_tls(&mut bytes).unwrap();
        let (receiver, mut unread) = (&mut ends[1 - from], &bytes[..]);
        while !unread.is_empty() {
            receiver.read_tls(&mut unread).unwrap();
            receiver.process_new_packets().unwrap();
            let _ = std::io::copy(&mut receiver.reader(), &mut std::io::sink());
        }
        writes.push((from, bytes));
    }
}

fn checked((writes, log): &(Writes, String)) -> CheckedCapture {
    CheckedCapture::with_secrets(&raw(&segments(443, 1400, writes)), log)
}

#[rstest]
fn every_suite_is_read_however_it_is_cut(
    #[values(
        TLS12,
        CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
        CipherSuite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
        TLS13,
        CipherSuite::TLS13_AES_256_GCM_SHA384,
        CipherSuite::TLS13_CHACHA20_POLY1305_SHA256
    )]
    suite: CipherSuite,
) {
    for (plain, transport) in [(by_turns(&TURNS), "tls"), (in_websocket(by_turns(&TURNS)), "wss")] {
        let (writes, log) = Peers::new(suite).encrypt(&plain);
        for segment_size in [1, 7, 1400] {
            let checked = CheckedCapture::with_secrets(&raw(&segments(443, segment_size, &writes)), &log);
            checked.assert_whole();
            assert_eq!(checked.cases[0].connections[0].transport, transport);
        }
    }
}

#[test]
fn keys_may_be_updated_before_every_packet() {
    checked(&Peers { updates_keys: true, ..Peers::new(TLS13) }.encrypt(&by_turns(&TURNS))).assert_whole();
}

#[test]
fn the_secrets_of_the_handshake_are_not_needed() {
    let (writes, log) = Peers::new(TLS13).encrypt(&by_turns(&TURNS));
    let log =
        log.lines().filter(|line| !line.contains("HANDSHAKE")).map(|line| format!("I (42) tls: {line}\r\n"));
    checked(&(writes, log.collect())).assert_whole();
}

#[rstest]
fn early_data_counts_once_whether_it_is_taken_or_not(#[values(false, true)] taken: bool) {
    let mut peers = Peers::new(TLS13);
    (peers.client.enable_early_data, peers.server.max_early_data_size) = (true, 1000);
    peers.encrypt(&by_turns(&TURNS));
    if !taken {
        peers.server.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
    }
    let resumed = peers.encrypt(&by_turns(&TURNS));
    assert!(resumed.1.contains("EARLY"));
    checked(&resumed).assert_whole();
}

#[rstest]
fn a_resumed_session_needs_no_secret_of_its_own(#[values(false, true)] by_ticket: bool) {
    let mut peers = Peers::new(TLS12);
    if by_ticket {
        peers.server.ticketer = Ticketer::new().unwrap();
    }
    let (first, log) = peers.encrypt(&by_turns(&TURNS));
    let (second, _) = peers.encrypt(&by_turns(&TURNS));
    let checked = CheckedCapture::with_secrets(
        &raw(&[segments(443, 1400, &first), segments(444, 1400, &second)].concat()),
        &log,
    );
    assert_eq!((checked.extent.whole_connections, checked.extent.packets), (2, 14));
}

#[rstest]
fn a_missing_or_wrong_secret_is_named(#[values(TLS12, TLS13)] suite: CipherSuite) {
    let (writes, log) = Peers::new(suite).encrypt(&by_turns(&TURNS));
    let wrong: String = log.lines().map(|line| format!("{}00000000\n", &line[..line.len() - 8])).collect();
    let pieces = segments(8883, 1400, &writes);
    for (pieces, log, why) in [
        (&pieces[..], "", "--keylog"),
        (&pieces, &wrong, "does not fit"),
        (&pieces[4..], &log, "lacks its TLS handshake"),
    ] {
        let checked = CheckedCapture::with_secrets(&raw(pieces), log);
        assert_eq!(checked.verdicts(), [Verdict::Skipped; 2], "{why}");
        assert!(checked.reason().contains(why), "{why}: {}", checked.reason());
    }
    assert!(checked(&(writes, String::new())).notes.contains("may or may not be MQTT: 1"));
}

#[rstest]
#[case(Peers::new(TLS12))]
#[case(Peers::new(TLS13))]
#[case(Peers { updates_keys: true, ..Peers::new(TLS13) })]
fn tls_goes_on_after_a_lost_or_damaged_segment(#[case] peers: Peers) {
    let big = picture(1500, 1);
    let (writes, log) =
        peers.encrypt(&by_turns(&[CONNECT, CONNACK, &big, PUBLISH, PUBACK, PUBLISH, WILDCARD]));
    let pieces = segments(8883, 300, &writes);
    // After both hellos, and before the fault.
    for index in 4..pieces.len() - 4 {
        let mut damaged = pieces.clone();
        *damaged[index].payload.last_mut().unwrap() ^= 1;
        for (spoiled, is_damaged) in [(without(&pieces, index), false), (damaged, true)] {
            let checked = CheckedCapture::with_secrets(&raw(&spoiled), &log);
            // Where the first record under a key is damaged, the secret seems not to fit.
            let is_given_up = is_damaged && checked.omissions().contains("does not fit");
            let faults = checked.faults();
            assert!(
                faults == ["wildcard in a topic name"] || is_given_up && faults.is_empty(),
                "{index}: {faults:?}"
            );
        }
    }
}
