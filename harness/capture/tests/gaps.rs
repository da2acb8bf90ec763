//! Captures that lack part of a connection.

use super::*;

const WILDCARD_FAULT: &str = "wildcard in a topic name";

#[rstest]
fn a_missing_segment_is_said_and_never_blamed(#[values(1, 3, 100)] segment_size: usize) {
    let pieces = conversation(1883, segment_size);
    for lost in (0..pieces.len()).filter(|&index| !pieces[index].payload.is_empty()) {
        let checked = CheckedCapture::of(&raw(&without(&pieces, lost)));
        assert_eq!(checked.faults(), [""; 0], "segment {lost}");
        assert!(checked.reason().contains("gap"), "segment {lost}: {}", checked.reason());
        let counted = checked.extent.bytes + checked.extent.omissions.iter().map(|it| it.bytes).sum::<u64>();
        assert_eq!(counted as usize, TURNS.concat().len(), "segment {lost}");
    }
}

/// Twelve pictures and then a fault, all in one write, so that no packet but the first begins a segment.
fn pictures() -> Writes {
    let stream = (0..12).flat_map(|seed| picture(2000 + seed as usize, seed)).chain(WILDCARD.iter().copied());
    [by_turns(&[CONNECT, CONNACK]), vec![(CLIENT, stream.collect())]].concat()
}

#[test]
fn a_fault_after_a_gap_is_found_and_a_picture_is_never_taken_for_packets() {
    let pieces = segments(1883, 1400, &pictures());
    for lost in 2..pieces.len() - 6 {
        let checked = CheckedCapture::of(&raw(&without(&pieces, lost)));
        assert_eq!(checked.faults(), [WILDCARD_FAULT], "segment {lost}");
        // A segment touches two pictures at most.
        assert!((13..15).contains(&checked.extent.packets), "segment {lost}: {}", checked.packets);
    }
}

#[rstest]
fn a_connection_joined_anywhere_is_judged(#[values(1883, 61_000)] port: u16) {
    let pieces = segments(port, 1400, &pictures());
    for first in 4..pieces.len() - 6 {
        let checked = CheckedCapture::of(&raw(&pieces[first..]));
        assert_eq!(checked.faults(), [WILDCARD_FAULT], "from segment {first}");
        assert!(checked.reason().contains("begins after its CONNECT"));
        assert_eq!(checked.extent.packets, checked.extent.packets_without_history);
    }
}

#[test]
fn a_payload_made_of_packets_blames_nobody() {
    let inner = [PUBLISH, PUBACK, PUBLISH, b"\xff\xff\xff\xff\xff and so on"].concat();
    let outer = [&[0x30, 5 + inner.len() as u8][..], b"\0\x03a/b", &inner].concat();
    let mut wire = Wire::open([50_000, 1883]);
    let pieces = wire.send(CLIENT, &outer[7..]).send(CLIENT, PUBLISH).close();
    assert_eq!(CheckedCapture::of(&raw(&pieces[2..])).faults(), [""; 0]);
}

const PUBLISH_5: &[u8] = b"\x32\x0a\0\x03a/b\0\x01\0ok";
const PUBACK_5: &[u8] = b"\x40\x03\0\x01\x10";

#[rstest]
#[case::v311(&[PUBLISH, PUBACK], "3.1.1", &[])]
#[case::v5(&[PUBLISH_5, PUBACK_5], "5", &[])]
#[case::v5_by_its_properties(&[PUBLISH_5, PUBACK], "5", &[])]
#[case::too_little_to_tell(&[PUBLISH, PUBACK, PUBLISH, PUBACK_5], "3.1.1", &[])]
#[case::enough_to_tell(
    &[PUBLISH, PUBACK, PUBLISH, PUBACK, PUBLISH, PUBACK, PUBLISH, PUBACK_5], "3.1.1", &["malformed packet"]
)]
#[case::faulty_in_both(&[&b"\x32\x09\0\x03a/b\0\0ok"[..]], "3.1.1", &["packet id 0 or none"])]
fn the_version_of_a_joined_connection_is_inferred(
    #[case] packets: &[&[u8]],
    #[case] version: &str,
    #[case] faults: &[&str],
) {
    let checked = CheckedCapture::of(&raw(&segments(1883, 100, &by_turns(packets))[2..]));
    assert_eq!(checked.faults(), faults);
    assert_eq!(checked.cases[0].mqtt.as_str(), version);
}

#[test]
fn the_client_of_a_joined_connection_is_known_by_what_it_sends() {
    let pieces = Wire::open([2000, 61_000]).send(CLIENT, b"\xc0\0").send(CLIENT, WILDCARD).close();
    assert_eq!(CheckedCapture::of(&raw(&pieces[2..])).verdicts(), [Verdict::Skipped, Verdict::Fail]);
}

#[rstest]
#[case::client(50_000, "CONNECT PUBLISH PUBLISH DISCONNECT")]
#[case::broker(1883, "CONNACK PUBACK PUBACK")]
fn one_direction_alone_is_judged(#[case] port: u16, #[case] packets: &str) {
    let mut pieces = conversation(1883, 100);
    pieces.retain(|piece| piece.header.source_port == port);
    let checked = CheckedCapture::of(&raw(&pieces));
    assert_eq!((&*checked.packets, checked.faults()), (packets, vec![]));
    assert_eq!(checked.omissions(), "the capture holds one direction only");
}

#[test]
fn what_a_snap_length_leaves_whole_is_judged() {
    let writes = by_turns(&[CONNECT, CONNACK, &picture(5000, 1), b"\xd0\0", WILDCARD]);
    let checked = CheckedCapture::of(&pcap(&segments(1883, 1400, &writes), DataLink::RAW, &[], false, 96));
    assert_eq!(
        (&*checked.packets, checked.faults()),
        ("CONNECT CONNACK PINGRESP PUBLISH", vec![WILDCARD_FAULT.into()])
    );
    assert!(checked.reason().contains("snap length"));
    assert_eq!(checked.extent.omissions[0].bytes, 5008);
}

#[test]
fn a_snap_length_that_cuts_the_headers_is_named() {
    let checked = CheckedCapture::of(&pcap(&conversation(1883, 100), DataLink::RAW, &[], false, 30));
    assert_eq!(checked.omissions(), "the snap length cuts the TCP header of 11 frames");
}

#[test]
fn noise_on_another_port_makes_no_case() {
    for seed in 0..20 {
        let pieces = segments(61_000, 1400, &by_turns(&[&picture(20_000, seed)[9..]]));
        assert_eq!(CheckedCapture::of(&raw(&pieces[2..])).verdicts(), []);
    }
}
