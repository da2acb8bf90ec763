//! A close counts as the refusal of a bad packet only if that packet caused it, and was not first acknowledged.

use std::time::Duration;

use super::as_client::{greet, new_connection};
use super::expect::absence;
use crate::exec::connections::{Closure, acknowledgement};
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Deviation, StepResult, Stop};
use crate::model::{Awaited, Happening, SetUp, Symptom};
use crate::scenario::Draft;
use crate::spec::Level;
use crate::spec::monitor::{Monitor, Violation};
use crate::wire::{self, Body, Kind, Packet, Side, Version, reason};

/// A close this long after the bad packet may be a timer's doing.
const LATE: Duration = Duration::from_secs(2);
/// By how much a control connection must outlive the one that was closed.
const MARGIN: Duration = Duration::from_millis(500);
/// Reason codes that tell of the broker's own state or timers, and of nothing in a packet.
const OTHER_REASONS: [u8; 8] = [0x88, 0x89, 0x8b, 0x8d, 0x8e, 0x98, 0x9f, 0xa0];

/// A packet on the connection that was closed.
struct Crossing<'a> {
    event: usize,
    from: Side,
    frame: &'a bytes::Bytes,
}

fn crossings<'a>(run: &'a CaseRunner, closure: Closure) -> Vec<Crossing<'a>> {
    let events = run.record.timeline.events();
    let Some(Happening::Close { connection: closed, .. }) =
        events.get(closure.event).map(|event| &event.what)
    else {
        return Vec::new();
    };
    let on_it = events.iter().enumerate().filter_map(|(event, entry)| match &entry.what {
        Happening::Packet { connection, from, frame } if connection == closed => {
            Some(Crossing { event, from: *from, frame: &frame.bytes })
        }
        _ => None,
    });
    on_it.collect()
}

fn our_side(run: &CaseRunner, id: usize) -> Side {
    if run.connections[id].faces_device() { Side::Server } else { Side::Client }
}

/// For a scenario that sends its bad packet in one step, and expects the close in another.
pub async fn after_any_violation(run: &mut CaseRunner<'_>, id: usize, closure: Closure) -> StepResult<()> {
    let Some(bad) = first_violation(run, id, closure) else { return Ok(()) };
    if bad > closure.event && run.connections[id].is_accepted() {
        return Err(Stop::Unsure(absence(
            run,
            id,
            Awaited::BadPacket,
            "the connection to stay open until then",
        )));
    }
    refuse_acknowledgement(run, id, closure, bad)?;
    let events = run.record.timeline.events();
    let took = Duration::from_micros(events[closure.event].at_us.saturating_sub(events[bad].at_us));
    let in_doubt = is_late(run, took);
    rule_out_other_causes(run, id, closure, in_doubt).await
}

/// The first packet of ours that breaks the standard. A valid DISCONNECT before it is cause enough for a close.
fn first_violation(run: &CaseRunner, id: usize, closure: Closure) -> Option<usize> {
    let (ours, version) = (our_side(run, id), run.connections[id].version());
    let mut monitor = Monitor::new(version);
    for Crossing { event, from, frame } in crossings(run, closure) {
        let mut breaks = false;
        monitor.packet(from, frame, &mut |violation: Violation| breaks |= violation.level == Level::Must);
        if from == ours && (breaks || wire::decode(frame, version).packet.kind == Kind::Disconnect) {
            return breaks.then_some(event);
        }
    }
    None
}

pub fn is_late(run: &CaseRunner, took: Duration) -> bool {
    took > run.step.timing().scaled(LATE)
}

