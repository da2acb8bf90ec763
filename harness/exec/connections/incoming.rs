//! What arrives: it is recorded and judged, then answered, passed through a tap, or kept for a step.

use std::io::{self, ErrorKind};

use bytes::Bytes;
use tokio::time::Instant;
use wildmatch::WildMatch;

use super::{CaseRecord, Closure, Connections, Received, acknowledgement};
use crate::error::RigError;
use crate::exec::stop::{Deviation, StepResult, Stop};
use crate::link::{Arrival, Signal, UnsupportedTls};
use crate::model::{Closing, Cue, Frame, Happening, Symptom, Verdict};
use crate::spec::Rule;
use crate::wire::{self, Connect, FrameError, Kind, Packet, Side, quoted};

impl Connections {
    /// Cancel-safe.
    pub async fn next_arrival(&mut self) -> Option<Arrival> {
        self.arrivals.recv().await
    }

    /// What has arrived by now, and not what follows it.
    pub fn arrived(&mut self) -> Vec<Arrival> {
        (0..self.arrivals.len()).filter_map(|_| self.arrivals.try_recv().ok()).collect()
    }

    /// An error ends the case, whatever step is running.
    pub fn take_in(
        &mut self,
        Arrival { link: id, at, signal }: Arrival,
        record: &mut CaseRecord,
    ) -> StepResult<()> {
        if !self.screen_broker_behind(id, at, &signal)? {
            return Ok(());
        }
        let state = &mut self.all[id];
        match signal {
            Signal::Done => state.unfinished = state.unfinished.saturating_sub(1),
            _ if state.our_close == Some(Closing::Reset) => {}
            Signal::Ready(handshake) => {
                if let (Some(version), Some(_)) = (handshake.tls_version, state.recorded_as) {
                    record.timeline.action(format!("TLS {version} is up"));
                }
                state.opened = Some(Ok(handshake));
            }
            Signal::Failed(error) => return self.failed_to_open(id, at, &error, record),
            Signal::Frame(frame) => return self.frame(id, at, frame, record),
            Signal::Garbage(bytes, error) => return self.garbage(id, at, bytes, error, record),
            Signal::TextFrame => {
                let event = record.timeline.action("a WebSocket text frame arrived");
                let deviation =
                    Deviation::new(Symptom::TextFrame, "binary frames", "a text frame").at(Some(event));
                record.ledger.find(Verdict::Fail, vec![Rule::statement("MQTT-6.0.0-1")], deviation);
            }
            Signal::Closed { how, leftover } => self.closed(id, at, how, leftover, record),
        }
        Ok(())
    }

    /// Records what the other end has sent of a packet that it has not finished, which no step has seen.
    pub fn note_partial_packets(&self, record: &mut CaseRecord) {
        for state in self.all.iter().filter(|state| state.their_close.is_none()) {
            if let Some((connection, frame)) = state.recorded_as.zip(state.link.partial_packet()) {
                record.timeline.add_now(Cue::Unfinished.note(""));
                record.timeline.add_now(Happening::Fragment { connection, from: state.side.other(), frame });
            }
        }
    }

    fn failed_to_open(
        &mut self,
        id: usize,
        at: Instant,
        error: &io::Error,
        record: &mut CaseRecord,
    ) -> StepResult<()> {
        let state = &mut self.all[id];
        let event = record.timeline.action(format!("the connection did not open: {error}"));
        (state.opened, state.visit.active_at) = (Some(Err(error.to_string())), at);
        (state.their_close, state.unfinished) = (Some(Closure { how: Closing::Reset, at, event }), 0);
        if let Some(lack) = UnsupportedTls::of(error) {
            return Err(Stop::Skip(lack.to_string()));
        }
        let unreachable = !matches!(error.kind(), ErrorKind::Other | ErrorKind::InvalidData);
        if state.side == Side::Client && (unreachable || state.monitor.is_none()) {
            return Err(RigError::new(format!("cannot connect to the broker: {error}")).into());
        }
        Ok(())
    }

