//! The broker's part towards a device: taking its connections, and accepting and granting what it asks.

use std::time::Duration;

use super::command::request;
use super::device_expect::expect_success;
use super::expect::{absence, observed, take_first, take_match};
use super::fault::serve;
use super::send::{build, transmit_for_step};
use super::wakes::{self, OWN_ACCORD, OWN_RETRY};
use super::{Actor, birth};
use crate::exec::connections::{BROKER, ConnectionState, Received, acknowledgement};
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Deviation, Observed, StepResult, Stop};
use crate::model::{Awaited, Cue, Symptom};
use crate::scenario::action::{Certificate, TlsSettings};
use crate::scenario::expectation::Expectation;
use crate::scenario::{Draft, Matcher, Mismatch, Pattern};
use crate::wire::{Body, Kind, Value};

/// An application that has sent nothing for this long has finished what it does on connecting.
const SETTLED: Duration = Duration::from_millis(300);
const MAX_SETTLING: Duration = Duration::from_secs(3);
/// By how much the console and the network may differ in telling of one failed handshake.
const NETWORK_LAG: Duration = Duration::from_secs(1);

/// Makes the device's next connection the `broker` actor's, once `ready` holds for it. A device that sleeps is woken
/// at once if it is asleep, and otherwise has `patience` to come back by itself.
async fn next_connection(
    run: &mut CaseRunner<'_>,
    patience: Duration,
    ready: impl Fn(&ConnectionState) -> bool,
) -> StepResult<usize> {
    let look = |run: &mut CaseRunner| {
        run.connections.claim(&ready).map(Ok).or_else(|| run.agent.declined().map(Err))
    };
    let patience = if run.connections.device_is_asleep() { Duration::ZERO } else { patience };
    let found = wakes::wait_waking(run, run.step.deadline(), patience, look).await?;
    run.waking.is_wanted = false;
    match found {
        // A client that refuses a certificate says so on its console, which may be quicker than its network.
        Some(Err(declined)) if run.session()?.accepts_tls() => {
            let late =
                run.wait_for(run.step.in_about(NETWORK_LAG), |run| run.connections.claim(&ready)).await?;
            return late.ok_or(declined);
        }
        Some(found) => return found,
        None => {}
    }
    Err(Stop::Missed(match run.connections.unclaimed().back() {
        Some(&silent) => absence(run, silent, Awaited::Packet(Kind::Connect), Kind::Connect),
        None => {
            let seen = format!("none within {}{}", run.step.waited(), run.agent.and_failure());
            Deviation::new(Symptom::NoConnection, "the device to connect", seen)
        }
    }))
}

/// The connection whose CONNECT no step has taken yet.
pub async fn ungreeted_connection(run: &mut CaseRunner<'_>) -> StepResult<usize> {
    match run.connections.of(BROKER) {
        Some(id) if run.connections[id].awaits_greeting() => Ok(id),
        // A shipped image may have given up on a connection and dialled again.
        _ if run.is_release() => {
            next_connection(run, OWN_RETRY, |next| next.has_heard() && next.is_open()).await
        }
        _ => next_connection(run, OWN_RETRY, |next| next.has_heard() || next.their_close().is_some()).await,
    }
}

pub async fn expect_connection(run: &mut CaseRunner<'_>, matcher: &Matcher) -> StepResult {
    // A scenario that waits for bare connections may be measuring a back-off, which waking the device would cut short.
    let patience = OWN_ACCORD.max(run.waking.own_pause * 4);
    let id = next_connection(run, patience, |next| next.opened().is_some()).await?;
    let woken = run.waking.note_return(run.step.began(), run.connections[id].dialled());
    if run.connections[id].opened().is_some_and(Result::is_err) {
        skip_if_out_of_memory(run).await?;
    }
    let connection = &run.connections[id];
    let (handshake, failure) = match connection.opened().cloned() {
        Some(Ok(handshake)) => (handshake, None),
        other => (Default::default(), other.and_then(Result::err)),
    };
    let value = Value::map([
        ("type", Value::text("connection")),
        ("woken", woken.into()),
        ("handshake", failure.is_none().into()),
        ("version", handshake.tls_version.map(Value::text).into()),
        ("server_name", handshake.server_name.map(Value::text).into()),
        ("client_certificate", handshake.client_certificate.into()),
        ("subprotocol", handshake.subprotocol.map(Value::text).into()),
    ]);
    let held = matcher.check(&value);
    let outcome = Observed { value, at: Some(connection.dialled()), event: None };
    let Err(Mismatch { path, expected, seen, .. }) = held else { return Ok(outcome) };
    let why = failure.map(|why| format!(" ({why})")).unwrap_or_default();
    let (expected, seen) = (format!("{path}: {expected}"), format!("{path}: {seen}{why}"));
    Err(Stop::Differed(Deviation::new(Symptom::ConnectionField { path }, expected, seen), outcome.into()))
}

