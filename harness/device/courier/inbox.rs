//! An agent's numbered lines, put back in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use tokio::time::Instant;

use crate::device::agent::Line;

/// More are dropped, and asked for again in their turn.
const MAX_HELD: usize = 4096;

pub struct Inbox {
    expected: u64,
    /// One more than the highest number that the agent is known to have written.
    end: u64,
    held: BTreeMap<u64, Line>,
    /// A damaged line has come, which may have been a numbered one.
    suspect: bool,
    /// The expected line has been missed.
    missed: bool,
    /// When nothing was last known to be missing.
    whole_at: Instant,
}

impl Inbox {
    pub fn new(expected: u64, now: Instant) -> Self {
        Self { expected, end: expected, held: BTreeMap::new(), suspect: false, missed: false, whole_at: now }
    }

    pub fn suspect(&mut self) {
        self.suspect = true;
    }

    pub fn in_doubt(&self) -> bool {
        self.suspect || self.gap().is_some()
    }

    /// The lines to ask for. After a damaged one that may be the next.
    pub fn gap(&self) -> Option<Range<u64>> {
        let end = self.held.keys().next().copied().unwrap_or(self.end + u64::from(self.suspect));
        Some(self.expected..end).filter(|gap| !gap.is_empty())
    }

    /// Returns whether it shows a loss that was not known.
    pub fn add(&mut self, number: u64, line: Line) -> bool {
        let news = number > self.end && !self.suspect;
        self.missed |= number > self.expected || self.suspect;
        self.suspect &= number < self.end;
        self.end = self.end.max(number.saturating_add(1));
        if number == self.expected || (number > self.expected && self.held.len() < MAX_HELD) {
            self.held.insert(number, line);
        }
        news
    }

    /// The agent has written the lines below `next`, and holds those from `oldest`. Returns whether any is lost.
    pub fn synced(&mut self, next: u64, oldest: Option<u64>, now: Instant) -> bool {
        (self.end, self.suspect) = (self.end.max(next), false);
        let Some(gap) = self.gap() else {
            self.whole_at = now;
            return false;
        };
        let lost = oldest.is_some_and(|oldest| oldest > gap.start);
        self.missed = !lost;
        if lost {
            self.expected = gap.end;
        }
        lost
    }

    /// The next line in order and, if it had been missed, at most how long for.
    pub fn next(&mut self, now: Instant) -> Option<(Line, Option<Duration>)> {
        let line = self.held.remove(&self.expected)?;
        self.expected += 1;
        let delay = std::mem::take(&mut self.missed).then(|| now - self.whole_at);
        if self.expected == self.end {
            self.whole_at = now;
        }
        self.missed = self.expected < self.end && !self.held.contains_key(&self.expected);
        Some((line, delay))
    }
}
