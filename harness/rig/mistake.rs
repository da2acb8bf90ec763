//! A mistake in a rig file, on its way to becoming an [`InputError`].

use std::fmt::Display;
use std::path::Path;

use serde::de;

use crate::error::InputError;

#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct Mistake {
    line: Option<usize>,
    error: InputError,
}

impl Mistake {
    pub fn new(message: impl Into<String>) -> Self {
        Self { line: None, error: InputError::new(message) }
    }

    pub fn unknown(what: &str, word: &str, known: &[&str]) -> Self {
        Self { line: None, error: InputError::unknown(what, word, known.iter().copied()) }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { error: self.error.help(help), ..self }
    }

    /// Places the mistake, unless something nearer to it already has.
    pub fn at(self, line: usize) -> Self {
        Self { line: self.line.or(Some(line)), ..self }
    }

    pub fn in_file(self, file: &Path) -> InputError {
        self.error
            .at(file.display().to_string(), self.line.and_then(|line| line.try_into().ok()).unwrap_or(0))
    }
}

impl de::Error for Mistake {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("key", key, known)
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("choice", word, known)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("`{key}` is missing"))
    }
}
