//! Finds the TCP segment in a captured frame.

use std::net::{IpAddr, SocketAddr};

use etherparse::{EtherType, IpNumber, LaxNetSlice, LaxSlicedPacket, TransportSlice};
use pcap_file::DataLink;

use super::exported::{self, Record};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Wire,
    /// From Wireshark's export of layer 4.
    ExportedSegment,
    /// From its export of layer 7, which has no sequence numbers.
    ExportedPdu,
}

#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub seq: u32,
    pub ack: Option<u32>,
    /// It is the first of a connection.
    pub opens: bool,
    pub syn: bool,
    pub fin: bool,
    pub reset: bool,
    pub payload: &'a [u8],
    /// How many more bytes the payload had, which the capture's snap length cut off.
    pub missing: usize,
    pub origin: Origin,
}

impl Segment<'_> {
    pub fn with_payload<'b>(&self, payload: &'b [u8]) -> Segment<'b> {
        let Self { from, to, seq, ack, opens, syn, fin, reset, missing, origin, .. } = *self;
        Segment { from, to, seq, ack, opens, syn, fin, reset, payload, missing, origin }
    }
}

pub enum Unusable {
    UnknownLink,
    /// The snap length has cut its TCP header.
    Headless,
}

/// `None` for a frame that is not TCP, or is one fragment of an IP packet.
pub fn parse(link: DataLink, frame: &[u8]) -> Result<Option<Segment<'_>>, Unusable> {
    let typed = |type_at: usize, header: usize| {
        let (head, rest) = frame.split_at_checked(header)?;
        let kind = EtherType(u16::from_be_bytes([head[type_at], head[type_at + 1]]));
        Some(LaxSlicedPacket::from_ether_type(kind, rest))
    };
    let ip = |header: usize| LaxSlicedPacket::from_ip(frame.get(header..)?).ok();
    let packet = match link {
        DataLink::ETHERNET => typed(12, 14),
        DataLink::LINUX_SLL => typed(14, 16),
        DataLink::LINUX_SLL2 => typed(0, 20),
        DataLink::RAW | DataLink::IPV4 | DataLink::IPV6 => ip(0),
        // The four bytes name the address family differently on each system; the IP header says it too.
        DataLink::NULL | DataLink::LOOP => ip(4),
        // What raw IP is called on some systems.
        DataLink::Unknown(12 | 14) => ip(0),
        DataLink::PPP | DataLink::PPP_HDLC => ppp_header(frame).and_then(ip),
        DataLink::IEEE802_11 => wifi(frame),
        DataLink::IEEE802_11_RADIOTAP | DataLink::PPI => frame
            .first_chunk()
            .and_then(|&[_, _, low, high]| wifi(frame.get(u16::from_le_bytes([low, high]).into()..)?)),
        DataLink::WIRESHARK_UPPER_PDU => match exported::parse(frame) {
            Some(Record::Segment(segment)) => return Ok(Some(segment)),
            Some(Record::IpPacket(packet)) => LaxSlicedPacket::from_ip(packet).ok(),
            None => None,
        },
        _ => return Err(Unusable::UnknownLink),
    };
    let is_headless = |packet: &LaxSlicedPacket| {
        let payload = packet.ip_payload().filter(|_| packet.transport.is_none());
        payload.is_some_and(|it| it.ip_number == IpNumber::TCP && it.incomplete && !it.fragmented)
    };
    if packet.as_ref().is_some_and(is_headless) { Err(Unusable::Headless) } else { Ok(packet.and_then(tcp)) }
}

/// The address, the control byte and the protocol's first byte may each be left out.
fn ppp_header(frame: &[u8]) -> Option<usize> {
    match frame {
        [0xff, 0x03, 0, 0x21 | 0x57, ..] => Some(4),
        [0xff, 0x03, 0x21 | 0x57, ..] => Some(3),
        [0, 0x21 | 0x57, ..] => Some(2),
        [0x21 | 0x57, ..] => Some(1),
        _ => None,
    }
}

/// A data frame that is not encrypted. Its header varies in length, and ends with LLC and SNAP.
fn wifi(frame: &[u8]) -> Option<LaxSlicedPacket<'_>> {
    const SNAP: [u8; 6] = [0xaa, 0xaa, 3, 0, 0, 0];
    let body = frame.get(24..).filter(|_| frame[0] & 0x0c == 0x08)?;
    let at = body.windows(SNAP.len()).take(24).position(|bytes| bytes == SNAP)?;
    let (&kind, rest) = body[at + SNAP.len()..].split_first_chunk()?;
    Some(LaxSlicedPacket::from_ether_type(EtherType(u16::from_be_bytes(kind)), rest))
}

fn tcp(packet: LaxSlicedPacket<'_>) -> Option<Segment<'_>> {
    let (from, to, declared, payload): (IpAddr, IpAddr, _, _) = match &packet.net? {
        LaxNetSlice::Ipv4(ip) => {
            let header = ip.header();
            let declared = usize::from(header.total_len()).saturating_sub(header.slice().len());
            (header.source_addr().into(), header.destination_addr().into(), declared, ip.payload().clone())
        }
        LaxNetSlice::Ipv6(ip) => {
            let header = ip.header();
            let declared = usize::from(header.payload_length()).saturating_sub(ip.extensions().slice().len());
            (header.source_addr().into(), header.destination_addr().into(), declared, ip.payload().clone())
        }
        LaxNetSlice::Arp(_) => return None,
    };
    let TransportSlice::Tcp(tcp) = packet.transport? else { return None };
    Some(Segment {
        from: SocketAddr::new(from, tcp.source_port()),
        to: SocketAddr::new(to, tcp.destination_port()),
        seq: tcp.sequence_number(),
        ack: tcp.ack().then(|| tcp.acknowledgment_number()),
        opens: tcp.syn() && !tcp.ack(),
        syn: tcp.syn(),
        fin: tcp.fin(),
        reset: tcp.rst(),
        payload: tcp.payload(),
        missing: if payload.incomplete { declared.saturating_sub(payload.payload.len()) } else { 0 },
        origin: Origin::Wire,
    })
}
