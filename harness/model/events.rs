//! What a run tells its reporters as it goes.

use std::sync::mpsc;

use super::result::{CaseResult, Ending, Plan, Subject};
use crate::error::RigError;

/// What the runner tells the reporters, in this order; the middle ones in any order and number.
#[derive(Debug)]
pub enum RunEvent {
    Started(Plan),
    /// A subject has been reached and identified. It comes before its cases.
    Subject(Subject),
    /// For the eye only: flashing, waiting for a lock.
    Progress(String),
    /// Worth keeping in the report: a stranger's connection, a board set aside.
    Note(String),
    CaseFinished(Box<CaseResult>),
    /// A rig fault outside any case, such as an unreachable subject.
    RigFault(RigError),
    Ended(Ending),
}

/// Where a run's events go. The default drops them.
#[derive(Clone, Default)]
pub struct Events(Option<mpsc::Sender<RunEvent>>);

impl Events {
    pub fn to(sender: mpsc::Sender<RunEvent>) -> Self {
        Self(Some(sender))
    }

    pub fn send(&self, event: RunEvent) {
        // The recorder outlives the run, unless it has panicked, which `execute` reports.
        if let Some(sender) = &self.0 {
            let _ = sender.send(event);
        }
    }
}
