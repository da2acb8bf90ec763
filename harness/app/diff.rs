//! `mqtt-hil diff`: what changed between two runs.

use std::path::PathBuf;

use crate::analysis;
use crate::analysis::diff::{CompareOptions, Diff};
use crate::error::{Error, Exit};
use crate::report::diff::sections;
use crate::report::files::save_text;
use crate::report::terminal::{self, Verbosity};
use crate::report::{html, markdown};

pub struct Options {
    pub old: PathBuf,
    pub new: PathBuf,
    pub markdown: Option<PathBuf>,
    pub html: Option<PathBuf>,
    pub verbose: bool,
    pub compare: CompareOptions,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let diff =
        Diff::between(&analysis::load(&options.old)?, &analysis::load(&options.new)?, &options.compare);
    terminal::print(sections(&diff, Verbosity::of(options.verbose)).trim_start());
    if let Some(file) = &options.markdown {
        save_text(file, &markdown::diff(&diff))?;
    }
    if let Some(file) = &options.html {
        save_text(file, &html::diff(&diff, [&options.old, &options.new], file))?;
    }
    Ok(diff.exit())
}
