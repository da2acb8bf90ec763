//! One connection's task: it writes what it is told, in order, and hands over each frame with its time of arrival.

use std::io;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use bytes::{BufMut, Bytes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::endpoint::{Handshake, Transport};
use super::socket::Controls;
use super::websocket::TextFrame;
use crate::model::{Closing, Frame};
use crate::os::TcpStatistics;
use crate::wire::{FrameError, Framer};

pub const MAX_FRAME: usize = 64 << 20;

/// So much is kept at hand of a packet whose end has not come.
const START_OF_PACKET: usize = 512;

/// How long queued writes may hold up a connection that is being reset or dropped.
const LAST_WRITES: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Arrival {
    pub link: usize,
    pub at: Instant,
    pub signal: Signal,
}

#[derive(Debug)]
pub enum Signal {
    Ready(Handshake),
    /// It could not be opened. Nothing follows.
    Failed(io::Error),
    Frame(Bytes),
    /// These bytes make no frame, and neither do those of each further `Garbage`.
    Garbage(Bytes, FrameError),
    /// The other end sent a WebSocket text frame. `Closed` follows.
    TextFrame,
    /// The other end closed it. `leftover` is the start of a frame that never ended.
    Closed {
        how: Closing,
        leftover: Bytes,
    },
    /// Everything asked for before `flush` or `reset` has been done.
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Free,
    Stalled,
    BytesPerMillisecond(usize),
}

enum Command {
    Write(Bytes),
    TextFrames(bool),
    Until(Instant),
    Pause(Duration),
    Flush,
    Shutdown,
    Reset,
}

/// Dropping it closes the connection.
#[derive(Debug)]
pub struct Link {
    commands: mpsc::UnboundedSender<Command>,
    pace: watch::Sender<Pace>,
    resetting: watch::Sender<bool>,
    /// Once it is open.
    controls: Arc<OnceLock<Arc<Controls>>>,
    partial: Arc<Mutex<Option<Frame>>>,
}

impl Link {
    /// Commands given before it is open wait for that. `id` marks its arrivals.
    pub fn spawn(
        id: usize,
        opening: impl Future<Output = io::Result<Transport>> + Send + 'static,
        arrivals: mpsc::Sender<Arrival>,
    ) -> Self {
        let (commands, queue) = mpsc::unbounded_channel();
        let (pace, paced) = watch::channel(Pace::Free);
        let (resetting, mut ending) = watch::channel(false);
        let partial = Arc::<Mutex<_>>::default();
        let outlet = Outlet { id, arrivals, partial: partial.clone() };
        let controls = Arc::<OnceLock<_>>::default();
        let opened_with = controls.clone();
        tokio::spawn(async move {
            let overdue = async {
                let reset = ending.changed().await.is_ok();
                sleep(LAST_WRITES).await;
                reset
            };
            tokio::pin!(overdue);
            let transport = tokio::select! {
                biased;
                opened = opening => match opened {
                    Ok(transport) => transport,
                    Err(error) => return outlet.send(Signal::Failed(error)).await,
                },
                _ = &mut overdue => return outlet.send(Signal::Done).await,
            };
            let Transport { stream, handshake, controls } = transport;
            opened_with.get_or_init(|| controls.clone());
            outlet.send(Signal::Ready(handshake)).await;
            let (reader, writer) = tokio::io::split(stream);
            let (reset, mut reader, mut writer) = (&controls.abort, reader, writer);
            let reading = async {
                read(&mut reader, paced, &outlet).await;
                std::future::pending().await
            };
            let by_reset = tokio::select! {
                biased;
                by_reset = write(&mut writer, queue, &controls, &outlet) => by_reset,
                by_reset = overdue => by_reset,
                never = reading => never,
            };
            reset.fetch_or(by_reset, Ordering::Relaxed);
            drop((reader, writer));
            if by_reset {
                outlet.send(Signal::Done).await;
            }
        });
        Self { commands, pace, resetting, controls, partial }
    }

    /// The start of a packet whose end has not come.
    pub fn partial_packet(&self) -> Option<Frame> {
        self.partial.lock().ok()?.clone()
    }

    pub fn statistics(&self) -> TcpStatistics {
        self.controls.get().map(|controls| controls.watch.read()).unwrap_or_default()
    }

    fn command(&self, command: Command) {
        // The task has ended only if the connection has, which its arrivals tell.
        let _ = self.commands.send(command);
    }

    pub fn write(&self, bytes: Bytes) {
        self.command(Command::Write(bytes));
    }

    pub fn use_text_frames(&self, text: bool) {
        self.command(Command::TextFrames(text));
    }

    /// Holds later commands back until then.
    pub fn hold_until(&self, then: Instant) {
        self.command(Command::Until(then));
    }

    pub fn pause(&self, period: Duration) {
        self.command(Command::Pause(period));
    }

    pub fn flush(&self) {
        self.command(Command::Flush);
    }

    pub fn set_pace(&self, pace: Pace) {
        self.pace.send_replace(pace);
    }

    /// After a FIN it goes on reading.
    pub fn close(&self, how: Closing) {
        match how {
            Closing::Fin => self.command(Command::Shutdown),
            Closing::Reset => {
                self.command(Command::Reset);
                self.resetting.send_replace(true);
            }
        }
    }
}

struct Outlet {
    id: usize,
    arrivals: mpsc::Sender<Arrival>,
    partial: Arc<Mutex<Option<Frame>>>,
}

impl Outlet {
    fn note_partial(&self, pending: &[u8]) {
        if let Ok(mut partial) = self.partial.lock() {
            let start = Bytes::copy_from_slice(&pending[..pending.len().min(START_OF_PACKET)]);
            *partial = (!pending.is_empty()).then(|| Frame { length: pending.len(), ..Frame::whole(start) });
        }
    }

    async fn send(&self, signal: Signal) {
        let _ = self.arrivals.send(Arrival { link: self.id, at: Instant::now(), signal }).await;
    }
}

/// Returns whether it ended by a reset. A failed write is left for the reading side to report.
async fn write(
    writer: &mut (impl AsyncWrite + Unpin),
    mut queue: mpsc::UnboundedReceiver<Command>,
    controls: &Controls,
    outlet: &Outlet,
) -> bool {
    while let Some(command) = queue.recv().await {
        match command {
            Command::Write(bytes) => drop(writer.write_all(&bytes).await.and(writer.flush().await)),
            Command::TextFrames(text) => controls.text_frames.store(text, Ordering::Relaxed),
            Command::Until(then) => sleep_until(then).await,
            Command::Pause(period) => sleep(period).await,
            Command::Flush => outlet.send(Signal::Done).await,
            Command::Shutdown => drop(writer.shutdown().await),
            Command::Reset => return true,
        }
    }
    false
}

async fn read(reader: &mut (impl AsyncRead + Unpin), mut paced: watch::Receiver<Pace>, outlet: &Outlet) {
    let (mut framer, mut lost) = (Framer::new(MAX_FRAME), None);
    let mut last_read = Instant::now();
    let how = loop {
        let pace = *paced.borrow_and_update();
        let limit = match pace {
            // By the clock, so that a busy host does not make the reader slower still.
            Pace::BytesPerMillisecond(rate) => {
                rate.saturating_mul(last_read.elapsed().as_millis().clamp(1, 50) as usize)
            }
            _ => usize::MAX,
        };
        framer.make_room();
        let mut space = framer.buffer().limit(limit);
        let outcome = tokio::select! {
            biased;
            Ok(()) = paced.changed() => continue,
            outcome = reader.read_buf(&mut space), if pace != Pace::Stalled => outcome,
            else => return,
        };
        match outcome {
            Ok(0) => break Closing::Fin,
            Ok(_) => {}
            // TLS that ends without its closing alert.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break Closing::Fin,
            Err(error) => {
                if error.get_ref().is_some_and(|cause| cause.is::<TextFrame>()) {
                    outlet.send(Signal::TextFrame).await;
                }
                break Closing::Reset;
            }
        }
        while lost.is_none() {
            match framer.next_frame() {
                Ok(Some(frame)) => outlet.send(Signal::Frame(frame)).await,
                Ok(None) => break,
                Err(error) => lost = Some(error),
            }
        }
        if let Some(error) = lost {
            outlet.send(Signal::Garbage(framer.take_pending(), error)).await;
        }
        outlet.note_partial(framer.pending());
        if limit != usize::MAX {
            last_read = Instant::now();
            sleep(Duration::from_millis(1)).await;
        }
    };
    outlet.send(Signal::Closed { how, leftover: framer.take_pending() }).await;
}
