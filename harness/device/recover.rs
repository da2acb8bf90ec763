//! Brings a board to a clean state, by ever stronger means.

use std::time::{Duration, Instant};

use super::agent::{Hello, Line, MAX_COMMAND};
use super::sink::remark;
use super::{Device, DeviceEvent, State, micropython};
use crate::error::RigError;
use crate::rig::child::quote;
use crate::rig::{Console, Mode};

/// Kept while an agent is awaited: a board may print without end.
const MAX_BOOT_LINES: usize = 100_000;

/// How long an idle agent may take over `reset`.
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
/// The same for one that still owes a reply, and so probably hangs.
const BUSY_ANSWER_WITHIN: Duration = Duration::from_millis(300);
const HELLO_EVERY: Duration = Duration::from_millis(500);
const READY_WITHIN: Duration = Duration::from_secs(1);
/// How often a load or a `reset` that the console has damaged is tried.
const TRIES: usize = 4;
/// An agent that was just started on a REPL answers within this, or has been stopped by a damaged byte.
const LOADED_ANSWERS_WITHIN: Duration = Duration::from_secs(5);
/// What may lie unread in a pipe, and with an agent that was built into its firmware.
const PIPE_CAPACITY: usize = 16 << 10;
const FIRMWARE_CAPACITY: usize = MAX_COMMAND + 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rung {
    Ask,
    Interrupt,
    Reconnect,
    Reset,
    Power,
    Reflash,
}

impl Rung {
    fn name(self) -> &'static str {
        match self {
            Self::Ask => "asking the agent",
            Self::Interrupt => "an interrupt",
            Self::Reconnect => "connecting again",
            Self::Reset => "a reset",
            Self::Power => "a power cycle",
            Self::Reflash => "flashing again",
        }
    }
}

impl Device {
    /// Gets the board ready for a case, and drops what earlier cases left unread. An error means that it is dead.
    pub async fn prepare(&mut self) -> Result<(), RigError> {
        let fresh = std::mem::take(&mut self.fresh);
        self.keep_events();
        let crash = self.backlog.iter().find_map(|(_, event)| match event {
            DeviceEvent::Crashed(how) => Some(format!("it crashed between cases: {how}")),
            _ => None,
        });
        // The first case keeps what the board said as it booted.
        self.backlog.retain(|(_, event)| fresh && matches!(event, DeviceEvent::Console(_)));
        self.sink.clear();
        if let Some(crash) = crash {
            (self.progress)(&crash.replace(char::is_control, " "));
            self.backlog.push_back((Instant::now(), remark(crash)));
        }
        let mut failures = Vec::new();
        let mut cure = None;
        for rung in self.ladder().await {
            let routine = failures.is_empty();
            if !routine {
                (self.progress)(&format!("not answering; trying {}", rung.name()));
            }
            let outcome = match self.services() {
                Ok(()) => self.climb(rung).await,
                Err(error) => Err(error),
            };
            match outcome {
                Ok(()) => {
                    if !routine {
                        self.backlog
                            .push_back((Instant::now(), remark(format!("recovered by {}", rung.name()))));
                    }
                    self.unanswered.clear();
                    self.state = State::Running;
                    return Ok(());
                }
                Err(error) => {
                    failures.push(format!("\n  {}: {}", rung.name(), error.message));
                    cure = error.cure;
                }
            }
            if self.services().is_err() {
                break;
            }
        }
        self.state = State::Dead;
        Err(RigError {
            message: format!(
                "{} is set aside; nothing brought it back{}",
                self.board.label,
                failures.concat()
            ),
            cure,
        })
    }

    async fn ladder(&mut self) -> Vec<Rung> {
        let connected = self.connected().await.is_ok();
        let board = &self.board;
        let has_agent = board.mode == Mode::Agent;
        let restartable = self.can("reset");
        // After a crash, only a REPL or a reboot by itself can do without a restart.
        let may_go_on = !restartable || (has_agent && board.has_repl());
        let awake = (self.state == State::Running || (self.state == State::Crashed && may_go_on))
            && !board.reset_each_case;
        // An agent that has restarted numbers its lines again only after a new `hello`.
        let greeted = self.courier.is_open() || self.hello.as_ref().is_none_or(|hello| !hello.numbered);
        let answers = awake && connected && greeted;
        let rungs = [
            (Rung::Ask, if has_agent { answers } else { board.is_hosted() }),
            (Rung::Interrupt, answers && self.can("interrupt")),
            (
                Rung::Reconnect,
                awake && !board.is_hosted() && (!has_agent || !connected || board.has_repl() || !restartable),
            ),
            (Rung::Reset, board.can_reset()),
            (Rung::Power, board.power.is_some()),
            (Rung::Reflash, self.flashes()),
        ];
        rungs.into_iter().filter_map(|(rung, usable)| usable.then_some(rung)).collect()
    }

