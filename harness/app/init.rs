//! `mqtt-hil init`: a rig and a first scenario to start from.

use std::fs;
use std::path::Path;

use crate::error::{Error, Exit, InputError};
use crate::model::Mode;
use crate::{rig, scenario};

pub fn execute(folder: &Path, mode: Mode) -> Result<Exit, Error> {
    let texts = match mode {
        Mode::Agent => [include_str!("init/rig.yaml"), include_str!("init/first.yaml")],
        Mode::Release => [include_str!("init/release-rig.yaml"), include_str!("init/release-first.yaml")],
    };
    for (name, text) in ["rig.yaml", "scenarios/first.yaml"].into_iter().zip(texts) {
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
    match mode {
        Mode::Agent => anstream::println!(
            "This rig is for firmware with an agent. For the image that ships, in release mode, run \
             `mqtt-hil init --release` in a new folder."
        ),
        Mode::Release => {
            anstream::println!("The comments in {} lead on to a release gate.", quoted("rig.yaml"))
        }
    }
    Ok(Exit::Passed)
}

fn write(path: &Path, text: &str) -> Result<(), InputError> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))?;
    anstream::println!("wrote {}", path.display());
    Ok(())
}
