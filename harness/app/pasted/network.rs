//! What tcpdump and Wireshark dump is a whole frame, with the packets at its end.

use bytes::Bytes;
use etherparse::{SlicedPacket, TransportSlice};

use super::is_whole;
use crate::error::InputError;

/// The length of a link's header, and where that names the next protocol: Ethernet, with a VLAN, and Linux's two.
const LINKS: [(usize, usize); 4] = [(14, 12), (18, 16), (16, 14), (20, 0)];

/// The frame from its IP header on, if it carries TCP.
fn ip_packet(bytes: &[u8]) -> Option<&[u8]> {
    let is_ip = |at: usize| matches!(bytes.get(at..at + 2), Some([0x08, 0x00] | [0x86, 0xdd]));
    let linked = LINKS.into_iter().filter(|(_, at)| is_ip(*at)).map(|(length, _)| length);
    let bsd_loopback = matches!(bytes, [2 | 24 | 28 | 30, 0, 0, 0, ..]).then_some(4);
    let carries_tcp = |ip: &&[u8]| match ip {
        [0x45..=0x4f, ..] => ip.len() >= 20 && ip[9] == 6,
        [0x60..=0x6f, ..] => ip.len() >= 40 && ip[6] == 6,
        _ => false,
    };
    // A PUBLISH may carry a frame as its payload.
    let is_publish = bytes.first().is_some_and(|first| first >> 4 == 3) && is_whole(bytes);
    let found =
        [0].into_iter().chain(linked).chain(bsd_loopback).filter_map(|at| bytes.get(at..)).find(carries_tcp);
    found.filter(|ip| !is_publish && (SlicedPacket::from_ip(ip).is_ok() || !is_whole(bytes)))
}

pub fn is_frame(bytes: &[u8]) -> bool {
    ip_packet(bytes).is_some()
}

/// What TCP carries in a frame, or the bytes themselves. It refuses what MQTT travels in.
pub fn unwrapped(bytes: Bytes) -> Result<Bytes, InputError> {
    let refuse = |why: &str| Err(InputError::new(why).help("give the capture to `mqtt-hil check --packets`"));
    let (payload, is_framed) =
        match ip_packet(&bytes).map(|ip| SlicedPacket::from_ip(ip).map(|it| it.transport)) {
            None => (bytes.clone(), false),
            Some(Ok(Some(TransportSlice::Tcp(tcp)))) => (Bytes::copy_from_slice(tcp.payload()), true),
            Some(_) => return refuse("this is a network frame, and it is cut short"),
        };
    match payload[..] {
        [0x14..=0x17, 3, 1..=4, _, _, ..] => refuse("these bytes are TLS, which hides the packets"),
        _ if payload.starts_with(b"GET /") || payload.starts_with(b"HTTP/1.") => {
            refuse("these bytes are HTTP, with which a WebSocket opens")
        }
        [0x82, length @ 0x80..0xfe, ..]
            if payload.len() == usize::from(length) - 0x80 + 6 && !is_whole(&payload) =>
        {
            refuse("these bytes are a WebSocket frame, which masks the packets")
        }
        _ if is_framed && !is_whole(&payload) => refuse("this TCP segment does not hold whole MQTT packets"),
        _ => Ok(payload),
    }
}
