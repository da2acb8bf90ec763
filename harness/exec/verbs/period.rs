//! Watching a connection for a period: that it is silent, stays open, or keeps carrying packets.

use std::time::Duration;

use super::as_client::ping;
use super::expect::{absence, observed};
use super::liveness::show_working;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Observed, StepResult, Stop};
use crate::model::{Awaited, SetUp};
use crate::scenario::expectation::Expectation;
use crate::wire::Kind;

pub async fn silence(run: &mut CaseRunner<'_>, id: usize, period: Duration) -> StepResult {
    let end = run.step.origin() + period;
    let look = |run: &mut CaseRunner| match run.connections[id].take(|next| !next.is_ping() && next.at <= end)
    {
        Some(received) => Some(Some(received)),
        None => run.connections[id].their_close().map(|_| None),
    };
    let expected = Expectation::Silence(period);
    match run.idle_until(end, look).await? {
        Some(Some(received)) => return Err(received.unwanted(expected)),
        Some(None) => return Err(Stop::Unsure(absence(run, id, Awaited::EndOfSilence, expected))),
        None if !run.connections[id].faces_device() && run.connections[id].is_in_step() => {
            ping(run, id).await.map_err(|stop| stop.in_set_up(SetUp::AfterSilence))?
        }
        None => {}
    }
    Ok(Observed::NOTHING)
}

pub async fn stays_open(run: &mut CaseRunner<'_>, id: usize, period: Duration) -> StepResult {
    if run.idle_until(run.step.origin() + period, |run| run.connections[id].their_close()).await?.is_some() {
        return Err(Stop::Missed(absence(run, id, Awaited::EndOfPeriod, Expectation::Open(period))));
    }
    if run.connections[id].is_in_step() {
        show_working(run, id).await?;
    }
    Ok(Observed::NOTHING)
}

/// The step's deadline starts anew with each packet. What it observes is the longest gap, and the packet after it.
pub async fn traffic(run: &mut CaseRunner<'_>, id: usize, period: Duration) -> StepResult {
    let end = run.step.origin() + period;
    let (mut longest, mut longest_began, mut after_longest) =
        (Duration::ZERO, run.step.origin(), Observed::NOTHING);
    while run.step.origin() < end {
        let look = |run: &mut CaseRunner| match run.connections[id].take(|_| true) {
            Some(received) => Some(Some(received)),
            None => run.connections[id].is_silent().then_some(None),
        };
        let Some(received) = run.wait_on_client(run.step.deadline(), look).await?.flatten() else {
            return Err(Stop::Missed(absence(run, id, Awaited::AnyPacket, Expectation::Traffic(period))));
        };
        let gap = received.at.saturating_duration_since(run.step.origin());
        if gap > longest {
            (longest, longest_began, after_longest) = (gap, run.step.origin(), observed(run, &received));
        }
        // Having left in time, it owes no more packets.
        if received.packet.kind == Kind::Disconnect && run.connections[id].faces_device() {
            if run.step.origin() + longest > run.step.deadline() {
                break;
            }
            return Err(Stop::Skip("the device ends an idle connection by DISCONNECT".into()));
        }
        run.step.count_from(run.step.origin() + gap);
    }
    run.step.count_from(longest_began);
    Ok(after_longest)
}
