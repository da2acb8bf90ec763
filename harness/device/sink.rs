//! Where drivers deliver what a board says: bytes become timed events, within bounds.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::agent::{self, Heard};
use super::courier::damaged_line;
use super::driver::Driver;
use crate::error::RigError;
use crate::rig::{Board, Mode, Secret};

/// Room for an agent's longest line after as much log text.
const MAX_LINE: usize = 2 * agent::MAX_LINE;
/// Of log text that is unread, with its place in the queue. Beyond it, the older half goes.
const MAX_LOG_BYTES: usize = 32 << 20;
/// The remark that stands for it.
pub const LINES_LOST: &str = "console lines were dropped unread: there were too many";
const MAX_UNREAD_EVENTS: usize = 200_000;
const MAX_UNREAD_BYTES: usize = 32 << 20;
const MAX_RAW: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq)]
pub enum DeviceEvent {
    /// A line of log text. The harness's own remarks start with `[mqtt-hil]`.
    Console(String),
    Agent(agent::Line),
    /// The firmware's fault: a panic, a hard fault, a reboot or an exit that nobody asked for.
    Crashed(String),
    RigFault(RigError),
}

/// A driver's end of a device's event queue. No call blocks, and any thread may call.
#[derive(Clone)]
pub struct Sink(Arc<Shared>);

struct Shared {
    board: Arc<Board>,
    state: Mutex<State>,
    news: Notify,
}

#[derive(Default)]
struct State {
    /// The line being received or, in raw mode, everything unread.
    bytes: Vec<u8>,
    raw: bool,
    /// Each event with the number of bytes that it came from.
    events: VecDeque<(Instant, DeviceEvent, usize)>,
    unread_bytes: usize,
    flooded: bool,
    /// Those of the events that are log text, and their weight.
    log_lines: usize,
    log_bytes: usize,
    faults: usize,
}

/// None for what is not log text.
fn log_weight(event: &DeviceEvent) -> Option<usize> {
    let DeviceEvent::Console(text) = event else { return None };
    Some(size_of::<(Instant, DeviceEvent, usize)>() + text.len())
}

impl State {
    fn count_in(&mut self, event: &DeviceEvent) {
        if let Some(weight) = log_weight(event) {
            (self.log_lines, self.log_bytes) = (self.log_lines + 1, self.log_bytes + weight);
        }
    }

    fn count_out(&mut self, event: &DeviceEvent) {
        if let Some(weight) = log_weight(event) {
            (self.log_lines, self.log_bytes) = (self.log_lines - 1, self.log_bytes - weight);
        }
    }

    fn drop_older_log(&mut self) {
        let (mut events, mut lost_until) = (std::mem::take(&mut self.events), Instant::now());
        events.retain(|(at, event, _)| {
            let goes = self.log_bytes > MAX_LOG_BYTES / 2 && log_weight(event).is_some();
            if goes {
                self.count_out(event);
                lost_until = *at;
            }
            !goes
        });
        let lost = remark(LINES_LOST);
        self.count_in(&lost);
        events.push_front((lost_until, lost, 0));
        self.events = events;
    }
}

