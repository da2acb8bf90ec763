//! The arguments of `mqtt-hil prove`.

use std::path::PathBuf;

use super::selection::Role;
use crate::app::prove::{self, Options};
use crate::error::{Error, Exit};
use crate::wire::Version;

#[derive(clap::Args)]
pub struct Args {
    /// Take the scenarios from this file or folder, not from the built-in suite; may be repeated
    #[arg(long, value_name = "PATH")]
    scenarios: Vec<PathBuf>,
    /// Take the defects from this file or folder, not the built-in ones; may be repeated
    #[arg(long, value_name = "PATH")]
    defects: Vec<PathBuf>,
    /// Only the defects of this name, in which * stands for anything; may be repeated
    #[arg(long, value_name = "NAME")]
    defect: Vec<String>,
    /// Only the defects that fail this statement, such as MQTT-3.3.1-1 or 'MQTT-3.3.*'; may be repeated
    #[arg(long, value_name = "ID")]
    statement: Vec<String>,
    /// Only this role
    #[arg(long)]
    role: Option<Role>,
    /// Only this version: 3.1.1 or 5
    #[arg(long, value_name = "VERSION")]
    mqtt: Option<Version>,
    /// Also name the case that catches each defect
    #[arg(short, long)]
    verbose: bool,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    prove::execute(Options {
        scenarios: args.scenarios,
        defects: args.defects,
        defect: args.defect,
        statement: args.statement,
        role: args.role.map(Into::into),
        mqtt: args.mqtt,
        verbose: args.verbose,
    })
}
