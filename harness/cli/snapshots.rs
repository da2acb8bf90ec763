//! The arguments of `mqtt-hil snapshots`.

use std::path::PathBuf;

use crate::app::snapshots::{self, Options};
use crate::error::{Error, Exit};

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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Print what would change
    Show,
    /// Make the new bytes the snapshots; refused when CI is set
    Accept,
    /// Delete the .snap.new files
    Reject,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    snapshots::execute(Options {
        action: match args.action {
            Action::Show => snapshots::Action::Show,
            Action::Accept => snapshots::Action::Accept,
            Action::Reject => snapshots::Action::Reject,
        },
        folder: args.folder,
        names: args.names,
        from: args.from,
    })
}
