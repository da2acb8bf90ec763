//! Files that the runs of all users share, and the limit on open files.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

/// The same for every process on this host, unlike the temporary folder, of which each user has their own.
pub fn shared_folder(name: &str) -> PathBuf {
    std::env::var_os("PUBLIC").map_or_else(std::env::temp_dir, PathBuf::from).join(name)
}

/// Opens or makes a file, and its folder. They inherit from the public folder who may use them.
pub fn open_shared_file(folder: &Path, name: &str) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(folder.join(name))
}

/// Windows has no such limit.
pub fn raise_open_file_limit(_wanted: u64) {}
