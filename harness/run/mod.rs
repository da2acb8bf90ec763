//! Selects and schedules cases, and emits typed events.

mod adapt;
mod attempts;
mod board_scheduler;
mod broker;
mod broker_scheduler;
mod checkup;
mod client_session;
mod confirmation;
mod crowd;
mod device_network;
mod farewell;
mod habits;
mod learn;
mod learn_sizes;
#[cfg(test)]
mod learn_tests;
mod learn_trial;
mod observe;
mod select;
mod sentinel;
mod shipped;
mod stage;
mod strays;
mod suspects;
mod timekeeping;
mod worker;

use std::sync::OnceLock;

use tokio_util::sync::CancellationToken;

pub use self::board_scheduler::BoardScheduler;
pub use self::broker::{BrokerSubject, Medium, Target, reference_options};
pub use self::broker_scheduler::BrokerScheduler;
pub use self::checkup::{Checkup, Trial};
pub use self::device_network::DeviceNetwork;
pub use self::select::{Selected, Selection};
pub use self::stage::{Filters, Stage};
pub use self::worker::BoardWorker;
use crate::exec::Timing;
use crate::model::{CaseResult, Ending, Events, RunEvent, Verdict};

/// What all of a run's schedulers share.
pub struct RunControl {
    pub events: Events,
    pub timing: Timing,
    pub repeat: u32,
    pub retries: u32,
    pub jobs: Option<usize>,
    pub fail_fast: bool,
    /// Why no further case may begin.
    pub ending: OnceLock<Ending>,
    /// Ends the cases that are running, too.
    pub abort: CancellationToken,
}

impl RunControl {
    fn is_ending(&self) -> bool {
        self.ending.get().is_some()
    }

    pub fn abandon(&self, why: Ending) {
        let _ = self.ending.set(why);
        self.abort.cancel();
    }

    fn finish(&self, result: CaseResult) {
        if self.fail_fast && (result.verdict > Verdict::Warn || result.flaky) {
            let _ = self.ending.set(Ending::FailFast);
        }
        self.events.send(RunEvent::CaseFinished(Box::new(result)));
    }
}
