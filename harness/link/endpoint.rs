//! Opens a connection, from either end, through whichever of TLS and WebSocket it needs.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{ClientConfig, ProtocolVersion, ServerConfig};
use url::Url;

use super::socket::{Controls, Socket};
use super::tls::{self, ClientFiles};
use super::tls_accept;
use super::websocket::{self, Quirks};
use crate::error::InputError;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Transport {
    pub stream: Box<dyn Stream>,
    pub handshake: Handshake,
    pub(super) controls: Arc<Controls>,
}

/// What the layers beneath MQTT agreed on.
#[derive(Clone, Debug, Default)]
pub struct Handshake {
    pub tls_version: Option<&'static str>,
    pub server_name: Option<String>,
    pub client_certificate: bool,
    pub subprotocol: Option<String>,
}

/// A broker's address.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// Without credentials.
    url: Url,
    host: String,
    port: u16,
    tls: Option<Arc<ClientConfig>>,
    websocket: bool,
    quirks: Quirks,
    pinned: Option<SocketAddr>,
}

impl Endpoint {
    pub fn tcp(address: SocketAddr) -> Self {
        Self::local("mqtt", address)
    }

    pub fn websocket(address: SocketAddr) -> Self {
        Self::local("ws", address)
    }

    pub fn with_quirks(self, quirks: Quirks) -> Self {
        Self { quirks, ..self }
    }

    fn local(scheme: &str, address: SocketAddr) -> Self {
        let host = address.ip().to_string();
        let url = Url::parse(&format!("{scheme}://{}", SocketAddr::new(address.ip(), address.port())))
            .expect("an address makes a URL");
        Self {
            url,
            host,
            port: address.port(),
            tls: None,
            websocket: scheme == "ws",
            quirks: Quirks::default(),
            pinned: Some(address),
        }
    }

    /// Also returns the URL's user and password.
    pub fn parse(
        text: &str,
        files: &ClientFiles,
    ) -> Result<(Self, Option<String>, Option<String>), InputError> {
        // The text may hold a password, so no message repeats it.
        let refuse = |why: &str| {
            InputError::new(format!("the broker's URL {why}"))
                .help("write mqtt://HOST[:PORT], or mqtts://, ws:// or wss://")
        };
        let mut url = Url::parse(text.trim()).map_err(|error| refuse(&format!("is not valid: {error}")))?;
        let (secure, websocket, default_port) = match url.scheme() {
            "mqtt" | "tcp" => (false, false, 1883),
            "mqtts" | "ssl" => (true, false, 8883),
            "ws" => (false, true, 80),
            "wss" => (true, true, 443),
            _ => return Err(refuse("has no known scheme")),
        };
        let host = url.host_str().filter(|host| !host.is_empty()).ok_or_else(|| refuse("names no host"))?;
        let host = host.trim_matches(['[', ']']).to_owned();
        if !secure && (files.ca.is_some() || files.cert.is_some()) {
            return Err(InputError::new("certificates were given, but the broker's URL does not use TLS")
                .help("write mqtts:// or wss://"));
        }
        let decode = |part: &str| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (user, password) =
            (Some(decode(url.username())).filter(|user| !user.is_empty()), url.password().map(decode));
        let _ = (url.set_username(""), url.set_password(None));
        let tls = secure.then(|| tls::client(files)).transpose()?;
        Ok((
            Self {
                port: url.port().unwrap_or(default_port),
                url,
                host,
                tls,
                websocket,
                quirks: Quirks::default(),
                pinned: None,
            },
            user,
            password,
        ))
    }

    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    pub fn is_websocket(&self) -> bool {
        self.websocket
    }

    pub fn transport(&self) -> &'static str {
        transport_name(self.tls.is_some(), self.websocket)
    }

    /// Looks the host up once, and keeps the address that answers.
    pub async fn pin(&mut self) -> io::Result<()> {
        self.pinned = Some(self.connect().await?.peer_addr()?);
        Ok(())
    }

    async fn connect(&self) -> io::Result<TcpStream> {
        match self.pinned {
            Some(address) => TcpStream::connect(address).await,
            None => TcpStream::connect((self.host.as_str(), self.port)).await,
        }
    }

    pub async fn dial(&self) -> io::Result<Transport> {
        let (socket, controls) = Socket::new(self.connect().await?, None);
        let mut transport = Transport { stream: Box::new(socket), handshake: Handshake::default(), controls };
        if let Some(config) = &self.tls {
            let name = ServerName::try_from(self.host.clone()).map_err(io::Error::other)?;
            let handshake = TlsConnector::from(config.clone()).connect(name, transport.stream);
            transport.stream = Box::new(handshake.await.map_err(super::x509_v1::explain_servers)?);
        }
        if self.websocket {
            websocket::connect(&self.url, transport, self.quirks).await
        } else {
            Ok(transport)
        }
    }
}

impl Transport {
    pub fn meter_with(&self, meter: Arc<dyn super::Meter>) {
        self.controls.meter.get_or_init(|| meter);
    }
}

fn transport_name(tls: bool, websocket: bool) -> &'static str {
    [["tcp", "ws"], ["tls", "wss"]][usize::from(tls)][usize::from(websocket)]
}

/// The server's end. The default is plain TCP.
#[derive(Clone, Debug, Default)]
pub struct Acceptor {
    pub tls: Option<Arc<ServerConfig>>,
    pub websocket: Option<Quirks>,
    /// Resets the connection after writing this many bytes.
    pub cut: Option<usize>,
    /// The most data in one TLS record. A client may ask for less.
    pub record_size: Option<usize>,
}

impl Acceptor {
    pub fn transport(&self) -> &'static str {
        transport_name(self.tls.is_some(), self.websocket.is_some())
    }

    /// An error may hold an [`UnsupportedTls`](super::UnsupportedTls).
    pub async fn accept(self, tcp: TcpStream) -> io::Result<Transport> {
        let (socket, controls) = Socket::new(tcp, self.cut);
        let mut transport = Transport { stream: Box::new(socket), handshake: Handshake::default(), controls };
        if let Some(config) = self.tls {
            let stream = tls_accept::accept(config, self.record_size, transport.stream).await?;
            let session = stream.tls.get_ref().1;
            transport.handshake = Handshake {
                tls_version: Some(if session.protocol_version() == Some(ProtocolVersion::TLSv1_3) {
                    "1.3"
                } else {
                    "1.2"
                }),
                server_name: session.server_name().map(str::to_owned),
                client_certificate: session.peer_certificates().is_some(),
                subprotocol: None,
            };
            transport.stream = Box::new(stream);
        }
        match self.websocket {
            Some(quirks) => websocket::accept(transport, quirks).await,
            None => Ok(transport),
        }
    }
}
