//! What the harness does to a connection: writing, changing how it answers, and hanging up.

use bytes::Bytes;
use tokio::time::Instant;

use super::{CaseRecord, ConnectionState, Connections, ReplyPolicy};
use crate::exec::current_step::Cuts;
use crate::link::Pace;
use crate::model::{Closing, Frame, Happening};
use crate::wire::{self, Kind, Packet, Side};

impl Connections {
    /// Records the bytes and writes them whole. Returns their last event.
    pub fn transmit(&mut self, id: usize, bytes: Bytes, record: &mut CaseRecord) -> Option<usize> {
        self.transmit_cut(id, bytes, Cuts::default(), record)
    }

    pub fn transmit_cut(
        &mut self,
        id: usize,
        bytes: Bytes,
        cuts: Cuts,
        record: &mut CaseRecord,
    ) -> Option<usize> {
        if self.all[id].mute {
            return None;
        }
        self.note_question_behind_tap(id, &bytes);
        self.largest_write = self.largest_write.max(bytes.len());
        let event = self.note_write(id, &bytes, record);
        let state = &mut self.all[id];
        state.has_written = true;
        if !state.policy.delay.is_zero() {
            state.link.hold_until(self.clock.now() + state.policy.delay);
        }
        let mut start = 0;
        for cut in cuts.offsets {
            state.link.write(bytes.slice(start..cut));
            state.link.pause(cuts.gap);
            start = cut;
        }
        state.link.write(bytes.slice(start..));
        event
    }

    fn note_write(&mut self, id: usize, bytes: &Bytes, record: &mut CaseRecord) -> Option<usize> {
        let state = &mut self.all[id];
        let connection = state.recorded_as.filter(|_| !state.leaving)?;
        let is_one_frame = wire::header(bytes)
            .is_ok_and(|header| header.is_some_and(|header| header.frame_size() == bytes.len()));
        if is_one_frame && state.written.pending().is_empty() && !state.wrote_garbage {
            return Some(self.note_frame(id, connection, bytes.clone(), record));
        }
        state.written.push(bytes);
        let mut event = None;
        while !self.all[id].wrote_garbage {
            match self.all[id].written.next_frame() {
                Ok(Some(frame)) => event = Some(self.note_frame(id, connection, frame, record)),
                Ok(None) => return event,
                Err(_) => break,
            }
        }
        Some(self.note_garbage(id, connection, record))
    }

    fn note_frame(&mut self, id: usize, connection: usize, frame: Bytes, record: &mut CaseRecord) -> usize {
        let state = &mut self.all[id];
        let (from, packet) = (state.side, wire::decode(&frame, state.version).packet);
        match (from, packet.connect()) {
            (Side::Client, Some(connect)) if !state.accepted && !state.has_heard && connect.level != 0 => {
                state.version = connect.version();
                record.timeline.set_version(connection, state.version);
            }
            (Side::Server, _) => state.accepted |= packet.kind == Kind::Connack && packet.code == Some(0),
            _ => {}
        }
        let event = record.timeline.add_now(Happening::Packet {
            connection,
            from,
            frame: Frame::whole(frame.clone()),
        });
        self.judge(id, event, &mut record.ledger, |monitor, sink| monitor.packet(from, &frame, sink));
        if from == Side::Client {
            self.leftovers.note(&packet);
            self.interests.note(&packet);
        }
        event
    }

    fn note_garbage(&mut self, id: usize, connection: usize, record: &mut CaseRecord) -> usize {
        let state = &mut self.all[id];
        let (from, bytes) = (state.side, state.written.take_pending());
        state.wrote_garbage = true;
        let event = record.timeline.add_now(Happening::Fragment {
            connection,
            from,
            frame: Frame::whole(bytes.clone()),
        });
        self.judge(id, event, &mut record.ledger, |monitor, sink| monitor.lost_framing(from, &bytes, sink));
        event
    }

    /// Records the start of a packet that will never be finished.
    pub(super) fn note_unfinished_write(&mut self, id: usize, record: &mut CaseRecord) {
        let state = &self.all[id];
        if let Some(connection) = state.recorded_as.filter(|_| !state.written.pending().is_empty()) {
            self.note_garbage(id, connection, record);
        }
    }

