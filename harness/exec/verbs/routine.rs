//! `routine`: serving a shipped image faultlessly, and knowing nothing of it beforehand, through a boot, a stimulus
//! and, if it sleeps, some wakes.

use std::time::Duration;

use super::as_broker::accept_next;
use super::command::request;
use super::device_control::apply_stimulus;
use super::wakes::{OWN_ACCORD, has_outside_stimulus, rig_can_wake, sleep_of, wake};
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Observed, StepResult, Stop};
use crate::exec::wake_log::{costs, sleep_shown_by, wakes};
use crate::exec::waking::FALLING_ASLEEP;
use crate::scenario::{Draft, Farewell};
use crate::wire::{Kind, Value};

/// What it publishes before the stimulus is what it says on connecting; what it publishes after can be asked for.
pub const BEFORE_STIMULUS: Duration = Duration::from_millis(1500);
/// It is watched for a quarter of its keep-alive after the stimulus, up to this.
const LONGEST_WAKE: Duration = Duration::from_secs(8);
const WAKES_BY_THE_RIG: usize = 3;
const WAKES_BY_TIMER: usize = 2;
/// How long a device that the rig can wake is left to wake by itself.
const OWN_TIMER: Duration = Duration::from_secs(10);
/// No further wake is waited for after this long.
const ENOUGH: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stay {
    Left,
    /// It has dialled again, and left the old connection open.
    Replaced,
    Lasts,
}

pub async fn routine(run: &mut CaseRunner<'_>) -> StepResult {
    if !run.is_release() {
        return Err(Stop::needs("a shipped image"));
    }
    request(run, &Draft::plain(Kind::Connect)).await?;
    let limit = run.session()?.device()?.board().boot_timeout();
    let has_dialled = |run: &CaseRunner| !run.connections.unclaimed().is_empty();
    if sleep_of(run).is_none() {
        let deadline = run.step.in_about(limit);
        if !run.wait_until(run.step.in_about(OWN_TIMER.min(limit / 2)), has_dialled).await? {
            wake_until(run, deadline, has_dialled).await?;
        }
        run.step.options.within = Some(deadline - run.step.origin());
    }
    let (id, connect) = accept_next(run, &Draft::plain(Kind::Connack)).await?;
    run.step.options.within = None;
    let keepalive = connect.packet.connect().map_or(0, |connect| connect.keepalive);
    let quarter = Duration::from_secs(keepalive.into()) / 4;
    let longest = if keepalive == 0 { LONGEST_WAKE } else { quarter.clamp(BEFORE_STIMULUS, LONGEST_WAKE) };
    let mut stay = watch(run, id, BEFORE_STIMULUS).await?;
    if stay == Stay::Lasts {
        match rig_can_wake(run)? {
            true => wake(run, true).await?,
            false => apply_stimulus(run).await?,
        }
        stay = watch(run, id, longest).await?;
    }
    if stay != Stay::Lasts {
        later_wakes(run, limit, BEFORE_STIMULUS + longest, stay == Stay::Replaced).await?;
    }
    let seen = wakes(run.record.timeline.events());
    let sleep = sleep_shown_by(&seen);
    if sleep.is_some() {
        costs(&seen).into_iter().for_each(|(name, figure)| run.record.ledger.record(name, figure));
    }
    Ok(Observed::untimed(Value::map([
        ("sleeps", sleep.is_some().into()),
        ("disconnects", sleep.is_some_and(|sleep| sleep.farewell == Farewell::Disconnect).into()),
        ("will", connect.packet.connect().is_some_and(|connect| connect.will.is_some()).into()),
    ])))
}

async fn watch(run: &mut CaseRunner<'_>, id: usize, period: Duration) -> StepResult<Stay> {
    let ended = |run: &mut CaseRunner| match run.connections.has_left(id) || !run.connections[id].is_open() {
        true => Some(Stay::Left),
        false => run.connections.successor().map(|_| Stay::Replaced),
    };
    Ok(run.idle_until(run.step.in_about(period), ended).await?.unwrap_or(Stay::Lasts))
}

/// A stimulus may come too early to be noticed, so it is repeated.
async fn wake_until(
    run: &mut CaseRunner<'_>,
    deadline: tokio::time::Instant,
    has_come: impl Fn(&CaseRunner) -> bool + Copy,
) -> StepResult<bool> {
    while !has_come(run) && run.clock.now() < deadline {
        if rig_can_wake(run)? {
            wake(run, true).await?;
        }
        run.wait_until(deadline.min(run.step.in_about(OWN_ACCORD)), has_come).await?;
    }
    Ok(has_come(run))
}

/// First those that the rig brings about, and then those of its own timer, in which it may say other things.
async fn later_wakes(
    run: &mut CaseRunner<'_>,
    limit: Duration,
    longest: Duration,
    is_silent: bool,
) -> StepResult<()> {
    let (can_wake, enough) = (rig_can_wake(run)?, run.step.in_about(ENOUGH));
    let is_back = |run: &CaseRunner| run.connections.successor().is_some();
    for turn in 0..WAKES_BY_THE_RIG + if can_wake { WAKES_BY_TIMER } else { 0 } {
        let asleep = run.clock.now();
        let came = match can_wake {
            true if turn < WAKES_BY_THE_RIG => {
                run.wait_until(run.step.in_about(FALLING_ASLEEP), is_back).await?;
                wake_until(run, run.step.in_about(limit), is_back).await?
            }
            true => run.wait_until(run.step.in_about(OWN_TIMER), is_back).await?,
            false => run.wait_until(run.step.in_about(limit), is_back).await?,
        };
        let is_slow = run.clock.now() > asleep + OWN_ACCORD && turn >= WAKES_BY_THE_RIG;
        let Some(id) = run.connections.accept_successor(&mut run.record).filter(|_| came) else { break };
        if !has_outside_stimulus(run)? {
            let listens = |run: &CaseRunner| run.connections[id].visit.is_subscribed(1);
            run.wait_until(run.step.in_about(longest), |run| listens(run) || run.connections.has_left(id))
                .await?;
            if listens(run) {
                apply_stimulus(run).await?;
            }
        }
        let stay = watch(run, id, if is_silent { BEFORE_STIMULUS } else { longest }).await?;
        if stay == Stay::Lasts && !is_silent || is_slow || run.clock.now() > enough {
            break;
        }
    }
    Ok(())
}