    async fn climb(&mut self, rung: Rung) -> Result<(), RigError> {
        let has_agent = self.board.mode == Mode::Agent;
        match rung {
            Rung::Ask if has_agent => {
                let hurry = !self.unanswered.is_empty() && (self.board.is_hosted() || self.can("interrupt"));
                return self.reset_agent(if hurry { BUSY_ANSWER_WITHIN } else { ANSWER_WITHIN }).await;
            }
            Rung::Ask => {
                self.console()?.stop().await?;
                self.sink.clear();
                return Ok(());
            }
            Rung::Interrupt => {
                self.interrupt().await?;
                return self.reset_agent(ANSWER_WITHIN).await;
            }
            Rung::Reconnect if has_agent => self.bring_up().await?,
            Rung::Reconnect => {}
            Rung::Reset => self.reset().await?,
            Rung::Power => self.power_cycle().await?,
            Rung::Reflash => self.reflash().await?,
        }
        if has_agent {
            return self.reset_agent(ANSWER_WITHIN).await;
        }
        self.await_rig().await?;
        self.backlog.clear();
        self.sink.clear();
        Ok(())
    }

    /// Once the agent has answered, nothing of an earlier case can follow.
    async fn reset_agent(&mut self, limit: Duration) -> Result<(), RigError> {
        let kept = self.backlog.len();
        let mut reply = Ok(None);
        for _ in 0..TRIES {
            self.courier.abandon();
            let (before, repairs) = (self.mishaps(), self.courier.is_open());
            let seq = self.command("reset", &[]).await?;
            // Where the courier cannot repair, a command that can safely be repeated is.
            reply = self.await_line(limit, |line| line.seq == seq || line.verb == "garbled").await;
            let answered = matches!(&reply, Ok(Some(line)) if line.seq == seq);
            if answered || repairs || self.mishaps() == before {
                break;
            }
        }
        self.backlog.truncate(kept);
        self.backlog.retain(|(_, event)| matches!(event, DeviceEvent::Console(_)));
        match reply? {
            Some(line) if line.verb == "ok" => Ok(()),
            Some(line) => {
                Err(RigError::new(format!("the agent answered: {}", line.to_string().escape_debug())))
            }
            None => Err(RigError::new(format!("no answer within {}", humantime::format_duration(limit)))),
        }
    }

