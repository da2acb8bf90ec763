//! Everything that consumes a run's events.

mod args;
mod causes;
pub mod combine;
pub mod diff;
mod document;
pub mod gate;
pub mod html;
mod journal;
mod junit;
pub mod markdown;
pub mod outputs;
mod overview;
pub mod pcapng;
mod profile;
mod progress;
mod recorder;
mod redact;
mod requirement;
pub mod snapshot;
mod statements;
pub mod terminal;
#[cfg(test)]
mod tests;
pub mod text;
mod traffic;
mod trim;
pub mod waiver;

pub use args::{CompareArgs, GateArgs, OutputArgs, SnapshotMode};
pub use document::{Outcome, Report, Run};
pub use recorder::Recorder;
pub use redact::hide_secrets_in;
pub use statements::{RuleResult, Standing};
