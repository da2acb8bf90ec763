//! From a rig's description to a board that answers: lock, console, flash, reset, hello.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::labgrid::Place;
use super::lock::{self, Attempt, Lock};
use super::port::{Address, Port};
use super::process::Process;
use super::{Device, Driver, Progress, Sink, State};
use crate::error::RigError;
use crate::rig::{Board, Console, DeviceSpec, Method, Mode, Slot};

const MAX_IMAGE: u64 = 1 << 30;

#[derive(Clone)]
pub struct OpenOptions {
    /// Takes the place of the rig's image.
    pub firmware: Option<PathBuf>,
    /// How long to wait for a board that another run holds.
    pub lock_wait: Duration,
    pub progress: Progress,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self { firmware: None, lock_wait: Duration::from_secs(600), progress: Arc::new(|_| {}) }
    }
}

impl Device {
    /// Opens one of the spec's boards that this process does not have open. A board that fails here is set aside.
    pub async fn open(spec: &DeviceSpec, options: &OpenOptions) -> Result<Device, RigError> {
        let deadline = Instant::now() + options.lock_wait;
        let (slot, lock) = claim(spec, deadline, &options.progress).await?;
        let label = slot.board.label.clone();
        let about_board =
            |error: RigError| RigError { message: format!("{label}: {}", error.message), ..error };
        let board = with_image(&slot.board, options.firmware.as_deref()).map_err(about_board)?;
        let (tell, name) = (options.progress.clone(), label.clone());
        let mut device = Device {
            sink: Sink::new(board.clone()),
            board,
            slot,
            progress: Arc::new(move |text| tell(&format!("{name}: {text}"))),
            console: None,
            probe: None,
            place: None,
            hello: None,
            image_sha256: None,
            state: State::Running,
            fresh: true,
            backlog: Default::default(),
            // A reply that a killed run left in a buffer is then no answer to this one.
            courier: super::Courier::new(fastrand::u32(..900_000)),
            heard_at: Instant::now(),
            unanswered: Default::default(),
            restarting_until: Instant::now(),
            service_end_reported: false,
            _lock: lock,
        };
        match device.set_up(deadline).await {
            Ok(()) => Ok(device),
            Err(error) => {
                let error = device.services().err().unwrap_or(error);
                device.state = State::Dead;
                device.close().await;
                Err(about_board(error))
            }
        }
    }

    async fn set_up(&mut self, deadline: Instant) -> Result<(), RigError> {
        let board = self.board.clone();
        self.image_sha256 = board.firmware.as_ref().map(|firmware| digest(&firmware.file)).transpose()?;
        if let Some(settings) = &board.labgrid {
            self.place = Some(Place::acquire(&board, settings, deadline, &self.progress).await?);
        }
        if board.power.is_some() {
            self.switch_power(true).await?;
        }
        self.open_console().await?;
        if self.flashes() {
            match self.flash().await {
                // The last run may have left it too wedged for its bootloader or debug port to answer.
                Err(_) if board.power.is_some() && board.firmware.is_some() => {
                    (self.progress)("flashing failed; cycling its power");
                    self.cut_power().await?;
                    self.switch_power(true).await?;
                    self.state = State::Running;
                    self.flash().await?;
                }
                outcome => outcome?,
            }
        }
        if board.mode == Mode::Release {
            return if board.is_hosted() { Ok(()) } else { self.await_rig().await };
        }
        let resets = board.is_hosted() || *board.reset_method() != Method::None;
        let mut outcome = if resets { self.reset().await } else { self.bring_up().await };
        if outcome.is_err() && board.power.is_some() && !board.is_hosted() {
            (self.progress)("no answer; cycling its power");
            outcome = self.power_cycle().await;
        }
        outcome
    }

