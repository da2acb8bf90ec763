//! Tells from a connection's first bytes what it speaks.

use std::net::SocketAddr;

use proxy_header::{ParseConfig, ProxyHeader};

use crate::wire;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    Connect,
    TlsHello,
    Http,
    /// A load balancer's header, which names the client behind it.
    Proxy {
        size: usize,
        client: Option<SocketAddr>,
    },
    /// It may yet become one of these.
    TooShort,
    Other,
}

pub fn opening(bytes: &[u8]) -> Opening {
    let could_be = |start: &[u8]| bytes.starts_with(start) || start.starts_with(bytes);
    match bytes {
        [0x16, 3, 0..=4, _, _, 1, ..] => Opening::TlsHello,
        [0x16] | [0x16, 3] | [0x16, 3, 0..=4, ..] if bytes.len() < 6 => Opening::TooShort,
        [0x10..=0x1f, ..] => connect(bytes),
        [b'G', b'E', b'T', b' ', ..] => Opening::Http,
        _ if could_be(b"GET ") => Opening::TooShort,
        _ if could_be(b"PROXY ") || could_be(b"\r\n\r\n\0\r\nQUIT\n") => proxy(bytes),
        _ => Opening::Other,
    }
}

fn proxy(bytes: &[u8]) -> Opening {
    match ProxyHeader::parse(bytes, ParseConfig { include_tlvs: false, ..ParseConfig::default() }) {
        Ok((header, size)) => {
            Opening::Proxy { size, client: header.proxied_address().map(|ends| ends.source) }
        }
        Err(proxy_header::Error::BufferTooShort) if bytes.len() < 1 << 17 => Opening::TooShort,
        Err(_) => Opening::Other,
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
