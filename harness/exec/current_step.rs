//! The step that is running: its options, and the timers that it is held to.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::clock::Clock;
use super::ledger::Ledger;
use super::stop::{Deviation, Observed, StepResult, Stop};
use super::timing::Timing;
use crate::model::Symptom;
use crate::scenario::{Options, Split};
use crate::spec::Role;

/// Clocks and queues are not exact, so a timer this early still counts as on time.
const EARLY_TOLERANCE: Duration = Duration::from_millis(50);
const DEFAULT_GAP: Duration = Duration::from_millis(10);
/// A large transfer is given time for this rate at once, and for a slower one only while it is seen to move.
const USUAL_BYTES_PER_SECOND: u64 = 50_000;
const SLOWEST_BYTES_PER_SECOND: u64 = 2_000;
const LARGE_TRANSFER: u64 = 8 << 10;
/// A handshake is some 340 million instructions, and a small board has no hardware for them.
const HANDSHAKE_TIME: Duration = Duration::from_secs(25);
const LONG_WAIT: Duration = Duration::from_secs(60);

pub struct CurrentStep {
    pub options: Options,
    clock: Clock,
    timing: Timing,
    subject: Role,
    order: usize,
    saves: bool,
    began: Instant,
    /// What its timers count from.
    origin: Instant,
    /// Extra waiting time for the rest of the case, earned by large transfers and slow work.
    allowance: Duration,
    /// The bytes that the case has asked either end to send.
    transfers: u64,
    /// The time of each saved step, and its place in the timeline.
    saved: HashMap<String, (Instant, Option<usize>)>,
}

/// A step's own options and timers, while a part of it runs without them.
pub struct SetAside(Options, Instant);

/// Where a write is cut, and the pause at each cut.
#[derive(Default)]
pub struct Cuts {
    pub offsets: Vec<usize>,
    pub gap: Duration,
}

impl CurrentStep {
    pub fn before_any(clock: Clock, timing: Timing, subject: Role) -> Self {
        let now = clock.now();
        Self {
            options: Options::default(),
            clock,
            timing,
            subject,
            order: 0,
            saves: false,
            began: now,
            origin: now,
            allowance: Duration::ZERO,
            transfers: 0,
            saved: HashMap::new(),
        }
    }

    pub fn begin(&mut self, order: usize, saves: bool) {
        let now = self.now();
        (self.order, self.saves, self.began, self.origin) = (order, saves, now, now);
        self.options = Options::default();
    }

    pub fn apply(&mut self, options: Options) -> StepResult<()> {
        self.options = options;
        if let Some(since) = &self.options.since {
            let expected = format!("a step saved as `{since}`");
            let never_ran = || Stop::Unsure(Deviation::new(Symptom::NoTimeOrigin, expected, "none has run"));
            self.origin = self.saved.get(since).ok_or_else(never_ran)?.0;
        }
        Ok(())
    }

    /// Every step that will run has run, so what follows leaves no check unreached.
    pub fn pass_the_last(&mut self) {
        self.order = usize::MAX - 1;
    }

    pub fn set_aside(&mut self) -> SetAside {
        SetAside(std::mem::take(&mut self.options), std::mem::replace(&mut self.origin, self.clock.now()))
    }

    pub fn restore(&mut self, SetAside(options, origin): SetAside) {
        (self.options, self.origin) = (options, origin);
    }

    pub fn order(&self) -> usize {
        self.order
    }

    pub fn saves(&self) -> bool {
        self.saves
    }

    pub fn began(&self) -> Instant {
        self.began
    }

    pub fn origin(&self) -> Instant {
        self.origin
    }

    pub fn count_from(&mut self, origin: Instant) {
        self.origin = origin;
    }

