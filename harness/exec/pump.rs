//! The loop: waits for whatever comes next, records it, and has the monitor judge it.

use std::future::pending;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::net::TcpStream;

use super::Stage;
use super::outcome::{Miss, Outcome, Stop};
use super::peer::{Ending, Seen};
use crate::device::DeviceEvent;
use crate::error::RigError;
use crate::link::{Arrival, Signal};
use crate::model::{Closing, Evidence, Finding, Frame, Happening, Judge, Verdict};
use crate::spec::monitor::{Monitor, Violation};
use crate::spec::{Level, Rule};
use crate::wire::{self, FrameError, Kind, Side, Version};

/// A case that has heard nothing for this long is waiting for a timer, and lets another begin.
const IDLE: Duration = Duration::from_millis(100);

enum Input {
    Link(Arrival),
    Device(Instant, DeviceEvent),
    Caller(TcpStream),
}

impl Stage<'_> {
    async fn next_input(&mut self) -> Input {
        let (device, callers) = match &mut self.driven {
            Some(driven) => (driven.device.as_deref_mut(), Some(&mut *driven.callers)),
            None => (None, None),
        };
        let event = async {
            match device {
                Some(device) => device.event().await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            Some(arrival) = self.arrivals.recv() => Input::Link(arrival),
            Some(tcp) = async { callers?.recv().await } => Input::Caller(tcp),
            (at, event) = event => Input::Device(at, event),
        }
    }

    fn take_in(&mut self, input: Input) {
        match input {
            Input::Link(arrival) => self.arrive(arrival),
            Input::Device(at, event) => self.hear(at, event),
            Input::Caller(tcp) => self.admit(tcp),
        }
    }

    /// Takes in what has already arrived, so that the record has it before what we do next.
    pub(super) fn catch_up(&mut self) {
        for _ in 0..self.arrivals.len() {
            if let Ok(arrival) = self.arrivals.try_recv() {
                self.arrive(arrival);
            }
        }
    }

    /// Runs the loop until `look` finds something, or gives None at the deadline.
    pub(super) async fn wait_for<T>(
        &mut self,
        mut deadline: Instant,
        mut look: impl FnMut(&mut Self) -> Option<T>,
    ) -> Outcome<Option<T>> {
        let mut may_extend = true;
        loop {
            if let Some(stop) = self.halt.take() {
                return Err(stop);
            }
            if let Some(found) = look(self) {
                return Ok(Some(found));
            }
            let now = Instant::now();
            if now >= deadline {
                // On a busy host the timer and the data are both late, and the data may be just behind.
                let lag = now - deadline;
                if !std::mem::take(&mut may_extend) || lag < Duration::from_millis(5) {
                    return Ok(None);
                }
                deadline = now + lag.min(Duration::from_secs(1));
            }
            let wake = if self.turn.is_some() { deadline.min(now + IDLE) } else { deadline };
            match tokio::time::timeout_at(wake.into(), self.next_input()).await {
                Ok(input) => self.take_in(input),
                Err(_) => self.turn = None,
            }
        }
    }

    /// Lets time pass, unless `look` finds something first.
    pub(super) async fn idle_until<T>(
        &mut self,
        end: Instant,
        look: impl FnMut(&mut Self) -> Option<T>,
    ) -> Outcome<Option<T>> {
        self.turn = None;
        self.wait_for(end, look).await
    }

    pub(super) async fn sleep(&mut self, period: Duration) -> Outcome<()> {
        self.idle_until(Instant::now() + period, |_| None::<()>).await.map(drop)
    }

    /// Keeps the connections served while something else is done.
    pub(super) async fn meanwhile<T>(&mut self, work: impl Future<Output = T>) -> T {
        tokio::pin!(work);
        loop {
            tokio::select! {
                biased;
                outcome = &mut work => return outcome,
                input = self.next_input() => self.take_in(input),
            }
        }
    }

    /// Returns false, and ends the case, if the subject has sent more than a case may hold.
    pub(super) fn has_room(&mut self, bytes: usize) -> bool {
        let room = self.record.admit(bytes);
        if !room {
            let miss = Miss::new(
                "flood",
                "at most 128 MiB and 500,000 packets or lines in a case",
                "more than that",
            );
            self.halt.get_or_insert(Stop::Broke(miss));
        }
        room
    }

    fn arrive(&mut self, Arrival { link: id, at, signal }: Arrival) {
        let peer = &mut self.peers[id];
        match signal {
            Signal::Done => peer.unfinished = peer.unfinished.saturating_sub(1),
            _ if peer.our_close == Some(Closing::Reset) => {}
            Signal::Ready(handshake) => {
                if let (Some(version), Some(_)) = (handshake.tls_version, peer.connection) {
                    self.record.action(format!("TLS {version} is up"));
                }
                peer.opened = Some((at, Ok(handshake)));
            }
            Signal::Failed(error) => {
                let event = self.record.action(format!("the connection did not open: {error}"));
                peer.opened = Some((at, Err(error.to_string())));
                (peer.their_close, peer.unfinished) = (Some(Ending { how: Closing::Reset, at, event }), 0);
                let unreachable = !matches!(error.kind(), ErrorKind::Other | ErrorKind::InvalidData);
                if peer.side == Side::Client && (unreachable || peer.monitor.is_none()) {
                    self.halt.get_or_insert(Stop::Rig(RigError::new(format!(
                        "cannot connect to the broker: {error}"
                    ))));
                }
            }
            Signal::Frame(frame) => self.frame(id, at, frame),
            Signal::Garbage(bytes, error) => self.garbage(id, at, bytes, error),
            Signal::TextFrame => {
                let event = self.record.action("a WebSocket text frame arrived");
                let miss = Miss::new("WebSocket text frame", "binary frames", "a text frame").at(Some(event));
                self.find(Verdict::Fail, vec![Rule::statement("MQTT-6.0.0-1")], miss);
            }
            Signal::Closed { how, leftover } => self.closed(id, at, how, leftover),
        }
    }

    fn frame(&mut self, id: usize, at: Instant, frame: Bytes) {
        if !self.has_room(frame.len()) {
            return;
        }
        self.dialling.take_if(|_| id + 1 == self.peers.len());
        let decoded = wire::decode(&frame, self.peers[id].version);
        let packet = decoded.packet;
        let peer = &mut self.peers[id];
        let from = peer.side.other();
        if let (false, Side::Client, Some(connect)) =
            (std::mem::replace(&mut peer.has_heard, true), from, packet.connect())
        {
            peer.version = connect.version();
            if self.turns_away(id, connect) {
                return;
            }
        }
        let peer = &mut self.peers[id];
        let Some(connection) = peer.connection else { return self.pass_on(id, &packet, frame) };
        self.record.connections[connection].mqtt = peer.version;
        let event =
            self.record.add(at, Happening::Packet { connection, from, frame: Frame::whole(frame.clone()) });
        match packet.kind {
            Kind::Connack if from == Side::Server && packet.code == Some(0) && !peer.accepted => {
                peer.accepted = true
            }
            Kind::Connack | Kind::Disconnect => peer.last_word = Some(packet.clone()),
            _ => self.shown_alive |= peer.accepted && peer.monitor.is_some(),
        }
        let version = peer.version;
        self.judge(id, event, |monitor, sink| monitor.packet(from, &frame, sink));
        self.pass_on(id, &packet, frame.clone());
        let answered = decoded.flaw.is_none() && self.answer(id, &packet);
        let flaw = decoded.flaw.map(|flaw| flaw.to_string());
        self.peers[id].inbox.push_back(Seen { packet, frame, version, event, at, answered, flaw });
    }

    fn garbage(&mut self, id: usize, at: Instant, bytes: Bytes, error: FrameError) {
        let (Some(connection), from) = (self.peers[id].connection, self.peers[id].side.other()) else {
            return;
        };
        if !self.has_room(bytes.len()) {
            return;
        }
        let event =
            self.record.add(at, Happening::Fragment { connection, from, frame: Frame::whole(bytes.clone()) });
        self.judge(id, event, |monitor, sink| monitor.lost_framing(from, &bytes, sink));
        if let FrameError::TooLarge { .. } = error {
            let miss = Miss::new("oversized packet", "packets of at most 64 MiB", error.to_string());
            self.halt.get_or_insert(Stop::Broke(Miss {
                evidence: Some(Evidence { event, bytes: Some(1..5) }),
                ..miss
            }));
        }
    }

    fn closed(&mut self, id: usize, at: Instant, how: Closing, leftover: Bytes) {
        self.note_unfinished_write(id);
        let peer = &self.peers[id];
        let (by, mut event) = (peer.side.other(), self.record.timeline.len().saturating_sub(1));
        if let Some(connection) = peer.connection.filter(|_| !peer.leaving) {
            let fragment = (!leftover.is_empty()).then(|| {
                self.record.add(
                    at,
                    Happening::Fragment { connection, from: by, frame: Frame::whole(leftover.clone()) },
                )
            });
            event = self.record.add(at, Happening::Close { connection, by, how });
            // A packet that the harness cut off, by a reset or by stopping the device, is not the subject's doing.
            let excused =
                how == Closing::Reset || self.driven.as_ref().is_some_and(|driven| driven.has_cut(id));
            let unfinished = if excused { &[][..] } else { &leftover };
            self.judge(id, fragment.unwrap_or(event), |monitor, sink| monitor.closed(by, unfinished, sink));
        }
        self.peers[id].their_close = Some(Ending { how, at, event });
        self.pass_on_close(id, how);
    }

    /// Feeds the monitor, and keeps what it holds against the subject.
    pub(super) fn judge(
        &mut self,
        id: usize,
        event: usize,
        feed: impl FnOnce(&mut Monitor, &mut dyn FnMut(Violation)),
    ) {
        let peer = &mut self.peers[id];
        let Some(monitor) = &mut peer.monitor else { return };
        let mut violations = Vec::new();
        feed(monitor, &mut |violation| violations.push(violation));
        let (subject, version) = (peer.side.other(), monitor.version());
        let excused = self.driven.as_ref().is_some_and(|driven| driven.given_invalid);
        for violation in violations.into_iter().filter(|violation| violation.by == subject) {
            let serious = violation.level == Level::Must && !(violation.from_argument && excused);
            self.record.find(Finding {
                verdict: if serious { Verdict::Fail } else { Verdict::Warn },
                rules: rules_under(self.case.version, version, violation.rules),
                judge: Judge::Monitor,
                source: Some(self.current.at.clone()),
                symptom: violation.symptom.to_owned(),
                expected: violation.expected.to_owned(),
                seen: violation.seen,
                evidence: Some(Evidence { event, bytes: violation.bytes }),
            });
        }
    }
}

/// The same id means another statement in the other version, so a foreign connection's fault is charged to none.
fn rules_under(case: Version, connection: Version, rules: Vec<Rule>) -> Vec<Rule> {
    if case == connection { rules } else { Vec::new() }
}
