//! The steps that wait for what the device says: replies, messages, a lost link, and console lines.

use std::time::Duration;

use bytes::Bytes;
use regex::bytes::Regex;

use super::command::{call, command};
use super::handover::expect_messages;
use super::liveness::show_working;
use crate::device::LINES_LOST;
use crate::exec::agent_log::DeviceLine;
use crate::exec::agent_words::Arguments;
use crate::exec::connections::BROKER;
use crate::exec::console_log::ConsoleLine;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Deviation, Observed, StepResult, Stop};
use crate::model::{SetUp, Symptom};
use crate::scenario::expectation::DeviceExpectation;
use crate::scenario::{Matcher, Mismatch, Pattern};
use crate::wire::Value;

/// A reply may trail the bytes or the close that the same call caused.
const REPLY_LAG: Duration = Duration::from_millis(500);
/// A stack that notices a reset at all does so well within this.
const NOTICE_RESET: Duration = Duration::from_millis(500);

/// On a live connection a client may be waiting for an answer that the scenario withholds, which is no fault.
pub fn hang(run: &CaseRunner) -> Option<Box<Deviation>> {
    let call = run.agent.blocked_in().filter(|_| run.connections.device_link_has_ended())?.to_owned();
    let expected = "the call to return once its connection has ended";
    Some(Deviation::new(Symptom::Hangs { call }, expected, "it had not returned when the wait ended"))
}

/// Skips the case if the reply that is about to come declines the call.
pub async fn await_excuse(run: &mut CaseRunner<'_>) -> StepResult<()> {
    run.wait_until(run.step.in_about(REPLY_LAG), |run| run.agent.unanswered().is_none()).await?;
    run.agent.declined().map_or(Ok(()), Err)
}

pub async fn expect_success(run: &mut CaseRunner<'_>) -> StepResult<()> {
    let succeeds = DeviceExpectation::Reply { ok: Some(true), fields: Matcher::Fields(Vec::new()) };
    expect_of_device(run, &succeeds).await.map(drop)
}

pub async fn expect_of_device(run: &mut CaseRunner<'_>, expectation: &DeviceExpectation) -> StepResult {
    let is_console = |choice: &DeviceExpectation| matches!(choice, DeviceExpectation::Console(_));
    let choices = match expectation {
        DeviceExpectation::AnyOf(choices) => &choices[..],
        single => std::slice::from_ref(single),
    };
    let only_waits = run.step.options.checks.is_empty() && !run.step.saves();
    if run.is_release() && !choices.iter().any(is_console) {
        return if only_waits { Ok(Observed::NOTHING) } else { Err(Stop::needs("an agent")) };
    }
    run.limits.require(is_console(expectation), "console")?;
    let look = |run: &mut CaseRunner| {
        let mut found = choices.iter().filter_map(|choice| look_for(run, choice));
        let first = found.next()?;
        Some(if first.is_ok() { first } else { found.find(Result::is_ok).unwrap_or(first) })
    };
    let found = match expectation {
        DeviceExpectation::Nothing => return no_message(run).await,
        DeviceExpectation::Messages(handover) => return expect_messages(run, handover).await,
        DeviceExpectation::Lost if only_waits && was_reset(run) => return get_past_reset(run).await,
        DeviceExpectation::Message(_) => run.wait_on_client(run.step.deadline(), look).await?,
        _ => run.wait_for(run.step.deadline(), look).await?,
    };
    if let Some(outcome) = found {
        return outcome;
    }
    if let Some(hung) = hang(run).filter(|_| !is_console(expectation)) {
        return Err(Stop::Broke(hung));
    }
    let symptom = match choices[0] {
        DeviceExpectation::Message(_) => Symptom::NoMessage,
        DeviceExpectation::Lost => Symptom::LossNotReported,
        DeviceExpectation::Console(_) => Symptom::NoConsoleLine,
        _ => Symptom::CallDoesNotReturn { call: run.agent.latest_verb().unwrap_or("the call").to_owned() },
    };
    let seen = format!("nothing within {}{}", run.step.waited(), run.agent.and_failure());
    let since = run.step.options.since.as_ref().map(|_| run.step.origin());
    if choices.iter().any(is_console) && run.console.has_lost_lines(since) {
        return Err(Stop::Unsure(Deviation::new(symptom, expectation, format!("{seen}, but {LINES_LOST}"))));
    }
    Err(Stop::Missed(Deviation::new(symptom, expectation, seen)))
}

fn was_reset(run: &CaseRunner) -> bool {
    run.connections.of(BROKER).is_some_and(|id| run.connections[id].was_reset_by_us())
}

/// Here a reset only sets the scene. Some stacks tell of one only at the next write, so an idle client is made to
/// ping; if even that tells it nothing, the application goes on as its own watchdog would have it.
async fn get_past_reset(run: &mut CaseRunner<'_>) -> StepResult {
    let (deadline, take_loss) = (run.step.deadline(), |run: &mut CaseRunner| run.agent.take_loss());
    let mut loss = run.wait_for(deadline.min(run.step.in_about(NOTICE_RESET)), take_loss).await?;
    if loss.is_none() {
        let is_idle = run.agent.unanswered().is_none() && run.agent.latest_verb() != Some("app");
        if is_idle && run.limits.facts().has("ping") {
            command(run, "ping", &Arguments::default()).await?;
            run.agent.let_latest_fail();
        }
        loss = run.wait_for(deadline, take_loss).await?;
    }
    match loss {
        Some(loss) => Ok(loss.observed()),
        None if let Some(hung) = hang(run) => Err(Stop::Broke(hung)),
        None => {
            run.record.timeline.action("the client has not noticed the reset, and the application goes on");
            Ok(Observed::NOTHING)
        }
    }
}

