//! The broker behind a tap is part of the rig. What it does wrong is never the device's fault.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::{Connections, acknowledgement};
use crate::error::RigError;
use crate::exec::stop::StepResult;
use crate::link::Signal;
use crate::wire::{self, Kind, Packet, Side};

/// Far below what ends a case as the subject's flood, since the device's answers count towards that.
const MAX_PACKETS: usize = 100_000;
/// So many may be why a device fell behind.
const MANY_PACKETS: usize = 2_000;
const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct BrokerBehind {
    owed: VecDeque<Debt>,
    slowest_answer: Duration,
    packets: usize,
    bytes: usize,
}

/// An answer that the broker has yet to give.
struct Debt {
    connection: usize,
    answer: Kind,
    since: Instant,
    /// It answers the harness's own question, and is not passed on.
    is_ours: bool,
}

pub fn fault_behind_tap(what: impl std::fmt::Display) -> RigError {
    RigError::new(format!("the broker behind the tap {what}"))
        .cure("mend that broker, or leave it out, and the reference broker takes its place")
}

impl Connections {
    fn leads_behind_tap(&self, id: usize) -> bool {
        self.all[id].side == Side::Client && self.all[id].monitor.is_none()
    }

    /// Returns whether the signal is for the case.
    pub(super) fn screen_broker_behind(
        &mut self,
        id: usize,
        at: Instant,
        signal: &Signal,
    ) -> StepResult<bool> {
        if !self.leads_behind_tap(id) || self.all[id].leaving {
            return Ok(true);
        }
        let behind = &mut self.behind;
        let frame = match signal {
            Signal::Frame(frame) => frame,
            Signal::TextFrame => return Err(fault_behind_tap("sent a WebSocket text frame").into()),
            Signal::Garbage(_, error) => {
                return Err(fault_behind_tap(format!("sent bytes that make no packet: {error}")).into());
            }
            _ => return Ok(true),
        };
        (behind.packets, behind.bytes) = (behind.packets + 1, behind.bytes + frame.len());
        if behind.packets > MAX_PACKETS || behind.bytes > MAX_BYTES {
            return Err(fault_behind_tap("floods: more than 100,000 packets or 64 MiB in one case").into());
        }
        let wire::Decoded { packet, flaw, .. } = wire::decode(frame, self.all[id].version);
        if let Some(flaw) = flaw {
            return Err(fault_behind_tap(format!("sent a malformed {}: {flaw}", packet.kind)).into());
        }
        let paid = behind.owed.iter().position(|debt| (debt.connection, debt.answer) == (id, packet.kind));
        let Some(debt) = paid.and_then(|index| behind.owed.remove(index)) else { return Ok(true) };
        behind.slowest_answer = behind.slowest_answer.max(at.saturating_duration_since(debt.since));
        Ok(!debt.is_ours)
    }

    pub(super) fn note_question_behind_tap(&mut self, id: usize, bytes: &bytes::Bytes) {
        if !self.leads_behind_tap(id) {
            return;
        }
        let version = self.all[id].version;
        let wire::Decoded { packet, flaw: None, .. } = wire::decode(bytes, version) else { return };
        let connack = (packet.kind == Kind::Connect).then_some(Kind::Connack);
        if let Some(answer) = connack.or_else(|| Some(acknowledgement(&packet, version)?.kind)) {
            self.behind.owed.push_back(Debt {
                connection: id,
                answer,
                since: self.clock.now(),
                is_ours: false,
            });
        }
    }

    /// Asks the broker, on each of its connections, for an answer that comes after all that it has sent so far.
    pub fn ping_broker_behind(&mut self) {
        for id in 0..self.all.len() {
            let (state, near) = (&self.all[id], self.all[id].partner.map(|near| &self.all[near]));
            let in_session = near.map_or(state.is_in_step(), |near| {
                state.is_open() && near.accepted && near.last_word.is_none()
            });
            if self.leads_behind_tap(id) && in_session {
                state.link.write(Packet::new(Kind::Pingreq, state.version).encode());
                let since = self.clock.now();
                self.behind.owed.push_back(Debt {
                    connection: id,
                    answer: Kind::Pingresp,
                    since,
                    is_ours: true,
                });
            }
        }
    }

    fn open_debts(&self) -> impl Iterator<Item = &Debt> {
        self.behind.owed.iter().filter(|debt| self.all[debt.connection].is_open())
    }

    pub fn broker_behind_has_answered(&self) -> bool {
        self.open_debts().next().is_none()
    }

    pub fn broker_behind_sent_many(&self) -> bool {
        self.behind.packets > MANY_PACKETS
    }

    /// The longest that it has kept anyone waiting in this case.
    pub fn longest_wait_behind_tap(&self) -> Duration {
        let now = self.clock.now();
        self.open_debts().map(|debt| now - debt.since).fold(self.behind.slowest_answer, Duration::max)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::exec::Clock;
    use crate::exec::stop::Stop;
    use crate::link::Endpoint;
    use crate::wire::Version;

    #[tokio::test]
    async fn a_text_frame_is_the_rigs_fault_only_from_behind_the_tap() {
        let clock = Clock::system();
        let mut connections = Connections::new(clock, Version::V311, None);
        let near = connections.accept(std::future::pending(), "tcp", &mut super::super::Timeline::new(clock));
        // Nothing here yields, so it is never dialled.
        connections.tap(near, Arc::new(Endpoint::tcp(([127, 0, 0, 1], 0).into())), Duration::ZERO);
        let mut screen = |id| connections.screen_broker_behind(id, clock.now(), &Signal::TextFrame);
        assert!(matches!((screen(near), screen(near + 1)), (Ok(true), Err(Stop::Rig(_)))));
    }
}
