//! Sending packets, and seeing through the exchanges that they begin. Either end can.

use std::time::Duration;

use bytes::Bytes;

use super::Actor;
use super::expect::{acknowledge, observed, take_ack};
use crate::exec::connections::{Received, acknowledgement};
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Observed, StepResult, Stop};
use crate::model::Cue;
use crate::scenario::{Draft, Matcher, Outgoing, Pattern, SessionPart};
use crate::wire::{Body, Kind, Packet, Value};

/// A reader that stalls is waited for no longer.
const FLUSH_LIMIT: Duration = Duration::from_secs(2);

pub fn has_own_login(draft: &Draft) -> bool {
    draft.fields.contains_key("user") || draft.fields.contains_key("password")
}

/// Fills in the actor's client id, keep-alive and login.
pub fn with_defaults(run: &CaseRunner, actor: &str, draft: &Draft) -> Draft {
    let mut draft = draft.clone();
    if draft.kind == Kind::Connect {
        let id = draft
            .fields
            .entry("client_id".into())
            .or_insert_with(|| Value::text(format!("{}{actor}", run.ns)));
        if let Value::Bytes(id) = id {
            *id = run.ns.as_client_id(id.clone());
        }
        if let Some(seconds) = run.limits.facts().limits.keepalive.filter(|_| !run.has_device()) {
            draft.fields.entry("keepalive".into()).or_insert(seconds.into());
        }
        let login = run.broker.as_ref().and_then(|route| route.access.login.as_ref());
        if let Some(login) = login.filter(|_| !has_own_login(&draft)) {
            draft = login.add_to(draft);
        }
    }
    draft
}

pub fn build(run: &mut CaseRunner, actor: Actor, draft: &Draft) -> StepResult<Packet> {
    let mut packet = with_defaults(run, actor.name, draft).build(run.connections[actor.id].version())?;
    if matches!(packet.kind, Kind::Publish | Kind::Subscribe | Kind::Unsubscribe)
        && packet.id.is_some()
        && !draft.fields.contains_key("id")
    {
        packet.id = Some(run.connections[actor.id].next_id());
    }
    Ok(packet)
}

/// Skips the case if the subject at the other end has said that it does not take this packet. A step
/// marked `invalid` is about what a device does with more than it can hold.
pub fn keep_within_limits(run: &mut CaseRunner, id: usize, packet: &Packet) -> StepResult<()> {
    if run.connections[id].faces_device() {
        if run.step.options.invalid {
            run.agent.expect_overflow();
            return run.limits.require_qos(packet.qos());
        }
        return run.limits.allow_to_device(packet);
    }
    // A step that spells out the answer is about the refusal; and behind a device, the broker is not judged.
    let about_refusal = run.step.options.answer.is_some() && run.limits.case_is_about_a_lack();
    if run.has_device() {
        return Ok(());
    }
    keep_to_habits(run, packet)?;
    if about_refusal { Ok(()) } else { run.limits.allow_to_broker(packet) }
}

/// Skips the case if the packet is beyond what the broker was told or found to take. A step that can only warn asks
/// how much it takes, so no size holds it back; nor does anything hold back one that is marked `invalid`.
fn keep_to_habits(run: &CaseRunner, packet: &Packet) -> StepResult<()> {
    let options = &run.step.options;
    if options.invalid {
        return Ok(());
    }
    run.limits.allow_use(packet)?;
    let usual = run.route()?.access.login.as_ref().and_then(|login| login.user.as_deref()).map(str::as_bytes);
    if packet.connect().is_some_and(|connect| connect.will.is_some() && connect.user.as_deref() != usual) {
        run.limits.require_working(SessionPart::OtherLogins)?;
    }
    if options.should == Some(true) { Ok(()) } else { run.limits.allow_size(packet) }
}

/// A packet of the harness's own, written whole.
pub fn transmit(run: &mut CaseRunner, id: usize, packet: &Packet) {
    run.connections.transmit(id, packet.encode(), &mut run.record);
}

/// The step's own bytes, cut as its `split` says.
pub fn transmit_for_step(run: &mut CaseRunner, id: usize, bytes: Bytes) -> Option<usize> {
    run.catch_up();
    let cuts = run.step.plan_write(bytes.len());
    run.connections.transmit_cut(id, bytes, cuts, &mut run.record)
}

/// Waits until what was asked of the link is done, so that later steps come later.
pub async fn finish_writes(run: &mut CaseRunner<'_>, id: usize) -> StepResult<()> {
    run.connections[id].flush();
    run.wait_until(run.step.in_about(FLUSH_LIMIT), |run| run.connections[id].is_flushed()).await.map(drop)
}

