//! Cuts one direction of a connection into MQTT packets, and carries on after a gap.

use std::convert::Infallible;

use bytes::Bytes;

use super::hunt::{Find, Hunt};
use super::shortfall::Shortfall;
use super::stream::{Gap, read_on};
use crate::wire::{self, Side};

pub const MAX_PACKET: usize = 16 << 20;

pub enum Cut {
    Packet(Bytes),
    /// It begins with a length that does not end.
    Endless(Bytes),
    Omitted(Shortfall, u64),
}

#[derive(Default)]
pub struct Cutter {
    /// The start of a packet.
    unfinished: Vec<u8>,
    state: State,
}

#[derive(Default)]
enum State {
    #[default]
    Framed,
    /// So many more bytes belong to a packet that cannot be judged.
    Skipping(u64, Shortfall),
    Hunting(Box<Hunt>, Shortfall),
}

impl Cutter {
    pub fn held(&self) -> usize {
        self.unfinished.len() + if let State::Hunting(hunt, _) = &self.state { hunt.held() } else { 0 }
    }

    pub fn push(&mut self, bytes: &[u8], sender: Option<Side>, out: &mut impl FnMut(Cut)) {
        match &mut self.state {
            State::Framed => self.cut(bytes, out),
            State::Skipping(left, why) => {
                let skipped = (*left).min(bytes.len() as u64);
                out(Cut::Omitted(*why, skipped));
                *left -= skipped;
                if *left == 0 {
                    self.state = State::Framed;
                    self.cut(&bytes[skipped as usize..], out);
                }
            }
            State::Hunting(hunt, why) => {
                if let Some(rest) = hunt.push(bytes, sender, &mut |find| out(as_cut(find, *why))) {
                    self.state = State::Framed;
                    self.cut(&rest, out);
                }
            }
        }
    }

    pub fn gap(&mut self, Gap { why, bytes, exact }: Gap, sender: Option<Side>, out: &mut impl FnMut(Cut)) {
        let left = match (&self.state, wire::header(&self.unfinished)) {
            (State::Skipping(left, _), _) => *left,
            (_, Ok(Some(header))) => (header.frame_size() - self.unfinished.len()) as u64,
            _ => 0,
        };
        let dropped = self.finish(sender, out).len() as u64;
        out(Cut::Omitted(why, bytes + dropped));
        self.state = match left.checked_sub(bytes).filter(|_| exact) {
            Some(0) => State::Framed,
            Some(left) => State::Skipping(left, why),
            None => State::Hunting(Box::default(), why),
        };
    }

    /// No more bytes follow these. Returns the start of a packet, if they end inside one.
    pub fn finish(&mut self, sender: Option<Side>, out: &mut impl FnMut(Cut)) -> Vec<u8> {
        if let State::Hunting(hunt, why) = &mut self.state {
            hunt.finish(sender, &mut |find| out(as_cut(find, *why)));
        }
        std::mem::take(&mut self.unfinished)
    }

    fn cut(&mut self, bytes: &[u8], out: &mut impl FnMut(Cut)) {
        let Ok(()) = read_on::<Infallible>(&mut self.unfinished, bytes, |all| {
            let mut rest = all;
            loop {
                let (size, why) = match wire::header(rest) {
                    Ok(None) => break,
                    Ok(Some(header)) if header.frame_size() <= MAX_PACKET => {
                        let Some(frame) = rest.split_off(..header.frame_size()) else { break };
                        out(Cut::Packet(Bytes::copy_from_slice(frame)));
                        continue;
                    }
                    Ok(Some(header)) => (header.frame_size() as u64, Shortfall::TooLarge(MAX_PACKET)),
                    Err(_) => {
                        out(Cut::Endless(Bytes::copy_from_slice(rest)));
                        (u64::MAX, Shortfall::AfterFault)
                    }
                };
                let skipped = size.min(rest.len() as u64);
                out(Cut::Omitted(why, skipped));
                rest = &rest[skipped as usize..];
                if skipped < size {
                    self.state = State::Skipping(size - skipped, why);
                }
            }
            Ok(all.len() - rest.len())
        });
    }
}

fn as_cut(find: Find, why: Shortfall) -> Cut {
    match find {
        Find::Packet(frame) => Cut::Packet(frame),
        Find::Skipped(bytes) => Cut::Omitted(why, bytes as u64),
    }
}
