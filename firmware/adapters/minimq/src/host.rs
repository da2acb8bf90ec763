//! What a board would give the client: a console, a socket that never blocks, and a way to wait for a future.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::pin::pin;
use std::sync::mpsc::{self, Receiver};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::camera::agent::line::{Command, Line};
use crate::camera::board::{Board, Closed};

pub const TURN: Duration = Duration::from_millis(5);

/// A command that owns its values.
pub struct Order {
    pub sequence: u32,
    pub verb: String,
    pub words: Vec<(String, Vec<u8>)>,
}

impl Order {
    fn parse(line: &str) -> Option<Self> {
        let mut scratch = vec![0; line.len()];
        let command = Command::parse(line.as_bytes(), &mut scratch)?;
        let words = command.words.iter().map(|word| {
            let mut value = Vec::new();
            word.value.for_each_chunk(|chunk| value.extend(chunk));
            (word.key.to_owned(), value)
        });
        Some(Self { sequence: command.sequence, verb: command.verb.into(), words: words.collect() })
    }

    pub fn bytes(&self, key: &str) -> Option<&[u8]> {
        self.words.iter().find(|(name, _)| name == key).map(|(_, value)| &value[..])
    }

    pub fn number(&self, key: &str) -> u32 {
        self.bytes(key).map_or(0, number)
    }
}

pub fn number(digits: &[u8]) -> u32 {
    String::from_utf8_lossy(digits).parse().unwrap_or(0)
}

pub fn orders() -> Receiver<Order> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok).filter(|line| !line.is_empty()) {
            match Order::parse(&line) {
                Some(order) => drop(sender.send(order)),
                None => say(&mut Line::new(0, "garbled")),
            }
        }
    });
    receiver
}

pub fn say(line: &mut Line) {
    line.print(&mut Console);
}

/// A board with nothing but a console.
struct Console;

impl Board for Console {
    const NAME: &'static str = "host";

    fn print(&mut self, line: &[u8]) {
        let _ = io::stdout().write_all(line);
    }

    fn now(&self) -> u64 {
        0
    }

    fn random(&mut self) -> u32 {
        0
    }

    fn open(&mut self, _: &str, _: u16) {}

    fn is_open(&mut self) -> Result<bool, Closed> {
        Err(Closed)
    }

    fn send(&mut self, _: &[u8]) -> Result<usize, Closed> {
        Err(Closed)
    }

    fn receive(&mut self, _: &mut [u8]) -> Result<usize, Closed> {
        Err(Closed)
    }

    fn close(&mut self) {}
}

/// Polls the future until it is ready, or cancels it when the time is up.
pub fn wait<F: Future>(limit: Duration, future: F) -> Option<F::Output> {
    let (mut future, began) = (pin!(future), Instant::now());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => return Some(output),
            Poll::Pending if began.elapsed() >= limit => return None,
            Poll::Pending => std::thread::sleep(TURN / 5),
        }
    }
}

pub struct Socket(TcpStream);

impl Socket {
    pub fn dial(order: &Order) -> io::Result<Self> {
        let host = String::from_utf8_lossy(order.bytes("host").unwrap_or_default());
        let stream = TcpStream::connect((&*host, order.number("port") as u16))?;
        stream.set_nonblocking(true)?;
        Ok(Self(stream))
    }
}

async fn retrying(mut attempt: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    let poll = |_: &mut Context| match attempt() {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Poll::Pending,
        outcome => Poll::Ready(outcome),
    };
    std::future::poll_fn(poll).await
}

impl embedded_io_async::ErrorType for Socket {
    type Error = io::Error;
}

impl embedded_io_async::Read for Socket {
    async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        retrying(|| self.0.read(buffer)).await
    }
}

impl embedded_io_async::Write for Socket {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        retrying(|| self.0.write(bytes)).await
    }

    async fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
