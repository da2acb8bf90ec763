//! Errors, sorted by whose fault they are, and the exit status of each. A subject's faults are verdicts, not errors.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The program's exit status. A later variant wins over an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Nothing failed.
    Passed = 0,
    /// A case failed, was inconclusive or flaky, or a snapshot or a requirement was not met.
    Failed = 1,
    /// Bad arguments or input files, or no case judged.
    BadInput = 2,
    /// A rig fault left a case unjudged, or the subject is unreachable.
    RigFault = 3,
}

/// Why a command could not do its job.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A mistake in an argument or in a file.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A fault of the rig or of this machine.
    #[error(transparent)]
    Rig(#[from] RigError),
}

impl Error {
    /// The exit status that stands for this error.
    pub fn exit(&self) -> Exit {
        match self {
            Self::Input(_) => Exit::BadInput,
            Self::Rig(_) => Exit::RigFault,
        }
    }
}

/// A line of a user's file, or of the built-in suite.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    /// The path as the user gave it.
    pub file: Arc<str>,
    /// Counted from 1; 0 stands for the whole file.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// A mistake in an argument or in a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct InputError {
    /// Where it is, if it is in a file.
    pub location: Option<Location>,
    /// What is wrong.
    pub message: String,
    /// What to write instead.
    pub help: Option<String>,
}

#[doc(hidden)]
impl InputError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { location: None, message: message.into(), help: None }
    }

    /// Keeps a location that is already there: the innermost one is the most exact.
    pub fn at(mut self, file: impl Into<Arc<str>>, line: u32) -> Self {
        self.location.get_or_insert_with(|| Location { file: file.into(), line });
        self
    }

    pub fn located(self, location: &Location) -> Self {
        self.at(location.file.clone(), location.line)
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// A name that is not among `known`: suggests the nearest, or lists a short set.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let error = Self::new(format!("unknown {what} `{}`", name.escape_debug()));
        let known: Vec<&str> = known.into_iter().collect();
        let folded = name.to_lowercase();
        let nearest = known
            .iter()
            .map(|candidate| {
                (strsim::normalized_damerau_levenshtein(&folded, &candidate.to_lowercase()), candidate)
            })
            .max_by(|a, b| a.0.total_cmp(&b.0));
        match nearest {
            Some((likeness, candidate)) if likeness >= 0.6 => {
                error.help(format!("did you mean `{candidate}`?"))
            }
            Some(_) if known.len() <= 40 => error.help(format!("expected one of: {}", known.join(", "))),
            _ => error,
        }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

/// A fault of the rig or of this machine. It is never held against a subject.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct RigError {
    /// What happened.
    pub message: String,
    /// What to do about it.
    pub cure: Option<String>,
}

#[doc(hidden)]
impl RigError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), cure: None }
    }

    pub fn cure(mut self, cure: impl Into<String>) -> Self {
        self.cure = Some(cure.into());
        self
    }
}

impl fmt::Display for RigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.cure.iter().try_for_each(|cure| write!(f, "\n  help: {cure}"))
    }
}
