//! A serial console, local or remote, that opens again by itself after it has gone.

use std::io;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{BoxFuture, ready};
use serialport::{ClearBuffer, SerialPort};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::driver::{Driver, Work};
use super::sink::Sink;
use super::telnet::{self, Telnet};
use super::usb;
use crate::error::RigError;
use crate::rig::Usb;

const REOPEN_EVERY: Duration = Duration::from_millis(50);
const CONNECT_WITHIN: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub enum Address {
    Path(PathBuf),
    /// A pseudo-terminal that has been open, with the ages of its node and of the link to it.
    Pty {
        path: PathBuf,
        ages: Ages,
    },
    Usb(Usb),
    Tcp(String),
    Rfc2217(String),
}

/// The queue of bytes to write while the port is open; otherwise why it is not.
type Status = Arc<Mutex<Result<mpsc::UnboundedSender<Vec<u8>>, RigError>>>;

pub struct Port {
    /// Shared with the task, which learns a USB port's identity when it first opens it.
    address: Arc<tokio::sync::Mutex<Address>>,
    baud: u32,
    sink: Sink,
    status: Status,
    escapes: bool,
    task: Option<AbortOnDropHandle<()>>,
}

struct Connection {
    reader: Box<dyn AsyncRead + Send + Unpin>,
    writer: Box<dyn AsyncWrite + Send + Unpin>,
    telnet: Option<Telnet>,
}

impl Port {
    /// Returns after the first attempt, whose outcome [`Driver::health`] gives.
    pub async fn open(address: Address, baud: u32, sink: Sink) -> Self {
        let escapes = matches!(address, Address::Rfc2217(_));
        let status = Arc::new(Mutex::new(Err(lent())));
        let mut port = Self { address: Arc::new(address.into()), baud, sink, status, escapes, task: None };
        port.keep_open().await;
        port
    }

    async fn keep_open(&mut self) {
        let (mut address, baud, sink) =
            (self.address.clone().lock_owned().await, self.baud, self.sink.clone());
        let mut attempt = address.connect(baud).await;
        let (mut queue, mut queued) = mpsc::unbounded_channel();
        let status = self.status.clone();
        let set = move |new| *status.lock().expect("nothing panics with this lock") = new;
        set(attempt.as_ref().map(|_| queue.clone()).map_err(RigError::clone));
        let task = tokio::spawn(async move {
            loop {
                match attempt {
                    Ok(connection) => {
                        set(Ok(queue.clone()));
                        let cause = connection.carry(&sink, &queue, &mut queued).await;
                        let error = RigError::new(format!("the console, {address}, has gone: {cause}"))
                            .cure("check the cable, the hub and the board's power");
                        set(Err(error.clone()));
                        sink.fault(error);
                        (queue, queued) = mpsc::unbounded_channel();
                    }
                    Err(error) => set(Err(error)),
                }
                tokio::time::sleep(REOPEN_EVERY).await;
                attempt = address.connect(baud).await;
            }
        });
        self.task = Some(AbortOnDropHandle::new(task));
    }

    fn queue(&self) -> Result<mpsc::UnboundedSender<Vec<u8>>, RigError> {
        self.status.lock().expect("nothing panics with this lock").clone()
    }
}

impl Driver for Port {
    /// Does not wait: a board that has stopped reading shows by its silence.
    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> Work<'a> {
        let bytes = if self.escapes { telnet::escape(bytes) } else { bytes.to_vec() };
        Box::pin(ready(self.queue().map(|queue| drop(queue.send(bytes)))))
    }

    fn health(&mut self) -> Work<'_> {
        Box::pin(ready(self.queue().map(drop)))
    }

    fn lend(&mut self, is_lent: bool) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if let Some(task) = self.task.take() {
                task.abort();
                let _ = task.await;
            }
            *self.status.lock().expect("nothing panics with this lock") = Err(lent());
            if !is_lent {
                self.keep_open().await;
            }
        })
    }
}

fn lent() -> RigError {
    RigError::new("the console is closed for flashing")
}

impl Address {
    async fn connect(&mut self, baud: u32) -> Result<Connection, RigError> {
        match self {
            Self::Path(path) => {
                let connection = open_tty(path, baud)?;
                // The name may go to another board when this one re-enumerates.
                if let Some(found) = usb::at(path).filter(|found| found.usb.path.is_some()) {
                    *self = Self::Usb(found.identity());
                } else if is_pty(path) {
                    *self = Self::Pty { ages: Ages::of(path), path: path.clone() };
                }
                Ok(connection)
            }
            Self::Pty { path, ages } => {
                // The number of one that has closed goes to the next program that asks, such as somebody's shell.
                let now = Ages::of(path);
                if now.node != ages.node && now.link == ages.link {
                    return Err(RigError::new(format!("the pseudo-terminal {} has closed", path.display()))
                        .cure("start the stand-in again"));
                }
                let connection = open_tty(path, baud)?;
                *ages = now;
                Ok(connection)
            }
            Self::Usb(wanted) => open_tty(&usb::pick(wanted, &usb::ports())?.port, baud),
            Self::Tcp(server) => dial(server, None).await,
            Self::Rfc2217(server) => dial(server, Some(Telnet::new(baud))).await,
        }
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Path(path) | Self::Pty { path, .. } => write!(f, "{}", path.display()),
            Self::Usb(usb) => write!(f, "{usb}"),
            Self::Tcp(server) => write!(f, "tcp://{server}"),
            Self::Rfc2217(server) => write!(f, "rfc2217://{server}"),
        }
    }
}

