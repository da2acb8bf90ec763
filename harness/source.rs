//! Reads a text file that a user wrote, under a size limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::InputError;

/// The largest scenario, rig, defect or waiver file.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

/// UTF-8, or UTF-16 with a byte order mark, as Windows tools save it.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    let refuse = |message: String| InputError::new(message).at(path.display().to_string(), 0);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("cannot read it: {error}")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(refuse(format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(refuse("the file is not UTF-8 text".into()).help("save it as UTF-8")),
    }
}
