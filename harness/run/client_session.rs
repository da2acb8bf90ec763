//! A client's ordinary session, played before its cases: what it takes to make it work, or the one finding that it does not.

use std::sync::LazyLock;

use super::habits::Habits;
use super::worker::BoardWorker;
use crate::error::RigError;
use crate::exec::Timing;
use crate::model::{Awaited, CaseResult, Finding, Judge, Symptom, Verdict};
use crate::scenario::{Case, Suite};
use crate::spec::Rule;
use crate::wire::{Kind, Version};

/// In place of 0: long enough that no PINGREQ falls into an ordinary case.
const LONG_KEEPALIVE: u16 = 60;
const SLOW: f64 = 3.0;

static ORDINARY: LazyLock<Suite> = LazyLock::new(|| {
    let text = include_str!("../../scenarios/device/link/ordinary.yaml");
    Suite::from_text("device/link/ordinary.yaml", text).expect("a scenario of the suite")
});

/// What the ordinary session of one version holds against the client.
pub struct SessionFault {
    /// The session as a case, with the one finding.
    pub result: CaseResult,
    /// What stopped it, if nothing made it work.
    pub obstacle: Option<Symptom>,
    /// It did not get past `online`.
    pub is_never_online: bool,
}

impl SessionFault {
    pub fn skip_reason(&self) -> String {
        format!("needs the ordinary session, which does not work: see {}", self.result.id)
    }

    /// Takes from another case what only repeats this fault. Returns whether that case needed the session.
    pub fn excuse(&self, other: &mut CaseResult) -> bool {
        let Some(obstacle) = self.obstacle.as_ref().filter(|_| other.mqtt == self.result.mqtt) else {
            return false;
        };
        if stopper(other).is_some_and(|finding| is_alike(at_root(&finding.symptom), obstacle)) {
            let is_known = |symptom: &Symptom| self.result.findings.iter().any(|own| own.symptom == *symptom);
            other.findings.retain(|finding| finding.judge == Judge::Monitor && !is_known(&finding.symptom));
            other.verdict = other.findings.iter().map(|it| it.verdict).max().unwrap_or(Verdict::Skipped);
            (other.reason, other.passed, other.monitored) =
                (Some(self.skip_reason()), Vec::new(), Vec::new());
        }
        other.reason == Some(self.skip_reason())
    }
}

/// What a step found that kept the case from its end.
fn stopper(result: &CaseResult) -> Option<&Finding> {
    result.findings.iter().find(|finding| finding.judge == Judge::Step)
}

pub fn at_root(symptom: &Symptom) -> &Symptom {
    if let Symptom::InSetUp { symptom, .. } = symptom { symptom } else { symptom }
}

/// One fault shows under several names, by the step that meets it.
fn is_alike(one: &Symptom, other: &Symptom) -> bool {
    let undelivered = |symptom: &Symptom| {
        matches!(symptom, Symptom::NoMessage | Symptom::Missing { awaited: Awaited::SignOfLife })
    };
    let closed = |symptom: &Symptom| matches!(symptom, Symptom::ClosedBefore { .. });
    one == other || undelivered(one) && undelivered(other) || closed(one) && closed(other)
}

fn works(result: &CaseResult) -> bool {
    result.is_judged() && result.reason.is_none() && stopper(result).is_none()
}

