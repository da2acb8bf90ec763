//! What the handshake says about the keys.

use tls_parser::{
    TlsMessageHandshake, parse_tls_handshake_msg_client_hello, parse_tls_handshake_msg_server_hello,
};

const ENCRYPT_THEN_MAC: u16 = 22;
const SESSION_TICKET: u16 = 35;
const EARLY_DATA: u16 = 42;
const SUPPORTED_VERSIONS: u16 = 43;

pub struct ClientHello {
    pub random: [u8; 32],
    pub session_id: Vec<u8>,
    pub ticket: Vec<u8>,
    pub offers_early_data: bool,
    /// As a protocol, or in the server's name.
    pub names_mqtt: bool,
}

pub struct ServerHello {
    pub random: [u8; 32],
    pub session_id: Vec<u8>,
    pub suite: u16,
    pub is_tls13: bool,
    pub encrypts_then_macs: bool,
}

impl ClientHello {
    pub fn parse(body: &[u8]) -> Option<Self> {
        let (_, TlsMessageHandshake::ClientHello(hello)) = parse_tls_handshake_msg_client_hello(body).ok()?
        else {
            return None;
        };
        let extensions = hello.ext.unwrap_or_default();
        Some(Self {
            random: hello.random.try_into().ok()?,
            session_id: hello.session_id.unwrap_or_default().into(),
            ticket: extension(extensions, SESSION_TICKET).unwrap_or_default().into(),
            offers_early_data: extension(extensions, EARLY_DATA).is_some(),
            names_mqtt: extensions.windows(4).any(|word| word == b"mqtt"),
        })
    }
}

impl ServerHello {
    /// None for a TLS older than 1.2, too.
    pub fn parse(body: &[u8]) -> Option<Self> {
        let (_, TlsMessageHandshake::ServerHello(hello)) = parse_tls_handshake_msg_server_hello(body).ok()?
        else {
            return None;
        };
        let extensions = hello.ext.unwrap_or_default();
        Some(Self {
            random: hello.random.try_into().ok().filter(|_| hello.version.0 == 0x0303)?,
            session_id: hello.session_id.unwrap_or_default().into(),
            suite: hello.cipher.0,
            is_tls13: extension(extensions, SUPPORTED_VERSIONS).is_some(),
            encrypts_then_macs: extension(extensions, ENCRYPT_THEN_MAC).is_some(),
        })
    }
}

/// From a record that begins with the server's EncryptedExtensions.
pub fn accepts_early_data(record: &[u8]) -> Option<bool> {
    let [8, _, _, _, high, low, rest @ ..] = record else { return None };
    Some(extension(rest.get(..u16::from_be_bytes([*high, *low]).into())?, EARLY_DATA).is_some())
}

fn extension(mut list: &[u8], wanted: u16) -> Option<&[u8]> {
    loop {
        let (&[kind_high, kind_low, high, low], rest) = list.split_first_chunk()?;
        let body;
        (body, list) = rest.split_at_checked(u16::from_be_bytes([high, low]).into())?;
        if u16::from_be_bytes([kind_high, kind_low]) == wanted {
            return Some(body);
        }
    }
}
