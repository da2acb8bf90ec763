//! What a report says about a device.

use super::{Device, port, usb};
use crate::model::{Hardware, Subject};
use crate::rig::{Board, Console};
use crate::spec::Role;

impl Device {
    /// In release mode `mqtt` is empty: only the traffic tells.
    pub fn subject(&self) -> Subject {
        let board = &self.board;
        let mut subject = Subject::new(&board.name, Role::Device, address(board));
        subject.hardware = Some(hardware(board));
        subject.mode = Some(board.mode);
        subject.firmware_sha256 = self.image_sha256.clone();
        if let Some(firmware) = &board.firmware {
            let name = firmware.file.file_name().unwrap_or_default().to_string_lossy();
            let runs_it = matches!(&board.console, Some(Console::Process(argv)) if argv.uses_firmware());
            let caveat =
                if self.flashes() || runs_it { "" } else { " (not flashed by this run, so not verified)" };
            subject.details.insert("image".into(), format!("{name}{caveat}"));
        }
        let port = match &board.console {
            Some(Console::Serial(path)) => usb::at(path),
            Some(Console::Usb(wanted)) => usb::pick(wanted, &usb::ports()).ok(),
            _ => None,
        };
        let hello = self.hello.clone().unwrap_or_default();
        subject.board = hello.board.or_else(|| port.as_ref()?.openmv_board().map(str::to_owned));
        subject.serials.extend(hello.serial.or_else(|| port?.usb.serial));
        subject.software = self.hello.is_some().then(|| match hello.version {
            Some(version) => format!("{} {version}", hello.client),
            None => hello.client,
        });
        subject.mqtt = hello.mqtt;
        subject.firmware_version = hello.firmware;
        subject.capabilities = hello.caps;
        subject.agent_adds = hello.adds;
        subject.details.extend(hello.module.map(|module| ("module".into(), module)));
        subject.details.extend(board.probe.as_ref().map(|probe| ("chip".into(), probe.chip.clone())));
        subject
    }
}

fn hardware(board: &Board) -> Hardware {
    // A pseudo-terminal is a stand-in, whatever the rig says.
    let is_pty = matches!(&board.console, Some(Console::Serial(path)) if port::is_pty(path));
    if board.is_hosted() {
        Hardware::Host
    } else if board.emulated || is_pty {
        Hardware::Emulator
    } else {
        Hardware::Board
    }
}

/// Leaves out what changes from run to run, and arguments, which may hold secrets.
fn address(board: &Board) -> String {
    let file_name =
        |path: &std::path::Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    match &board.console {
        None => "no console".into(),
        Some(Console::Serial(path)) if path.starts_with("/dev") => format!("serial:{}", path.display()),
        Some(Console::Serial(path)) => format!("serial:{}", file_name(path)),
        Some(Console::Usb(usb)) => usb.to_string(),
        Some(Console::Tcp(server)) => format!("tcp://{server}"),
        Some(Console::Rfc2217(server)) => format!("rfc2217://{server}"),
        Some(Console::Labgrid) => {
            format!("labgrid:{}", board.labgrid.as_ref().map_or("", |labgrid| &labgrid.place))
        }
        Some(Console::Rtt) => "rtt".into(),
        Some(Console::Process(argv)) => format!("process:{}", file_name(argv.program().as_ref())),
        Some(Console::Virtual(_)) => "virtual:camera".into(),
    }
}
