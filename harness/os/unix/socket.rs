//! What sockets need beyond the portable libraries.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use socket2::Socket;
use tokio::net::{TcpSocket, TcpStream};

/// Sends the ACK of what has been read now, where the host allows that.
pub fn acknowledge_at_once(_tcp: &TcpStream) {
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(_tcp).set_tcp_quickack(true);
}

/// Lets a listener have a port whose last connections still linger.
pub fn allow_rebinding(socket: &TcpSocket) -> io::Result<()> {
    socket.set_reuseaddr(true)
}

/// Not every system lets a listener do so.
pub fn limit_segments(socket: &Socket, bytes: u32) {
    let _ = socket.set_tcp_mss(bytes);
}

/// Whether a non-blocking `connect` has succeeded.
pub fn has_connected(socket: &Socket) -> bool {
    socket.peer_addr().is_ok()
}

/// Whether this answer to a non-blocking `connect` only says that it has begun.
pub fn is_connecting(error: &io::Error) -> bool {
    error.raw_os_error() == Some(rustix::io::Errno::INPROGRESS.raw_os_error())
}

/// Wakes a [`Sleeper`] from another thread.
pub struct Doorbell(UnixStream);

/// Lets a thread wait for a socket and a [`Doorbell`] at once.
pub struct Sleeper(UnixStream);

pub fn doorbell() -> io::Result<(Doorbell, Sleeper)> {
    let (bell, ear) = UnixStream::pair()?;
    bell.set_nonblocking(true)?;
    ear.set_nonblocking(true)?;
    Ok((Doorbell(bell), Sleeper(ear)))
}

impl Doorbell {
    pub fn ring(&self) {
        // A full one is already ringing.
        let _ = (&self.0).write(&[0]);
    }
}

impl Sleeper {
    /// Returns when the bell rings, the time is up, or the socket has failed or is ready as asked.
    pub fn sleep(&self, socket: Option<&Socket>, to_send: bool, to_read: bool, limit: Option<Duration>) {
        let mut news = PollFlags::empty();
        news.set(PollFlags::OUT, to_send);
        news.set(PollFlags::IN, to_read);
        let mut watched = vec![PollFd::new(&self.0, PollFlags::IN)];
        watched.extend(socket.map(|socket| PollFd::new(socket, news)));
        let limit = limit.and_then(|limit| limit.try_into().ok());
        if poll(&mut watched, limit.as_ref()).is_ok() && !watched[0].revents().is_empty() {
            let _ = (&self.0).read(&mut [0; 256]);
        }
    }
}
