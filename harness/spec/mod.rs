//! The standard as data and as a judge: the statement catalogue and the monitor. No I/O, no clock.

pub mod catalogue;
pub mod monitor;
mod rule;

pub use catalogue::Level;
pub use rule::{Role, Rule};
