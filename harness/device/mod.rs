//! Control of a device: its console and agent, flashing, reset and power.

pub mod agent;
pub mod camera_host;
mod command;
mod control;
mod courier;
mod driver;
mod labgrid;
mod lock;
mod micropython;
mod open;
mod port;
mod probe;
mod process;
mod recover;
mod sink;
mod subject;
mod telnet;
pub mod usb;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use futures_util::stream::FuturesUnordered;
use itertools::Itertools;

pub use courier::Mishaps;
pub use driver::{Driver, Progress, Work};
pub use open::OpenOptions;
pub use port::PERMISSION_CURE;
pub use sink::{DeviceEvent, LINES_LOST, Raw, Sink};

use crate::error::RigError;
use crate::rig::{Board, Console, Mode, Secret, Slot, Watch};
use courier::Courier;
use sink::remark;

/// How long [`Device::health`] waits for an agent that may be blocked in a call, and for one that owes a line.
const PROOF_WITHIN: Duration = Duration::from_millis(300);
const REPAIR_WITHIN: Duration = Duration::from_secs(3);

/// One board, locked and ready for cases.
pub struct Device {
    board: Arc<Board>,
    slot: Slot,
    progress: Progress,
    sink: Sink,
    /// Absent with RTT, where the probe is the console.
    console: Option<Box<dyn Driver>>,
    probe: Option<Box<dyn Driver>>,
    place: Option<labgrid::Place>,
    hello: Option<agent::Hello>,
    image_sha256: Option<String>,
    state: State,
    /// Whether no case has used the board since it booted.
    fresh: bool,
    /// Events that came while the harness itself was listening, and that the case has yet to see.
    backlog: VecDeque<(Instant, DeviceEvent)>,
    courier: Courier,
    /// When that came from which the courier made its latest events.
    heard_at: Instant,
    unanswered: HashSet<u32>,
    /// Until when the console may vanish because the harness has restarted the board.
    restarting_until: Instant,
    service_end_reported: bool,
    // Last, so that the next holder finds the port closed.
    _lock: lock::Lock,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    Halted,
    Off,
    Crashed,
    /// Nothing has brought it back; it is set aside.
    Dead,
}

impl Device {
    /// This board's settings, with its own variables and `--firmware` applied.
    pub fn board(&self) -> &Board {
        &self.board
    }

    /// `None` in release mode.
    pub fn hello(&self) -> Option<&agent::Hello> {
        self.hello.as_ref()
    }

    /// Whether the rig gives this ability or named command. The client's own capabilities are in [`Self::hello`].
    pub fn can(&self, name: &str) -> bool {
        let board = &self.board;
        match name {
            "console" => board.console.is_some(),
            "reset" => board.can_reset() || board.power.is_some(),
            "halt" => board.is_hosted() || board.probe.is_some(),
            "interrupt" => board.has_repl() && board.mode == Mode::Agent,
            "power" | "power_off" | "power_on" | "power_cycle" => board.power.is_some(),
            _ => board.commands.contains_key(name),
        }
    }

    /// Sends a command and returns its number, which the reply among the events will carry.
    pub async fn command(&mut self, verb: &str, values: &[(String, Bytes)]) -> Result<u32, RigError> {
        let seq = self.courier.send(verb, values)?;
        self.dispatch().await?;
        self.unanswered.insert(seq);
        Ok(seq)
    }

    pub async fn write_console(&mut self, line: &str) -> Result<(), RigError> {
        let end = if self.board.is_hosted() { "\n" } else { "\r\n" };
        self.write(format!("{line}{end}").as_bytes()).await
    }

    /// Breaks a call that hangs, with Ctrl-C. Returns false if this device has no such means.
    pub async fn interrupt(&mut self) -> Result<bool, RigError> {
        let able = self.can("interrupt");
        if able {
            self.courier.interrupt(tokio::time::Instant::now());
            self.dispatch().await?;
        }
        Ok(able)
    }

    /// Writes what the courier has ready.
    async fn dispatch(&mut self) -> Result<(), RigError> {
        let bytes = self.courier.output(tokio::time::Instant::now());
        if bytes.is_empty() { Ok(()) } else { self.write(&bytes).await }
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), RigError> {
        self.console()?.write(bytes).await
    }

    fn console(&mut self) -> Result<&mut dyn Driver, RigError> {
        let driver =
            if self.board.console == Some(Console::Rtt) { &mut self.probe } else { &mut self.console };
        match driver {
            Some(driver) => Ok(driver.as_mut()),
            None => {
                Err(RigError::new("the device has no console").cure("give it a `console` in the rig file"))
            }
        }
    }

    /// The next thing that the device says or suffers. Cancel-safe.
    pub async fn event(&mut self) -> (Instant, DeviceEvent) {
        if let Some(event) = self.backlog.pop_front() {
            return event;
        }
        loop {
            let (at, event) = self.heard().await;
            if let Some(event) = self.interpret(at, event) {
                return (at, event);
            }
        }
    }

    /// The log text that has come and is unread. Other events stay.
    pub fn take_log(&mut self) -> VecDeque<(Instant, DeviceEvent)> {
        self.sink.flush();
        self.keep_events();
        let log;
        (log, self.backlog) =
            self.backlog.drain(..).partition(|(_, event)| matches!(event, DeviceEvent::Console(_)));
        log
    }

