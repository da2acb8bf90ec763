//! What the kernel knows of how well a TCP connection keeps time.

use std::os::fd::{AsRawFd, RawFd};
use std::sync::{Mutex, PoisonError};

use tokio::net::TcpStream;

use crate::os::TcpStatistics;

/// A view of a socket that another task owns.
#[derive(Debug, Default)]
pub struct TcpWatch(Mutex<(Option<RawFd>, TcpStatistics)>);

impl TcpWatch {
    pub fn of(tcp: &TcpStream) -> Self {
        Self(Mutex::new((Some(tcp.as_raw_fd()), TcpStatistics::default())))
    }

    /// The socket's figures now, or as they were when it was released.
    pub fn read(&self) -> TcpStatistics {
        let (socket, last) = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        socket.and_then(statistics).unwrap_or(last)
    }

    /// The owner calls this before it closes the socket, whose number may then go to another.
    pub fn release(&self) {
        let last = self.read();
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = (None, last);
    }
}

#[cfg(target_os = "linux")]
fn statistics(socket: RawFd) -> Option<TcpStatistics> {
    use std::time::Duration;

    let mut length = size_of::<libc::tcp_info>() as libc::socklen_t;
    // SAFETY: the structure is all integers, and the kernel writes at most `length` bytes of it.
    let (status, info) = unsafe {
        let mut info: libc::tcp_info = std::mem::zeroed();
        (
            libc::getsockopt(socket, libc::IPPROTO_TCP, libc::TCP_INFO, (&raw mut info).cast(), &mut length),
            info,
        )
    };
    (status == 0).then(|| TcpStatistics {
        round_trip: Duration::from_micros(info.tcpi_rtt.into()),
        variation: Duration::from_micros(info.tcpi_rttvar.into()),
        losses_made_good: info.tcpi_total_retrans.saturating_sub(info.tcpi_retransmits.into()),
        bytes_moved: info.tcpi_bytes_acked + info.tcpi_bytes_received,
    })
}

#[cfg(not(target_os = "linux"))]
fn statistics(_: RawFd) -> Option<TcpStatistics> {
    None
}
