//! Files that the runs of all users share, and the limit on open files.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

/// The same for every process on this host, unlike the temporary folder, of which each CI job has its own.
pub fn shared_folder(name: &str) -> PathBuf {
    Path::new("/tmp").join(name)
}

/// Opens or makes a file, and its folder, so that other users can open it too.
pub fn open_shared_file(folder: &Path, name: &str) -> io::Result<File> {
    if !folder.is_dir() {
        fs::create_dir_all(folder)?;
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o1777));
    }
    let mut options = OpenOptions::new();
    options.read(true).write(true).custom_flags(OFlags::NOFOLLOW.bits().cast_signed());
    let path = folder.join(name);
    match options.clone().create_new(true).open(&path) {
        Ok(file) => file.set_permissions(Permissions::from_mode(0o666)).map(|()| file),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => options.open(path),
        Err(error) => Err(error),
    }
}

/// As far towards `wanted` as the host allows.
pub fn raise_open_file_limit(wanted: u64) {
    let _ = rlimit::increase_nofile_limit(wanted);
}
