//! Reading a user's file, with positions and limits.

mod file;
pub mod yaml;

pub use file::{MAX_FILE_BYTES, read_bytes, read_text, read_text_within};