impl Sink {
    pub fn new(board: Arc<Board>) -> Self {
        Self(Arc::new(Shared { board, state: Mutex::default(), news: Notify::new() }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().expect("nothing panics with this lock")
    }

    /// Takes a piece of the console's stream.
    pub fn bytes(&self, bytes: &[u8]) {
        let mut state = self.state();
        if state.raw {
            state.bytes.extend(bytes);
            let excess = state.bytes.len().saturating_sub(MAX_RAW);
            state.bytes.drain(..excess);
            return self.0.news.notify_one();
        }
        self.split(&mut state, bytes);
    }

    fn split(&self, state: &mut State, bytes: &[u8]) {
        for &byte in bytes {
            if byte != b'\n' {
                state.bytes.push(byte);
            }
            if byte == b'\n' || state.bytes.len() >= MAX_LINE {
                self.end_line(state, byte == b'\n');
            }
        }
    }

    fn end_line(&self, state: &mut State, whole: bool) {
        let mut text = std::mem::take(&mut state.bytes);
        // Endless log text is cut, but never through an agent's line.
        if !whole
            && let Some(start) =
                text.iter().rposition(|byte| *byte == b'@').filter(|start| *start >= agent::MAX_LINE)
        {
            state.bytes = text.split_off(start);
        }
        let text = text.trim_ascii_end();
        match agent::decode(text) {
            Heard::Agent { log, line } => {
                self.log_line(state, log);
                self.push(state, DeviceEvent::Agent(line), text.len());
            }
            Heard::Damaged if self.0.board.mode == Mode::Agent => {
                self.log_line(state, text);
                self.push(state, DeviceEvent::RigFault(damaged_line()), 0);
            }
            Heard::Damaged | Heard::Log => self.log_line(state, text),
        }
    }

    /// Takes a whole line of log text that did not come through the console's stream.
    pub fn log(&self, line: &str) {
        self.log_line(&mut self.state(), &line.as_bytes()[..line.len().min(MAX_LINE)]);
    }

    fn log_line(&self, state: &mut State, line: &[u8]) {
        let board = &self.0.board;
        let text = Secret::hide(&board.secrets, String::from_utf8_lossy(line.trim_ascii_end()).into_owned());
        if text.is_empty() {
            return;
        }
        let crash = board.crash.as_ref().filter(|pattern| pattern.0.is_match(&text)).map(|_| text.clone());
        self.push_log(state, DeviceEvent::Console(text));
        if let Some(crash) = crash {
            self.push(state, DeviceEvent::Crashed(crash), line.len());
        }
    }

    pub(super) fn remark(&self, text: &str) {
        self.push_log(&mut self.state(), remark(text));
    }

    fn push_log(&self, state: &mut State, line: DeviceEvent) {
        state.count_in(&line);
        state.events.push_back((Instant::now(), line, 0));
        if state.log_bytes > MAX_LOG_BYTES {
            state.drop_older_log();
        }
        self.0.news.notify_one();
    }

    /// Reports the firmware's fault.
    pub fn crashed(&self, how: impl Into<String>) {
        self.flush();
        self.push(&mut self.state(), DeviceEvent::Crashed(how.into()), 0);
    }

    /// Reports the rig's fault.
    pub fn fault(&self, error: RigError) {
        self.flush();
        let mut state = self.state();
        state.faults += 1;
        self.push(&mut state, DeviceEvent::RigFault(error), 0);
    }

    fn push(&self, state: &mut State, event: DeviceEvent, size: usize) {
        let full = state.events.len() - state.log_lines >= MAX_UNREAD_EVENTS
            || state.unread_bytes >= MAX_UNREAD_BYTES;
        if !full {
            state.unread_bytes += size;
            state.events.push_back((Instant::now(), event, size));
        } else if !std::mem::replace(&mut state.flooded, true) {
            state.events.push_back((Instant::now(), DeviceEvent::Crashed("it floods the console".into()), 0));
        }
        self.0.news.notify_one();
    }

    /// Gives up on the line being received: its end will not come.
    pub(super) fn flush(&self) {
        let mut state = self.state();
        if !state.raw {
            let rest = std::mem::take(&mut state.bytes);
            self.log_line(&mut state, &rest);
        }
    }

    /// Drops what is unread.
    pub(super) fn clear(&self) {
        let mut state = self.state();
        *state = State { bytes: std::mem::take(&mut state.bytes), faults: state.faults, ..State::default() };
    }

    /// How often a driver has reported a fault.
    pub(super) fn faults(&self) -> usize {
        self.state().faults
    }

    pub(super) fn unread(&self) -> usize {
        self.state().events.len()
    }

    pub(super) fn try_next(&self) -> Option<(Instant, DeviceEvent)> {
        let mut state = self.state();
        let (at, event, size) = state.events.pop_front()?;
        state.unread_bytes -= size;
        state.count_out(&event);
        Some((at, event))
    }

    /// Cancel-safe.
    pub async fn next(&self) -> (Instant, DeviceEvent) {
        loop {
            // Lets a timeout around this call fire while a board floods.
            tokio::task::consume_budget().await;
            match self.try_next() {
                Some(event) => return event,
                None => self.0.news.notified().await,
            }
        }
    }
}

/// A line of the harness's own among the board's.
pub(super) fn remark(text: impl std::fmt::Display) -> DeviceEvent {
    DeviceEvent::Console(format!("[mqtt-hil] {text}"))
}

/// A console as a plain stream of bytes, for talking to a REPL. What is unread at the end becomes lines again.
pub struct Raw<'a> {
    console: &'a mut dyn Driver,
    sink: Sink,
}

impl<'a> Raw<'a> {
    pub fn new(console: &'a mut dyn Driver, sink: &Sink) -> Self {
        sink.flush();
        sink.state().raw = true;
        Self { console, sink: sink.clone() }
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), RigError> {
        self.console.write(bytes).await
    }

