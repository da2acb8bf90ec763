//! The arguments of `mqtt-hil check`.

use std::path::PathBuf;

use super::output::OutputArgs;
use crate::app::check::{self, Options, Source};
use crate::error::{Error, Exit};
use crate::spec::Role;

#[derive(clap::Args)]
pub struct Args {
    /// A pcap or pcapng file, gzipped or not; `-` is standard input
    capture: PathBuf,
    /// Take all traffic to this port for MQTT. A connection that opens with CONNECT is found on any port
    #[arg(long = "port", value_name = "PORT", default_value = "1883", value_delimiter = ',')]
    ports: Vec<u16>,
    /// TLS secrets, as SSLKEYLOGFILE has them. Those inside a pcapng file are used by themselves
    #[arg(long = "keylog", value_name = "FILE")]
    keylogs: Vec<PathBuf>,
    /// Print each packet
    #[arg(long)]
    packets: bool,
    /// Print the connection with this number as scenarios that play it again, and write no report
    #[arg(long, value_name = "NUMBER", conflicts_with = "packets")]
    scenario: Option<usize>,
    /// The side that the scenario plays [default: one scenario for each]
    #[arg(long, value_name = "SIDE", value_enum, requires = "scenario")]
    play: Option<Played>,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Played {
    /// To judge a broker
    Client,
    /// To judge a device
    Broker,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let source = Source { capture: args.capture, ports: args.ports, keylogs: args.keylogs };
    if let Some(connection) = args.scenario {
        let subjects = match args.play {
            Some(Played::Client) => &[Role::Broker][..],
            Some(Played::Broker) => &[Role::Device],
            None => &[Role::Broker, Role::Device],
        };
        return check::print_scenario(&source, connection, subjects);
    }
    check::execute(Options {
        source,
        packets: args.packets,
        output: args.output.into(),
        command: super::arguments(),
    })
}
