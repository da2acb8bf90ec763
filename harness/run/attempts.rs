//! A case that is run more than once: on request, or after a rig error.

use itertools::Itertools;

use super::RunControl;
use crate::model::{CaseResult, Verdict};
use crate::scenario::Case;

#[derive(Clone)]
pub struct Attempts {
    pub case: Case,
    verdicts: Vec<Verdict>,
    lost_boards: u32,
    worst: Option<Box<CaseResult>>,
}

pub enum Next {
    Again(Attempts),
    Done(Box<CaseResult>),
}

impl Attempts {
    pub fn new(case: Case) -> Self {
        Self { case, verdicts: Vec::new(), lost_boards: 0, worst: None }
    }

    /// Counts a rig error that costs none of the retries: the board that met it is gone.
    pub fn lost_board(mut self) -> Self {
        self.verdicts.push(Verdict::Error);
        self.lost_boards += 1;
        self
    }

    pub fn add(mut self, result: CaseResult, control: &RunControl) -> Next {
        let verdict = result.verdict;
        self.verdicts.push(verdict);
        let errors = self.verdicts.iter().filter(|verdict| **verdict == Verdict::Error).count() as u32;
        if verdict == Verdict::Error && errors - self.lost_boards <= control.retries && !control.is_ending() {
            return Next::Again(self);
        }
        // A failure that was seen outweighs a later attempt that could not be judged.
        let weight = |verdict| if verdict == Verdict::Error { (Verdict::Warn, 1) } else { (verdict, 0) };
        let worst = self
            .worst
            .take()
            .filter(|worst| weight(worst.verdict) >= weight(verdict))
            .unwrap_or_else(|| Box::new(result));
        let judged = self.verdicts.len() as u32 - errors;
        if judged < control.repeat
            && !matches!(verdict, Verdict::Error | Verdict::Skipped)
            && !control.is_ending()
        {
            return Next::Again(Self { worst: Some(worst), ..self });
        }
        Next::Done(self.sum_up(worst))
    }

    /// The worst of the attempts that ended or else, or if it has found a failure, the one that did not.
    pub fn cut_short(mut self, partial: Option<CaseResult>) -> Option<CaseResult> {
        let partial = partial.filter(|partial| partial.id == self.case.id);
        match self.worst.take() {
            Some(worst) if partial.as_ref().is_none_or(|it| it.verdict != Verdict::Fail) => {
                Some(*self.sum_up(worst))
            }
            _ => {
                self.verdicts.push(partial.as_ref()?.verdict);
                Some(*self.sum_up(partial?.into()))
            }
        }
    }

    fn sum_up(self, mut worst: Box<CaseResult>) -> Box<CaseResult> {
        worst.flaky = !self.verdicts.iter().filter(|verdict| **verdict != Verdict::Error).all_equal();
        if self.verdicts.len() > 1 {
            worst.attempts = self.verdicts;
        }
        worst
    }
}
