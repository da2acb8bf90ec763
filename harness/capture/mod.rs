//! Verdicts on traffic that the harness only observes: in a capture file, or live through a tap.

mod connection_index;
mod cutter;
mod exported;
mod feed;
mod file;
mod flow;
mod flows;
mod hunt;
mod keylog;
mod layers;
mod link;
pub mod replay;
mod segment;
mod session;
mod shortfall;
mod sniff;
mod stream;
mod tap;
mod tcp;
#[cfg(test)]
mod tests;
mod tls;
mod transcript;
mod view;
mod websocket;

pub use file::{Capture, is_capture, open};
pub use flows::{Settings, Summary, check};
pub use keylog::KeyLog;
pub use tap::Tap;
pub use transcript::{Observation, Viewer, subject_name};
pub use view::{LiveView, violation_lines};