/// Fails if the packet at the event `bad` was answered with success. An answer that refuses it is allowed.
pub fn refuse_acknowledgement(run: &CaseRunner, id: usize, closure: Closure, bad: usize) -> StepResult<()> {
    let (ours, version) = (our_side(run, id), run.connections[id].version());
    let Some((frame, _)) = run.record.timeline.packet(bad) else { return Ok(()) };
    let packet = wire::decode(&frame, version).packet;
    let kinds = answers_to(&packet, version);
    let has_its_id = |other: &Packet| packet.id.is_none() || other.id == packet.id;
    let accepts =
        |answer: &Packet| kinds.contains(&answer.kind) && has_its_id(answer) && tells_success(answer);
    let mut unread = run.connections[id].unread().iter();
    let Some(answer) = unread.rfind(|received| received.event > bad && accepts(&received.packet)) else {
        return Ok(());
    };
    // It may answer a valid packet of the same kind, so there must be more answers than those account for.
    let (mut asked, mut answered) = (0, 0);
    for crossing in crossings(run, closure).iter().filter(|crossing| crossing.event != bad) {
        let other = wire::decode(crossing.frame, version).packet;
        if crossing.from != ours {
            answered += usize::from(accepts(&other));
        } else if has_its_id(&other) && answers_to(&other, version).iter().any(|kind| kinds.contains(kind)) {
            asked += 1;
        }
    }
    if answered <= asked {
        return Ok(());
    }
    let (expected, seen) =
        ("a close, and no word of success", format!("{}, and then a close", answer.packet));
    Err(Stop::Missed(Deviation::new(Symptom::BadPacketAcknowledged, expected, seen).at(Some(answer.event))))
}

fn answers_to(packet: &Packet, version: Version) -> Vec<Kind> {
    match packet.kind {
        Kind::Connect => vec![Kind::Connack],
        Kind::Publish if packet.qos() == 3 => vec![Kind::Puback, Kind::Pubrec],
        _ => Vec::from_iter(acknowledgement(packet, version).map(|answer| answer.kind)),
    }
}

fn tells_success(answer: &Packet) -> bool {
    match &answer.body {
        Body::Connack { .. } => answer.code == Some(0),
        Body::Codes(codes) => codes.iter().all(|code| *code < 0x80),
        _ => answer.code.unwrap_or(0) < 0x80,
    }
}

/// A broker may name another cause itself. If the close is `in_doubt`, a connection that does no wrong must last longer.
pub async fn rule_out_other_causes(
    run: &mut CaseRunner<'_>,
    id: usize,
    closure: Closure,
    in_doubt: bool,
) -> StepResult<()> {
    if run.has_device() {
        return super::wakes::rule_out_sleep(run, id, closure.at, in_doubt);
    }
    let unrelated = |seen: String| {
        let deviation = Deviation::new(Symptom::UnrelatedClose, "a close because of the bad packet", seen);
        Err(Stop::Unsure(deviation.at(Some(closure.event))))
    };
    let connection = &run.connections[id];
    let code = connection.close_value(closure.how).member("code").as_int();
    if let Some(other) = OTHER_REASONS.into_iter().find(|other| code == Some((*other).into())) {
        let name = [Kind::Disconnect, Kind::Connack]
            .into_iter()
            .find_map(|kind| reason::name(Version::V5, kind, other));
        return unrelated(format!("it gave the reason {other:#04x}, {}", name.unwrap_or_default()));
    }
    if !in_doubt {
        return Ok(());
    }
    let (age, greeted) =
        (closure.at.saturating_duration_since(connection.dialled()), connection.is_accepted());
    let lasted = patiently!(run, idle_connection_lasts(run, age, greeted).await);
    match lasted.map_err(|stop| stop.in_set_up(SetUp::Control))? {
        true => Ok(()),
        false => unrelated(format!(
            "it also closes a faultless connection within {:.1} s",
            (age + MARGIN).as_secs_f64()
        )),
    }
}

async fn idle_connection_lasts(run: &mut CaseRunner<'_>, age: Duration, greeted: bool) -> StepResult<bool> {
    let control = new_connection(run, "idle", false).await?;
    if greeted {
        greet(run, control, &Draft::plain(Kind::Connect), None).await?;
    }
    run.connections.release_dial_place();
    let end = run.clock.now() + age + MARGIN;
    Ok(run.idle_until(end, |run| run.connections[control.id].their_close()).await?.is_none())
}
