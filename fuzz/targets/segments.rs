//! Any pieces of a faultless conversation, in any order: reassembly must blame nobody.
#![no_main]

mod made_up;

use etherparse::{PacketBuilder, TcpHeader};
use pcap_file::DataLink;

/// The client's and the broker's, by turns.
const PACKETS: [&[u8]; 9] = [
    b"\x10\x0f\0\x04MQTT\x04\x02\0\x3c\0\x03cam",
    b"\x20\x02\0\0",
    b"\x34\x09\0\x03a/b\0\x01ok",
    b"\x50\x02\0\x01",
    b"\x62\x02\0\x01",
    b"\x70\x02\0\x01",
    b"\x32\x09\0\x03a/b\0\x01no",
    b"\x40\x02\0\x01",
    b"\xe0\0",
];
const PORTS: [u16; 2] = [50_000, 1883];
const FIRST: [u32; 2] = [u32::MAX - 20, 7];

libfuzzer_sys::fuzz_target!(|picks: &[u8]| {
    let frame = |pick: &[u8; 3]| {
        let (tcp, payload) = segment(pick.map(usize::from));
        let mut frame = Vec::new();
        PacketBuilder::ipv4([127, 0, 0, 1], [127, 0, 0, 1], 64)
            .tcp_header(tcp)
            .write(&mut frame, payload)
            .unwrap();
        frame
    };
    for case in made_up::check(&made_up::pcap(DataLink::RAW, picks.as_chunks().0.iter().map(frame)), "") {
        assert!(case.findings.is_empty(), "{:?}", case.findings);
    }
});

/// A stretch of one packet, or one side's SYN, FIN or reset.
fn segment([choice, start, length]: [usize; 3]) -> (TcpHeader, &'static [u8]) {
    let choice = choice % (PACKETS.len() + 6);
    let from = choice % 2;
    let sent = |side: usize, turns: usize| {
        let bytes: usize = PACKETS[..turns].iter().skip(side).step_by(2).map(|packet| packet.len()).sum();
        FIRST[side].wrapping_add(bytes as u32)
    };
    let signal = choice.checked_sub(PACKETS.len()).map(|signal| signal / 2);
    let turn = if signal == Some(0) { 0 } else { choice.min(PACKETS.len()) };
    let mut tcp = TcpHeader::new(PORTS[from], PORTS[1 - from], sent(from, turn), 1000);
    (tcp.ack, tcp.acknowledgment_number) = (true, sent(1 - from, turn));
    match signal {
        Some(0) => (tcp.syn, tcp.ack, tcp.sequence_number) = (true, from == 1, FIRST[from] - 1),
        Some(1) => tcp.fin = true,
        Some(_) => tcp.rst = true,
        None => {
            let start = start % PACKETS[turn].len();
            tcp.sequence_number = tcp.sequence_number.wrapping_add(start as u32);
            return (tcp, &PACKETS[turn][start..PACKETS[turn].len().min(start + length)]);
        }
    }
    (tcp, b"")
}
