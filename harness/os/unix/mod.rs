//! Linux and macOS.

pub mod files;
pub mod process;
pub mod serial;
pub mod socket;
pub mod tcp_watch;
