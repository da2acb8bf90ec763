//! Watching a connection for a period: that it is silent, stays open, or keeps carrying packets.

use std::time::{Duration, Instant};

use super::Stage;
use super::expect::unwanted;
use super::outcome::{Observed, Outcome, Stop};
use crate::scenario::expectation::Expectation;
use crate::wire::Side;

impl Stage<'_> {
    pub(super) async fn silence(&mut self, id: usize, period: Duration) -> Outcome {
        let end = self.current.origin + period;
        let look = |stage: &mut Self| match stage.peers[id].take(|seen| !seen.is_ping() && seen.at <= end) {
            Some(seen) => Some(Some(seen)),
            None => stage.peers[id].their_close.map(|_| None),
        };
        let expected = Expectation::Silence(period);
        match self.idle_until(end, look).await? {
            Some(Some(seen)) => Err(Stop::Missed(unwanted(&seen, expected))),
            Some(None) => Err(Stop::Unsure(self.absence(id, "the silence was over", expected))),
            None if self.peers[id].side == Side::Client && self.peers[id].is_in_step() => self
                .ping(id)
                .await
                .map_err(|stop| stop.in_set_up("after the silence"))
                .map(|_| Observed::NOTHING),
            None => Ok(Observed::NOTHING),
        }
    }

    pub(super) async fn stays_open(&mut self, id: usize, period: Duration) -> Outcome {
        let end: Instant = self.current.origin + period;
        if self.idle_until(end, |stage| stage.peers[id].their_close).await?.is_some() {
            return Err(Stop::Missed(self.absence(id, "its time", Expectation::Open(period))));
        }
        if self.peers[id].is_in_step() {
            self.show_working(id).await?;
        }
        Ok(Observed::NOTHING)
    }

    /// The step's deadline starts anew with each packet. What it observes is the longest gap, and the packet after it.
    pub(super) async fn traffic(&mut self, id: usize, period: Duration) -> Outcome {
        let end = self.current.origin + period;
        let (mut longest, mut began, mut observed) = (Duration::ZERO, self.current.origin, Observed::NOTHING);
        while self.current.origin < end {
            let look = |stage: &mut Self| match stage.peers[id].inbox.pop_front() {
                Some(seen) => Some(Some(seen)),
                None => stage.peers[id].is_silent().then_some(None),
            };
            let Some(seen) = self.wait_on_client(self.deadline(), look).await?.flatten() else {
                return Err(Stop::Missed(self.absence(id, "packet", Expectation::Traffic(period))));
            };
            let gap = seen.at.saturating_duration_since(self.current.origin);
            if gap > longest {
                (longest, began, observed) = (gap, self.current.origin, self.observed(&seen));
            }
            self.current.origin += gap;
        }
        self.current.origin = began;
        Ok(observed)
    }
}
