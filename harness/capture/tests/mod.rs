//! Made-up captures of one conversation, spoiled in each way that a network or a capture can.

mod containers;
mod gaps;
mod layers;
mod mutation;
mod scenarios;
mod tls;

use std::time::Duration;

use etherparse::{PacketBuilder, TcpHeader};
use pcap_file::DataLink;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriter};
use rstest::rstest;

use super::*;
use crate::model::{CaseResult, Extent, Verdict};
use crate::wire::Kind;

const CONNECT: &[u8] = b"\x10\x0f\0\x04MQTT\x04\x02\0\x3c\0\x03cam";
const CONNACK: &[u8] = b"\x20\x02\0\0";
const PUBLISH: &[u8] = b"\x32\x09\0\x03a/b\0\x01ok";
const PUBACK: &[u8] = b"\x40\x02\0\x01";
const DISCONNECT: &[u8] = b"\xe0\0";
const WILDCARD: &[u8] = b"\x30\x05\0\x03a/#";
/// The client's and the broker's, by turns. The second PUBLISH reuses the id, which is a fault if the first PUBACK
/// is overlooked.
const TURNS: [&[u8]; 7] = [CONNECT, CONNACK, PUBLISH, PUBACK, PUBLISH, PUBACK, DISCONNECT];
const PACKETS: &str = "CONNECT CONNACK PUBLISH PUBACK PUBLISH PUBACK DISCONNECT";
const CLIENT: usize = 0;
const SERVER: usize = 1;

#[derive(Clone)]
struct Piece {
    header: TcpHeader,
    payload: Vec<u8>,
}

struct Wire {
    ports: [u16; 2],
    next: [u32; 2],
    pieces: Vec<Piece>,
}

impl Wire {
    /// The client's sequence numbers wrap within its CONNECT.
    fn open(ports: [u16; 2]) -> Self {
        let mut wire = Self { ports, next: [u32::MAX - 5, 1000], pieces: Vec::new() };
        wire.signal(CLIENT, |header| (header.syn, header.ack) = (true, false));
        wire.signal(SERVER, |header| header.syn = true);
        wire
    }

    fn send(&mut self, from: usize, payload: &[u8]) -> &mut Self {
        let mut header = TcpHeader::new(self.ports[from], self.ports[1 - from], self.next[from], 1000);
        (header.ack, header.acknowledgment_number) = (true, self.next[1 - from]);
        self.next[from] = self.next[from].wrapping_add(payload.len() as u32);
        self.pieces.push(Piece { header, payload: payload.into() });
        self
    }

    fn signal(&mut self, from: usize, set: impl FnOnce(&mut TcpHeader)) {
        set(&mut self.send(from, b"").pieces.last_mut().unwrap().header);
        self.next[from] = self.next[from].wrapping_add(1);
    }

    fn close(&mut self) -> Vec<Piece> {
        self.signal(CLIENT, |header| header.fin = true);
        self.signal(SERVER, |header| header.fin = true);
        self.pieces.clone()
    }
}

/// What each side writes, in order.
type Writes = Vec<(usize, Vec<u8>)>;

fn by_turns(packets: &[&[u8]]) -> Writes {
    packets.iter().enumerate().map(|(turn, packet)| (turn % 2, packet.to_vec())).collect()
}

fn segments(port: u16, segment_size: usize, writes: &Writes) -> Vec<Piece> {
    let mut wire = Wire::open([50_000, port]);
    for (from, bytes) in writes {
        bytes.chunks(segment_size).for_each(|chunk| _ = wire.send(*from, chunk));
    }
    wire.close()
}

fn conversation(port: u16, segment_size: usize) -> Vec<Piece> {
    segments(port, segment_size, &by_turns(&TURNS))
}

fn without(pieces: &[Piece], lost: usize) -> Vec<Piece> {
    [&pieces[..lost], &pieces[lost + 1..]].concat()
}

/// The noise of a picture, at QoS 0.
fn picture(size: usize, seed: u64) -> Vec<u8> {
    let mut packet = vec![0x30];
    crate::wire::put_varint(&mut packet, size as u32 + 5, 1);
    packet.extend(b"\0\x03a/p");
    let mut random = fastrand::Rng::with_seed(seed);
    packet.extend(std::iter::repeat_with(|| random.u8(..)).take(size));
    packet
}

fn pcap(pieces: &[Piece], link: DataLink, link_header: &[u8], v6: bool, snap: usize) -> Vec<u8> {
    let mut writer =
        PcapWriter::with_header(Vec::new(), PcapHeader { datalink: link, ..PcapHeader::default() }).unwrap();
    for (index, Piece { header, payload }) in pieces.iter().enumerate() {
        let ip = if v6 {
            PacketBuilder::ipv6([1; 16], [1; 16], 64)
        } else {
            PacketBuilder::ipv4([127, 0, 0, 1], [127, 0, 0, 1], 64)
        };
        let mut frame = link_header.to_vec();
        ip.tcp_header(header.clone()).write(&mut frame, payload).unwrap();
        let at = Duration::from_millis(index as u64);
        writer
            .write_packet(&PcapPacket::new(at, frame.len() as u32, &frame[..frame.len().min(snap)]).unwrap())
            .unwrap();
    }
    writer.into_inner()
}

