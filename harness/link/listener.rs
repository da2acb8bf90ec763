//! Where devices dial in. Each connection is matched to its board; strangers are turned away and logged.

use std::collections::HashSet;
use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;
use wildmatch::WildMatch;

use super::socket::{NARROW_BACKLOG, bind_narrow, narrow_socket};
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
    /// None while the port is shut.
    socket: Mutex<Option<TcpListener>>,
    reopened: Notify,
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

/// A port that takes no connection, and stays ours. It opens again when this is dropped.
pub struct ShutPort<'a> {
    listener: &'a DeviceListener,
    socket: Socket,
    /// Our own calls, which fill the queue so that the host drops any other.
    fillers: Vec<Socket>,
}

impl Drop for ShutPort<'_> {
    fn drop(&mut self) {
        self.fillers.clear();
        while self.socket.accept().is_ok() {}
        let reopened = self.socket.listen(NARROW_BACKLOG);
        let reopened = reopened.and_then(|()| TcpListener::from_std(self.socket.try_clone()?.into()));
        let DeviceListener { shared, address, .. } = self.listener;
        match reopened {
            Ok(socket) => shared.set_socket(Some(socket)),
            Err(error) => {
                shared.events.send(RunEvent::Note(format!("cannot listen on {address} again: {error}")))
            }
        }
    }
}

/// By a reset.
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
        let shared = Arc::new(Shared {
            socket: Some(listener).into(),
            reopened: Notify::new(),
            routes: Mutex::default(),
            strangers: Mutex::default(),
            events,
        });
        Ok(Self {
            address,
            shared: shared.clone(),
            _task: AbortOnDropHandle::new(tokio::spawn(shared.keep())),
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

    /// Whether several boards dial it.
    pub fn is_shared(&self) -> bool {
        let routes = self.shared.routes.lock().unwrap_or_else(PoisonError::into_inner);
        routes.iter().filter(|(_, sender)| !sender.is_closed()).count() > 1
    }

    /// Nothing listens, so the host refuses each call before any handshake.
    pub fn close_port(&self) -> Result<ShutPort<'_>, RigError> {
        self.shared.set_socket(None);
        let mut bound = narrow_socket(self.address);
        // A process that is just being started holds a copy of the old socket for a moment.
        for _ in 0..100 {
            if bound.is_err() {
                std::thread::sleep(Duration::from_millis(5));
                bound = narrow_socket(self.address);
            }
        }
        Ok(ShutPort {
            listener: self,
            socket: bound.map_err(|error| self.cannot_shut(error))?,
            fillers: Vec::new(),
        })
    }

    /// No call is answered at all, as behind a firewall that drops it.
    pub fn ignore_calls(&self) -> Result<ShutPort<'_>, RigError> {
        let mut port = self.close_port()?;
        let own = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        let own = SocketAddr::new(own, self.address.port());
        let call = |_| {
            let filler = Socket::new(Domain::for_address(own), Type::STREAM, None)?;
            filler.set_nonblocking(true)?;
            match filler.connect(&own.into()) {
                Err(error) if !crate::os::is_connecting(&error) => Err(error),
                _ => Ok(filler),
            }
        };
        // A queue of one has room for two on Linux.
        let filled = port.socket.listen(1).and_then(|()| (0..2).map(call).collect());
        port.fillers = filled.map_err(|error| self.cannot_shut(error))?;
        Ok(port)
    }

    fn cannot_shut(&self, error: io::Error) -> RigError {
        RigError::new(format!("cannot hold {} while it takes no connections: {error}", self.address))
    }
}

impl Shared {
    fn set_socket(&self, socket: Option<TcpListener>) {
        *self.socket.lock().unwrap_or_else(PoisonError::into_inner) = socket;
        self.reopened.notify_one();
    }

    async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        loop {
            let caller = poll_fn(|context| {
                let socket = self.socket.lock().unwrap_or_else(PoisonError::into_inner);
                socket.as_ref().map_or(Poll::Pending, |socket| socket.poll_accept(context))
            });
            tokio::select! {
                caller = caller => return caller,
                () = self.reopened.notified() => {}
            }
        }
    }

    async fn keep(self: Arc<Self>) {
        let unidentified = Arc::new(Semaphore::new(MAX_UNIDENTIFIED));
        loop {
            let Ok((tcp, from)) = self.accept().await else {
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

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;

    use super::*;

    #[tokio::test]
    async fn a_shut_port_completes_no_handshake_and_then_hands_over_only_later_callers() {
        let listener = DeviceListener::open((Ipv4Addr::LOCALHOST, 0).into(), Events::default()).unwrap();
        let mut callers = listener.route(DeviceSignature::default());
        let dial = || std::net::TcpStream::connect_timeout(&listener.address, Duration::from_millis(100));
        for expected in [ErrorKind::ConnectionRefused, ErrorKind::TimedOut] {
            let shut =
                if expected == ErrorKind::TimedOut { listener.ignore_calls() } else { listener.close_port() };
            assert_eq!(dial().unwrap_err().kind(), expected);
            drop(shut);
            let later = TcpStream::connect(listener.address).await.unwrap();
            assert_eq!(callers.recv().await.unwrap().peer_addr().unwrap(), later.local_addr().unwrap());
        }
    }
}
