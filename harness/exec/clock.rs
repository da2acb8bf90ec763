//! The only clock that a case reads.

use jiff::Timestamp;
use tokio::time::Instant;

/// It runs with the runtime's time, so on a paused runtime a case takes none and its timers are exact.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: Instant,
    date_at_origin: Timestamp,
}

impl Clock {
    pub fn system() -> Self {
        Self::starting_at(Timestamp::now())
    }

    pub fn starting_at(date: Timestamp) -> Self {
        Self { origin: Instant::now(), date_at_origin: date }
    }

    pub fn now(&self) -> Instant {
        Instant::now()
    }

    pub fn date(&self) -> Timestamp {
        self.date_at_origin + self.origin.elapsed()
    }
}
