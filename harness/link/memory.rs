//! Connections with no socket. Only on these may the runtime's clock be paused, since it cannot see a kernel's queues.

use std::io;

use futures_util::future::BoxFuture;
use tokio::io::DuplexStream;
use tokio::sync::mpsc;
use url::Url;

use super::dialler::Dialler;
use super::endpoint::{Handshake, Transport};
use super::websocket::{self, Quirks};

/// Bytes in flight before a writer has to wait.
const WINDOW: usize = 256 << 10;

pub struct MemoryDialler {
    url: Url,
    callers: mpsc::UnboundedSender<DuplexStream>,
}

pub struct MemoryListener {
    websocket: bool,
    callers: mpsc::UnboundedReceiver<DuplexStream>,
}

pub fn pair(websocket: bool) -> (MemoryDialler, MemoryListener) {
    let (sender, callers) = mpsc::unbounded_channel();
    let url = Url::parse(if websocket { "ws://memory" } else { "mqtt://memory" }).expect("a valid URL");
    (MemoryDialler { url, callers: sender }, MemoryListener { websocket, callers })
}

/// A reset reads as an ordinary end of stream.
fn transport(stream: DuplexStream) -> Transport {
    Transport { stream: Box::new(stream), handshake: Handshake::default(), controls: Default::default() }
}

impl Dialler for MemoryDialler {
    fn dial(&self) -> BoxFuture<'_, io::Result<Transport>> {
        Box::pin(async {
            let (near, far) = tokio::io::duplex(WINDOW);
            self.callers.send(far).map_err(|_| io::ErrorKind::ConnectionRefused)?;
            match self.is_websocket() {
                true => websocket::connect(&self.url, transport(near), Quirks::default()).await,
                false => Ok(transport(near)),
            }
        })
    }

    fn transport(&self) -> &'static str {
        if self.url.scheme() == "ws" { "ws" } else { "tcp" }
    }

    fn url(&self) -> &str {
        self.url.as_str()
    }
}

impl MemoryListener {
    /// The next connection's handshake, or none once the dialler is gone.
    pub async fn accept(&mut self) -> Option<impl Future<Output = io::Result<Transport>> + use<>> {
        let (plain, websocket) = (transport(self.callers.recv().await?), self.websocket);
        Some(
            async move { if websocket { websocket::accept(plain, Quirks::default()).await } else { Ok(plain) } },
        )
    }
}
