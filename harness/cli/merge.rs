//! `mqtt-hil merge`: joins the shards of a run into the report that the whole run would have given.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::report::{load_all, publish};
use crate::error::{Error, Exit};
use crate::report::{GateArgs, combine, outputs, pcapng};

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
    let exit = publish(combine::merge(load_all(&args.shards)?)?, &args.gate, false, &args.out)?;
    // Captures written one after the other are one valid capture.
    let captures: Vec<File> =
        args.shards.iter().flat_map(|shard| File::open(shard.join(pcapng::FILE))).collect();
    if captures.len() == args.shards.len() {
        outputs::save(&args.out.join(pcapng::FILE), |file| {
            captures.into_iter().try_for_each(|mut capture| io::copy(&mut capture, file).map(drop))
        })?;
    }
    Ok(exit)
}
