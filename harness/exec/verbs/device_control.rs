//! Acting on the device from outside: resetting, halting and starting it, typing at it, and the rig's commands.

use super::send::{build, transmit};
use super::wakes;
use crate::exec::device_session::Operation;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{StepResult, Stop};
use crate::model::text::shell_line;
use crate::model::{Closing, Happening};
use crate::rig::Stimulus;
use crate::scenario::Draft;
use crate::wire::{Kind, Value};

pub async fn type_line(run: &mut CaseRunner<'_>, line: &str) -> StepResult<()> {
    run.limits.require(true, "console")?;
    run.record.timeline.add_now(Happening::Command { text: line.to_owned() });
    Ok(run.session()?.device()?.write_console(line).await?)
}

/// Makes a shipped image publish, in the way that its rig names.
pub async fn stimulate(run: &mut CaseRunner<'_>) -> StepResult<()> {
    match wakes::sleep_of(run) {
        Some(sleep) if wakes::has_outside_stimulus(run)? => wakes::stimulate_sleeper(run, sleep).await,
        _ => apply_stimulus(run).await,
    }
}

pub async fn apply_stimulus(run: &mut CaseRunner<'_>) -> StepResult<()> {
    let board = run.session()?.device()?.board();
    match board.release.as_ref().and_then(|release| release.stimulus.clone()) {
        None => Ok(()),
        Some(Stimulus::Console(line)) => type_line(run, &line).await,
        Some(Stimulus::Command(name)) => run_command(run, &name).await,
        Some(Stimulus::Publish { topic, payload }) => {
            let broker = wakes::awake_broker(run).await?;
            let draft = Draft::plain(Kind::Publish)
                .with("topic", Value::text(topic))
                .with("payload", Value::text(payload));
            let publish = build(run, broker, &draft)?;
            transmit(run, broker.id, &publish);
            Ok(())
        }
    }
}

pub async fn run_command(run: &mut CaseRunner<'_>, name: &str) -> StepResult<()> {
    operate(run, Operation::Run(name, &[])).await
}

pub async fn operate(run: &mut CaseRunner<'_>, operation: Operation<'_>) -> StepResult<()> {
    let (ability, text) = match operation {
        Operation::Start => (None, "starts the firmware".to_owned()),
        Operation::Reset => (Some("reset"), "resets the device".to_owned()),
        Operation::Halt => (Some("halt"), "halts the device".to_owned()),
        Operation::Run(name, []) => (Some(name), format!("runs {name}")),
        Operation::Run(name, arguments) => (Some(name), format!("runs {name} {}", shell_line(arguments))),
    };
    if let Some(ability) = ability
        && !run.session()?.device()?.can(ability)
    {
        return Err(Stop::needs(ability));
    }
    run.catch_up();
    run.record.timeline.action(format!("the harness {text}"));
    run.connections.excuse_unfinished_packets();
    if run.session()?.restarts(operation) {
        run.session()?.end_old_run().await?;
        run.agent.forget_calls();
        run.waking.booted_at = Some(run.clock.now());
        for abandoned in run.connections.take_unclaimed() {
            run.connections.hang_up(abandoned, Closing::Reset, &mut run.record);
        }
    }
    if operation == Operation::Start && run.waking.booted_at.is_none() {
        // Nothing restarts it, so it may well be asleep.
        run.waking.asleep_since = Some(run.clock.now());
    }
    let Some(device) = run.session()?.lend() else { return Ok(()) };
    let outcome = run.meanwhile(operation.perform(device)).await;
    run.session()?.take_back(device, operation);
    Ok(outcome?)
}
