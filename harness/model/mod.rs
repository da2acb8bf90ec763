//! The record of a run: verdicts, symptoms, findings, timelines and events. Plain data.

mod events;
mod result;
mod timeline;

pub use events::{Events, RunEvent};
pub use result::*;
pub use timeline::*;
