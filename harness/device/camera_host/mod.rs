//! The virtual camera: the firmware in firmware/camera, running on a thread of this process.

mod board;
mod driver;
#[path = "../../../firmware/camera/mod.rs"]
mod firmware;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::mpsc::{self, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::error::RigError;
use crate::os::{self, Doorbell, Sleeper};
use board::Host;
pub use driver::open;
pub use firmware::Version;
use firmware::{Board, Camera, Settings};

#[derive(Clone, Debug)]
pub struct Config {
    /// The version that the firmware reports.
    pub firmware: String,
    /// Turns the agent off and the application on.
    pub release: Option<Release>,
}

#[derive(Clone, Debug)]
pub struct Release {
    pub host: String,
    pub port: u16,
    pub client_id: String,
    pub prefix: String,
    pub keepalive: u16,
    pub version: Version,
}

impl Default for Config {
    fn default() -> Self {
        Self { firmware: env!("CARGO_PKG_VERSION").into(), release: None }
    }
}

impl Default for Release {
    fn default() -> Self {
        let Settings { host, port, client_id, prefix, keepalive, version } = Settings::FACTORY;
        Self {
            host: host.into(),
            port,
            client_id: client_id.into(),
            prefix: prefix.into(),
            keepalive,
            version,
        }
    }
}

/// A camera that has booted. Dropping it cuts the power: its peer sees a TCP reset.
pub struct VirtualCamera {
    orders: mpsc::Sender<Order>,
    bell: Doorbell,
    thread: Option<JoinHandle<()>>,
}

enum Order {
    Input(Vec<u8>),
    Halt,
    Stop,
}

/// Boots a camera. `output` gets each line of its console.
pub fn spawn(config: &Config, output: impl FnMut(&[u8]) + Send + 'static) -> Result<VirtualCamera, RigError> {
    let mut host = Host::new(Box::new(output));
    let camera = match &config.release {
        None => Camera::with_agent(&mut host, &config.firmware),
        Some(Release { host: name, port, client_id, prefix, keepalive, version }) => {
            let (port, keepalive, version) = (*port, *keepalive, *version);
            let settings = Settings { host: name, port, client_id, prefix, keepalive, version };
            Camera::release(&mut host, &config.firmware, &settings)
        }
    };
    let camera = Box::new(camera.ok_or_else(|| RigError::new("a setting of the camera is over 128 bytes"))?);
    let start = || -> io::Result<_> {
        let (orders, inbox) = mpsc::channel();
        let (bell, sleeper) = os::doorbell()?;
        let thread = thread::Builder::new()
            .name("camera".into())
            .spawn(move || run(camera, host, &inbox, &sleeper))?;
        Ok(VirtualCamera { orders, bell, thread: Some(thread) })
    };
    start().map_err(|error| RigError::new(format!("cannot start the virtual camera: {error}")))
}

impl VirtualCamera {
    /// Writes to its console.
    pub fn write(&self, bytes: &[u8]) {
        self.order(Order::Input(bytes.to_vec()));
    }

    /// Freezes it for good. Its socket stays open.
    pub fn halt(&self) {
        self.order(Order::Halt);
    }

    /// True only after a panic of the firmware.
    pub fn has_crashed(&self) -> bool {
        self.thread.as_ref().is_some_and(JoinHandle::is_finished)
    }

    fn order(&self, order: Order) {
        // A thread that has ended is told of by `has_crashed`.
        let _ = self.orders.send(order);
        self.bell.ring();
    }
}

impl Drop for VirtualCamera {
    fn drop(&mut self) {
        self.order(Order::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn run(mut camera: Box<Camera>, mut host: Host, orders: &mpsc::Receiver<Order>, sleeper: &Sleeper) {
    loop {
        match orders.try_recv() {
            Ok(Order::Input(bytes)) => camera.input(&mut host, &bytes),
            Ok(Order::Halt) => return drop(orders.iter().find(|order| matches!(order, Order::Stop))),
            Ok(Order::Stop) | Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => {
                let wait = camera.poll(&mut host).map(|until| until.saturating_sub(host.now()));
                if wait != Some(0) {
                    let (to_send, to_read) = camera.interests();
                    let limit = wait.map(Duration::from_millis);
                    sleeper.sleep(host.socket.as_ref(), to_send || host.is_dialling(), to_read, limit);
                }
            }
        }
    }
}
