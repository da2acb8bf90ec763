//! Plays a shipped image's cases by what its watched boot showed.

use bytes::Bytes;
use itertools::Itertools;

use super::worker::BoardWorker;
use crate::error::RigError;
use crate::exec::{SLEPT_TOO_SOON, Timing};
use crate::model::{CaseResult, Verdict};
use crate::scenario::{Case, Farewell, Sleep, Waker};

/// For a case that a device's window may or may not have room for.
const ATTEMPTS: usize = 3;

impl BoardWorker {
    pub(super) async fn play_shipped(&mut self, case: &Case, timing: Timing) -> Result<CaseResult, RigError> {
        // Some things are said only after the very first boot.
        if let Some(watched) = self.watched.take_if(|it| it.id == case.id && it.verdict <= Verdict::Warn) {
            return Ok(*watched);
        }
        let mut result = self.play_on_time(case, timing, self.is_over_a_link()).await?;
        for _ in 1..ATTEMPTS {
            if result.verdict == Verdict::Skipped && result.reason.as_deref() == Some(SLEPT_TOO_SOON) {
                result = self.play_on_time(case, timing, self.is_over_a_link()).await?;
            }
        }
        if self.facts.sleep.is_some() && result.reason.as_deref() == Some("needs keepalive") {
            result.reason = Some("the device is asleep before a keep-alive has passed".into());
        }
        Ok(result)
    }
}

/// The topic of an event, with a wildcard for each level that may be an id: one with a digit, which none of the `usual`
/// topics has.
pub fn event_filter(topic: &[u8], usual: &[&Bytes]) -> Bytes {
    fn levels(topic: &[u8]) -> impl Iterator<Item = &[u8]> {
        topic.split(|byte| *byte == b'/')
    }
    let is_usual = |level: &[u8]| usual.iter().flat_map(|topic| levels(topic)).any(|known| known == level);
    let may_be_id = |level: &[u8]| level.iter().any(u8::is_ascii_digit) && !is_usual(level);
    levels(topic).map(|level| if may_be_id(level) { b"+" } else { level }).collect_vec().join(&b'/').into()
}

pub fn in_words(sleep: &Sleep) -> String {
    let farewell = match sleep.farewell {
        Farewell::Disconnect => "after a DISCONNECT",
        Farewell::Close => "after a close with no DISCONNECT",
        Farewell::Silence => "with its connection left open",
    };
    let waker = match sleep.waker {
        Waker::Rig => "the rig",
        Waker::Timer => "its own timer",
        Waker::Restart => "a restart",
    };
    format!("{farewell}; woken by {waker}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_in_an_events_topic_becomes_a_wildcard() {
        let status = Bytes::from("cam7/status");
        assert_eq!(event_filter(b"cam7/image/3fa9c1/0", &[&status]), "cam7/image/+/+");
    }
}
