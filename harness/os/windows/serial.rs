//! COM ports. They block, and only one program can have one open, so a thread serves each and closes it on request.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use serialport::{COMPort, ClearBuffer, SerialPort as _, SerialPortBuilder, SerialPortInfo};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};

pub const PERMISSION_CURE: &str = "close the terminal or IDE that has the port open";
/// For one read or write. The two take turns, since a handle does one thing at a time.
const TURN: Duration = Duration::from_millis(2);
/// A write that timed out may not tell how much of it left, so it is given long enough never to.
const WRITE_WITHIN: Duration = Duration::from_secs(10);

pub type SerialStreams = (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>);

/// None while another program has the port.
type Shared = Mutex<Option<COMPort>>;

/// An open port, with DTR asserted.
pub struct SerialPort {
    port: Arc<Shared>,
    settings: SerialPortBuilder,
}

impl SerialPort {
    pub fn open(path: &Path, baud: u32) -> serialport::Result<(Self, SerialStreams)> {
        let settings = serialport::new(path.to_string_lossy(), baud).dtr_on_open(true).timeout(TURN);
        let port = connect(&settings)?;
        port.clear(ClearBuffer::Input)?;
        let port = Arc::new(Mutex::new(Some(port)));
        let ((near, far), served) = (tokio::io::duplex(1 << 16), Arc::downgrade(&port));
        std::thread::Builder::new().name("serial".into()).spawn(move || serve(&served, far))?;
        let (reader, writer) = tokio::io::split(near);
        Ok((Self { port, settings }, (Box::new(reader), Box::new(writer))))
    }

    /// Lets another program have the port. What the board says meanwhile is that program's, or lost.
    pub fn share(&self) -> io::Result<()> {
        *lock(&self.port) = None;
        Ok(())
    }

    pub fn reclaim(&mut self) -> io::Result<()> {
        let mut port = lock(&self.port);
        if port.is_none() {
            *port = Some(connect(&self.settings)?);
        }
        Ok(())
    }

    /// A port that has been shared is closed, and keeps nothing.
    pub fn unread(&self) -> io::Result<usize> {
        Ok(0)
    }
}

impl Drop for SerialPort {
    /// At once, and not at the thread's next turn, so that the port can be opened again.
    fn drop(&mut self) {
        *lock(&self.port) = None;
    }
}

fn connect(settings: &SerialPortBuilder) -> serialport::Result<COMPort> {
    let mut port = settings.clone().open_native()?;
    // As on Unix. DTR without RTS holds an ESP32's boot pin low.
    let _ = port.write_request_to_send(true);
    Ok(port)
}

fn lock(port: &Shared) -> MutexGuard<'_, Option<COMPort>> {
    port.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends, and so ends the streams, when the port fails or is dropped.
fn serve(port: &Weak<Shared>, mut far: DuplexStream) -> io::Result<()> {
    let (mut buffer, mut incoming) = ([0; 4096], Vec::new());
    while let Some(port) = port.upgrade() {
        if let Some(port) = &mut *lock(&port) {
            if let Some(length @ 1..) = far.read(&mut buffer[..256]).now_or_never().transpose()? {
                port.set_timeout(WRITE_WITHIN)?;
                port.write_all(&buffer[..length])?;
                port.set_timeout(TURN)?;
            }
            match port.read(&mut buffer) {
                Ok(length) => incoming.extend(&buffer[..length]),
                Err(error) if error.kind() == ErrorKind::TimedOut => {}
                Err(error) => return Err(error),
            }
        }
        let taken = far.write(&incoming).now_or_never().transpose()?;
        incoming.drain(..taken.unwrap_or(0));
        // The lock is not fair.
        std::thread::sleep(TURN / 4);
    }
    Ok(())
}

pub fn serial_ports() -> Vec<SerialPortInfo> {
    serialport::available_ports().unwrap_or_default()
}

/// Whether the port is there. Windows tells whether it is free only to one who opens it.
pub fn may_use(port: &Path) -> io::Result<()> {
    let is_it = |listed: &SerialPortInfo| port_name(listed.port_name.as_ref()) == port_name(port);
    serial_ports().iter().any(is_it).then_some(()).ok_or_else(|| ErrorKind::NotFound.into())
}

/// The name under which the host lists the port: `COM5` for `com5` and `\\.\COM5`.
pub fn port_name(path: &Path) -> Option<PathBuf> {
    Some(path.to_str()?.trim_start_matches(r"\\.\").to_uppercase().into())
}

/// The port that a file in `folder` means by `path`. A COM port is no file, so it is in no folder.
pub fn port_from(_folder: &Path, path: &Path) -> PathBuf {
    path.into()
}

pub fn is_pseudo_terminal(_path: &Path) -> bool {
    false
}

/// Only a pseudo-terminal has one.
#[derive(Clone, Copy, Debug)]
pub struct PortAge;

impl PortAge {
    pub fn of(_path: &Path) -> Self {
        Self
    }

    pub fn is_a_strangers_since(self, _earlier: Self) -> bool {
        false
    }
}
