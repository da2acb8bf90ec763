//! `mqtt-hil broker`: runs the reference broker alone.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use super::runtime::{block_on, interruption};
use crate::broker::{self, Broker};
use crate::error::{Error, Exit, InputError, RigError};
use crate::input::{read_text, yaml};
use crate::link::websocket::Quirks;
use crate::link::{Acceptor, tls};

pub struct Options {
    pub listen: SocketAddr,
    pub options: Option<PathBuf>,
    pub websocket: Option<SocketAddr>,
    pub tls: Option<SocketAddr>,
    pub tls_websocket: Option<SocketAddr>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub client_ca: Option<PathBuf>,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let settings = options.options.as_deref().map(read_options).transpose()?.unwrap_or_default();
    let client_ca = options.client_ca.as_deref().map(tls::read_certificates).transpose()?;
    let identity =
        options.cert.zip(options.key).map(|(cert, key)| tls::Identity::read(&cert, &key)).transpose()?;
    let tls = identity.map(|identity| tls::server(&identity, client_ca.as_deref(), None)).transpose()?;
    if tls.is_some() && options.tls.or(options.tls_websocket).is_none() {
        return Err(InputError::new("a certificate was given, but no listener uses it")
            .help("add --tls 8883")
            .into());
    }
    let websocket = Some(Quirks::default());
    let listeners = [
        ("ws", options.websocket, Acceptor { websocket, ..Acceptor::default() }),
        ("mqtts", options.tls, Acceptor { tls: tls.clone(), ..Acceptor::default() }),
        ("wss", options.tls_websocket, Acceptor { tls, websocket, ..Acceptor::default() }),
    ];
    let cannot_listen = |address: SocketAddr| {
        move |error| {
            RigError::new(format!("cannot listen on {address}: {error}"))
                .cure("choose another port, or 0 for a free one")
        }
    };
    // Each client takes a file descriptor, and the usual soft limit is 1,024.
    crate::os::raise_open_file_limit(u64::MAX);
    block_on(async {
        let interruption = interruption()?;
        let broker = Broker::start_on(settings, options.listen).map_err(cannot_listen(options.listen))?;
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

fn read_options(path: &Path) -> Result<broker::Options, InputError> {
    yaml::deserialize(&path.display().to_string().into(), &read_text(path)?)
}
