//! Calls that are caught in the middle: by a broker that stops reading, or inside the message callback.

use std::time::Duration;

use super::DeviceModel;
use super::connection::ABRUPT;
use super::inbound::BURST;
use crate::explore::demand::{ANSWERS_IN_CALLBACK, PUBLISHES, SUCCEEDS};
use crate::explore::fields::{fields, one_or_list};
use crate::explore::message::{QOS, SIZE, Size};
use crate::explore::moves::{Choice, Move, Played, flag, only_if};
use crate::explore::script::Script;

/// The link ends while the call waits.
pub const INTERRUPTED: Choice<bool> = flag("interrupted", 70);
pub const ANSWER_QOS: Choice<u8> = Choice::new("answer", 70, &[1, 2, 0]);

const STALL: Duration = Duration::from_millis(100);
const MOST_ANSWERS: usize = 5;

impl DeviceModel {
    /// A message that is larger than the buffers on its way.
    pub(super) fn stall(&mut self, picks: &Move, script: &mut Script) -> Played {
        self.at_rest(picks, script)?;
        let is_interrupted = picks.get(&INTERRUPTED);
        // Of a QoS 0 message, nothing is owed on the next connection.
        let picks = if is_interrupted { picks.clone().with(&QOS, 0) } else { picks.clone() };
        let message = self.outgoing(&picks.with(&SIZE, Size::Payload(131_073)))?;
        let link = self.link.as_mut().filter(|link| !link.is_noisy)?;
        script.act("broker", "stall", ());
        script.act("device", "publish", message.fields());
        script.wait(STALL);
        if is_interrupted {
            return self.cut(&Move::plain("cut"), script);
        }
        link.is_unsynced = true;
        self.policy.resume(script);
        script.act("broker", "receive", message.pattern(link.takes_aliases)).checks(&PUBLISHES);
        script.act("device", "expect", "ok").checks(&SUCCEEDS).aside();
        Some(())
    }

    /// The application publishes from its callback while further messages wait.
    pub(super) fn react(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.offer.has("callback"))?;
        self.listen(0, picks, script)?;
        self.at_rest(picks, script)?;
        self.check_any_messages(picks, script)?;
        let qos = picks.get(&ANSWER_QOS).min(self.offer.highest_publishing_qos());
        script.act("device", "on_message", fields! { topic: "$ns/answer", payload: "done", qos: qos });
        let answer = || fields! { payload: "done", qos: qos }.packet("publish");
        if picks.get(&INTERRUPTED) && qos > 0 {
            self.policy.acknowledge_by_hand(script);
            self.deliver(&Move::plain("deliver").with(&QOS, 0), script)?;
            script.act("broker", "await", answer()).checks(&ANSWERS_IN_CALLBACK);
            self.cut(&Move::plain("cut").with(&ABRUPT, true), script)?;
        }
        if self.policy.withholds_acknowledgements {
            self.policy.resume(script);
        }
        self.listen(0, picks, script)?;
        self.catch_up(script);
        let count = picks.get(&BURST).min(MOST_ANSWERS).min(self.offer.capacity);
        let mut packets = Vec::new();
        for _ in 0..count {
            let message = self.incoming(picks, script)?;
            packets.push(message.fields().packet("publish"));
            self.inbound.due.push(message);
        }
        script.act("broker", "send", one_or_list(packets));
        self.check_messages(picks, script)?;
        self.is_reacting = true;
        script.repeat(count, |script| {
            script.act("broker", "await", answer()).checks(&ANSWERS_IN_CALLBACK);
            Some(())
        })
    }
}
