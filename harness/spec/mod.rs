//! The standard as data and as a judge: the statement catalogue and the monitor. No I/O, no clock.

mod rule;

pub use rule::{Role, Rule};
