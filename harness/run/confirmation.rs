//! Runs suspects again without the crowd.
//!
//! One at a time would spend most of its time on timers. So a case that has begun to wait lets the next one begin,
//! and a case that is known to pass, the canary, then shows whether so much company is harmless.

use std::collections::VecDeque;
use std::mem::take;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;

use super::broker::BrokerSubject;
use super::crowd::LEAST_ACQUITTALS;
use super::strays::spoil_rerun;
use super::suspects::{Hearing, needs_confirming};
use super::timekeeping::play_on_time;
use crate::exec::Timing;
use crate::model::{CaseResult, Happening, Verdict};
use crate::scenario::Case;
use crate::wire::{Kind, Side};

const MOST_SIDE_BY_SIDE: usize = 96;
/// One more case may be at work for each so many that wait, up to `MOST_WORKING`.
const WAITING_PER_TURN: usize = 4;
const MOST_WORKING: usize = 4;
/// A case that was never silent so long waited for no timer, and costs little to run quite alone.
const QUICK: Duration = Duration::from_millis(200);
/// The part of the patience in which a prompt broker has long answered.
const GLANCE: u32 = 4;
/// A broker is prompt if, even in the crowd, it dawdled in fewer than one in so many passes.
const PASSES_PER_DAWDLE: usize = 50;
const CANARIES: usize = 8;

/// A suspect's second run.
pub struct Rerun {
    pub suspect: usize,
    pub result: CaseResult,
}

/// Suspects that were run again together.
pub struct Wave {
    pub reruns: Vec<Rerun>,
    /// No two were open at once.
    pub alone: bool,
    canary_died: bool,
    /// With less than the whole patience.
    hurried: bool,
}

/// What follows from a rerun.
pub enum Ruling {
    Stands,
    /// In company, on a broker that has so far shown no weakness for it.
    StandsForItsCharge,
    Replaced,
    Acquitted,
    AgainAlone,
    /// Once one case with its charge has been run alone.
    StandsIfSeenAlone,
    Again,
}

/// Reruns that began while the last of the crowd were only waiting. The next wave takes them in.
#[derive(Default)]
struct HeadStart {
    running: JoinSet<Rerun>,
    suspects: Vec<usize>,
    hurried: bool,
}

pub struct Confirmation {
    head_start: HeadStart,
    subject: Arc<BrokerSubject>,
    timing: Timing,
    width: usize,
    /// The first is the next to be used.
    canaries: VecDeque<Case>,
    canary_delivers: bool,
    passes: usize,
    dawdles: usize,
    acquittals: usize,
    /// A case has done otherwise than in the crowd, so none answers for another, and none is hurried.
    wary: bool,
}

impl Confirmation {
    pub fn new(subject: Arc<BrokerSubject>, timing: Timing) -> Self {
        Self {
            head_start: HeadStart::default(),
            subject,
            timing,
            width: MOST_SIDE_BY_SIDE,
            canaries: VecDeque::new(),
            canary_delivers: false,
            passes: 0,
            dawdles: 0,
            acquittals: 0,
            wary: false,
        }
    }

    pub fn is_wary(&self) -> bool {
        self.wary
    }

    /// Learns the broker's pace, and finds a first canary, if possible one that has a message delivered.
    pub fn note_pass(&mut self, case: &Case, result: &CaseResult) {
        let (took, glance) = (Duration::from_millis(result.duration_ms), self.timing.patience() / GLANCE);
        self.passes += 1;
        self.dawdles += usize::from(took > glance && took > glance + case.expected_waits());
        if !self.wary && !self.canary_delivers && took < glance && !case.scenario.disturbing {
            self.canary_delivers = has_delivery(result);
            self.canaries = [case.clone()].into();
        }
    }

    /// The timing of a rerun, and whether that is hurried.
    fn pace(&self) -> (Timing, bool) {
        let hurried = !self.wary && (self.dawdles + 1) * PASSES_PER_DAWDLE <= self.passes;
        let patience = if hurried { self.timing.patience / GLANCE } else { self.timing.patience };
        (Timing { patience, ..self.timing }, hurried)
    }

    /// Begins a suspect with long timers now, if there is `room` for it and the cases that are still `waiting` are
    /// no more company than a wave would be.
    pub fn offer_head_start(&mut self, suspect: usize, case: &Case, waiting: usize, room: usize) {
        let begun = &self.head_start.suspects;
        if !self.wary
            && case.expected_waits() >= self.timing.patience() / GLANCE
            && begun.len() < MOST_WORKING
            && waiting + begun.len() < self.width.min(room)
            && !begun.contains(&suspect)
        {
            let (timing, hurried) = self.pace();
            let play = self.play(case.clone(), timing, None);
            self.head_start.running.spawn(async move { Rerun { suspect, result: play.await } });
            self.head_start.suspects.push(suspect);
            self.head_start.hurried |= hurried;
        }
    }

    pub fn has_begun(&self) -> bool {
        !self.head_start.suspects.is_empty()
    }

    /// What ran while the broker died says nothing.
    pub fn drop_head_start(&mut self) {
        self.head_start = HeadStart::default();
    }

