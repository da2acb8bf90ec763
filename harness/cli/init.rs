//! `mqtt-hil init`: a rig and a first scenario to start from.

use std::fs;
use std::path::{Path, PathBuf};

use super::schema::Format;
use crate::error::{Error, Exit, InputError};

/// Write a commented rig file and a first scenario
#[derive(clap::Args)]
pub struct Args {
    /// Where to write them
    #[arg(default_value = ".")]
    folder: PathBuf,
}

const STARTERS: [(&str, &str); 2] =
    [("rig.yaml", include_str!("init/rig.yaml")), ("scenarios/first.yaml", include_str!("init/first.yaml"))];
const SCHEMAS: [(&str, Format); 2] =
    [(".mqtt-hil/rig.schema.json", Format::Rig), (".mqtt-hil/scenario.schema.json", Format::Scenario)];

pub fn main(args: Args) -> Result<Exit, Error> {
    for (name, text) in STARTERS {
        let path = args.folder.join(name);
        if path.symlink_metadata().is_ok() {
            anstream::println!("kept  {}, which was already there", path.display());
        } else {
            write(&path, text)?;
        }
    }
    for (name, format) in SCHEMAS {
        write(&args.folder.join(name), &format.schema())?;
    }
    let quoted = |name| shell_words::quote(&args.folder.join(name).to_string_lossy()).into_owned();
    anstream::println!("\nTry it: mqtt-hil run --rig {} {}", quoted("rig.yaml"), quoted("scenarios"));
    Ok(Exit::Passed)
}

fn write(path: &Path, text: &str) -> Result<(), InputError> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))?;
    anstream::println!("wrote {}", path.display());
    Ok(())
}
