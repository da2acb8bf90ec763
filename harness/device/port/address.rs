//! Where a console's port is, and how it is found again after it has gone.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::connection::Connection;
use crate::device::telnet::{self, Telnet};
use crate::device::{labgrid, usb};
use crate::error::RigError;
use crate::os::{self, PortAge, SerialPort};
use crate::rig::Usb;

const CONNECT_WITHIN: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Address {
    Path(PathBuf),
    /// A pseudo-terminal that has been open.
    Pty {
        path: PathBuf,
        age: PortAge,
    },
    Usb(Usb),
    Tcp(String),
    Rfc2217(String),
    /// Whichever server the place has at the moment.
    Labgrid(labgrid::Client),
}

impl Address {
    pub(super) async fn connect(&mut self, baud: u32) -> Result<Connection, RigError> {
        match self {
            Self::Path(path) => {
                let connection = open_serial(path, baud)?;
                // The name may go to another board when this one re-enumerates.
                if let Some(found) = usb::at(path).filter(|found| found.usb.path.is_some()) {
                    *self = Self::Usb(found.identity());
                } else if os::is_pseudo_terminal(path) {
                    *self = Self::Pty { age: PortAge::of(path), path: path.clone() };
                }
                Ok(connection)
            }
            Self::Pty { path, age } => {
                let now = PortAge::of(path);
                if now.is_a_strangers_since(*age) {
                    return Err(RigError::new(format!("the pseudo-terminal {} has closed", path.display()))
                        .cure("start the stand-in again"));
                }
                let connection = open_serial(path, baud)?;
                *age = now;
                Ok(connection)
            }
            Self::Usb(wanted) => open_serial(&usb::pick(wanted, &usb::ports())?.port, baud),
            Self::Tcp(server) => dial(server, None).await,
            Self::Rfc2217(server) => dial(server, Some(Telnet::new(baud))).await,
            // The exporter starts a server on a new port whenever the board re-enumerates, and the old port may
            // have gone to another board.
            Self::Labgrid(client) => {
                let port = client.serial_port().await?;
                dial(&port.server, (!port.is_raw).then(|| Telnet::new(port.baud))).await
            }
        }
    }

    pub(super) fn retry_after(&self) -> Duration {
        // Each question to labgrid starts a Python program.
        Duration::from_millis(if matches!(self, Self::Labgrid(_)) { 500 } else { 50 })
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Path(path) | Self::Pty { path, .. } => write!(f, "{}", path.display()),
            Self::Usb(usb) => write!(f, "{usb}"),
            Self::Tcp(server) => write!(f, "tcp://{server}"),
            Self::Rfc2217(server) => write!(f, "rfc2217://{server}"),
            Self::Labgrid(client) => write!(f, "the serial port of the labgrid place {}", client.place),
        }
    }
}

fn open_serial(path: &Path, baud: u32) -> Result<Connection, RigError> {
    let (serial, (reader, writer)) = SerialPort::open(path, baud).map_err(|error| {
        RigError::new(format!("cannot open {}: {error}", path.display())).cure(match error.kind() {
            _ if os::may_use(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound) => {
                "plug the board in; `mqtt-hil doctor` lists the ports"
            }
            serialport::ErrorKind::Io(io::ErrorKind::PermissionDenied) => os::PERMISSION_CURE,
            _ => "check that it is a serial port, and close any terminal or IDE that has it open",
        })
    })?;
    Ok(Connection { reader, writer, telnet: None, serial: Some(serial) })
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
    Ok(Connection { reader: Box::new(reader), writer: Box::new(writer), telnet, serial: None })
}
