//! One kind of device and its boards, from a rig file or from `--device KIND:ADDRESS`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::board::{Board, Console, Kind, Mode, Usb, Virtual};
use super::check::is_host_and_port;
use super::service::Watch;
use super::types::{Argv, Secret};
use crate::error::InputError;
use crate::scenario::Limits;

/// The virtual camera mostly waits for timers, so many can share a core.
const VIRTUAL_CAMERAS: usize = 64;

/// A subject: one or more boards that run the same firmware and share the suite.
#[derive(Clone, Debug)]
pub struct DeviceSpec {
    /// Never empty.
    pub slots: Vec<Slot>,
    /// The rig's, and over them the command line's.
    pub limits: Limits,
}

/// A place for one open device.
#[derive(Clone, Debug)]
pub struct Slot {
    pub board: Arc<Board>,
    /// Set while the board is open in this process, and for good once it is set aside.
    pub taken: Arc<AtomicBool>,
    /// The start-up commands that the board depends on.
    pub services: Vec<Watch>,
}

impl DeviceSpec {
    pub(super) fn new(boards: Vec<Board>) -> Self {
        let limits = boards[0].limits.clone();
        let slots = boards.into_iter().flat_map(|board| {
            let many = board.mode == Mode::Agent && matches!(board.console, Some(Console::Virtual(_)));
            let copies = board.parallel.unwrap_or(if many { VIRTUAL_CAMERAS } else { 1 });
            std::iter::repeat_n(Arc::new(board), copies)
        });
        Self {
            slots: slots.map(|board| Slot { board, taken: Arc::default(), services: Vec::new() }).collect(),
            limits,
        }
    }

    pub fn from_address(text: &str) -> Result<Self, InputError> {
        let wrong = |cause: &str| {
            InputError::new(format!("`{text}` is not a device: {cause}")).help(
                "write openmv:PORT, micropython:PORT, serial:PORT, process:COMMAND or virtual:camera, where PORT \
                 is a path, usb:SERIAL, tcp://HOST:PORT or rfc2217://HOST:PORT",
            )
        };
        let (name, address) = text.split_once(':').ok_or_else(|| wrong("it names no kind"))?;
        let (kind, console) = match name {
            "openmv" => (Kind::OpenMv, port(address)),
            "micropython" => (Kind::MicroPython, port(address)),
            "serial" => (Kind::Firmware, port(address)),
            "virtual" => (Kind::Firmware, (address == "camera").then_some(Console::Virtual(Virtual::Camera))),
            "process" => {
                let words = crate::os::split_command(address).map_err(|error| wrong(&error.to_string()))?;
                (Kind::Firmware, Argv::new(words).map(Console::Process))
            }
            _ => return Err(wrong(&format!("there is no kind `{name}`"))),
        };
        let console = console.ok_or_else(|| wrong("its address is missing or malformed"))?;
        let name = if name == "virtual" { "virtual-camera" } else { name }.to_owned();
        let board = Board {
            label: name.clone(),
            name,
            kind,
            console: Some(console),
            folder: ".".into(),
            secrets: Secret::ambient().into_iter().collect(),
            ..Board::default()
        };
        Ok(Self::new(vec![board]))
    }

    pub fn name(&self) -> &str {
        &self.board().name
    }

    /// The first board, for the settings that all share.
    pub fn board(&self) -> &Board {
        &self.slots[0].board
    }

    /// How many of its boards can be open at once.
    pub fn instances(&self) -> usize {
        self.slots.len()
    }
}

fn port(address: &str) -> Option<Console> {
    let server = |address: &str| is_host_and_port(address).then(|| address.to_owned());
    if let Some(address) = address.strip_prefix("tcp://") {
        server(address).map(Console::Tcp)
    } else if let Some(address) = address.strip_prefix("rfc2217://") {
        server(address).map(Console::Rfc2217)
    } else if let Some(serial) = address.strip_prefix("usb:") {
        (!serial.is_empty()).then(|| Console::Usb(Usb { serial: Some(serial.to_owned()), ..Usb::default() }))
    } else {
        (!address.is_empty()).then(|| Console::Serial(address.into()))
    }
}
