//! Renders a record and its analysis: for the terminal, and as the files of an output folder.

pub mod diagnostic;
pub mod diff;
pub mod files;
pub mod folder;
pub mod history;
pub mod html;
pub mod journal;
pub mod json;
mod junit;
pub mod markdown;
pub mod outputs;
pub mod pcapng;
pub mod progress;
pub mod repro;
pub mod snapshot;
pub mod summary;
pub mod terminal;
