//! Plays one case. It is handed its clock, its seed and its way to dial, and reads no other.

/// Evaluates a part of a step to which the step's own timers, splitting and `answer` do not apply.
macro_rules! patiently {
    ($run:ident, $part:expr) => {{
        let own = $run.step.set_aside();
        let outcome = $part;
        $run.step.restore(own);
        outcome
    }};
}

mod agent_log;
mod agent_words;
mod assertion;
mod broker_access;
mod clock;
mod connections;
mod console_log;
mod control_client;
mod current_step;
mod device_session;
mod ledger;
mod limits;
mod namespace;
mod offline_queue;
mod pulse;
mod recipe;
mod room;
mod runner;
mod steps;
mod stop;
mod teardown;
#[cfg(test)]
mod tests;
mod timeline;
mod timing;
mod unfinished;
mod verbs;
pub mod wake_log;
mod waking;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use itertools::Itertools;
use tokio::sync::OwnedSemaphorePermit;

pub use self::broker_access::{BrokerAccess, BrokerRoute, Greeting, Login};
pub use self::clock::Clock;
pub use self::control_client::ControlClient;
pub use self::device_session::AttachedDevice;
use self::limits::SubjectLimits;
use self::namespace::Namespace;
pub use self::room::{Room, Share};
use self::runner::CaseRunner;
pub use self::timing::Timing;
pub use self::unfinished::Salvage;
use self::unfinished::Underway;
pub use self::verbs::{BEFORE_STIMULUS, SLEPT_TOO_SOON};
use crate::model::{CaseResult, Normalise, Verdict};
use crate::scenario::{Case, Facts};
use crate::wire::Value;

/// With a paused clock and a way to dial that stays in memory, the same conditions give the same bytes.
#[derive(Clone, Copy)]
pub struct Conditions {
    pub timing: Timing,
    pub clock: Clock,
    /// All that is random in the case follows from it.
    pub seed: u64,
}

impl Conditions {
    pub fn live(timing: Timing) -> Self {
        Self { timing, clock: Clock::system(), seed: fastrand::u64(..) }
    }
}

/// What a case is played against, and with.
pub struct CaseContext<'a> {
    pub subject: &'a str,
    pub facts: Arc<Facts>,
    pub conditions: Conditions,
    /// To the subject or, for a tap, to the broker behind the device.
    pub broker: Option<BrokerRoute<'a>>,
    pub device: Option<AttachedDevice<'a>>,
    /// A place among the cases that are at work. It is given up when the case begins to wait for time to pass.
    pub turn: Option<OwnedSemaphorePermit>,
    /// Of the run's memory.
    pub share: Arc<Share>,
}

/// Boxed, since the compiler would otherwise build the whole runner anew for each module that awaits it.
#[inline(never)]
pub fn play<'a>(case: &'a Case, context: CaseContext<'a>) -> BoxFuture<'a, CaseResult> {
    Box::pin(play_or_skip(case, context))
}

async fn play_or_skip(case: &Case, context: CaseContext<'_>) -> CaseResult {
    let (subject, mut facts) = (context.subject, context.facts.clone());
    let ns = Namespace::new(context.conditions.seed, facts.limits.prefix());
    if context.device.as_ref().is_some_and(|attached| attached.device.hello().is_some())
        && let Value::Map(device) = &mut Arc::make_mut(&mut facts).device
    {
        device.insert("topic".into(), Value::text(format!("{}/in", ns.topics())));
    }
    let started = context.conditions.clock.date();
    let skipped =
        |reason: String| CaseResult { started, ..unplayed(case, subject, Verdict::Skipped, reason) };
    let scope = case
        .scope_at(started, &ns.topics(), facts.clone())
        .and_then(|scope| Ok((case.needs(&scope)?, case.lacks(&scope)?, case.masks(&scope)?, scope)));
    let (needs, lacks, masks, scope) = match scope {
        Ok(parts) => parts,
        // Its values rest on facts that this subject does not have.
        Err(error) => return skipped(error.message),
    };
    let missing: BTreeSet<&str> = needs.iter().map(String::as_str).filter(|need| !facts.has(need)).collect();
    if !missing.is_empty() {
        return skipped(format!("needs {}", missing.iter().format(", ")));
    }
    if let Some(present) = lacks.iter().find(|capability| facts.has(capability)) {
        return skipped(format!("is for a subject without {present}"));
    }
    if let Some(silent) = lacks.iter().find(|capability| limits::is_unannounced(&facts, capability, case)) {
        return skipped(format!("is for a subject that says itself that it has no {silent}"));
    }
    let mut result = blank_result(case, subject);
    (result.normalise.ns, result.normalise.masks) = (ns.to_string(), masks);
    result.recipe.setting = Some(recipe::setting(case, &facts, &context));
    let limits = SubjectLimits::new(facts, lacks);
    let mut underway = Underway::new(CaseRunner::new(case, context, ns, scope, limits), result);
    let stop = steps::run(underway.runner(), &case.scenario.steps).await.err();
    let stop = teardown::tear_down(underway.runner(), stop).await;
    underway.conclude(stop)
}

/// The result of a case that was never begun.
pub fn unplayed(case: &Case, subject: &str, verdict: Verdict, reason: impl Into<String>) -> CaseResult {
    let cites = case.rehearse(None).map(|outline| outline.cites()).unwrap_or_default();
    let started = Clock::system().date();
    CaseResult { verdict, reason: Some(reason.into()), cites, started, ..blank_result(case, subject) }
}

fn blank_result(case: &Case, subject: &str) -> CaseResult {
    let scenario = &case.scenario;
    CaseResult {
        id: case.id.clone(),
        verdict: Verdict::Pass,
        scenario: scenario.id.clone(),
        title: case.title().unwrap_or_else(|_| scenario.id.clone()),
        source: Some(scenario.at.clone()),
        subject: subject.to_owned(),
        role: scenario.subject,
        mqtt: case.version,
        tags: scenario.tags.clone(),
        reason: None,
        board: None,
        started: jiff::Timestamp::UNIX_EPOCH,
        duration_ms: 0,
        cites: Vec::new(),
        passed: Vec::new(),
        monitored: Vec::new(),
        findings: Vec::new(),
        measurements: Default::default(),
        attempts: Vec::new(),
        flaky: false,
        waived: false,
        disturbance: Default::default(),
        lacked_memory: false,
        recipe: recipe::of(case),
        normalise: Normalise { racy: scenario.racy, ..Normalise::default() },
        connections: Vec::new(),
        timeline: Vec::new(),
    }
}
