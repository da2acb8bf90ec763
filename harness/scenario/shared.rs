//! Files that hold only steps, which scenarios take in by `steps: { file: PATH }`.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use super::payloads::beside;
use crate::error::{InputError, Location};
use crate::input::read_text;
use crate::input::yaml::{self, Content, Node};

/// Files that each take the next one twice would otherwise double without end.
const MAX_USES: usize = 2000;
const MAX_TEXT: usize = 8 << 20;
const MAX_DEPTH: usize = 8;

/// What one file of scenarios has taken in so far.
#[derive(Default)]
pub(super) struct SharedFiles {
    /// Those being read, the outermost first, each with its name as shown.
    open: Vec<(PathBuf, Arc<str>)>,
    uses: usize,
    text: usize,
}

impl SharedFiles {
    /// The file's list of steps, and its text. It counts as being read until `close`.
    pub fn open(&mut self, path: &Node) -> Result<(Node, Arc<str>), InputError> {
        let written = path.text("`file`")?;
        if written.contains('$') {
            return Err(path.error("steps are read before any name has a value, so their path has no `$`"));
        }
        let found = beside(&path.at, written)?;
        let file: Arc<str> = found.display().to_string().into();
        let identity = found.canonicalize().unwrap_or_else(|_| found.clone());
        if let Some(first) = self.open.iter().position(|(open, _)| *open == identity) {
            let circle = self.open[first..].iter().map(|(_, name)| name).chain([&self.open[first].1]);
            return Err(path.error(format!("these steps take themselves in: {}", circle.format(" -> "))));
        }
        let text: Arc<str> = read_text(&found)?.into();
        (self.uses, self.text) = (self.uses + 1, self.text + text.len());
        if self.open.len() >= MAX_DEPTH {
            return Err(path.error(format!("files of steps lie more than {MAX_DEPTH} deep in each other")));
        } else if self.uses > MAX_USES || self.text > MAX_TEXT {
            let limit = format!("{MAX_USES} times, or more than {} MiB of them", MAX_TEXT >> 20);
            return Err(path.error(format!("one file takes in shared steps more than {limit}")));
        }
        let Some(steps) = only_steps(yaml::parse(&file, &text)?) else {
            let error = path.error(format!("{file} is not a list of steps"));
            return Err(error.help("a file to share holds steps alone, with `- ` before each"));
        };
        self.open.push((identity, file));
        Ok((steps, text))
    }

    pub fn close(&mut self) {
        self.open.pop();
    }
}

/// A list of scenarios is a mistake, and must not pass for one of steps.
pub(super) fn only_steps(documents: Vec<Node>) -> Option<Node> {
    let is_scenario = |item: &Node| {
        let has = |key| item.entries("a step").is_ok_and(|all| all.iter().any(|entry| entry.key == key));
        has("subject") && has("steps")
    };
    let list = documents.into_iter().exactly_one().ok()?;
    matches!(&list.content, Content::List(items) if !items.iter().any(is_scenario)).then_some(list)
}

/// A mistake in shared steps may be one only for the scenario that uses them, so that is named too.
pub(super) fn used_at(mut error: InputError, at: &Location) -> InputError {
    if error.location.as_ref().is_some_and(|own| own.file != at.file) {
        error.message = format!("{} (used at {at})", error.message);
    }
    error
}
