//! Verdicts on traffic that the harness only observes: in a capture file, or live through a tap.

mod connection_index;
mod file;
mod flow;
mod flows;
mod segment;
mod sniff;
mod tap;
mod tcp;
#[cfg(test)]
mod tests;
mod transcript;
mod view;

pub use file::{is_capture, open};
pub use flows::check;
pub use tap::Tap;
pub use transcript::{Observation, Viewer, subject_name};
pub use view::{LiveView, violation_lines};
