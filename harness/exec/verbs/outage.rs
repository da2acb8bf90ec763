//! `outage`: events before, during and after a time in which the broker is away, for `offline_queue` to judge.

use std::time::Duration;

use super::connected;
use super::fault::inflict;
use super::wakes::{OWN_RETRY, has_outside_stimulus, never_wakes, sleep_of, wait_waking, wake};
use crate::exec::connections::BROKER;
use crate::exec::offline_queue::{self, EVENTS_BEFORE, EVENTS_OFFLINE, Outage};
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Observed, StepResult, Stop};
use crate::exec::waking::{FALLING_ASLEEP, Follow};
use crate::model::Happening;
use crate::scenario::Waker;
use crate::scenario::action::{Fault, Part};
use crate::wire::{Kind, Side};

/// Events are this far apart at least, so that a clock of whole seconds tells them apart.
const SPACING: Duration = Duration::from_millis(1100);
/// A device that stays connected has this long to publish, and is done once it has been quiet for that long.
const REACTION: Duration = Duration::from_secs(3);
const QUIET: Duration = Duration::from_millis(700);
const LONGER: u32 = 4;
const LONGEST_BACK_OFF: Duration = Duration::from_secs(120);
const LONGEST_TIMER: Duration = Duration::from_secs(20);

pub async fn outage(run: &mut CaseRunner<'_>) -> StepResult {
    if !run.is_release() {
        return Err(Stop::needs("a shipped image"));
    }
    if sleep_of(run).is_some_and(|sleep| sleep.waker == Waker::Restart || sleep.to_wake > LONGEST_TIMER) {
        return Err(Stop::needs("a stimulus that wakes the device, or a timer of at most 20 s"));
    }
    let id = connected(run, BROKER, Part::Broker).await?.id;
    run.connections.release_acknowledgements(id, &mut run.record);
    run.waking.follow = Follow::All;
    let mut outage = go_away(run, 1).await?;
    if offline_queue::judge(&outage).is_err() && offline_queue::is_worth_longer(&outage) {
        outage = go_away(run, LONGER).await?;
    }
    let mut faults = offline_queue::judge(&outage).map_err(|why| Stop::Skip(why.into()))?;
    let last = faults.pop();
    for fault in faults {
        run.record.ledger.charge(&run.step.options, fault);
    }
    last.map_or(Ok(Observed::NOTHING), |fault| Err(Stop::Missed(fault)))
}

/// The events of the outage are `stretch` times as far apart as the live ones.
async fn go_away(run: &mut CaseRunner<'_>, stretch: u32) -> StepResult<Outage> {
    let_finish(run).await?;

    let (before, began) = (run.record.timeline.events().len(), run.clock.now());
    let messages = |run: &CaseRunner| {
        let timeline = &run.record.timeline;
        offline_queue::messages(timeline.events(), |event| timeline.packet(event), before)
    };
    // It may pass over a stimulus that follows another closely.
    for made in 0..2 * EVENTS_BEFORE {
        if made < EVENTS_BEFORE || offline_queue::can_be_followed(&messages(run)).is_err() {
            live_event(run).await?;
        }
    }
    let spacing = (run.clock.now() - began) / EVENTS_BEFORE as u32 * stretch;
    let during = run.record.timeline.events().len();
    offline_queue::can_be_followed(&messages(run)).map_err(|why| Stop::Skip(why.into()))?;

    let_finish(run).await?;
    inflict(run, BROKER, Part::Broker, &Fault::Refuse).await?;
    let last = run.connections.of(BROKER);
    if last.is_some_and(|id| run.connections[id].is_open() && !run.connections.has_left(id)) {
        inflict(run, BROKER, Part::Broker, &Fault::Reset).await?;
    }
    run.sleep(run.step.timing().scaled(FALLING_ASLEEP)).await?;
    for _ in 0..EVENTS_OFFLINE {
        provoke(run).await?;
        run.sleep(spacing).await?;
    }
    inflict(run, BROKER, Part::Broker, &Fault::Resume).await?;

    let (woken, last) = (run.waking.times_woken, run.connections.of(BROKER));
    let is_back = |run: &mut CaseRunner| (run.connections.of(BROKER) != last).then_some(());
    if wait_waking(run, run.step.in_about(LONGEST_BACK_OFF), OWN_RETRY, is_back).await?.is_none() {
        return Err(Stop::Missed(never_wakes(run)));
    }
    let_finish(run).await?;
    run.sleep(SPACING).await?;
    live_event(run).await?;

    let stimuli = has_outside_stimulus(run)?.then(|| EVENTS_OFFLINE + run.waking.times_woken - woken);
    Ok(Outage { messages: messages(run), began: during, stimuli })
}

/// With no stimulus, the device's own timer makes the events.
async fn provoke(run: &mut CaseRunner<'_>) -> StepResult<()> {
    match sleep_of(run) {
        Some(sleep) if sleep.waker == Waker::Rig => wake(run, true).await,
        _ if has_outside_stimulus(run)? => {
            run.waking.times_woken += 1;
            super::device_control::apply_stimulus(run).await
        }
        _ => Ok(()),
    }
}

async fn live_event(run: &mut CaseRunner<'_>) -> StepResult<()> {
    let (began, last, heard) = (run.clock.now(), run.connections.of(BROKER), published(run));
    provoke(run).await?;
    if sleep_of(run).is_none() {
        run.wait_until(run.step.in_about(REACTION), |run| published(run) > heard).await?;
    } else {
        let is_awake = |run: &CaseRunner| run.connections.of(BROKER) != last || published(run) > heard;
        let look = |run: &mut CaseRunner| is_awake(run).then_some(());
        if wait_waking(run, run.step.patient_deadline(), OWN_RETRY, look).await?.is_none() {
            return Err(Stop::Unsure(never_wakes(run)));
        }
        let_finish(run).await?;
    }
    run.idle_until(began + SPACING, |_| None::<()>).await.map(drop)
}

/// The place in the timeline of its latest PUBLISH.
fn published(run: &CaseRunner) -> Option<usize> {
    run.record.timeline.events().iter().rposition(|event| {
        matches!(&event.what, Happening::Packet { from: Side::Client, frame, .. }
            if Kind::of_first_byte(frame.bytes[0]) == Kind::Publish)
    })
}

/// Waits until it is asleep or, if it stays, has said what it had to say.
async fn let_finish(run: &mut CaseRunner<'_>) -> StepResult<()> {
    if let Some(sleep) = sleep_of(run) {
        let limit = run.step.in_about(sleep.awake * 2 + REACTION * 2);
        // Stimuli that came while it was busy may wake it again at once.
        loop {
            run.wait_until(limit, |run| run.connections.device_is_asleep()).await?;
            let last = run.connections.of(BROKER);
            run.sleep(run.step.timing().scaled(FALLING_ASLEEP)).await?;
            if run.connections.of(BROKER) == last || run.clock.now() >= limit {
                return Ok(());
            }
        }
    }
    let limit = run.step.in_about(REACTION);
    loop {
        let heard = published(run);
        let end = limit.min(run.step.in_about(QUIET));
        if !run.wait_until(end, |run| published(run) > heard).await? || run.clock.now() >= limit {
            return Ok(());
        }
    }
}
