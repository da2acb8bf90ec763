//! "Closes on a bad packet", earned: the valid twin is served first, and the connection shown to work.

use std::time::{Duration, Instant};

use super::Stage;
use super::marker::Probe;
use super::outcome::{Miss, Observed, Outcome, Stop};
use super::peer::Ending;
use crate::scenario::action::{Part, Rejection};
use crate::scenario::{Draft, Outgoing};
use crate::wire::{Kind, Packet, Side, Value};

/// A subject gets this long to close before it is asked whether it is still there.
const PAUSE: Duration = Duration::from_millis(250);
/// One that closes in its own time may answer once more first. One that answers twice has carried on.
const ANSWERS: usize = 2;

impl Stage<'_> {
    pub(super) async fn reject(&mut self, actor: &str, part: Part, rejection: &Rejection) -> Outcome {
        let control = patiently!(self, self.serve_twin(actor, part, &rejection.twin).await);
        let id = control.map_err(|stop| stop.in_set_up("the valid twin"))?;
        let bad = match &rejection.bad {
            Outgoing::Raw(bytes) => bytes.clone(),
            Outgoing::Packet(draft) => self.build(id, actor, draft)?.encode(),
        };
        self.catch_up();
        if self.peers[id].their_close.is_some() {
            return Err(Stop::Unsure(self.absence(
                id,
                "the bad packet",
                "the connection to stay open until then",
            )));
        }
        let was_accepted = self.peers[id].accepted;
        self.current.origin = Instant::now();
        let event = self.transmit_for_step(id, bad);
        let (deadline, mut answers, mut probe) = (self.deadline(), 0, None);
        let carried_on = loop {
            let wake = if probe.is_some() {
                deadline
            } else {
                deadline.min(Instant::now() + self.timing.scaled(PAUSE))
            };
            let look = |stage: &mut Self| match &probe {
                _ if stage.peers[id].accepted != was_accepted || stage.peers[id].their_close.is_some() => {
                    Some(false)
                }
                Some(probe) => stage.has_answered(id, probe),
                None => None,
            };
            let found = self.wait_on_client(wake, look).await?;
            let peer = &self.peers[id];
            match (found, peer.their_close) {
                _ if peer.accepted != was_accepted => break "it sent a CONNACK that accepts".to_owned(),
                (_, Some(Ending { how, at, event })) => {
                    return Ok(Observed::new(peer.close_value(how), at, event));
                }
                (Some(_), _) => (answers, probe) = (answers + 1, None),
                (None, _) if answers == ANSWERS => {
                    break "it carried on, and answered later packets".to_owned();
                }
                (None, _) if Instant::now() >= self.cut_short(deadline) => {
                    break format!("still open after {}{}", self.waited(), self.last_reply());
                }
                // After a packet that is not whole, a probe would be read as the rest of it.
                (None, _) if !peer.is_in_step() => {}
                (None, _) if peer.side == Side::Client => {
                    self.transmit(id, Packet::new(Kind::Pingreq, self.case.version).encode());
                    probe = Some(Probe::Ping);
                }
                (None, _) => probe = self.probe_device(id)?,
            }
        };
        Err(Stop::Missed(Miss::new("bad packet accepted", "a close", carried_on).at(event)))
    }

    /// Returns the connection for the bad packet.
    async fn serve_twin(&mut self, actor: &str, part: Part, twin: &Draft) -> Outcome<usize> {
        if twin.kind == Kind::Connect && part == Part::Client {
            let id = self.unused_connection(actor).await?;
            self.greet(id, actor, twin, None).await?;
            self.ping(id).await?;
            self.disconnect(id, actor, &Draft::plain(Kind::Disconnect)).await?;
            return self.new_connection(actor, false).await;
        }
        let id = self.connection_of(actor, part).await?;
        let packet = self.build(id, actor, twin)?;
        let granted = Value::map([(
            "code",
            Value::map([("not", Value::map([("contains", Value::map([("min", 0x80u8.into())]))]))]),
        )]);
        self.see_through(id, &packet, (packet.kind == Kind::Subscribe).then_some(granted)).await?;
        self.show_working(id).await?;
        if let Some((_, payload)) = packet.message() {
            self.take_message(|message| Value::Bytes(payload.clone()).stands_for(&message.member("payload")));
        }
        Ok(id)
    }
}
