//! Reads a file that a user names, under a size limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::InputError;

/// The largest scenario, rig, defect or waiver file.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, InputError> {
    let refuse = |message: String| InputError::new(message).at(path.display().to_string(), 0);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("cannot read it: {error}")))?;
    if bytes.len() as u64 > limit {
        return Err(refuse(format!("the file is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// UTF-8, or UTF-16 with a byte order mark, as Windows tools save it.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    read_text_within(path, MAX_FILE_BYTES)
}

pub fn read_text_within(path: &Path, limit: u64) -> Result<String, InputError> {
    match encoding_rs::UTF_8.decode(&read_bytes(path, limit)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => {
            let error = InputError::new("the file is not UTF-8 text").help("save it as UTF-8");
            Err(error.at(path.display().to_string(), 0))
        }
    }
}
