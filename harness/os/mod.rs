//! All that differs between hosts. `unix` and `windows` each have the items that are named here.

mod reserved_port;
mod tcp_statistics;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix as host;
#[cfg(windows)]
use windows as host;

pub use host::files::{open_shared_file, raise_open_file_limit, shared_folder};
pub use host::process::{ChildOutput, Claim, ProcessGroup, Spawned, interruption, split_command, was_killed};
pub use host::serial::{
    PERMISSION_CURE, PortAge, SerialPort, SerialStreams, is_pseudo_terminal, may_use, port_from, port_name,
    serial_ports,
};
pub use host::socket::{
    Doorbell, Sleeper, acknowledge_at_once, allow_rebinding, doorbell, has_connected, is_connecting,
    limit_segments,
};
pub use host::{DEFAULT_JOBS, TcpWatch};
pub use reserved_port::ReservedPort;
pub use tcp_statistics::TcpStatistics;
