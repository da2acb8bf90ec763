//! Finds the TCP segment in a captured frame.

use std::net::{IpAddr, SocketAddr};

use etherparse::{EtherType, LaxNetSlice, LaxSlicedPacket, TransportSlice};
use pcap_file::DataLink;

#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub seq: u32,
    pub ack: Option<u32>,
    pub syn: bool,
    pub fin: bool,
    pub reset: bool,
    pub payload: &'a [u8],
    /// The capture's snap length kept only the start of the payload.
    pub shortened: bool,
}

pub struct UnknownLink;

/// `None` for a frame that is not TCP, or is one fragment of an IP packet.
pub fn parse(link: DataLink, frame: &[u8]) -> Result<Option<Segment<'_>>, UnknownLink> {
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
        _ => return Err(UnknownLink),
    };
    Ok(packet.and_then(tcp))
}

fn tcp(packet: LaxSlicedPacket<'_>) -> Option<Segment<'_>> {
    let (from, to, shortened): (IpAddr, IpAddr, _) = match packet.net? {
        LaxNetSlice::Ipv4(ip) => {
            (ip.header().source_addr().into(), ip.header().destination_addr().into(), ip.payload().incomplete)
        }
        LaxNetSlice::Ipv6(ip) => {
            (ip.header().source_addr().into(), ip.header().destination_addr().into(), ip.payload().incomplete)
        }
        LaxNetSlice::Arp(_) => return None,
    };
    let TransportSlice::Tcp(tcp) = packet.transport? else { return None };
    Some(Segment {
        from: SocketAddr::new(from, tcp.source_port()),
        to: SocketAddr::new(to, tcp.destination_port()),
        seq: tcp.sequence_number(),
        ack: tcp.ack().then(|| tcp.acknowledgment_number()),
        syn: tcp.syn(),
        fin: tcp.fin(),
        reset: tcp.rst(),
        payload: tcp.payload(),
        shortened,
    })
}
