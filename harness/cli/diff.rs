//! The arguments of `mqtt-hil diff`.

use std::path::PathBuf;

use super::output::CompareArgs;
use crate::app::diff::{self, Options};
use crate::error::{Error, Exit};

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
    diff::execute(Options {
        old: args.old,
        new: args.new,
        markdown: args.markdown,
        html: args.html,
        verbose: args.verbose,
        compare: args.compare.into(),
    })
}