/// When a port's node last changed, and the link to it if there is one.
#[derive(Clone, Copy, Debug)]
pub struct Ages {
    node: Option<(i64, i64)>,
    link: Option<(i64, i64)>,
}

impl Ages {
    fn of(path: &Path) -> Self {
        let age = |file: std::fs::Metadata| (file.ctime(), file.ctime_nsec());
        let link = path.symlink_metadata().ok().filter(|file| file.is_symlink());
        Self { node: path.metadata().ok().map(age), link: link.map(age) }
    }
}

pub fn is_pty(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.starts_with("/dev/pts"))
}

pub const PERMISSION_CURE: &str =
    "join the port's group (on Debian: `sudo usermod -aG dialout $USER`), then log in again";

fn open_tty(path: &Path, baud: u32) -> Result<Connection, RigError> {
    let open = || -> Result<Connection, serialport::Error> {
        // Exclusive mode would outlive a killed run on a pty, and keep out a reset command that uses the port.
        let port =
            serialport::new(path.to_string_lossy(), baud).exclusive(false).dtr_on_open(true).open_native()?;
        port.clear(ClearBuffer::Input)?;
        // SAFETY: `into_raw_fd` hands over an open descriptor that nothing else owns.
        let descriptor = unsafe { OwnedFd::from_raw_fd(port.into_raw_fd()) };
        rustix::io::ioctl_fionbio(&descriptor, true).map_err(io::Error::from)?;
        Ok(Connection {
            reader: Box::new(pipe::Receiver::from_owned_fd_unchecked(descriptor.try_clone()?)?),
            writer: Box::new(pipe::Sender::from_owned_fd_unchecked(descriptor)?),
            telnet: None,
        })
    };
    open().map_err(|error| {
        RigError::new(format!("cannot open {}: {error}", path.display())).cure(match error.kind() {
            _ if !path.exists() => "plug the board in; `mqtt-hil doctor` lists the ports",
            serialport::ErrorKind::Io(io::ErrorKind::PermissionDenied) => PERMISSION_CURE,
            _ => "check that it is a serial port, and close any terminal or IDE that has it open",
        })
    })
}

async fn dial(server: &str, mut telnet: Option<Telnet>) -> Result<Connection, RigError> {
    let connect = async {
        let mut stream = TcpStream::connect(server).await?;
        stream.set_nodelay(true)?;
        // Without it, a server that has dropped off the network would look like silent firmware.
        let second = Duration::from_secs(1);
        let keepalive = socket2::TcpKeepalive::new().with_time(second).with_interval(second).with_retries(3);
        socket2::SockRef::from(&stream).set_tcp_keepalive(&keepalive)?;
        if let Some(telnet) = &mut telnet {
            stream.write_all(&telnet::GREETING).await?;
            while !telnet.agreed {
                let answer = telnet.receive(&[stream.read_u8().await?]).answer;
                stream.write_all(&answer).await?;
            }
        }
        io::Result::Ok(stream)
    };
    let outcome = tokio::time::timeout(CONNECT_WITHIN, connect)
        .await
        .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
    let (reader, writer) = outcome
        .map_err(|error| {
            RigError::new(format!("cannot open the serial server at {server}: {error}"))
                .cure("check that it runs, that nobody else is connected, and whether it speaks raw `tcp` or `rfc2217`")
        })?
        .into_split();
    Ok(Connection { reader: Box::new(reader), writer: Box::new(writer), telnet })
}

impl Connection {
    /// Moves bytes both ways until the port goes.
    async fn carry(
        mut self,
        sink: &Sink,
        queue: &mpsc::UnboundedSender<Vec<u8>>,
        queued: &mut mpsc::UnboundedReceiver<Vec<u8>>,
    ) -> io::Error {
        let read = async {
            let mut buffer = [0; 4096];
            loop {
                match (self.reader.read(&mut buffer).await, &mut self.telnet) {
                    (Err(error), _) => return error,
                    (Ok(0), _) => return io::Error::other("it was closed"),
                    (Ok(length), None) => sink.bytes(&buffer[..length]),
                    (Ok(length), Some(telnet)) => {
                        let received = telnet.receive(&buffer[..length]);
                        sink.bytes(&received.data);
                        if !received.answer.is_empty() {
                            let _ = queue.send(received.answer);
                        }
                    }
                }
            }
        };
        tokio::select! {
            error = read => error,
            Err(error) = write_queued(&mut self.writer, queued) => error,
        }
    }
}

pub async fn write_queued(
    writer: &mut (impl AsyncWrite + Unpin),
    queued: &mut mpsc::UnboundedReceiver<Vec<u8>>,
) -> io::Result<()> {
    while let Some(bytes) = queued.recv().await {
        writer.write_all(&bytes).await?;
    }
    Ok(())
}
