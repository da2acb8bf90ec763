//! The end of a case: hearing the subject out, asking whether the rig was at fault, and leaving nothing behind.

use std::time::Duration;

use super::agent_words::Arguments;
use super::connections::BROKER;
use super::runner::CaseRunner;
use super::stop::{StepResult, Stop};
use super::verbs::{call, control_closes, hear_broker_behind_out};
use crate::error::RigError;
use crate::model::Verdict;

const LAST_WORDS: Duration = Duration::from_secs(1);

/// Returns what ended the case, which may turn out to be a crash or the rig.
pub async fn tear_down(run: &mut CaseRunner<'_>, mut stop: Option<Stop>) -> Option<Stop> {
    if matches!(stop, None | Some(Stop::Judged(Verdict::Warn))) {
        run.step.pass_the_last();
        stop = control_closes(run).await.err().or(stop);
    }
    if run.has_device() && !matches!(stop, Some(Stop::Rig(_) | Stop::Broke(_))) {
        match hear_device_out(run, stop.is_none()).await {
            Err(Stop::Broke(deviation)) if stop.is_some() => {
                run.record.ledger.find(Verdict::Fail, Vec::new(), deviation)
            }
            Err(worse @ (Stop::Rig(_) | Stop::Broke(_))) => stop = Some(worse),
            _ => {}
        }
    }
    if run.case.scenario.tap && !matches!(stop, Some(Stop::Rig(_) | Stop::Skip(_))) {
        stop = hear_broker_behind_out(run, stop.is_some()).await.err().or(stop);
    }
    if let Some(Stop::Rig(_)) = stop {
        // What a board said while a reset or a command failed is often the only clue to why.
        run.read_device_log();
    }
    if !matches!(stop, None | Some(Stop::Skip(_))) {
        run.catch_up();
        run.connections.note_partial_packets(&mut run.record);
    }
    run.console.record_last_lines(&mut run.record.timeline);
    // Faults of the subject's that show as it is left are the monitor's to note; they end nothing now.
    let _ = leave(run).await;
    run.connections.release_dial_place();
    if let Some(route) = &run.broker {
        route.access.clear(run.case.version, run.connections.take_leftovers()).await;
    }
    stop
}

/// A crash or a hang that the last step caused belongs to this case, not to the next.
async fn hear_device_out(run: &mut CaseRunner<'_>, completed: bool) -> StepResult<()> {
    run.session()?.device()?.health().await?;
    if run.is_release() || run.session()?.is_stopped() {
        return run.sleep(Duration::ZERO).await;
    }
    run.step.options = Default::default();
    let connections = &run.connections;
    let mid_packet =
        connections.of(BROKER).is_some_and(|id| connections[id].is_open() && !connections[id].is_in_step());
    if mid_packet || run.agent.blocked_in().is_some() && !(completed && connections.device_link_has_ended()) {
        return Ok(());
    }
    match call(run, "status", &Arguments::default()).await?.value.member("network").as_int() {
        Some(0) => {
            Err(RigError::new("the board's network link is down").cure("check its WiFi or cable").into())
        }
        _ => Ok(()),
    }
}

/// Clients that disconnect are read to the end.
async fn leave(run: &mut CaseRunner<'_>) -> StepResult<()> {
    run.catch_up();
    let disconnected = run.connections.begin_leaving(&mut run.record);
    let gone = |run: &CaseRunner| disconnected.iter().all(|&id| run.connections[id].is_silent());
    let heard = run.wait_until(run.step.in_about(LAST_WORDS), gone).await;
    run.connections.reset_the_rest(&mut run.record);
    heard
        .and(run.wait_until(run.clock.now() + LAST_WORDS, |run| run.connections.are_all_done()).await)
        .map(drop)
}
