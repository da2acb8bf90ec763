//! The real peers that the lab tests share, on loopback.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub use crate::program::*;

/// A path under `.lab`, which must exist.
pub fn lab(path: &str) -> PathBuf {
    let path = repo(".lab").join(path);
    assert!(path.exists(), "{} is missing: run fixtures/lab/install", path.display());
    path
}

/// Debian's Mosquitto, as `fixtures/lab/mosquitto.conf` sets it up.
pub struct Mosquitto {
    /// The plain TCP port.
    pub port: u16,
    pub url: String,
    pub tls_url: String,
    pub websocket_url: String,
    /// The PEM certificate of the CA that signed the broker's, which names `localhost` and `127.0.0.1`.
    pub ca: PathBuf,
    peer: Peer,
    _folder: TempDir,
}

impl Mosquitto {
    pub fn start() -> Self {
        Self::start_with("")
    }

    /// Starts it with further lines of configuration.
    pub fn start_with(settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        write_certificates(folder.path());
        let [port, tls, websocket] = free_ports();
        let config = fs::read_to_string(repo("fixtures/lab/mosquitto.conf"))
            .unwrap()
            .replace("{plain}", &port.to_string())
            .replace("{tls}", &tls.to_string())
            .replace("{websocket}", &websocket.to_string())
            .replace("{folder}", folder.path().to_str().unwrap());
        let file = folder.path().join("mosquitto.conf");
        fs::write(&file, config + settings).unwrap();

        let mut peer = Peer::start(Command::new("/usr/sbin/mosquitto").arg("-c").arg(file));
        // Listeners open in the order of the file.
        peer.wait_for_port(websocket);
        Self {
            port,
            url: format!("mqtt://127.0.0.1:{port}"),
            tls_url: format!("mqtts://127.0.0.1:{tls}"),
            websocket_url: format!("ws://127.0.0.1:{websocket}/mqtt"),
            ca: folder.path().join("ca.pem"),
            peer,
            _folder: folder,
        }
    }

    /// For a listener that the further lines add.
    pub fn wait_for_port(&mut self, port: u16) {
        self.peer.wait_for_port(port);
    }
}

/// MicroPython's REPL behind a pseudo-terminal. Dropping it unplugs the board.
pub struct StandIn {
    /// The path of its serial port.
    pub port: String,
    pub peer: Peer,
    _folder: TempDir,
}

impl StandIn {
    /// Starts a board that imports modules from these folders.
    pub fn start(modules: &[&Path]) -> Self {
        let folder = TempDir::new().unwrap();
        let port = folder.path().join("tty");
        let mut peer =
            Peer::start(Command::new(repo("fixtures/lab/micropython-board")).arg(&port).args(modules));
        peer.wait_until("its serial port", || port.exists());
        Self { port: port.to_str().unwrap().to_owned(), peer, _folder: folder }
    }
}