    fn frame(&mut self, id: usize, at: Instant, frame: Bytes, record: &mut CaseRecord) -> StepResult<()> {
        record.timeline.make_room(frame.len())?;
        self.dial_place.take_if(|_| id + 1 == self.all.len());
        let state = &mut self.all[id];
        let wire::Decoded { packet, flaw, .. } = wire::decode(&frame, state.version);
        let (from, is_first) = (state.side.other(), !std::mem::replace(&mut state.has_heard, true));
        if let Some(connect) = packet.connect().filter(|_| is_first && from == Side::Client) {
            state.version = connect.version();
            if self.turns_away(id, connect, record) {
                return Ok(());
            }
        }
        let state = &mut self.all[id];
        let Some(connection) = state.recorded_as else {
            self.pass_on(id, &packet, frame, record);
            return Ok(());
        };
        let version = state.version;
        state.visit.hear(&packet, at);
        state.disconnected_at = state.disconnected_at.or((packet.kind == Kind::Disconnect).then_some(at));
        record.timeline.set_version(connection, version);
        let event = record
            .timeline
            .add(at, Happening::Packet { connection, from, frame: Frame::whole(frame.clone()) });
        if flaw.is_none() && self.sets_aside(id, &packet, &frame, event, record) {
            return Ok(());
        }
        let state = &mut self.all[id];
        match packet.kind {
            Kind::Connack if from == Side::Server && packet.code == Some(0) && !state.accepted => {
                state.accepted = true
            }
            Kind::Connack | Kind::Disconnect => state.last_word = Some(packet.clone()),
            _ if state.accepted && state.monitor.is_some() => record.ledger.note_serving(),
            _ => {}
        }
        self.judge(id, event, &mut record.ledger, |monitor, sink| monitor.packet(from, &frame, sink));
        self.pass_on(id, &packet, frame.clone(), record);
        let answered = flaw.is_none() && self.answer(id, &packet, record);
        let flaw = flaw.map(|flaw| flaw.to_string());
        self.all[id].inbox.push_back(Received { packet, frame, version, event, at, answered, flaw });
        Ok(())
    }

    /// Another case's message is a fault of its own, and no step sees it. It is acknowledged, so that it holds up
    /// none of this case's. Returns whether the packet is such a message, or its PUBREL.
    fn sets_aside(
        &mut self,
        id: usize,
        packet: &Packet,
        frame: &Bytes,
        event: usize,
        record: &mut CaseRecord,
    ) -> bool {
        let state = &mut self.all[id];
        if state.faces_device() || state.monitor.is_none() {
            return false;
        }
        let released = state.foreign_ids.iter().position(|&known| Some(known) == packet.id);
        match (packet.message(), released) {
            (Some((topic, _)), _) if self.interests.is_foreign(topic) => {
                state.foreign_ids.extend(packet.id.filter(|_| packet.qos() == 2 && released.is_none()));
                let bytes = wire::range_of(&wire::explain(frame, state.version).fields, "topic");
                let expected = "only messages that match a subscription of this client";
                let seen = packet.to_string();
                let deviation = Deviation::new(Symptom::ForeignMessage, expected, seen).marking(event, bytes);
                record.ledger.find(Verdict::Fail, vec![Rule::statement("MQTT-3.3.2-3")], deviation);
            }
            (None, Some(at)) if packet.kind == Kind::Pubrel => drop(state.foreign_ids.remove(at)),
            _ => return false,
        }
        self.judge(id, event, &mut record.ledger, |monitor, sink| monitor.packet(Side::Server, frame, sink));
        let state = &self.all[id];
        let answer = acknowledgement(packet, state.version).filter(|_| state.is_in_step() && !state.leaving);
        if let Some(answer) = answer {
            self.transmit(id, answer.encode(), record);
        }
        true
    }

