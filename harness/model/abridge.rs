//! Leaves the middle out of a long timeline, and keeps its findings pointing at their evidence.

use bytes::Bytes;

use super::result::CaseResult;
use super::timeline::{Event, Happening};

const ABRIDGED_EVENTS_AT_EACH_END: usize = 10;
/// More than a report keeps, so that a secret across the report's cut is still found whole.
const ABRIDGED_FRAME: usize = 1024;

impl CaseResult {
    /// About the bytes that its timeline takes.
    pub fn weight(&self) -> usize {
        let own = |event: &Event| match &event.what {
            Happening::Packet { frame, .. } | Happening::Fragment { frame, .. } => frame.bytes.len(),
            other => other.text().map_or(0, str::len),
        };
        size_of_val(&self.timeline[..]) + self.timeline.iter().map(own).sum::<usize>()
    }

    /// Keeps little more than its evidence, for when there is no room for the rest.
    pub fn abridge(&mut self) {
        self.leave_out_events(ABRIDGED_EVENTS_AT_EACH_END, "there was no room for them");
        for event in &mut self.timeline {
            if let Happening::Packet { frame, .. } | Happening::Fragment { frame, .. } = &mut event.what {
                self.normalise.racy |= frame.bytes.len() > ABRIDGED_FRAME;
                // A copy, because even a short frame holds on to the whole buffer that it was read into.
                frame.bytes = Bytes::copy_from_slice(&frame.bytes[..frame.bytes.len().min(ABRIDGED_FRAME)]);
            }
        }
    }

    /// Keeps so many events at each end, and a tenth of that around each finding. `remark` goes with each gap.
    pub fn leave_out_events(&mut self, at_each_end: usize, remark: &str) {
        let length = self.timeline.len();
        if length <= 3 * at_each_end {
            return;
        }
        let cited: Vec<usize> =
            self.findings.iter().filter_map(|it| Some(it.evidence.as_ref()?.event)).collect();
        let is_kept = |at: usize| {
            at.min(length - 1 - at) < at_each_end
                || cited.iter().any(|event| event.abs_diff(at) <= at_each_end / 10)
        };
        let (mut left_out, mut was_traffic) = (0, false);
        for (at, event) in std::mem::take(&mut self.timeline).into_iter().enumerate() {
            if !is_kept(at) {
                left_out += 1;
                was_traffic |= matches!(event.what, Happening::Packet { .. } | Happening::Fragment { .. });
                continue;
            }
            if left_out > 0 {
                let text = format!("{} events left out; {remark}", std::mem::take(&mut left_out));
                self.timeline.push(Event { at_us: event.at_us, what: Happening::Action { text } });
            }
            let evidence = self.findings.iter_mut().filter_map(|finding| finding.evidence.as_mut());
            for (evidence, _) in evidence.zip(&cited).filter(|(_, was)| **was == at) {
                evidence.event = self.timeline.len();
            }
            self.timeline.push(event);
        }
        // Which packets were kept depends on timing.
        self.normalise.racy |= was_traffic;
    }
}
