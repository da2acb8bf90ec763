use bytes::Bytes;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;

use super::*;

fn frame(spaced: &str) -> Bytes {
    hex::decode(spaced.replace(' ', "")).unwrap().into()
}

fn build(kind: Kind, version: Version, fields: &[(&str, Value)]) -> Bytes {
    let mut packet = Packet::new(kind, version);
    fields.iter().for_each(|(name, value)| packet.set(name, value, version).unwrap());
    packet.encode()
}

#[rstest]
#[case(Version::V311, "30 07 0003 612f62 6f6b", r#"PUBLISH topic="a/b" qos=0 payload="ok""#)]
#[case(Version::V311, "c0 00", "PINGREQ")]
#[case(
    Version::V311,
    "10 0f 0006 4d5149736470 03 02 003c 0001 61",
    r#"CONNECT client_id="a" clean keepalive=60"#
)]
#[case(Version::V311, "82 06 0007 0001 23 01", r##"SUBSCRIBE id=7 filter="#" qos=1"##)]
#[case(
    Version::V5,
    "3b 0b 0001 61 0102 03 230005 6f6b",
    r#"PUBLISH topic="a" qos=1 retain dup id=258 payload="ok""#
)]
#[case(Version::V5, "20 02 00 01", "CONNACK code=0x01")]
#[case(Version::V5, "40 03 0001 10", "PUBACK id=1 code=0x10")]
#[case(Version::V5, "b0 05 0001 00 00 11", "UNSUBACK id=1 codes=[0, 17]")]
#[case(Version::V5, "f0 06 18 04 15 0001 6d", "AUTH code=0x18")]
fn one_literal_is_both_read_and_written(#[case] version: Version, #[case] hex: &str, #[case] shown: &str) {
    let decoded = decode(&frame(hex), version);
    assert_eq!(decoded.flaw, None);
    assert_eq!(decoded.packet.to_string(), shown);
    assert_eq!(decoded.packet.encode(), frame(hex));
}

#[rstest]
#[case(0, "00")]
#[case(127, "7f")]
#[case(128, "80 01")]
#[case(16_383, "ff 7f")]
#[case(16_384, "80 80 01")]
#[case(MAX_REMAINING_LENGTH, "ff ff ff 7f")]
fn lengths_change_size_at_the_boundaries(#[case] length: u32, #[case] hex: &str) {
    let mut bytes = vec![0x30];
    put_varint(&mut bytes, length, 0);
    assert_eq!(bytes[1..], frame(hex));
    assert_eq!(header(&bytes), Ok(Some(Header { size: bytes.len(), remaining: length as usize })));
}

#[test]
fn a_length_stops_at_four_bytes() {
    assert_eq!(header(&frame("30 ff ff ff")), Ok(None));
    assert_eq!(header(&frame("30 ff ff ff ff")), Err(FrameError::EndlessLength));
}

#[rstest]
#[case(Version::V311, "30 03 0005 61", FlawKind::Truncated, 2..5)]
#[case(Version::V311, "32 03 0001 61", FlawKind::Missing, 4..5)]
#[case(Version::V311, "40 03 0001 00", FlawKind::Trailing, 4..5)]
#[case(Version::V5, "30 06 0001 61 02 7e00", FlawKind::UnknownProperty(0x7e), 6..7)]
#[case(Version::V5, "30 05 0001 61", FlawKind::WrongLength { declared: 5, present: 3 }, 1..2)]
fn a_flaw_points_at_its_bytes(
    #[case] version: Version,
    #[case] hex: &str,
    #[case] kind: FlawKind,
    #[case] range: std::ops::Range<usize>,
) {
    let flaw = decode(&frame(hex), version).flaw.unwrap();
    assert_eq!((flaw.kind, flaw.range), (kind, range));
}

#[test]
fn invalid_packets_can_be_built() {
    let topic = ("topic", Value::text("a"));
    assert_eq!(
        build(Kind::Publish, Version::V311, &[topic.clone(), ("qos", 3u8.into())]),
        frame("36 05 0001 61 0001")
    );
    assert_eq!(build(Kind::Publish, Version::V311, &[topic, ("truncate", 1u8.into())]), frame("30 02 0001"));
    assert_eq!(
        build(Kind::Pingreq, Version::V5, &[("length_bytes", 5u8.into())]),
        frame("c0 80 80 80 80 00")
    );
    let twice = Value::map([("session_expiry", Value::List(vec![1u8.into(), 2u8.into()]))]);
    assert_eq!(
        build(Kind::Disconnect, Version::V5, &[("properties", twice)]),
        frame("e0 0c 00 0a 1100000001 1100000002")
    );
}

#[rstest]
#[case("a/#", "a", true)]
#[case("a/+", "a", false)]
#[case("a/+", "a/", true)]
#[case("#", "$SYS/x", false)]
#[case("$SYS/#", "$SYS/x", true)]
#[case("a", "A", false)]
fn filters_match(#[case] filter: &str, #[case] name: &str, #[case] matches: bool) {
    assert_eq!(topic::matches(filter.as_bytes(), name.as_bytes()), matches);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn fields_cover_any_frame_and_a_readable_one_encodes_back(
        first: u8,
        body in prop::collection::vec(prop_oneof![0..4u8, any::<u8>()], 0..24),
        five: bool,
    ) {
        let bytes = Bytes::from([&[first, body.len() as u8], &body[..]].concat());
        let decoded = explain(&bytes, if five { Version::V5 } else { Version::V311 });
        let mut covered = 0;
        for field in decoded.fields.iter().filter(|field| field.depth == 0) {
            prop_assert_eq!(field.range.start, covered);
            covered = field.range.end;
        }
        prop_assert_eq!(covered, bytes.len());
        if decoded.flaw.is_none() && decoded.padded.is_none() {
            prop_assert_eq!(decoded.packet.encode(), bytes);
        }
    }
}