/// A handshake for which the client had no memory says nothing of its TLS, neither good nor bad.
async fn skip_if_out_of_memory(run: &mut CaseRunner<'_>) -> StepResult<()> {
    run.wait_until(run.step.in_about(NETWORK_LAG), |run| run.agent.unanswered().is_none()).await?;
    let lacks_memory = run.agent.latest_reply().is_some_and(|reply| reply.lacks_memory());
    run.agent.declined().filter(|_| lacks_memory).map_or(Ok(()), Err)
}

pub async fn expect_no_connection(run: &mut CaseRunner<'_>, period: Duration) -> StepResult {
    let end = run.step.origin() + period;
    let dialled = |run: &mut CaseRunner| {
        run.connections.unclaimed().front().map(|&id| run.connections[id].dialled()).filter(|at| *at <= end)
    };
    let Some(at) = run.idle_until(end, dialled).await? else { return Ok(Observed::NOTHING) };
    let seen = format!("it dialled after {} ms", at.saturating_duration_since(run.step.origin()).as_millis());
    Err(Stop::Missed(Deviation::new(Symptom::UnwantedConnection, Expectation::NoConnection(period), seen)))
}

pub fn use_tls(run: &mut CaseRunner, settings: TlsSettings) -> StepResult {
    run.limits.require(true, "tls")?;
    if !run.session()?.accepts_tls() {
        run.step.allow_for_handshake();
    }
    let flawed = match settings.certificate {
        Certificate::Valid => None,
        Certificate::Expired => Some("an expired certificate"),
        Certificate::WrongName => Some("a certificate for another name"),
        Certificate::UnknownCa => Some("a certificate from an unknown authority"),
    };
    if let Some(certificate) = flawed {
        run.record.timeline.add_now(Cue::Misbehaviour.note(certificate));
    }
    run.session()?.use_tls(settings)?;
    Ok(Observed::NOTHING)
}

pub fn use_websocket(run: &mut CaseRunner) -> StepResult {
    run.limits.require(true, "websocket")?;
    run.session()?.use_websocket();
    Ok(Observed::NOTHING)
}

pub async fn accept(run: &mut CaseRunner<'_>, connack: &Draft) -> StepResult {
    accept_next(run, connack).await.map(|(_, connect)| observed(run, &connect))
}

/// Returns the connection, and its CONNECT.
pub async fn accept_next(run: &mut CaseRunner<'_>, connack: &Draft) -> StepResult<(usize, Received)> {
    let id = ungreeted_connection(run).await?;
    run.connections[id].note_greeted();
    let connect = take_match(run, id, &Pattern::any(Kind::Connect)).await?;
    if run.connections[id].is_tapped() {
        let answered = |run: &CaseRunner| run.connections[id].is_accepted() || !run.connections[id].is_open();
        run.wait_until(run.step.patient_deadline(), answered).await?;
        if !run.connections[id].is_accepted() {
            let refused =
                Deviation::new(Symptom::RefusedBehindTap, "the broker to accept the device", "it did not");
            return Err(Stop::Unsure(refused.at(Some(connect.event))));
        }
    } else {
        // An `await` or a `collect` may have accepted it already.
        if !(run.is_release() && run.connections[id].is_accepted()) {
            let packet = build(run, Actor { name: BROKER, id }, connack)?;
            transmit_for_step(run, id, packet.encode());
        }
        if run.is_release() {
            serve(run, BROKER, true, true);
        }
    }
    Ok((id, connect))
}

