//! `mqtt-hil list`.

use std::io::Write;

use itertools::Itertools;

use crate::error::{Error, Exit};
use crate::report::text::printable;
use crate::run::Selection;

#[derive(clap::Args)]
pub struct Args {
    /// Also show each case's title, tags and the rules that it checks
    #[arg(short, long)]
    verbose: bool,
    /// Show instead how each statement is covered: by which checks and planted defects, or why by none
    #[arg(long)]
    coverage: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    if args.coverage {
        let _ = out.write_all(super::coverage::matrix(args.selection, args.verbose)?.as_bytes());
        return Ok(Exit::Passed);
    }
    for case in crate::app::select(&args.selection)?.cases {
        let mut text = printable(&case.id).to_string();
        if args.verbose {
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
