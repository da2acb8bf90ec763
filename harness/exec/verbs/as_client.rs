//! A client's part towards a broker: opening, greeting and leaving.

use super::Actor;
use super::expect::{absence, observed, take_first, take_match};
use super::send::{build, has_own_login, keep_within_limits, transmit, transmit_for_step};
use crate::exec::connections::Received;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Observed, StepResult, Stop};
use crate::model::{Awaited, Closing};
use crate::scenario::{Draft, Matcher, Pattern, SessionPart};
use crate::spec::Role;
use crate::wire::{Kind, Packet, Value};

pub async fn new_connection<'n>(
    run: &mut CaseRunner<'_>,
    name: &'n str,
    websocket: bool,
) -> StepResult<Actor<'n>> {
    // Brokers listen with a short backlog, and a dropped SYN costs a second.
    let gate = run.route()?.access.gate.clone();
    run.connections.release_dial_place();
    if let Ok(place) = run.meanwhile(gate.acquire_owned()).await {
        run.connections.hold_dial_place(place);
    }
    run.catch_up();
    let (dialler, limit) = (run.route()?.dialler(websocket)?, run.step.timing().dial_limit());
    let is_subject = run.case.scenario.subject == Role::Broker;
    Ok(Actor { name, id: run.connections.dial(name, dialler, limit, is_subject, &mut run.record.timeline) })
}

/// The connection that an `open` step left unused, or else a new one.
pub async fn unused_connection<'n>(run: &mut CaseRunner<'_>, name: &'n str) -> StepResult<Actor<'n>> {
    match run.connections.of(name) {
        Some(id) if run.connections[id].is_unused() => Ok(Actor { name, id }),
        _ => new_connection(run, name, false).await,
    }
}

pub async fn open(run: &mut CaseRunner<'_>, name: &str, websocket: bool) -> StepResult {
    let id = new_connection(run, name, websocket).await?.id;
    let opened =
        run.wait_for(run.step.patient_deadline(), |run| run.connections[id].opened().cloned()).await?;
    run.connections.release_dial_place();
    match opened {
        Some(Ok(handshake)) => Ok(Observed::untimed(Value::map([(
            "subprotocol",
            handshake.subprotocol.map(Value::text).into(),
        )]))),
        _ => Err(Stop::Missed(absence(run, id, Awaited::Handshake, "the connection to open"))),
    }
}

pub async fn connect(run: &mut CaseRunner<'_>, name: &str, draft: &Draft) -> StepResult {
    let answer = run.step.options.answer.clone();
    let actor = unused_connection(run, name).await?;
    let connack = greet(run, actor, draft, answer).await?;
    Ok(observed(run, &connack))
}

/// Sends CONNECT and takes the CONNACK, which must match `answer` or else accept.
pub async fn greet(
    run: &mut CaseRunner<'_>,
    actor: Actor<'_>,
    draft: &Draft,
    answer: Option<Value>,
) -> StepResult<Received> {
    let packet = build(run, actor, draft)?;
    keep_within_limits(run, actor.id, &packet)?;
    if !run.has_device() {
        run.limits.allow_client_id(&packet)?;
    }
    transmit_for_step(run, actor.id, packet.encode());
    let mut pattern = Pattern::new(Kind::Connack, answer.as_ref().unwrap_or(&Value::Null), run.case.version)?;
    let expects_success = !pattern.fields.iter().any(|(name, _)| name == "code");
    if expects_success {
        pattern.fields.insert(0, ("code".into(), Matcher::Equals(0u8.into())));
    }
    let connack =
        take_first(run, actor.id, &pattern, |received| received.packet.kind == Kind::Connack).await?;
    if expects_success
        && has_own_login(draft)
        && matches!(connack.packet.code, Some(0x04 | 0x05 | 0x86 | 0x87))
        && !run.limits.facts().has("any_login")
    {
        return Err(Stop::Skip("the broker does not take this login".into()));
    }
    connack.hold_to(&pattern).map(|()| connack)
}

pub async fn ping(run: &mut CaseRunner<'_>, id: usize) -> StepResult<()> {
    run.limits.require_working(SessionPart::Ping)?;
    // An answer to an earlier ping would show nothing.
    run.connections[id].discard(|received| received.packet.kind == Kind::Pingresp);
    transmit(run, id, &Packet::new(Kind::Pingreq, run.case.version));
    patiently!(run, take_match(run, id, &Pattern::any(Kind::Pingresp)).await.map(drop))
}

pub async fn disconnect(run: &mut CaseRunner<'_>, actor: Actor<'_>, draft: &Draft) -> StepResult {
    let packet = build(run, actor, draft)?;
    transmit_for_step(run, actor.id, packet.encode());
    run.connections.hang_up(actor.id, Closing::Fin, &mut run.record);
    // Its close shows that it has dealt with the DISCONNECT. It only should close, so none is no fault.
    run.wait_for(run.step.patient_deadline(), |run| run.connections[actor.id].their_close()).await?;
    Ok(Observed::NOTHING)
}