pub async fn grant(run: &mut CaseRunner<'_>, id: usize, fields: &Value) -> StepResult {
    let is_request =
        |received: &Received| matches!(received.packet.kind, Kind::Subscribe | Kind::Unsubscribe);
    let asked = take_first(run, id, &Pattern::any(Kind::Subscribe), is_request).await?;
    asked.hold_to(&Pattern::any(asked.packet.kind))?;
    if let Some(mut answer) = acknowledgement(&asked.packet, asked.version).filter(|_| !asked.answered) {
        answer.set_all(&Draft::new(answer.kind, fields)?.fields, asked.version)?;
        transmit_for_step(run, id, answer.encode());
    } else if !fields.is_null() {
        let (expected, seen) =
            ("a request still to be answered", "`serve` has answered it; `withhold` its answer");
        return Err(Stop::Unsure(Deviation::new(Symptom::AlreadyGranted, expected, seen)));
    }
    Ok(observed(run, &asked))
}

/// Brings the device to where its application is connected and subscribed.
pub async fn online(run: &mut CaseRunner<'_>, connect: &Draft) -> StepResult {
    let never_online = run.limits.facts().device.member("never_online");
    if let Some(reason) = never_online.as_str().filter(|_| connect.fields.is_empty())
        && !run.session()?.wants_tls()
    {
        return Err(Stop::Skip(reason.to_owned()));
    }
    request(run, connect).await?;
    let (id, connect) = accept_next(run, &Draft::plain(Kind::Connack)).await?;
    serve(run, BROKER, true, true);
    match run.is_release() {
        true if wakes::sleep_of(run).is_some() => patiently!(run, wakes::open_window(run, id).await)?,
        true => patiently!(run, let_settle(run, id).await)?,
        false => patiently!(run, subscribe_device(run, id).await)?,
    }
    Ok(birth::set_aside(run, id, &connect))
}

/// A call may return before its packet is on the wire, or with the SUBACK still to come.
async fn subscribe_device(run: &mut CaseRunner<'_>, id: usize) -> StepResult<()> {
    expect_success(run).await?;
    let facts = run.limits.facts();
    let qos: u8 = if facts.has("qos2") { 2 } else { facts.has("qos1").into() };
    let subscribe =
        Draft::plain(Kind::Subscribe).with("filter", facts.device.member("topic")).with("qos", qos);
    request(run, &subscribe).await?;
    expect_success(run).await?;
    take_first(run, id, &Pattern::any(Kind::Subscribe), |next| next.packet.kind == Kind::Subscribe).await?;
    let granted = |run: &CaseRunner| run.connections.broker_behind_has_answered();
    run.wait_until(run.step.patient_deadline(), granted).await.map(drop)
}

/// Waits until a shipped image has subscribed as it did when it was first watched, and has gone quiet.
async fn let_settle(run: &mut CaseRunner<'_>, id: usize) -> StepResult<()> {
    let usual = run.limits.facts().device.member("filters").items().len();
    let filters =
        |received: &Received| if let Body::Subscribe(list) = &received.packet.body { list.len() } else { 0 };
    let subscribed = |run: &CaseRunner| {
        run.connections[id].unread().iter().map(filters).sum::<usize>() >= usual
            || run.connections[id].is_silent()
    };
    if !run.wait_until(run.step.patient_deadline(), subscribed).await? {
        return Err(Stop::Missed(absence(
            run,
            id,
            Awaited::Packet(Kind::Subscribe),
            "its usual subscriptions",
        )));
    }
    let limit = run.step.in_about(MAX_SETTLING);
    loop {
        let heard = run.connections[id].unread().len();
        let has_more = |run: &mut CaseRunner| (run.connections[id].unread().len() > heard).then_some(());
        if run.idle_until(limit.min(run.step.in_about(SETTLED)), has_more).await?.is_none() {
            break;
        }
    }
    match run.connections[id].is_open() {
        true => Ok(()),
        false => Err(Stop::Missed(absence(run, id, Awaited::Online, "the connection to stay open"))),
    }
}
