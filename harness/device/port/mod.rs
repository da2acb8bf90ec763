//! A serial console, local or remote, that opens again by itself after it has gone.

mod address;
mod connection;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio_util::task::AbortOnDropHandle;

use super::driver::{Driver, Work};
use super::sink::Sink;
use crate::error::RigError;
pub use crate::os::{PERMISSION_CURE, is_pseudo_terminal as is_pty};
pub use address::Address;
use connection::{Connection, Outbox};

/// How long a command waits for the board to take what was written before it.
const DRAIN_WITHIN: Duration = Duration::from_secs(1);

pub struct Port {
    shared: Arc<Shared>,
    holder: Holder,
    is_local: bool,
    task: Option<AbortOnDropHandle<()>>,
}

/// Who uses the port.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Harness,
    /// A command may. It stays open, and is not read.
    Shared,
    /// It is closed for a command.
    Command,
}

struct Shared {
    baud: u32,
    sink: Sink,
    /// Locked by the task, and kept when the task is stopped.
    line: tokio::sync::Mutex<Line>,
    /// Why the port is not open.
    status: Mutex<Result<(), RigError>>,
    outbox: Outbox,
}

struct Line {
    /// It learns a USB port's identity when it is first opened.
    address: Address,
    connection: Option<Connection>,
}

impl Port {
    /// Returns after the first attempt, whose outcome [`Driver::health`] gives.
    pub async fn open(address: Address, baud: u32, sink: Sink) -> Self {
        let is_local = matches!(address, Address::Path(_) | Address::Usb(_));
        let line = Line { address, connection: None }.into();
        let shared = Arc::new(Shared { baud, sink, line, status: Ok(()).into(), outbox: Outbox::default() });
        let mut port = Self { shared, holder: Holder::Command, is_local, task: None };
        port.pass_to(Holder::Harness).await;
        port
    }

    async fn pass_to(&mut self, holder: Holder) {
        if holder == self.holder {
            return;
        }
        let shared = self.shared.clone();
        let deadline = Instant::now() + DRAIN_WITHIN;
        while self.holder == Holder::Harness && !shared.outbox.bytes().is_empty() && Instant::now() < deadline
        {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        // Set first, so that a call which is cancelled from here on is made good by the next.
        (self.holder, self.task) = (Holder::Command, None);
        let mut line = shared.line.lock().await;
        let serial = line.connection.as_mut().and_then(|connection| connection.serial.as_mut());
        let outcome = match (holder, serial) {
            (Holder::Command, _) => {
                return shared.close(&mut line, RigError::new("the console is closed for a command"));
            }
            (Holder::Harness, Some(serial)) => serial.reclaim(),
            (Holder::Shared, Some(serial)) => serial.share(),
            (_, None) => Ok(()),
        };
        if let Err(cause) = outcome {
            shared.lose(&mut line, &cause);
        }
        if holder == Holder::Harness && line.connection.is_none() {
            shared.connect(&mut line).await;
        }
        drop(line);
        self.holder = holder;
        self.task = Some(AbortOnDropHandle::new(tokio::spawn(shared.keep_open(holder))));
    }

    /// A command that was cancelled has not given the port back.
    async fn status(&mut self) -> Result<(), RigError> {
        self.pass_to(Holder::Harness).await;
        self.shared.status.lock().expect("nothing panics with this lock").clone()
    }
}

impl Shared {
    async fn keep_open(self: Arc<Self>, holder: Holder) {
        let mut line = self.line.lock().await;
        loop {
            if let Some(connection) = &mut line.connection {
                let cause = match holder {
                    Holder::Shared if let Err(cause) = connection.stand_by(&self.sink).await => cause,
                    _ => connection.carry(&self.sink, &self.outbox).await,
                };
                self.lose(&mut line, &cause);
            }
            tokio::time::sleep(line.address.retry_after()).await;
            self.connect(&mut line).await;
        }
    }

    async fn connect(&self, line: &mut Line) {
        let attempt = line.address.connect(self.baud).await;
        self.outbox.bytes().clear();
        self.set_status(attempt.map(|connection| line.connection = Some(connection)));
    }

    fn lose(&self, line: &mut Line, cause: &std::io::Error) {
        let error = RigError::new(format!("the console, {}, has gone: {cause}", line.address))
            .cure("check the cable, the hub and the board's power");
        self.close(line, error.clone());
        self.sink.fault(error);
    }

    fn close(&self, line: &mut Line, why: RigError) {
        line.connection = None;
        self.set_status(Err(why));
        self.outbox.bytes().clear();
    }

    fn set_status(&self, status: Result<(), RigError>) {
        *self.status.lock().expect("nothing panics with this lock") = status;
    }
}

impl Driver for Port {
    /// Does not wait: a board that has stopped reading shows by its silence.
    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> Work<'a> {
        Box::pin(async move { self.status().await.map(|()| self.shared.outbox.push(bytes)) })
    }

    fn health(&mut self) -> Work<'_> {
        Box::pin(self.status())
    }

    fn lend(&mut self, is_lent: bool) -> BoxFuture<'_, ()> {
        Box::pin(self.pass_to(if is_lent { Holder::Command } else { Holder::Harness }))
    }

    /// A server gives each of its clients all of the output, so a remote port just goes on.
    fn share(&mut self, is_shared: bool) -> BoxFuture<'_, ()> {
        Box::pin(self.pass_to(if is_shared && self.is_local { Holder::Shared } else { Holder::Harness }))
    }
}