    /// A probe that shares the board's power takes a moment to come back.
    pub(super) async fn await_probe(&mut self) -> Result<(), RigError> {
        let deadline = Instant::now() + self.board.boot_timeout();
        while self.board.probe.is_some()
            && let Err(error) = self.attached_probe().await.map(drop)
        {
            if self.board.power.is_none() || Instant::now() >= deadline {
                return Err(error);
            }
            self.services()?;
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }

    /// Waits until the console and the probe are there.
    pub(super) async fn await_rig(&mut self) -> Result<(), RigError> {
        let deadline = Instant::now() + self.board.boot_timeout();
        loop {
            self.services()?;
            self.await_probe().await?;
            let outcome = self.connected().await;
            if outcome.is_ok() || Instant::now() >= deadline {
                return outcome;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// A reset command may return before the reset. A USB console misses `ready`, so the wait is short.
    pub(super) async fn await_ready(&mut self) {
        if !self.board.is_hosted() {
            let _ = self.await_line(READY_WITHIN, |line| line.verb == "ready").await;
        }
    }

    /// From a board that has power to an agent that has said hello.
    pub(super) async fn bring_up(&mut self) -> Result<(), RigError> {
        let limit = self.board.boot_timeout();
        let deadline = Instant::now() + limit;
        let reply = loop {
            self.await_rig().await?;
            let faults = self.sink.faults();
            match self.greet(deadline).await {
                Ok(Some(reply)) => break reply,
                // The console has gone again, as it does between a bootloader and the firmware.
                _ if self.sink.faults() != faults && !self.board.is_hosted() && Instant::now() < deadline => {
                }
                Ok(None) => {
                    let waited = humantime::format_duration(limit);
                    return Err(RigError::new(format!("no agent answered within {waited}{}", self.last_words()))
                        .cure("check that the firmware has the agent on this console, the `baud`, and `boot_timeout`"));
                }
                Err(error) => return Err(error),
            }
        };
        let hello = Hello::parse(&reply)?;
        let first = self.hello.get_or_insert_with(|| hello.clone());
        // After a watchdog's rollback, say, the cases that follow would be credited to the wrong firmware.
        let identity = |hello: &Hello| {
            (hello.client.clone(), [&hello.version, &hello.firmware, &hello.serial].map(Clone::clone))
        };
        if identity(first) != identity(&hello) {
            return Err(RigError::new("another board or firmware answers than at the start of the run")
                .cure(
                    "name the port by its USB serial number, and check that nothing else flashes the board",
                ));
        }
        Ok(())
    }

    async fn greet(&mut self, deadline: Instant) -> Result<Option<Line>, RigError> {
        let (board, faults) = (self.board.clone(), self.sink.faults());
        if !board.has_repl() {
            let capacity = if board.is_hosted() { PIPE_CAPACITY } else { FIRMWARE_CAPACITY };
            return self.say_hello(deadline.max(Instant::now() + HELLO_EVERY), capacity).await;
        }
        let mut outcome = Ok(None);
        for _ in 0..TRIES {
            let loaded = micropython::load(&mut self.raw()?, &board).await;
            outcome = match loaded {
                Ok(capacity) => self.say_hello(Instant::now() + LOADED_ANSWERS_WITHIN, capacity).await,
                Err(micropython::Trouble::Console(error)) => Err(error),
                Err(micropython::Trouble::Board(error)) => return Err(error),
            };
            if matches!(outcome, Ok(Some(_))) || self.sink.faults() != faults {
                break;
            }
        }
        outcome
    }

    async fn say_hello(&mut self, deadline: Instant, capacity: usize) -> Result<Option<Line>, RigError> {
        let (hosted, faults) = (self.board.is_hosted(), self.sink.faults());
        // The virtual camera is part of this process, and has no console that could lose anything.
        let (seq, hello) = self.courier.hello(!matches!(self.board.console, Some(Console::Virtual(_))))?;
        self.unanswered.clear();
        for round in 0.. {
            if Instant::now() >= deadline || self.sink.faults() != faults {
                break;
            }
            if !hosted {
                self.write(b"\n").await?;
            }
            // A pipe keeps a command for a process that is still starting; a booting board loses it.
            if !hosted || round % 4 == 0 {
                self.write(hello.as_bytes()).await?;
            }
            // A REPL that has no agent echoes the command.
            let is_reply = |line: &Line| line.seq == seq && line.verb != "hello";
            if let Some(reply) = self.await_line(HELLO_EVERY, is_reply).await? {
                self.courier.open(&reply, capacity, tokio::time::Instant::now());
                return Ok(Some(reply));
            }
        }
        Ok(None)
    }

    /// Waits for a line of the agent's. Log text is kept for the case, and trouble becomes log text.
    async fn await_line(
        &mut self,
        limit: Duration,
        wanted: impl Fn(&Line) -> bool,
    ) -> Result<Option<Line>, RigError> {
        let (deadline, faults) = (tokio::time::Instant::now() + limit, self.sink.faults());
        loop {
            self.services()?;
            let Ok((at, event)) = tokio::time::timeout_at(deadline, self.heard()).await else {
                return Ok(None);
            };
            let trouble = match event {
                DeviceEvent::Agent(line) if wanted(&line) => return Ok(Some(line)),
                DeviceEvent::Agent(line) if line.verb == "panic" => line.to_string(),
                DeviceEvent::Agent(_) => continue,
                DeviceEvent::Console(_) => {
                    self.backlog.extend((self.backlog.len() < MAX_BOOT_LINES).then_some((at, event)));
                    continue;
                }
                DeviceEvent::Crashed(how) if self.board.is_hosted() => {
                    return Err(RigError::new(format!(
                        "{how} before its agent answered{}",
                        self.last_words()
                    ))
                    .cure(
                        "run it by hand: it must speak the agent protocol on its standard input and output",
                    ));
                }
                DeviceEvent::RigFault(error) if self.board.is_hosted() && self.sink.faults() != faults => {
                    return Err(error);
                }
                DeviceEvent::Crashed(how) => how,
                DeviceEvent::RigFault(error) => error.message,
            };
            self.sink.remark(&trouble);
        }
    }

    fn last_words(&mut self) -> String {
        self.sink.flush();
        self.keep_events();
        quote(self.backlog.iter().filter_map(|(_, event)| match event {
            DeviceEvent::Console(text) => Some(text.as_str()),
            _ => None,
        }))
    }
}
