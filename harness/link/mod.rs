//! TCP, TLS and WebSocket connections that yield whole frames, and can be paced, cut and tampered with.

pub mod certs;
mod connection;
pub mod credentials;
mod dialler;
pub mod dns;
mod endpoint;
pub mod listener;
pub mod memory;
pub mod relay;
pub mod sntp;
mod socket;
#[cfg(test)]
mod tests;
pub mod tls;
mod tls_accept;
mod tls_offer;
pub mod websocket;
mod x509_v1;

pub use connection::{Arrival, Link, MAX_FRAME, Pace, Signal};
pub use dialler::Dialler;
pub use endpoint::{Acceptor, Endpoint, Handshake, Stream, Transport};
pub use socket::{Meter, bind, bind_narrow};
pub use tls_offer::{Lack, TlsOffer, UnsupportedTls};
