//! WebSocket, PROXY headers, and the dialects of MQTT.

use flate2::{Compress, Compression, FlushCompress};

use super::*;

const REQUEST: &[u8] = b"GET /mqtt HTTP/1.1\r\nupgrade: WebSocket\r\nSec-WebSocket-Protocol: mqtt\r\n\r\n";
const RESPONSE: &[u8] = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n";

fn frame(first: u8, from: usize, payload: &[u8]) -> Vec<u8> {
    let mask = if from == CLIENT { &[0x37, 0xfa, 0x21, 0x3d][..] } else { &[] };
    let masked = if from == CLIENT { 0x80 } else { 0 };
    let length = match payload.len() {
        short @ ..126 => vec![masked | short as u8],
        long => [&[masked | 126][..], &(long as u16).to_be_bytes()].concat(),
    };
    let payload = payload.iter().enumerate().map(|(index, byte)| byte ^ mask.get(index % 4).unwrap_or(&0));
    [&[first][..], &length, mask].concat().into_iter().chain(payload).collect()
}

fn upgraded(writes: Writes, mut wrap: impl FnMut(usize, &[u8]) -> Vec<u8>) -> Writes {
    let frames = writes.into_iter().map(|(from, bytes)| (from, wrap(from, &bytes)));
    by_turns(&[REQUEST, RESPONSE]).into_iter().chain(frames).collect()
}

pub fn in_websocket(writes: Writes) -> Writes {
    upgraded(writes, |from, bytes| frame(0x82, from, bytes))
}

pub fn in_deflated_websocket(writes: Writes) -> Writes {
    let mut deflaters = [(); 2].map(|()| Compress::new(Compression::fast(), false));
    upgraded(writes, |from, bytes| {
        let mut packed = Vec::with_capacity(bytes.len() + 100);
        deflaters[from].compress_vec(bytes, &mut packed, FlushCompress::Sync).unwrap();
        frame(0xc2, from, &packed[..packed.len() - 4])
    })
}

/// Each packet in two frames, with a ping between them.
fn in_fragments(writes: Writes) -> Writes {
    upgraded(writes, |from, bytes| {
        [frame(0x02, from, &bytes[..1]), frame(0x89, from, b"ping"), frame(0x80, from, &bytes[1..])].concat()
    })
}

#[rstest]
fn websocket_is_read_however_it_is_cut(
    #[values(in_websocket, in_deflated_websocket, in_fragments)] wrap: fn(Writes) -> Writes,
    #[values(1, 5, 1400)] segment_size: usize,
) {
    let checked = CheckedCapture::of(&raw(&segments(80, segment_size, &wrap(by_turns(&TURNS)))));
    checked.assert_whole();
    assert_eq!(checked.cases[0].connections[0].transport, "ws");
}

#[test]
fn a_text_frame_is_its_senders_fault() {
    let writes =
        upgraded(by_turns(&TURNS), |from, bytes| frame(0x82 - u8::from(from == CLIENT), from, bytes));
    let checked = CheckedCapture::of(&raw(&segments(80, 1400, &writes)));
    assert_eq!(checked.verdicts(), [Verdict::Pass, Verdict::Fail]);
    assert_eq!(checked.faults(), ["WebSocket text frame"]);
}

#[test]
fn websocket_goes_on_after_a_gap_and_from_midway() {
    let big = picture(4000, 1);
    let turns = [CONNECT, CONNACK, &big, PUBLISH, PUBACK, PUBLISH, WILDCARD];
    let pieces = segments(80, 1400, &in_websocket(by_turns(&turns)));
    for index in 4..pieces.len() - 3 {
        for spoiled in [without(&pieces, index), pieces[index..].into()] {
            assert_eq!(CheckedCapture::of(&raw(&spoiled)).faults(), ["wildcard in a topic name"], "{index}");
        }
    }
}

#[rstest]
#[case::page(&[&b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"[..], b"HTTP/1.1 200 OK\r\n\r\n"], "")]
#[case::refusal(&[REQUEST, b"HTTP/1.1 403 Forbidden\r\n\r\n"], "ended in the handshake")]
#[case::chat(&[&b"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n"[..], RESPONSE, b"\x81\x02hi"], "")]
fn http_without_mqtt_makes_no_case(#[case] turns: &[&[u8]], #[case] note: &str) {
    let checked = CheckedCapture::of(&raw(&segments(80, 1400, &by_turns(turns))));
    assert_eq!((checked.verdicts(), checked.notes.is_empty()), (vec![], note.is_empty()));
    assert!(checked.notes.contains(note));
}

pub const PROXY_V1: &[u8] = b"PROXY TCP4 192.0.2.7 192.0.2.1 4242 1883\r\n";
pub const PROXY_V2: &[u8] = b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c\xc0\0\x02\x07\xc0\0\x02\x01\x10\x92\x07\x5b";

#[rstest]
fn a_proxy_header_names_the_client(
    #[values(PROXY_V1, PROXY_V2)] header: &[u8],
    #[values(1, 1400)] size: usize,
) {
    for mut writes in [by_turns(&TURNS), in_websocket(by_turns(&TURNS))] {
        writes[0].1.splice(..0, header.iter().copied());
        let checked = CheckedCapture::of(&raw(&segments(1883, size, &writes)));
        checked.assert_whole();
        assert!(checked.cases[0].title.contains("192.0.2.7:4242 by way of"), "{}", checked.cases[0].title);
    }
}

const CONNECT_31: &[u8] = b"\x10\x11\0\x06MQIsdp\x03\x02\0\x3c\0\x03cam";
const SUBSCRIBE: &[u8] = b"\x82\x06\0\x01\0\x01a\0";
const SUBSCRIBE_AGAIN: &[u8] = b"\x8a\x06\0\x01\0\x01a\0";

#[rstest]
#[case::resend_with_dup(&[CONNECT_31, CONNACK, SUBSCRIBE, b"", SUBSCRIBE_AGAIN], &[])]
#[case::unused_byte_of_connack(&[CONNECT_31, b"\x20\x02\x03\0"], &[])]
#[case::flag_without_its_user(&[&b"\x10\x11\0\x06MQIsdp\x03\x82\0\x3c\0\x03cam"[..], CONNACK], &[])]
#[case::shared_rule(&[CONNECT_31, CONNACK, WILDCARD], &["wildcard in a topic name"])]
#[case::shared_rule_with_history(&[CONNECT_31, CONNACK, PUBACK], &["PUBACK for an unknown id"])]
fn legacy_is_judged_by_the_shared_rules(#[case] turns: &[&[u8]], #[case] faults: &[&str]) {
    let checked = CheckedCapture::of(&raw(&segments(1883, 1400, &by_turns(turns))));
    assert_eq!(checked.faults(), faults);
    assert!(checked.reason().contains("MQTT 3.1 is judged only"));
    let credited = checked.cases.iter().flat_map(|case| &case.monitored).map(ToString::to_string);
    assert!(!credited.collect::<Vec<_>>().contains(&"MQTT-2.2.2-1".into()));
}

#[test]
fn a_bridge_is_judged_like_any_client() {
    let mut writes = by_turns(&TURNS);
    writes[0].1[8] |= 0x80;
    CheckedCapture::of(&raw(&segments(1883, 1400, &writes))).assert_whole();
}
