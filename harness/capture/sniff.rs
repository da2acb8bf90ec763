//! Tells from a connection's first bytes whether it is MQTT.

use bytes::Bytes;

use crate::spec::monitor;
use crate::wire::{self, Kind, Side, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    Connect,
    /// It may yet become a CONNECT.
    TooShort,
    Tls {
        offers_mqtt: bool,
    },
    Http {
        offers_mqtt: bool,
    },
    /// Whole, valid packets other than CONNECT.
    Packets,
    Other,
}

pub fn opening(bytes: &[u8]) -> Opening {
    let names_mqtt = |bytes: &[u8]| bytes.windows(4).any(|word| word == b"mqtt");
    match bytes {
        [0x14..=0x17, 3, 0..=4, ..] => Opening::Tls { offers_mqtt: bytes[0] == 0x16 && names_mqtt(bytes) },
        [b'G', b'E', b'T', b' ', ..] => {
            let offer = |line: &[u8]| {
                let line = line.to_ascii_lowercase();
                line.starts_with(b"sec-websocket-protocol:") && names_mqtt(&line)
            };
            Opening::Http { offers_mqtt: bytes.split(|&byte| byte == b'\n').any(offer) }
        }
        [0x10..=0x1f, ..] => connect(bytes),
        _ if are_packets(bytes) => Opening::Packets,
        _ => Opening::Other,
    }
}

fn connect(bytes: &[u8]) -> Opening {
    const NAMES: [&[u8]; 2] = [b"\0\x04MQTT", b"\0\x06MQIsdp"];
    let body = match wire::header(bytes) {
        Ok(Some(header)) => &bytes[header.size..],
        Ok(None) => return Opening::TooShort,
        Err(_) => return Opening::Other,
    };
    if NAMES.iter().any(|name| body.starts_with(name)) {
        Opening::Connect
    } else if NAMES.iter().any(|name| name.starts_with(body)) {
        Opening::TooShort
    } else {
        Opening::Other
    }
}

fn are_packets(mut bytes: &[u8]) -> bool {
    while !bytes.is_empty() {
        let size = wire::header(bytes).ok().flatten().map(|header| header.frame_size());
        let Some((frame, rest)) = size.and_then(|size| bytes.split_at_checked(size)) else { return false };
        let frame = Bytes::copy_from_slice(frame);
        let valid = |version| {
            let from = monitor::only_sender(Kind::of_first_byte(frame[0]), version).unwrap_or(Side::Server);
            monitor::lone_packet(&frame, version, from).is_empty()
        };
        if !Version::ALL.into_iter().any(valid) {
            return false;
        }
        bytes = rest;
    }
    true
}
