//! `mqtt-hil broker`: runs the reference broker alone.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use crate::broker::{Broker, Options};
use crate::error::{Error, Exit, InputError, RigError};
use crate::input::read_text;
use crate::input::yaml;
use crate::link::websocket::Quirks;
use crate::link::{Acceptor, tls};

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

pub fn main(args: Args) -> Result<Exit, Error> {
    let options = args.options.as_deref().map(read_options).transpose()?.unwrap_or_default();
    let client_ca = args.client_ca.as_deref().map(tls::read_certificates).transpose()?;
    let identity = args.cert.zip(args.key).map(|(cert, key)| tls::Identity::read(&cert, &key)).transpose()?;
    let tls = identity.map(|identity| tls::server(&identity, client_ca.as_deref(), None)).transpose()?;
    if tls.is_some() && args.tls.or(args.tls_websocket).is_none() {
        return Err(InputError::new("a certificate was given, but no listener uses it")
            .help("add --tls 8883")
            .into());
    }
    let websocket = Some(Quirks::default());
    let listeners = [
        ("ws", args.websocket, Acceptor { websocket, ..Acceptor::default() }),
        ("mqtts", args.tls, Acceptor { tls: tls.clone(), ..Acceptor::default() }),
        ("wss", args.tls_websocket, Acceptor { tls, websocket, ..Acceptor::default() }),
    ];
    let cannot_listen = |address: SocketAddr| {
        move |error| {
            RigError::new(format!("cannot listen on {address}: {error}"))
                .cure("choose another port, or 0 for a free one")
        }
    };
    // Each client takes a file descriptor, and the usual soft limit is 1,024.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    super::block_on(async {
        let interruption = super::interruption()?;
        let broker = Broker::start_on(options, args.listen).map_err(cannot_listen(args.listen))?;
        let mut urls = vec![format!("mqtt://{}", broker.address())];
        for (scheme, address, acceptor) in listeners {
            let Some(address) = address else { continue };
            urls.push(format!(
                "{scheme}://{}",
                broker.listen(address, acceptor).map_err(cannot_listen(address))?
            ));
        }
        println!("{}", urls.join("\n"));
        interruption.await;
        Ok(Exit::Passed)
    })
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.parse().map(|port| SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port));
    on_loopback.or(text.parse()).map_err(|_| "write a port, or an IP address and a port as in 0.0.0.0:1883")
}

fn read_options(path: &Path) -> Result<Options, InputError> {
    yaml::deserialize(&path.display().to_string().into(), &read_text(path)?)
}
