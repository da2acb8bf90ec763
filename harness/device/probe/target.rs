//! The probe's thread: carries out orders, and between them reads RTT and watches for a crash.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use defmt_decoder::Table;
use object::{Object, ObjectSymbol};
use probe_rs::flashing::BootInfo;
use probe_rs::{BreakpointCause, CoreStatus, HaltReason, Session, VectorCatchCondition};

use super::crash::{self, Symbols};
use super::rtt::Channels;
use super::semihosting::Semihosting;
use super::{Order, Reply, attach, causes, flash, lost};
use crate::device::{Progress, Sink};
use crate::error::RigError;
use crate::rig::{Board, Console, Firmware, Method};

/// How long an idle RTT console waits between looks, and how long anything else does.
const CONSOLE_EVERY: Duration = Duration::from_millis(2);
const WATCH_EVERY: Duration = Duration::from_millis(20);
const HALT_WITHIN: Duration = Duration::from_secs(1);
/// A chip drops off the debug link for a moment when something else resets it.
const LOST_AFTER: Duration = Duration::from_millis(500);

/// What the firmware's ELF file tells.
#[derive(Default)]
struct Elf {
    symbols: Symbols,
    rtt: Option<u64>,
    defmt: Option<Table>,
}

struct Target<'a> {
    session: Session,
    /// The number of the core that runs the firmware.
    core: usize,
    board: &'a Board,
    sink: &'a Sink,
    symbols: &'a Symbols,
    channels: Option<Channels<'a>>,
    /// The vector table of an image in RAM, which a reset does not find by itself.
    boots_from: Option<u64>,
    /// The core is stopped, and that is no news.
    is_stopped: bool,
    /// The harness has halted it, so it stays there.
    is_held: bool,
    semihosting: Semihosting,
}

pub fn serve(board: &Board, sink: &Sink, attached: Reply, orders: &Receiver<(Order, Reply)>) {
    let elf = match board.firmware.as_ref().map_or(Ok(Elf::default()), |firmware| Elf::read(firmware, sink)) {
        Ok(elf) => elf,
        Err(error) => return drop(attached.send(Err(error))),
    };
    let mut target = match Target::attach(board, sink, &elf) {
        Ok(target) => target,
        Err(error) => return drop(attached.send(Err(error))),
    };
    let _ = attached.send(Ok(()));

    let idle = if board.console == Some(Console::Rtt) { CONSOLE_EVERY } else { WATCH_EVERY };
    let (mut wait, mut failing_since) = (idle, None);
    loop {
        match orders.recv_timeout(wait) {
            Ok((order, reply)) => drop(reply.send(target.obey(order))),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return target.leave(),
        }
        match target.watch() {
            Ok(was_busy) => (wait, failing_since) = (if was_busy { Duration::ZERO } else { idle }, None),
            Err(error) if failing_since.get_or_insert_with(Instant::now).elapsed() > LOST_AFTER => {
                return sink.fault(lost(causes(&error)));
            }
            Err(_) => wait = WATCH_EVERY,
        }
    }
}

impl Elf {
    fn read(firmware: &Firmware, sink: &Sink) -> Result<Self, RigError> {
        let file = firmware.elf.as_ref().unwrap_or(&firmware.file);
        let bytes = flash::read(file)?;
        if firmware.elf.is_none() && !bytes.starts_with(flash::ELF_MAGIC) {
            return Ok(Self::default());
        }
        let elf = object::File::parse(&*bytes).map_err(|error| {
            RigError::new(format!("{} is not a usable ELF file: {error}", file.display()))
                .cure("build or fetch it again")
        })?;
        let defmt = Table::parse(&bytes).unwrap_or_else(|error| {
            sink.remark(&format!("defmt logs are not shown: {error}"));
            None
        });
        let rtt = elf.symbol_by_name("_SEGGER_RTT").map(|symbol| symbol.address());
        Ok(Self { symbols: Symbols::of(&elf), rtt, defmt })
    }
}

impl<'a> Target<'a> {
    fn attach(board: &'a Board, sink: &'a Sink, elf: &'a Elf) -> Result<Self, RigError> {
        let settings = board.probe.as_ref().ok_or_else(|| RigError::new("the device has no `probe`"))?;
        let (mut session, core) = attach::attach(settings)?;
        let mut boots_from = None;
        if let Some(firmware) = board.firmware.as_ref().filter(|_| *board.flash_method() == Method::Probe)
            && let BootInfo::FromRam { vector_table_addr, .. } =
                flash::load(&mut session, firmware)?.boot_info()
        {
            boots_from = Some(vector_table_addr);
        }
        let channels = Channels::new(elf.rtt, board.console == Some(Console::Rtt), elf.defmt.as_ref());
        let symbols = &elf.symbols;
        // Whatever state earlier firmware has left the core in is not this run's crash.
        let mut target = Self {
            session,
            core,
            board,
            sink,
            symbols,
            channels,
            boots_from,
            is_stopped: true,
            is_held: false,
            semihosting: Semihosting::default(),
        };
        target.resume().map_err(|error| lost(causes(&error)))?;
        Ok(target)
    }

