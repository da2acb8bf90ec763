//! Colours, verbosity and printing, as all text outputs use them.

use std::io::Write;

use anstyle::{AnsiColor, Style};

use crate::model::Verdict;
use crate::model::text::printable;

pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Silent,
    Quiet,
    Normal,
    Verbose,
}

impl Verbosity {
    pub fn of(verbose: bool) -> Self {
        if verbose { Self::Verbose } else { Self::Normal }
    }
}

pub fn style(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::Fail | Verdict::Error => AnsiColor::Red,
        Verdict::Warn => AnsiColor::Yellow,
        Verdict::Inconclusive => AnsiColor::Magenta,
        Verdict::Skipped => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

/// The text may come from a subject.
pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// Colours are dropped off a terminal and under NO_COLOR.
pub fn print(text: &str) {
    // A closed pipe must not cost a run its report.
    let _ = anstream::stdout().write_all(text.as_bytes());
}

pub fn plain(painted: &str) -> String {
    anstream::adapter::strip_str(painted).to_string()
}
