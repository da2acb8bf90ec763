//! Waiting for packets and closes on a connection.

use super::device_expect::await_excuse;
use super::send::transmit;
use super::{Actor, as_broker, connected, earned_close, marker, period, wakes};
use crate::exec::connections::{Closure, Received, acknowledgement, wrong_field};
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Deviation, Observed, StepResult, Stop};
use crate::model::{Awaited, Closing, Symptom};
use crate::scenario::Pattern;
use crate::scenario::action::Part;
use crate::scenario::expectation::{Expectation, Receipt, Until};
use crate::wire::{Kind, Value};

pub fn observed(run: &CaseRunner, received: &Received) -> Observed {
    let value = if run.step.saves() { received.packet.to_value() } else { Value::Null };
    Observed::new(value, received.at, received.event)
}

fn observed_all(run: &CaseRunner, all: &[Received]) -> Observed {
    let saved = all.iter().filter(|_| run.step.saves());
    let values = saved.map(|received| run.record.timeline.stamp(received.packet.to_value(), received.at));
    let last = all.iter().max_by_key(|received| received.at);
    Observed {
        value: Value::List(values.collect()),
        at: last.map(|last| last.at),
        event: last.map(|last| last.event),
    }
}

pub async fn expect(
    run: &mut CaseRunner<'_>,
    name: &str,
    part: Part,
    expectation: &Expectation,
) -> StepResult {
    let actor = match expectation {
        Expectation::Connection(matcher) => return as_broker::expect_connection(run, matcher).await,
        Expectation::NoConnection(period) => return as_broker::expect_no_connection(run, *period).await,
        Expectation::Packet(pattern) | Expectation::Next(pattern)
            if part == Part::Broker && pattern.kind == Kind::Connect =>
        {
            let id = as_broker::ungreeted_connection(run).await?;
            run.connections[id].note_greeted();
            Actor { name, id }
        }
        _ => connected(run, name, part).await?,
    };
    let id = actor.id;
    match expectation {
        Expectation::Packet(pattern) => {
            take_match(run, id, pattern).await.map(|received| observed(run, &received))
        }
        Expectation::Next(pattern) => {
            let next =
                take_first(run, id, pattern, |next| !next.is_ping() || next.packet.kind == pattern.kind)
                    .await?;
            next.hold_to(pattern).map(|()| observed(run, &next))
        }
        Expectation::AllOf(patterns) => {
            take_all(run, id, patterns, false).await.map(|all| observed_all(run, &all))
        }
        Expectation::AnyOf(choices) => any_of(run, id, expectation, choices).await,
        Expectation::Close => any_of(run, id, expectation, std::slice::from_ref(expectation)).await,
        Expectation::Silence(period) => period::silence(run, id, *period).await,
        Expectation::Open(period) => period::stays_open(run, id, *period).await,
        Expectation::Traffic(period) => period::traffic(run, id, *period).await,
        Expectation::Nothing(marker) => {
            marker::nothing(run, actor, marker, |received| !received.is_ping()).await
        }
        Expectation::Connection(_) | Expectation::NoConnection(_) => Ok(Observed::NOTHING),
    }
}

/// The oldest unread packet that `wanted` takes. `expected` names it if none comes.
pub async fn take_first(
    run: &mut CaseRunner<'_>,
    id: usize,
    expected: &Pattern,
    wanted: impl Fn(&Received) -> bool,
) -> StepResult<Received> {
    let faces_device = run.connections[id].faces_device();
    let look = |run: &mut CaseRunner| match run.connections[id].take(&wanted) {
        Some(received) => Some(Ok(Some(received))),
        None if faces_device && let Some(stop) = run.agent.declined() => Some(Err(stop)),
        None => run.connections[id].is_silent().then_some(Ok(None)),
    };
    let found = match faces_device {
        true => run.wait_on_client(run.step.deadline(), look).await?,
        false => run.wait_for(run.step.deadline(), look).await?,
    };
    if let Some(received) = found.transpose()?.flatten() {
        return Ok(received);
    }
    // A device that cannot do what it was asked may close before its reply says so.
    if faces_device && run.connections[id].is_silent() {
        await_excuse(run).await?;
    }
    Err(Stop::Missed(absence(run, id, Awaited::Packet(expected.kind), expected)))
}

