//! Numbers the agent's lines, repeats those that the console has lost, and takes commands only in order.

use core::fmt::Write;

use super::super::board::{Board, Closed};
use super::super::data::crc32;
use super::super::list::List;
use super::line::{Command, LONGEST_LINE, Line, TRAILER};

#[derive(Default)]
pub struct Ledger {
    /// The latest command that was taken. None until the harness asks for numbered lines.
    last: Option<u32>,
    count: u32,
    /// The latest lines, each whole.
    kept: List<u8, 2048>,
}

impl Ledger {
    pub fn is_numbering(&self) -> bool {
        self.last.is_some()
    }
}

/// A board whose console goes through the ledger.
pub struct Numbered<'a, B> {
    pub board: &'a mut B,
    pub ledger: &'a mut Ledger,
}

impl<B: Board> Numbered<'_, B> {
    /// Gives the command back if the agent is to run it. None stands for one that came damaged.
    pub fn admit<'c, 'a>(&mut self, command: Option<&'c Command<'a>>) -> Option<&'c Command<'a>> {
        let last = &mut self.ledger.last;
        match (command.map(|command| (command.verb, command)), *last) {
            (Some(("sync", _)), None) => Line::new(0, "ready").print(self.board),
            (Some(("sync", command)), Some(last)) => self.sync(command, last),
            (Some(("hello", command)), _) => {
                *last = matches!(command.flag("numbered"), Ok(true)).then_some(command.sequence);
                return Some(command);
            }
            (Some((_, command)), None) => return Some(command),
            (Some((verb, command)), Some(before))
                if verb == "reset" || command.sequence == before % 999_999_999 + 1 =>
            {
                *last = Some(command.sequence);
                return Some(command);
            }
            _ => Line::new(0, "garbled").print(self.board),
        }
        None
    }

    fn sync(&mut self, command: &Command, last: u32) {
        let [at, from, to] = ["at", "from", "to"].map(|key| command.number::<u32>(key).unwrap_or(0));
        let mut synced = Line::new(0, "synced");
        synced.plain("at", at).plain("last", last).plain("next", self.ledger.count);
        if from < to {
            let lines = self.ledger.kept.split_inclusive(|byte| *byte == b'\n');
            let oldest = self.ledger.count - lines.clone().count() as u32;
            for (line, _) in lines.zip(oldest..).filter(|(_, number)| (from..to).contains(number)) {
                self.board.print(line);
            }
            synced.plain("oldest", oldest);
        }
        synced.print(self.board);
    }
}

impl<B: Board> Board for Numbered<'_, B> {
    const NAME: &'static str = B::NAME;

    fn print(&mut self, line: &[u8]) {
        let Ledger { last, count, kept } = self.ledger;
        if last.is_none() || !line.starts_with(b"@") {
            return self.board.print(line);
        }
        // `Line` has left room for the number.
        let mut numbered = List::<u8, LONGEST_LINE>::default();
        let _ = numbered.extend(&line[..line.len() - TRAILER]);
        let _ = write!(numbered, " n={count}");
        let checksum = crc32(0, &numbered);
        let _ = writeln!(numbered, " *{checksum:08x}");
        *count += 1;
        while kept.room() < numbered.len()
            && let Some(end) = kept.iter().position(|byte| *byte == b'\n')
        {
            kept.remove(0..end + 1);
        }
        if kept.room() >= numbered.len() {
            let _ = kept.extend(&numbered);
        }
        self.board.print(&numbered);
    }

    fn now(&self) -> u64 {
        self.board.now()
    }

    fn random(&mut self) -> u32 {
        self.board.random()
    }

    fn open(&mut self, host: &str, port: u16) {
        self.board.open(host, port);
    }

    fn is_open(&mut self) -> Result<bool, Closed> {
        self.board.is_open()
    }

    fn send(&mut self, bytes: &[u8]) -> Result<usize, Closed> {
        self.board.send(bytes)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, Closed> {
        self.board.receive(buffer)
    }

    fn close(&mut self) {
        self.board.close();
    }
}
