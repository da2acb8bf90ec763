//! The bound on the broker's memory: whatever a client makes it keep holds a charge against one budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The bytes that are still free.
#[derive(Clone)]
pub struct Budget(Arc<AtomicUsize>);

/// Bytes taken from a budget until this is dropped.
pub struct Charge {
    budget: Budget,
    bytes: usize,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self(Arc::new(AtomicUsize::new(bytes)))
    }

    pub fn nothing(&self) -> Charge {
        Charge { budget: self.clone(), bytes: 0 }
    }

    pub fn charge(&self, bytes: usize) -> Option<Charge> {
        let mut charge = self.nothing();
        charge.resize(bytes).then_some(charge)
    }
}

impl Charge {
    /// Changes the amount, unless the budget cannot bear it.
    #[must_use]
    pub fn resize(&mut self, bytes: usize) -> bool {
        let update = |free: usize| (free + self.bytes).checked_sub(bytes);
        let borne = self.budget.0.fetch_update(Relaxed, Relaxed, update).is_ok();
        if borne {
            self.bytes = bytes;
        }
        borne
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.0.fetch_add(self.bytes, Relaxed);
    }
}