pub async fn send(
    run: &mut CaseRunner<'_>,
    actor: Actor<'_>,
    packets: &[Outgoing],
    text_frame: bool,
) -> StepResult {
    let (id, mut frames, mut values) = (actor.id, Vec::new(), Vec::new());
    for outgoing in packets {
        frames.push(match outgoing {
            Outgoing::Raw(bytes) => bytes.clone(),
            Outgoing::Packet(draft) => {
                let packet = build(run, actor, draft)?;
                if run.connections[id].faces_device() {
                    keep_within_limits(run, id, &packet)?;
                } else if !run.has_device() {
                    keep_to_habits(run, &packet)?;
                }
                values.extend(run.step.saves().then(|| packet.to_value()));
                packet.encode()
            }
        });
    }
    if text_frame {
        run.record.timeline.add_now(Cue::Misbehaviour.note("a WebSocket text frame"));
    }
    run.connections[id].use_text_frames(text_frame);
    transmit_for_step(run, id, if frames.len() == 1 { frames.remove(0) } else { frames.concat().into() });
    run.connections[id].use_text_frames(false);
    finish_writes(run, id).await?;
    Ok(Observed::untimed(if values.len() == 1 { values.remove(0) } else { Value::List(values) }))
}

pub async fn exchange(run: &mut CaseRunner<'_>, actor: Actor<'_>, draft: &Draft) -> StepResult {
    let packet = build(run, actor, draft)?;
    let (answer, sent) = (run.step.options.answer.clone(), run.clock.now());
    let first = see_through(run, actor.id, &packet, answer).await?;
    let value = if run.step.saves() { packet.to_value() } else { Value::Null };
    Ok(match first {
        Some(ack) if packet.kind != Kind::Publish => observed(run, &ack),
        Some(ack) => Observed::new(value, sent, ack.event),
        None => Observed::untimed(value),
    })
}

/// Sends a packet and completes whatever exchange it begins. Returns its first acknowledgement.
pub async fn see_through(
    run: &mut CaseRunner<'_>,
    id: usize,
    packet: &Packet,
    answer: Option<Value>,
) -> StepResult<Option<Received>> {
    keep_within_limits(run, id, packet)?;
    transmit_for_step(run, id, packet.encode());
    let Some(usual) = acknowledgement(packet, run.connections[id].version()) else {
        return finish_writes(run, id).await.map(|()| None);
    };
    let ack = take_ack(run, id, usual.kind, packet.id).await?;
    let held = match answer {
        Some(answer) => ack.hold_to(&Pattern::new(usual.kind, &answer, run.case.version)?),
        None => excuse_odd_filter(packet, &ack.packet).and_then(|()| hold_to_success(&ack, &usual)),
    };
    if ack.packet.kind == Kind::Pubrec && ack.packet.code.unwrap_or(0) < 0x80 {
        acknowledge(run, id, &ack);
        let completed = take_ack(run, id, Kind::Pubcomp, packet.id).await;
        return held.and(completed).map(|_| Some(ack));
    }
    held.map(|()| Some(ack))
}

/// A broker may turn any subscription down, and some keep characters such as a space or a dot for themselves.
fn excuse_odd_filter(sent: &Packet, ack: &Packet) -> StepResult<()> {
    let (Body::Subscribe(subscriptions), Body::Codes(codes)) = (&sent.body, &ack.body) else { return Ok(()) };
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/+#$_-".contains(byte);
    let mut refused =
        subscriptions.iter().zip(codes).filter(|(_, code)| matches!(code, 0x80 | 0x83 | 0x87 | 0x8f));
    match refused.find_map(|(one, _)| one.filter.iter().find(|byte| byte.is_ascii() && !is_plain(byte))) {
        Some(&byte) => {
            Err(Stop::Skip(format!("the broker turns down a filter with {:?} in it", char::from(byte))))
        }
        None => Ok(()),
    }
}

fn hold_to_success(ack: &Received, usual: &Packet) -> StepResult<()> {
    let succeeds = Matcher::Max(127.0);
    let (name, matcher) = match (&usual.body, &ack.packet.body) {
        (Body::Codes(asked), Body::Codes(granted)) if usual.kind == Kind::Suback => {
            if let Some((asked, granted)) = asked.iter().zip(granted).find(|(asked, granted)| granted < asked)
            {
                return Err(Stop::Skip(format!("the broker grants QoS {granted} where {asked} is asked")));
            }
            ("codes", Matcher::Equals(usual.get("codes")))
        }
        (Body::Codes(asked), _) => ("codes", Matcher::Items(vec![succeeds; asked.len()])),
        _ => ("code", succeeds),
    };
    ack.hold_to(&Pattern { kind: usual.kind, fields: vec![(name.to_owned(), matcher)] })
}
