//! How many cases a broker is given at once, and when to look whether that is too many.

use crate::model::{CaseResult, Verdict};

/// With about three connections each, this stays under a broker's usual limit of 1,024 open files.
const MAX_OPEN_CASES: usize = 280;
/// Cases that are exchanging packets, not waiting for time to pass. More would only make each of them slower.
const MAX_WORKING_CASES: usize = 24;
/// So much doubt interrupts the crowd, to see whether the cases pass without it.
const FIRST_TOLERANCE: usize = 320;
/// Few brokers break a set-up by themselves, and an overloaded one breaks many.
const DOUBT_OF_A_SET_UP: usize = 10;
/// Fewer cases that pass alone may be chance.
pub const LEAST_ACQUITTALS: usize = 4;

pub struct Crowd {
    pub most_open: usize,
    pub most_working: usize,
    /// Since the last review.
    peak: usize,
    doubt: usize,
    tolerance: usize,
}

impl Crowd {
    pub fn new(jobs: Option<usize>) -> Self {
        let most_open = jobs.unwrap_or(MAX_OPEN_CASES);
        Self { most_open, most_working: MAX_WORKING_CASES, peak: 0, doubt: 0, tolerance: FIRST_TOLERANCE }
    }

    pub fn note_open(&mut self, open: usize) {
        self.peak = self.peak.max(open);
    }

    pub fn note_suspect(&mut self, result: &CaseResult) {
        let in_set_up = matches!(result.verdict, Verdict::Inconclusive | Verdict::Error);
        self.doubt += if in_set_up { DOUBT_OF_A_SET_UP } else { 1 };
    }

    pub fn is_in_doubt(&self) -> bool {
        self.doubt >= self.tolerance
    }

    /// Returns whether the crowd was too large, and is now smaller.
    pub fn review(&mut self, suspects: usize, acquitted: usize) -> bool {
        let overloaded = self.peak > 1 && acquitted >= LEAST_ACQUITTALS.max(suspects / 4);
        if overloaded {
            self.thin();
        } else if self.is_in_doubt() {
            self.tolerance *= 4;
        }
        (self.peak, self.doubt) = (0, 0);
        overloaded
    }

    pub fn thin(&mut self) {
        self.most_open = (self.most_open.min(self.peak) / 2).max(1);
        self.most_working = (self.most_working / 2).max(2);
    }
}