fn look_for(run: &mut CaseRunner, expectation: &DeviceExpectation) -> Option<StepResult> {
    match expectation {
        DeviceExpectation::Reply { ok, fields } => {
            let (verb, reply) = run.agent.latest_verb().zip(run.agent.latest_reply().cloned())?;
            if *ok != Some(true) {
                run.agent.let_latest_fail();
            }
            let call = verb.to_owned();
            let deviation = match fields.check(&reply.value) {
                _ if let Some(skip) = run.agent.declined() => return Some(Err(skip)),
                _ if *ok == Some(true) && !reply.is("ok") => Deviation::new(
                    Symptom::CallFails { call },
                    expectation,
                    run.agent.failure().unwrap_or_default(),
                ),
                _ if *ok == Some(false) && reply.is("ok") => {
                    Deviation::new(Symptom::CallSucceeds { call }, expectation, "it reported success")
                }
                Ok(()) => return Some(Ok(reply.observed())),
                Err(Mismatch { path, .. }) if reply.value.member(&path).is_null() && !path.contains('.') => {
                    return Some(Err(Stop::Skip(format!("the agent does not report {path}"))));
                }
                Err(mismatch) => other_field(|path| Symptom::ReplyField { path }, mismatch),
            };
            Some(Err(differed(deviation, &reply)))
        }
        DeviceExpectation::Message(pattern) => {
            run.agent.take_message(|_| true).map(|message| hold_message(run, &message, pattern))
        }
        DeviceExpectation::Lost => run.agent.take_loss().map(|loss| Ok(loss.observed())),
        DeviceExpectation::Console(regex) => take_console_line(run, regex).map(Ok),
        DeviceExpectation::Nothing | DeviceExpectation::Messages(_) | DeviceExpectation::AnyOf(_) => None,
    }
}

fn other_field(
    symptom: fn(String) -> Symptom,
    Mismatch { path, expected, seen, .. }: Mismatch,
) -> Box<Deviation> {
    Deviation::new(symptom(path.clone()), format!("{path}: {expected}"), format!("{path}: {seen}"))
}

fn differed(deviation: Box<Deviation>, line: &DeviceLine) -> Stop {
    Stop::Differed(deviation.at(Some(line.event)), line.observed().into())
}

pub fn hold_message(run: &CaseRunner, message: &DeviceLine, pattern: &Pattern) -> StepResult {
    for (name, _) in &pattern.fields {
        run.limits.require(name == "properties", "properties")?;
        if message.value.member(name).is_null() {
            return Err(Stop::Skip(format!("the agent does not report a message's {name}")));
        }
    }
    match pattern.check_value(&message.value) {
        Ok(()) => Ok(message.observed()),
        Err(mismatch) => Err(differed(other_field(|path| Symptom::MessageField { path }, mismatch), message)),
    }
}

/// Lines are read in order, and one that came before `since` is stale.
fn take_console_line(run: &mut CaseRunner, regex: &Regex) -> Option<Observed> {
    let not_before = run.step.options.since.as_ref().map(|_| run.step.origin());
    let ConsoleLine { text, at, event } =
        run.console.take(|line| Some(line.at) >= not_before && regex.is_match(line.text.as_bytes()))?;
    let value = Value::map([("type", Value::text("console")), ("text", Value::text(&text))]);
    let mut observed = Observed::new(value, at, event);
    if let (Value::Map(map), Some(groups)) = (&mut observed.value, regex.captures(text.as_bytes())) {
        let group =
            |name: &str| groups.name(name).map(|found| Bytes::copy_from_slice(found.as_bytes())).into();
        map.extend(regex.capture_names().flatten().map(|name| (name.to_owned(), group(name))));
    }
    Some(observed)
}

async fn no_message(run: &mut CaseRunner<'_>) -> StepResult {
    run.catch_up();
    let usable = |run: &CaseRunner| run.connections.of(BROKER).filter(|&id| run.connections[id].is_in_step());
    let mut shown = Ok(());
    if let Some(id) = usable(run) {
        shown = show_working(run, id).await;
    }
    if usable(run).is_none() && matches!(shown, Ok(()) | Err(Stop::Missed(_))) {
        shown = hear_out(run).await;
    }
    match run.agent.take_message(|_| true) {
        Some(message) => {
            let seen = format!("{} on {}", message.value.member("payload"), message.value.member("topic"));
            let unwanted = Deviation::new(Symptom::UnwantedMessage, DeviceExpectation::Nothing, seen);
            Err(Stop::Missed(unwanted.at(Some(message.event))))
        }
        None => shown.map(|()| Observed::NOTHING).map_err(|stop| stop.in_set_up(SetUp::Marker)),
    }
}

/// With no connection to carry a marker, the agent's answer to a later command shows that it has had its say.
async fn hear_out(run: &mut CaseRunner<'_>) -> StepResult<()> {
    run.sleep(run.step.timing().scaled(REPLY_LAG / 2)).await?;
    call(run, "status", &Arguments::default()).await.map(drop)
}
