//! What a device publishes as it comes online: its status, its discovery messages, its queue.
//!
//! The steps that directly follow `online` can ask for these. To any other step they are read, so that an answer to
//! a later stimulus is never mistaken for one of them.

use super::expect::observed;
use crate::exec::connections::{BROKER, Received};
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Observed, StepResult, Stop};
use crate::scenario::Pattern;
use crate::scenario::action::{Action, DeviceAction, Part};
use crate::scenario::expectation::{Expectation, Receipt};
use crate::wire::{Kind, Value};

/// The birth messages that one step may take.
#[derive(Default)]
pub struct Loan {
    events: Vec<usize>,
    /// How a message on a topic that the step names falls short of it.
    near_miss: Option<Stop>,
}

/// Leaves nothing unread. Returns the CONNECT, with those messages as its `messages`.
pub fn set_aside(run: &mut CaseRunner, id: usize, connect: &Received) -> Observed {
    let unread = run.connections[id].unread().iter();
    run.births = unread.filter(|received| received.packet.kind == Kind::Publish).cloned().collect();
    run.connections[id].discard(|_| true);
    let mut seen = observed(run, connect);
    if let Value::Map(map) = &mut seen.value {
        let stamped = |birth: &Received| run.record.timeline.stamp(birth.packet.to_value(), birth.at);
        map.insert("messages".into(), Value::List(run.births.iter().map(stamped).collect()));
    }
    seen
}

/// None for an action that does something, or lets time pass.
fn sought(action: &Action) -> Option<Vec<&Pattern>> {
    match action {
        Action::Await(pattern)
        | Action::Expect(Expectation::Packet(pattern) | Expectation::Next(pattern)) => Some(vec![pattern]),
        Action::Expect(Expectation::AllOf(patterns))
        | Action::Receive(Receipt::InOrder(patterns) | Receipt::AnyOrder(patterns)) => {
            Some(patterns.iter().collect())
        }
        Action::Expect(Expectation::AnyOf(choices)) => choices
            .iter()
            .map(|choice| if let Expectation::Packet(it) = choice { Some(it) } else { None })
            .collect(),
        Action::Device(DeviceAction::Expect(_)) => Some(Vec::new()),
        _ => None,
    }
}

/// Makes unread again those that the action asks for.
pub fn lend(run: &mut CaseRunner, part: Part, action: &Action) -> Loan {
    let mut loan = Loan::default();
    let patterns = sought(action).filter(|_| part != Part::Client && run.step.options.after.is_none());
    let (Some(patterns), Some(id)) = (patterns, run.connections.of(BROKER)) else {
        run.births.clear();
        return loan;
    };
    let mut lent = Vec::new();
    for pattern in patterns {
        match run.births.iter().position(|birth| birth.fits(pattern)) {
            Some(at) => lent.push(run.births.remove(at)),
            None => loan.near_miss = loan.near_miss.or_else(|| near_miss(&run.births, pattern)),
        }
    }
    lent.sort_by_key(|birth| birth.event);
    loan.events.extend(lent.iter().map(|birth| birth.event));
    lent.into_iter().rev().for_each(|birth| run.connections[id].put_back(birth));
    loan
}

fn near_miss(births: &[Received], pattern: &Pattern) -> Option<Stop> {
    let (_, topic) = pattern.fields.iter().find(|(name, _)| name == "topic")?;
    births.iter().find(|birth| topic.accepts(&birth.packet.get("topic")))?.hold_to(pattern).err()
}

/// Sets aside again what the step has left. If it found nothing, a message that nearly matched tells best why.
pub fn take_back(run: &mut CaseRunner, loan: Loan, outcome: StepResult) -> StepResult {
    if let Some(id) = run.connections.of(BROKER).filter(|_| !loan.events.is_empty()) {
        while let Some(left) = run.connections[id].take(|received| loan.events.contains(&received.event)) {
            run.births.push(left);
        }
        run.births.sort_by_key(|birth| birth.event);
    }
    match (outcome, loan.near_miss) {
        (Err(Stop::Missed(_)), Some(Stop::Differed(deviation, _))) => Err(Stop::Missed(deviation)),
        (outcome, _) => outcome,
    }
}
