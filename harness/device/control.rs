//! What the harness does to a board: flash, reset, halt, power and named commands.

use std::time::{Duration, Instant};

use super::open::digest;
use super::{Device, Driver, Raw, State, micropython};
use crate::error::RigError;
use crate::rig::{Boot, Method, Mode};

/// How long after a restart a USB console may still be vanishing, through a bootloader too.
const REENUMERATION: Duration = Duration::from_secs(3);

impl Device {
    /// Restarts the firmware. In agent mode it returns once the agent answers again.
    pub async fn reset(&mut self) -> Result<(), RigError> {
        let board = self.board.clone();
        if self.state == State::Off || (!board.can_reset() && board.power.is_some()) {
            return self.power_cycle().await;
        }
        self.about_to_restart();
        match board.reset_method() {
            Method::Run(argv) => self.run_rig_command(argv).await?,
            Method::Probe => {
                self.await_probe().await?;
                self.attached_probe().await?.reset().await?;
            }
            Method::None if board.is_hosted() => self.console()?.reset().await?,
            Method::None if board.can_reset() => micropython::hard_reset(&mut self.raw()?).await?,
            Method::None => {
                return Err(RigError::new("the rig has no way to reset the board")
                    .cure("give the device a `probe`, a `reset` command or `power`"));
            }
        }
        self.restarted().await
    }

    /// Freezes the firmware until the next start or reset. Its connections stay open and fall silent.
    pub async fn halt(&mut self) -> Result<(), RigError> {
        self.keep_events();
        let driver: &mut dyn Driver =
            if self.board.probe.is_some() { self.attached_probe().await? } else { self.console()? };
        driver.halt().await?;
        self.courier.close();
        self.state = State::Halted;
        Ok(())
    }

    /// In release mode, starts the application as the rig says. Otherwise boots a board that is halted or off.
    pub async fn start(&mut self) -> Result<(), RigError> {
        let outcome = self.boot().await;
        // A shipped image cannot be asked whether it is well, so this is what has it recovered before the next case.
        if outcome.is_err() && self.state == State::Running {
            self.state = State::Crashed;
        }
        outcome
    }

    async fn boot(&mut self) -> Result<(), RigError> {
        let board = self.board.clone();
        let running = self.state == State::Running;
        let boot = board.release.as_ref().and_then(|release| release.start.as_ref());
        match boot {
            _ if self.state == State::Off => self.power_on().await,
            _ if board.mode == Mode::Agent && running => Ok(()),
            _ if board.mode == Mode::Agent => self.reset().await,
            Some(Boot::Flash) => self.reflash().await,
            Some(Boot::Power) => self.power_cycle().await,
            Some(Boot::Run(argv)) => {
                self.about_to_restart();
                self.run_rig_command(argv).await?;
                self.restarted().await
            }
            Some(Boot::Wait) if running => Ok(()),
            _ if self.can("reset") => self.reset().await,
            _ => Ok(()),
        }
    }

    /// Runs one of the rig's named commands, or `power_off`, `power_on` or `power_cycle`.
    pub async fn run(&mut self, name: &str) -> Result<(), RigError> {
        let board = self.board.clone();
        match (name, board.commands.get(name)) {
            (_, Some(argv)) => self.run_rig_command(argv).await,
            ("power_off", _) => self.power_off().await,
            ("power_on", _) if self.state != State::Off => self.switch_power(true).await,
            ("power_on", _) => self.power_on().await,
            ("power" | "power_cycle", _) => self.power_cycle().await,
            _ => Err(RigError::new(format!("the rig has no command `{name}`"))
                .cure("add it under the device's `commands`")),
        }
    }

    /// The same with further arguments, each of which reaches the program as one word.
    pub async fn run_with(&mut self, name: &str, arguments: &[String]) -> Result<(), RigError> {
        match self.board.clone().commands.get(name) {
            _ if arguments.is_empty() => self.run(name).await,
            Some(argv) => self.run_rig_command_with(argv, arguments).await,
            None => Err(RigError::new(format!("`{name}` takes no arguments"))
                .cure("only a command under the device's `commands` does")),
        }
    }

