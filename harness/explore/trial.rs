//! Plays one session, and reads from its result where it failed.

use std::sync::Arc;
use std::time::Duration;

use super::demand::{self, Demand};
use super::message::Message;
use super::script::{Load, Script};
use crate::error::RigError;
use crate::model::{CaseResult, Finding, Happening, Judge, Symptom, Verdict};
use crate::run::Stage;
use crate::scenario::Case;
use crate::spec::Role;
use crate::wire::{self, Packet};

/// What tells one fault from another, under either version.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub symptom: Symptom,
    /// Empty for what no step checks: the monitor's findings, a crash and a hang.
    pub demand: &'static str,
}

#[derive(Clone)]
pub struct Failure {
    pub symptom: Symptom,
    pub demand: Option<&'static Demand>,
    /// The monitor's findings end no session.
    pub is_monitors: bool,
    /// The line that was running, the move that wrote it, and what the subject had to cope with there.
    pub line: usize,
    pub origin: usize,
    pub load: Option<Load>,
}

impl Failure {
    pub fn signature(&self) -> Signature {
        Signature { symptom: self.symptom.clone(), demand: self.demand.map_or("", |demand| demand.name) }
    }
}

pub enum Outcome {
    /// With no failures if it passed.
    Judged(Vec<Failure>),
    /// The subject declined a move, or did something legal that the model does not follow.
    CutShort(String),
    RigFault(String),
}

impl Outcome {
    pub fn failures(&self) -> &[Failure] {
        if let Self::Judged(failures) = self { failures } else { &[] }
    }

    pub fn of(result: &CaseResult, script: &Script) -> Self {
        let reason = || result.reason.clone().or(result.findings.first().map(|it| it.symptom.to_string()));
        let failures = result.findings.iter().filter_map(|finding| failure(finding, result, script));
        let mut failures: Vec<_> = failures.collect();
        // After a failed `assert` the steps go on, and what follows may only be its consequence.
        let first = failures.iter().position(|failure| !failure.is_monitors);
        let mut places = 0..;
        failures.retain(|failure| places.next() == first || failure.is_monitors);
        // The model goes on expecting a message that the device has declined while later calls were being made.
        let is_off_the_model = result.lacked_memory;
        failures.retain(|failure| !is_off_the_model || failure.demand.is_none());
        match result.verdict {
            Verdict::Error => Self::RigFault(reason().unwrap_or_default()),
            _ if !failures.is_empty() => Self::Judged(failures),
            _ if is_off_the_model => Self::CutShort("the device declined a call for lack of memory".into()),
            Verdict::Skipped | Verdict::Inconclusive => Self::CutShort(reason().unwrap_or_default()),
            _ => Self::Judged(failures),
        }
    }
}

fn failure(finding: &Finding, result: &CaseResult, script: &Script) -> Option<Failure> {
    let last = script.lines.len().checked_sub(1)?;
    let at =
        finding.source.as_ref().and_then(|at| (at.line as usize).checked_sub(1)).unwrap_or(last).min(last);
    let line = &script.lines[at];
    let is_monitors = finding.judge == Judge::Monitor || finding.symptom == Symptom::ForeignMessage;
    let is_checked = !is_monitors && !finding.rules.is_empty();
    let demand = line.demand.filter(|_| is_checked).map(|met| match script.role {
        Role::Broker => blame(finding, result, script, met),
        Role::Device => met,
    });
    // A broker may keep a retained message of QoS 0 or drop it, at any time. Only another in its place is a fault.
    let is_free_choice = demand == Some(&demand::MAY_RETAIN)
        && matches!(finding.symptom, Symptom::Missing { .. } | Symptom::Unwanted { .. });
    (finding.verdict == Verdict::Fail && !is_free_choice).then(|| Failure {
        symptom: finding.symptom.clone(),
        demand,
        is_monitors,
        line: at,
        origin: line.origin,
        load: line.load,
    })
}

fn blame(finding: &Finding, result: &CaseResult, script: &Script, met: &'static Demand) -> &'static Demand {
    let unwanted = || {
        let packet = packet_at(result, finding.evidence.as_ref()?.event)?;
        script.why_banned(Message::number_in(packet.message()?.1)?)
    };
    match finding.symptom {
        Symptom::Unwanted { .. } => unwanted().unwrap_or(met),
        _ => demand::for_delivered_field(&finding.symptom, met),
    }
}

pub fn packet_at(result: &CaseResult, event: usize) -> Option<Packet> {
    let Happening::Packet { connection, frame, .. } = &result.timeline.get(event)?.what else { return None };
    Some(wire::decode(&frame.bytes, result.connections[*connection].mqtt).packet)
}

pub fn case_of(script: &Script, id: &str, title: &str) -> Result<Case, RigError> {
    let cases = Case::expand(script.scenario(id, title)).map_err(|error| RigError::new(error.to_string()))?;
    cases.into_iter().next().ok_or_else(|| RigError::new("a session makes no case"))
}

/// With no `patience`, it waits as long as `run` does.
pub async fn play(
    stage: &Arc<Stage>,
    script: &Script,
    patience: Option<Duration>,
) -> Result<Outcome, RigError> {
    let result = stage.play(&case_of(script, "session", "A session")?, patience).await?;
    Ok(Outcome::of(&result, script))
}
