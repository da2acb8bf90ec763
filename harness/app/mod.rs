//! One use case for each command. `api` and `cli` are the two ways in.

pub mod broker;
pub mod camera;
pub mod check;
mod coverage;
pub mod decode;
pub mod diff;
pub mod doctor;
pub mod encode;
pub mod explore;
mod findings;
pub mod init;
pub mod learn;
pub mod list;
pub mod merge;
pub mod pasted;
pub mod prove;
pub mod recorder;
pub mod report;
pub mod repro;
pub mod request;
pub mod run;
mod runtime;
pub mod schema;
mod selection;
pub mod snapshots;
#[cfg(test)]
mod tests;
mod traffic_recorder;
mod traffic_view;
pub mod variants;
pub mod waive;
pub mod watch;

pub use runtime::block_on;
