//! The harness's end of one connection.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::link::{Handshake, Link};
use crate::model::Closing;
use crate::spec::Rule;
use crate::spec::monitor::Monitor;
use crate::wire::{Framer, Kind, Packet, Side, Value, Version};

/// A packet from the other end.
#[derive(Clone, Debug)]
pub struct Seen {
    pub packet: Packet,
    pub frame: Bytes,
    pub version: Version,
    pub event: usize,
    pub at: Instant,
    /// It has been acknowledged automatically.
    pub answered: bool,
    /// Why its fields cannot be trusted.
    pub flaw: Option<String>,
}

impl Seen {
    pub fn new(frame: Bytes, version: Version, event: usize, at: Instant) -> Self {
        let decoded = crate::wire::decode(&frame, version);
        Self {
            packet: decoded.packet,
            frame,
            version,
            event,
            at,
            answered: false,
            flaw: decoded.flaw.map(|flaw| flaw.to_string()),
        }
    }

    pub fn is_ping(&self) -> bool {
        matches!(self.packet.kind, Kind::Pingreq | Kind::Pingresp)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub how: Closing,
    pub at: Instant,
    pub event: usize,
}

/// What an actor does by itself. The broker that faces a device keeps it from one connection to the next.
#[derive(Clone, Debug, Default)]
pub struct Manner {
    pub serve: bool,
    pub withhold: Vec<Kind>,
    pub delay: Duration,
}

pub struct Peer {
    pub link: Link,
    /// Our side.
    pub side: Side,
    pub version: Version,
    /// Its place in the report; none for a tap's leg to the real broker, and for a stranger.
    pub connection: Option<usize>,
    /// Present if the other end is the subject.
    pub monitor: Option<Monitor>,
    /// The other leg of a tap.
    pub partner: Option<usize>,
    pub inbox: VecDeque<Seen>,
    /// Cuts our own writes into frames, for the record.
    pub written: Framer,
    pub wrote_garbage: bool,
    pub has_written: bool,
    pub has_heard: bool,
    pub dialled: Instant,
    /// When it opened and what was agreed or, if it could not open, why.
    pub opened: Option<(Instant, Result<Handshake, String>)>,
    /// A CONNACK that accepts has crossed it.
    pub accepted: bool,
    /// Its CONNECT has been taken by a step.
    pub greeted: bool,
    pub their_close: Option<Ending>,
    pub our_close: Option<Closing>,
    /// Their DISCONNECT, or their CONNACK that refuses.
    pub last_word: Option<Packet>,
    pub manner: Manner,
    pub mute: bool,
    /// Flushes and resets that the link has yet to finish.
    pub unfinished: usize,
    /// The case is over; what the harness now does is not part of it.
    pub leaving: bool,
    pub marker_topic: Option<Bytes>,
    last_id: u16,
}

impl Peer {
    pub fn new(link: Link, side: Side, version: Version) -> Self {
        Self {
            link,
            side,
            version,
            connection: None,
            monitor: None,
            partner: None,
            inbox: VecDeque::new(),
            written: Framer::new(usize::MAX),
            wrote_garbage: false,
            has_written: false,
            has_heard: false,
            dialled: Instant::now(),
            opened: None,
            accepted: false,
            greeted: false,
            their_close: None,
            our_close: None,
            last_word: None,
            manner: Manner::default(),
            mute: false,
            unfinished: 0,
            leaving: false,
            marker_topic: None,
            last_id: 0,
        }
    }

    pub fn is_open(&self) -> bool {
        self.their_close.is_none() && self.our_close.is_none()
    }

    /// Nothing more can arrive.
    pub fn is_silent(&self) -> bool {
        self.their_close.is_some() || self.our_close == Some(Closing::Reset)
    }

    /// A further packet from us would be read as one.
    pub fn is_in_step(&self) -> bool {
        self.is_open()
            && self.accepted
            && !self.mute
            && !self.wrote_garbage
            && self.written.pending().is_empty()
    }

    /// Far from the small ids that scenarios write out, so that the two never clash.
    pub fn next_id(&mut self) -> u16 {
        self.last_id = self.last_id % 60_000 + 1;
        self.last_id + 0x0100
    }

    pub fn take(&mut self, wanted: impl Fn(&Seen) -> bool) -> Option<Seen> {
        self.inbox.remove(self.inbox.iter().position(wanted)?)
    }

    pub fn close_value(&self, how: Closing) -> Value {
        let last = self.last_word.as_ref();
        Value::map([
            ("type", Value::text("close")),
            ("reset", (how == Closing::Reset).into()),
            ("code", last.map(|packet| packet.get("code")).into()),
            ("last", last.map(Packet::to_value).into()),
        ])
    }

    /// Statement ids are those of the connection's version, so one of another version earns nothing.
    pub fn held(&self, version: Version) -> Vec<Rule> {
        let monitor = self.monitor.as_ref().filter(|monitor| monitor.version() == version);
        monitor.map(|monitor| monitor.held(self.side.other())).unwrap_or_default()
    }
}