    fn obey(&mut self, order: Order) -> Result<(), RigError> {
        let outcome = match order {
            Order::Write(bytes) => {
                self.channels.iter_mut().for_each(|channels| channels.write(&bytes));
                Ok(())
            }
            Order::Check => return self.check(),
            Order::Reset => self.reset(),
            Order::Halt => self.halt(),
            Order::Flash(firmware, progress) => return self.flash(&firmware, &progress),
        };
        outcome.map_err(|error| lost(causes(&error)))
    }

    fn check(&mut self) -> Result<(), RigError> {
        let status = self.session.core(self.core).and_then(|mut core| core.status());
        status.map_err(|error| lost(causes(&error)))?;
        self.channels.as_ref().filter(|_| !self.is_stopped).map_or(Ok(()), Channels::health)
    }

    fn halt(&mut self) -> Result<(), probe_rs::Error> {
        (self.is_stopped, self.is_held) = (true, true);
        self.session.core(self.core)?.halt(HALT_WITHIN).map(drop)
    }

    fn reset(&mut self) -> Result<(), probe_rs::Error> {
        self.stop_at_reset()?;
        if let Some(vector_table) = self.boots_from {
            self.session.prepare_running_on_ram(vector_table, self.core)?;
        }
        self.resume()?;
        self.is_stopped = false;
        Ok(())
    }

    fn stop_at_reset(&mut self) -> Result<(), probe_rs::Error> {
        (self.is_stopped, self.is_held) = (true, true);
        let mut core = self.session.core(self.core)?;
        core.reset_and_halt(HALT_WITHIN)?;
        self.semihosting = Semihosting::default();
        self.channels.as_mut().map_or(Ok(()), |channels| channels.forget(&mut core))
    }

    fn resume(&mut self) -> Result<(), probe_rs::Error> {
        self.is_held = false;
        // Attaching under reset leaves every core halted, and firmware may wait for its other core. One that is
        // switched off does not answer.
        for other in (0..self.session.target().cores.len()).filter(|other| *other != self.core) {
            let _ = self
                .session
                .core(other)
                .and_then(|mut core| if core.core_halted()? { core.run() } else { Ok(()) });
        }
        let mut core = self.session.core(self.core)?;
        if core.core_type().is_cortex_m() {
            core.enable_vector_catch(VectorCatchCondition::HardFault)?;
        }
        if core.core_halted()? { core.run() } else { Ok(()) }
    }

    fn flash(&mut self, firmware: &Firmware, progress: &Progress) -> Result<(), RigError> {
        let image = flash::load(&mut self.session, firmware)?;
        self.stop_at_reset().map_err(|error| lost(causes(&error)))?;
        if flash::write(&mut self.session, &image, progress)?
            && let Some(channels) = &mut self.channels
        {
            let forgotten =
                self.session.core(self.core).and_then(|mut core| channels.forget_old_image(&mut core));
            forgotten.map_err(|error| lost(causes(&error)))?;
        }
        // Only the probe's own reset is sure to end a halt.
        if *self.board.reset_method() != Method::Probe {
            self.reset().map_err(|error| lost(causes(&error)))?;
        }
        Ok(())
    }

    /// Says whether RTT or semihosting had anything to move.
    fn watch(&mut self) -> Result<bool, probe_rs::Error> {
        let mut core = self.session.core(self.core)?;
        // Asked first, so that all that a crashed core said is read before its crash is told.
        let status = core.status()?;
        if let Some(channels) = &mut self.channels
            && channels.exchange(&mut core, self.sink)?
        {
            return Ok(true);
        }
        let mut exit = None;
        if let CoreStatus::Halted(HaltReason::Breakpoint(BreakpointCause::Semihosting(call))) = status
            && !self.is_held
        {
            exit = self.semihosting.answer(call, &mut core, self.sink)?;
            if exit.is_none() {
                self.is_stopped = false;
                return Ok(true);
            }
        }
        let is_stopped = matches!(status, CoreStatus::Halted(_) | CoreStatus::LockedUp);
        if is_stopped && !self.is_stopped {
            self.semihosting.end_line(self.sink);
            let fault = exit.map_or_else(|| crash::describe(&mut core, status, self.symbols), Ok)?;
            let logged = self.channels.as_mut().and_then(|channels| channels.last_words.take());
            let panic = logged.or(self.semihosting.last_words.take());
            self.sink.crashed(panic.map_or(fault.clone(), |panic| format!("{panic}; then {fault}")));
        }
        self.is_stopped = is_stopped;
        Ok(false)
    }

    fn leave(&mut self) {
        if let (Some(channels), Ok(mut core)) = (&mut self.channels, self.session.core(self.core)) {
            channels.detach(&mut core);
        }
    }
}
