//! Keeps two runs on one host off the same board. The kernel drops a lock when its process ends.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::usb;
use crate::error::RigError;
use crate::os;
use crate::rig::{Board, Console};

pub struct Lock {
    _files: Vec<File>,
}

pub enum Attempt {
    Got(Lock),
    /// Names the holder.
    Busy(String),
}

/// Takes all of the board's locks, or none.
pub fn try_lock(board: &Board) -> Result<Attempt, RigError> {
    let folder =
        std::env::var_os("MQTT_HIL_LOCKS").map_or_else(|| os::shared_folder("mqtt-hil-locks"), PathBuf::from);
    try_lock_in(&folder, board).map_err(|error| {
        RigError::new(format!("cannot lock the board in {}: {error}", folder.display()))
            .cure("set MQTT_HIL_LOCKS to a folder that every run on this host can write to")
    })
}

fn try_lock_in(folder: &Path, board: &Board) -> io::Result<Attempt> {
    let mut files = Vec::new();
    for name in names(board) {
        let mut file = os::open_shared_file(folder, &hex::encode(&Sha256::digest(&name)[..12]))?;
        match file.try_lock() {
            Ok(()) => {
                file.set_len(0)?;
                write!(file, "{} {name}", std::process::id())?;
                files.push(file);
            }
            Err(TryLockError::WouldBlock) => {
                let mut note = String::new();
                let _ = file.take(20).read_to_string(&mut note);
                let holder = note.split(' ').next().and_then(|id| id.parse::<u32>().ok());
                return Ok(Attempt::Busy(holder.map_or("another run".into(), |id| format!("process {id}"))));
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(Attempt::Got(Lock { _files: files }))
}

/// Every name of the board, since two rigs may describe one board in two ways.
fn names(board: &Board) -> Vec<String> {
    let socket = |found: Option<usb::Found>| Some(format!("USB socket {}", found?.usb.path?));
    let mut names = Vec::new();
    match &board.console {
        Some(Console::Serial(path)) => {
            let link = std::path::absolute(path).unwrap_or_else(|_| path.clone());
            names
                .extend(os::port_name(path).into_iter().chain([link]).map(|path| path.display().to_string()));
            names.extend(socket(usb::at(path)));
        }
        Some(Console::Usb(wanted)) => {
            names.push(wanted.to_string());
            names.extend(socket(usb::pick(wanted, &usb::ports()).ok()));
        }
        Some(Console::Tcp(server) | Console::Rfc2217(server)) => names.push(server.clone()),
        Some(Console::Process(_) | Console::Virtual(_) | Console::Rtt | Console::Labgrid) | None => {}
    }
    if let Some(probe) = &board.probe {
        names.push(format!(
            "probe {}",
            probe.selector.as_ref().or(probe.serial.as_ref()).map_or("", |name| name)
        ));
    }
    if names.is_empty() && !board.is_hosted() && board.labgrid.is_none() {
        names.push(format!("board {}", board.label));
    }
    names.sort();
    names.dedup();
    names
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_port_and_a_link_to_it_are_one_board() {
        let folder = tempfile::tempdir().unwrap();
        let [port, link, other] = ["port", "link", "other"].map(|name| folder.path().join(name));
        std::fs::write(&port, "").unwrap();
        std::os::unix::fs::symlink(&port, &link).unwrap();
        let attempt = |path: &Path| {
            let board = Board { console: Some(Console::Serial(path.into())), ..Board::default() };
            try_lock_in(&folder.path().join("locks"), &board).unwrap()
        };
        let held = attempt(&port);
        assert!(matches!(held, Attempt::Got(_)));
        assert!(
            matches!(attempt(&link), Attempt::Busy(holder) if holder == format!("process {}", std::process::id()))
        );
        assert!(matches!(attempt(&other), Attempt::Got(_)));
    }
}
