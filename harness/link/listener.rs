//! Where devices dial in. Each connection is matched to its board; strangers are turned away and logged.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;
use wildmatch::WildMatch;

use super::bind_narrow;
use crate::error::RigError;
use crate::model::{Events, RunEvent};
use crate::wire::{self, Version, quoted};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const MAX_UNIDENTIFIED: usize = 64;
const MAX_LOGGED_STRANGERS: usize = 20;

/// What tells a board's connections from others. With neither, it takes whatever comes.
#[derive(Clone, Default)]
pub struct DeviceSignature {
    pub peer: Option<IpAddr>,
    pub client_id: Option<String>,
}

struct Shared {
    routes: Mutex<Vec<(DeviceSignature, mpsc::Sender<TcpStream>)>>,
    strangers: Mutex<HashSet<String>>,
    events: Events,
}

/// It stops listening when dropped.
pub struct DeviceListener {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

/// By a reset, which is what a port with no listener answers.
pub fn turn_away(tcp: TcpStream) {
    let _ = socket2::SockRef::from(&tcp).set_linger(Some(Duration::ZERO));
}

impl DeviceListener {
    pub fn open(address: SocketAddr, events: Events) -> Result<Self, RigError> {
        let cannot = |error| {
            let cure = "give --listen an address of this machine, and a port that nothing else (such as a broker) is using";
            RigError::new(format!("cannot listen on {address}: {error}")).cure(cure)
        };
        let listener = bind_narrow(address).map_err(cannot)?;
        let address = listener.local_addr().map_err(cannot)?;
        let shared = Arc::new(Shared { routes: Mutex::default(), strangers: Mutex::default(), events });
        Ok(Self {
            address,
            shared: shared.clone(),
            _task: AbortOnDropHandle::new(tokio::spawn(shared.keep(listener))),
        })
    }

    /// The connections that bear this sign, for as long as the receiver is kept.
    pub fn route(&self, signature: DeviceSignature) -> mpsc::Receiver<TcpStream> {
        let (sender, callers) = mpsc::channel(16);
        let mut routes = self.shared.routes.lock().unwrap_or_else(PoisonError::into_inner);
        routes.retain(|(_, sender)| !sender.is_closed());
        routes.push((signature, sender));
        callers
    }
}

impl Shared {
    async fn keep(self: Arc<Self>, listener: TcpListener) {
        let unidentified = Arc::new(Semaphore::new(MAX_UNIDENTIFIED));
        loop {
            let Ok((tcp, from)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            };
            let from = from.ip().to_canonical();
            let mut routes = self.routes.lock().unwrap_or_else(PoisonError::into_inner).clone();
            routes.retain(|(signature, sender)| {
                signature.peer.is_none_or(|peer| peer == from) && !sender.is_closed()
            });
            if routes.iter().all(|(signature, _)| signature.client_id.is_none()) {
                self.hand_over(tcp, routes.first().map(|(_, sender)| sender), format!("from {from}"));
            } else if let Ok(place) = unidentified.clone().try_acquire_owned() {
                let shared = self.clone();
                tokio::spawn(async move {
                    let client_id =
                        tokio::time::timeout(CONNECT_WITHIN, peek_client_id(&tcp)).await.ok().flatten();
                    let name = client_id.as_ref().map(|id| String::from_utf8_lossy(id));
                    let bears = |signature: &DeviceSignature| {
                        signature.client_id.as_ref().is_none_or(|own| {
                            name.as_ref().is_some_and(|name| WildMatch::new(own).matches(name))
                        })
                    };
                    let route =
                        routes.iter().find(|(signature, _)| bears(signature)).map(|(_, sender)| sender);
                    let who = client_id
                        .as_ref()
                        .map_or("no CONNECT".to_owned(), |id| format!("client id {}", quoted(id)));
                    shared.hand_over(tcp, route, format!("from {from}, with {who}"));
                    drop(place);
                });
            }
        }
    }

    fn hand_over(&self, tcp: TcpStream, route: Option<&mpsc::Sender<TcpStream>>, who: String) {
        match route {
            Some(sender) => sender.try_send(tcp).unwrap_or_else(|full| turn_away(full.into_inner())),
            None => {
                turn_away(tcp);
                let mut strangers = self.strangers.lock().unwrap_or_else(PoisonError::into_inner);
                if strangers.len() < MAX_LOGGED_STRANGERS && strangers.insert(who.clone()) {
                    self.events.send(RunEvent::Note(format!("ignored a stranger's connection {who}")));
                }
            }
        }
    }
}

/// Leaves the bytes unread, for the case to record.
async fn peek_client_id(tcp: &TcpStream) -> Option<Bytes> {
    let mut start = [0; 2048];
    loop {
        let length = tcp.peek(&mut start).await.ok().filter(|length| *length > 0)?;
        let connect = wire::decode(&Bytes::copy_from_slice(&start[..length]), Version::V311).packet;
        let whole = wire::header(&start[..length]).ok()?.is_some_and(|header| header.frame_size() <= length);
        match &connect.connect()?.client_id {
            None if !whole && length < start.len() => tokio::time::sleep(Duration::from_millis(5)).await,
            client_id => return client_id.clone(),
        }
    }
}
