//! Asking the device's client to do something, through its agent.

use std::time::Duration;

use bytes::Bytes;

use super::as_broker::online;
use super::device_control::{operate, stimulate, type_line};
use super::device_expect::{expect_of_device, expect_success, hang};
use super::send::with_defaults;
use crate::exec::agent_log::DeviceLine;
use crate::exec::agent_words::Arguments;
use crate::exec::device_session::Operation;
use crate::exec::runner::CaseRunner;
use crate::exec::stop::{Deviation, Observed, StepResult, Stop};
use crate::link::credentials::SERVER_NAME;
use crate::model::{Cue, Happening, Symptom, Verdict};
use crate::scenario::Draft;
use crate::scenario::action::DeviceAction;
use crate::spec::{Level, monitor};
use crate::wire::{Kind, Packet, Properties, Side, property};

/// Fits a command line even if every byte is escaped.
const BLOB_PIECE: usize = 300;
const PICTURE_TIME: Duration = Duration::from_secs(10);
const TIME_PER_PUBLISH: Duration = Duration::from_millis(50);

pub async fn drive(run: &mut CaseRunner<'_>, action: &DeviceAction) -> StepResult {
    match action {
        DeviceAction::Expect(expectation) => return expect_of_device(run, expectation).await,
        DeviceAction::Online(draft) => return online(run, draft).await,
        DeviceAction::Routine => return super::routine::routine(run).await,
        DeviceAction::Outage => return super::outage::outage(run).await,
        DeviceAction::Console(line) => type_line(run, line).await?,
        DeviceAction::Reset => operate(run, Operation::Reset).await?,
        DeviceAction::Halt => operate(run, Operation::Halt).await?,
        DeviceAction::Start => operate(run, Operation::Start).await?,
        DeviceAction::Request { draft, text, count } => request_as(run, draft, *text, *count).await?,
        DeviceAction::App { .. } if run.is_release() => request(run, &Draft::plain(Kind::Connect)).await?,
        DeviceAction::App { keepalive } => {
            run.limits.require(true, "app")?;
            let mut keys = run.session()?.address();
            let short = run.limits.facts().device.member("keepalive").as_int().unwrap_or(2);
            keys.word("client_id", format!("{}device", run.ns));
            keys.word("keepalive", keepalive.map_or(short, |seconds| seconds as i64));
            keys.word("prefix", run.ns.topics()).word("mqtt", run.case.version);
            command(run, "app", &keys).await?;
        }
        DeviceAction::Picture(draft) => {
            run.limits.require(true, "picture")?;
            let packet = draft.build(run.case.version)?;
            run.limits.allow_request(&packet, false)?;
            let mut keys = Arguments::asking_for(&packet).1;
            keys.0.retain(|(key, _)| key == "topic" || key == "qos");
            run.step.allow(PICTURE_TIME);
            command(run, "picture", &keys).await?;
        }
        DeviceAction::OnMessage(draft) => {
            run.limits.require(true, "callback")?;
            let packet = draft.build(run.case.version)?;
            run.limits.allow_request(&packet, false)?;
            command(run, "on_message", &Arguments::asking_for(&packet).1).await?;
            // The next step may send a message, which must not overtake the command.
            expect_success(run).await?;
        }
        DeviceAction::Status => command(run, "status", &Arguments::default()).await?,
    }
    Ok(Observed::NOTHING)
}

/// Asks the client to send that packet. A shipped image is started, or stimulated, or left to itself.
pub async fn request(run: &mut CaseRunner<'_>, draft: &Draft) -> StepResult<()> {
    request_as(run, draft, false, None).await
}

async fn request_as(
    run: &mut CaseRunner<'_>,
    draft: &Draft,
    text: bool,
    count: Option<usize>,
) -> StepResult<()> {
    if run.is_release() {
        return match draft.kind {
            Kind::Connect if !run.session()?.has_started() => operate(run, Operation::Start).await,
            Kind::Connect | Kind::Subscribe => {
                run.waking.is_wanted |= draft.kind == Kind::Connect;
                Ok(())
            }
            Kind::Publish => stimulate(run).await,
            _ => Err(Stop::needs("an agent")),
        };
    }
    let mut draft = draft.clone();
    let usual_keepalive = run.limits.facts().device.member("usual_keepalive");
    if draft.kind == Kind::Connect && !usual_keepalive.is_null() {
        draft.fields.entry("keepalive".into()).or_insert(usual_keepalive);
    }
    let packet = with_defaults(run, "device", &draft).build(run.case.version)?;
    run.limits.allow_request(&packet, text)?;
    let (verb, mut keys) = Arguments::asking_for(&packet);
    if packet.kind == Kind::Connect {
        keys.0.splice(0..0, run.session()?.address().0);
        if run.session()?.wants_tls() {
            store_credentials(run).await?;
            keys.word("tls", 1).word("server_name", SERVER_NAME);
        }
        if run.session()?.wants_websocket() {
            keys.word("websocket", 1);
        }
    }
    if text {
        keys.word("text", 1);
    }
    if let Some(count) = count {
        keys.word("count", count);
        run.step.allow(TIME_PER_PUBLISH.saturating_mul(count as u32));
    }
    run.step.allow_for_bytes(keys.0.iter().map(|(_, value)| value.len()).sum());
    let flaws = monitor::lone_packet(&packet.encode(), run.case.version, Side::Client);
    if !run.step.options.invalid && flaws.iter().any(|flaw| flaw.from_argument && flaw.level == Level::Must) {
        run.record.timeline.add_now(Cue::BadArgument.note(verb));
    }
    command(run, verb, &keys).await?;
    if is_ordinary_connect(run, &packet) && !text && !run.session()?.wants_tls() {
        run.agent.insist_on_latest();
    }
    Ok(())
}

