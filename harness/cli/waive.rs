//! The arguments of `mqtt-hil waive`.

use std::path::PathBuf;

use jiff::civil::Date;

use crate::app::waive::{self, Options};
use crate::error::{Error, Exit};
use crate::model::parse_day;

#[derive(clap::Args)]
pub struct Args {
    /// The output folder of the run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// Why these failures are accepted
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The last day on which the waivers hold
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = parse_day)]
    expires: Option<Date>,
    /// Add what this file does not cover yet to its end, instead of printing
    #[arg(long, value_name = "FILE")]
    waivers: Option<PathBuf>,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    waive::execute(Options {
        run: args.run,
        reason: args.reason,
        expires: args.expires,
        waivers: args.waivers,
    })
}
