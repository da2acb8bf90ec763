//! The command line: for each subcommand its arguments, which it hands to `app` as plain options.

mod broker;
mod camera;
mod check;
mod completions;
mod decode;
mod diff;
mod doctor;
mod encode;
mod explore;
mod init;
mod learn;
mod list;
mod merge;
mod output;
mod prove;
mod report;
mod repro;
mod run;
mod schema;
mod selection;
mod snapshots;
mod waive;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::analysis::redact::without_tokens;
use crate::error::{Error, Exit};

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
    /// Run scenarios against a broker or a device, and report statement by statement
    Run(Box<run::Args>),
    /// Play random sessions against a broker or a device, and write each fault as a scenario
    Explore(Box<explore::Args>),
    /// List the cases that `run` would select
    List(list::Args),
    /// Run the reference broker alone
    Broker(broker::Args),
    /// Judge both sides of each MQTT connection in a pcap or pcapng file
    Check(check::Args),
    /// Stand between any client and a broker, and print and judge what passes
    Watch(Box<watch::Args>),
    /// Explain packets byte by byte, and name what is broken
    Decode(decode::Args),
    /// Build packets, valid or not, from their fields
    Encode(encode::Args),
    /// Run the virtual camera as a process, with its console on standard input and output
    Camera(camera::Args),
    /// Compare two runs: what newly fails, was fixed, is no longer tested, or changed on the wire
    Diff(diff::Args),
    /// Print the topics and payloads that a run shows, as an AsyncAPI contract
    Learn(learn::Args),
    /// Join the shards of a run
    Merge(merge::Args),
    /// Plant defects, and show that each check is able to fail
    Prove(prove::Args),
    /// Write a run's outputs again, combine runs, or show them side by side
    Report(report::Args),
    /// Print a Python script that shows a case's fault without mqtt-hil, or the case's scenario
    Repro(repro::Args),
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
        Command::Run(args) => run::main(*args),
        Command::Explore(args) => explore::main(*args),
        Command::List(args) => list::main(args),
        Command::Broker(args) => broker::main(args),
        Command::Watch(args) => watch::main(*args),
        Command::Check(args) => check::main(args),
        Command::Decode(args) => decode::main(args),
        Command::Encode(args) => encode::main(args),
        Command::Camera(args) => camera::main(args),
        Command::Diff(args) => diff::main(args),
        Command::Learn(args) => learn::main(args),
        Command::Merge(args) => merge::main(args),
        Command::Prove(args) => prove::main(args),
        Command::Report(args) => report::main(args),
        Command::Repro(args) => repro::main(args),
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
        anstream::eprintln!("{red}error{red:#}: {}", without_tokens(&error.to_string()));
        error.exit()
    });
    ExitCode::from(exit as u8)
}

/// The command line, as reports record it.
fn arguments() -> Vec<String> {
    std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect()
}
