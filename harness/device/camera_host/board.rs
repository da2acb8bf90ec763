//! The camera's board on this host: a non-blocking socket, the clock, and a callback for the console.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use socket2::{Domain, Socket, Type};

use super::firmware::{Board, Closed};
use crate::os;

pub type Output = Box<dyn FnMut(&[u8]) + Send>;

pub struct Host {
    pub socket: Option<Socket>,
    connected: bool,
    booted: Instant,
    output: Output,
}

impl Host {
    pub fn new(output: Output) -> Self {
        Self { socket: None, connected: false, booted: Instant::now(), output }
    }

    pub fn is_dialling(&self) -> bool {
        !self.connected
    }
}

fn dial(host: &str, port: u16) -> io::Result<Socket> {
    let address =
        (host, port).to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6).ok_or(ErrorKind::NotFound)?;
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    // Any end but `close` is a board that lost its state, which the peer sees as a reset.
    socket.set_linger(Some(Duration::ZERO))?;
    match socket.connect(&address.into()) {
        Err(error) if !os::is_connecting(&error) => Err(error),
        _ => Ok(socket),
    }
}

fn count(result: io::Result<usize>) -> Result<usize, Closed> {
    match result {
        Ok(1..) => result.map_err(|_| Closed),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(0),
        _ => Err(Closed),
    }
}

impl Board for Host {
    const NAME: &'static str = "host";

    fn now(&self) -> u64 {
        self.booted.elapsed().as_millis() as u64
    }

    fn random(&mut self) -> u32 {
        fastrand::u32(..)
    }

    fn print(&mut self, line: &[u8]) {
        (self.output)(line);
    }

    fn open(&mut self, host: &str, port: u16) {
        self.close();
        self.socket = dial(host, port).ok();
    }

    fn is_open(&mut self) -> Result<bool, Closed> {
        let socket = self.socket.as_ref().ok_or(Closed)?;
        self.connected = self.connected || os::has_connected(socket);
        if self.connected || matches!(socket.take_error(), Ok(None)) {
            Ok(self.connected)
        } else {
            Err(Closed)
        }
    }

    fn send(&mut self, bytes: &[u8]) -> Result<usize, Closed> {
        count(self.socket.as_ref().ok_or(Closed)?.write(bytes))
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, Closed> {
        count(self.socket.as_ref().ok_or(Closed)?.read(buffer))
    }

    fn close(&mut self) {
        self.connected = false;
        let Some(socket) = self.socket.take() else { return };
        let _ = (socket.set_linger(None), socket.shutdown(Shutdown::Write));
        // Unread bytes would turn the close into a reset.
        let _ = io::copy(&mut (&socket).take(8 << 20), &mut io::sink());
    }
}
