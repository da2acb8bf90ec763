//! Selects and schedules cases, and emits typed events.

mod attempts;
mod board_scheduler;
mod broker;
mod broker_scheduler;
mod checkup;
mod device_network;
mod observe;
mod request;
mod select;
mod session;
mod worker;

use std::sync::OnceLock;

use tokio_util::sync::CancellationToken;

pub use self::broker::BrokerSubject;
pub use self::checkup::Checkup;
pub use self::device_network::DeviceNetwork;
pub use self::request::{Invocation, Request};
pub use self::select::Selection;
pub use self::session::execute;
pub use self::worker::BoardWorker;
use crate::exec::Timing;
use crate::model::{CaseResult, Ending, Events, RunEvent, Verdict};

/// What all of a run's schedulers share.
struct RunControl {
    events: Events,
    timing: Timing,
    repeat: u32,
    retries: u32,
    jobs: Option<usize>,
    fail_fast: bool,
    /// Why no further case may begin.
    ending: OnceLock<Ending>,
    /// Ends the cases that are running, too.
    abort: CancellationToken,
}

impl RunControl {
    fn is_ending(&self) -> bool {
        self.ending.get().is_some()
    }

    fn abandon(&self, why: Ending) {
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
