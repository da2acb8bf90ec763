//! The arguments of `mqtt-hil merge`.

use std::path::PathBuf;

use super::output::GateArgs;
use crate::app::merge::{self, Options};
use crate::error::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The output folder of each shard
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// Where the merged outputs go
    #[arg(long, value_name = "DIR", default_value = "mqtt-hil-out")]
    out: PathBuf,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    merge::execute(Options { shards: args.shards, out: args.out, gate: args.gate.into() })
}
