//! The tokio shell: carries bytes between sockets and the core, and tells the core the time.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::time::{sleep, sleep_until, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::connection::{CONNECT_TIMEOUT, ConnectionId};
use super::core::{Core, Transmit};
use super::options::Options;
use crate::link::memory::{self, MemoryDialler};
use crate::link::{self, Acceptor, Transport};

/// How long a closed connection has to take its last bytes. Dropping it sooner could turn them into a reset.
const LINGER: Duration = Duration::from_secs(5);

/// The pause after a failed accept, which mostly means that no file descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

/// A running reference broker. It stops when dropped.
pub struct Broker {
    shared: Arc<Shared>,
    address: SocketAddr,
    _stop: DropGuard,
}

struct Shared {
    state: Mutex<State>,
    earlier_deadline: Notify,
    stop: CancellationToken,
}

struct State {
    core: Core,
    signals: HashMap<ConnectionId, Arc<Signals>>,
    /// When the clock task will next wake by itself.
    alarm: Option<Instant>,
}

#[derive(Default)]
struct Signals {
    output: Notify,
    closed: Notify,
}

impl Broker {
    /// Serves plain TCP on a free loopback port.
    pub async fn start(options: Options) -> io::Result<Self> {
        Self::start_on(options, (Ipv4Addr::LOCALHOST, 0).into())
    }

    /// Needs a tokio runtime, as `listen` does.
    pub fn start_on(options: Options, address: SocketAddr) -> io::Result<Self> {
        let mut broker = Self::without_listener(options);
        broker.address = broker.listen(address, Acceptor::default())?;
        Ok(broker)
    }

    pub fn without_listener(options: Options) -> Self {
        let state = State { core: Core::new(options, now()), signals: HashMap::new(), alarm: None };
        let stop = CancellationToken::new();
        let shared =
            Arc::new(Shared { state: state.into(), earlier_deadline: Notify::new(), stop: stop.clone() });
        shared.spawn(shared.clone().keep_time());
        Self { shared, address: (Ipv4Addr::LOCALHOST, 0).into(), _stop: stop.drop_guard() }
    }

    /// Where it serves plain TCP.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Adds a listener, for TLS or WebSocket, and gives its address.
    pub fn listen(&self, address: SocketAddr, acceptor: Acceptor) -> io::Result<SocketAddr> {
        let listener = link::bind(address)?;
        let address = listener.local_addr()?;
        self.shared.spawn(self.shared.clone().accept(listener, acceptor));
        Ok(address)
    }

    /// Adds a listener with no socket, and gives the way to it.
    pub fn listen_in_memory(&self, websocket: bool) -> MemoryDialler {
        let ((dialler, mut listener), shared) = (memory::pair(websocket), self.shared.clone());
        self.shared.spawn(async move {
            while let Some(opening) = listener.accept().await {
                shared.spawn(shared.clone().serve(Box::pin(opening)));
            }
        });
        dialler
    }
}

/// By the runtime's clock, which a test can pause.
fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

impl Shared {
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task));
    }

    /// Works on the core, then wakes each task for which that left something to do.
    fn with<T>(&self, work: impl FnOnce(&mut State, Instant) -> T) -> T {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = work(state, now());
        while let Some(id) = state.core.poll_ready() {
            let Some(signals) = state.signals.get(&id) else { continue };
            signals.output.notify_one();
            if state.core.is_closed(id) {
                signals.closed.notify_one();
            }
        }
        if let Some(next) =
            state.core.poll_timeout().filter(|&next| state.alarm.is_none_or(|alarm| next < alarm))
        {
            state.alarm = Some(next);
            self.earlier_deadline.notify_one();
        }
        outcome
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            let alarm = self.with(|state, now| {
                state.core.handle_timeout(now);
                state.alarm = state.core.poll_timeout();
                state.alarm
            });
            match alarm {
                None => self.earlier_deadline.notified().await,
                Some(alarm) => tokio::select! {
                biased;
                                    () = self.earlier_deadline.notified() => {}
                                    () = sleep_until(alarm.into()) => {}
                                },
            }
        }
    }

    async fn accept(self: Arc<Self>, listener: TcpListener, acceptor: Acceptor) {
        loop {
            match listener.accept().await {
                Ok((tcp, _)) => self.spawn(self.clone().serve(Box::pin(acceptor.clone().accept(tcp)))),
                Err(_) => sleep(ACCEPT_PAUSE).await,
            }
        }
    }

    /// The handshake is boxed, so that a connection does not carry its state for life.
    async fn serve(self: Arc<Self>, opening: BoxFuture<'static, io::Result<Transport>>) {
        let Ok(Ok(transport)) = timeout(CONNECT_TIMEOUT, opening).await else {
            return;
        };
        let signals = Arc::new(Signals::default());
        let id = self.with(|state, now| {
            let id = state.core.handle_open(now);
            state.signals.insert(id, signals.clone());
            id
        });
        let (reader, writer) = tokio::io::split(transport.stream);
        // A failed write does not stop the reading: a DISCONNECT may still be among the unread bytes.
        let exchange =
            async { tokio::join!(biased; self.read(id, reader), self.write(id, writer, &signals.output)) };
        let linger = async {
            signals.closed.notified().await;
            sleep(LINGER).await;
        };
        tokio::select! {
        biased;
                    _ = exchange => {}
                    () = linger => {}
                }
        self.with(|state, now| {
            state.signals.remove(&id);
            state.core.handle_drop(now, id);
        });
    }

    async fn read(&self, id: ConnectionId, mut reader: impl AsyncRead + Unpin) {
        let mut buffer = Vec::with_capacity(16 << 10);
        while let Ok(1..) = reader.read_buf(&mut buffer).await {
            self.with(|state, now| state.core.handle_bytes(now, id, &buffer));
            buffer.clear();
        }
        self.with(|state, now| state.core.handle_end(now, id));
    }

    async fn write(
        &self,
        id: ConnectionId,
        mut writer: impl AsyncWrite + Unpin,
        output: &Notify,
    ) -> io::Result<()> {
        loop {
            match self.with(|state, now| state.core.poll_transmit(now, id)) {
                Transmit::Write(bytes) => {
                    writer.write_all(&bytes).await?;
                    writer.flush().await?;
                }
                Transmit::Wait => output.notified().await,
                Transmit::Close => return writer.shutdown().await,
            }
        }
    }
}
