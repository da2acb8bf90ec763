//! What scenarios cannot reach: long timers, limits on memory, and arbitrary bytes. The suite tests the rest.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;

use super::connection::ConnectionId;
use super::core::{Core, Transmit};
use super::options::Options;
use crate::wire::{Framer, Kind, Packet, Value, Version, decode};

/// A core with a clock that the test moves. Every client speaks 5.0.
struct Bench {
    core: Core,
    now: Instant,
}

fn value(yaml: serde_json::Value) -> Value {
    match yaml {
        serde_json::Value::Object(map) => {
            Value::Map(map.into_iter().map(|(key, item)| (key, value(item))).collect())
        }
        serde_json::Value::String(text) => Value::text(text),
        other => Value::text(other.to_string()),
    }
}

fn frame(kind: Kind, fields: &str) -> Vec<u8> {
    let Value::Map(fields) = value(serde_yaml::from_str(&format!("{{{fields}}}")).unwrap()) else { panic!() };
    let mut packet = Packet::new(kind, Version::V5);
    packet.set_all(&fields, Version::V5).unwrap();
    packet.encode().into()
}

impl Bench {
    fn new(options: &str) -> Self {
        let now = Instant::now();
        Self { core: Core::new(serde_yaml::from_str(&format!("{{{options}}}")).unwrap(), now), now }
    }

    fn connect(&mut self, fields: &str) -> ConnectionId {
        let id = self.core.handle_open(self.now);
        self.send(id, Kind::Connect, fields);
        id
    }

    fn subscriber(&mut self, connect: &str, subscribe: &str) -> ConnectionId {
        let id = self.connect(connect);
        self.send(id, Kind::Subscribe, subscribe);
        assert_eq!(self.received(id).len(), 2);
        id
    }

    fn send(&mut self, id: ConnectionId, kind: Kind, fields: &str) {
        self.core.handle_bytes(self.now, id, &frame(kind, fields));
    }

    fn pass(&mut self, milliseconds: u64) {
        self.now += Duration::from_millis(milliseconds);
        self.core.handle_timeout(self.now);
    }

    fn received(&mut self, id: ConnectionId) -> Vec<Packet> {
        let mut framer = Framer::new(usize::MAX);
        while let Transmit::Write(bytes) = self.core.poll_transmit(self.now, id) {
            framer.push(&bytes);
        }
        let decoded =
            std::iter::from_fn(|| framer.next_frame().unwrap()).map(|frame| decode(&frame, Version::V5));
        decoded.map(|decoded| decoded.packet).collect()
    }

    fn shown(&mut self, id: ConnectionId) -> Vec<String> {
        self.received(id).iter().map(Packet::to_string).collect()
    }
}

#[test]
fn silence_closes_at_exactly_one_and_a_half_keepalives() {
    let mut bench = Bench::new("");
    let client = bench.connect("keepalive: 60");
    bench.pass(89_999);
    assert_eq!(bench.shown(client), ["CONNACK code=0x00"]);
    bench.pass(1);
    assert_eq!(bench.shown(client), ["DISCONNECT code=0x8d"]);
    assert_eq!(bench.core.poll_transmit(bench.now, client), Transmit::Close);
}

#[test]
fn a_connection_that_never_finishes_its_connect_is_closed() {
    let mut bench = Bench::new("");
    let client = bench.core.handle_open(bench.now);
    bench.pass(9_000);
    bench.core.handle_bytes(bench.now, client, &[0x10, 0x7f, 0]);
    bench.pass(1_000);
    assert_eq!(bench.core.poll_transmit(bench.now, client), Transmit::Close);
}

