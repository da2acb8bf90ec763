//! The arguments of `mqtt-hil init`.

use std::path::PathBuf;

use crate::app::init;
use crate::error::{Error, Exit};
use crate::model::Mode;

/// Write a commented rig file and a first scenario
#[derive(clap::Args)]
pub struct Args {
    /// Where to write them
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// For the image that ships, which has no agent and connects by itself
    #[arg(long)]
    release: bool,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    init::execute(&args.folder, if args.release { Mode::Release } else { Mode::Agent })
}
