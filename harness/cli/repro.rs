//! The arguments of `mqtt-hil repro`.

use std::path::PathBuf;

use crate::app::repro::{self, Options};
use crate::error::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The output folder of the run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The id of the case; or of a scenario, for its worst case
    #[arg(long, value_name = "ID")]
    case: String,
    /// Whose case, where several subjects have it
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// Print the case's scenario instead
    #[arg(long)]
    scenario: bool,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    repro::execute(Options { run: args.run, case: args.case, subject: args.subject, scenario: args.scenario })
}
