//! How well a TCP connection has kept time. All is zero on a host that does not tell.

use std::time::Duration;

/// The least that a lost segment waits to be sent again.
const RETRANSMISSION: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, Default)]
pub struct TcpStatistics {
    pub round_trip: Duration,
    pub variation: Duration,
    /// Segments that were sent again and then arrived. One that never does may have met a hung device.
    pub losses_made_good: u32,
    /// Received, or sent and acknowledged.
    pub bytes_moved: u64,
}

impl TcpStatistics {
    /// By how much the link may have held up one exchange, counting a few losses in a row.
    pub fn delay(&self) -> Duration {
        let usual = self.round_trip + self.variation * 4;
        usual + (usual + RETRANSMISSION) * self.losses_made_good.min(3)
    }
}
