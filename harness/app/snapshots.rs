//! `mqtt-hil snapshots`: reviews the `.snap.new` files that a run left.

use std::fs;
use std::path::PathBuf;

use crate::error::{Error, Exit, InputError};
use crate::model::text::counted;
use crate::report::files::cannot_write;
use crate::report::{snapshot, terminal};

pub struct Options {
    pub action: Action,
    pub folder: PathBuf,
    pub names: Vec<String>,
    pub from: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Show,
    Accept,
    Reject,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    if options.action == Action::Accept {
        snapshot::refuse_in_ci()?;
    }
    let from = options.from.as_ref().unwrap_or(&options.folder);
    if !from.is_dir() {
        return Err(InputError::new(format!("{} is not a folder", from.display())).into());
    }
    let mut count = 0;
    for pending in snapshot::pending(from) {
        let name = pending.strip_prefix(from).unwrap_or(&pending).with_extension("");
        let is_named =
            |wanted: &String| name.to_string_lossy().replace("__", "/").contains(&wanted.replace("__", "/"));
        if !options.names.is_empty() && !options.names.iter().any(is_named) {
            continue;
        }
        let file = options.folder.join(name);
        match options.action {
            Action::Show => {
                let old = if file.exists() { snapshot::read(&file)? } else { String::new() };
                let new = snapshot::read(&pending)?;
                terminal::print(&(snapshot::difference(&file, &old, &new, usize::MAX) + "\n"));
            }
            Action::Accept => {
                let copied = fs::create_dir_all(file.parent().unwrap_or(&file))
                    .and_then(|()| fs::copy(&pending, &file));
                copied.and_then(|_| fs::remove_file(&pending)).map_err(|error| cannot_write(&file, error))?;
            }
            Action::Reject => fs::remove_file(&pending).map_err(|error| cannot_write(&pending, error))?,
        }
        count += 1;
    }
    let state = match options.action {
        Action::Show => "to accept or reject",
        Action::Accept => "accepted",
        Action::Reject => "rejected",
    };
    terminal::print(&format!("{} {state}\n", counted(count, "snapshot")));
    Ok(Exit::Passed)
}
