//! Ending a connection, and putting faults on it.

use super::send::finish_writes;
use crate::exec::connections::ReplyPolicy;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Deviation, Observed, StepResult, Stop};
use crate::link::Pace;
use crate::model::{Closing, Symptom};
use crate::scenario::action::{Fault, Outage, Part};

pub async fn inflict(run: &mut CaseRunner<'_>, actor: &str, part: Part, fault: &Fault) -> StepResult {
    run.catch_up();
    let (present, faces_device) = (run.connections.of(actor), part == Part::Broker);
    let none_yet =
        || Stop::Unsure(Deviation::new(Symptom::NoConnection, "a connection to act on", "none yet"));
    let id = || present.ok_or_else(none_yet);
    let done = match fault {
        Fault::Reset => return hang_up(run, id()?, Closing::Reset).await,
        Fault::Close => return hang_up(run, id()?, Closing::Fin).await,
        Fault::Serve(on) => {
            serve(run, actor, faces_device, *on);
            return Ok(Observed::NOTHING);
        }
        Fault::Mute => {
            run.connections[id()?].fall_silent();
            "falls silent".to_owned()
        }
        Fault::Stall => {
            run.connections[id()?].set_pace(Pace::Stalled);
            "stops reading".to_owned()
        }
        Fault::Throttle(rate) => {
            run.connections[id()?].set_pace(Pace::BytesPerMillisecond(*rate));
            format!("reads {rate} bytes each millisecond")
        }
        Fault::Refuse => {
            run.session()?.set_refusing(true);
            "refuses connections".to_owned()
        }
        Fault::Outage(outage) => {
            run.session()?.begin_outage(*outage)?;
            match outage {
                Outage::ClosedPort => "closes its port",
                Outage::NoAnswer => "leaves calls to its port unanswered",
                Outage::UnknownName => "goes by a name that does not resolve",
            }
            .to_owned()
        }
        Fault::Delay(delay) => {
            run.connections.change_policy(actor, faces_device, |policy| policy.delay = *delay);
            format!("delays its writes by {delay:?}")
        }
        Fault::Withhold(kinds) => {
            run.connections.change_policy(actor, faces_device, |policy| policy.withhold.extend(kinds));
            format!("withholds {}", itertools::join(kinds, ", "))
        }
        Fault::Resume => {
            let faultless = |policy: &mut ReplyPolicy| (policy.withhold, policy.delay) = Default::default();
            run.connections.change_policy(actor, faces_device, faultless);
            present.into_iter().for_each(|id| run.connections.resume(id));
            if faces_device {
                run.session()?.set_refusing(false);
                run.session()?.end_outage();
            }
            "resumes".to_owned()
        }
    };
    run.record.timeline.action(format!("{actor} {done}"));
    Ok(Observed::NOTHING)
}

/// Whether the actor acknowledges what it gets by itself.
pub fn serve(run: &mut CaseRunner, actor: &str, faces_device: bool, on: bool) {
    run.connections.change_policy(actor, faces_device, |policy| policy.serve = on);
    if let Some(id) = run.connections.of(actor).filter(|_| on) {
        run.connections.answer_unread(id, &mut run.record);
    }
}

async fn hang_up(run: &mut CaseRunner<'_>, id: usize, how: Closing) -> StepResult {
    let legs = run.connections.legs(id);
    legs.iter().for_each(|&leg| run.connections.hang_up(leg, how, &mut run.record));
    for leg in legs {
        finish_writes(run, leg).await?;
    }
    Ok(Observed::NOTHING)
}
