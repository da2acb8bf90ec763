//! The record of a run: verdicts, symptoms, findings, timelines and events. Plain data.

mod abridge;
mod cue;
mod disturbance;
mod document;
mod events;
mod extent;
mod field_words;
mod inspection;
mod recipe;
mod requirement;
mod result;
mod rule_result;
mod sample;
mod symptom;
pub mod text;
mod timeline;
mod waiver;
mod wordings;

pub use cue::Cue;
pub use disturbance::Disturbance;
pub use document::*;
pub use events::{Events, RunEvent};
pub use extent::{Extent, Omission};
pub use field_words::field_words;
pub use inspection::{Inspector, Inspectors};
pub use recipe::{Recipe, ScenarioText, Setting};
pub use requirement::*;
pub use result::*;
pub use rule_result::*;
pub use sample::*;
pub use symptom::{Awaited, SetUp, Symptom};
pub use timeline::*;
pub use waiver::*;