    fn garbage(
        &mut self,
        id: usize,
        at: Instant,
        bytes: Bytes,
        error: FrameError,
        record: &mut CaseRecord,
    ) -> StepResult<()> {
        let (Some(connection), from) = (self.all[id].recorded_as, self.all[id].side.other()) else {
            return Ok(());
        };
        record.timeline.make_room(bytes.len())?;
        let event = record
            .timeline
            .add(at, Happening::Fragment { connection, from, frame: Frame::whole(bytes.clone()) });
        self.judge(id, event, &mut record.ledger, |monitor, sink| monitor.lost_framing(from, &bytes, sink));
        if let FrameError::TooLarge { .. } = error {
            let deviation =
                Deviation::new(Symptom::Oversized, "packets of at most 64 MiB", error.to_string());
            return Err(Stop::Broke(deviation.marking(event, Some(1..5))));
        }
        Ok(())
    }

    fn closed(&mut self, id: usize, at: Instant, how: Closing, leftover: Bytes, record: &mut CaseRecord) {
        self.note_unfinished_write(id, record);
        let state = &self.all[id];
        let (by, mut event) = (state.side.other(), record.timeline.latest_event());
        if let Some(connection) = state.recorded_as.filter(|_| !state.leaving) {
            let fragment = (!leftover.is_empty()).then(|| {
                record.timeline.add(
                    at,
                    Happening::Fragment { connection, from: by, frame: Frame::whole(leftover.clone()) },
                )
            });
            event = record.timeline.add(at, Happening::Close { connection, by, how });
            // A packet that the harness cut off, by a reset, a stall or stopping the device, is not the subject's doing.
            let unfinished =
                if how == Closing::Reset || state.cut_off || state.was_stalled { &[][..] } else { &leftover };
            let evidence = fragment.unwrap_or(event);
            self.judge(id, evidence, &mut record.ledger, |monitor, sink| {
                monitor.closed(by, unfinished, sink)
            });
        }
        self.all[id].their_close = Some(Closure { how, at, event });
        self.all[id].visit.active_at = at;
        if let Some((partner, _)) = self.legs_of_tap(id).filter(|(_, near)| !self.all[*near].mute) {
            self.hang_up(partner, how, record);
        }
    }

    /// Under TLS the listener cannot read a client id, so a stranger shows only here.
    fn turns_away(&mut self, id: usize, connect: &Connect, record: &mut CaseRecord) -> bool {
        let name = connect.client_id.clone().unwrap_or_default();
        let is_other = |own: &String| !WildMatch::new(own).matches(&String::from_utf8_lossy(&name));
        let stranger = self.device_client_id.as_ref().is_some_and(is_other);
        if stranger {
            self.unclaimed.retain(|unclaimed| *unclaimed != id);
            record.timeline.action(format!("a stranger, {}, is turned away", quoted(&name)));
            (self.all[id].recorded_as, self.all[id].monitor) = (None, None);
            self.hang_up(id, Closing::Reset, record);
        }
        stranger
    }

    /// Returns whether the packet is now taken care of.
    pub(super) fn answer(&mut self, id: usize, packet: &Packet, record: &mut CaseRecord) -> bool {
        let state = &self.all[id];
        let willing = state.policy.serve || packet.kind == Kind::Pingreq && state.faces_device();
        let Some(answer) = acknowledgement(packet, state.version) else { return false };
        if state.policy.withhold.contains(&answer.kind) {
            return false;
        }
        if state.is_tapped() {
            return true;
        }
        let answers = willing && state.is_in_step() && !state.leaving;
        if answers {
            self.transmit_or_hold(id, answer.kind, answer.encode(), record);
        }
        answers
    }

    /// The other leg, and the one that is recorded and holds the tap's faults.
    fn legs_of_tap(&self, id: usize) -> Option<(usize, usize)> {
        let partner = self.all[id].partner?;
        Some((partner, if self.all[id].faces_device() { id } else { partner }))
    }

    fn pass_on(&mut self, id: usize, packet: &Packet, frame: Bytes, record: &mut CaseRecord) {
        let Some((partner, near)) = self.legs_of_tap(id) else { return };
        self.leftovers.note(packet);
        if self.all[near].policy.withhold.contains(&packet.kind) {
            record.timeline.action(format!("the tap withheld a {}", packet.kind));
        } else if !self.all[near].mute && self.all[partner].our_close.is_none() {
            self.all[partner].version = self.all[near].version;
            self.transmit_or_hold(partner, packet.kind, frame, record);
        }
    }
}
