//! The journal: results written line by line as they come, so that a killed run loses no finished case.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::folder::place;
use crate::model::JournalEntry;

/// It is locked while its run lives, so two runs cannot share an output folder.
pub struct Journal(File);

impl Journal {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(place(folder, JournalEntry::FILE)?)?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another run is writing there"));
        }
        file.set_len(0)?;
        Ok(Self(file))
    }

    pub fn append(&mut self, entry: &JournalEntry) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        self.0.write_all(&line)
    }
}
