//! All that differs between hosts. Another host needs a folder like `unix`, with the items that are named here.

#[cfg(not(unix))]
compile_error!("mqtt-hil runs on Unix hosts only");

mod reserved_port;
mod tcp_statistics;
#[cfg(unix)]
mod unix;

#[cfg(unix)]
use unix as host;

pub use host::files::{open_shared_file, raise_open_file_limit, shared_folder};
pub use host::process::{ChildOutput, Claim, ProcessGroup, Spawned, interruption, was_killed};
pub use host::serial::{
    PERMISSION_CURE, PortAge, SerialPort, SerialStreams, is_pseudo_terminal, may_use, serial_ports,
};
pub use host::socket::{Doorbell, Sleeper, acknowledge_at_once, doorbell, is_connecting};
pub use host::tcp_watch::TcpWatch;
pub use reserved_port::ReservedPort;
pub use tcp_statistics::TcpStatistics;
