//! `mqtt-hil completions`: a completion script for a shell.

use clap::CommandFactory;

use crate::error::{Error, Exit};

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example: mqtt-hil completions bash > ~/.local/share/bash-completion/completions/mqtt-hil"
)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "mqtt-hil", &mut script);
    anstream::print!("{}", String::from_utf8_lossy(&script));
    Ok(Exit::Passed)
}
