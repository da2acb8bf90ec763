//! What sockets need beyond the portable libraries.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::windows::io::AsRawSocket;
use std::time::Duration;

use socket2::Socket;
use tokio::net::{TcpSocket, TcpStream};
use windows_sys::Win32::Networking::WinSock::{POLLRDNORM, POLLWRNORM, SOCKET, WSAPOLLFD, WSAPoll};

use crate::os::TcpStatistics;

/// Windows decides by itself when to send an ACK.
pub fn acknowledge_at_once(_tcp: &TcpStream) {}

/// That is the default here, and `SO_REUSEADDR` would take a port that another program listens on.
pub fn allow_rebinding(_socket: &TcpSocket) -> io::Result<()> {
    Ok(())
}

/// Windows takes it from the interface.
pub fn limit_segments(_socket: &Socket, _bytes: u32) {}

/// Whether this answer to a non-blocking `connect` only says that it has begun.
pub fn is_connecting(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

/// Whether a non-blocking `connect` has succeeded. Windows names the peer before that.
pub fn has_connected(socket: &Socket) -> bool {
    let mut watched = [interest(socket, POLLWRNORM)];
    poll(&mut watched, Some(Duration::ZERO));
    watched[0].revents & POLLWRNORM != 0 && socket.peer_addr().is_ok()
}

fn interest(socket: &impl AsRawSocket, events: i16) -> WSAPOLLFD {
    WSAPOLLFD { fd: socket.as_raw_socket() as SOCKET, events, revents: 0 }
}

fn poll(watched: &mut [WSAPOLLFD], limit: Option<Duration>) {
    let limit = limit.and_then(|limit| limit.as_millis().try_into().ok());
    // SAFETY: the pointer and the count are those of one slice.
    unsafe { WSAPoll(watched.as_mut_ptr(), watched.len() as u32, limit.unwrap_or(-1)) };
}

/// Wakes a [`Sleeper`] from another thread.
pub struct Doorbell(UdpSocket);

/// Lets a thread wait for a socket and a [`Doorbell`] at once.
pub struct Sleeper(UdpSocket);

pub fn doorbell() -> io::Result<(Doorbell, Sleeper)> {
    let ear = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    ear.connect(ear.local_addr()?)?;
    ear.set_nonblocking(true)?;
    Ok((Doorbell(ear.try_clone()?), Sleeper(ear)))
}

impl Doorbell {
    pub fn ring(&self) {
        // A full one is already ringing.
        let _ = self.0.send(&[0]);
    }
}

impl Sleeper {
    /// Returns when the bell rings, the time is up, or the socket has failed or is ready as asked.
    pub fn sleep(&self, socket: Option<&Socket>, to_send: bool, to_read: bool, limit: Option<Duration>) {
        let news = if to_send { POLLWRNORM } else { 0 } | if to_read { POLLRDNORM } else { 0 };
        let mut watched = vec![interest(&self.0, POLLRDNORM)];
        watched.extend(socket.map(|socket| interest(socket, news)));
        poll(&mut watched, limit);
        while self.0.recv(&mut [0]).is_ok() {}
    }
}

/// Only Linux is asked how well a connection keeps time.
#[derive(Debug, Default)]
pub struct TcpWatch(());

impl TcpWatch {
    pub fn of(_tcp: &TcpStream) -> Self {
        Self(())
    }

    pub fn read(&self) -> TcpStatistics {
        TcpStatistics::default()
    }

    pub fn release(&self) {}
}
