//! Evidence for life: the subject still serves a connection, so that a close from it means something.

use std::time::Duration;

use bytes::Bytes;

use super::as_client::{greet, new_connection, ping};
use super::command::{call, request};
use super::expect::absence;
use super::send::{build, transmit};
use super::{Actor, as_broker, wakes};
use crate::exec::agent_words::Arguments;
use crate::exec::connections::{BROKER, Received};
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{StepResult, Stop};
use crate::model::{Awaited, SetUp};
use crate::scenario::Draft;
use crate::spec::Role;
use crate::wire::{Kind, Packet, Value};

/// How long a shipped image that offers no way to ask it is watched.
const WATCH: Duration = Duration::from_millis(500);

/// The answer that a question to the subject should get.
pub enum SignOfLife {
    Pingresp,
    Puback(u16),
    Message(Bytes),
}

impl SignOfLife {
    /// Sends the subject something that it must react to, if it listens for anything.
    pub fn provoke(run: &mut CaseRunner, id: usize) -> StepResult<Option<Self>> {
        if !run.connections[id].faces_device() {
            transmit(run, id, &Packet::new(Kind::Pingreq, run.case.version));
            return Ok(Some(Self::Pingresp));
        }
        let (topic, release) = (run.limits.facts().device.member("topic"), run.is_release());
        if topic.is_null() || release && !run.limits.facts().has("qos1") {
            return Ok(None);
        }
        let payload = run.ns.next_marker();
        let draft = Draft::plain(Kind::Publish)
            .with("topic", topic)
            .with("payload", payload.clone())
            .with("qos", release);
        let publish = build(run, Actor { name: BROKER, id }, &draft)?;
        transmit(run, id, &publish);
        Ok(Some(publish.id.map_or(Self::Message(payload), Self::Puback)))
    }

    pub fn has_come(&self, run: &mut CaseRunner, id: usize) -> bool {
        let is = |kind, packet_id| move |it: &Received| (it.packet.kind, it.packet.id) == (kind, packet_id);
        match self {
            Self::Pingresp => run.connections[id].take(is(Kind::Pingresp, None)).is_some(),
            Self::Puback(packet_id) => run.connections[id].take(is(Kind::Puback, Some(*packet_id))).is_some(),
            Self::Message(payload) => run
                .agent
                .take_message(|message| message.member("payload") == Value::Bytes(payload.clone()))
                .is_some(),
        }
    }
}

/// Has the other end show that it still serves this connection.
pub async fn show_working(run: &mut CaseRunner<'_>, id: usize) -> StepResult<()> {
    match run.connections[id].faces_device() {
        true => patiently!(run, show_device_working(run, id).await),
        false => ping(run, id).await,
    }
}

async fn show_device_working(run: &mut CaseRunner<'_>, id: usize) -> StepResult<()> {
    let closed = |run: &mut CaseRunner| run.connections[id].their_close().map(|_| false);
    let works = match SignOfLife::provoke(run, id)? {
        Some(sign) => {
            let answered = |run: &mut CaseRunner| sign.has_come(run, id).then_some(true).or(closed(run));
            run.wait_for(run.step.patient_deadline(), answered).await?.unwrap_or(false)
        }
        None => {
            run.idle_until(run.step.in_about(wakes::within_window(run, WATCH)), closed).await?.unwrap_or(true)
        }
    };
    if !works {
        let expected = "the device to go on serving the connection";
        return Err(Stop::Missed(absence(run, id, Awaited::SignOfLife, expected)));
    }
    run.record.ledger.note_serving();
    Ok(())
}

/// A subject that hangs up on everyone would meet any expectation that allows a close. So such a pass stands only
/// if the subject keeps a good connection working in the same case: if need be, a new one at its end.
pub async fn control_closes(run: &mut CaseRunner<'_>) -> StepResult<()> {
    if !run.record.ledger.needs_control() {
        return Ok(());
    }
    let shown = match run.case.scenario.subject {
        Role::Broker => patiently!(run, broker_control(run).await),
        Role::Device => patiently!(run, device_control(run).await),
    };
    match shown.map_err(|stop| stop.in_set_up(SetUp::Control)) {
        Err(Stop::Unsure(deviation)) => {
            run.record.ledger.control_failed(deviation);
            Ok(())
        }
        other => other,
    }
}

async fn broker_control(run: &mut CaseRunner<'_>) -> StepResult<()> {
    let control = new_connection(run, "control", false).await?;
    greet(run, control, &Draft::plain(Kind::Connect), None).await?;
    show_working(run, control.id).await
}

/// Has the device show a fresh, faultless connection working, whatever state the case has left it in.
async fn device_control(run: &mut CaseRunner<'_>) -> StepResult<()> {
    if !run.is_release() {
        call(run, "reset", &Arguments::default()).await?;
        run.connections.take_unclaimed();
    }
    run.connections.start_broker_afresh();
    run.session()?.accept_as_usual();
    request(run, &Draft::plain(Kind::Connect)).await?;
    let (id, _) = as_broker::accept_next(run, &Draft::plain(Kind::Connack)).await?;
    show_working(run, id).await
}
