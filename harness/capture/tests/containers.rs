//! The kinds of file that hold a capture.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use pcap_file::pcap::PcapReader;

use super::tls::{Peers, TLS13};
use super::*;

pub fn gzipped(file: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(file).unwrap();
    packed.finish().unwrap()
}

fn frames(pcap: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    PcapReader::new(pcap).unwrap().into_iter().map(|packet| packet.unwrap().data().into())
}

fn numbers(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub fn modified(pcap: &[u8]) -> Vec<u8> {
    let record =
        |frame: Vec<u8>| [numbers(&[0, 0, frame.len() as u32, frame.len() as u32, 1, 0]), frame].concat();
    numbers(&[0xa1b2_cd34, 0x4_0002, 0, 0, 65535, 101])
        .into_iter()
        .chain(frames(pcap).flat_map(record))
        .collect()
}

fn block(kind: u32, head: &[u32], body: &[u8]) -> Vec<u8> {
    let padding = vec![0; body.len().next_multiple_of(4) - body.len()];
    let size = (12 + 4 * head.len() + body.len() + padding.len()) as u32;
    [&numbers(&[kind, size])[..], &numbers(head), body, &padding, &numbers(&[size])].concat()
}

fn secrets(keylog: &str) -> Vec<u8> {
    block(0x0a, &[0x544c_534b, keylog.len() as u32], keylog.as_bytes())
}

fn pcapng(link: u32, keylog: &str, frames: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let head =
        [block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, !0, !0], b""), block(1, &[link, 0], b""), secrets(keylog)];
    let packets = frames.map(|frame| block(6, &[0, 0, 0, frame.len() as u32, frame.len() as u32], &frame));
    head.into_iter().chain(packets).flatten().collect()
}

pub fn with_secrets((writes, keylog): (Writes, String)) -> Vec<u8> {
    pcapng(101, &keylog, frames(&raw(&segments(8883, 1400, &writes))))
}

/// As Wireshark exports layer 7.
pub fn exported(writes: &Writes) -> Vec<u8> {
    let record = |(from, pdu): &(usize, Vec<u8>)| {
        let ports = [50_000_u32, 8883].map(u32::to_be_bytes);
        let tags = [
            (12, *b"mqtt"),
            (20, [127, 0, 0, 1]),
            (21, [127, 0, 0, 1]),
            (25, ports[*from]),
            (26, ports[1 - from]),
        ];
        let tags = tags.into_iter().flat_map(|(tag, value)| [[0, tag, 0, 4], value]);
        tags.flatten().chain([0; 4]).chain(pdu.iter().copied()).collect()
    };
    pcapng(252, "", writes.iter().map(record))
}

#[test]
fn gzip_and_modified_pcap_are_read() {
    let file = raw(&conversation(1883, 100));
    let (start, rest) = file.split_at(100);
    for file in
        [gzipped(&file), [gzipped(start), gzipped(rest)].concat(), modified(&file), gzipped(&modified(&file))]
    {
        CheckedCapture::of(&file).assert_whole();
        assert!(CheckedCapture::of(&file[..file.len() - 12]).omissions().contains("cut off"));
    }
}

#[test]
fn longer_record_headers_are_noticed_under_the_usual_magic() {
    let mut file = modified(&raw(&conversation(1883, 100)));
    file[..4].copy_from_slice(&0xa1b2_c3d4_u32.to_le_bytes());
    CheckedCapture::of(&file).assert_whole();
}

#[test]
fn another_compression_is_refused_with_the_way_round() {
    assert!(open(&b"\x28\xb5\x2f\xfd"[..]).err().unwrap().to_string().contains("zstdcat FILE"));
}

#[test]
fn secrets_in_the_file_are_used_wherever_they_stand() {
    let (writes, keylog) = Peers::new(TLS13).encrypt(&by_turns(&TURNS));
    CheckedCapture::of(&with_secrets((writes.clone(), keylog.clone()))).assert_whole();

    let late = [with_secrets((writes, String::new())), secrets(&keylog)].concat();
    let (mut settings, again) = (Settings::default(), late.clone());
    settings.secrets.as_last_resort(move |log| open(&again[..]).unwrap().read_secrets(log));
    assert_eq!(check(open(&late[..]).unwrap(), settings, &mut |_, _, _| {}, &mut drop).extent.packets, 7);
}

#[test]
fn an_exported_packet_counts_once_though_its_start_is_exported_twice() {
    let mut writes = by_turns(&TURNS);
    CheckedCapture::of(&exported(&writes)).assert_whole();
    writes.insert(2, (CLIENT, PUBLISH[..6].into()));
    CheckedCapture::of(&exported(&writes)).assert_whole();

    writes[2].1 = picture(100, 1)[..20].into();
    let checked = CheckedCapture::of(&exported(&writes));
    assert_eq!((&*checked.packets, checked.faults()), (PACKETS, vec![]));
    assert!(checked.reason().contains("gap"));
}
