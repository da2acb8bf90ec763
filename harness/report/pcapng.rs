//! The capture: each case's redacted plaintext, wrapped in made-up TCP so that Wireshark reads it as MQTT.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use etherparse::{PacketBuilder, TcpHeader, TcpOptionElement};
use itertools::Itertools;
use pcap_file::DataLink;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::{EnhancedPacketBlock, EnhancedPacketOption};
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionBlock;
use pcap_file::pcapng::blocks::opt_common::CommonOption;

use crate::analysis::account::Scene;
use crate::model::text::{counted, printable};
use crate::model::{CaseResult, Closing, Happening};
use crate::wire::Side;

pub const FILE: &str = "capture.pcapng";

/// An address reserved for documentation, and the port on which Wireshark expects MQTT.
const SERVER: ([u8; 4], u16) = ([192, 0, 2, 1], 1883);
const CLIENT_PORT: u16 = 49152;
const SEGMENT: usize = 60_000;
/// The bytes that make a case heavy, and those that all such cases may have together.
const HEAVY_CASE: usize = 64 << 10;
const HEAVY_CASES: usize = 256 << 20;

fn begin<W: Write>(out: W) -> io::Result<PcapNgWriter<W>> {
    let mut writer = PcapNgWriter::new(out).map_err(io::Error::other)?;
    writer.write_pcapng_block(InterfaceDescriptionBlock::new(DataLink::RAW, 0)).map_err(io::Error::other)?;
    Ok(writer)
}

/// What each of our captures begins with.
pub fn header() -> io::Result<Vec<u8>> {
    Ok(begin(Vec::new())?.into_inner())
}

pub struct Capture {
    writer: PcapNgWriter<BufWriter<File>>,
    connections: u32,
    scratch: Vec<u8>,
    heavy_bytes: usize,
    left_out: usize,
}

struct Stream {
    /// Each connection has an address of its own, in 10.0.0.0/8.
    client: [u8; 4],
    /// The next sequence number of the client and of the server; none before the handshake.
    next: Option<[u32; 2]>,
}

#[derive(Clone, Copy)]
enum Segment<'a> {
    Syn,
    Data(&'a [u8]),
    Close(Closing),
}

impl Capture {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut writer = begin(BufWriter::with_capacity(1 << 16, File::create(path)?))?;
        writer.get_mut().flush()?;
        Ok(Self { writer, connections: 0, scratch: Vec::new(), heavy_bytes: 0, left_out: 0 })
    }

    /// For the report, if it lacks any case.
    pub fn note(&self) -> Option<String> {
        let (limit, cases) = (HEAVY_CASES >> 20, counted(self.left_out, "case"));
        (self.left_out > 0)
            .then(|| format!("to stay near {limit} MiB, {FILE} leaves out {cases} with much traffic"))
    }

    pub fn add(&mut self, case: &CaseResult) -> io::Result<()> {
        match case.weight() {
            ..=HEAVY_CASE => {}
            weight if self.heavy_bytes + weight <= HEAVY_CASES => self.heavy_bytes += weight,
            _ => {
                self.left_out += 1;
                return Ok(());
            }
        }
        let began = Duration::from_micros(case.started.as_microsecond().max(0) as u64);
        let mut streams = Vec::new();
        for _ in &case.connections {
            self.connections += 1;
            let [_, b, c, d] = self.connections.to_be_bytes();
            streams.push(Stream { client: [10, b, c, d], next: None });
        }
        for (index, event) in case.timeline.iter().enumerate() {
            let (Happening::Open { connection }
            | Happening::Packet { connection, .. }
            | Happening::Fragment { connection, .. }
            | Happening::Close { connection, .. }) = event.what
            else {
                continue;
            };
            let Some(stream) = streams.get_mut(connection) else { continue };
            let at = began + Duration::from_micros(event.at_us);
            if stream.next.is_none() {
                let link = &case.connections[connection];
                let name =
                    format!("{} ({}), {} over {}", case.id, case.verdict.as_str(), link.name, link.transport);
                self.send(stream, Side::Client, Segment::Syn, at, &name)?;
                self.send(stream, Side::Server, Segment::Syn, at, "")?;
                self.send(stream, Side::Client, Segment::Data(&[]), at, "")?;
            }
            let findings =
                case.findings.iter().filter(|it| it.evidence.as_ref().is_some_and(|it| it.event == index));
            let comment = findings
                .map(|it| (it.verdict.as_str(), it.rules.iter().format(", "), Scene::of(case, it).sentence()))
                .map(|(verdict, rules, sentence)| format!("{verdict} {rules}: {sentence}"))
                .join("; ");
            match &event.what {
                // Its start alone would make nonsense of the packets after it.
                Happening::Packet { frame, .. } if frame.bytes.len() < frame.length => {}
                Happening::Packet { from, frame, .. } | Happening::Fragment { from, frame, .. } => {
                    // Wireshark shows a packet on its last segment.
                    let last = frame.bytes.len().saturating_sub(1) / SEGMENT;
                    for (number, data) in frame.bytes.chunks(SEGMENT).enumerate() {
                        let comment = if number == last { &comment } else { "" };
                        self.send(stream, *from, Segment::Data(data), at, comment)?;
                    }
                }
                Happening::Close { by, how, .. } => {
                    self.send(stream, *by, Segment::Close(*how), at, &comment)?
                }
                _ => {}
            }
        }
        self.writer.get_mut().flush()
    }

    fn send(
        &mut self,
        stream: &mut Stream,
        from: Side,
        segment: Segment,
        at: Duration,
        comment: &str,
    ) -> io::Result<()> {
        let client = (stream.client, CLIENT_PORT);
        let (source, target, own) =
            if from == Side::Client { (client, SERVER, 0) } else { (SERVER, client, 1) };
        let next = stream.next.get_or_insert_default();
        let mut tcp = TcpHeader::new(source.1, target.1, next[own], u16::MAX);
        tcp.acknowledgment_number = next[1 - own];
        tcp.ack = !matches!((segment, from), (Segment::Syn, Side::Client));
        let mut data: &[u8] = &[];
        match segment {
            Segment::Syn => {
                tcp.syn = true;
                // No bare acknowledgements are written, so the window must hold any payload.
                tcp.set_options(&[TcpOptionElement::WindowScale(14)]).map_err(io::Error::other)?;
            }
            Segment::Data(bytes) => (data, tcp.psh) = (bytes, !bytes.is_empty()),
            Segment::Close(Closing::Fin) => tcp.fin = true,
            Segment::Close(Closing::Reset) => tcp.rst = true,
        }
        next[own] = next[own].wrapping_add(data.len() as u32 + u32::from(tcp.syn || tcp.fin));

        self.scratch.clear();
        let packet = PacketBuilder::ipv4(source.0, target.0, 64).tcp_header(tcp);
        packet.write(&mut self.scratch, data).map_err(io::Error::other)?;
        let comment = printable(&comment[..comment.floor_char_boundary(4096)]);
        let option =
            (!comment.is_empty()).then_some(EnhancedPacketOption::Common(CommonOption::Comment(comment)));
        let block = EnhancedPacketBlock {
            interface_id: 0,
            timestamp: at,
            original_len: self.scratch.len() as u32,
            data: Cow::Borrowed(&self.scratch),
            options: option.into_iter().collect(),
        };
        self.writer.write_pcapng_block(block).map(drop).map_err(io::Error::other)
    }
}
