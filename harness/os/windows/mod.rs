//! Windows 10 and later.

pub mod files;
pub mod process;
pub mod serial;
pub mod socket;

pub use socket::TcpWatch;

/// As many as have been seen to work. Under Wine one process serves every socket, and the usual crowd swamps it.
pub const DEFAULT_JOBS: Option<u16> = Some(16);
