//! Writing to a connection, ending it, and putting faults on it.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::Stage;
use super::outcome::{Miss, Observed, Outcome, Stop};
use crate::link::Pace;
use crate::model::{Closing, Frame, Happening};
use crate::scenario::action::{Fault, Part};
use crate::scenario::{Draft, Outgoing, Split};
use crate::wire::{self, Kind, Packet, Side, Value};

const DEFAULT_GAP: Duration = Duration::from_millis(10);
/// The slowest link that a large transfer is given time for.
const SLOWEST_BYTES_PER_SECOND: u64 = 50_000;

impl Stage<'_> {
    pub(super) fn allow_for(&mut self, bytes: usize) {
        self.allowance += Duration::from_millis(bytes as u64 * 1000 / SLOWEST_BYTES_PER_SECOND);
    }

    /// Fills in the actor's client id and login.
    pub(super) fn with_defaults(&self, actor: &str, draft: &Draft) -> Draft {
        let mut draft = draft.clone();
        if draft.kind == Kind::Connect {
            draft
                .fields
                .entry("client_id".into())
                .or_insert_with(|| Value::text(format!("{}{actor}", self.ns)));
            let own_login = draft.fields.contains_key("user") || draft.fields.contains_key("password");
            if let Some(login) = self.broker.and_then(|broker| broker.login.as_ref()).filter(|_| !own_login) {
                draft = login.add_to(draft);
            }
        }
        draft
    }

    pub(super) fn build(&mut self, id: usize, actor: &str, draft: &Draft) -> Outcome<Packet> {
        let mut packet = self.with_defaults(actor, draft).build(self.peers[id].version)?;
        if matches!(packet.kind, Kind::Publish | Kind::Subscribe | Kind::Unsubscribe)
            && packet.id.is_some()
            && !draft.fields.contains_key("id")
        {
            packet.id = Some(self.peers[id].next_id());
        }
        Ok(packet)
    }

    /// Records the bytes and writes them whole.
    pub(super) fn transmit(&mut self, id: usize, bytes: Bytes) -> Option<usize> {
        self.transmit_in_pieces(id, bytes, None)
    }

    /// The same, cut as the step's `split` says.
    pub(super) fn transmit_for_step(&mut self, id: usize, bytes: Bytes) -> Option<usize> {
        self.catch_up();
        self.allow_for(bytes.len());
        self.transmit_in_pieces(id, bytes, self.current.options.split.clone())
    }

    fn transmit_in_pieces(&mut self, id: usize, bytes: Bytes, split: Option<Split>) -> Option<usize> {
        if self.peers[id].mute {
            return None;
        }
        self.largest_sent = self.largest_sent.max(bytes.len());
        let event = self.note_write(id, &bytes);
        let mut cuts: Vec<usize> = match split {
            None => Vec::new(),
            Some(Split::Every(size)) => (size..bytes.len()).step_by(size).collect(),
            Some(Split::At(offsets)) => offsets,
        };
        cuts.retain(|cut| (1..bytes.len()).contains(cut));
        cuts.sort_unstable();
        let gap = self.current.options.gap.unwrap_or(DEFAULT_GAP);
        self.allowance += gap.saturating_mul(cuts.len() as u32 * 2);
        let peer = &mut self.peers[id];
        peer.has_written = true;
        if !peer.manner.delay.is_zero() {
            peer.link.hold_until(Instant::now() + peer.manner.delay);
        }
        let mut start = 0;
        for cut in cuts {
            peer.link.write(bytes.slice(start..cut));
            peer.link.pause(gap);
            start = cut;
        }
        peer.link.write(bytes.slice(start..));
        event
    }

    fn note_write(&mut self, id: usize, bytes: &Bytes) -> Option<usize> {
        let peer = &mut self.peers[id];
        let (connection, from) = (peer.connection.filter(|_| !peer.leaving)?, peer.side);
        let is_one_frame = wire::header(bytes)
            .is_ok_and(|header| header.is_some_and(|header| header.frame_size() == bytes.len()));
        if is_one_frame && peer.written.pending().is_empty() && !peer.wrote_garbage {
            return Some(self.note_frame(id, connection, bytes.clone()));
        }
        peer.written.push(bytes);
        let mut event = None;
        while !self.peers[id].wrote_garbage {
            match self.peers[id].written.next_frame() {
                Ok(Some(frame)) => event = Some(self.note_frame(id, connection, frame)),
                Ok(None) => return event,
                Err(_) => self.peers[id].wrote_garbage = true,
            }
        }
        let garbage = self.peers[id].written.take_pending();
        let event = self.record.add(
            Instant::now(),
            Happening::Fragment { connection, from, frame: Frame::whole(garbage.clone()) },
        );
        self.judge(id, event, |monitor, sink| monitor.lost_framing(from, &garbage, sink));
        Some(event)
    }

    fn note_frame(&mut self, id: usize, connection: usize, frame: Bytes) -> usize {
        let peer = &mut self.peers[id];
        let (from, packet) = (peer.side, wire::decode(&frame, peer.version).packet);
        match (from, packet.connect()) {
            (Side::Client, Some(connect)) if !peer.accepted && !peer.has_heard && connect.level != 0 => {
                peer.version = connect.version();
                self.record.connections[connection].mqtt = peer.version;
            }
            (Side::Server, _) => peer.accepted |= packet.kind == Kind::Connack && packet.code == Some(0),
            _ => {}
        }
        let event = self
            .record
            .add(Instant::now(), Happening::Packet { connection, from, frame: Frame::whole(frame.clone()) });
        self.judge(id, event, |monitor, sink| monitor.packet(from, &frame, sink));
        if from == Side::Client {
            self.note_litter(&packet);
        }
        event
    }

    /// Records the start of a packet that will never be finished.
    pub(super) fn note_unfinished_write(&mut self, id: usize) {
        let peer = &mut self.peers[id];
        if let Some(connection) = peer.connection.filter(|_| !peer.written.pending().is_empty()) {
            let (from, rest) = (peer.side, peer.written.take_pending());
            peer.wrote_garbage = true;
            let event = self.record.add(
                Instant::now(),
                Happening::Fragment { connection, from, frame: Frame::whole(rest.clone()) },
            );
            self.judge(id, event, |monitor, sink| monitor.lost_framing(from, &rest, sink));
        }
    }

    pub(super) fn hang_up(&mut self, id: usize, how: Closing) {
        if self.peers[id].our_close.is_some_and(|earlier| earlier == how || earlier == Closing::Reset) {
            return;
        }
        self.note_unfinished_write(id);
        let peer = &mut self.peers[id];
        let (by, first) = (peer.side, peer.their_close.is_none());
        peer.our_close = Some(how);
        peer.link.close(how);
        peer.unfinished += usize::from(how == Closing::Reset && first);
        if let Some(connection) = peer.connection.filter(|_| !peer.leaving && first) {
            let event = self.record.add(Instant::now(), Happening::Close { connection, by, how });
            self.judge(id, event, |monitor, sink| monitor.closed(by, &[], sink));
        }
    }

    /// Waits until what was asked of the link is done, so that later steps come later. A reader that stalls is not
    /// waited for.
    pub(super) async fn finish_writes(&mut self, id: usize) -> Outcome<()> {
        let peer = &mut self.peers[id];
        if peer.our_close != Some(Closing::Reset) && peer.their_close.is_none() {
            peer.unfinished += 1;
            peer.link.flush();
        }
        let deadline = Instant::now() + self.timing.scaled(Duration::from_secs(2));
        self.wait_for(deadline, |stage| (stage.peers[id].unfinished == 0).then_some(())).await.map(drop)
    }

    pub(super) async fn send(
        &mut self,
        id: usize,
        actor: &str,
        packets: &[Outgoing],
        text_frame: bool,
    ) -> Outcome {
        let (mut frames, mut values) = (Vec::new(), Vec::new());
        for outgoing in packets {
            frames.push(match outgoing {
                Outgoing::Raw(bytes) => bytes.clone(),
                Outgoing::Packet(draft) => {
                    let packet = self.build(id, actor, draft)?;
                    self.be_fair_to_device(id, &packet)?;
                    values.extend(self.current.saves.then(|| packet.to_value()));
                    packet.encode()
                }
            });
        }
        self.peers[id].link.use_text_frames(text_frame);
        self.transmit_for_step(id, if frames.len() == 1 { frames.remove(0) } else { frames.concat().into() });
        self.peers[id].link.use_text_frames(false);
        self.finish_writes(id).await?;
        Ok(Observed::untimed(if values.len() == 1 { values.remove(0) } else { Value::List(values) }))
    }

    pub(super) async fn fault(&mut self, actor: &str, part: Part, fault: &Fault) -> Outcome {
        self.catch_up();
        let present = self.actors.get(actor).copied();
        let on_connection = || {
            present
                .ok_or_else(|| Stop::Unsure(Miss::new("no connection", "a connection to act on", "none yet")))
        };
        let text = match fault {
            Fault::Reset | Fault::Close => {
                let (id, how) = (
                    on_connection()?,
                    if matches!(fault, Fault::Reset) { Closing::Reset } else { Closing::Fin },
                );
                let legs = [Some(id), self.peers[id].partner];
                legs.into_iter().flatten().for_each(|leg| self.hang_up(leg, how));
                for leg in legs.into_iter().flatten() {
                    self.finish_writes(leg).await?;
                }
                return Ok(Observed::NOTHING);
            }
            Fault::Mute => {
                self.peers[on_connection()?].mute = true;
                "falls silent".to_owned()
            }
            Fault::Stall => {
                self.peers[on_connection()?].link.set_pace(Pace::Stalled);
                "stops reading".to_owned()
            }
            Fault::Throttle(rate) => {
                self.peers[on_connection()?].link.set_pace(Pace::BytesPerMillisecond(*rate));
                format!("reads {rate} bytes each millisecond")
            }
            Fault::Refuse => {
                self.driven()?.refusing = true;
                "refuses connections".to_owned()
            }
            Fault::Delay(_) | Fault::Serve(_) | Fault::Withhold(_) | Fault::Resume => {
                return self.change_manner(actor, part, fault);
            }
        };
        self.record.action(format!("{actor} {text}"));
        Ok(Observed::NOTHING)
    }

    pub(super) fn change_manner(&mut self, actor: &str, part: Part, fault: &Fault) -> Outcome {
        let present = self.actors.get(actor).copied();
        let mut manner = match (part, &mut self.driven, present) {
            (Part::Broker, Some(driven), _) => {
                driven.refusing &= !matches!(fault, Fault::Resume);
                driven.manner.clone()
            }
            (_, _, id) => id.map(|id| self.peers[id].manner.clone()).unwrap_or_default(),
        };
        match fault {
            Fault::Serve(on) => manner.serve = *on,
            Fault::Delay(delay) => {
                manner.delay = *delay;
                self.record.action(format!("{actor} delays its writes by {delay:?}"));
            }
            Fault::Withhold(kinds) => {
                manner.withhold.extend(kinds);
                self.record.action(format!("{actor} withholds {}", itertools::join(kinds, ", ")));
            }
            _ => {
                (manner.withhold, manner.delay) = Default::default();
                self.record.action(format!("{actor} resumes"));
                if let Some(id) = present {
                    self.peers[id].mute = false;
                    self.peers[id].link.set_pace(Pace::Free);
                }
            }
        }
        let mut affected = Vec::from_iter(present);
        if let (Part::Broker, Some(driven)) = (part, &mut self.driven) {
            driven.manner = manner.clone();
            affected.extend(&driven.waiting);
        }
        affected.iter().for_each(|&id| self.peers[id].manner = manner.clone());
        // What came a moment before the step is served like what comes after it.
        if let (Fault::Serve(true), Some(id)) = (fault, present) {
            for index in 0..self.peers[id].inbox.len() {
                let seen = self.peers[id].inbox[index].clone();
                self.peers[id].inbox[index].answered =
                    seen.answered || seen.flaw.is_none() && self.answer(id, &seen.packet);
            }
        }
        Ok(Observed::NOTHING)
    }
}