    pub(super) async fn switch_power(&mut self, on: bool) -> Result<(), RigError> {
        let power = self.board.power.clone();
        let power = power.ok_or_else(|| {
            RigError::new("the rig cannot switch the board's power").cure("give the device `power`")
        })?;
        match (if on { &power.on } else { &power.off }, &self.place) {
            (Some(argv), _) => self.run_rig_command(argv).await,
            (None, Some(place)) => place.power(on).await,
            (None, None) => Err(RigError::new("the labgrid place is not acquired")),
        }
    }

    async fn power_off(&mut self) -> Result<(), RigError> {
        self.about_to_restart();
        // Set first: a command that fails or is cancelled may have cut the power all the same.
        self.state = State::Off;
        self.probe = None;
        self.switch_power(false).await?;
        if self.board.is_hosted() {
            self.console()?.stop().await?;
        }
        Ok(())
    }

    async fn power_on(&mut self) -> Result<(), RigError> {
        self.about_to_restart();
        self.probe = None;
        self.switch_power(true).await?;
        if self.board.is_hosted() {
            self.console()?.reset().await?;
        }
        self.restarted().await
    }

    pub(super) async fn power_cycle(&mut self) -> Result<(), RigError> {
        self.cut_power().await?;
        self.power_on().await
    }

    /// Returns when the power has been off for long enough.
    pub(super) async fn cut_power(&mut self) -> Result<(), RigError> {
        self.power_off().await?;
        let pause = self.board.power.as_ref().and_then(|power| power.pause);
        tokio::time::sleep(pause.map_or(Duration::from_secs(2), |span| span.0)).await;
        Ok(())
    }

    /// Whether the harness puts an image on the board. A probe with no image tests what is there.
    pub(super) fn flashes(&self) -> bool {
        match self.board.flash_method() {
            Method::Probe => self.board.firmware.is_some(),
            Method::Run(_) => true,
            Method::None => false,
        }
    }

    pub(super) async fn flash(&mut self) -> Result<(), RigError> {
        let (board, progress) = (self.board.clone(), self.progress.clone());
        let Some(firmware) = &board.firmware else {
            return Err(RigError::new("there is no image to flash")
                .cure("pass --firmware FILE, or set the device's `firmware`"));
        };
        if self.image_sha256 != Some(digest(&firmware.file)?) {
            return Err(RigError::new(format!("{} has changed during the run", firmware.file.display()))
                .cure("give each run its own copy of the image"));
        }
        progress(&format!("flashing {}", firmware.file.display()));
        self.about_to_restart();
        match board.flash_method() {
            Method::Run(argv) => {
                // The tool may need the probe for itself.
                self.probe = None;
                self.run_rig_command(argv).await
            }
            _ => {
                self.await_probe().await?;
                self.attached_probe().await?.flash(firmware, &progress).await
            }
        }
    }

    pub(super) async fn reflash(&mut self) -> Result<(), RigError> {
        self.flash().await?;
        if *self.board.reset_method() == Method::None { self.restarted().await } else { self.reset().await }
    }

    /// What has happened so far is judged as things stood; what follows is the harness's doing.
    fn about_to_restart(&mut self) {
        self.keep_events();
        self.courier.close();
        self.unanswered.clear();
    }

    async fn restarted(&mut self) -> Result<(), RigError> {
        self.state = State::Running;
        if self.board.mode == Mode::Agent {
            self.await_ready().await;
            return self.bring_up().await;
        }
        if !self.board.is_hosted() {
            self.restarting_until = Instant::now() + REENUMERATION;
        }
        if self.board.probe.is_some() {
            self.await_rig().await?;
        }
        Ok(())
    }

    pub(super) fn raw(&mut self) -> Result<Raw<'_>, RigError> {
        self.courier.close();
        let sink = self.sink.clone();
        Ok(Raw::new(self.console()?, &sink))
    }

    pub(super) async fn leave(&mut self) -> Result<(), RigError> {
        match self.state {
            _ if self.board.is_hosted() => Ok(()),
            State::Dead => Ok(()),
            State::Off => self.switch_power(true).await,
            State::Halted => self.attached_probe().await?.reset().await,
            _ if self.can("interrupt") => micropython::leave(&mut self.raw()?).await,
            _ => Ok(()),
        }
    }
}
