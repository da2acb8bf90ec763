//! The arguments of `mqtt-hil watch`.

use std::path::PathBuf;
use std::time::Duration;

use super::output::OutputArgs;
use crate::app::watch::{self, Options};
use crate::error::{Error, Exit};
use crate::rig::Listen;

#[derive(clap::Args)]
pub struct Args {
    /// Where clients connect
    #[arg(long, value_name = "ADDR[:PORT]", default_value = "127.0.0.1:1883")]
    listen: Listen,
    /// The broker behind the tap: mqtt://, mqtts://, ws:// or wss:// [default: the reference broker]
    #[arg(long, value_name = "URL")]
    broker: Option<String>,
    /// The CA certificates to trust for the broker
    #[arg(long, value_name = "FILE", requires = "broker")]
    ca: Option<PathBuf>,
    /// A client certificate for the broker
    #[arg(long, value_name = "FILE", requires_all = ["broker", "key"])]
    cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    watch::execute(Options {
        listen: args.listen,
        broker: args.broker,
        ca: args.ca,
        cert: args.cert,
        key: args.key,
        time_limit: args.time_limit,
        output: args.output.into(),
        command: super::arguments(),
    })
}
