//! A plain client for the harness's own business with a broker, which is no part of any case.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::link::{Dialler, Stream};
use crate::wire::{self, Framer, Kind, Packet, Version};

pub struct ControlClient {
    stream: Box<dyn Stream>,
    framer: Framer,
    version: Version,
    patience: Duration,
}

impl ControlClient {
    pub async fn dial(dialler: &dyn Dialler, version: Version, patience: Duration) -> io::Result<Self> {
        let transport = timeout(patience, dialler.dial()).await??;
        Ok(Self { stream: transport.stream, framer: Framer::new(4 << 20), version, patience })
    }

    pub async fn send(&mut self, packet: &Packet) -> io::Result<()> {
        timeout(self.patience, async {
            self.stream.write_all(&packet.encode()).await.and(self.stream.flush().await)
        })
        .await?
    }

    /// Sends a packet and returns the first of the type `answer` that comes.
    pub async fn ask(&mut self, packet: &Packet, answer: Kind) -> io::Result<Packet> {
        self.send(packet).await?;
        timeout(self.patience, self.read_until(answer)).await?
    }

    pub async fn ping(&mut self) -> io::Result<Packet> {
        self.ask(&Packet::new(Kind::Pingreq, self.version), Kind::Pingresp).await
    }

    /// Whether the error is the broker's ending of a connection that it had taken.
    pub fn is_close(error: &io::Error) -> bool {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        matches!(error.kind(), UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe)
    }

    async fn read_until(&mut self, kind: Kind) -> io::Result<Packet> {
        loop {
            let packet = self.next_packet().await?;
            if packet.kind == kind {
                return Ok(packet);
            }
        }
    }

    /// Waits without limit.
    pub async fn next_packet(&mut self) -> io::Result<Packet> {
        loop {
            if let Some(frame) = self.framer.next_frame().map_err(io::Error::other)? {
                let decoded = wire::decode(&frame, self.version);
                return match decoded.flaw {
                    Some(flaw) => {
                        Err(io::Error::other(format!("a malformed {}: {flaw}", decoded.packet.kind)))
                    }
                    None => Ok(decoded.packet),
                };
            }
            if self.stream.read_buf(self.framer.buffer()).await? == 0 {
                return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection was closed"));
            }
        }
    }

    pub async fn leave(mut self) {
        let _ = self.send(&Packet::new(Kind::Disconnect, self.version)).await;
    }
}