/// Says what happened in place of the thing that did not come.
pub fn absence(run: &CaseRunner, id: usize, awaited: Awaited, expected: impl ToString) -> Box<Deviation> {
    let connection = &run.connections[id];
    let unread = connection.unread().iter().rfind(|received| !received.is_ping());
    let instead = unread.map(|received| format!("; unread: {}", received.packet)).unwrap_or_default()
        + &run.agent.and_failure();
    match (connection.their_close(), connection.opened()) {
        (Some(Closure { event, .. }), Some(Err(why))) => {
            Deviation::new(Symptom::NotOpened, expected, why).at(Some(event))
        }
        (Some(Closure { how, event, .. }), _) => {
            let seen = format!(
                "the connection was {}{instead}",
                if how == Closing::Reset { "reset" } else { "closed" }
            );
            Deviation::new(Symptom::ClosedBefore { awaited }, expected, seen).at(Some(event))
        }
        (None, _) => {
            let seen = format!("none within {}{instead}", run.step.waited());
            Deviation::new(Symptom::Missing { awaited }, expected, seen)
                .at(unread.map(|received| received.event))
        }
    }
}

/// The oldest unread packet of the pattern's type, which must match.
pub async fn take_match(run: &mut CaseRunner<'_>, id: usize, pattern: &Pattern) -> StepResult<Received> {
    let received = take_first(run, id, pattern, |received| received.packet.kind == pattern.kind).await?;
    received.hold_to(pattern).map(|()| received)
}

pub async fn await_match(run: &mut CaseRunner<'_>, id: usize, pattern: &Pattern) -> StepResult<Received> {
    let absent = match take_first(run, id, pattern, |received| received.fits(pattern)).await {
        Err(Stop::Missed(absent)) => absent,
        found => return found,
    };
    Err(Stop::Missed(nearest_miss(run, id, pattern).unwrap_or(absent)))
}

/// The unread packet that matches the most leading fields tells best what was wrong.
pub fn nearest_miss(run: &CaseRunner, id: usize, pattern: &Pattern) -> Option<Box<Deviation>> {
    let matched = |received: &&Received| {
        pattern
            .fields
            .iter()
            .take_while(|(name, matcher)| matcher.accepts(&received.packet.get(name)))
            .count()
    };
    let of_kind = run.connections[id].unread().iter().filter(|received| received.packet.kind == pattern.kind);
    of_kind.max_by_key(matched).filter(|nearest| matched(nearest) > 0).and_then(|nearest| {
        Some(wrong_field(
            &nearest.frame,
            nearest.version,
            nearest.event,
            &pattern.check(&nearest.packet).err()?,
        ))
    })
}

/// The acknowledgement with that id. Others may be for earlier packets, and the monitor judges those.
pub async fn take_ack(
    run: &mut CaseRunner<'_>,
    id: usize,
    kind: Kind,
    packet_id: Option<u16>,
) -> StepResult<Received> {
    match packet_id {
        Some(packet_id) => await_match(run, id, &Pattern::any(kind).with("id", packet_id)).await,
        None => take_match(run, id, &Pattern::any(kind)).await,
    }
}

async fn take_all(
    run: &mut CaseRunner<'_>,
    id: usize,
    patterns: &[Pattern],
    acknowledging: bool,
) -> StepResult<Vec<Received>> {
    let mut all: Vec<Option<Received>> = vec![None; patterns.len()];
    while let Some(first) = all.iter().position(Option::is_none) {
        let open = |index: &usize| all[*index].is_none();
        let kinds: Vec<Kind> = (0..all.len()).filter(open).map(|index| patterns[index].kind).collect();
        let received =
            take_first(run, id, &patterns[first], |received| kinds.contains(&received.packet.kind)).await?;
        let of_kind =
            (0..all.len()).filter(open).filter(|index| patterns[*index].kind == received.packet.kind);
        // The most exacting pattern that fits, so that a loose one is kept for what only it can take.
        let rank =
            |index: &usize| (patterns[*index].accepts(&received.packet), patterns[*index].fields.len());
        let best = of_kind.rev().max_by_key(rank).unwrap_or(first);
        received.hold_to(&patterns[best])?;
        if acknowledging {
            complete(run, id, &received).await?;
        }
        all[best] = Some(received);
    }
    Ok(all.into_iter().flatten().collect())
}

/// Acknowledges a PUBLISH, and for QoS 2 sees its exchange through.
pub async fn complete(run: &mut CaseRunner<'_>, id: usize, publish: &Received) -> StepResult<()> {
    acknowledge(run, id, publish);
    if publish.packet.kind == Kind::Publish && publish.packet.qos() == 2 {
        let release = take_ack(run, id, Kind::Pubrel, publish.packet.id).await?;
        acknowledge(run, id, &release);
    }
    Ok(())
}

