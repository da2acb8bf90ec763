//! A device's console in one case. Steps see every line; the timeline has the first ones and the last.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::timeline::Timeline;
use crate::device::LINES_LOST;
use crate::model::Happening;

const RECORDED_LINES: usize = 20_000;
const RECORDED_BYTES: usize = 2 << 20;
const LAST_LINES: usize = 100;
/// Of lines that no step has looked at yet. Beyond it, the oldest go.
const MAX_UNREAD_BYTES: usize = 32 << 20;

pub struct ConsoleLine {
    pub text: String,
    pub at: Instant,
    /// Its own in the timeline, or else the one before it.
    pub event: usize,
}

impl ConsoleLine {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.text.len()
    }
}

#[derive(Default)]
pub struct ConsoleLog {
    unread: VecDeque<ConsoleLine>,
    unread_bytes: usize,
    /// When the latest line came that is lost to the steps, unless one has since matched a later line.
    lost: Option<Instant>,
    recorded_lines: usize,
    recorded_bytes: usize,
    /// The last of those that the timeline has no room for, and how many came before them.
    last: VecDeque<(Instant, String)>,
    left_out: usize,
}

impl ConsoleLog {
    pub fn hear(&mut self, at: Instant, text: String, timeline: &mut Timeline) {
        if self.recorded_lines < RECORDED_LINES && self.recorded_bytes < RECORDED_BYTES {
            self.recorded_lines += 1;
            self.recorded_bytes += text.len();
            timeline.add(at, Happening::Console { text: text.clone() });
        } else {
            self.last.push_back((at, text.clone()));
            self.left_out += self.last.drain(..self.last.len().saturating_sub(LAST_LINES)).count();
        }
        // The harness's own remarks are not the device's words.
        if let Some(remark) = text.strip_prefix("[mqtt-hil]") {
            self.lost = if remark.trim() == LINES_LOST { Some(at) } else { self.lost };
            return;
        }
        let line = ConsoleLine { text, at, event: timeline.latest_event() };
        self.unread_bytes += line.weight();
        self.unread.push_back(line);
        while self.unread_bytes > MAX_UNREAD_BYTES {
            self.lost = self.pop().map(|oldest| oldest.at).max(self.lost);
        }
    }

    fn pop(&mut self) -> Option<ConsoleLine> {
        self.unread.pop_front().inspect(|line| self.unread_bytes -= line.weight())
    }

    /// The oldest unread line that is wanted. Those before it are read too.
    pub fn take(&mut self, wanted: impl Fn(&ConsoleLine) -> bool) -> Option<ConsoleLine> {
        let line = std::iter::from_fn(|| self.pop()).find(wanted)?;
        self.lost.take_if(|lost| *lost <= line.at);
        Some(line)
    }

    /// Whether a line that was not found may have come all the same.
    pub fn has_lost_lines(&self, since: Option<Instant>) -> bool {
        self.lost.is_some() && self.lost >= since
    }

    /// For when the case ends, or the firmware does: its last words tell the most.
    pub fn record_last_lines(&mut self, timeline: &mut Timeline) {
        if let Some((at, _)) = self.last.front().filter(|_| self.left_out > 0) {
            let text = format!("{} console lines are left out here", std::mem::take(&mut self.left_out));
            timeline.add(*at, Happening::Action { text });
        }
        for (at, text) in self.last.drain(..) {
            timeline.add(at, Happening::Console { text });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Clock;

    fn after(lines: usize, length: usize) -> (ConsoleLog, Timeline) {
        let (mut log, mut timeline) = (ConsoleLog::default(), Timeline::new(Clock::system()));
        (0..lines).for_each(|n| log.hear(Instant::now(), format!("{n:<length$}"), &mut timeline));
        (log, timeline)
    }

    #[test]
    fn a_step_sees_the_lines_that_the_timeline_leaves_out() {
        let (mut log, mut timeline) = after(30_000, 1);
        assert!(log.take(|line| line.text == "25000").is_some());
        assert!(log.take(|line| line.text == "24999").is_none() && !log.has_lost_lines(None));
        log.record_last_lines(&mut timeline);
        let texts = Vec::from_iter(timeline.events().iter().filter_map(|event| event.what.text()));
        assert_eq!(texts[19_999..20_002], ["19999", "9900 console lines are left out here", "29900"]);
        assert_eq!(texts.len(), RECORDED_LINES + 1 + LAST_LINES);
    }

    #[test]
    fn lines_that_nobody_reads_are_bounded_and_their_loss_is_known() {
        let (mut log, _) = after(4000, 10_000);
        assert!(log.unread_bytes <= MAX_UNREAD_BYTES && log.has_lost_lines(None));
        assert!(log.take(|line| line.text.starts_with("3999")).is_some() && !log.has_lost_lines(None));
    }
}
