//! `mqtt-hil snapshots`: reviews the `.snap.new` files that a run left.

use std::fs;
use std::path::PathBuf;

use crate::error::{Error, Exit, InputError};
use crate::report::outputs::cannot_write;
use crate::report::text::counted;
use crate::report::{snapshot, terminal};

#[derive(clap::Args)]
pub struct Args {
    action: Action,
    /// The folder that the run had as --snapshots
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Only the files whose path holds one of these
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Where the .snap.new files are, if not in DIR: a run in CI leaves them in OUT/snapshots
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    /// Print what would change
    Show,
    /// Make the new bytes the snapshots; refused when CI is set
    Accept,
    /// Delete the .snap.new files
    Reject,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    if args.action == Action::Accept {
        snapshot::refuse_in_ci()?;
    }
    let from = args.from.as_ref().unwrap_or(&args.folder);
    if !from.is_dir() {
        return Err(InputError::new(format!("{} is not a folder", from.display())).into());
    }
    let mut count = 0;
    for pending in snapshot::pending(from) {
        let name = pending.strip_prefix(from).unwrap_or(&pending).with_extension("");
        let is_named =
            |wanted: &String| name.to_string_lossy().replace("__", "/").contains(&wanted.replace("__", "/"));
        if !args.names.is_empty() && !args.names.iter().any(is_named) {
            continue;
        }
        let file = args.folder.join(name);
        match args.action {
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
    let state = match args.action {
        Action::Show => "to accept or reject",
        Action::Accept => "accepted",
        Action::Reject => "rejected",
    };
    terminal::print(&format!("{} {state}\n", counted(count, "snapshot")));
    Ok(Exit::Passed)
}
