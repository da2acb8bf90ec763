//! The same thing many times over, for what runs out: ids, sockets and heap.

use super::DeviceModel;
use super::connection::{ENDING, QUEUED, REFUSAL, Refusal};
use crate::explore::demand::{ACKNOWLEDGES, HANDS_OVER, KEEPS_HEAP, PUBLISHES, SUCCEEDS};
use crate::explore::fields::fields;
use crate::explore::moves::{Choice, Move, Played, only_if};
use crate::explore::script::Script;

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Publishing,
    Receiving,
    Subscribing,
    Reconnecting,
}

pub const MESSAGES: Choice<usize> = Choice::new("messages", 100, &[3, 20, 70, 130, 260]);
pub const RECONNECTS: Choice<usize> = Choice::new("reconnects", 100, &[2, 4, 9, 17, 33]);
pub const WORK: Choice<Work> =
    Choice::new("work", 100, &[Work::Publishing, Work::Receiving, Work::Subscribing, Work::Reconnecting]);

/// Buffers may grow in these.
const WARM_UP: usize = 12;
const ROUNDS: usize = 40;
/// Less than the smallest allocation that is worth a leak, and more than a collector's noise.
const BYTES_A_ROUND: usize = 28;

impl DeviceModel {
    /// Online with nothing open, so that a round of a loop ends as it began.
    pub(super) fn at_rest(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.ready_for_call(picks, script)?;
        only_if(self.flights.is_empty() && self.request.is_none() && self.inbound.is_idle())
    }

    pub(super) fn stream(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.publish_often(picks.get(&MESSAGES), picks, script)
    }

    fn publish_often(&mut self, count: usize, picks: &Move, script: &mut Script) -> Played {
        self.at_rest(picks, script)?;
        let (message, link) = (self.outgoing(picks)?, self.link.as_mut().filter(|link| !link.is_noisy)?);
        link.is_unsynced = true;
        script.act("device", "publish", message.fields().with("count", count));
        script.repeat(count, |script| {
            script.act("broker", "receive", message.pattern(link.takes_aliases)).checks(&PUBLISHES);
            Some(())
        })?;
        script.act("device", "expect", "ok").checks(&SUCCEEDS);
        Some(())
    }

    pub(super) fn flap(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.reconnect_often(picks.get(&RECONNECTS), picks, script)
    }

    fn reconnect_often(&mut self, count: usize, picks: &Move, script: &mut Script) -> Played {
        self.at_rest(picks, script)?;
        let cut = Move::plain("cut").with(&ENDING, picks.get(&ENDING));
        if picks.get(&REFUSAL) != Refusal::None {
            self.cut(&cut, script)?;
            return script.repeat(count, |script| self.refuse(picks, script));
        }
        // Each round has to end as it began.
        only_if(!self.policy.withholds_grants && !self.has_orphans && !self.settings.as_ref()?.get(&QUEUED))?;
        if std::mem::take(&mut self.link.as_mut()?.is_unsynced) && self.is_lasting {
            script.pause(Default::default());
        }
        script.repeat(count, |script| self.cut(&cut, script).and_then(|()| self.online(picks, script)))
    }

    pub(super) fn wear(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.offer.has("heap"))?;
        for (name, rounds) in [("before", WARM_UP), ("after", ROUNDS)] {
            match picks.get(&WORK) {
                Work::Publishing => self.publish_often(rounds, picks, script)?,
                Work::Receiving => self.deliver_often(rounds, picks, script)?,
                Work::Subscribing => {
                    self.at_rest(picks, script)?;
                    script.repeat(rounds, |script| self.subscribe(&Move::plain("subscribe"), script))?
                }
                Work::Reconnecting => self.reconnect_often(rounds, picks, script)?,
            }
            script.act("device", "status", ());
            script.act("device", "expect", "ok").saved_as(name);
        }
        script
            .assert_that(&format!("before.heap - after.heap < {}", ROUNDS * BYTES_A_ROUND))
            .checks(&KEEPS_HEAP);
        Some(())
    }

    fn deliver_often(&mut self, count: usize, picks: &Move, script: &mut Script) -> Played {
        self.at_rest(picks, script)?;
        self.check_any_messages(picks, script)?;
        let message = self.incoming(picks, script)?.series(count);
        script.repeat(count, |script| {
            script
                .act("broker", "publish", message.fields().with("id", (message.qos > 0).then_some("$n")))
                .demand = (message.qos > 0).then_some(&ACKNOWLEDGES);
            let handed = fields! { message: fields! { payload: message.payload() } };
            script.act("device", "expect", handed).checks(&HANDS_OVER);
            Some(())
        })
    }
}
