//! The arguments of `mqtt-hil broker`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use crate::app::broker::{self, Options};
use crate::error::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve plain TCP; a port alone is on loopback, and port 0 is a free one
    #[arg(long, value_name = "[ADDR:]PORT", default_value = "1883", value_parser = address)]
    listen: SocketAddr,
    /// A YAML file of logins, features and limits
    #[arg(long, value_name = "FILE")]
    options: Option<PathBuf>,
    /// Also serve ws://
    #[arg(long, value_name = "[ADDR:]PORT", value_parser = address)]
    websocket: Option<SocketAddr>,
    /// Also serve mqtts://
    #[arg(long, value_name = "[ADDR:]PORT", value_parser = address, requires = "cert")]
    tls: Option<SocketAddr>,
    /// Also serve wss://
    #[arg(long, value_name = "[ADDR:]PORT", value_parser = address, requires = "cert")]
    tls_websocket: Option<SocketAddr>,
    /// The broker's certificate chain, in PEM form
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Demand a client certificate from this CA on the TLS listeners
    #[arg(long, value_name = "FILE", requires = "cert")]
    client_ca: Option<PathBuf>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.parse().map(|port| SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port));
    on_loopback.or(text.parse()).map_err(|_| "write a port, or an IP address and a port as in 0.0.0.0:1883")
}

pub fn main(args: Args) -> Result<Exit, Error> {
    broker::execute(Options {
        listen: args.listen,
        options: args.options,
        websocket: args.websocket,
        tls: args.tls,
        tls_websocket: args.tls_websocket,
        cert: args.cert,
        key: args.key,
        client_ca: args.client_ca,
    })
}