    pub fn hang_up(&mut self, id: usize, how: Closing, record: &mut CaseRecord) {
        if self.all[id].our_close.is_some_and(|earlier| earlier == how || earlier == Closing::Reset) {
            return;
        }
        self.note_unfinished_write(id, record);
        let state = &mut self.all[id];
        let (by, first) = (state.side, state.their_close.is_none());
        (state.our_close, state.visit.active_at) = (Some(how), self.clock.now());
        state.link.close(how);
        state.unfinished += usize::from(how == Closing::Reset && first);
        if let Some(connection) = state.recorded_as.filter(|_| !state.leaving && first) {
            let event = record.timeline.add_now(Happening::Close { connection, by, how });
            self.judge(id, event, &mut record.ledger, |monitor, sink| monitor.closed(by, &[], sink));
        }
    }

    /// The connection on which a device has been waiting longest for the close that a broker owes a DISCONNECT or
    /// a FIN, and since when. Behind a tap, that is the real broker's part.
    pub fn awaiting_our_close(&self) -> Option<(Instant, usize)> {
        let ours = self.all.iter().enumerate().filter(|(_, state)| {
            state.faces_device() && state.our_close.is_none() && !state.mute && !state.is_tapped()
        });
        let half_closed = |state: &ConnectionState| {
            state.their_close.as_ref().filter(|close| close.how == Closing::Fin).map(|close| close.at)
        };
        ours.filter_map(|(id, state)| Some((state.disconnected_at.or(half_closed(state))?, id))).min()
    }

    /// This connection and, in a tap, its other leg.
    pub fn legs(&self, id: usize) -> Vec<usize> {
        std::iter::once(id).chain(self.all[id].partner).collect()
    }

    /// For the actor's present connection and, if it `faces_device`, for the device's later ones too.
    pub fn change_policy(&mut self, actor: &str, faces_device: bool, change: impl FnOnce(&mut ReplyPolicy)) {
        let present = self.of(actor);
        let mut policy = match present {
            _ if faces_device => self.device_policy.clone(),
            Some(id) => self.all[id].policy.clone(),
            None => ReplyPolicy::default(),
        };
        change(&mut policy);
        for &id in present.iter().chain(self.unclaimed.iter().filter(|_| faces_device)) {
            self.all[id].policy = policy.clone();
        }
        if faces_device {
            self.device_policy = policy;
        }
    }

    /// Ends a `mute`, a `stall` and a `throttle`.
    pub fn resume(&mut self, id: usize) {
        self.all[id].mute = false;
        self.all[id].link.set_pace(Pace::Free);
    }

    /// What came a moment before `serve` is served like what comes after it.
    pub fn answer_unread(&mut self, id: usize, record: &mut CaseRecord) {
        for index in 0..self.all[id].inbox.len() {
            let received = self.all[id].inbox[index].clone();
            self.all[id].inbox[index].answered =
                received.answered || received.flaw.is_none() && self.answer(id, &received.packet, record);
        }
    }

    /// Stops recording our own doings. Clients leave by DISCONNECT, so that no will is published; it returns those.
    pub fn begin_leaving(&mut self, record: &mut CaseRecord) -> Vec<usize> {
        let mut disconnected = Vec::new();
        for id in 0..self.all.len() {
            self.note_unfinished_write(id, record);
            let state = &mut self.all[id];
            state.leaving = true;
            if !state.faces_device() && !state.is_tapped() && state.is_in_step() {
                state.link.set_pace(Pace::Free);
                state.link.write(Packet::new(Kind::Disconnect, state.version).encode());
                self.hang_up(id, Closing::Fin, record);
                disconnected.push(id);
            }
        }
        disconnected
    }

    pub fn reset_the_rest(&mut self, record: &mut CaseRecord) {
        for id in 0..self.all.len() {
            if self.all[id].their_close.is_none() {
                self.hang_up(id, Closing::Reset, record);
            }
        }
    }

    pub fn are_all_done(&self) -> bool {
        self.all.iter().all(|state| state.is_flushed() || state.their_close.is_some())
    }
}
