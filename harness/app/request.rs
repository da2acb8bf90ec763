//! What a user asks of a run. Each field means what the flag of its name does.

use std::path::PathBuf;
use std::time::Duration;

use super::recorder::OutputOptions;
use crate::rig::Listen;
use crate::run::Selection;
use crate::scenario::Limits;

#[derive(Clone, Debug)]
pub struct Request {
    pub selection: Selection,
    pub subjects: Subjects,
    pub pacing: Pacing,
    pub output: OutputOptions,
}

#[derive(Clone, Debug, Default)]
pub struct Subjects {
    pub broker: Option<String>,
    pub device: Option<String>,
    pub rig: Option<PathBuf>,
    pub firmware: Option<PathBuf>,
    pub listen: Option<Listen>,
    pub advertise: Option<String>,
    pub websocket: Option<String>,
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub disturbing: bool,
    /// Of whatever is judged: the device if there is one, and not the broker behind it.
    pub limits: Limits,
}

#[derive(Clone, Debug, Default)]
pub struct Pacing {
    pub jobs: Option<u16>,
    pub repeat: Option<u32>,
    pub retries: u32,
    pub fail_fast: bool,
    pub time_limit: Option<Duration>,
    pub time_scale: Option<f64>,
    pub lock_wait: Option<Duration>,
}

impl Pacing {
    pub fn most_at_once(&self) -> Option<usize> {
        self.jobs.or(crate::os::DEFAULT_JOBS).map(usize::from)
    }
}

/// The command line as reports record it.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub arguments: Vec<String>,
    /// Without the options that select cases or place outputs.
    pub for_one_case: Vec<String>,
}

impl Request {
    pub fn new(output: OutputOptions) -> Self {
        Self {
            selection: Selection::default(),
            subjects: Subjects::default(),
            pacing: Pacing::default(),
            output,
        }
    }
}
