//! `expect: { messages: … }`: all that the client has handed to its application, and nothing else.

use super::device_expect::hold_message;
use super::liveness::show_working;
use crate::exec::connections::BROKER;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Deviation, Observed, StepResult, Stop};
use crate::model::Symptom;
use crate::scenario::Pattern;
use crate::scenario::expectation::Handover;
use crate::wire::Value;

pub async fn expect_messages(run: &mut CaseRunner<'_>, handover: &Handover) -> StepResult {
    let (mut due, mut perhaps) = (handover.due.clone(), handover.perhaps.clone());
    let mut taken: Vec<Value> = Vec::new();
    while !due.is_empty() {
        let next = run.wait_on_client(run.step.deadline(), |run| run.agent.take_message(|_| true)).await?;
        let Some(message) = next else {
            let expected = format!("the application to be given {}", due[0]);
            let seen = format!("nothing within {}{}", run.step.waited(), run.agent.and_failure());
            return Err(Stop::Missed(Deviation::new(Symptom::NoMessage, expected, seen)));
        };
        let choices = if handover.is_in_order { &due[..1] } else { &due[..] };
        if let Some(at) = position(choices, &message.value) {
            due.remove(at);
        } else if let Some(at) = position(&perhaps, &message.value) {
            perhaps.remove(at);
        } else if taken.iter().any(|earlier| content(earlier) == content(&message.value)) {
            return Err(unwanted(&message.value, message.event));
        } else {
            // The one with its payload tells best what is wrong with it.
            let payload = message.value.member("payload");
            let has_it = |pattern: &&Pattern| {
                pattern.fields.iter().any(|(name, matcher)| name == "payload" && matcher.accepts(&payload))
            };
            return hold_message(run, &message, choices.iter().find(has_it).unwrap_or(&due[0]));
        }
        taken.push(message.value);
    }
    run.catch_up();
    if let Some(id) = run.connections.of(BROKER).filter(|&id| run.connections[id].is_in_step()) {
        show_working(run, id).await?;
    }
    while let Some(message) = run.agent.take_message(|_| true) {
        perhaps.remove(
            position(&perhaps, &message.value).ok_or_else(|| unwanted(&message.value, message.event))?,
        );
    }
    Ok(Observed::untimed(Value::List(taken)))
}

fn position(patterns: &[Pattern], message: &Value) -> Option<usize> {
    patterns.iter().position(|pattern| pattern.check_value(message).is_ok())
}

fn content(message: &Value) -> [Value; 2] {
    ["payload", "topic"].map(|field| message.member(field))
}

fn unwanted(message: &Value, event: usize) -> Stop {
    let [payload, topic] = content(message);
    let seen = format!("{payload} on {topic}");
    Stop::Missed(
        Deviation::new(Symptom::UnwantedMessage, "no further message for the application", seen)
            .at(Some(event)),
    )
}
