//! The arguments of `mqtt-hil prove`.

use std::path::PathBuf;

use super::selection::Role;
use crate::app::prove::{self, Options};
use crate::app::variants;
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
    /// Try legal variants instead, on which no case may fail: the built-in ones, or those of this file or folder
    #[arg(long, value_name = "PATH", num_args = 0..=1, conflicts_with_all = ["defects", "defect", "statement"])]
    variants: Option<Vec<PathBuf>>,
    /// Only the variants of this name, in which * stands for anything; may be repeated
    #[arg(long, value_name = "NAME", requires = "variants")]
    variant: Vec<String>,
    /// Try each variant on every row of a scenario's matrix, not on a few
    #[arg(long, requires = "variants")]
    all_cases: bool,
    /// Only this role
    #[arg(long)]
    role: Option<Role>,
    /// Only this version: 3.1.1 or 5
    #[arg(long, value_name = "VERSION")]
    mqtt: Option<Version>,
    /// Also name the case that catches each defect; with --variants, count the cases of each
    #[arg(short, long)]
    verbose: bool,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    if let Some(variants) = args.variants {
        return variants::execute(variants::Options {
            scenarios: args.scenarios,
            variants,
            variant: args.variant,
            role: args.role.map(Into::into),
            mqtt: args.mqtt,
            all_cases: args.all_cases,
            verbose: args.verbose,
        });
    }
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
