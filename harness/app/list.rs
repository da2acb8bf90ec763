//! `mqtt-hil list`.

use std::io::Write;

use itertools::Itertools;

use super::selection::select;
use crate::error::{Error, Exit};
use crate::model::text::printable;
use crate::run::Selection;

pub struct Options {
    pub verbose: bool,
    pub coverage: bool,
    pub selection: Selection,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    if options.coverage {
        let _ = out.write_all(super::coverage::matrix(options.selection, options.verbose)?.as_bytes());
        return Ok(Exit::Passed);
    }
    for case in select(&options.selection)?.cases {
        let mut text = printable(&case.id).to_string();
        if options.verbose {
            let tags = case.scenario.tags.iter().map(|tag| format!(" #{tag}")).join("");
            let checks = case.rehearse(None)?.cites().iter().join(", ");
            text += &format!(
                "\n    {}\n    checks {}",
                printable(&(case.title()? + &tags)),
                printable(if checks.is_empty() { "every packet" } else { &checks })
            );
        }
        // A reader that has had enough, such as `head`, is no error.
        if writeln!(out, "{text}").is_err() {
            break;
        }
    }
    Ok(Exit::Passed)
}
