//! MicroPython's raw REPL and its raw-paste mode, over any console.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::device::Raw;
use crate::error::RigError;

const BANNER: &[u8] = b"raw REPL; CTRL-B to exit\r\n>";
const END: &[u8] = b"\x04";
const WINDOW_GRANTED: u8 = 1;
/// How long one knock at the REPL is given. A booting board ignores the first few.
const KNOCK: Duration = Duration::from_millis(400);
/// The plain raw REPL has no flow control, so code goes in pieces that the smallest ring holds.
const PLAIN_PIECE: usize = 32;
const PLAIN_PAUSE: Duration = Duration::from_millis(10);
/// What a board's input is taken to hold until it tells, and at most. A ring keeps one place free.
const CAPACITY: usize = 126;
const MAX_CAPACITY: usize = 254;
pub const MIN_CAPACITY: usize = 62;

/// A board at the prompt of its raw REPL.
pub struct Repl<'r, 'd> {
    pub raw: &'r mut Raw<'d>,
    /// How long the board may be silent.
    pub patience: Duration,
    /// How many bytes it can take without reading them.
    pub capacity: usize,
    can_paste: bool,
    soft_reset: bool,
}

/// What the board printed, or the traceback of what it raised.
pub type Evaluation = Result<String, String>;

impl<'r, 'd> Repl<'r, 'd> {
    /// Stops whatever runs, the agent included. It never soft-resets, which would take the network down.
    pub async fn enter(raw: &'r mut Raw<'d>, patience: Duration) -> Result<Self, RigError> {
        let mut repl = Self::new(raw, patience);
        repl.interrupt().await?;
        Ok(repl)
    }

    fn new(raw: &'r mut Raw<'d>, patience: Duration) -> Self {
        Self { raw, patience, capacity: CAPACITY, can_paste: true, soft_reset: false }
    }

    /// OpenMV 4 soft-resets by itself when its main.py is stopped.
    pub fn saw_soft_reset(&self) -> bool {
        self.soft_reset
    }

    /// Returns to the prompt from anywhere.
    pub async fn interrupt(&mut self) -> Result<(), RigError> {
        let deadline = Instant::now() + self.patience;
        for attempt in 1.. {
            self.raw.write(b"\r\x03").await?;
            sleep(Duration::from_millis(30)).await;
            if self.knock(KNOCK * attempt.min(5), true).await? {
                return Ok(());
            }
            if Instant::now() >= deadline {
                break;
            }
        }
        let waited = humantime::format_duration(self.patience);
        Err(RigError::new(format!("no MicroPython REPL answered within {waited}"))
            .cure("check the port, close the IDE or terminal that holds it, and reset the board"))
    }

    /// Returns to the prompt after a damaged command, if that can be done without stopping what runs.
    pub async fn recover(&mut self, wait: Duration) -> Result<(), RigError> {
        for _ in 0..2 {
            if self.knock(wait, false).await? {
                return Ok(());
            }
        }
        self.raw.take();
        self.interrupt().await
    }

    /// What follows a damaged command may quote it, and so is kept out of the log.
    async fn knock(&mut self, wait: Duration, logged: bool) -> Result<bool, RigError> {
        self.raw.write(b"\r\x01").await?;
        let Some(before) = self.raw.read_until(BANNER, wait).await else {
            return Ok(false);
        };
        if logged {
            self.log(&before[..before.len() - BANNER.len()]);
        }
        // That banner may be an old one. Only the answer to a new question shows that both ends are in step.
        let nonce = fastrand::u32(..);
        self.raw.write(format!("print({nonce},end='!')\x04").as_bytes()).await?;
        Ok(self.raw.read_until(format!("{nonce}!\x04\x04>").as_bytes(), wait).await.is_some())
    }

    /// Keeps what the board said as it booted, or as its main.py was stopped, without the REPL's prompts.
    fn log(&mut self, said: &[u8]) {
        for line in String::from_utf8_lossy(said).lines() {
            self.soft_reset |= line.contains("soft reboot");
            self.raw.log(line.trim_start_matches(['>', '\x04', ' ']).as_bytes());
        }
    }

    pub async fn run(&mut self, code: &str) -> Result<Evaluation, RigError> {
        if !self.paste(code.as_bytes()).await? {
            self.start(code).await?;
        }
        let printed = self.text_until(END).await?;
        let raised = self.text_until(b"\x04>").await?;
        Ok(if raised.is_empty() { Ok(printed) } else { Err(raised) })
    }

