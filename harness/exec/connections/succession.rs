//! A shipped image's connections as a series: one ends in sleep or is lost, and the next takes its place.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;

use super::{BROKER, CaseRecord, Connections, Received};
use crate::model::Closing;
use crate::scenario::Farewell;
use crate::wire::{Body, Connect, Kind, Packet, Version, property};

/// A device that sleeps without a word is taken to be asleep once nothing has crossed for this long.
const DOZES_AFTER: Duration = Duration::from_millis(1500);

/// What a connection's place in the series needs to be known.
pub struct Visit {
    /// When the latest packet or close crossed.
    pub(super) active_at: Instant,
    client_id: Option<Bytes>,
    /// Its CONNECT asks to go on with a session, and to leave one behind.
    resumes: bool,
    lasts: bool,
    has_session: bool,
    packets: usize,
    filters: usize,
    hold: Hold,
    dozed: bool,
}

/// A device stays awake for its acknowledgements, so holding those back keeps its window open.
enum Hold {
    NotYet,
    Until(Instant, Vec<(Kind, Bytes)>),
    Over,
}

impl Visit {
    pub(super) fn new(dialled: Instant) -> Self {
        Self {
            active_at: dialled,
            client_id: None,
            resumes: false,
            lasts: false,
            has_session: false,
            packets: 0,
            filters: 0,
            hold: Hold::NotYet,
            dozed: false,
        }
    }

    pub(super) fn hear(&mut self, packet: &Packet, at: Instant) {
        self.active_at = self.active_at.max(at);
        self.packets += 1;
        match &packet.body {
            Body::Connect(connect) => {
                (self.client_id, self.resumes) = (connect.client_id.clone(), !connect.has(Connect::CLEAN));
                self.lasts = match connect.version() {
                    Version::V311 => self.resumes,
                    Version::V5 => packet.number(property::SESSION_EXPIRY) > Some(0),
                };
            }
            Body::Subscribe(subscriptions) => self.filters += subscriptions.len(),
            _ => {}
        }
    }

    /// Whether a message for one of its usual filters would reach it.
    pub fn is_subscribed(&self, usual: usize) -> bool {
        self.has_session || self.filters >= usual
    }
}

impl Connections {
    pub fn expect_sleep(&mut self, farewell: Farewell) {
        self.farewell = Some(farewell);
    }

    /// The device was accepted here, and has ended the connection of its own accord.
    pub fn has_left(&self, id: usize) -> bool {
        let state = &self.all[id];
        state.accepted
            && (state.disconnected_at.is_some() || state.their_close.is_some() && state.our_close.is_none())
    }

    /// It has left in the way in which it goes to sleep.
    pub fn is_asleep(&self, id: usize) -> bool {
        let state = &self.all[id];
        let said_goodbye = state.last_word.as_ref().is_some_and(|word| word.code.unwrap_or(0) < 0x80);
        match self.farewell.filter(|_| state.faces_device() && state.accepted) {
            None => false,
            Some(Farewell::Close) if state.last_word.is_none() => self.has_left(id),
            Some(_) => said_goodbye || state.visit.dozed,
        }
    }

    /// The broker's connection ended at its CONNECT by that time, as one does that a restart has overtaken.
    pub fn was_abandoned_by(&self, time: Instant) -> bool {
        let state = self.of(BROKER).map(|id| &self.all[id]);
        state.is_some_and(|it| it.visit.packets <= 1 && it.their_close.is_some_and(|close| close.at < time))
    }

    pub fn device_is_asleep(&self) -> bool {
        self.of(BROKER).is_some_and(|id| self.is_asleep(id))
    }

    /// When the device last dialled and, unless that connection is still in use, when it ended.
    pub fn latest_visit(&self) -> Option<(Instant, Option<Instant>)> {
        let state = self.all.iter().rfind(|state| state.faces_device() && state.recorded_as.is_some())?;
        let is_over = !state.is_open() || state.disconnected_at.is_some();
        Some((state.dialled(), is_over.then_some(state.visit.active_at)))
    }

