//! The attempts at one case, which is run more than once on request or after a rig error.
//!
//! A run is cut short by dropping its work, wherever that waits. So attempts that are dropped before their result was
//! taken send what they have seen to `Unfinished`: those that ended, or the part of one that did not.

use itertools::Itertools;
use tokio::sync::mpsc;

use super::RunControl;
use crate::exec::Salvage;
use crate::model::{CaseResult, Verdict};
use crate::scenario::Case;

/// Gathers what was seen of the cases that a run has dropped, such as a soak.
pub struct Unfinished {
    sender: mpsc::UnboundedSender<CaseResult>,
    results: mpsc::UnboundedReceiver<CaseResult>,
}

impl Default for Unfinished {
    fn default() -> Self {
        let (sender, results) = mpsc::unbounded_channel();
        Self { sender, results }
    }
}

impl Unfinished {
    pub fn attempts_at(&self, case: Case) -> Attempts {
        let (salvage, unfinished) = (Salvage::default(), self.sender.clone());
        Attempts { case, verdicts: Vec::new(), lost_boards: 0, worst: None, salvage, unfinished }
    }

    /// Waits until all its attempts have ended or been dropped.
    pub async fn gather(self) -> Vec<CaseResult> {
        let (Self { sender, mut results }, mut gathered) = (self, Vec::new());
        drop(sender);
        while let Some(result) = results.recv().await {
            gathered.push(result);
        }
        gathered
    }
}

pub struct Attempts {
    pub case: Case,
    verdicts: Vec<Verdict>,
    lost_boards: u32,
    worst: Option<Box<CaseResult>>,
    salvage: Salvage,
    unfinished: mpsc::UnboundedSender<CaseResult>,
}

pub enum Next {
    Again(Attempts),
    Done(Box<CaseResult>),
}

impl Attempts {
    /// `playing` is the next attempt.
    pub async fn watch<F: Future>(&self, playing: F) -> F::Output {
        let outcome = self.salvage.watch(playing).await;
        // Whatever it dropped on its way has no bearing on a later attempt.
        self.salvage.take();
        outcome
    }

    /// Counts a rig error that costs none of the retries: the board that met it is gone.
    pub fn lost_board(mut self) -> Self {
        self.verdicts.push(Verdict::Error);
        self.lost_boards += 1;
        self
    }

    pub fn add(mut self, result: CaseResult, control: &RunControl) -> Next {
        let verdict = result.verdict;
        let errors =
            self.verdicts.iter().chain([&verdict]).filter(|it| **it == Verdict::Error).count() as u32;
        let judged = self.verdicts.len() as u32 + 1 - errors;
        let is_due_again = match verdict {
            Verdict::Error => errors - self.lost_boards <= control.retries,
            Verdict::Skipped => false,
            _ => judged < control.repeat,
        };
        if !is_due_again || control.is_ending() {
            return Next::Done(self.end_with(result).into());
        }
        match verdict {
            Verdict::Error => self.verdicts.push(verdict),
            _ => self.worst = Some(self.count(result)),
        }
        Next::Again(self)
    }

    /// The case's result, with no further attempt after `last`.
    pub fn end_with(mut self, last: CaseResult) -> CaseResult {
        let worst = self.count(last);
        self.sum_up(*worst)
    }

    /// Takes the worst result so far.
    fn count(&mut self, result: CaseResult) -> Box<CaseResult> {
        self.verdicts.push(result.verdict);
        // A failure that was seen outweighs a later attempt that could not be judged.
        let weight = |verdict| if verdict == Verdict::Error { (Verdict::Warn, 1) } else { (verdict, 0) };
        let earlier = self.worst.take().filter(|worst| weight(worst.verdict) >= weight(result.verdict));
        earlier.unwrap_or_else(|| result.into())
    }

    fn sum_up(&self, mut worst: CaseResult) -> CaseResult {
        worst.flaky = !self.verdicts.iter().filter(|verdict| **verdict != Verdict::Error).all_equal();
        if self.verdicts.len() > 1 {
            worst.attempts = self.verdicts.clone();
        }
        worst
    }
}

impl Drop for Attempts {
    fn drop(&mut self) {
        // Beside attempts that ended, one that did not counts only if it has found a failure.
        let counts = |partial: &CaseResult| {
            partial.id == self.case.id && (self.worst.is_none() || partial.verdict == Verdict::Fail)
        };
        let worst = match self.salvage.take().filter(counts) {
            Some(partial) => Some(self.count(partial)),
            None => self.worst.take(),
        };
        if let Some(worst) = worst {
            let _ = self.unfinished.send(self.sum_up(*worst));
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::exec::{Timing, unplayed};
    use crate::model::Verdict::{Error, Fail, Pass};
    use crate::scenario::Suite;

    #[rstest]
    #[case::dropped_before_any(&[], None, None)]
    #[case::dropped_between_two(&[Pass, Pass], None, Some((Pass, 2)))]
    #[case::dropped_after_a_failure(&[Fail, Pass], None, Some((Fail, 2)))]
    #[case::a_failure_outlasts_the_rig(&[Fail], Some(Error), Some((Fail, 2)))]
    #[case::a_pass_does_not(&[Pass], Some(Error), Some((Error, 2)))]
    #[case::all_ended(&[Pass, Pass, Pass], None, Some((Pass, 3)))]
    #[tokio::test]
    async fn attempts_that_ended_are_told_once_however_the_case_ends(
        #[case] ended: &[Verdict],
        #[case] last: Option<Verdict>,
        #[case] told: Option<(Verdict, usize)>,
    ) {
        let control = RunControl {
            events: Default::default(),
            timing: Timing::default(),
            repeat: 3,
            retries: 0,
            jobs: None,
            fail_fast: false,
            ending: Default::default(),
            abort: Default::default(),
        };
        let text = "{ title: t, subject: broker, mqtt: 5, steps: [a: connect] }";
        let case = Suite::from_text("test", text).unwrap().cases.remove(0);
        let (unfinished, mut results) = (Unfinished::default(), Vec::new());
        let result = |verdict| unplayed(&case, "subject", verdict, "");
        let mut open = Some(unfinished.attempts_at(case.clone()));
        for &verdict in ended {
            match open.take().unwrap().add(result(verdict), &control) {
                Next::Again(attempts) => open = Some(attempts),
                Next::Done(result) => results.push(*result),
            }
        }
        results.extend(open.zip(last).map(|(attempts, last)| attempts.end_with(result(last))));
        results.extend(unfinished.gather().await);
        let results = results.iter().map(|result| (result.verdict, result.attempts.len()));
        assert_eq!(Vec::from_iter(results), Vec::from_iter(told));
    }
}
