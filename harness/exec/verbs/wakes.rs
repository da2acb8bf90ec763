//! Steps on a shipped image that comes and goes: waking it, acting inside its window, and seeing across its wakes.

use std::time::Duration;

use tokio::time::Instant;

use super::device_control::{apply_stimulus, operate, run_command};
use super::expect::{absence, nearest_miss, observed};
use super::{Actor, connected};
use crate::exec::connections::BROKER;
use crate::exec::device_session::Operation;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Deviation, StepResult, Stop};
use crate::exec::wake_log::WAKING;
use crate::exec::waking::{FALLING_ASLEEP, Follow};
use crate::model::{Awaited, Symptom};
use crate::rig::Stimulus;
use crate::scenario::action::{Action, DeviceAction, Fault, Part};
use crate::scenario::{Outgoing, Pattern, Sleep, Step, Waker};
use crate::spec::Rule;
use crate::wire::Kind;

/// Why a case is skipped that another attempt may fit into the window.
pub const SLEPT_TOO_SOON: &str = "the device goes to sleep before this can be judged";
const SLEPT_INSTEAD: &str = "the device does not react before it goes to sleep, so this cannot be judged";
/// The rig's command of this name wakes the device.
const WAKE_COMMAND: &str = "wake";
/// For how long a device's acknowledgements are held back. Clients wait a second or more for them.
const HOLD: Duration = Duration::from_millis(800);
/// How long it is left to come back by itself: from a lost link, and where a step waits for a message or measures the pause.
pub const OWN_RETRY: Duration = Duration::from_secs(2);
pub const OWN_ACCORD: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(50);

pub fn sleep_of(run: &CaseRunner) -> Option<Sleep> {
    run.limits.facts().sleep
}

/// Whether the rig has a stimulus that needs no connection.
pub fn has_outside_stimulus(run: &mut CaseRunner) -> StepResult<bool> {
    let release = run.session()?.device()?.board().release.as_ref();
    let stimulus = release.and_then(|release| release.stimulus.as_ref());
    Ok(matches!(stimulus, Some(Stimulus::Console(_) | Stimulus::Command(_))))
}

pub fn rig_can_wake(run: &mut CaseRunner) -> StepResult<bool> {
    Ok(has_outside_stimulus(run)? || run.limits.facts().has(WAKE_COMMAND))
}

/// Wakes it with the stimulus if `with_event`, and otherwise as quietly as the rig can.
pub async fn wake(run: &mut CaseRunner<'_>, with_event: bool) -> StepResult<()> {
    run.record.timeline.action(WAKING);
    run.waking.woken_at = Some(run.clock.now());
    let has_command = run.limits.facts().has(WAKE_COMMAND);
    if has_outside_stimulus(run)? && (with_event || !has_command) {
        run.waking.times_woken += 1;
        apply_stimulus(run).await?;
    }
    match sleep_of(run) {
        Some(Sleep { waker: Waker::Restart, .. }) => operate(run, Operation::Start).await,
        _ if has_command => run_command(run, WAKE_COMMAND).await,
        _ => Ok(()),
    }
}

/// Waits on the client, and wakes one that sleeps once it has been away for `patience`.
pub async fn wait_waking<T>(
    run: &mut CaseRunner<'_>,
    deadline: Instant,
    patience: Duration,
    mut look: impl FnMut(&mut CaseRunner) -> Option<T>,
) -> StepResult<Option<T>> {
    let Some(sleep) = sleep_of(run) else { return run.wait_on_client(deadline, |run| look(run)).await };
    loop {
        let found = run.idle_until(deadline.min(run.clock.now() + GLANCE), |run| look(run)).await?;
        if found.is_some() || run.clock.now() >= deadline {
            return Ok(found);
        }
        let due = run.waking.due(&sleep, run.connections.latest_visit(), patience, run.step.timing());
        if due.is_some_and(|due| due <= run.clock.now()) {
            Box::pin(wake(run, false)).await?;
        }
    }
}

