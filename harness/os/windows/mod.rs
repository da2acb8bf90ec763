//! Windows 10 and later.

pub mod files;
pub mod process;
pub mod serial;
pub mod socket;

pub use socket::TcpWatch;
