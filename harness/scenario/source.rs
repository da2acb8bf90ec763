//! The lines of its file in which a step is written, to show with a failure.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;

/// A step may hold megabytes of payload.
const MAX_CHARACTERS: usize = 2000;

/// Cheap to clone: it shares the file's text, and cuts its lines out only when asked.
#[derive(Clone)]
pub struct StepSource {
    file_text: Arc<str>,
    /// Counted from 1.
    lines: RangeInclusive<u32>,
}

impl StepSource {
    pub(super) fn new(file_text: Arc<str>, lines: RangeInclusive<u32>) -> Self {
        Self { file_text, lines }
    }

    pub fn file_text(&self) -> Arc<str> {
        self.file_text.clone()
    }

    /// Whole lines with their indentation, so that a step's column counts into the first.
    pub fn text(&self) -> String {
        // In YAML, a carriage return alone ends a line too.
        let lines = self.file_text.lines().flat_map(|line| line.split('\r'));
        let mut wanted = lines.take(*self.lines.end() as usize).skip(*self.lines.start() as usize - 1);
        let text = wanted.join("\n");
        match text.char_indices().nth(MAX_CHARACTERS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.trim_end().to_owned(),
        }
    }
}

impl fmt::Debug for StepSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lines {:?}", self.lines)
    }
}
