//! Frames from both sides of a connection, through the decoder, the encoder and the monitor.
#![no_main]

use bytes::Bytes;
use mqtt_hil::spec::monitor::Monitor;
use mqtt_hil::wire::{self, Packet, Side, Version};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, mut rest)) = input.split_first() else { return };
    let version = Version::ALL[usize::from(choice & 1)];
    let mut monitor = Monitor::new(version);
    if choice & 2 == 0 {
        monitor.packet(Side::Client, &Packet::new(wire::Kind::Connect, version).encode(), &mut drop);
    }
    // Each frame follows one byte that holds its sender and its size.
    while let [head, tail @ ..] = rest {
        let from = if head & 0x80 == 0 { Side::Client } else { Side::Server };
        let frame;
        (frame, rest) = tail.split_at(tail.len().min(usize::from(head & 0x7f)));
        let frame = Bytes::copy_from_slice(frame);
        read(&frame, monitor.version());
        let sink = &mut |violation: mqtt_hil::spec::monitor::Violation| {
            assert!(violation.by == from && !violation.rules.is_empty());
            assert!(violation.bytes.is_none_or(|range| range.start <= range.end && range.end <= frame.len()));
            assert!(!violation.seen.contains(char::is_control));
        };
        match wire::header(&frame) {
            Ok(Some(header)) if header.frame_size() <= frame.len() => {
                monitor.packet(from, &frame.slice(..header.frame_size()), sink);
            }
            Ok(_) => monitor.closed(from, &frame, sink),
            Err(_) => monitor.lost_framing(from, &frame, sink),
        }
    }
});

fn read(frame: &Bytes, version: Version) {
    let decoded = wire::explain(frame, version);
    let mut outer = decoded.fields.iter().filter(|field| field.depth == 0);
    let covered = outer.try_fold(0, |at, field| (field.range.start == at).then_some(field.range.end));
    assert_eq!(covered, Some(frame.len()));
    assert!(!decoded.packet.to_string().contains(char::is_control));
    if decoded.flaw.is_none() && decoded.padded.is_none() {
        assert_eq!(decoded.packet.encode(), frame);
    }
}
