//! Evidence for absence: a later message that does arrive.

use std::time::Duration;

use bytes::Bytes;

use super::command::request;
use super::expect::{complete, take_first};
use super::send::{build, see_through};
use super::{Actor, connected};
use crate::exec::connections::Received;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Observed, StepResult, Stop};
use crate::model::SetUp;
use crate::scenario::action::Part;
use crate::scenario::expectation::Marker;
use crate::scenario::{Draft, Pattern};
use crate::wire::Kind;

/// Order is promised only for one publisher, topic and QoS; any other marker may overtake by this much.
const QUIET: Duration = Duration::from_millis(150);

pub async fn nothing(
    run: &mut CaseRunner<'_>,
    actor: Actor<'_>,
    marker: &Marker,
    counts: impl Fn(&Received) -> bool,
) -> StepResult {
    match gather_until(run, actor, marker, &counts, false).await?.first() {
        Some(received) => Err(received.unwanted("nothing before the marker")),
        None => Ok(Observed::NOTHING),
    }
}

/// The wanted packets that come before a marker, or in the quiet after it. Without `all`, only the first.
pub async fn gather_until(
    run: &mut CaseRunner<'_>,
    actor: Actor<'_>,
    marker: &Marker,
    wanted: &impl Fn(&Received) -> bool,
    all: bool,
) -> StepResult<Vec<Received>> {
    let (id, mut gathered) = (actor.id, Vec::new());
    run.catch_up();
    if !all && let Some(received) = run.connections[id].take(wanted) {
        return Ok(vec![received]);
    }
    let payload = run.ns.next_marker();
    let pattern = Pattern::any(Kind::Publish).with("payload", payload.clone());
    let set_up = |stop: Stop| stop.in_set_up(SetUp::Marker);
    patiently!(run, send_marker(run, actor, marker, payload).await).map_err(set_up)?;
    let mut quiet_ends = None;
    loop {
        let received = match quiet_ends {
            None => take_first(run, id, &pattern, |next| wanted(next) || pattern.accepts(&next.packet))
                .await
                .map_err(set_up)?,
            Some(end) => match run.idle_until(end, |run| run.connections[id].take(wanted)).await? {
                Some(received) => received,
                None => return Ok(gathered),
            },
        };
        let is_marker = pattern.accepts(&received.packet);
        if received.packet.kind == Kind::Publish && (is_marker || all) {
            complete(run, id, &received).await.map_err(set_up)?;
        }
        if is_marker {
            let ordered =
                run.connections[id].faces_device() || marker.from.is_some() && marker.topic.is_some();
            match marker.quiet.or((!ordered).then(|| run.step.timing().scaled(QUIET))) {
                Some(quiet) => quiet_ends = Some(run.clock.now() + quiet),
                None => return Ok(gathered),
            }
        } else {
            gathered.push(received);
            if !all {
                return Ok(gathered);
            }
        }
    }
}

async fn send_marker(
    run: &mut CaseRunner<'_>,
    actor: Actor<'_>,
    marker: &Marker,
    payload: Bytes,
) -> StepResult<()> {
    let (faces_device, own_topic) =
        (run.connections[actor.id].faces_device(), run.ns.marker_topic(actor.name));
    if !faces_device && marker.topic.is_none() && run.connections[actor.id].needs_marker_subscription() {
        let subscription =
            Draft::plain(Kind::Subscribe).with("filter", own_topic.clone()).with("qos", marker.qos);
        let subscribe = build(run, actor, &subscription)?;
        see_through(run, actor.id, &subscribe, None).await?;
    }
    let topic = marker.topic.clone().unwrap_or(own_topic);
    let draft =
        Draft::plain(Kind::Publish).with("topic", topic).with("payload", payload).with("qos", marker.qos);
    let from = marker.from.as_deref().unwrap_or(if faces_device { "device" } else { actor.name });
    match Part::of(from, run.case.scenario.subject) {
        Part::Device if run.is_release() => {
            Err(Stop::Skip("a shipped image cannot be asked for a marker".into()))
        }
        Part::Device => request(run, &draft).await,
        part => {
            let sender = connected(run, from, part).await?;
            let publish = build(run, sender, &draft)?;
            see_through(run, sender.id, &publish, None).await.map(drop)
        }
    }
}
