//! Schedules cases, runs their steps, and emits typed events.

mod access;
mod attempts;
mod boards;
mod broker;
mod checkup;
mod credentials;
mod dns;
mod door;
mod errand;
mod observe;
mod request;
mod select;
mod session;
mod site;
mod stage;
mod swarm;
mod timing;
mod worker;

use std::sync::{OnceLock, mpsc};

use tokio_util::sync::CancellationToken;

pub use self::broker::BrokerSubject;
pub use self::checkup::Checkup;
pub use self::request::{Invocation, Request};
pub use self::select::Selection;
pub use self::session::execute;
pub use self::site::Site;
pub use self::timing::Timing;
pub use self::worker::Worker;
use crate::report::{CaseResult, Ending, RunEvent, Verdict};

/// Where a run's events go. The default drops them.
#[derive(Clone, Default)]
pub struct Events(Option<mpsc::Sender<RunEvent>>);

impl Events {
    pub fn send(&self, event: RunEvent) {
        // The recorder outlives the run, unless it has panicked, which `execute` reports.
        if let Some(sender) = &self.0 {
            let _ = sender.send(event);
        }
    }
}

/// What all of a run's schedulers share.
struct Conduct {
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

impl Conduct {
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
