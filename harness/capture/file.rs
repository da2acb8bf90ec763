//! Streams the frames of a pcap or pcapng file.

use std::io::{self, Chain, Cursor, ErrorKind, Read};
use std::time::Duration;

use pcap_file::DataLink;
use pcap_file::pcap::{PcapReadError, PcapReader, PcapTsResolution};
use pcap_file::pcapng::blocks::block_common::{ENHANCED_PACKET_BLOCK, PACKET_BLOCK, SIMPLE_PACKET_BLOCK};
use pcap_file::pcapng::{Block, PcapNgReadError, PcapNgReader};

/// One frame as the capturing interface saw it.
pub struct Frame<'a> {
    /// Since 1970.
    pub at: Duration,
    pub link: DataLink,
    pub bytes: &'a [u8],
}

/// Why the frames ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Whole,
    CutOff,
    Damaged(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is compressed; unpack it, or pipe it in: zcat FILE | mqtt-hil check -")]
    Compressed,
    #[error("it is not a pcap or pcapng file")]
    NotACapture,
    #[error("its file header is cut off or damaged")]
    BadHeader,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A capture whose file header has been read.
pub enum Capture<R: Read> {
    Pcap(PcapReader<Reread<R>>),
    PcapNg(Box<PcapNgReader<Reread<R>>>),
}

/// The input with the bytes that told its format put back.
type Reread<R> = Chain<Cursor<Vec<u8>>, R>;

const PCAPNG: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];

pub fn is_capture(start: &[u8]) -> bool {
    start.starts_with(&PCAPNG)
        || matches!(start, [0xa1, 0xb2, 0xc3, 0xd4, ..] | [0xd4, 0xc3, 0xb2, 0xa1, ..])
        || matches!(start, [0xa1, 0xb2, 0x3c, 0x4d, ..] | [0x4d, 0x3c, 0xb2, 0xa1, ..])
}

pub fn open<R: Read>(mut input: R) -> Result<Capture<R>, Unreadable> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    let input = Cursor::new(magic.clone()).chain(input);
    let capture = match &magic[..] {
        [0x1f, 0x8b, ..] => return Err(Unreadable::Compressed),
        other if !is_capture(other) => return Err(Unreadable::NotACapture),
        other if other == PCAPNG => {
            PcapNgReader::new(input).ok().map(|reader| Capture::PcapNg(Box::new(reader)))
        }
        _ => PcapReader::new(input).ok().map(Capture::Pcap),
    };
    capture.ok_or(Unreadable::BadHeader)
}

impl<R: Read> Capture<R> {
    pub(super) fn read(self, each: impl FnMut(Frame)) -> Ending {
        match self {
            Self::Pcap(reader) => read_pcap(reader, each),
            Self::PcapNg(reader) => read_pcapng(*reader, each),
        }
    }
}

fn read_pcap(mut reader: PcapReader<impl Read>, mut each: impl FnMut(Frame)) -> Ending {
    let header = reader.header();
    // Raw records, because real files hold frames longer than their own snap length.
    while let Some(record) = reader.next_raw_packet() {
        let record = match record {
            Ok(record) => record,
            Err(PcapReadError::Io(error)) => return ended_by(error),
            Err(error) => return Ending::Damaged(error.to_string()),
        };
        let fraction = match header.ts_resolution {
            PcapTsResolution::MicroSecond => Duration::from_micros(record.ts_frac.into()),
            PcapTsResolution::NanoSecond => Duration::from_nanos(record.ts_frac.into()),
        };
        let at = Duration::from_secs(record.ts_sec.into()) + fraction;
        each(Frame { at, link: header.datalink, bytes: &record.data });
    }
    Ending::Whole
}

fn read_pcapng(mut reader: PcapNgReader<impl Read>, mut each: impl FnMut(Frame)) -> Ending {
    let mut at = Duration::ZERO;
    while let Some(block) = reader.next_raw_block() {
        let (block, state) = match block {
            Ok(block) => block,
            Err(PcapNgReadError::Io(error)) => return ended_by(error),
            Err(error) => return Ending::Damaged(error.to_string()),
        };
        if ![ENHANCED_PACKET_BLOCK, SIMPLE_PACKET_BLOCK, PACKET_BLOCK].contains(&block.type_) {
            continue;
        }
        let (interface, bytes);
        (at, interface, bytes) = match block.try_into_block(state) {
            Ok(Block::EnhancedPacket(packet)) => {
                (packet.timestamp, packet.interface_id as usize, packet.data)
            }
            Ok(Block::Packet(packet)) => (packet.timestamp, packet.interface_id.into(), packet.data),
            Ok(Block::SimplePacket(packet)) => (at, 0, packet.data),
            Ok(_) => continue,
            Err(error) => return Ending::Damaged(error.to_string()),
        };
        if let Some(interface) = state.interfaces().get(interface) {
            each(Frame { at, link: interface.linktype, bytes: &bytes });
        }
    }
    Ending::Whole
}

fn ended_by(error: io::Error) -> Ending {
    if error.kind() == ErrorKind::UnexpectedEof { Ending::CutOff } else { Ending::Damaged(error.to_string()) }
}