impl BoardWorker {
    /// Changes `habits` until the session works, if anything makes it.
    pub(super) async fn try_ordinary_session(
        &mut self,
        version: Version,
        habits: &mut Habits,
        timing: Timing,
    ) -> Result<Option<SessionFault>, RigError> {
        let Some(case) = ORDINARY.cases.iter().find(|case| case.version == version) else { return Ok(None) };
        let first = self.play_with(case, habits, timing).await?;
        // The rig's faults are for the cases to report.
        if works(&first) || first.verdict == Verdict::Error {
            return Ok(None);
        }
        let mut remedies = Vec::new();
        if habits.usual_keepalive == 0 && self.facts.has("keepalive") {
            let usual_keepalive = LONG_KEEPALIVE.max(habits.least_keepalive.unwrap_or(0));
            remedies.push(Habits { usual_keepalive, ..habits.clone() });
        }
        if habits.slowness < SLOW && stopper(&first).is_some_and(|finding| is_silence(&finding.symptom)) {
            remedies.push(Habits { slowness: SLOW, ..remedies.last().unwrap_or(habits).clone() });
        }
        let mut remedy = None;
        for tried in remedies {
            if works(&self.play_with(case, &tried, timing).await?) {
                remedy = Some(tried);
                break;
            }
        }
        // One failure may be chance, and then a remedy only seemed to help.
        let again = self.play_with(case, habits, timing).await?;
        if works(&again) || again.verdict == Verdict::Error {
            return Ok(None);
        }
        Ok(match remedy {
            Some(remedy) if remedy.slowness > habits.slowness => {
                habits.slowness = remedy.slowness;
                self.note(format!(
                    "the client is slow, so it is given {SLOW} times as long, as by --time-scale"
                ));
                // That may be all that it needs.
                return Box::pin(self.try_ordinary_session(version, habits, timing)).await;
            }
            Some(remedy) => {
                *habits = remedy;
                let seconds = habits.usual_keepalive;
                self.note(format!(
                    "the client has no session with a keep-alive of 0, so its cases use {seconds} s; --keepalive sets another"
                ));
                needs_keepalive(again, seconds)
            }
            None => {
                let fault = no_session(again, case);
                if let Some(finding) = fault.as_ref().and_then(|fault| stopper(&fault.result)) {
                    self.note(format!("MQTT {version}: {}: {}", finding.symptom, finding.seen));
                }
                fault
            }
        })
    }
}

fn is_silence(symptom: &Symptom) -> bool {
    matches!(
        at_root(symptom),
        Symptom::Missing { .. }
            | Symptom::NoConnection
            | Symptom::NoMessage
            | Symptom::CallDoesNotReturn { .. }
    )
}

/// Leaves the monitor's findings, and `finding` in place of the steps'.
fn with_only(mut result: CaseResult, finding: Finding) -> CaseResult {
    result.findings.retain(|finding| finding.judge == Judge::Monitor);
    result.cites.extend(finding.rules.clone());
    result.findings.insert(0, finding);
    result.verdict = result.findings.iter().map(|finding| finding.verdict).max().unwrap_or(result.verdict);
    result
}

/// A client may close when it likes, so this only warns. One that cleanly declines 0 is not even warned.
fn needs_keepalive(result: CaseResult, seconds: u16) -> Option<SessionFault> {
    let found = stopper(&result).filter(|_| !result.connections.is_empty())?.clone();
    let finding = Finding {
        verdict: Verdict::Warn,
        rules: vec![Rule::advice("keepalive-0-is-off")],
        symptom: Symptom::NeedsKeepalive,
        expected: "a session with a keep-alive of 0, which turns the timer off".into(),
        seen: format!("{}; with a keep-alive of {seconds} s it works", found.seen),
        ..found
    };
    Some(SessionFault { result: with_only(result, finding), obstacle: None, is_never_online: false })
}

fn no_session(result: CaseResult, case: &Case) -> Option<SessionFault> {
    let found = stopper(&result)?.clone();
    let obstacle = at_root(&found.symptom).clone();
    let is_never_online = found.source.as_ref() == case.scenario.steps.first().map(|step| &step.at);
    let finding = Finding {
        verdict: Verdict::Fail,
        rules: Vec::new(),
        symptom: Symptom::NoOrdinarySession,
        seen: format!("{obstacle} ({}). {}", found.seen, cure(&obstacle)),
        ..found
    };
    Some(SessionFault { result: with_only(result, finding), obstacle: Some(obstacle), is_never_online })
}

fn cure(obstacle: &Symptom) -> &'static str {
    match obstacle {
        Symptom::Missing { awaited: Awaited::Packet(Kind::Pingreq) } => {
            "If the client cannot be asked to ping, give --lacks ping"
        }
        Symptom::NoMessage | Symptom::Missing { awaited: Awaited::SignOfLife } => {
            "The agent must let the client read between commands; if it takes only some topics, give --topic-prefix"
        }
        Symptom::ClosedBefore { .. } => "If the client needs a certain keep-alive, give --keepalive",
        silence if is_silence(silence) => "If the client is only slow, raise --time-scale",
        _ => {
            "If the client takes only some keep-alives, topics or QoS, give --keepalive, --topic-prefix or --lacks"
        }
    }
}
