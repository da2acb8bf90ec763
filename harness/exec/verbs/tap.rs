//! The end of a case behind a tap: the real broker's last packets, and whether it kept up.

use std::time::Duration;

use crate::exec::connections::fault_behind_tap;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::StepResult;

/// A broker that takes this long over an answer may be why a step missed its time.
const FROZEN: Duration = Duration::from_secs(1);

/// What the broker has sent by now belongs in the record, however its connections race. If the case `went_wrong`,
/// that stands only if the broker answered promptly throughout, and still takes connections.
pub async fn hear_broker_behind_out(run: &mut CaseRunner<'_>, went_wrong: bool) -> StepResult<()> {
    run.catch_up();
    run.connections.ping_broker_behind();
    let deadline = run.clock.now() + run.step.timing().patience();
    run.wait_until(deadline, |run| run.connections.broker_behind_has_answered()).await?;
    if !went_wrong {
        return Ok(());
    }
    if run.connections.broker_behind_sent_many() {
        return Err(fault_behind_tap("floods: it sent thousands of packets").into());
    }
    let waited = run.connections.longest_wait_behind_tap();
    if waited >= run.step.timing().scaled(FROZEN) {
        let froze = format!("froze: it owed an answer for {:.1} s", waited.as_secs_f64());
        return Err(fault_behind_tap(froze).into());
    }
    let (access, version) = (run.route()?.access, run.case.version);
    match run.meanwhile(access.connect(version)).await {
        Ok(client) => client.leave().await,
        Err(error) => return Err(fault_behind_tap(format!("takes no more connections: {error}")).into()),
    }
    Ok(())
}
