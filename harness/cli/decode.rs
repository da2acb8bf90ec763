//! The arguments of `mqtt-hil decode`.

use crate::app::decode::{self, Options};
use crate::app::pasted::Notation;
use crate::error::{Error, Exit};
use crate::wire::Version;

#[derive(clap::Args)]
pub struct Args {
    /// Hex in any common form, or a file of hex or of raw bytes [default: standard input]
    #[arg(value_name = "HEX|FILE")]
    input: Vec<String>,
    /// The text is base64
    #[arg(long, group = "notation")]
    base64: bool,
    /// Numbers without 0x are decimal, as in [48, 7, 0]
    #[arg(long, group = "notation")]
    decimal: bool,
    /// Numbers without 0x are hex, in their order, even where another reading would make whole packets
    #[arg(long, group = "notation")]
    hex: bool,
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
    let flags =
        [(args.base64, Notation::Base64), (args.decimal, Notation::Decimal), (args.hex, Notation::Hex)];
    decode::execute(Options {
        notation: flags
            .into_iter()
            .find(|(given, _)| *given)
            .map_or(Notation::Untold, |(_, notation)| notation),
        input: args.input,
        mqtt: args.mqtt,
        yaml: args.yaml,
        show_secrets: args.show_secrets,
    })
}
