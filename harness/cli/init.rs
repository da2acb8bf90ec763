//! The arguments of `mqtt-hil init`.

use std::path::PathBuf;

use crate::app::init;
use crate::error::{Error, Exit};

/// Write a commented rig file and a first scenario
#[derive(clap::Args)]
pub struct Args {
    /// Where to write them
    #[arg(default_value = ".")]
    folder: PathBuf,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    init::execute(&args.folder)
}
