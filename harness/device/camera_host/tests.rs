//! The firmware on a board without time or sockets, for what no scenario reaches quickly.

use std::collections::VecDeque;

use proptest::prelude::*;
use rstest::rstest;

use super::firmware::{Board, Camera, Closed};

#[derive(Default)]
struct Bench {
    now: u64,
    console: Vec<String>,
    is_open: bool,
    sent: Vec<u8>,
    incoming: VecDeque<u8>,
    /// The most bytes that one call moves.
    step: usize,
}

impl Board for Bench {
    const NAME: &'static str = "bench";

    fn now(&self) -> u64 {
        self.now
    }

    fn random(&mut self) -> u32 {
        self.console.len() as u32
    }

    fn print(&mut self, line: &[u8]) {
        let line = str::from_utf8(line).unwrap().trim_end();
        self.console.push(line.split(" *").next().unwrap().into());
    }

    fn open(&mut self, _: &str, _: u16) {
        self.is_open = true;
        self.incoming.clear();
    }

    fn is_open(&mut self) -> Result<bool, Closed> {
        self.is_open.then_some(true).ok_or(Closed)
    }

    fn send(&mut self, bytes: &[u8]) -> Result<usize, Closed> {
        let count = bytes.len().min(self.step);
        self.sent.extend(&bytes[..count]);
        Ok(count)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, Closed> {
        let count = buffer.len().min(self.step);
        Ok(std::io::Read::read(&mut self.incoming, &mut buffer[..count]).unwrap())
    }

    fn close(&mut self) {
        self.is_open = false;
    }
}

struct Trial(Box<Camera>, Bench);

const CONNECT: &str = "connect host=h port=1 client_id=c clean=0 keepalive=10";

impl Trial {
    fn booted(step: usize) -> Self {
        let mut bench = Bench { step, ..Bench::default() };
        Self(Box::new(Camera::with_agent(&mut bench, "test").unwrap()), bench)
    }

    fn connected(options: &str, connack: &str, step: usize) -> Self {
        let mut trial = Self::booted(step);
        trial.command(&format!("{CONNECT} {options}"));
        trial.hears(connack);
        assert_eq!(trial.said(), "@1 ok session_present=0");
        trial
    }

    /// Returns what it sent.
    fn settle(&mut self) -> Vec<u8> {
        while self.0.poll(&mut self.1).is_some_and(|until| until <= self.1.now) {}
        std::mem::take(&mut self.1.sent)
    }

    fn command(&mut self, words: &str) -> Vec<u8> {
        let text = format!("@1 {words}");
        let line = format!("{text} *{:08x}\r\n", crc32fast::hash(text.as_bytes()));
        self.0.input(&mut self.1, line.as_bytes());
        self.settle()
    }

    fn hears(&mut self, packets: &str) -> Vec<u8> {
        self.1.incoming.extend(bytes(packets));
        self.settle()
    }

