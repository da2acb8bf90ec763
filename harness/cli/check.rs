//! The arguments of `mqtt-hil check`.

use std::path::PathBuf;

use super::output::OutputArgs;
use crate::app::check::{self, Options};
use crate::error::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// A pcap or pcapng file; `-` is standard input
    capture: PathBuf,
    /// Take all traffic to this port for MQTT. A connection that opens with CONNECT is found on any port
    #[arg(long = "port", value_name = "PORT", default_value = "1883", value_delimiter = ',')]
    ports: Vec<u16>,
    /// Print each packet
    #[arg(long)]
    packets: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    check::execute(Options {
        capture: args.capture,
        ports: args.ports,
        packets: args.packets,
        output: args.output.into(),
        command: super::arguments(),
    })
}
