//! `mqtt-hil watch`: a tap in front of a broker, which prints and judges any client's traffic as it passes.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::recorder::OutputOptions;
use super::runtime::{block_on, interruption};
use super::traffic_recorder::TrafficRecorder;
use super::traffic_view::TrafficView;
use crate::analysis::redact::without_tokens;
use crate::broker::{self, Broker};
use crate::capture::{Observation, Tap};
use crate::error::{Error, Exit, InputError, RigError};
use crate::link::credentials::{Credentials, ServerTls, TlsProfile};
use crate::link::relay::{self, Action, Event, Filter, Relay};
use crate::link::tls::ClientFiles;
use crate::link::{Acceptor, Endpoint};
use crate::model::text::printable;
use crate::report::terminal;
use crate::rig::Listen;
use crate::spec::Role;
use crate::wire::Side;

const REACH_WITHIN: Duration = Duration::from_secs(10);

/// A scheme, whether it has TLS, whether it has WebSocket, and its usual port.
type Scheme = (&'static str, bool, bool, u16);
const SCHEMES: [Scheme; 4] = [
    ("mqtt", false, false, 1883),
    ("mqtts", true, false, 8883),
    ("ws", false, true, 8080),
    ("wss", true, true, 8081),
];

/// `[SCHEME://]ADDR[:PORT]`.
#[derive(Clone)]
pub struct Entrance {
    scheme: Scheme,
    address: SocketAddr,
}

impl FromStr for Entrance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, rest) = text.split_once("://").unwrap_or(("mqtt", text));
        let scheme = SCHEMES.into_iter().find(|scheme| scheme.0 == name);
        let scheme = scheme.ok_or("the scheme is mqtt://, mqtts://, ws:// or wss://")?;
        // A WebSocket client may ask for any path.
        let Listen { ip, port } = rest.split('/').next().unwrap_or_default().parse()?;
        Ok(Self { scheme, address: SocketAddr::new(ip, port.unwrap_or(scheme.3)) })
    }
}

impl Entrance {
    fn acceptor(&self, tls: &ServerTls) -> Result<Acceptor, InputError> {
        let (_, has_tls, has_websocket, _) = self.scheme;
        let plain = match (has_tls, tls.cert.is_some() || tls.generate.is_some()) {
            (true, true) => {
                Credentials::of_rig(tls, TlsProfile::default(), &self.address.ip().to_string())?.usual()
            }
            (false, false) => Acceptor::default(),
            (true, false) => {
                return Err(InputError::new("listening on TLS needs a certificate")
                    .help("give --listen-cert and --listen-key, or have one made with --make-ca ca.pem"));
            }
            (false, true) => {
                return Err(InputError::new("a certificate was given, but --listen does not use TLS")
                    .help("write --listen mqtts://ADDR or wss://ADDR"));
            }
        };
        Ok(Acceptor { websocket: has_websocket.then(Default::default), ..plain })
    }
}

pub struct Options {
    pub listen: Entrance,
    pub listen_tls: ServerTls,
    pub broker: Option<String>,
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub time_limit: Option<Duration>,
    pub output: OutputOptions,
    /// The command line, for the report.
    pub command: Vec<String>,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    block_on(watch(options))
}

async fn watch(options: Options) -> Result<Exit, Error> {
    let Options { listen, listen_tls, broker, ca, cert, key, time_limit, output, command } = options;
    let (acceptor, scheme, listen) = (listen.acceptor(&listen_tls)?, listen.scheme.0, listen.address);
    let (upstream, reference) = match broker {
        Some(url) => (reach(&url, &ClientFiles { ca, cert, key }).await?, None),
        None => {
            let started = Broker::start(broker::Options::default()).await;
            let broker = started
                .map_err(|error| RigError::new(format!("cannot start the reference broker: {error}")))?;
            (Endpoint::tcp(broker.address()), Some(broker))
        }
    };
    let name = if reference.is_some() { "the reference broker" } else { upstream.url() };
    let name = without_tokens(name);
    let interrupted = interruption()?;

    // The relay hands a client's first packet to its filter only once the lock is free again.
    let shared = Arc::new(Mutex::new(None));
    let relay = {
        let mut slot = shared.lock().expect("nobody else has it yet");
        let filter = Box::new(Shared(shared.clone()));
        let relay = Relay::accepting(listen, acceptor.clone(), upstream, filter).map_err(|error| {
            RigError::new(format!("cannot listen on {listen}: {error}"))
                .cure("choose another port with --listen ADDR:PORT")
        })?;
        let recorder = TrafficRecorder::new(
            &output,
            command,
            [name.clone(), format!("{scheme}://{}", relay.address())],
            Some(Role::Device),
        )?;
        *slot = Some(Watcher {
            tap: Tap::new(&name, acceptor.transport(), Some(recorder.inspectors())),
            view: recorder.view(!output.quiet),
            recorder,
        });
        relay
    };
    terminal::print(&format!(
        "Watching {scheme}://{} in front of {name}. Ctrl-C ends it.\n",
        relay.address()
    ));
    let _ = tokio::time::timeout(time_limit.unwrap_or(Duration::MAX), interrupted).await;

    let watcher = shared.lock().unwrap_or_else(PoisonError::into_inner).take();
    drop(relay);
    let Watcher { tap, mut recorder, .. } = watcher.expect("it was put there above");
    let (cases, extent) = tap.finish();
    cases.into_iter().for_each(|case| recorder.case(case));
    recorder.finish(extent, "No client connected.")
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
    view: TrafficView,
    recorder: TrafficRecorder,
}

struct Shared(Arc<Mutex<Option<Watcher>>>);

impl Filter for Shared {
    fn on(&mut self, connection: usize, event: Event, out: &mut Vec<Action>) {
        if let Some(Watcher { tap, view, recorder }) =
            &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)
        {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let viewer =
                &mut |connection, at, observation: Observation| view.take(connection, at, observation);
            tap.take(connection, now, &event, viewer).into_iter().for_each(|case| recorder.case(case));
        }
        out.extend(relay::forward(connection, event));
    }

    fn failed(&mut self, side: Side, error: &std::io::Error) {
        let what =
            if side == Side::Client { "A client's handshake failed" } else { "The broker was not reached" };
        if let Some(watcher) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            watcher.recorder.note(format!("{what}: {}.", printable(&error.to_string())));
        }
    }

    fn text_frame(&mut self, connection: usize, from: Side) {
        if let Some(watcher) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            watcher.tap.text_frame(connection, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), from);
        }
    }
}
