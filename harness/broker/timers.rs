//! The broker's deadlines, at most one for each purpose.

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use super::connection::ConnectionId;
use super::session::ClientId;

/// When two fall due at once, the earlier variant comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timer {
    /// The keep-alive, or the wait for CONNECT.
    Silence(ConnectionId),
    WillDelay(ClientId),
    SessionExpiry(ClientId),
}

#[derive(Default)]
pub struct Timers {
    deadlines: HashMap<Timer, Instant>,
    in_order: BTreeSet<(Instant, Timer)>,
}

impl Timers {
    pub fn set(&mut self, timer: Timer, at: Instant) {
        self.cancel(timer.clone());
        self.deadlines.insert(timer.clone(), at);
        self.in_order.insert((at, timer));
    }

    pub fn cancel(&mut self, timer: Timer) {
        if let Some(at) = self.deadlines.remove(&timer) {
            self.in_order.remove(&(at, timer));
        }
    }

    pub fn next(&self) -> Option<Instant> {
        self.in_order.first().map(|(at, _)| *at)
    }

    pub fn pop_due(&mut self, now: Instant) -> Option<Timer> {
        let (_, timer) = self.in_order.first().filter(|(at, _)| *at <= now)?.clone();
        self.cancel(timer.clone());
        Some(timer)
    }
}