/// The stimulus of a device that sleeps finds it asleep, as what it stands for usually does.
pub async fn stimulate_sleeper(run: &mut CaseRunner<'_>, sleep: Sleep) -> StepResult<()> {
    let is_served =
        |&id: &usize| run.connections[id].is_accepted() && !run.connections.withholds_from_device();
    if let Some(id) = run.connections.of(BROKER).filter(is_served) {
        run.connections.release_acknowledgements(id, &mut run.record);
        let over = |run: &CaseRunner| run.connections.has_left(id) || !run.connections[id].is_open();
        run.wait_until(run.step.in_about(sleep.awake * 2 + OWN_RETRY), over).await?;
        run.sleep(run.step.timing().scaled(FALLING_ASLEEP)).await?;
        // `online` could not wait for what it says on connecting, which must not pass for an answer.
        if !run.waking.is_provoked {
            run.connections[id].discard(|_| true);
        }
    }
    run.waking.is_provoked = true;
    wake(run, true).await
}

/// Waits until a message for the device would reach it, and keeps it awake for a while from then.
pub async fn open_window(run: &mut CaseRunner<'_>, id: usize) -> StepResult<()> {
    let usual = run.limits.facts().device.member("filters").items().len();
    let is_subscribed = |run: &CaseRunner| run.connections[id].visit.is_subscribed(usual);
    let is_decided = |run: &CaseRunner| is_subscribed(run) || run.connections[id].is_silent();
    run.wait_until(run.step.patient_deadline(), is_decided).await?;
    if !is_subscribed(run) {
        let awaited = Awaited::Packet(Kind::Subscribe);
        return Err(Stop::Missed(absence(run, id, awaited, "its usual subscriptions")));
    }
    run.connections.hold_acknowledgements(id, run.step.in_about(HOLD));
    Ok(())
}

/// Accepts the next wake of a device that is asleep, as a broker keeps a message for it until then.
pub async fn have_awake(run: &mut CaseRunner<'_>) -> StepResult<()> {
    let Some(id) = run.connections.of(BROKER).filter(|_| sleep_of(run).is_some()) else { return Ok(()) };
    run.waking.is_provoked = true;
    run.connections.hold_acknowledgements(id, run.step.in_about(HOLD));
    run.catch_up();
    if !run.connections.is_asleep(id) {
        return Ok(());
    }
    let accept = |run: &mut CaseRunner| run.connections.accept_successor(&mut run.record);
    let Some(id) = wait_waking(run, run.step.patient_deadline(), Duration::ZERO, accept).await? else {
        return Err(Stop::Unsure(never_wakes(run)));
    };
    run.wait_until(run.step.patient_deadline(), |run| run.connections[id].is_accepted()).await?;
    open_window(run, id).await
}

pub fn never_wakes(run: &CaseRunner) -> Box<Deviation> {
    Deviation::new(Symptom::NoConnection, "the device to wake", format!("none within {}", run.step.waited()))
}

/// Sees to it that a step which needs the device awake finds it so, and that one which lets time pass serves its wakes.
pub async fn prepare_for(run: &mut CaseRunner<'_>, part: Part, action: &Action) -> StepResult<()> {
    let is_message = |packet: &Outgoing| matches!(packet, Outgoing::Packet(it) if it.kind == Kind::Publish);
    match action {
        Action::Device(DeviceAction::Expect(_)) => let_wakes_pass(run),
        _ if part != Part::Broker => {}
        Action::Send { packets, .. } if !packets.first().is_some_and(is_message) => {}
        Action::Send { .. }
        | Action::Exchange(_)
        | Action::Reject(_)
        | Action::Fault(Fault::Reset | Fault::Close) => patiently!(run, have_awake(run).await)?,
        _ => {}
    }
    Ok(())
}

/// An image that subscribes to nothing has no `$device.topic`, and no broker would send it a message.
pub fn require_topic(run: &CaseRunner, step: &Step) -> StepResult<()> {
    let lacks_one = run.is_release() && run.limits.facts().device.member("topic").is_null();
    run.limits.require(lacks_one && step.source.text().contains("$device.topic"), "subscribes")
}

pub fn let_wakes_pass(run: &mut CaseRunner) {
    run.waking.follow = Follow::Wakes;
}

/// Has the running step see the device's later connections too, if it may. What the standard asks is asked of one
/// connection.
pub fn follow_reconnects(run: &mut CaseRunner, id: usize, pattern: &Pattern) -> bool {
    let is_standard = run.step.options.checks.iter().any(|rule| rule.statement_id().is_some());
    let is_answer = matches!(pattern.kind, Kind::Puback | Kind::Pubrec | Kind::Pubrel | Kind::Pubcomp);
    let follows = run.is_release() && run.connections[id].faces_device() && !is_standard && !is_answer;
    if follows {
        run.waking.follow = Follow::All;
        run.connections.release_acknowledgements(id, &mut run.record);
    }
    follows
}

