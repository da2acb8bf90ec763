//! What a case has seen by the time that its run is cut short.
//!
//! A run ends a case by dropping it, wherever it waits. So the record is saved on that drop, for whoever is watching.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::runner::CaseRunner;
use super::stop::{Deviation, Stop};
use crate::model::text::duration;
use crate::model::{CaseResult, Symptom};

/// A case that has run for less has nothing to tell: one that waits for time to pass, and any other.
const WORTH_TELLING_TIMED: Duration = Duration::from_millis(500);
const WORTH_TELLING: Duration = Duration::from_secs(10);

tokio::task_local! {
    static WATCHING: Salvage;
}

/// Takes the result of a case that is dropped in the middle.
#[derive(Clone, Default)]
pub struct Salvage(Arc<Mutex<Option<CaseResult>>>);

impl Salvage {
    /// For any case that `playing` plays in its own task.
    pub fn watch<F: Future>(&self, playing: F) -> impl Future<Output = F::Output> + use<F> {
        WATCHING.scope(self.clone(), playing)
    }

    pub fn take(&self) -> Option<CaseResult> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// How far a `for` has come.
pub struct Loop {
    /// That of its step.
    pub order: usize,
    pub done: usize,
    pub turns: usize,
}

/// Holds a case until it has ended by itself.
pub struct Underway<'a>(Option<(CaseRunner<'a>, CaseResult)>);

impl<'a> Underway<'a> {
    pub fn new(runner: CaseRunner<'a>, result: CaseResult) -> Self {
        Self(Some((runner, result)))
    }

    pub fn runner(&mut self) -> &mut CaseRunner<'a> {
        &mut self.0.as_mut().expect("only its end takes it").0
    }

    pub fn conclude(mut self, stop: Option<Stop>) -> CaseResult {
        let (runner, mut result) = self.0.take().expect("only its end takes it");
        runner.conclude(stop, &mut result);
        result
    }
}

impl Drop for Underway<'_> {
    fn drop(&mut self) {
        if let Some((runner, result)) = self.0.take().filter(|_| !std::thread::panicking())
            && let Ok(Salvage(slot)) = WATCHING.try_with(Salvage::clone)
        {
            *slot.lock().unwrap_or_else(PoisonError::into_inner) = cut_short(runner, result);
        }
    }
}

fn cut_short(mut runner: CaseRunner, mut result: CaseResult) -> Option<CaseResult> {
    let ran = runner.record.timeline.elapsed();
    let least = if runner.case.has_timers() { WORTH_TELLING_TIMED } else { WORTH_TELLING };
    let mut seen = format!("the run ended {} into it", duration(ran.as_millis() as u64));
    if let Some(Loop { order, done, turns }) = runner.loops.first() {
        seen += &format!(", after {done} of {turns} turns");
        // What a loop checks is not earned before its last turn.
        runner.step.begin(*order, false);
    }
    let is_worth_telling = ran >= least || runner.loops.iter().any(|running| running.done > 0);
    let deviation = Deviation::new(Symptom::CutShort, "the case to reach its end", &seen);
    runner.conclude(Some(Stop::Unsure(deviation)), &mut result);
    (result.reason, result.normalise.racy) = (Some(seen), true);
    (is_worth_telling || result.findings.len() > 1).then_some(result)
}
