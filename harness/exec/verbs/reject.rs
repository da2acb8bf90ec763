//! "Closes on a bad packet", earned: the valid twin is served first, and the connection shown to work.

use std::time::Duration;

use super::as_client::{disconnect, greet, new_connection, ping, unused_connection};
use super::expect::absence;
use super::liveness::{SignOfLife, show_working};
use super::send::{build, see_through, transmit_for_step};
use super::{Actor, connected, earned_close, wakes};
use crate::exec::connections::Closure;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Deviation, Observed, StepResult, Stop};
use crate::model::{Awaited, SetUp, Symptom};
use crate::scenario::action::{Part, Rejection};
use crate::scenario::{Draft, Outgoing};
use crate::wire::{self, Kind, Value};

/// A subject gets this long to close before it is asked whether it is still there.
const PAUSE: Duration = Duration::from_millis(250);
/// One that closes in its own time may answer once more first. One that answers twice has carried on.
const ANSWERS: usize = 2;

pub async fn reject(run: &mut CaseRunner<'_>, name: &str, part: Part, rejection: &Rejection) -> StepResult {
    let control = patiently!(run, serve_twin(run, name, part, &rejection.twin).await);
    let actor = control.map_err(|stop| stop.in_set_up(SetUp::ValidTwin))?;
    let bad = match &rejection.bad {
        Outgoing::Raw(bytes) => bytes.clone(),
        Outgoing::Packet(draft) => build(run, actor, draft)?.encode(),
    };
    let id = actor.id;
    run.catch_up();
    if run.connections[id].their_close().is_some() {
        return Err(Stop::Unsure(absence(
            run,
            id,
            Awaited::BadPacket,
            "the connection to stay open until then",
        )));
    }
    let was_accepted = run.connections[id].is_accepted();
    run.step.count_from(run.clock.now());
    // Bytes that make several frames may begin with a valid one, which is rightly acknowledged.
    let is_one_frame =
        wire::header(&bad).ok().flatten().is_some_and(|header| header.frame_size() == bad.len());
    let event = transmit_for_step(run, id, bad);
    let (deadline, mut answers, mut awaited) = (run.step.deadline(), 0, None::<SignOfLife>);
    let pause = wakes::within_window(run, PAUSE);
    let carried_on = loop {
        let wake = if awaited.is_some() { deadline } else { deadline.min(run.step.in_about(pause)) };
        let has_news = |run: &mut CaseRunner| {
            let connection = &run.connections[id];
            let changed = connection.is_accepted() != was_accepted || connection.their_close().is_some();
            (changed || awaited.as_ref().is_some_and(|sign| sign.has_come(run, id))).then_some(())
        };
        let news = run.wait_on_client(wake, has_news).await?;
        let connection = &run.connections[id];
        match (news, connection.their_close()) {
            _ if connection.is_accepted() != was_accepted => {
                break "it sent a CONNACK that accepts".to_owned();
            }
            _ if answers == ANSWERS && run.connections.is_asleep(id) => {
                break "it carried on, and answered later packets".to_owned();
            }
            (_, Some(closure @ Closure { how, at, event: closed })) => {
                let observed = Observed::new(connection.close_value(how), at, closed);
                if let Some(bad) = event.filter(|_| rejection.is_violation && is_one_frame) {
                    earned_close::refuse_acknowledgement(run, id, closure, bad)?;
                }
                let sent = run.step.origin();
                let in_doubt = answers > 0
                    || event.is_some() && earned_close::is_late(run, at.saturating_duration_since(sent));
                earned_close::rule_out_other_causes(run, id, closure, in_doubt).await?;
                return Ok(observed);
            }
            (Some(()), _) => (answers, awaited) = (answers + 1, None),
            (None, _) if answers == ANSWERS => break "it carried on, and answered later packets".to_owned(),
            (None, _) if run.clock.now() >= run.cut_short(deadline) => {
                break format!("still open after {}{}", run.step.waited(), run.agent.and_failure());
            }
            // After a packet that is not whole, a question would be read as the rest of it.
            (None, _) if !connection.is_in_step() => {}
            (None, _) => awaited = SignOfLife::provoke(run, id)?,
        }
    };
    Err(Stop::Missed(Deviation::new(Symptom::BadPacketAccepted, "a close", carried_on).at(event)))
}

/// Returns the connection for the bad packet.
async fn serve_twin<'n>(
    run: &mut CaseRunner<'_>,
    name: &'n str,
    part: Part,
    twin: &Draft,
) -> StepResult<Actor<'n>> {
    if twin.kind == Kind::Connect && part == Part::Client {
        let actor = unused_connection(run, name).await?;
        greet(run, actor, twin, None).await?;
        ping(run, actor.id).await?;
        disconnect(run, actor, &Draft::plain(Kind::Disconnect)).await?;
        return new_connection(run, name, false).await;
    }
    let actor = connected(run, name, part).await?;
    let packet = build(run, actor, twin)?;
    let refusal = Value::map([("contains", Value::map([("min", 0x80u8.into())]))]);
    let granted = Value::map([("code", Value::map([("not", refusal)]))]);
    see_through(run, actor.id, &packet, (packet.kind == Kind::Subscribe).then_some(granted)).await?;
    show_working(run, actor.id).await?;
    if let Some((_, payload)) = packet.message() {
        run.agent
            .take_message(|message| Value::Bytes(payload.clone()).stands_for(&message.member("payload")));
    }
    Ok(actor)
}
