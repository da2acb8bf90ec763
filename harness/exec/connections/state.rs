//! The harness's end of one connection.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::received::Received;
use super::succession::Visit;
use crate::link::{Handshake, Link, Pace};
use crate::model::Closing;
use crate::spec::monitor::Monitor;
use crate::wire::{Framer, Kind, Packet, Side, Value, Version};

#[derive(Clone, Copy, Debug)]
pub struct Closure {
    pub how: Closing,
    pub at: Instant,
    pub event: usize,
}

/// What an actor answers by itself, and how soon.
#[derive(Clone, Debug, Default)]
pub struct ReplyPolicy {
    pub serve: bool,
    pub withhold: Vec<Kind>,
    pub delay: Duration,
}

pub struct ConnectionState {
    pub(super) link: Link,
    /// Our side.
    pub(super) side: Side,
    pub(super) version: Version,
    /// Its place in the timeline's connections; none for a tap's leg to the real broker, and for a stranger.
    pub(super) recorded_as: Option<usize>,
    /// Present if the other end is the subject.
    pub(super) monitor: Option<Monitor>,
    /// The other leg of a tap.
    pub(super) partner: Option<usize>,
    pub(super) inbox: VecDeque<Received>,
    /// The ids of other cases' QoS 2 messages whose PUBREL is yet to come.
    pub(super) foreign_ids: Vec<u16>,
    /// Cuts our own writes into frames, for the record.
    pub(super) written: Framer,
    pub(super) wrote_garbage: bool,
    pub(super) has_written: bool,
    pub(super) has_heard: bool,
    /// What was agreed when it opened or, if it could not open, why.
    pub(super) opened: Option<Result<Handshake, String>>,
    /// A CONNACK that accepts has crossed it.
    pub(super) accepted: bool,
    pub(super) their_close: Option<Closure>,
    pub(super) our_close: Option<Closing>,
    /// Their DISCONNECT, or their CONNACK that refuses.
    pub(super) last_word: Option<Packet>,
    pub(super) disconnected_at: Option<Instant>,
    pub(super) policy: ReplyPolicy,
    pub(super) mute: bool,
    /// Flushes and resets that the link has yet to finish.
    pub(super) unfinished: usize,
    /// The case is over; what the harness now does is not part of it.
    pub(super) leaving: bool,
    /// The harness stopped or interrupted the device while this was open.
    pub(super) cut_off: bool,
    /// The harness has stopped reading at some time, so the other end may have given up inside a packet.
    pub(super) was_stalled: bool,
    pub visit: Visit,
    dialled: Instant,
    /// Its CONNECT has been taken by a step.
    greeted: bool,
    takes_markers: bool,
    last_id: u16,
}

impl ConnectionState {
    pub(super) fn new(link: Link, side: Side, version: Version, dialled: Instant) -> Self {
        Self {
            link,
            side,
            version,
            recorded_as: None,
            monitor: None,
            partner: None,
            inbox: VecDeque::new(),
            foreign_ids: Vec::new(),
            written: Framer::new(usize::MAX),
            wrote_garbage: false,
            has_written: false,
            has_heard: false,
            opened: None,
            accepted: false,
            their_close: None,
            our_close: None,
            last_word: None,
            disconnected_at: None,
            policy: ReplyPolicy::default(),
            mute: false,
            unfinished: 0,
            leaving: false,
            cut_off: false,
            was_stalled: false,
            visit: Visit::new(dialled),
            dialled,
            greeted: false,
            takes_markers: false,
            last_id: 0,
        }
    }

    /// The harness is the broker here.
    pub fn faces_device(&self) -> bool {
        self.side == Side::Server
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn dialled(&self) -> Instant {
        self.dialled
    }

    pub fn opened(&self) -> Option<&Result<Handshake, String>> {
        self.opened.as_ref()
    }

    pub fn their_close(&self) -> Option<Closure> {
        self.their_close
    }

    pub fn was_reset_by_us(&self) -> bool {
        self.our_close == Some(Closing::Reset)
    }

    pub fn is_tapped(&self) -> bool {
        self.partner.is_some()
    }

    pub fn is_accepted(&self) -> bool {
        self.accepted
    }

    pub fn has_heard(&self) -> bool {
        self.has_heard
    }

    pub fn is_unused(&self) -> bool {
        !self.has_written && self.is_open()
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

    pub fn awaits_greeting(&self) -> bool {
        !self.greeted && self.is_open()
    }

    pub fn note_greeted(&mut self) {
        self.greeted = true;
    }

    /// True the first time only.
    pub fn needs_marker_subscription(&mut self) -> bool {
        !std::mem::replace(&mut self.takes_markers, true)
    }

    /// Far from the small ids that scenarios write out, so that the two never clash.
    pub fn next_id(&mut self) -> u16 {
        self.last_id = self.last_id % 60_000 + 1;
        self.last_id + 0x0100
    }

    pub fn unread(&self) -> &VecDeque<Received> {
        &self.inbox
    }

    /// The oldest unread packet that is wanted.
    pub fn take(&mut self, wanted: impl Fn(&Received) -> bool) -> Option<Received> {
        self.inbox.remove(self.inbox.iter().position(wanted)?)
    }

    /// Makes it the oldest unread packet.
    pub fn put_back(&mut self, received: Received) {
        self.inbox.push_front(received);
    }

    pub fn discard(&mut self, unwanted: impl Fn(&Received) -> bool) {
        self.inbox.retain(|received| !unwanted(received));
    }

    pub fn fall_silent(&mut self) {
        self.mute = true;
    }

    pub fn set_pace(&mut self, pace: Pace) {
        self.was_stalled |= pace == Pace::Stalled;
        self.link.set_pace(pace);
    }

    pub fn use_text_frames(&mut self, text: bool) {
        self.link.use_text_frames(text);
    }

    pub fn flush(&mut self) {
        if !self.is_silent() {
            self.unfinished += 1;
            self.link.flush();
        }
    }

    pub fn is_flushed(&self) -> bool {
        self.unfinished == 0
    }

    /// A close as a scenario sees it.
    pub fn close_value(&self, how: Closing) -> Value {
        let last = self.last_word.as_ref();
        Value::map([
            ("type", Value::text("close")),
            ("reset", (how == Closing::Reset).into()),
            ("code", last.map(|packet| packet.get("code")).into()),
            ("last", last.map(Packet::to_value).into()),
        ])
    }
}