    /// Takes suspects from the front of `due` until as many are waiting as may.
    pub async fn run_wave(&mut self, mut due: VecDeque<(usize, Case)>, most_open: usize) -> Wave {
        let HeadStart { mut running, suspects: begun, hurried: began_hurried } = take(&mut self.head_start);
        due.retain(|(suspect, _)| !begun.contains(suspect));
        let (timing, hurried) = self.pace();
        let (turns, mut working) = (Arc::new(Semaphore::new(1)), 1);
        // Those with a head start had at least one of the crowd beside them.
        let (mut reruns, mut peak) = (Vec::new(), begun.len() + usize::from(!begun.is_empty()));
        let mut canary_died = false;
        loop {
            let turn = turns.clone().acquire_owned().await.ok();
            // A case gives up its turn a moment before its task ends.
            tokio::time::sleep(Duration::from_millis(1)).await;
            reruns.extend(std::iter::from_fn(|| running.try_join_next()).map(joined));
            let has_room = running.len() < self.width.min(most_open);
            let Some((suspect, case)) = has_room.then(|| due.pop_front()).flatten() else { break };
            let play = self.play(case, timing, turn);
            running.spawn(async move { Rerun { suspect, result: play.await } });
            peak = peak.max(running.len());
            if working < MOST_WORKING && running.len() >= working * WAITING_PER_TURN {
                turns.add_permits(1);
                working += 1;
            }
        }
        if peak > 1
            && let Some(canary) = self.canaries.front().cloned()
        {
            canary_died = needs_confirming(&self.play(canary, self.timing, None).await);
        }
        while let Some(rerun) = running.join_next().await {
            reruns.push(joined(rerun));
        }
        if canary_died {
            self.canaries.rotate_left(1);
            (self.width, self.wary) = (peak / 2, true);
        } else if peak >= self.width {
            self.width = MOST_SIDE_BY_SIDE.min(self.width + self.width / 4 + 1);
        }
        Wave { reruns, alone: peak <= 1, canary_died, hurried: hurried || began_hurried }
    }

    pub async fn run_alone(&self, suspect: usize, case: Case) -> Wave {
        let reruns = vec![Rerun { suspect, result: self.play(case, self.timing, None).await }];
        Wave { reruns, alone: true, canary_died: false, hurried: false }
    }

    fn play(
        &self,
        case: Case,
        timing: Timing,
        turn: Option<OwnedSemaphorePermit>,
    ) -> Pin<Box<dyn Future<Output = CaseResult> + Send>> {
        let subject = self.subject.clone();
        Box::pin(async move { play_on_time(&subject, &case, timing, turn).await })
    }

    /// Call it for all of a wave before `rule`.
    pub fn note_hearing(&mut self, case: &Case, wave: &Wave, rerun: &Rerun, hearing: Hearing) {
        self.wary |= hearing == Hearing::Otherwise && !wave.hurried;
        if hearing == Hearing::Acquitted {
            self.wary = true;
            self.acquittals += 1;
            // What the crowd has broken once is the most sensitive to it.
            if rerun.result.verdict == Verdict::Pass && is_quick(&rerun.result) {
                self.canaries.push_front(case.clone());
                self.canaries.truncate(CANARIES);
            }
        }
    }

    /// `was_wary` is from before the wave, whose canary was chosen then.
    pub fn rule(&self, wave: &Wave, rerun: &Rerun, hearing: Hearing, was_wary: bool) -> Ruling {
        let doubtful = is_quick(&rerun.result) || self.wary && hearing == Hearing::Otherwise;
        // The canary sees overload, but not a race with the case next door, which tends to end in a close.
        let may_be_a_race =
            self.acquittals >= LEAST_ACQUITTALS || self.wary && rerun.result.subject_hung_up();
        match hearing {
            _ if !wave.alone && spoil_rerun(&rerun.result, hearing) => Ruling::AgainAlone,
            Hearing::Acquitted => Ruling::Acquitted,
            _ if wave.canary_died || self.wary != was_wary && (wave.hurried || !wave.alone) => Ruling::Again,
            _ if !wave.alone && doubtful => Ruling::AgainAlone,
            Hearing::Otherwise if wave.hurried => Ruling::AgainAlone,
            Hearing::Otherwise => Ruling::Replaced,
            Hearing::Same if !wave.alone && may_be_a_race => Ruling::StandsIfSeenAlone,
            Hearing::Same if self.wary => Ruling::Stands,
            Hearing::Same => Ruling::StandsForItsCharge,
        }
    }
}

fn is_quick(result: &CaseResult) -> bool {
    let times = result.timeline.iter().map(|event| event.at_us).chain([result.duration_ms * 1000]);
    times.tuple_windows().all(|(from, to)| Duration::from_micros(to.saturating_sub(from)) < QUICK)
}

fn has_delivery(result: &CaseResult) -> bool {
    result.timeline.iter().any(|event| match &event.what {
        Happening::Packet { from: Side::Server, frame, .. } => {
            frame.bytes.first().is_some_and(|&first| Kind::of_first_byte(first) == Kind::Publish)
        }
        _ => false,
    })
}

pub fn joined<T>(task: Result<T, tokio::task::JoinError>) -> T {
    task.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