#[rstest]
#[case(600, 3600)]
#[case(3600, 600)]
fn a_will_waits_for_the_sooner_of_its_delay_and_the_session_expiry(#[case] delay: u32, #[case] expiry: u32) {
    let mut bench = Bench::new("");
    let panel = bench.subscriber("", "filter: status");
    let will = format!("will: {{topic: status, payload: gone, properties: {{will_delay: {delay}}}}}");
    let camera = bench.connect(&format!("{will}, properties: {{session_expiry: {expiry}}}"));
    bench.core.handle_drop(bench.now, camera);
    bench.pass(599_999);
    assert!(bench.received(panel).is_empty());
    bench.pass(1);
    assert_eq!(bench.shown(panel), [r#"PUBLISH topic="status" qos=0 payload="gone""#]);
    bench.pass(3_600_000);
    assert!(bench.received(panel).is_empty());
}

#[test]
fn packet_ids_wrap_around_one_that_is_still_in_flight() {
    let mut bench = Bench::new("");
    let client = bench.subscriber("", "filter: a, qos: 1");
    let publish = frame(Kind::Publish, "topic: a, qos: 1");
    let mut ids = Vec::new();
    for _ in 0..=u16::MAX {
        bench.core.handle_bytes(bench.now, client, &publish);
        let id = bench.received(client)[0].id.unwrap();
        if id != 1 {
            bench.core.handle_bytes(bench.now, client, &Packet::ack(Kind::Puback, id, Version::V5).encode());
        }
        ids.push(id);
    }
    assert_eq!(ids[65_533..], [65_534, 65_535, 2]);
}

#[test]
fn a_subscriber_that_never_reads_loses_only_its_own_messages() {
    let mut bench = Bench::new("max_queued_bytes: 100000, max_memory: 200000");
    let stalled = bench.subscriber("", "filter: a");
    let reading = bench.subscriber("", "filter: a");
    let publish = frame(Kind::Publish, &format!("topic: a, payload: {}", "x".repeat(10_000)));
    for _ in 0..100 {
        bench.core.handle_bytes(bench.now, reading, &publish);
        assert_eq!(bench.received(reading)[0].kind, Kind::Publish);
    }
    assert!((10..40).contains(&bench.received(stalled).len()));
}

#[test]
fn memory_is_refused_at_the_limit_and_comes_back_when_freed() {
    let mut bench = Bench::new("max_memory: 20000");
    let client = bench.connect("");
    bench.received(client);
    let mut retain = |topic: &str, size: usize| {
        let fields = format!("topic: {topic}, qos: 1, retain: true, payload: '{}'", "x".repeat(size));
        bench.send(client, Kind::Publish, &fields);
        bench.received(client)[0].code
    };
    assert_eq!([retain("a", 10_000), retain("b", 10_000)], [Some(0x10), Some(0x97)]);
    assert_eq!([retain("a", 0), retain("b", 10_000)], [Some(0x10), Some(0x10)]);

    bench.core.handle_bytes(bench.now, client, &[0x30, 0xff, 0xff, 0xff, 0x7f]);
    assert!(bench.received(client).is_empty());
    bench.core.handle_bytes(bench.now, client, &[0; 10_000]);
    assert_eq!(bench.shown(client), ["DISCONNECT code=0x97"]);
}

#[test]
fn an_impossible_option_is_refused() {
    let error = serde_yaml::from_str::<Options>("max_qos: 3").unwrap_err();
    assert!(error.to_string().contains("expected 0, 1 or 2"), "{error}");
}

const REPERTOIRE: [(Kind, &str); 14] = [
    (
        Kind::Connect,
        "client_id: a, clean: false, keepalive: 1, properties: {session_expiry: 2, receive_maximum: 1}",
    ),
    (Kind::Connect, "client_id: b, will: {topic: a, qos: 1, retain: true, properties: {will_delay: 1}}"),
    (Kind::Connect, "client_id: b, clean: false, properties: {auth_method: echo, topic_alias_maximum: 1}"),
    (Kind::Auth, "code: 0x18, properties: {auth_method: echo, auth_data: challenge}"),
    (Kind::Subscribe, "filter: '#', qos: 2"),
    (Kind::Subscribe, "filter: $share/g/a, qos: 1, properties: {subscription_id: 1}"),
    (Kind::Unsubscribe, "filter: $share/g/a"),
    (Kind::Publish, "topic: a, qos: 2, id: 2, properties: {message_expiry: 1}"),
    (Kind::Publish, "topic: a, qos: 1, properties: {topic_alias: 1}"),
    (Kind::Puback, ""),
    (Kind::Pubrec, ""),
    (Kind::Pubrel, "id: 2"),
    (Kind::Pubcomp, ""),
    (Kind::Disconnect, ""),
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn any_traffic_leaves_no_session_or_subscription_behind(
        steps in prop::collection::vec((0..3usize, 0..REPERTOIRE.len(), 0..200usize, any::<u8>()), 0..120),
    ) {
        let frames = REPERTOIRE.map(|(kind, fields)| frame(kind, fields));
        let mut bench = Bench::new("max_session_expiry: 5");
        let mut clients = [None; 3];
        for (who, what, damaged, byte) in steps {
            // A new connection starts with one of the CONNECTs.
            let mut bytes = frames[if clients[who].is_none() { what % 3 } else { what }].clone();
            let id = *clients[who].get_or_insert_with(|| bench.core.handle_open(bench.now));
            // The protocol level stays, since a 3.1.1 session would never expire.
            bytes.get_mut(damaged).filter(|_| damaged != 8).into_iter().for_each(|slot| *slot = byte);
            bench.core.handle_bytes(bench.now, id, &bytes);
            bench.pass(byte.into());
            if bench.core.is_closed(id) {
                bench.core.handle_drop(bench.now, id);
                clients[who] = None;
            }
        }
        clients.into_iter().flatten().for_each(|id| bench.core.handle_drop(bench.now, id));
        bench.pass(5_000);
        prop_assert!(bench.core.sessions.is_empty());
        prop_assert!(bench.core.subscriptions.names("#").is_empty());
        prop_assert_eq!(bench.core.poll_timeout(), None);
    }
}