    fn said(&self) -> &str {
        self.1.console.last().unwrap()
    }
}

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

#[test]
fn pictures_are_jpegs_that_differ_and_are_larger_than_the_ram() {
    let mut trial = Trial::connected("", "20 02 00 00", 1000);
    let pictures = [(); 2].map(|()| {
        let picture = trial.command("picture topic=p qos=0").split_off(7);
        let digest = format!("@1 ok length={} crc={:08x}", picture.len(), crc32fast::hash(&picture));
        assert_eq!(trial.said(), digest);
        picture
    });
    assert!(pictures[0] != pictures[1] && pictures[0].len() > 65_536);

    let strict = zune_jpeg::zune_core::options::DecoderOptions::default().set_strict_mode(true);
    let cursor = zune_jpeg::zune_core::bytestream::ZCursor::new(&pictures[0]);
    let pixels = zune_jpeg::JpegDecoder::new_with_options(cursor, strict).decode().unwrap();
    assert_eq!(pixels.len(), 640 * 480 * 3);
    // The disc is the brightest; a wrong difference anywhere would have shifted all that follows.
    let mean = |row: &[u8]| row.iter().map(|&level| usize::from(level)).sum::<usize>() / row.len();
    let last = mean(&pixels[pixels.len() - 24..]);
    assert!(last.abs_diff(156) < 12 || last.abs_diff(238) < 12, "{last}");
}

#[rstest]
fn a_resumed_session_resends_in_order_with_dup_and_without_aliases(#[values(1, 4096)] step: usize) {
    let mut trial = Trial::connected("mqtt=5", "20 06 00 00 03 22 0001", step);
    trial.command("publish topic=a qos=2 p.topic_alias=1");
    assert_eq!(
        trial.command("publish topic= qos=1 payload=%x2 p.topic_alias=1"),
        bytes("32 0a 0000 0002 03230001 7878")
    );
    trial.command("publish topic=b qos=2");
    assert_eq!(trial.hears("50 02 0003"), bytes("62 02 0003"));
    trial.command(&format!("{CONNECT} mqtt=5"));
    let resent = "3c 06 000161 0001 00  3a 08 000161 0002 00 7878  62 02 0003";
    assert_eq!(trial.hears("20 03 01 00 00"), bytes(resent));
}

#[test]
fn identifiers_wrap_past_zero_and_past_one_in_flight() {
    let mut trial = Trial::connected("", "20 02 00 00", 4096);
    trial.command("publish topic=a qos=1");
    let mut sent = trial.command("publish topic=a qos=1 count=65535");
    for expected in (2..=u16::MAX).chain([2]) {
        assert_eq!(sent[5..], expected.to_be_bytes());
        trial.1.incoming.extend([0x40, 2, sent[5], sent[6]]);
        sent = trial.settle();
    }
    assert_eq!((sent.len(), trial.said()), (0, "@1 ok"));
}

#[test]
fn a_full_outbox_is_reported_and_the_session_can_still_be_resumed() {
    let mut trial = Trial::connected("", "20 02 00 00", 4096);
    let sent = (0..200).filter(|_| !trial.command("publish topic=a qos=1").is_empty()).count();
    assert_eq!((sent, trial.said()), (121, "@1 error kind=memory"));
    trial.command(CONNECT);
    assert_eq!(trial.hears("20 02 01 00").len(), 7 * sent);
}

#[test]
fn a_header_beyond_the_memory_is_an_overflow() {
    let mut trial = Trial::connected("", "20 02 00 00", 4096);
    trial.hears("30 81 80 04 ffff 61");
    assert!(trial.1.console.iter().any(|line| line.starts_with("@0 overflow")) && !trial.1.is_open);
}

#[rstest]
#[case::wrong_checksum("@1 hello *00000000\n")]
#[case::no_checksum("@1 hello\n")]
#[case::too_long(&format!("@1 hello a={} *00000000\n", "x".repeat(5000)))]
fn a_damaged_command_is_not_run(#[case] line: &str) {
    let mut trial = Trial::booted(1);
    trial.0.input(&mut trial.1, line.as_bytes());
    assert_eq!(trial.1.console, ["@0 ready", "@0 garbled"]);
}

#[test]
fn the_wait_before_a_reconnect_doubles_up_to_a_limit() {
    let mut trial = Trial::booted(4096);
    trial.command("app host=h port=1 client_id=c keepalive=10 prefix=p");
    for nominal in [250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000] {
        trial.hears("20 02 00 03");
        let refused = trial.1.now;
        while !trial.1.is_open {
            trial.1.now = trial.0.poll(&mut trial.1).unwrap().max(trial.1.now);
        }
        assert!((nominal * 3 / 4..nominal * 5 / 4 + 500).contains(&(trial.1.now - refused)));
    }
}

fn packets() -> impl Strategy<Value = Vec<u8>> {
    let body = prop::collection::vec(prop_oneof![4 => 0..4u8, 1 => any::<u8>()], 0..12);
    let first =
        prop::sample::select(&[0x30, 0x32, 0x34, 0x40, 0x50, 0x62, 0x70, 0x90, 0xb0, 0xd0, 0xe0, 0xf0][..]);
    let packet = (first, body).prop_map(|(first, body)| [vec![first, body.len() as u8], body].concat());
    prop::collection::vec(packet, 1..4).prop_map(|packets| packets.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn how_the_bytes_are_split_changes_nothing(packets in packets(), v5: bool) {
        let (options, connack) = if v5 { ("mqtt=5", "20 03 00 00 00") } else { ("", "20 02 00 00") };
        let [split, whole] = [1, 4096].map(|step| {
            let mut trial = Trial::connected(options, connack, step);
            trial.command("publish topic=a qos=1");
            trial.command("subscribe filter=a qos=1");
            trial.hears(&hex::encode(&packets));
            (trial.1.console, trial.1.is_open)
        });
        prop_assert_eq!(split, whole);
    }
}
