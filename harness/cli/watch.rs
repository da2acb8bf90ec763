//! The arguments of `mqtt-hil watch`.

use std::path::PathBuf;
use std::time::Duration;

use super::output::OutputArgs;
use crate::app::watch::{self, Entrance, Options};
use crate::error::{Error, Exit};
use crate::link::credentials::ServerTls;

#[derive(clap::Args)]
pub struct Args {
    /// Where clients connect; the scheme is mqtt://, mqtts://, ws:// or wss://
    #[arg(long, value_name = "[SCHEME://]ADDR[:PORT]", default_value = "127.0.0.1:1883")]
    listen: Entrance,
    /// The certificate chain to show clients
    #[arg(long, value_name = "FILE", requires = "listen_key", group = "identity")]
    listen_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "listen_cert")]
    listen_key: Option<PathBuf>,
    /// Make a certificate instead, and write that of its CA to this file, for clients to trust
    #[arg(long, value_name = "FILE", group = "identity")]
    make_ca: Option<PathBuf>,
    /// The host name that clients expect in it, beside the address
    #[arg(long, value_name = "NAME", requires = "make_ca", default_value = "localhost")]
    server_name: String,
    /// Demand a certificate of each client, from this CA
    #[arg(long, value_name = "FILE", requires = "identity")]
    client_ca: Option<PathBuf>,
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
        listen_tls: ServerTls {
            server_name: Some(args.server_name),
            generate: args.make_ca,
            cert: args.listen_cert,
            key: args.listen_key,
            client_ca: args.client_ca,
            ..ServerTls::default()
        },
        broker: args.broker,
        ca: args.ca,
        cert: args.cert,
        key: args.key,
        time_limit: args.time_limit,
        output: args.output.into(),
        command: super::arguments(),
    })
}
