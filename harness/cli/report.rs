//! The arguments of `mqtt-hil report`.

use std::path::PathBuf;

use super::output::GateArgs;
use crate::app::report::{self, Options};
use crate::error::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The output folder of each run; a killed run's is rebuilt from its journal
    #[arg(required = true, value_name = "DIR")]
    runs: Vec<PathBuf>,
    /// Where the outputs go [default: the folder of a single run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Show different releases or products next to each other, instead of combining runs of one subject
    #[arg(long, requires = "out", conflicts_with_all = ["waivers", "require", "require_firmware", "baseline"])]
    side_by_side: bool,
    /// Show when each finding, statement and measurement changed, over releases given oldest first
    #[arg(long, requires = "out", conflicts_with_all = ["side_by_side", "customer", "waivers", "require", "require_firmware", "baseline"])]
    history: bool,
    /// Leave out consoles, payloads and waiver reasons
    #[arg(long, requires = "out", conflicts_with = "baseline")]
    customer: bool,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    report::execute(Options {
        runs: args.runs,
        out: args.out,
        side_by_side: args.side_by_side,
        history: args.history,
        customer: args.customer,
        gate: args.gate.into(),
    })
}