    pub fn now(&self) -> Instant {
        self.clock.now()
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// The end of a wait of the harness's own choosing, which a rig can scale.
    pub fn in_about(&self, period: Duration) -> Instant {
        self.now() + self.timing.scaled(period)
    }

    /// When it gives up on what it awaits.
    pub fn deadline(&self) -> Instant {
        let Options { within, after, grace, .. } = self.options;
        match within {
            Some(within) => self.origin + within + self.timing.grace(self.subject, grace),
            None => {
                self.patient_deadline().max(self.origin + after.unwrap_or_default() + self.timing.patience())
            }
        }
    }

    /// For a wait that no timer of the protocol bounds.
    pub fn patient_deadline(&self) -> Instant {
        self.in_about(self.allowance) + self.timing.patience()
    }

    /// Whether it may wait for so long that it had better end as soon as its outcome is known. A shorter wait runs
    /// on, since what then comes lets the later steps be judged.
    pub fn is_long(&self) -> bool {
        self.options.within.unwrap_or(self.allowance) >= LONG_WAIT
    }

    /// For messages.
    pub fn waited(&self) -> String {
        format!("{:.1} s", self.now().saturating_duration_since(self.origin).as_secs_f64())
    }

    pub fn allow(&mut self, period: Duration) {
        self.allowance += period;
    }

    pub fn allow_for_handshake(&mut self) {
        self.allow(HANDSHAKE_TIME);
    }

    pub fn allow_for_bytes(&mut self, bytes: usize) {
        self.transfers += bytes as u64;
        self.allow(Duration::from_millis(bytes as u64 * 1000 / USUAL_BYTES_PER_SECOND));
    }

    /// Until when a wait may go on while a large transfer moves. A timer of the protocol is never put off.
    pub fn transfer_limit(&self) -> Option<Instant> {
        (self.transfers >= LARGE_TRANSFER && self.options.within.is_none())
            .then(|| self.patient_deadline() + Duration::from_secs(self.transfers / SLOWEST_BYTES_PER_SECOND))
    }

    /// How the step's `split` cuts a write of this length, for which time is allowed.
    pub fn plan_write(&mut self, length: usize) -> Cuts {
        let mut offsets: Vec<usize> = match &self.options.split {
            None => Vec::new(),
            Some(Split::Every(size)) => (*size..length).step_by(*size).collect(),
            Some(Split::At(offsets)) => offsets.clone(),
        };
        offsets.retain(|cut| (1..length).contains(cut));
        offsets.sort_unstable();
        let gap = self.options.gap.unwrap_or(DEFAULT_GAP);
        self.allow_for_bytes(length);
        self.allow(gap.saturating_mul(offsets.len() as u32 * 2));
        Cuts { offsets, gap }
    }

    /// Keeps its time for a later `since`, and returns that.
    pub fn save(&mut self, name: &str, observed: &Observed) -> Instant {
        let at = observed.at.unwrap_or(self.began);
        self.saved.insert(name.to_owned(), (at, observed.event));
        at
    }

    pub fn saved_event(&self, name: &str) -> Option<usize> {
        self.saved.get(name)?.1
    }

    /// Records how long it took, and tells if that was out of bounds.
    pub fn time(&self, observed: &Observed, ledger: &mut Ledger) -> Option<Box<Deviation>> {
        let Options { within, after, measure, .. } = &self.options;
        let took = observed.at.unwrap_or_else(|| self.now()).saturating_duration_since(self.origin);
        let milliseconds = |period: Duration| (period.as_secs_f64() * 1e4).round() / 10.0;
        if let Some(name) = measure {
            ledger.record_worst(format!("{name}_ms"), milliseconds(took));
        }
        let at = observed.at?;
        if let Some(late) = within.and_then(|within| took.checked_sub(within)) {
            ledger.record_worst("late_ms".into(), milliseconds(late));
        }
        let (symptom, expected) = match (*after, *within) {
            (Some(after), _) if took + EARLY_TOLERANCE < after => {
                (Symptom::TooEarly, format!("not before {after:?}"))
            }
            // Only what had come before the step began can be judged late here; anything else met the deadline.
            (_, Some(within)) if at > self.deadline() && at < self.began => {
                (Symptom::TooLate, format!("within {within:?}, and the grace"))
            }
            _ => return None,
        };
        Some(Deviation::new(symptom, expected, format!("after {} ms", took.as_millis())).at(observed.event))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::exec::tests::ledger;
    use crate::wire::Value;

    const fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    fn step(scale: f64) -> CurrentStep {
        CurrentStep::before_any(Clock::system(), Timing { scale, ..Timing::default() }, Role::Device)
    }

    #[tokio::test(start_paused = true)]
    async fn a_scale_stretches_grace_and_patience_but_not_the_protocols_timer() {
        let mut step = step(2.0);
        step.allow_for_bytes(50_000);
        assert_eq!(step.deadline() - step.now(), ms(12_000));
        step.options.within = Some(ms(1500));
        assert_eq!(step.deadline() - step.now(), ms(3500));
    }

    #[rstest]
    #[case(949, Some(Symptom::TooEarly))]
    #[case(950, None)]
    #[case(3000, None)]
    #[case(3001, Some(Symptom::TooLate))]
    #[tokio::test(start_paused = true)]
    async fn a_timer_has_exact_bounds(#[case] came: u64, #[case] symptom: Option<Symptom>) {
        let mut step = step(1.0);
        let start = step.save("start", &Observed::NOTHING);
        tokio::time::advance(ms(9000)).await;
        step.begin(1, false);
        let since = Some("start".into());
        step.apply(Options { since, after: Some(ms(1000)), within: Some(ms(2000)), ..Options::default() })
            .unwrap();
        let untimely = step.time(&Observed::new(Value::Null, start + ms(came), 0), &mut ledger());
        assert_eq!(untimely.map(|deviation| deviation.symptom), symptom);
    }

    #[test]
    fn cuts_lie_inside_the_write() {
        let mut step = step(1.0);
        step.options.split = Some(Split::At(vec![9, 0, 4, 2]));
        assert_eq!(step.plan_write(5).offsets, [2, 4]);
    }
}
