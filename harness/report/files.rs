//! Writes a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::error::RigError;

pub fn cannot_write(path: &Path, error: io::Error) -> RigError {
    RigError::new(format!("cannot write {}: {error}", path.display()))
}

/// Writes beside the file and renames, so that no reader finds half of it.
pub fn save(path: &Path, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<(), RigError> {
    let partial = path.with_added_extension(format!("{:08x}.partial", fastrand::u32(..)));
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = BufWriter::with_capacity(1 << 16, File::create_new(&partial)?);
        fill(&mut file)?;
        file.flush()?;
        fs::rename(&partial, path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&partial))).map_err(|error| cannot_write(path, error))
}

pub fn save_text(path: &Path, text: &str) -> Result<(), RigError> {
    save(path, |file| file.write_all(text.as_bytes()))
}