    /// Everything up to and including `end`. After a timeout it is still there to be read.
    pub async fn read_until(&mut self, end: &[u8], limit: Duration) -> Option<Vec<u8>> {
        self.read(limit, |bytes| Some(bytes.windows(end.len()).position(|window| window == end)? + end.len()))
            .await
    }

    pub async fn read_exact(&mut self, length: usize, limit: Duration) -> Option<Vec<u8>> {
        self.read(limit, |bytes| (bytes.len() >= length).then_some(length)).await
    }

    /// Everything up to and including the first of these bytes.
    pub async fn read_until_any(&mut self, ends: &[u8], limit: Duration) -> Option<Vec<u8>> {
        self.read(limit, |bytes| Some(bytes.iter().position(|byte| ends.contains(byte))? + 1)).await
    }

    /// Whether anything is there to be read, or comes in time.
    pub async fn hears(&mut self, limit: Duration) -> bool {
        self.read(limit, |bytes| (!bytes.is_empty()).then_some(0)).await.is_some()
    }

    /// How often the console has gone.
    pub fn losses(&self) -> usize {
        self.sink.faults()
    }

    /// Everything that has arrived.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.sink.state().bytes)
    }

    /// Puts text that the board printed, such as its boot messages, into the timeline.
    pub fn log(&self, text: &[u8]) {
        String::from_utf8_lossy(text).lines().for_each(|line| self.sink.log(line));
    }

    async fn read(&mut self, limit: Duration, length: impl Fn(&[u8]) -> Option<usize>) -> Option<Vec<u8>> {
        let arrived = async {
            loop {
                tokio::task::consume_budget().await;
                {
                    let mut state = self.sink.state();
                    if let Some(length) = length(&state.bytes) {
                        return state.bytes.drain(..length).collect();
                    }
                }
                self.sink.0.news.notified().await;
            }
        };
        tokio::time::timeout(limit, arrived).await.ok()
    }
}

impl Drop for Raw<'_> {
    fn drop(&mut self) {
        let mut state = self.sink.state();
        state.raw = false;
        let unread = std::mem::take(&mut state.bytes);
        self.sink.split(&mut state, &unread);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rig::Pattern;

    fn drain(sink: &Sink) -> Vec<DeviceEvent> {
        std::iter::from_fn(|| sink.try_next()).map(|(_, event)| event).collect()
    }

    fn reply() -> String {
        agent::encode(4, "ok", &[]).unwrap()
    }

    #[test]
    fn lines_are_the_same_however_the_bytes_arrive() {
        let stream = format!("boot\r\nno end {}", reply().replace('\n', "\r\n"));
        for size in 1..stream.len() {
            let sink = Sink::new(Arc::default());
            stream.as_bytes().chunks(size).for_each(|piece| sink.bytes(piece));
            let events = drain(&sink);
            assert_eq!(events[..2], ["boot", "no end"].map(|text| DeviceEvent::Console(text.into())));
            assert!(matches!(&events[2..], [DeviceEvent::Agent(line)] if line.seq == 4));
        }
    }

    #[test]
    fn a_flood_of_log_text_is_bounded_and_loses_no_reply() {
        let sink = Sink::new(Arc::default());
        sink.bytes(&vec![b'.'; 4 * MAX_LINE - 5]);
        sink.bytes(reply().as_bytes());
        let line = ".".repeat(MAX_LINE);
        (0..MAX_LOG_BYTES / MAX_LINE).for_each(|_| sink.log(&line));
        sink.log("last");
        assert!(sink.state().log_bytes <= MAX_LOG_BYTES);
        let events = drain(&sink);
        assert!(matches!(&events[..2], [lost, DeviceEvent::Agent(_)] if *lost == remark(LINES_LOST)));
        assert_eq!((events.last(), sink.state().log_bytes), (Some(&DeviceEvent::Console("last".into())), 0));
    }

    #[test]
    fn secrets_are_hidden_and_the_crash_pattern_is_seen() {
        let crash = Some(Pattern::try_from("^HardFault".to_owned()).unwrap());
        let sink =
            Sink::new(Arc::new(Board { crash, secrets: vec![Secret("hunter2".into())], ..Board::default() }));
        sink.bytes(b"key hunter2\nHardFault at 0\n");
        let events = drain(&sink);
        assert_eq!(events[0], DeviceEvent::Console("key ***".into()));
        assert_eq!(events[2], DeviceEvent::Crashed("HardFault at 0".into()));
    }
}