    /// A new connection with which the device means to replace the broker's present one.
    pub fn successor(&self) -> Option<usize> {
        let present = &self.all[self.of(BROKER)?];
        self.unclaimed.iter().copied().find(|&id| {
            let next = &self.all[id];
            let replaces = !present.is_open() || next.visit.client_id == present.visit.client_id;
            next.is_open() && next.visit.client_id.is_some() && replaces
        })
    }

    /// Accepts that connection as a broker would, with the session that the last one left. What no step has read of
    /// the last one stays to be read.
    pub fn accept_successor(&mut self, record: &mut CaseRecord) -> Option<usize> {
        let (old, new) = (self.of(BROKER).filter(|&id| self.all[id].accepted)?, self.successor()?);
        let dialled = self.all[new].dialled();
        self.claim(|state| state.dialled() == dialled && state.is_open());
        // After any ending but sleep, a later `accept` may still mean this connection.
        if self.is_asleep(old) {
            self.all[new].note_greeted();
        }
        if self.all[old].is_open() {
            self.hang_up(old, Closing::Fin, record);
        }
        let (before, next) = (&self.all[old].visit, &self.all[new].visit);
        let has_session = before.lasts && next.resumes && before.client_id == next.client_id;
        self.all[new].visit.has_session = has_session;
        if !self.all[new].is_tapped() {
            let connack = Packet::new(Kind::Connack, self.all[new].version);
            let connack = Packet { body: Body::Connack { flags: has_session.into() }, ..connack };
            self.transmit(new, connack.encode(), record);
            self.answer_unread(new, record);
        }
        // An acknowledgement means nothing on another connection.
        let lasts = |it: &Received| {
            !it.is_ping() && !matches!(it.packet.kind, Kind::Puback | Kind::Pubrec | Kind::Pubcomp)
        };
        let mut unread = std::mem::take(&mut self.all[old].inbox);
        unread.retain(lasts);
        unread.iter_mut().for_each(|it| it.answered = true);
        unread.append(&mut self.all[new].inbox);
        self.all[new].inbox = unread;
        Some(new)
    }

    /// Once for each connection.
    pub fn hold_acknowledgements(&mut self, id: usize, until: Instant) {
        let hold = &mut self.all[id].visit.hold;
        if matches!(hold, Hold::NotYet) {
            *hold = Hold::Until(until, Vec::new());
        }
    }

    pub fn release_acknowledgements(&mut self, id: usize, record: &mut CaseRecord) {
        let hold = &mut self.all[id].visit.hold;
        let Hold::Until(_, held) = hold else { return };
        let held = std::mem::take(held);
        *hold = Hold::Over;
        self.all[id].visit.active_at = self.clock.now();
        for (kind, frame) in held {
            if self.all[id].is_in_step() && !self.all[id].policy.withhold.contains(&kind) {
                self.transmit(id, frame, record);
            }
        }
    }

    /// Writes an automatic or tapped packet, unless it is one to hold back.
    pub(super) fn transmit_or_hold(&mut self, id: usize, kind: Kind, frame: Bytes, record: &mut CaseRecord) {
        match &mut self.all[id].visit.hold {
            Hold::Until(_, held) if matches!(kind, Kind::Puback | Kind::Pubrec) => held.push((kind, frame)),
            _ => drop(self.transmit(id, frame, record)),
        }
    }

    /// When `attend_to_sleeper` has something to do.
    pub fn sleeper_is_due(&self) -> Option<Instant> {
        let state = &self.all[self.of(BROKER)?];
        let may_doze = self.farewell == Some(Farewell::Silence) && state.is_open() && state.accepted;
        match state.visit.hold {
            _ if state.leaving => None,
            Hold::Until(until, _) => Some(until),
            _ => may_doze.then(|| state.visit.active_at + DOZES_AFTER),
        }
    }

    pub fn attend_to_sleeper(&mut self, record: &mut CaseRecord) {
        let Some(id) = self.of(BROKER) else { return };
        if matches!(self.all[id].visit.hold, Hold::Until(..)) {
            return self.release_acknowledgements(id, record);
        }
        record.timeline.action("the device has fallen silent, as it does to sleep");
        self.all[id].visit.dozed = true;
        self.hang_up(id, Closing::Reset, record);
    }

    pub fn withholds_from_device(&self) -> bool {
        !self.device_policy.withhold.is_empty()
    }
}
