//! A TCP socket that can end in a true reset from beneath TLS and WebSocket.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::os::TcpWatch;

/// Counts bytes as the socket reads them, and so also those that TLS or WebSocket still holds.
pub trait Meter: std::fmt::Debug + Send + Sync {
    fn count(&self, bytes: usize);
    /// From then on, the socket reads nothing.
    fn is_full(&self) -> bool;
}

/// What the owner of the outermost layer can ask of the inner ones.
#[derive(Debug, Default)]
pub struct Controls {
    /// Dropping the socket resets the connection.
    pub abort: AtomicBool,
    /// WebSocket writes go out as text frames.
    pub text_frames: AtomicBool,
    pub watch: TcpWatch,
    pub meter: OnceLock<Arc<dyn Meter>>,
}

pub(super) struct Socket {
    tcp: TcpStream,
    controls: Arc<Controls>,
    /// Bytes left to write before the link is cut.
    budget: Option<usize>,
}

impl Socket {
    pub fn new(tcp: TcpStream, budget: Option<usize>) -> (Self, Arc<Controls>) {
        // It fails only on a connection that has already ended, which the first read will tell.
        let _ = tcp.set_nodelay(true);
        let controls = Arc::new(Controls { watch: TcpWatch::of(&tcp), ..Controls::default() });
        (Self { tcp, controls: controls.clone(), budget }, controls)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.controls.watch.release();
        if self.controls.abort.load(Ordering::Relaxed) {
            let _ = SockRef::from(&self.tcp).set_linger(Some(Duration::ZERO));
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.controls.meter.get().is_some_and(|meter| meter.is_full()) {
            return Poll::Pending;
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.tcp).poll_read(cx, buffer))?;
        if let Some(meter) = self.controls.meter.get() {
            meter.count(buffer.filled().len() - before);
        }
        // A peer that uses Nagle's algorithm would otherwise wait 40 ms for our delayed ACK before its next write.
        crate::os::acknowledge_at_once(&self.tcp);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let allowed = self.budget.map_or(bytes.len(), |budget| budget.min(bytes.len()));
        let written = ready!(Pin::new(&mut self.tcp).poll_write(cx, &bytes[..allowed]))?;
        self.budget = self.budget.map(|budget| budget - written);
        if self.budget == Some(0) {
            self.controls.abort.store(true, Ordering::Relaxed);
            return Poll::Ready(Err(io::Error::other("the harness cut the link")));
        }
        Poll::Ready(Ok(written))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(cx)
    }
}

fn socket_for(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    crate::os::allow_rebinding(&socket)?;
    socket.bind(address)?;
    Ok(socket)
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    socket_for(address)?.listen(4096)
}

/// A listener with Ethernet's segment size and a small window. Loopback's huge ones would swallow a whole picture
/// in one write, and hide a client's handling of short writes.
pub fn bind_narrow(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = narrow_socket(address)?;
    socket.listen(NARROW_BACKLOG)?;
    TcpListener::from_std(socket.into())
}

pub(super) const NARROW_BACKLOG: i32 = 128;

/// Bound, and not yet listening.
pub(super) fn narrow_socket(address: SocketAddr) -> io::Result<socket2::Socket> {
    let socket = SockRef::from(&socket_for(address)?).try_clone()?;
    // A host's send buffer grows with the window: at 32 KiB a stand-in writes half a megabyte before it feels a
    // stall. A real board's buffer is small anyway, and its link needs the window to keep its speed.
    socket.set_recv_buffer_size(if address.ip().is_loopback() { 4 << 10 } else { 32 << 10 })?;
    crate::os::limit_segments(&socket, 1460);
    Ok(socket)
}