    async fn start(&mut self, code: &str) -> Result<(), RigError> {
        for (index, piece) in code.as_bytes().chunks(PLAIN_PIECE).enumerate() {
            if index > 0 {
                sleep(PLAIN_PAUSE).await;
            }
            self.raw.write(piece).await?;
        }
        self.raw.write(END).await?;
        self.text_until(b"OK").await.map(drop)
    }

    /// Returns to the prompt that people and IDEs expect.
    pub async fn leave(self) -> Result<(), RigError> {
        self.raw.write(b"\x02").await
    }

    /// False if the board has no raw-paste mode.
    async fn paste(&mut self, mut code: &[u8]) -> Result<bool, RigError> {
        if !self.can_paste {
            return Ok(false);
        }
        self.raw.write(b"\x05A\x01").await?;
        let answer = self.bytes().await?;
        if answer != *b"R\x01" {
            self.can_paste = false;
            if answer != *b"R\x00" {
                // A version that knows nothing of it saw only the Ctrl-A.
                self.text_until(&BANNER[answer.len()..]).await?;
            }
            return Ok(false);
        }
        let window = usize::from(u16::from_le_bytes(self.bytes().await?));
        // The board has room for two windows. The bounds are for a size that arrived damaged.
        self.capacity = (2 * window).saturating_sub(2).clamp(MIN_CAPACITY, MAX_CAPACITY);
        while !code.is_empty() {
            let (piece, rest) = code.split_at(window.clamp(1, code.len()).min(MAX_CAPACITY));
            self.raw.write(piece).await?;
            code = rest;
            if !code.is_empty() && self.bytes().await? != [WINDOW_GRANTED] {
                // The board has stopped reading, and its traceback follows.
                self.raw.write(END).await?;
                return Ok(true);
            }
        }
        self.raw.write(END).await?;
        self.text_until(END).await.map(|_| true)
    }

    async fn bytes<const N: usize>(&mut self) -> Result<[u8; N], RigError> {
        let bytes = self.raw.read_exact(N, self.patience).await;
        bytes.and_then(|bytes| bytes.try_into().ok()).ok_or_else(silence)
    }

    async fn text_until(&mut self, end: &[u8]) -> Result<String, RigError> {
        let bytes = self.raw.read_until(end, self.patience).await.ok_or_else(silence)?;
        Ok(String::from_utf8_lossy(bytes.strip_suffix(end).unwrap_or(&bytes)).trim().to_owned())
    }
}

pub fn silence() -> RigError {
    RigError::new("the board's REPL stopped answering")
        .cure("check the cable, and that no other program reads the port; a slow board needs a longer `boot_timeout`")
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;
    use std::sync::Arc;

    use rstest::rstest;

    use super::*;
    use crate::device::{Driver, Sink, Work};

    /// A board that checks each write against a script, and answers from it.
    struct Scripted(VecDeque<(&'static str, &'static str)>, Sink);

    impl Driver for Scripted {
        fn write<'a>(&'a mut self, bytes: &'a [u8]) -> Work<'a> {
            let (expected, answer) = self.0.pop_front().expect("no further write");
            assert_eq!(bytes, expected.as_bytes());
            self.1.bytes(answer.as_bytes());
            self.health()
        }

        fn health(&mut self) -> Work<'_> {
            Box::pin(async { Ok(()) })
        }
    }

    const ASK: &str = "\x05A\x01";

    #[rstest]
    #[case::pasted_window_by_window(
        &[(ASK, "R\x01\x02\0\x01"), ("1+", "\x01"), ("1", ""), ("\x04", "\x042\r\n\x04\x04>")], Ok("2"))]
    #[case::paste_cut_short(&[(ASK, "R\x01\x02\0"), ("1+", "\x04"), ("\x04", "\x04MemoryError\x04>")], Err("MemoryError"))]
    #[case::paste_refused(&[(ASK, "R\0"), ("1+1", ""), ("\x04", "OK2\x04\x04>")], Ok("2"))]
    #[case::paste_unknown(&[(ASK, "raw REPL; CTRL-B to exit\r\n>"), ("1+1", ""), ("\x04", "OK2\x04\x04>")], Ok("2"))]
    #[tokio::test]
    async fn code_runs_on_each_kind_of_repl(
        #[case] script: &[(&'static str, &'static str)],
        #[case] outcome: Result<&str, &str>,
    ) {
        let sink = Sink::new(Arc::default());
        let mut board = Scripted(script.iter().copied().collect(), sink.clone());
        let mut raw = Raw::new(&mut board, &sink);
        let mut repl = Repl::new(&mut raw, Duration::from_secs(5));
        assert_eq!(repl.run("1+1").await.unwrap(), outcome.map(String::from).map_err(String::from));
    }
}
