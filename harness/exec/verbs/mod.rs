//! What each verb does, as functions over the runner's parts.

mod as_broker;
mod as_client;
pub mod birth;
mod command;
mod device_control;
mod device_expect;
mod earned_close;
mod expect;
mod fault;
mod handover;
mod liveness;
mod marker;
mod outage;
mod period;
mod reject;
mod routine;
mod send;
mod tap;
pub mod wakes;

pub use self::command::call;
pub use self::device_control::operate;
pub use self::liveness::control_closes;
pub use self::routine::BEFORE_STIMULUS;
pub use self::tap::hear_broker_behind_out;
pub use self::wakes::SLEPT_TOO_SOON;
use super::runner::CaseRunner;
use super::stop::{Deviation, StepResult, Stop};
use crate::model::Symptom;
use crate::scenario::action::{Action, Part};

/// Whom a step is for, and the connection that it acts on.
#[derive(Clone, Copy)]
pub struct Actor<'a> {
    name: &'a str,
    id: usize,
}

pub async fn act(run: &mut CaseRunner<'_>, name: &str, part: Part, action: Action) -> StepResult {
    match &action {
        Action::Device(action) => command::drive(run, action).await,
        Action::Connect(draft) => as_client::connect(run, name, draft).await,
        Action::Open { websocket } => as_client::open(run, name, *websocket).await,
        Action::Accept(draft) => as_broker::accept(run, draft).await,
        Action::Tls(settings) => as_broker::use_tls(run, settings.clone()),
        Action::WebSocket => as_broker::use_websocket(run),
        Action::Fault(fault) => fault::inflict(run, name, part, fault).await,
        Action::Expect(expectation) => expect::expect(run, name, part, expectation).await,
        Action::Reject(rejection) => reject::reject(run, name, part, rejection).await,
        Action::Send { packets, text_frame } => {
            let actor = connected(run, name, part).await?;
            send::send(run, actor, packets, *text_frame).await
        }
        Action::Exchange(draft) => {
            let actor = connected(run, name, part).await?;
            send::exchange(run, actor, draft).await
        }
        Action::Receive(receipt) => {
            let actor = connected(run, name, part).await?;
            expect::receive(run, actor, receipt).await
        }
        Action::Await(pattern) => {
            let actor @ Actor { id, .. } = connected(run, name, part).await?;
            if wakes::follow_reconnects(run, id, pattern) {
                return wakes::await_across(run, actor, pattern).await;
            }
            expect::await_match(run, id, pattern).await.map(|received| expect::observed(run, &received))
        }
        Action::Collect(pattern, until) => {
            let actor = connected(run, name, part).await?;
            expect::collect(run, actor, pattern, until).await
        }
        Action::Disconnect(draft) => {
            let actor = connected(run, name, part).await?;
            as_client::disconnect(run, actor, draft).await
        }
        Action::Grant(fields) => {
            let id = connected(run, name, part).await?.id;
            as_broker::grant(run, id, fields).await
        }
    }
}

/// The actor with its present connection. The broker waits for the device's first.
async fn connected<'n>(run: &mut CaseRunner<'_>, name: &'n str, part: Part) -> StepResult<Actor<'n>> {
    let id = match run.connections.of(name) {
        Some(id) => id,
        None if part == Part::Broker => as_broker::ungreeted_connection(run).await?,
        None => {
            let expected = format!("a connection of {name}");
            return Err(Stop::Unsure(Deviation::new(
                Symptom::NoConnection,
                expected,
                "it has not connected",
            )));
        }
    };
    Ok(Actor { name, id })
}