fn raw(pieces: &[Piece]) -> Vec<u8> {
    pcap(pieces, DataLink::RAW, &[], false, usize::MAX)
}

struct CheckedCapture {
    packets: String,
    cases: Vec<CaseResult>,
    notes: String,
    extent: Extent,
}

impl CheckedCapture {
    fn of(file: &[u8]) -> Self {
        Self::with_secrets(file, "")
    }

    fn with_secrets(file: &[u8], keylog: &str) -> Self {
        let (mut packets, mut cases) = (Vec::new(), Vec::new());
        let viewer = &mut |_, _, observation: Observation| {
            if let Observation::Packet { frame, .. } = observation {
                packets.push(Kind::of_first_byte(frame[0]).to_string());
            }
        };
        let mut settings = Settings { ports: vec![1883], ..Settings::default() };
        settings.secrets.add(keylog);
        let Summary { extent, notes } =
            check(open(file).unwrap(), settings, viewer, &mut |case| cases.push(case));
        Self { packets: packets.join(" "), cases, notes: notes.join("\n"), extent }
    }

    /// The symptoms of both sides.
    fn faults(&self) -> Vec<String> {
        self.cases.iter().flat_map(|case| &case.findings).map(|finding| finding.symptom.to_string()).collect()
    }

    fn omissions(&self) -> String {
        itertools::join(self.extent.omissions.iter().map(|omission| &omission.why), "; ")
    }

    fn verdicts(&self) -> Vec<Verdict> {
        self.cases.iter().map(|case| case.verdict).collect()
    }

    fn reason(&self) -> &str {
        self.cases[0].reason.as_deref().unwrap_or_default()
    }

    #[track_caller]
    fn assert_whole(&self) {
        assert_eq!(
            (&*self.packets, self.verdicts(), &*self.omissions(), &*self.notes),
            (PACKETS, vec![Verdict::Pass; 2], "", "")
        );
        assert_eq!((self.extent.packets, self.extent.packets_without_history), (7, 0));
    }
}

#[rstest]
#[case::ethernet(DataLink::ETHERNET, "000000000000 000000000000 TYPE")]
#[case::two_vlans(DataLink::ETHERNET, "000000000000 000000000000 88a8 0001 8100 0002 TYPE")]
#[case::cooked_v1(DataLink::LINUX_SLL, "0000 0304 0006 0000000000000000 TYPE")]
#[case::cooked_v2(DataLink::LINUX_SLL2, "TYPE 0000 00000001 0304 00 06 0000000000000000")]
#[case::ppp(DataLink::PPP, "ff03 0021")]
#[case::wifi(DataLink::IEEE802_11, "0801 0000 000000000000 000000000000 000000000000 0000 aaaa03000000 TYPE")]
#[case::radiotap(
    DataLink::IEEE802_11_RADIOTAP,
    "00000800 00000000 8801 0000 000000000000 000000000000 000000000000 0000 0000 aaaa03000000 TYPE"
)]
#[case::raw(DataLink::RAW, "")]
#[case::bsd_loopback(DataLink::NULL, "02000000")]
#[case::openbsd_loopback(DataLink::LOOP, "00000002")]
fn every_link_type_is_read_on_any_port(
    #[case] link: DataLink,
    #[case] header: &str,
    #[values(false, true)] v6: bool,
) {
    let header =
        hex::decode(header.replace("TYPE", if v6 { "86dd" } else { "0800" }).replace(' ', "")).unwrap();
    CheckedCapture::of(&pcap(&conversation(61_000, 100), link, &header, v6, usize::MAX)).assert_whole();
}

#[test]
fn reordered_repeated_and_overlapping_segments_change_nothing() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut pieces = conversation(1883, random.usize(1..6));
        pieces.extend(conversation(1883, random.usize(1..20)).into_iter().skip(1).filter(|_| random.bool()));
        random.shuffle(&mut pieces[1..]);
        CheckedCapture::of(&raw(&pieces)).assert_whole();
    }
}

#[test]
fn a_missing_handshake_or_fin_loses_nothing() {
    let pieces = conversation(61_000, 100);
    CheckedCapture::of(&raw(&pieces[2..])).assert_whole();
    CheckedCapture::of(&raw(&[&pieces[..pieces.len() - 2], &pieces[pieces.len() - 1..]].concat()))
        .assert_whole();
}

#[test]
fn a_file_cut_off_anywhere_is_never_blamed_on_a_peer() {
    let file = raw(&conversation(1883, 7));
    for length in 24..file.len() {
        assert!(
            CheckedCapture::of(&file[..length]).verdicts().iter().all(|&verdict| verdict <= Verdict::Pass),
            "{length}"
        );
    }
    assert!(CheckedCapture::of(&file[..file.len() - 1]).omissions().contains("cut off"));
}

