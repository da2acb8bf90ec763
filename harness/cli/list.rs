//! The arguments of `mqtt-hil list`.

use super::selection::Selection;
use crate::app::list::{self, Options};
use crate::error::{Error, Exit};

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
    list::execute(Options {
        verbose: args.verbose,
        coverage: args.coverage,
        selection: args.selection.into(),
    })
}
