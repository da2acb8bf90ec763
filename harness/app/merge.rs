//! `mqtt-hil merge`: joins the shards of a run into the report that the whole run would have given.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::report::{load_all, publish};
use crate::analysis::combine;
use crate::analysis::gate::GateOptions;
use crate::error::{Error, Exit};
use crate::report::folder::{OutputFolder, place};
use crate::report::{files, pcapng};

pub struct Options {
    pub shards: Vec<PathBuf>,
    pub out: PathBuf,
    pub gate: GateOptions,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let folder = OutputFolder::new(&options.out, options.gate.baseline.as_deref());
    let exit = publish(combine::merge(load_all(&options.shards)?)?, &options.gate, false, &options.out)?;
    // Captures written one after the other are one valid capture.
    let captures: Vec<File> =
        options.shards.iter().flat_map(|shard| place(shard, pcapng::FILE).and_then(File::open)).collect();
    if captures.len() == options.shards.len() {
        let out = folder.settled_path();
        files::save(&place(&out, pcapng::FILE).map_err(|error| files::cannot_write(&out, error))?, |file| {
            captures.into_iter().try_for_each(|mut capture| io::copy(&mut capture, file).map(drop))
        })?;
    }
    Ok(exit)
}
