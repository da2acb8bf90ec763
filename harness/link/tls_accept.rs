//! The server's handshake, with records that a small client has room for.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::{ServerConfig, ServerConnection};
use tokio_rustls::server::TlsStream;

use super::endpoint::Stream;
use super::tls_offer::TlsOffer;

const HEADER: usize = 5;
const HANDSHAKE: u8 = 22;

/// Writes at most `record_size` bytes at a time, each of which rustls makes a record. Its own limit would also cut
/// handshake messages, which mbedTLS before 3.6.3 cannot put together again.
pub(super) struct ShortRecords {
    pub tls: TlsStream<Box<dyn Stream>>,
    record_size: usize,
}

pub(super) async fn accept(
    config: Arc<ServerConfig>,
    record_size: Option<usize>,
    mut stream: Box<dyn Stream>,
) -> io::Result<ShortRecords> {
    let hello = first_record(&mut stream).await?;
    let offer = TlsOffer::parse(&hello);
    let record_size = record_size.into_iter().chain(offer.record_size).min().unwrap_or(usize::MAX);
    let (mut flight, mut answered) = (Vec::new(), Ok(()));
    let mut handshake = TlsAcceptor::from(config)
        .accept_with(stream, |session| answered = answer(session, &hello, &mut flight));
    let outcome = async {
        let mut sent = Ok(());
        if let Some(stream) = handshake.get_mut() {
            sent = stream.write_all(&one_message_a_record(&flight)).await;
        }
        answered.and(sent)?;
        handshake.await
    };
    outcome.await.map(|tls| ShortRecords { tls, record_size }).map_err(|error| offer.explain(error))
}

/// Of anything but a handshake, only the header: rustls refuses that much.
async fn first_record(stream: &mut Box<dyn Stream>) -> io::Result<Vec<u8>> {
    let mut record = vec![0; HEADER];
    stream.read_exact(&mut record).await?;
    if let [HANDSHAKE, 3, _, high, low] = record[..] {
        record.resize(HEADER + usize::from(u16::from_be_bytes([high, low])), 0);
        stream.read_exact(&mut record[HEADER..]).await?;
    }
    Ok(record)
}

/// After an error, `flight` holds the alert.
fn answer(session: &mut ServerConnection, mut hello: &[u8], flight: &mut Vec<u8>) -> io::Result<()> {
    let mut outcome = Ok(());
    while outcome.is_ok() && !hello.is_empty() && session.read_tls(&mut hello)? > 0 {
        outcome = session.process_new_packets().map(drop);
    }
    while session.wants_write() {
        session.write_tls(flight)?;
    }
    outcome.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// rustls puts a whole flight of TLS 1.2 into one record. A small client has room for its longest message only.
fn one_message_a_record(mut flight: &[u8]) -> Vec<u8> {
    let mut records = Vec::new();
    while let Some((&[kind, major, minor, high, low], rest)) = flight.split_first_chunk() {
        let mut body;
        (body, flight) = rest.split_at(u16::from_be_bytes([high, low]).into());
        while !body.is_empty() {
            let length = match (kind, body) {
                (HANDSHAKE, &[_, a, b, c, ..]) => {
                    body.len().min(4 + u32::from_be_bytes([0, a, b, c]) as usize)
                }
                _ => body.len(),
            };
            records.extend([kind, major, minor]);
            records.extend((length as u16).to_be_bytes());
            records.extend(&body[..length]);
            body = &body[length..];
        }
    }
    records
}

impl AsyncRead for ShortRecords {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tls).poll_read(cx, buffer)
    }
}

impl AsyncWrite for ShortRecords {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let length = bytes.len().min(self.record_size);
        Pin::new(&mut self.tls).poll_write(cx, &bytes[..length])
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tls).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tls).poll_shutdown(cx)
    }
}
