//! Watches the harness's own scheduling while a case runs.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::clock::Clock;

const BEAT: Duration = Duration::from_millis(100);

pub struct Pulse {
    clock: Clock,
    /// The latest beat, and the longest time between two.
    beats: Arc<Mutex<(Instant, Duration)>>,
    _task: AbortOnDropHandle<()>,
}

impl Pulse {
    pub fn start(clock: Clock) -> Self {
        let beats = Arc::new(Mutex::new((clock.now(), Duration::ZERO)));
        let shared = beats.clone();
        let task = tokio::spawn(async move {
            loop {
                tokio::time::sleep(BEAT).await;
                let (latest, longest) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
                *longest = (*longest).max(clock.now() - std::mem::replace(latest, clock.now()));
            }
        });
        Self { clock, beats, _task: AbortOnDropHandle::new(task) }
    }

    /// The longest that the harness was kept from running. A stall may have ended the case before the next beat.
    pub fn longest_stall(&self) -> Duration {
        let (latest, longest) = *self.beats.lock().unwrap_or_else(PoisonError::into_inner);
        longest.max(self.clock.now().saturating_duration_since(latest)).saturating_sub(BEAT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_jump_of_the_clock_is_a_stall_and_a_long_wait_is_not() {
        let pulse = Pulse::start(Clock::system());
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert!(pulse.longest_stall() <= Duration::from_millis(1));
        tokio::time::advance(Duration::from_secs(2)).await;
        assert!(pulse.longest_stall() >= Duration::from_millis(1900));
    }
}
