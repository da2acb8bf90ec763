//! How a step can end.

use tokio::time::Instant;

use crate::error::{InputError, RigError};
use crate::model::{Evidence, SetUp, Symptom, Verdict};
use crate::wire::Value;

pub type StepResult<T = Observed> = Result<T, Stop>;

/// What a step saw, for `as` and for its timers.
#[derive(Clone, Debug)]
pub struct Observed {
    pub value: Value,
    /// None if there is no moment at which it happened.
    pub at: Option<Instant>,
    pub event: Option<usize>,
}

impl Observed {
    pub const NOTHING: Self = Self { value: Value::Null, at: None, event: None };

    pub fn new(value: Value, at: Instant, event: usize) -> Self {
        Self { value, at: Some(at), event: Some(event) }
    }

    pub fn untimed(value: Value) -> Self {
        Self { value, ..Self::NOTHING }
    }
}

/// How what happened differs from what was expected. The ledger makes a finding of it.
#[derive(Clone, Debug)]
pub struct Deviation {
    pub symptom: Symptom,
    pub expected: String,
    pub seen: String,
    pub evidence: Option<Evidence>,
}

impl Deviation {
    pub fn new(symptom: Symptom, expected: impl ToString, seen: impl Into<String>) -> Box<Self> {
        Box::new(Self { symptom, expected: expected.to_string(), seen: seen.into(), evidence: None })
    }

    pub fn at(mut self: Box<Self>, event: Option<usize>) -> Box<Self> {
        self.evidence = event.map(|event| Evidence { event, bytes: None });
        self
    }

    pub fn marking(mut self: Box<Self>, event: usize, bytes: Option<std::ops::Range<usize>>) -> Box<Self> {
        self.evidence = Some(Evidence { event, bytes });
        self
    }
}

#[derive(Clone, Debug)]
pub enum Stop {
    /// What the step expects did not happen.
    Missed(Box<Deviation>),
    /// It happened, but not as expected; after a warning the case can go on from what was observed.
    Differed(Box<Deviation>, Box<Observed>),
    /// The step could not get as far as its check.
    Unsure(Box<Deviation>),
    /// The subject crashed, hung or flooded. That fails the case, whatever the step checks.
    Broke(Box<Deviation>),
    Skip(String),
    Rig(RigError),
    /// The step has left its finding, and the case cannot go on.
    Judged(Verdict),
}

impl Stop {
    pub fn needs(what: impl std::fmt::Display) -> Self {
        Self::Skip(format!("needs {what}"))
    }

    /// For the part of a step that only prepares its check.
    pub fn in_set_up(self, part: SetUp) -> Self {
        match self {
            Self::Missed(mut deviation) | Self::Differed(mut deviation, _) => {
                deviation.symptom = Symptom::InSetUp { part, symptom: Box::new(deviation.symptom) };
                Self::Unsure(deviation)
            }
            other => other,
        }
    }
}

impl From<RigError> for Stop {
    fn from(error: RigError) -> Self {
        Self::Rig(error)
    }
}

/// Mistakes that show only now come from values that the subject gave.
impl From<InputError> for Stop {
    fn from(error: InputError) -> Self {
        Self::Unsure(Deviation::new(Symptom::UnusableValues, "values that fit the step", error.message))
    }
}
