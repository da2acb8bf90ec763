//! A port that stays free for a program which binds it later, and again after a restart.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use socket2::{Domain, Socket, Type};

/// Below the ports that hosts hand out for port 0 and for outgoing connections: Linux from 32768, others from 49152.
const POOL: Range<u16> = 20_000..26_000;

/// The host gives it to nobody by chance, and no other run on this host chooses it while this value lives.
#[derive(Debug)]
pub struct ReservedPort {
    number: u16,
    /// The port's twin above the pool. Holding it is the reservation, which the kernel drops with the process.
    _token: UdpSocket,
}

impl ReservedPort {
    /// Free for TCP and for UDP.
    pub fn new() -> io::Result<Self> {
        let first = fastrand::u16(POOL);
        let mut attempts = (first..POOL.end).chain(POOL.start..first).map(Self::take);
        let is_taken = |error: &io::Error| error.kind() == io::ErrorKind::AddrInUse;
        attempts
            .find(|attempt| !attempt.as_ref().is_err_and(is_taken))
            .unwrap_or_else(|| Err(io::Error::other("every port from 20000 to 25999 is taken")))
    }

    fn take(number: u16) -> io::Result<Self> {
        let token = UdpSocket::bind((Ipv4Addr::LOCALHOST, number + (POOL.end - POOL.start)))?;
        for kind in [Type::STREAM, Type::DGRAM] {
            // Without SO_REUSEADDR, as the program that gets the port may be.
            Socket::new(Domain::IPV4, kind, None)?
                .bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, number)).into())?;
        }
        Ok(Self { number, _token: token })
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_reserved_port_goes_to_no_other_run_and_is_not_one_that_the_host_hands_out() {
        let reserved = ReservedPort::new().unwrap();
        assert_eq!(ReservedPort::take(reserved.number()).unwrap_err().kind(), io::ErrorKind::AddrInUse);
        let by_chance = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        assert!((0..200).all(|_| !POOL.contains(&by_chance())));
    }

    #[test]
    fn a_port_in_use_is_not_reserved() {
        let serve = |port: ReservedPort| {
            Some((port.number, TcpListener::bind((Ipv4Addr::LOCALHOST, port.number)).ok()?))
        };
        let (number, _server) =
            std::iter::repeat_with(|| ReservedPort::new().unwrap()).find_map(serve).unwrap();
        assert_eq!(ReservedPort::take(number).unwrap_err().kind(), io::ErrorKind::AddrInUse);
    }
}
