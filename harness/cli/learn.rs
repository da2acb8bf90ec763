//! The arguments of `mqtt-hil learn`.

use std::path::PathBuf;

use crate::app::learn;
use crate::error::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The output folder of a good run in release mode, or of `check` or `watch`; several are learned together
    #[arg(required = true, value_name = "DIR")]
    runs: Vec<PathBuf>,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    learn::execute(&args.runs)
}
