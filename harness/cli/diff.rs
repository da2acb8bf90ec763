//! `mqtt-hil diff`: what changed between two runs.

use std::path::PathBuf;

use crate::error::{Error, Exit};
use crate::report::diff::Diff;
use crate::report::outputs::save_text;
use crate::report::terminal::{self, Verbosity};
use crate::report::{CompareArgs, Report, html, markdown};

#[derive(clap::Args)]
pub struct Args {
    /// The output folder, or the report.json, of the earlier run
    old: PathBuf,
    /// That of the later run
    new: PathBuf,
    /// Also write the comparison as Markdown, for a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write the comparison as a web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// List every case and change
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    compare: CompareArgs,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let diff = Diff::between(&Report::load(&args.old)?, &Report::load(&args.new)?, &args.compare);
    terminal::print(diff.sections(Verbosity::of(args.verbose)).trim_start());
    if let Some(file) = &args.markdown {
        save_text(file, &markdown::diff(&diff))?;
    }
    if let Some(file) = &args.html {
        save_text(file, &html::diff(&diff))?;
    }
    Ok(diff.exit())
}
