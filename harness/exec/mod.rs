//! Plays one case. All its connections, and its device, feed one loop, so one timeline orders everything.

/// Evaluates a part of a step to which the step's own timers, splitting and `answer` do not apply.
macro_rules! patiently {
    ($stage:ident, $part:expr) => {{
        let options = std::mem::take(&mut $stage.current.options);
        let origin = std::mem::replace(&mut $stage.current.origin, std::time::Instant::now());
        let outcome = $part;
        ($stage.current.options, $stage.current.origin) = (options, origin);
        outcome
    }};
}

mod answer;
mod arguments;
mod broker_access;
mod client;
mod control_client;
mod drive;
mod expect;
mod facing;
mod fair;
mod hear;
mod marker;
mod outcome;
mod peer;
mod period;
mod pump;
mod record;
mod reject;
mod send;
mod steps;
mod teardown;
mod timing;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_util::task::AbortOnDropHandle;

pub use self::broker_access::{BrokerAccess, Login};
pub use self::control_client::ControlClient;
pub use self::drive::AttachedDevice;
use self::drive::Driven;
pub use self::outcome::void;
use self::outcome::{Observed, Stop};
use self::peer::Peer;
use self::record::Record;
use self::steps::Current;
use self::teardown::Litter;
pub use self::timing::Timing;
use crate::link::{Arrival, Endpoint};
use crate::model::{CaseResult, Verdict};
use crate::scenario::{Case, Facts, NS_LENGTH, Scope};
use crate::spec::Rule;
use crate::wire::Value;

/// What a case is played against.
pub struct Setting<'a> {
    pub subject: &'a str,
    pub facts: Arc<Facts>,
    pub timing: Timing,
    /// The subject or, for a tap, the broker behind the device.
    pub broker: Option<&'a BrokerAccess>,
    /// Where clients dial instead, plain and by WebSocket, when a relay stands before the broker.
    pub detour: Option<[Arc<Endpoint>; 2]>,
    pub seat: Option<AttachedDevice<'a>>,
    /// A place among the cases that are at work. It is given up when the case begins to wait for time to pass.
    pub turn: Option<OwnedSemaphorePermit>,
}

struct Stage<'a> {
    case: &'a Case,
    ns: String,
    scope: Scope,
    facts: Arc<Facts>,
    /// The capabilities whose absence the case is about.
    lacks: Vec<String>,
    timing: Timing,
    broker: Option<&'a BrokerAccess>,
    detour: Option<[Arc<Endpoint>; 2]>,
    turn: Option<OwnedSemaphorePermit>,
    /// Holds a place among the connections that the broker has yet to accept.
    dialling: Option<AbortOnDropHandle<()>>,
    driven: Option<Driven<'a>>,
    record: Record,
    current: Current,
    /// The time of each saved step, and its place in the timeline.
    marks: HashMap<String, (Instant, Option<usize>)>,
    /// What a step saw in place of what it expected, which it saves if that is only worth a warning.
    last_taken: Option<Observed>,
    /// By link id.
    peers: Vec<Peer>,
    /// Each actor's present connection.
    actors: HashMap<String, usize>,
    sender: mpsc::Sender<Arrival>,
    arrivals: mpsc::Receiver<Arrival>,
    /// Set by the loop when something ends the case, whatever step is running.
    halt: Option<Stop>,
    /// The subject has kept a good connection open and working, so a close from it means something.
    shown_alive: bool,
    /// Rules that have passed on a close, and so depend on that.
    on_credit: Vec<Rule>,
    /// Extra waiting time, earned by large transfers.
    allowance: Duration,
    /// The size of the longest write to the subject.
    largest_sent: usize,
    markers: usize,
    litter: Litter,
}

fn new_ns() -> String {
    let mut random = fastrand::Rng::new();
    // No `x`, which pads long values, and a letter first, so that it never reads as a number.
    let pick =
        |alphabet: &[u8], random: &mut fastrand::Rng| char::from(alphabet[random.usize(..alphabet.len())]);
    let rest = (1..NS_LENGTH).map(|_| pick(b"abcdefghijklmnopqrstuvwyz0123456789", &mut random));
    std::iter::once('h').chain(rest).collect()
}

pub async fn play(case: &Case, setting: Setting<'_>) -> CaseResult {
    let Setting { subject, mut facts, timing, broker, detour, seat, turn } = setting;
    let ns = new_ns();
    if seat.as_ref().is_some_and(|seat| seat.device.hello().is_some())
        && let Value::Map(device) = &mut Arc::make_mut(&mut facts).device
    {
        device.insert("topic".into(), Value::text(format!("{ns}/in")));
    }
    let scope = case
        .scope(&ns, facts.clone())
        .and_then(|scope| Ok((case.needs(&scope)?, case.lacks(&scope)?, case.masks(&scope)?, scope)));
    let (needs, lacks, masks, scope) = match scope {
        Ok(parts) => parts,
        // Its values rest on facts that this subject does not have.
        Err(error) => return unplayed(case, subject, Verdict::Skipped, error.message),
    };
    let missing: BTreeSet<&str> = needs.iter().map(String::as_str).filter(|need| !facts.has(need)).collect();
    if !missing.is_empty() {
        return unplayed(
            case,
            subject,
            Verdict::Skipped,
            format!("needs {}", Vec::from_iter(missing).join(", ")),
        );
    }
    if let Some(present) = lacks.iter().find(|capability| facts.has(capability)) {
        return unplayed(case, subject, Verdict::Skipped, format!("is for a subject without {present}"));
    }
    let (sender, arrivals) = mpsc::channel(32);
    let mut stage = Stage {
        case,
        ns,
        scope,
        facts,
        lacks,
        timing,
        broker,
        detour,
        turn,
        dialling: None,
        driven: seat.map(Driven::new),
        record: Record::new(),
        current: Current::before_any(case),
        marks: HashMap::new(),
        last_taken: None,
        peers: Vec::new(),
        actors: HashMap::new(),
        sender,
        arrivals,
        halt: None,
        shown_alive: false,
        on_credit: Vec::new(),
        allowance: Duration::ZERO,
        largest_sent: 0,
        markers: 0,
        litter: Litter::default(),
    };
    let stop = stage.run_steps(&case.scenario.steps).await.err();
    let stop = stage.tear_down(stop).await;
    let mut result = stage.conclude(subject, stop);
    result.normalise.masks = masks;
    result
}

/// The result of a case that was never begun.
pub fn unplayed(case: &Case, subject: &str, verdict: Verdict, reason: impl Into<String>) -> CaseResult {
    let cites = case.rehearse(None).map(|outline| outline.cites()).unwrap_or_default();
    CaseResult { verdict, reason: Some(reason.into()), cites, ..Record::new().into_result(case, subject, "") }
}
