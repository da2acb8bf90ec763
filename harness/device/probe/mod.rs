//! A board behind a debug probe. probe-rs blocks, so each probe has a thread that takes orders and watches the core.

mod attach;
mod crash;
mod flash;
mod rtt;
mod semihosting;
mod target;

use std::sync::mpsc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::driver::Work;
use super::{Driver, Progress, Sink};
use crate::error::RigError;
use crate::rig::{Board, Firmware};

/// For anything but flashing.
const ANSWER_WITHIN: Duration = Duration::from_secs(20);
/// How long the thread may take to let go of the probe, which the next user may be waiting for.
const RELEASE_WITHIN: Duration = Duration::from_secs(2);

enum Order {
    Write(Vec<u8>),
    Check,
    Reset,
    Halt,
    Flash(Firmware, Progress),
}

type Reply = oneshot::Sender<Result<(), RigError>>;

struct Probe {
    /// None once the thread has failed to answer.
    orders: Option<mpsc::Sender<(Order, Reply)>>,
    /// Disconnects when the thread ends.
    running: std::sync::Mutex<mpsc::Receiver<()>>,
    flash_within: Duration,
}

/// Attaches to the board's chip, and leaves it running.
pub async fn open(board: &Board, sink: Sink) -> Result<Box<dyn Driver>, RigError> {
    let (orders, inbox) = mpsc::channel();
    let (attached, outcome) = oneshot::channel();
    let (alive, running) = mpsc::channel();
    let (flash_within, board) = (board.command_timeout(), board.clone());
    let thread = std::thread::Builder::new().name("probe".into()).spawn(move || {
        let _alive = alive;
        target::serve(&board, &sink, attached, &inbox);
    });
    thread.map_err(|error| RigError::new(format!("cannot start the probe's thread: {error}")))?;
    let mut probe = Probe { orders: Some(orders), running: running.into(), flash_within };
    probe.await_reply(outcome, ANSWER_WITHIN).await?;
    Ok(Box::new(probe))
}

impl Probe {
    fn ask(&mut self, order: Order, limit: Duration) -> Work<'_> {
        Box::pin(async move {
            let (reply, outcome) = oneshot::channel();
            let _ = self.orders.as_ref().map(|orders| orders.send((order, reply)));
            self.await_reply(outcome, limit).await
        })
    }

    async fn await_reply(
        &mut self,
        outcome: oneshot::Receiver<Result<(), RigError>>,
        limit: Duration,
    ) -> Result<(), RigError> {
        let why = match tokio::time::timeout(limit, outcome).await {
            Ok(Ok(outcome)) => return outcome,
            Ok(Err(_)) => "it no longer answers".into(),
            Err(_) => format!("no answer within {}", humantime::format_duration(limit)),
        };
        self.orders = None;
        Err(lost(why))
    }
}

impl Driver for Probe {
    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> Work<'a> {
        self.ask(Order::Write(bytes.to_vec()), ANSWER_WITHIN)
    }

    fn health(&mut self) -> Work<'_> {
        self.ask(Order::Check, ANSWER_WITHIN)
    }

    fn reset(&mut self) -> Work<'_> {
        self.ask(Order::Reset, ANSWER_WITHIN)
    }

    fn halt(&mut self) -> Work<'_> {
        self.ask(Order::Halt, ANSWER_WITHIN)
    }

    fn flash<'a>(&'a mut self, firmware: &'a Firmware, progress: &'a Progress) -> Work<'a> {
        self.ask(Order::Flash(firmware.clone(), progress.clone()), self.flash_within)
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        if let (Some(orders), Ok(running)) = (self.orders.take(), self.running.get_mut()) {
            drop(orders);
            let _ = running.recv_timeout(RELEASE_WITHIN);
        }
    }
}

fn lost(why: impl std::fmt::Display) -> RigError {
    RigError::new(format!("the debug probe was lost: {why}")).cure(
        "check its USB cable, its wires to the board and the board's power; a lower `speed` helps long wires",
    )
}

/// An error of probe-rs with its causes, on one line.
fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string);
    let texts = chain.map(|text| text.lines().next().unwrap_or_default().trim_end_matches('.').to_owned());
    itertools::join(itertools::Itertools::dedup(texts), ": ")
}
