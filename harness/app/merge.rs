//! `mqtt-hil merge`: joins the shards of a run into the report that the whole run would have given.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::report::{load_all, publish};
use crate::analysis::combine;
use crate::analysis::gate::GateOptions;
use crate::error::{Error, Exit};
use crate::report::{files, pcapng};

pub struct Options {
    pub shards: Vec<PathBuf>,
    pub out: PathBuf,
    pub gate: GateOptions,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let exit = publish(combine::merge(load_all(&options.shards)?)?, &options.gate, false, &options.out)?;
    // Captures written one after the other are one valid capture.
    let captures: Vec<File> =
        options.shards.iter().flat_map(|shard| File::open(shard.join(pcapng::FILE))).collect();
    if captures.len() == options.shards.len() {
        files::save(&options.out.join(pcapng::FILE), |file| {
            captures.into_iter().try_for_each(|mut capture| io::copy(&mut capture, file).map(drop))
        })?;
    }
    Ok(exit)
}
