//! Serial ports and pseudo-terminals.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, FlockOperation};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use serialport::{ClearBuffer, SerialPort as _, SerialPortInfo, TTYPort};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe;

pub const PERMISSION_CURE: &str =
    "join the port's group (on Debian: `sudo usermod -aG dialout $USER`), then log in again";

pub type SerialStreams = (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>);

/// An open port, with DTR asserted. Tools that want it to themselves, as pyserial's do, are kept out.
pub struct SerialPort {
    port: TTYPort,
    descriptor: OwnedFd,
    settings: Termios,
}

impl SerialPort {
    pub fn open(path: &Path, baud: u32) -> serialport::Result<(Self, SerialStreams)> {
        // Exclusive mode would outlive a killed run on a pty.
        let port =
            serialport::new(path.to_string_lossy(), baud).exclusive(false).dtr_on_open(true).open_native()?;
        port.clear(ClearBuffer::Input)?;
        // SAFETY: `port` keeps the descriptor open for longer than this statement.
        let descriptor = unsafe { BorrowedFd::borrow_raw(port.as_raw_fd()) }.try_clone_to_owned()?;
        rustix::io::ioctl_fionbio(&descriptor, true).map_err(io::Error::from)?;
        let settings = tcgetattr(&descriptor).map_err(io::Error::from)?;
        let reader = pipe::Receiver::from_owned_fd_unchecked(descriptor.try_clone()?)?;
        let writer = pipe::Sender::from_owned_fd_unchecked(descriptor.try_clone()?)?;
        Ok((Self { port, descriptor, settings }, (Box::new(reader), Box::new(writer))))
    }

    /// Lets another program have the port. It stays open, so the host keeps what that program leaves unread,
    /// and no last close drops DTR, which resets some boards.
    pub fn share(&self) -> io::Result<()> {
        Ok(rustix::fs::flock(&self.descriptor, FlockOperation::Unlock)?)
    }

    /// Undoes what the other program has set, and keeps the unread input.
    pub fn reclaim(&mut self) -> io::Result<()> {
        self.port.set_exclusive(false)?;
        tcsetattr(&self.descriptor, OptionalActions::Now, &self.settings)?;
        // mpremote drops both lines. DTR first: RTS alone resets an ESP32. A pseudo-terminal has neither.
        let _ = (self.port.write_data_terminal_ready(true), self.port.write_request_to_send(true));
        Ok(())
    }

    /// How many bytes wait to be read. It fails once the device has gone.
    pub fn unread(&self) -> io::Result<usize> {
        Ok(self.port.bytes_to_read()? as usize)
    }
}

pub fn serial_ports() -> Vec<SerialPortInfo> {
    // serialport panics without sysfs, which some containers leave out.
    if cfg!(target_os = "linux") && !Path::new("/sys/class/tty").is_dir() {
        return Vec::new();
    }
    let mut ports = serialport::available_ports().unwrap_or_default();
    // macOS lists each port twice, and its tty.* name waits for a carrier.
    ports.retain(|port| !port.port_name.starts_with("/dev/tty."));
    ports
}

/// Whether this user may read and write the port, found without opening it.
pub fn may_use(port: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(port, Access::READ_OK | Access::WRITE_OK)?)
}

/// The name under which the host lists the port, which `path` may be a link to.
pub fn port_name(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// The port that a file in `folder` means by `path`.
pub fn port_from(folder: &Path, path: &Path) -> PathBuf {
    folder.join(path)
}

pub fn is_pseudo_terminal(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.starts_with("/dev/pts"))
}

/// When a port's node last changed, and the link to it if there is one.
#[derive(Clone, Copy, Debug)]
pub struct PortAge {
    node: Option<(i64, i64)>,
    link: Option<(i64, i64)>,
}

impl PortAge {
    pub fn of(path: &Path) -> Self {
        let age = |file: std::fs::Metadata| (file.ctime(), file.ctime_nsec());
        let link = path.symlink_metadata().ok().filter(|file| file.is_symlink());
        Self { node: path.metadata().ok().map(age), link: link.map(age) }
    }

    /// The number of a pseudo-terminal that has closed goes to the next program that asks, such as somebody's shell.
    pub fn is_a_strangers_since(self, earlier: Self) -> bool {
        self.node != earlier.node && self.link == earlier.link
    }
}
