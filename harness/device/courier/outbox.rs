//! Commands that an agent is not yet known to have taken, and how much of its input they may fill.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;
use tokio::time::Instant;

use super::following;
use crate::device::agent;
use crate::error::RigError;

/// Is kept free for a `sync` behind the commands.
const SYNC_ROOM: usize = 48;
const PROD: &[u8] = b"@\n";
const MAX_PRODS: usize = 4;
const PROD_ROOM: usize = MAX_PRODS * PROD.len();
/// A `part` with the longest number and no text.
const EMPTY_PART: usize = "@999999999 part text= *01234567\n\n".len();
/// The shortest limit on a line that leaves a `part` some text.
const SHORTEST_LIMIT: usize = EMPTY_PART + 12;

pub struct Outbox {
    capacity: usize,
    commands: VecDeque<Command>,
    /// Positions in the stream: its end, and up to where the agent is known to have read.
    written: u64,
    read: u64,
    prods: usize,
    /// Where each unanswered `sync` stands.
    syncs: VecDeque<Range<u64>>,
}

struct Command {
    seq: u32,
    line: String,
    is_part: bool,
    /// Where it begins in the stream, unless it waits to be written.
    at: Option<u64>,
    first_sent: Option<Instant>,
}

impl Outbox {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, commands: VecDeque::new(), written: 0, read: 0, prods: 0, syncs: VecDeque::new() }
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    fn limit(&self) -> usize {
        self.capacity.saturating_sub(SYNC_ROOM).max(SHORTEST_LIMIT)
    }

    fn unread(&self) -> usize {
        (self.written - self.read) as usize
    }

    /// A line that the board has no room for goes in parts, each with a number. Returns the last number.
    pub fn add(&mut self, mut seq: u32, mut line: String) -> Result<u32, RigError> {
        if line.len() >= self.limit() {
            let words = line.split_once(' ').and_then(|(_, rest)| rest.rsplit_once(" *"));
            let mut rest = words.map_or(&[][..], |(words, _)| words.as_bytes());
            while !rest.is_empty() {
                let mut size = EMPTY_PART;
                let fits = |byte: &&u8| {
                    size += if b" %".contains(byte) { 3 } else { 1 };
                    size <= self.limit()
                };
                let text;
                (text, rest) = rest.split_at(rest.iter().take_while(fits).count());
                self.push(
                    seq,
                    agent::encode(seq, "part", &[("text".into(), Bytes::copy_from_slice(text))])?,
                    true,
                );
                seq = following(seq);
            }
            line = agent::encode(seq, "whole", &[])?;
        }
        self.push(seq, line, false);
        Ok(seq)
    }

    /// The second line feed ends the line if the first is lost.
    fn push(&mut self, seq: u32, line: String, is_part: bool) {
        self.commands.push_back(Command { seq, line: line + "\n", is_part, at: None, first_sent: None });
    }

    pub fn abandon(&mut self) {
        self.commands.clear();
    }

    /// Nothing that was written before is still on its way.
    pub fn console_was_lost(&mut self) {
        self.read = self.written;
    }

    pub fn write(&mut self, output: &mut Vec<u8>, now: Instant) {
        let limit = self.limit() as u64;
        for command in self.commands.iter_mut().filter(|command| command.at.is_none()) {
            let end = self.written + command.line.len() as u64;
            if end - self.read > limit {
                break;
            }
            output.extend(command.line.as_bytes());
            command.first_sent.get_or_insert(now);
            (command.at, self.written) = (Some(self.written), end);
        }
    }

    /// Whether a command waits for room that no prompt reply, and no `sync` on its way, will make.
    pub fn awaits_room(&self) -> bool {
        self.syncs.is_empty()
            && self.commands.back().is_some_and(|last| last.at.is_none())
            && !self.commands.iter().any(|command| command.is_part && command.at.is_some())
    }

    /// Writes a `sync` if there is room for it, or if the agent is known to be `reading`.
    pub fn sync(&mut self, output: &mut Vec<u8>, wanted: Option<Range<u64>>, reading: bool) -> bool {
        let mut keys = vec![("at", self.written)];
        keys.extend(wanted.into_iter().flat_map(|lines| [("from", lines.start), ("to", lines.end)]));
        let keys: Vec<_> =
            keys.into_iter().map(|(key, value)| (key.into(), value.to_string().into())).collect();
        let line = format!("\n{}\n", agent::encode(0, "sync", &keys).expect("it is short"));
        let fits = reading || self.unread() == 0 || self.unread() + line.len() + PROD_ROOM <= self.capacity;
        if fits {
            self.prods = 0;
            output.extend(line.as_bytes());
            self.syncs.push_back(self.written..self.written + line.len() as u64);
            self.written += line.len() as u64;
        }
        fits
    }

    /// With no room for a `sync`, has an agent that reads say `garbled`. Each `sync` leaves room for this.
    pub fn prod(&mut self, output: &mut Vec<u8>) {
        if self.prods < MAX_PRODS {
            output.extend(PROD);
            (self.written, self.prods) = (self.written + PROD.len() as u64, self.prods + 1);
        }
    }

    /// The agent has taken this command, and so all before it.
    pub fn taken(&mut self, seq: u32) {
        let count = self.commands.iter().position(|command| command.seq == seq).map_or(0, |index| index + 1);
        for command in self.commands.drain(..count) {
            self.read = self.read.max(command.at.map_or(0, |at| at + command.line.len() as u64));
        }
    }

    /// The agent has read the `sync` at that position. If a command before it is lost, returns when that was sent.
    pub fn synced(&mut self, at: u64, last: u64) -> Option<Instant> {
        self.taken(last as u32);
        while let Some(sync) = self.syncs.pop_front_if(|sync| sync.start <= at) {
            self.read = self.read.max(sync.end);
        }
        let first = self.commands.front().filter(|first| first.at.is_some_and(|own| own < at))?;
        let first_sent = first.first_sent;
        self.commands.iter_mut().for_each(|command| command.at = None);
        first_sent
    }
}