#[test]
fn other_protocols_make_no_case() {
    let checked = CheckedCapture::of(&raw(&Wire::open([1883, 22]).send(SERVER, b"SSH-2.0\r\n").close()));
    assert_eq!((checked.verdicts(), &*checked.notes), (vec![], ""));
}

#[test]
fn a_fault_is_charged_to_its_sender_with_its_bytes() {
    let pieces =
        Wire::open([50_000, 1883]).send(CLIENT, CONNECT).send(SERVER, CONNACK).send(CLIENT, WILDCARD).close();
    let checked = CheckedCapture::of(&raw(&pieces));
    assert_eq!(checked.verdicts(), [Verdict::Pass, Verdict::Fail]);
    let client = &checked.cases[1];
    let evidence = client.findings[0].evidence.as_ref().unwrap();
    assert_eq!(
        (&*client.id, evidence.event, evidence.bytes.clone()),
        ("connection-1/device@3.1.1", 3, Some(2..7))
    );
}

#[rstest]
#[case::before_it_heard(4 + 3, Verdict::Pass)]
#[case::after_it_heard(0, Verdict::Fail)]
fn a_limit_binds_a_client_once_the_connack_has_reached_it(#[case] unheard: u32, #[case] verdict: Verdict) {
    let mut wire = Wire::open([50_000, 1883]);
    wire.send(CLIENT, b"\x10\x0e\0\x04MQTT\x05\x02\0\0\0\0\x01c").send(SERVER, b"\x20\x05\0\0\x02\x24\0");
    wire.send(CLIENT, b"\x32\x06\0\x01t\0\x01\0").pieces[4].header.acknowledgment_number -= unheard;
    assert_eq!(CheckedCapture::of(&raw(&wire.close())).verdicts(), [Verdict::Pass, verdict]);
}

#[test]
fn a_reused_port_is_a_new_connection() {
    let first = conversation(1883, 100);
    let mut second = first.clone();
    for Piece { header, .. } in &mut second {
        header.sequence_number = header.sequence_number.wrapping_add(9999);
        header.acknowledgment_number = header.acknowledgment_number.wrapping_add(9999);
    }
    assert_eq!(CheckedCapture::of(&raw(&[&first[..6], &second].concat())).verdicts(), [Verdict::Pass; 4]);
}

#[test]
fn many_connections_share_cases_and_lose_no_fault() {
    let connection = |port, last| {
        Wire::open([port, 1883]).send(CLIENT, CONNECT).send(SERVER, CONNACK).send(CLIENT, last).close()
    };
    let clean = (2000..2600).flat_map(|port| connection(port, DISCONNECT));
    let faulty = (3000..3600).flat_map(|port| connection(port, b"\xe1\0"));
    let checked = CheckedCapture::of(&raw(&clean.chain(faulty).collect::<Vec<_>>()));
    assert_eq!(checked.cases.len(), 2 * (500 + 500 + 1));
    let rest = checked.cases.last().unwrap();
    assert_eq!(
        (&*rest.id, rest.verdict, rest.measurements["connections"]),
        ("other-connections/device@3.1.1", Verdict::Fail, 200.0)
    );
    assert_eq!(rest.measurements["sent_packets"], 400.0);
}

#[test]
fn a_statement_that_only_a_late_connection_keeps_is_counted() {
    let connection = |port, last: &[u8]| {
        Wire::open([port, 1883]).send(CLIENT, CONNECT).send(SERVER, CONNACK).send(CLIENT, last).close()
    };
    let statements = |last: &[u8]| {
        let alike = (2000..2600).flat_map(|port| connection(port, DISCONNECT));
        let pieces: Vec<_> = alike.chain(connection(3000, last)).collect();
        CheckedCapture::of(&raw(&pieces)).cases.pop().unwrap().monitored.len()
    };
    assert!(statements(b"\x30\x03\0\x01a\xe0\0") > statements(DISCONNECT));
}

#[test]
fn reading_ahead_changes_no_case() {
    let file = raw(&(2000..2300).flat_map(|port| conversation(port, 100)).collect::<Vec<_>>());
    let cases = |is_stored| {
        let (settings, mut cases) = (Settings { is_stored, ..Settings::default() }, Vec::new());
        check(open(&file[..]).unwrap(), settings, &mut |_, _, _| {}, &mut |case| cases.push(case));
        assert_eq!(cases.len(), 600);
        serde_json::to_string(&cases).unwrap()
    };
    assert!(cases(true) == cases(false));
}

#[test]
fn a_packet_too_large_to_hold_is_not_blamed() {
    let pieces = Wire::open([50_000, 1883])
        .send(CLIENT, CONNECT)
        .send(SERVER, CONNACK)
        .send(CLIENT, b"\x30\xff\xff\xff\x7f")
        .close();
    let checked = CheckedCapture::of(&raw(&pieces));
    assert_eq!(checked.verdicts(), [Verdict::Pass; 2]);
    assert!(checked.reason().contains("the limit is"));
}