    pub(super) async fn open_console(&mut self) -> Result<(), RigError> {
        let (board, sink) = (self.board.clone(), self.sink.clone());
        let address = match &board.console {
            None | Some(Console::Rtt) => return Ok(()),
            Some(Console::Process(argv)) => {
                self.console = Some(Box::new(Process::new(board.clone(), argv.clone(), sink)));
                return Ok(());
            }
            Some(Console::Virtual(_)) => {
                self.console = Some(super::camera_host::open(&board, sink));
                return Ok(());
            }
            Some(Console::Serial(path)) => Address::Path(path.clone()),
            Some(Console::Usb(usb)) => Address::Usb(usb.clone()),
            Some(Console::Tcp(server)) => Address::Tcp(server.clone()),
            Some(Console::Rfc2217(server)) => Address::Rfc2217(server.clone()),
            Some(Console::Labgrid) => {
                Address::Labgrid(self.place.as_ref().expect("the rig was checked").client.clone())
            }
        };
        let mut port = Port::open(address, board.baud(), sink).await;
        // A port that is missing may be on its way, but only if something has just been done to the board.
        let may_appear = self.flashes()
            || board.power.is_some()
            || *board.reset_method() != Method::None
            || self.place.is_some();
        if !may_appear {
            port.health().await?;
        }
        self.console = Some(Box::new(port));
        Ok(())
    }

    /// The probe, attached anew if it has been lost.
    pub(super) async fn attached_probe(&mut self) -> Result<&mut dyn Driver, RigError> {
        if let Some(probe) = &mut self.probe
            && probe.health().await.is_err()
        {
            self.probe = None;
        }
        let probe = match self.probe.take() {
            Some(probe) => probe,
            None => super::probe::open(&self.board, self.sink.clone()).await?,
        };
        Ok(self.probe.insert(probe).as_mut())
    }
}

/// Takes whichever of the boards is free first.
async fn claim(spec: &DeviceSpec, deadline: Instant, progress: &Progress) -> Result<(Slot, Lock), RigError> {
    let mut told = false;
    loop {
        let mut busy = None;
        for slot in spec.slots.iter().filter(|slot| !slot.taken.load(Ordering::SeqCst)) {
            match lock::try_lock(&slot.board)? {
                Attempt::Got(lock) if !slot.taken.swap(true, Ordering::SeqCst) => {
                    return Ok((slot.clone(), lock));
                }
                Attempt::Got(_) => {}
                Attempt::Busy(holder) => busy = Some(format!("{} is in use by {holder}", slot.board.label)),
            }
        }
        let Some(busy) = busy else {
            return Err(RigError::new(format!("every board of {} is open or set aside", spec.name())));
        };
        if Instant::now() >= deadline {
            return Err(RigError::new(busy).cure("let that run finish, or raise --lock-wait"));
        }
        if !std::mem::replace(&mut told, true) {
            progress(&format!("{busy}; waiting"));
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// The board with the image that this run is about, if any.
fn with_image(board: &Board, file: Option<&Path>) -> Result<Arc<Board>, RigError> {
    let mut board = board.clone();
    if let Some(file) = file {
        let runs_it = matches!(&board.console, Some(Console::Process(argv)) if argv.uses_firmware());
        if board.flash.is_none() && board.probe.is_none() && !runs_it {
            return Err(RigError::new("--firmware names an image, but nothing would put it on the board")
                .cure("give the device a `probe` or a `flash` command; write `flash: none` if it is already there"));
        }
        board.firmware.get_or_insert_default().file =
            std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    }
    if board.firmware.as_ref().is_some_and(|firmware| firmware.file.as_os_str().is_empty()) {
        return Err(RigError::new("the rig's `firmware` has no `file`").cure("pass --firmware FILE"));
    }
    Ok(Arc::new(board))
}

pub(super) fn digest(image: &Path) -> Result<String, RigError> {
    let read = || {
        let mut file = std::fs::File::open(image)?.take(MAX_IMAGE + 1);
        let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
        while let length @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
        }
        match MAX_IMAGE + 1 - file.limit() {
            0 => Err(std::io::Error::other("it is empty")),
            1..=MAX_IMAGE => Ok(hex::encode(hasher.finalize())),
            _ => Err(std::io::Error::other("it is larger than 1 GiB")),
        }
    };
    read().map_err(|error: std::io::Error| {
        RigError::new(format!("cannot use the image {}: {error}", image.display()))
            .cure("build the firmware first, or name it with --firmware")
    })
}