    /// The next event, with the console's damage repaired, or the end of a start-up command.
    async fn heard(&mut self) -> (Instant, DeviceEvent) {
        loop {
            if let Some(event) = self.courier.event() {
                return (self.heard_at, event);
            }
            self.listen().await;
        }
    }

    /// Gives the courier one turn. Cancel-safe.
    async fn listen(&mut self) {
        // A console that has gone says so itself.
        let _ = self.dispatch().await;
        let deadline = self.courier.deadline();
        let mut ends: FuturesUnordered<_> = self.slot.services.iter().map(Watch::ended).collect();
        let (at, event) = tokio::select! {
            biased;
            Some(error) = ends.next(), if !self.service_end_reported => {
                self.service_end_reported = true;
                (Instant::now(), DeviceEvent::RigFault(error))
            }
            event = self.sink.next() => event,
            Some(()) = OptionFuture::from(deadline.map(tokio::time::sleep_until)) => return,
        };
        self.heard_at = at;
        self.courier.hear(event, tokio::time::Instant::now());
    }

    /// Moves the events that have come to the backlog.
    fn keep_events(&mut self) {
        // Not those that come meanwhile: a board may print without end.
        let mut due = self.sink.unread();
        loop {
            while let Some(event) = self.courier.event() {
                let event = self.interpret(self.heard_at, event);
                self.backlog.extend(event.map(|event| (self.heard_at, event)));
            }
            let Some((at, event)) = (due > 0).then(|| self.sink.try_next()).flatten() else { return };
            due -= 1;
            self.heard_at = at;
            self.courier.hear(event, tokio::time::Instant::now());
        }
    }

    /// Decides whose fault an event is, and drops replies to commands of earlier cases.
    fn interpret(&mut self, at: Instant, event: DeviceEvent) -> Option<DeviceEvent> {
        let has_agent = self.board.mode == Mode::Agent;
        let crash = match event {
            DeviceEvent::Agent(line) if line.seq != 0 => {
                // Some of what an agent must do for its client shows only once the network is tried.
                if let Some(hello) = &mut self.hello {
                    let more = line.all("adds").map(agent::Value::to_string);
                    hello.adds = hello.adds.drain(..).chain(more).unique().collect();
                }
                return self.unanswered.remove(&line.seq).then_some(DeviceEvent::Agent(line));
            }
            DeviceEvent::Agent(line) if line.verb == "garbled" && has_agent => {
                return Some(DeviceEvent::RigFault(courier::garbled_command()));
            }
            DeviceEvent::Agent(line) if line.verb == "ready" && has_agent => "the device rebooted".to_owned(),
            DeviceEvent::Agent(line) if line.verb == "panic" => line.text("text").unwrap_or(line.verb),
            DeviceEvent::Crashed(how) => how,
            DeviceEvent::RigFault(error) => {
                let expected = self.state == State::Off || at < self.restarting_until;
                return Some(match self.services() {
                    Err(cause) => DeviceEvent::RigFault(cause),
                    Ok(()) if expected => remark(error.message),
                    Ok(()) => DeviceEvent::RigFault(error),
                });
            }
            event => return Some(event),
        };
        let crash = Secret::hide(&self.board.secrets, crash);
        Some(match self.services() {
            Err(cause) => DeviceEvent::RigFault(cause),
            Ok(()) if self.state == State::Running => {
                self.state = State::Crashed;
                DeviceEvent::Crashed(crash)
            }
            Ok(()) => remark(crash),
        })
    }

    fn services(&self) -> Result<(), RigError> {
        self.slot.services.iter().try_for_each(Watch::check)
    }

    /// Whether the rig's side is alive, and no line is missing. Ask before a silence is held against the firmware.
    ///
    /// An agent that is blocked in a call cannot tell. What it lost shows in [`Self::mishaps`] after [`Self::prepare`].
    pub async fn health(&mut self) -> Result<(), RigError> {
        self.connected().await?;
        let began = tokio::time::Instant::now();
        let Some(mark) = self.courier.ask(began) else { return Ok(()) };
        loop {
            self.keep_events();
            let missing = self.courier.is_missing_lines();
            if !missing && self.courier.has_proven(mark) {
                return Ok(());
            }
            let deadline = began + if missing { REPAIR_WITHIN } else { PROOF_WITHIN };
            if tokio::time::Instant::now() >= deadline {
                return if missing { Err(courier::damaged_line()) } else { Ok(()) };
            }
            let _ = tokio::time::timeout_at(deadline, self.listen()).await;
        }
    }

    /// What the console has damaged so far. A verdict during which `harmful` has grown cannot rest on a silence.
    pub fn mishaps(&self) -> Mishaps {
        self.courier.mishaps()
    }

    async fn connected(&mut self) -> Result<(), RigError> {
        self.services()?;
        if self.state != State::Off {
            for driver in self.console.iter_mut().chain(&mut self.probe) {
                driver.health().await?;
            }
        }
        Ok(())
    }

    /// Leaves the board powered and running, as the next user expects it. Dropping it skips only that.
    pub async fn close(mut self) {
        let _ = self.leave().await;
        (self.console, self.probe) = (None, None);
        if let Some(place) = self.place.take() {
            place.release().await;
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.slot.taken.store(self.state == State::Dead, Ordering::SeqCst);
    }
}
