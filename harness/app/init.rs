//! `mqtt-hil init`: a rig and a first scenario to start from.

use std::fs;
use std::path::Path;

use crate::error::{Error, Exit, InputError};
use crate::{rig, scenario};

const STARTERS: [(&str, &str); 2] =
    [("rig.yaml", include_str!("init/rig.yaml")), ("scenarios/first.yaml", include_str!("init/first.yaml"))];

pub fn execute(folder: &Path) -> Result<Exit, Error> {
    for (name, text) in STARTERS {
        let path = folder.join(name);
        if path.symlink_metadata().is_ok() {
            anstream::println!("kept  {}, which was already there", path.display());
        } else {
            write(&path, text)?;
        }
    }
    for (name, schema) in [("rig", rig::schema().to_value()), ("scenario", scenario::schema())] {
        write(&folder.join(format!(".mqtt-hil/{name}.schema.json")), &format!("{schema:#}\n"))?;
    }
    let quoted = |name| shell_words::quote(&folder.join(name).to_string_lossy()).into_owned();
    anstream::println!("\nTry it: mqtt-hil run --rig {} {}", quoted("rig.yaml"), quoted("scenarios"));
    Ok(Exit::Passed)
}

fn write(path: &Path, text: &str) -> Result<(), InputError> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))?;
    anstream::println!("wrote {}", path.display());
    Ok(())
}
