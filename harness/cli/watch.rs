//! `mqtt-hil watch`: a tap in front of a broker, which prints and judges any client's traffic as it passes.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::observed::Observed;
use crate::broker::{Broker, Options};
use crate::capture::{LiveView, Sighting, Tap};
use crate::error::{Error, Exit, InputError, RigError};
use crate::link::Endpoint;
use crate::link::relay::{self, Action, Event, Filter, Relay};
use crate::link::tls::ClientFiles;
use crate::report::{OutputArgs, terminal};
use crate::rig::Listen;
use crate::spec::Role;

const REACH_WITHIN: Duration = Duration::from_secs(10);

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
    super::block_on(watch(args))
}

async fn watch(Args { listen, broker, ca, cert, key, time_limit, output }: Args) -> Result<Exit, Error> {
    let (upstream, reference) = match broker {
        Some(url) => (reach(&url, &ClientFiles { ca, cert, key }).await?, None),
        None => {
            let started = Broker::start(Options::default()).await;
            let broker = started
                .map_err(|error| RigError::new(format!("cannot start the reference broker: {error}")))?;
            (Endpoint::tcp(broker.address()), Some(broker))
        }
    };
    let name = if reference.is_some() { "the reference broker" } else { upstream.url() }.to_owned();
    let interrupted = super::interruption()?;

    // The relay hands a client's first packet to its filter only once the lock is free again.
    let shared = Arc::new(Mutex::new(None));
    let relay = {
        let mut slot = shared.lock().expect("nobody else has it yet");
        let listen = SocketAddr::new(listen.ip, listen.port.unwrap_or(1883));
        let relay = Relay::start(listen, upstream, Box::new(Shared(shared.clone()))).map_err(|error| {
            RigError::new(format!("cannot listen on {listen}: {error}"))
                .cure("choose another port with --listen ADDR:PORT")
        })?;
        let observed = Observed::new(
            &output,
            [name.clone(), format!("mqtt://{}", relay.address())],
            Some(Role::Device),
        )?;
        *slot =
            Some(Watcher { tap: Tap::new(&name), view: LiveView::default(), observed, quiet: output.quiet });
        relay
    };
    terminal::print(&format!("Watching mqtt://{} in front of {name}. Ctrl-C ends it.\n", relay.address()));
    let _ = tokio::time::timeout(time_limit.unwrap_or(Duration::MAX), interrupted).await;

    let watcher = shared.lock().unwrap_or_else(PoisonError::into_inner).take();
    drop(relay);
    let Watcher { tap, mut observed, .. } = watcher.expect("it was put there above");
    tap.finish().into_iter().for_each(|case| observed.case(case));
    observed.finish("No client connected.")
}

async fn reach(url: &str, files: &ClientFiles) -> Result<Endpoint, Error> {
    let (mut endpoint, user, password) = Endpoint::parse(url, files)?;
    if user.is_some() || password.is_some() {
        return Err(InputError::new("the tap changes no packet, so it cannot log in")
            .help("give the login to the client")
            .into());
    }
    // A whole handshake, so that a certificate that will not do is named now and not taken for the broker's close.
    let handshake = async {
        endpoint.pin().await?;
        endpoint.dial().await
    };
    match tokio::time::timeout(REACH_WITHIN, handshake).await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(_) => Ok(endpoint),
        Err(error) => Err(RigError::new(format!("cannot reach {}: {error}", endpoint.url())).into()),
    }
}

struct Watcher {
    tap: Tap,
    view: LiveView,
    observed: Observed,
    quiet: bool,
}

struct Shared(Arc<Mutex<Option<Watcher>>>);

impl Filter for Shared {
    fn on(&mut self, connection: usize, event: Event, out: &mut Vec<Action>) {
        if let Some(Watcher { tap, view, observed, quiet }) =
            &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)
        {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let viewer = &mut |connection, at, sighting: Sighting| {
                if !*quiet {
                    terminal::print(&view.lines(connection, at, sighting));
                }
            };
            tap.take(connection, now, &event, viewer).into_iter().for_each(|case| observed.case(case));
        }
        out.extend(relay::forward(connection, event));
    }
}
