//! Linux and macOS.

pub mod files;
pub mod process;
pub mod serial;
pub mod socket;
mod tcp_watch;

pub use tcp_watch::TcpWatch;

pub const DEFAULT_JOBS: Option<u16> = None;
