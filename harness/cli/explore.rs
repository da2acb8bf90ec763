//! `mqtt-hil explore`.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;

use super::run::{Subjects, factor, for_one_case};
use super::selection::Role;
use crate::app;
use crate::app::explore::Options;
use crate::app::recorder::OutputOptions;
use crate::app::request::{Invocation, Pacing, Request};
use crate::error::{Error, Exit};
use crate::wire::Version;

#[derive(clap::Args)]
pub struct Args {
    /// The same seed gives the same sessions [default: a new one, which is printed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Search for this long, such as 10m [default: 1m, unless --sessions is given]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    /// Play this many sessions on each subject
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    sessions: Option<u64>,
    /// One version only: 3.1.1 or 5 [default: each that the subject speaks]
    #[arg(long, value_name = "VERSION")]
    mqtt: Option<Version>,
    /// Of the two built-in subjects, only this one
    #[arg(long)]
    role: Option<Role>,
    /// Play at most this many sessions at once
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Multiply every wait and grace, for a slow link or host [default: the rig's, or 1]
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    time_scale: Option<f64>,
    /// Wait this long for a board that another run holds [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    lock_wait: Option<Duration>,
    /// Where found/, report.json and the other outputs go
    #[arg(long, value_name = "DIR", default_value = "mqtt-hil-out")]
    out: PathBuf,
    /// Known failures that do not count
    #[arg(long, value_name = "FILE")]
    waivers: Option<PathBuf>,
    /// Do not count what the run or search in this folder has found
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Print every fault in full
    #[arg(short, long)]
    verbose: bool,
    /// Print only the summary
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    /// Leave passwords and keys readable in the outputs
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    subjects: Subjects,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let Args {
        seed, time_limit, sessions, mqtt, role, jobs, time_scale, lock_wait, waivers, baseline, ..
    } = args;
    let Args { verbose, quiet, show_secrets, .. } = args;
    let mut request =
        Request::new(OutputOptions { verbose, quiet, show_secrets, ..OutputOptions::new(args.out) });
    (request.selection.mqtt, request.selection.role) = (mqtt, role.map(Into::into));
    request.subjects = args.subjects.into();
    request.pacing = Pacing { jobs, time_limit, time_scale, lock_wait, ..Pacing::default() };
    let arguments = super::arguments();
    let invocation = Invocation { for_one_case: for_one_case(&arguments), arguments };
    app::explore::execute(&request, &invocation, &Options { seed, sessions, waivers, baseline })
}
