//! The camera's firmware: an MQTT client, the agent and a small application, for any [`Board`].
//!
//! It needs neither `std` nor an allocator, and shares no code with the harness that judges it.
//! The harness and the Cortex-M crate each include this folder as a module.

mod agent;
mod app;
mod board;
mod client;
mod data;
mod link;
mod list;
mod picture;

use agent::{Agent, Ledger, Numbered};
use app::App;
pub use app::Settings;
pub use board::{Board, Closed};
pub use client::Version;
use link::Link;
use list::List;

const _: () = assert!(size_of::<Camera>() <= 64 * 1024, "the camera must fit 64 KiB of RAM");

/// The longest command, and its carriage return.
const LONGEST_LINE: usize = 1025;

pub struct Camera {
    ledger: Ledger,
    running: Firmware,
}

struct Firmware {
    link: Link,
    /// None in release mode.
    agent: Option<Agent>,
    /// While it runs, it has the client.
    app: Option<App>,
    line: List<u8, LONGEST_LINE>,
    firmware: app::Name,
}

impl Camera {
    /// Boots into the agent. None if the firmware's version is over 128 bytes.
    pub fn with_agent(board: &mut impl Board, firmware: &str) -> Option<Self> {
        Self::new(firmware, Some(Agent::start(board)), None)
    }

    /// Boots into the application, with the agent off. None if a name is over 128 bytes.
    pub fn release(board: &mut impl Board, firmware: &str, settings: &Settings) -> Option<Self> {
        Self::new(firmware, None, Some(App::start(board, firmware, settings).ok()?))
    }

    fn new(firmware: &str, agent: Option<Agent>, app: Option<App>) -> Option<Self> {
        let firmware = app::name(firmware).ok()?;
        let running = Firmware { link: Link::default(), agent, app, line: List::default(), firmware };
        Some(Self { ledger: Ledger::default(), running })
    }

    /// Takes bytes from the console.
    pub fn input(&mut self, board: &mut impl Board, bytes: &[u8]) {
        self.running.input(&mut Numbered { board, ledger: &mut self.ledger }, bytes);
    }

    /// Does a bounded amount of work, and returns the time by which it must be called again.
    /// It must also be called after `input`, and when the socket has news.
    pub fn poll(&mut self, board: &mut impl Board) -> Option<u64> {
        self.running.poll(&mut Numbered { board, ledger: &mut self.ledger })
    }

    /// Whether room to send, and whether bytes to read, count as news of the socket.
    #[cfg_attr(target_os = "none", expect(dead_code, reason = "only a port that blocks on its socket asks"))]
    pub fn interests(&self) -> (bool, bool) {
        (self.running.link.client.has_output(), self.running.link.client.wants_input())
    }
}

impl Firmware {
    fn input(&mut self, board: &mut Numbered<impl Board>, bytes: &[u8]) {
        for &byte in bytes {
            if byte != b'\n' {
                // A command that is cut off here fails its checksum.
                let _ = self.line.push(byte);
                continue;
            }
            self.poll(board);
            let line = core::mem::take(&mut self.line);
            match (line.iter().position(|&byte| byte == b'@'), &mut self.app) {
                (Some(start), _) => self.command(board, line[start..].trim_ascii_end()),
                (None, Some(app)) => app.console(board, line.trim_ascii()),
                (None, None) => {}
            }
        }
    }

    fn poll(&mut self, board: &mut impl Board) -> Option<u64> {
        let (moved, wake) = match (&mut self.app, &mut self.agent) {
            (Some(app), _) => (self.link.poll(board, app), Some(app.poll(board, &mut self.link))),
            (None, Some(agent)) => (self.link.poll(board, agent), agent.poll(board, &mut self.link)),
            (None, None) => (false, None),
        };
        if moved { Some(0) } else { wake.into_iter().chain(self.link.client.deadline()).min() }
    }
}
