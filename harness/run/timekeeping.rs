//! What fails on time counts only if the harness and the link were keeping time. Otherwise the case is played again.

use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;

use super::broker::BrokerSubject;
use crate::exec::{Conditions, Timing};
use crate::model::{CaseResult, Event, Finding, Happening, Judge, Symptom, Verdict};
use crate::scenario::Case;
use crate::wire::{self, Kind};

const ATTEMPTS: usize = 4;
/// Half of a device's grace: what a case with timers can lose and still be fair.
const TIMER_MARGIN: Duration = Duration::from_millis(500);
/// About the least that clients and brokers give their peer to answer.
const SHORT_TIMEOUT: Duration = Duration::from_secs(5);

/// The attempts at one case. A subject that is met over a link must miss a timer twice, since a link can stall
/// at a moment when nothing of ours is in flight to show it.
pub struct TimedTrial {
    timing: Timing,
    repeat_a_missed_timer: bool,
    /// Why each earlier attempt did not count.
    discarded: Vec<String>,
}

impl TimedTrial {
    pub fn new(timing: Timing, repeat_a_missed_timer: bool) -> Self {
        Self { timing, repeat_a_missed_timer, discarded: Vec::new() }
    }

    /// For the next attempt.
    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// The case's result, or none if it must be played again.
    pub fn settle(&mut self, case: &Case, mut result: CaseResult) -> Option<CaseResult> {
        let mut doubted = result.findings.iter().filter(|finding| delay_could_cause(finding));
        if let Some(finding) = doubted.clone().max_by_key(|finding| finding.verdict) {
            let (keepalive, symptom) = (shortest_keepalive(&result), &finding.symptom);
            let has_timers =
                keepalive.is_some_and(|period| period < self.timing.patience()) || case.has_timers();
            let margin =
                if has_timers { self.timing.scaled(TIMER_MARGIN) } else { self.timing.patience() / 2 };
            // No scale stretches what the subject judges us by: a keep-alive, or a timeout after which it hangs up.
            let timeout = result.subject_hung_up().then_some(SHORT_TIMEOUT);
            let margin = [keepalive, timeout].into_iter().flatten().fold(margin, |it, own| it.min(own / 2));
            if let Some(why) = result.disturbance.beyond(margin) {
                if self.discarded.len() + 1 < ATTEMPTS {
                    self.discarded.push(format!("{symptom}, while {why}"));
                    self.timing.scale *= 2.0;
                    return None;
                }
                let cure = "use a quieter host or a steadier link, or fewer --jobs";
                result.void(format!(
                    "{why}, too long to judge a timer, in {ATTEMPTS} attempts\n  help: {cure}"
                ));
            } else if has_timers
                && doubted.any(|finding| finding.verdict > Verdict::Warn && !marks_bytes(finding))
                && std::mem::take(&mut self.repeat_a_missed_timer)
            {
                self.discarded.push(format!("{symptom}, which a stall of the link can cause"));
                return None;
            }
        }
        let at_us = result.timeline.last().map_or(0, |event| event.at_us);
        for why in self.discarded.drain(..) {
            let text = format!("an earlier attempt did not count: {why}");
            result.timeline.push(Event { at_us, what: Happening::Action { text } });
        }
        Some(result)
    }
}

/// Plays a broker's case until an attempt counts.
pub async fn play_on_time(
    subject: &BrokerSubject,
    case: &Case,
    timing: Timing,
    mut turn: Option<OwnedSemaphorePermit>,
) -> CaseResult {
    let mut trial = TimedTrial::new(timing, false);
    loop {
        let result = subject.play(case, Conditions::live(trial.timing()), None, turn.take()).await;
        if let Some(result) = trial.settle(case, result) {
            return result;
        }
    }
}

/// Even a field can be wrong for lateness alone, as when a session has expired meanwhile.
fn delay_could_cause(finding: &Finding) -> bool {
    use Symptom::*;
    finding.judge == Judge::Step
        && !matches!(finding.symptom, Crash | Flood | Oversized | TextFrame | Malformed { .. } | NotReached)
}

pub fn marks_bytes(finding: &Finding) -> bool {
    finding.evidence.as_ref().is_some_and(|evidence| evidence.bytes.is_some())
}

fn shortest_keepalive(result: &CaseResult) -> Option<Duration> {
    let keepalives = result.timeline.iter().filter_map(|event| match &event.what {
        Happening::Packet { connection, frame, .. }
            if Kind::of_first_byte(frame.bytes[0]) == Kind::Connect =>
        {
            Some(wire::decode(&frame.bytes, result.connections[*connection].mqtt).packet.connect()?.keepalive)
        }
        _ => None,
    });
    keepalives.filter(|seconds| *seconds > 0).min().map(|seconds| Duration::from_secs(seconds.into()))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::scenario::Suite;

    const UNTIMED: &str = "a: connect, { a: { expect: suback }, checks: promise p }";
    const TIMED: &str = "a: connect, { a: { expect: suback }, within: 1s, checks: promise p }";
    const KEPT_ALIVE: &str = "a: { connect: { keepalive: 1 } }, { a: { expect: suback }, checks: promise p }";
    const HUNG_UP: &str = "a: connect, a: { send: connect }, { a: { expect: suback }, checks: promise p }";

    #[rstest]
    #[case::steady(TIMED, 400, false, 1, Verdict::Fail)]
    #[case::steady_over_a_link(TIMED, 400, true, 2, Verdict::Fail)]
    #[case::no_timer_to_miss(UNTIMED, 2000, true, 1, Verdict::Fail)]
    #[case::confirmed_with_longer_timers(TIMED, 1500, false, 3, Verdict::Fail)]
    #[case::a_keepalive_does_not_stretch(KEPT_ALIVE, 600, false, 4, Verdict::Error)]
    #[case::nor_does_the_subjects_timeout(HUNG_UP, 3000, false, 4, Verdict::Error)]
    #[case::a_close_on_a_steady_link(HUNG_UP, 2000, false, 1, Verdict::Fail)]
    #[case::a_pass_needs_no_witness("a: connect", 9000, true, 1, Verdict::Pass)]
    #[tokio::test(start_paused = true)]
    async fn a_failure_counts_once_the_delay_cannot_explain_it(
        #[case] steps: &str,
        #[case] link_delay_ms: u64,
        #[case] over_a_link: bool,
        #[case] attempts: usize,
        #[case] verdict: Verdict,
    ) {
        let text = format!("{{ title: t, subject: broker, mqtt: 3.1.1, steps: [{steps}] }}");
        let case = Suite::from_text("test", &text).unwrap().cases.remove(0);
        let broker = BrokerSubject::in_memory().await.unwrap();
        let mut trial = TimedTrial::new(Timing::default(), over_a_link);
        for attempt in 1.. {
            let mut result = broker.play(&case, Conditions::live(trial.timing()), None, None).await;
            result.disturbance.link = Duration::from_millis(link_delay_ms);
            if let Some(result) = trial.settle(&case, result) {
                return assert_eq!((attempt, result.verdict), (attempts, verdict));
            }
        }
    }
}