/// Nothing in it is odd, and `hello` has every capability that it needs.
fn is_ordinary_connect(run: &CaseRunner, packet: &Packet) -> bool {
    let Some(connect) = packet.connect() else { return false };
    let is_plain = |bytes: &Bytes| (1..=32).contains(&bytes.len()) && bytes.iter().all(u8::is_ascii_graphic);
    let is_portable = |id: &Bytes| (1..=23).contains(&id.len()) && id.iter().all(u8::is_ascii_alphanumeric);
    let only_expiry = |list: &Option<Properties>| {
        list.iter().flat_map(|list| &list.0).all(|found| found.id == property::SESSION_EXPIRY)
    };
    run.limits.facts().device.member("usual_keepalive").as_int() == Some(connect.keepalive.into())
        && connect.client_id.as_ref().is_some_and(is_portable)
        // Some clients take a login only whole.
        && connect.user.is_some() == connect.password.is_some()
        && connect.user.iter().chain(&connect.password).all(is_plain)
        && only_expiry(&packet.properties)
        && connect.will.iter().all(|will| {
            let is_topic = is_plain(&will.topic) && !will.topic.iter().any(|byte| b"+#$".contains(byte));
            is_topic && is_plain(&will.payload) && only_expiry(&will.properties)
        })
}

async fn store_credentials(run: &mut CaseRunner<'_>) -> StepResult<()> {
    let blobs = run.session()?.missing_credentials()?;
    if !blobs.is_empty() {
        command(run, "clock", Arguments::default().word("unix", run.clock.date().as_second())).await?;
        // A host's clock is right already, and its agent may decline to set it.
        run.agent.let_latest_fail();
    }
    for (name, blob) in blobs {
        for piece in blob.chunks(BLOB_PIECE).map(Bytes::copy_from_slice) {
            command(run, "store", Arguments::default().word("name", name).bytes("data", &piece)).await?;
            run.wait_until(run.step.patient_deadline(), |run| run.agent.unanswered().is_none()).await?;
            run.agent.declined().map_or(Ok(()), Err)?;
        }
    }
    Ok(())
}

pub async fn command(run: &mut CaseRunner<'_>, verb: &'static str, keys: &Arguments) -> StepResult<()> {
    if run.is_release() {
        return Err(Stop::needs("an agent"));
    }
    await_free(run).await?;
    run.catch_up();
    let invalid = run.step.options.invalid;
    if invalid {
        run.record.ledger.note_invalid_arguments();
        run.record.timeline.add_now(Cue::BadArgument.note(verb));
    }
    run.record.timeline.add_now(Happening::Command { text: keys.shown(verb) });
    let seq = run.session()?.device()?.command(verb, &keys.0).await?;
    run.agent.note_call(seq, verb, invalid);
    Ok(())
}

/// A command of the harness's own. It waits for the reply, and leaves the scenario's latest call the latest.
pub async fn call(run: &mut CaseRunner<'_>, verb: &'static str, keys: &Arguments) -> StepResult<DeviceLine> {
    command(run, verb, keys).await?;
    let reply = run.wait_for(run.step.patient_deadline(), |run| run.agent.latest_reply().cloned()).await?;
    let silent =
        || Stop::Broke(Deviation::new(Symptom::StopsAnswering, format!("an answer to `{verb}`"), "none"));
    let reply = reply.ok_or_else(silent)?;
    run.agent.forget_latest();
    Ok(reply)
}

/// Waits until a client that blocks can take a command. One that never returns is interrupted.
async fn await_free(run: &mut CaseRunner<'_>) -> StepResult<()> {
    let is_free = |run: &CaseRunner| run.agent.blocked_in().is_none();
    if run.wait_until(run.step.patient_deadline(), is_free).await? {
        return Ok(());
    }
    let hung = hang(run);
    hung.iter().for_each(|hung| run.record.timeline.note_if_due(hung));
    run.session()?.device()?.health().await?;
    run.connections.excuse_unfinished_packets();
    let interrupted = run.session()?.device()?.interrupt().await?;
    if interrupted {
        run.record.timeline.action("the harness interrupts the call");
    }
    let recovered = interrupted && run.wait_until(run.step.patient_deadline(), is_free).await?;
    match hung {
        Some(hung) if recovered => run.record.ledger.find(Verdict::Fail, Vec::new(), hung),
        Some(hung) => return Err(Stop::Broke(hung)),
        None if recovered => {}
        None => return Err(Stop::Skip("the client blocks in a call, and cannot be interrupted".into())),
    }
    Ok(())
}
