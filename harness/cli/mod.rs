//! The command line: one module for each subcommand.

mod broker;
mod camera;
mod completions;
mod diff;
mod doctor;
mod init;
mod merge;
mod report;
mod schema;
mod snapshots;
mod waive;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Error, Exit, RigError};

/// Judges MQTT brokers and device firmware against MQTT 3.1.1 and 5.0, statement by statement.
#[derive(Parser)]
#[command(name = "mqtt-hil", version, after_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 nothing failed; 1 a case failed, was inconclusive or flaky, or a snapshot \
    or requirement was not met; 2 bad arguments or input files, or no case judged; 3 a rig fault.";

#[derive(Subcommand)]
enum Command {
    /// Run the reference broker alone
    Broker(broker::Args),
    /// Run the virtual camera as a process, with its console on standard input and output
    Camera(camera::Args),
    /// Compare two runs: what newly fails, was fixed, is no longer tested, or changed on the wire
    Diff(diff::Args),
    /// Join the shards of a run
    Merge(merge::Args),
    /// Write a run's outputs again, combine runs, or show them side by side
    Report(report::Args),
    /// Show, accept or reject changed snapshots
    Snapshots(snapshots::Args),
    /// Write waivers for the failures of a run
    Waive(waive::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Schema(schema::Args),
    Completions(completions::Args),
}

fn dispatch(command: Command) -> Result<Exit, Error> {
    match command {
        Command::Broker(args) => broker::main(args),
        Command::Camera(args) => camera::main(args),
        Command::Diff(args) => diff::main(args),
        Command::Merge(args) => merge::main(args),
        Command::Report(args) => report::main(args),
        Command::Snapshots(args) => snapshots::main(args),
        Command::Waive(args) => waive::main(args),
        Command::Init(args) => init::main(args),
        Command::Doctor(args) => doctor::main(args),
        Command::Schema(args) => schema::main(args),
        Command::Completions(args) => completions::main(args),
    }
}

pub fn main() -> ExitCode {
    let exit = dispatch(Cli::parse().command).unwrap_or_else(|error| {
        let red = anstyle::AnsiColor::Red.on_default().bold();
        anstream::eprintln!("{red}error{red:#}: {error}");
        error.exit()
    });
    ExitCode::from(exit as u8)
}

/// Runs a subcommand's asynchronous part.
pub fn block_on<T>(future: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|error| RigError::new(format!("cannot start the runtime: {error}")))?;
    let outcome = runtime.block_on(future);
    // A blocking read of a port that has gone must not hold up the exit.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    outcome
}
