//! The arguments of `mqtt-hil decode`.

use crate::app::decode::{self, Options};
use crate::error::{Error, Exit};
use crate::wire::Version;

#[derive(clap::Args)]
pub struct Args {
    /// Hex in any common form, or a file of hex or of raw bytes [default: standard input]
    #[arg(value_name = "HEX|FILE")]
    input: Vec<String>,
    /// The version of packets that follow no CONNECT [default: 3.1.1, unless only 5 fits]
    #[arg(long, value_name = "VERSION")]
    mqtt: Option<Version>,
    /// Print the fields as `encode` and a scenario's `send` take them
    #[arg(long)]
    yaml: bool,
    /// Leave passwords readable
    #[arg(long)]
    show_secrets: bool,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    decode::execute(Options {
        input: args.input,
        mqtt: args.mqtt,
        yaml: args.yaml,
        show_secrets: args.show_secrets,
    })
}
