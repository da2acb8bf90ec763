//! Bytes from text, in the forms in which people copy them. What could be read in two ways is refused, since a
//! misreading would come out as a packet that breaks the standard.

mod dump;
mod listing;
mod network;
#[cfg(test)]
mod tests;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use bytes::Bytes;
use itertools::Itertools;
use regex::Regex;

pub use self::network::unwrapped;
use crate::error::InputError;
use crate::wire;

/// What the user says that the text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Untold,
    Hex,
    Decimal,
    Base64,
}

/// The bytes of one dump or one array. A text may hold several.
type Block = Vec<u8>;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern")
}

/// Enough of a user's text to find the place by.
fn excerpt(text: &str) -> String {
    text.chars().take(60).flat_map(char::escape_debug).collect::<String>().replace("\\'", "'")
}

pub fn bytes(text: &str, notation: Notation) -> Result<Bytes, InputError> {
    let text = text.trim();
    let blocks = match notation {
        Notation::Base64 => base64(text)?,
        _ => dump::read(text, notation).unwrap_or_else(|| listing::read(text, notation))?,
    };
    let count = blocks.len();
    let payloads: Vec<Bytes> = blocks.into_iter().map(|block| unwrapped(block.into())).try_collect()?;
    // They may come from both ends, so the next one need not go on with the same packet.
    if let Some(broken) = payloads.iter().position(|it| !is_whole(it)).filter(|_| count > 1) {
        let error = InputError::new(format!("part {} of the {count} is not whole packets", broken + 1));
        return Err(error.help("give that part alone, or give the capture to `mqtt-hil check`"));
    }
    Ok(payloads.concat().into())
}

/// Lines are one stream, until padding ends it.
fn base64(text: &str) -> Result<Vec<Block>, InputError> {
    let inner = text.strip_prefix("b'").unwrap_or(text).trim_matches(['\'', '"']).trim_end_matches("\\n");
    let standard = inner.split_whitespace().join("").replace('-', "+").replace('_', "/");
    let decoded =
        standard.split('=').filter(|part| !part.is_empty()).map(|part| STANDARD_NO_PAD.decode(part));
    decoded.try_collect().map_err(|error| InputError::new(format!("this is not base64: {error}")))
}

/// Whether the lengths in it make it a run of packets, valid or not.
fn is_whole(mut bytes: &[u8]) -> bool {
    while let Some(rest) = wire::header(bytes).ok().flatten().and_then(|it| bytes.get(it.frame_size()..)) {
        bytes = rest;
    }
    bytes.is_empty()
}

fn in_words() -> InputError {
    InputError::new("these are words of several bytes, which od and hexdump print in the host's byte order")
        .help("dump single bytes, with `od -Ax -tx1 -v` or `hexdump -Cv`; if they are in order, add --hex")
}

fn maybe_decimal() -> InputError {
    InputError::new("these numbers may be decimal").help("say which they are, with --decimal or --hex")
}
