//! The arguments of `mqtt-hil encode`.

use crate::app::encode::{self, Options};
use crate::error::{Error, Exit};
use crate::wire::Version;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mqtt-hil encode pingreq\n  mqtt-hil encode 'publish: {topic: a/b, payload: ok}'"
)]
pub struct Args {
    /// What a scenario's `send` takes, or the output of `decode --yaml`, or a file of either [default: standard input]
    #[arg(value_name = "YAML|FILE")]
    input: Vec<String>,
    /// [default: 3.1.1, unless a field needs 5]
    #[arg(long, value_name = "VERSION")]
    mqtt: Option<Version>,
    /// Write the bytes themselves instead of hex
    #[arg(long)]
    raw: bool,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    encode::execute(Options { input: args.input, mqtt: args.mqtt, raw: args.raw })
}
