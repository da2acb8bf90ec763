//! An open console port: moves its bytes, or stands by while a command has it.

use std::collections::VecDeque;
use std::io;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use crate::device::Sink;
use crate::device::telnet::{self, Telnet};
use crate::os::SerialPort;

const LOOK_EVERY: Duration = Duration::from_millis(20);
/// Past 4 KiB of unread input a host holds a USB board back, which stalls its firmware or loses its output.
const NEARLY_FULL: usize = 2048;
/// For how many looks such input must lie unread to show that the command is not reading the port.
const UNREAD_LOOKS: usize = 5;

pub struct Connection {
    pub reader: Box<dyn AsyncRead + Send + Unpin>,
    pub writer: Box<dyn AsyncWrite + Send + Unpin>,
    pub telnet: Option<Telnet>,
    /// None for a port behind a server.
    pub serial: Option<SerialPort>,
}

/// The bytes that have yet to be written.
#[derive(Default)]
pub struct Outbox {
    bytes: Mutex<VecDeque<u8>>,
    news: Notify,
}

impl Outbox {
    pub fn bytes(&self) -> MutexGuard<'_, VecDeque<u8>> {
        self.bytes.lock().expect("nothing panics with this lock")
    }

    pub fn push(&self, bytes: &[u8]) {
        self.bytes().extend(bytes);
        self.news.notify_one();
    }
}

impl Connection {
    /// Moves bytes both ways until the port goes. Cancel-safe.
    pub async fn carry(&mut self, sink: &Sink, outbox: &Outbox) -> io::Error {
        let (escapes, answers) = (self.telnet.is_some(), Outbox::default());
        let read = async {
            let mut buffer = [0; 4096];
            loop {
                match (self.reader.read(&mut buffer).await, &mut self.telnet) {
                    (Err(error), _) => return error,
                    (Ok(0), _) => return io::Error::other("it was closed"),
                    (Ok(length), None) => sink.bytes(&buffer[..length]),
                    (Ok(length), Some(telnet)) => {
                        let received = telnet.receive(&buffer[..length]);
                        sink.bytes(&received.data);
                        answers.push(&received.answer);
                    }
                }
            }
        };
        tokio::select! {
            error = read => error,
            Err(error) = write(&mut self.writer, outbox, &answers, escapes) => error,
        }
    }

    /// Leaves the port to a command until it goes. What the command does not read is kept for `carry`. Cancel-safe.
    pub async fn stand_by(&mut self, sink: &Sink) -> io::Result<()> {
        let Some(serial) = &mut self.serial else { return Ok(()) };
        serial.share()?;
        let (mut before, mut looks) = (0, 0);
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            // A port that has gone is closed at once, so that the board gets its name again.
            let unread = serial.unread()?;
            looks = if unread >= NEARLY_FULL.max(before) { looks + 1 } else { 0 };
            before = unread;
            if looks > UNREAD_LOOKS {
                let mut buffer = [0; 4096];
                if let Ok(read) = tokio::time::timeout(LOOK_EVERY, self.reader.read(&mut buffer)).await {
                    sink.bytes(&buffer[..read?]);
                }
                before = 0;
            }
        }
    }
}

async fn write(
    writer: &mut (impl AsyncWrite + Unpin),
    outbox: &Outbox,
    answers: &Outbox,
    escapes: bool,
) -> io::Result<()> {
    loop {
        let answer: Vec<u8> = answers.bytes().drain(..).collect();
        writer.write_all(&answer).await?;
        let next: Vec<u8> = outbox.bytes().iter().take(4096).copied().collect();
        let written = if next.is_empty() {
            tokio::select! { () = outbox.news.notified() => {}, () = answers.news.notified() => {} }
            0
        } else if escapes {
            writer.write_all(&telnet::escape(&next)).await.map(|()| next.len())?
        } else {
            writer.write(&next).await?
        };
        outbox.bytes().drain(..written);
    }
}
