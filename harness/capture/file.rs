//! Streams the frames of a pcap or pcapng file.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use pcap_file::pcap::{PcapHeader, PcapReadError, PcapReader, PcapTsResolution};
use pcap_file::pcapng::blocks::block_common::{ENHANCED_PACKET_BLOCK, PACKET_BLOCK, SIMPLE_PACKET_BLOCK};
use pcap_file::pcapng::{Block, PcapNgReadError, PcapNgReader};
use pcap_file::{DataLink, Endianness};

use super::keylog::KeyLog;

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
    #[error("it is compressed; unpack it, or pipe it in: {0} FILE | mqtt-hil check -")]
    Compressed(&'static str),
    #[error("it is not a pcap or pcapng file; Wireshark converts other formats: editcap -F pcapng FILE NEW")]
    NotACapture,
    #[error("its file header is cut off or damaged")]
    BadHeader,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What a capture holds.
pub enum Item<'a> {
    Frame(Frame<'a>),
    /// A TLS key log.
    Secrets(&'a str),
}

/// A capture whose file header has been read.
pub enum Capture<'a> {
    Pcap(PcapReader<Input<'a>>),
    /// Each record's header has so many more bytes.
    ModifiedPcap(PcapHeader, usize, BufReader<Input<'a>>),
    PcapNg(Box<PcapNgReader<Input<'a>>>),
}

type Input<'a> = Box<dyn Read + Send + 'a>;

const PCAPNG: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];
const MODIFIED_PCAP: u32 = 0xa1b2_cd34;
const PCAP: u32 = 0xa1b2_c3d4;
const PCAP_IN_NANOSECONDS: u32 = 0xa1b2_3c4d;
const DECRYPTION_SECRETS_BLOCK: u32 = 0x0a;
const TLS_KEY_LOG: u32 = 0x544c_534b;
const FILE_HEADER: usize = 24;
const RECORD_HEADER: usize = 16;
/// The largest snap length of libpcap.
const LARGEST_FRAME: usize = 256 << 10;

fn has_magic(start: &[u8], magic: u32) -> bool {
    start.starts_with(&magic.to_be_bytes()) || start.starts_with(&magic.to_le_bytes())
}

pub fn is_capture(start: &[u8]) -> bool {
    start.starts_with(&PCAPNG)
        || [PCAP, PCAP_IN_NANOSECONDS, MODIFIED_PCAP].iter().any(|&it| has_magic(start, it))
}

/// The first bytes, and the input with them put back.
fn peek<'a>(mut input: impl Read + Send + 'a) -> io::Result<(Vec<u8>, Input<'a>)> {
    let mut start = Vec::new();
    input.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

pub fn open<'a>(input: impl Read + Send + 'a) -> Result<Capture<'a>, Unreadable> {
    let (mut magic, mut input) = peek(input)?;
    if magic.starts_with(&[0x1f, 0x8b]) {
        (magic, input) = peek(MultiGzDecoder::new(input))?;
    }
    let capture = match &magic[..] {
        [0x28, 0xb5, 0x2f, 0xfd] => return Err(Unreadable::Compressed("zstdcat")),
        [0x04, 0x22, 0x4d, 0x18] => return Err(Unreadable::Compressed("lz4cat")),
        b"\xfd7zX" => return Err(Unreadable::Compressed("xzcat")),
        [b'B', b'Z', b'h', _] => return Err(Unreadable::Compressed("bzcat")),
        b"PK\x03\x04" => return Err(Unreadable::Compressed("unzip -p")),
        other if !is_capture(other) => return Err(Unreadable::NotACapture),
        other if other == PCAPNG => {
            PcapNgReader::new(input).ok().map(|reader| Capture::PcapNg(Box::new(reader)))
        }
        _ => open_pcap(input),
    };
    capture.ok_or(Unreadable::BadHeader)
}

/// Old Linux tools and Nokia's lengthened each record's header, and not all of them changed the file's magic.
fn open_pcap(mut input: Input<'_>) -> Option<Capture<'_>> {
    let mut start = Vec::new();
    input.by_ref().take((FILE_HEADER + RECORD_HEADER) as u64).read_to_end(&mut start).ok()?;
    let is_modified = has_magic(&start, MODIFIED_PCAP);
    if is_modified {
        let usual = if start[0] == 0xa1 { PCAP.to_be_bytes() } else { PCAP.to_le_bytes() };
        start[..4].copy_from_slice(&usual);
    }
    let header = PcapHeader::from_slice(&start).ok()?.1;
    let extras: &[usize] = if is_modified { &[8, 12] } else { &[0, 8, 4] };
    let size = number(&start[FILE_HEADER..], 2, header.endianness)
        .map_or(0, |size| LARGEST_FRAME.min(size as usize));
    // A cut file is noticed again when its frames are read.
    let _ = input.by_ref().take((size + 12 + RECORD_HEADER) as u64).read_to_end(&mut start);

    let record = |at: usize| {
        let field = |index| number(start.get(at..)?, index, header.endianness);
        Some((field(0)?, field(2)?, field(3)?))
    };
    let finds_the_second = |extra: &usize| {
        let records = record(FILE_HEADER).zip(record(FILE_HEADER + RECORD_HEADER + extra + size));
        records.is_some_and(|((first_second, ..), (second, kept, sent))| {
            second.abs_diff(first_second) < 1 << 24
                && kept > 0
                && kept <= sent
                && sent as usize <= LARGEST_FRAME
        })
    };
    let extra = extras.iter().copied().find(finds_the_second).unwrap_or(extras[0]);
    let mut start = Cursor::new(start);
    start.set_position(if extra == 0 { 0 } else { FILE_HEADER as u64 });
    let input: Input = Box::new(start.chain(input));
    if extra == 0 {
        PcapReader::new(input).ok().map(Capture::Pcap)
    } else {
        Some(Capture::ModifiedPcap(header, extra, BufReader::new(input)))
    }
}

impl Capture<'_> {
    pub(super) fn read(self, mut each: impl FnMut(Item)) -> Ending {
        match self {
            Self::Pcap(reader) => read_pcap(reader, |frame| each(Item::Frame(frame))),
            Self::ModifiedPcap(header, extra, input) => {
                read_modified(header, extra, input, |frame| each(Item::Frame(frame)))
                    .map_or_else(ended_by, |()| Ending::Whole)
            }
            Self::PcapNg(reader) => read_pcapng(*reader, each),
        }
    }

    /// Gathers the secrets of the whole file, for a tool that writes them after the traffic that they open.
    pub fn read_secrets(self, log: &mut KeyLog) {
        if matches!(self, Self::PcapNg(_)) {
            self.read(|item| {
                if let Item::Secrets(text) = item {
                    log.add(text);
                }
            });
        }
    }
}

/// The `index`th number of four bytes.
fn number(bytes: &[u8], index: usize, order: Endianness) -> Option<u32> {
    let bytes = *bytes.get(4 * index..)?.first_chunk()?;
    Some(if order == Endianness::Big { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
}

fn read_modified(
    header: PcapHeader,
    extra: usize,
    mut input: impl BufRead,
    mut each: impl FnMut(Frame),
) -> io::Result<()> {
    let (mut head, mut bytes) = (vec![0; RECORD_HEADER + extra], Vec::new());
    while !input.fill_buf()?.is_empty() {
        input.read_exact(&mut head)?;
        let [seconds, micros, size] =
            [0, 1, 2].map(|index| number(&head, index, header.endianness).unwrap_or(0));
        if size as usize > LARGEST_FRAME {
            return Err(io::Error::other(format!("a frame of {size} bytes")));
        }
        bytes.resize(size as usize, 0);
        input.read_exact(&mut bytes)?;
        let at = Duration::from_secs(seconds.into()) + Duration::from_micros(micros.into());
        each(Frame { at, link: header.datalink, bytes: &bytes });
    }
    Ok(())
}

fn tls_secrets(block: &[u8], order: Endianness) -> Option<&[u8]> {
    let size = number(block, 1, order).filter(|_| number(block, 0, order) == Some(TLS_KEY_LOG))?;
    block[8..].get(..size as usize)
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

fn read_pcapng(mut reader: PcapNgReader<impl Read>, mut each: impl FnMut(Item)) -> Ending {
    let mut at = Duration::ZERO;
    while let Some(block) = reader.next_raw_block() {
        let (block, state) = match block {
            Ok(block) => block,
            Err(PcapNgReadError::Io(error)) => return ended_by(error),
            Err(error) => return Ending::Damaged(error.to_string()),
        };
        if block.type_ == DECRYPTION_SECRETS_BLOCK
            && let Some(text) = tls_secrets(&block.body, state.endianness())
        {
            each(Item::Secrets(&String::from_utf8_lossy(text)));
        }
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
            each(Item::Frame(Frame { at, link: interface.linktype, bytes: &bytes }));
        }
    }
    Ending::Whole
}

fn ended_by(error: io::Error) -> Ending {
    if error.kind() == ErrorKind::UnexpectedEof { Ending::CutOff } else { Ending::Damaged(error.to_string()) }
}
