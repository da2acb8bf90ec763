//! Sees every packet that `check` and `watch` observe, whole: learns its secrets, and prints it without them.

use std::time::Duration;

use crate::analysis::redact::Redactor;
use crate::capture::{LiveView, Observation};
use crate::report::terminal;

pub struct TrafficView {
    view: Option<LiveView>,
    redactor: Option<Redactor>,
}

impl TrafficView {
    pub fn new(redactor: Option<Redactor>, prints: bool) -> Self {
        Self { view: prints.then(LiveView::default), redactor }
    }

    pub fn take(&mut self, connection: usize, at: Duration, observation: Observation) {
        if let (Some(redactor), Observation::Packet { frame, version, .. }) = (&self.redactor, &observation) {
            redactor.learn(frame, *version);
        }
        let Some(view) = &mut self.view else { return };
        let mut show = |observation: Observation| terminal::print(&view.lines(connection, at, observation));
        match (&self.redactor, observation) {
            (Some(redactor), Observation::Packet { from, frame, version }) => {
                show(Observation::Packet { from, frame: &redactor.packet(frame), version })
            }
            (Some(redactor), Observation::Violation(violation)) => {
                let mut violation = violation.clone();
                redactor.text(&mut violation.seen);
                show(Observation::Violation(&violation))
            }
            (_, observation) => show(observation),
        }
    }
}
