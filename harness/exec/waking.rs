//! A case's dealings with a device that sleeps: whether its next wake is accepted unasked, and when it is woken.

use std::time::Duration;

use tokio::time::Instant;

use super::timing::Timing;
use crate::scenario::{Sleep, Waker};

/// Long enough for a device that has left to be asleep, and to take a stimulus.
pub const FALLING_ASLEEP: Duration = Duration::from_millis(300);
const LEAST_REPEAT: Duration = Duration::from_secs(2);
const BOOT: Duration = Duration::from_secs(10);
/// A restart costs the device its memory, so it gets this much longer to come back by itself.
const BEFORE_RESTART: Duration = Duration::from_secs(4);

/// Which of the device's new connections the running step has accepted for it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Follow {
    #[default]
    None,
    Wakes,
    All,
}

#[derive(Default)]
pub struct Waking {
    pub follow: Follow,
    /// A step has asked the device to connect, so it need not do so by itself.
    pub is_wanted: bool,
    /// A step has given the device cause to publish, by the stimulus or by a message.
    pub is_provoked: bool,
    pub booted_at: Option<Instant>,
    /// When the case began, with a device that cannot be restarted.
    pub asleep_since: Option<Instant>,
    pub woken_at: Option<Instant>,
    pub times_woken: usize,
    /// The longest pause after which it came back by itself.
    pub own_pause: Duration,
}

impl Waking {
    /// Notes that the device dialled after being away, and returns whether it had to be woken.
    pub fn note_return(&mut self, away: Instant, dialled: Instant) -> bool {
        let was_woken = self.woken_at.is_some_and(|at| (away..=dialled).contains(&at));
        if !was_woken {
            self.own_pause = self.own_pause.max(dialled.saturating_duration_since(away));
        }
        was_woken
    }

    /// When to wake it, if it is away. `visit` is when it last dialled and when that ended, and `patience` how long it
    /// is left to come back by itself.
    pub fn due(
        &self,
        sleep: &Sleep,
        visit: Option<(Instant, Option<Instant>)>,
        patience: Duration,
        timing: Timing,
    ) -> Option<Instant> {
        let is_unanswered = |at: &Instant| visit.is_none_or(|(dialled, _)| dialled < *at);
        let wait = |period| timing.scaled(period);
        match (self.woken_at.filter(is_unanswered), self.booted_at.filter(is_unanswered)) {
            _ if sleep.waker == Waker::Timer => None,
            (_, Some(at)) if sleep.waker == Waker::Restart => Some(at + wait(BOOT) * 2),
            (Some(at), booted) if booted <= Some(at) => Some(at + wait(LEAST_REPEAT).max(sleep.to_wake * 2)),
            (_, Some(at)) => Some(at + wait(if sleep.boots_asleep { FALLING_ASLEEP } else { BOOT })),
            _ if visit.is_none() => self.asleep_since,
            _ => {
                let left = visit?.1?;
                Some(match sleep.waker {
                    _ if self.is_wanted || patience.is_zero() => left + wait(FALLING_ASLEEP),
                    Waker::Restart => left + wait(patience + BEFORE_RESTART),
                    _ => left + wait(patience),
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::scenario::Farewell;

    /// The device dialled at 1 s.
    #[rstest]
    #[case::awake(Waker::Rig, None, None, 0, None)]
    #[case::asleep(Waker::Rig, Some(1200), None, 0, Some(1500))]
    #[case::left_to_retry(Waker::Rig, Some(1200), None, 5000, Some(6200))]
    #[case::woken_in_vain(Waker::Rig, Some(1200), Some(1500), 0, Some(3500))]
    #[case::woken_for_that_visit(Waker::Rig, Some(1200), Some(900), 0, Some(1500))]
    #[case::only_its_timer(Waker::Timer, Some(1200), None, 0, None)]
    #[case::a_restart_comes_last(Waker::Restart, Some(1200), None, 2000, Some(7200))]
    fn a_device_is_woken_only_when_it_is_away(
        #[case] waker: Waker,
        #[case] left: Option<u64>,
        #[case] woken: Option<u64>,
        #[case] patience: u64,
        #[case] due: Option<u64>,
    ) {
        let (start, short) = (Instant::now(), Duration::from_millis(200));
        let at = |ms| start + Duration::from_millis(ms);
        let farewell = Farewell::Disconnect;
        let sleep =
            Sleep { farewell, waker, boots_asleep: false, awake: short, linger: short, to_wake: short };
        let waking = Waking { booted_at: Some(start), woken_at: woken.map(at), ..Waking::default() };
        let (visit, patience) = (Some((at(1000), left.map(at))), Duration::from_millis(patience));
        assert_eq!(waking.due(&sleep, visit, patience, Timing::default()), due.map(at));
    }
}