/// The connection on which the actor's packets are now to be read.
pub fn present(run: &CaseRunner, actor: Actor) -> usize {
    run.connections.of(actor.name).unwrap_or(actor.id)
}

/// `await`, on this connection or a later one.
pub async fn await_across(run: &mut CaseRunner<'_>, actor: Actor<'_>, pattern: &Pattern) -> StepResult {
    let look = |run: &mut CaseRunner| {
        let id = present(run, actor);
        let found = run.connections[id].take(|received| received.fits(pattern));
        let is_lost = run.connections[id].is_silent() && !run.connections[id].is_accepted();
        found.map(Some).or(is_lost.then_some(None))
    };
    if let Some(received) = wait_waking(run, run.step.deadline(), OWN_ACCORD, look).await?.flatten() {
        return Ok(observed(run, &received));
    }
    let (id, awaited) = (present(run, actor), Awaited::Packet(pattern.kind));
    let absent = match sleep_of(run) {
        Some(_) => {
            let seen = format!("none within {}, in any wake", run.step.waited());
            Deviation::new(Symptom::Missing { awaited }, pattern, seen)
        }
        None => absence(run, id, awaited, pattern),
    };
    Err(Stop::Missed(nearest_miss(run, id, pattern).unwrap_or(absent)))
}

/// The broker, with a connection on which the device is awake.
pub async fn awake_broker(run: &mut CaseRunner<'_>) -> StepResult<Actor<'static>> {
    patiently!(run, have_awake(run).await)?;
    connected(run, BROKER, Part::Broker).await
}

/// A client may leave whenever it likes, so going to sleep neither keeps a rule nor breaks it.
fn slept(run: &CaseRunner) -> Stop {
    let had_time = run.clock.now() > run.step.began() + run.step.timing().scaled(HOLD) / 2;
    Stop::Skip(if had_time { SLEPT_INSTEAD } else { SLEPT_TOO_SOON }.into())
}

/// A close in the manner of going to sleep answers a bad packet only if it came well before sleep was due.
pub fn rule_out_sleep(run: &CaseRunner, id: usize, closed: Instant, in_doubt: bool) -> StepResult<()> {
    let is_early = |sleep: Sleep| sleep.linger >= GLANCE * 2 && closed < run.step.began() + sleep.linger / 2;
    let is_earned = !run.connections.is_asleep(id) || !in_doubt && sleep_of(run).is_some_and(is_early);
    if is_earned { Ok(()) } else { Err(slept(run)) }
}

/// A wait of the harness's own, cut down so that several fit into the device's window.
pub fn within_window(run: &CaseRunner, period: Duration) -> Duration {
    sleep_of(run).map_or(period, |sleep| period.min((sleep.linger / 5).max(GLANCE / 2)))
}

/// Skips the case if all that went wrong is that the device went to sleep. A product's promise holds all the same.
pub fn end_step(run: &mut CaseRunner, outcome: StepResult) -> StepResult {
    run.waking.follow = Follow::None;
    let Err(Stop::Missed(deviation) | Stop::Unsure(deviation)) = &outcome else { return outcome };
    // It dials so often that a restart may fall just after it has.
    let restart_is_over = run.waking.booted_at.map(|at| at + run.step.timing().scaled(FALLING_ASLEEP));
    if sleep_of(run).is_some() && restart_is_over.is_some_and(|at| run.connections.was_abandoned_by(at)) {
        return Err(Stop::Skip(SLEPT_TOO_SOON.into()));
    }
    let symptom = match &deviation.symptom {
        Symptom::InSetUp { symptom, .. } => &**symptom,
        symptom => symptom,
    };
    // What it sends unasked is not owed to the window: it has had its chance.
    let was_cut_short = matches!(symptom, Symptom::ClosedBefore { awaited }
        if !matches!(awaited, Awaited::Packet(Kind::Connect | Kind::Publish | Kind::Pubrel | Kind::Subscribe)));
    let is_excused = was_cut_short && run.connections.device_is_asleep();
    if is_excused && !run.step.options.checks.iter().any(Rule::is_promise) {
        Err(slept(run))
    } else {
        outcome
    }
}