pub fn acknowledge(run: &mut CaseRunner, id: usize, received: &Received) {
    let due = !received.answered && run.connections[id].is_open();
    if let Some(answer) = acknowledgement(&received.packet, received.version).filter(|_| due) {
        transmit(run, id, &answer);
    }
}

pub async fn receive(run: &mut CaseRunner<'_>, actor: Actor<'_>, receipt: &Receipt) -> StepResult {
    let is_publish = |received: &Received| received.packet.kind == Kind::Publish;
    let patterns = match receipt {
        Receipt::Nothing(marker) => return marker::nothing(run, actor, marker, is_publish).await,
        Receipt::AnyOrder(patterns) => {
            return take_all(run, actor.id, patterns, true).await.map(|all| observed_all(run, &all));
        }
        Receipt::InOrder(patterns) => patterns,
    };
    let mut all = Vec::new();
    for pattern in patterns {
        let received = take_first(run, actor.id, pattern, is_publish).await?;
        let completed = complete(run, actor.id, &received).await;
        received.hold_to(pattern).and(completed)?;
        all.push(received);
    }
    Ok(if let [only] = &all[..] { observed(run, only) } else { observed_all(run, &all) })
}

pub async fn collect(
    run: &mut CaseRunner<'_>,
    actor: Actor<'_>,
    pattern: &Pattern,
    until: &Until,
) -> StepResult {
    let wanted = |received: &Received| received.fits(pattern);
    let all = match until {
        Until::Marker(marker) => marker::gather_until(run, actor, marker, &wanted, true).await?,
        Until::Elapsed(period) => {
            let (end, mut all) = (run.step.origin() + *period, Vec::new());
            wakes::follow_reconnects(run, actor.id, pattern);
            let next = |run: &mut CaseRunner| {
                let id = wakes::present(run, actor);
                run.connections[id].take(|next| next.at <= end && wanted(next))
            };
            while let Some(received) = run.idle_until(end, next).await? {
                if received.packet.kind == Kind::Publish {
                    complete(run, wakes::present(run, actor), &received).await?;
                }
                all.push(received);
            }
            all
        }
    };
    Ok(Observed::untimed(observed_all(run, &all).value))
}

async fn any_of(
    run: &mut CaseRunner<'_>,
    id: usize,
    whole: &Expectation,
    choices: &[Expectation],
) -> StepResult {
    let patterns: Vec<&Pattern> = choices
        .iter()
        .filter_map(|choice| if let Expectation::Packet(pattern) = choice { Some(pattern) } else { None })
        .collect();
    let quiet = choices
        .iter()
        .find_map(|choice| if let Expectation::Silence(period) = choice { Some(*period) } else { None });
    let may_close = choices.iter().any(|choice| matches!(choice, Expectation::Close));
    let is_choice = |received: &Received| patterns.iter().any(|pattern| pattern.kind == received.packet.kind);
    let look = |run: &mut CaseRunner| match run.connections[id].take(is_choice) {
        Some(received) => Some(Some(received)),
        None => run.connections[id].is_silent().then_some(None),
    };
    let end = quiet.map_or_else(|| run.step.deadline(), |period| run.step.origin() + period);
    let found = match quiet.is_none() && run.connections[id].faces_device() {
        true => run.wait_on_client(end, look).await?,
        false if quiet.is_some() => run.idle_until(end, look).await?,
        false => run.wait_for(end, look).await?,
    };
    let outcome = match (found, run.connections[id].their_close()) {
        (Some(Some(received)), _) => {
            let mut of_kind = patterns.iter().filter(|pattern| pattern.kind == received.packet.kind);
            let best = of_kind.clone().find(|pattern| pattern.accepts(&received.packet)).or(of_kind.next());
            if let Some(Err(Stop::Differed(mut deviation, other))) =
                best.map(|pattern| received.hold_to(pattern))
            {
                if choices.len() > 1 {
                    deviation.expected = whole.to_string();
                }
                return Err(Stop::Differed(deviation, other));
            }
            observed(run, &received)
        }
        (_, Some(closure @ Closure { how, at, event })) if may_close => {
            if !run.step.options.checks.is_empty() {
                earned_close::after_any_violation(run, id, closure).await?;
            }
            Observed::new(run.connections[id].close_value(how), at, event)
        }
        (None, _) if quiet.is_some() => Observed::untimed(Value::map([("type", Value::text("silence"))])),
        _ => {
            let awaited = patterns.first().map_or(Awaited::Close, |pattern| Awaited::Packet(pattern.kind));
            return Err(Stop::Missed(absence(run, id, awaited, whole)));
        }
    };
    if may_close {
        run.record.ledger.rest_on_close(&run.step.options.checks);
    }
    Ok(outcome)
}
