//! Learns a broker's ordinary session under one version, before its cases run: what works, and within what limits.

use std::time::Duration;

use bytes::Bytes;
use itertools::Itertools;

use super::learn_sizes::Survey;
use super::learn_trial::{Setback, Trial, Trials, is_refused};
use crate::exec::{BrokerAccess, Login};
use crate::model::{CaseResult, Finding, Judge, Symptom, Verdict};
use crate::scenario::{Case, Facts, Limits, SessionPart, Suite};
use crate::wire::Version;

/// The case that stands for all those that a broken ordinary session leaves unplayed.
pub const ORDINARY_SESSION: &str = "broker/ordinary-session";
/// In place of none: longer than any case is silent.
const LONG_KEEPALIVE: u16 = 600;

#[derive(Default)]
pub struct Lesson {
    pub limits: Limits,
    /// Each with what was seen.
    pub troubles: Vec<(SessionPart, String)>,
    /// It lets in a client with another login, or none, and gives it no topics.
    pub shuts_out_others: bool,
    doubts: Vec<String>,
}

/// `facts` are what its CONNACK and the rig say.
pub async fn learn(access: &BrokerAccess, version: Version, facts: &Facts, patience: Duration) -> Lesson {
    let topic = format!("{}h{:011x}/a", facts.limits.prefix(), fastrand::u64(..1 << 44));
    let trials = Trials { access, version, login: access.login.as_ref(), topic, patience };
    let mut survey = Survey::new(&trials);
    let troubles = ordinary_session(&trials, facts).await;
    let fails = |wanted| troubles.iter().any(|(part, _)| *part == wanted);
    if let Ok(accepted) = survey.keepalives(access.keepalive(version)).await
        && accepted != (0..=u16::MAX)
    {
        let is_needed = *accepted.start() > 0 && facts.limits.keepalive.is_none();
        survey.limits.keepalive =
            is_needed.then(|| LONG_KEEPALIVE.min(*accepted.end()).max(*accepted.start()));
        survey.limits.keepalives = Some(accepted);
    }
    // A search that meets a fault has left its doubt, and the cases will meet the fault too.
    if facts.limits.max_client_id.is_none() {
        let _ = survey.client_ids().await;
    }
    if !fails(SessionPart::Delivery) {
        survey.limits.lacks = missing_features(&trials, facts).await;
        let announced =
            facts.broker.member("maximum_packet_size").as_int().and_then(|size| size.try_into().ok());
        let _ = survey.messages(&facts.limits, announced).await;
    }
    let shuts_out_others = !fails(SessionPart::Delivery) && shuts_out_others(&trials, facts).await;
    Lesson { limits: survey.limits, troubles, shuts_out_others, doubts: survey.doubts }
}

/// A garbled answer is no trouble here: the monitor names it in whichever case it comes.
async fn ordinary_session(trials: &Trials<'_>, facts: &Facts) -> Vec<(SessionPart, String)> {
    let trouble = |trial: Trial| trial.err().filter(|setback| !matches!(setback, Setback::Fault(_)));
    let mut troubles = Vec::new();
    let (ping, echo) = tokio::join!(trials.ping(), trials.echo(0));
    troubles.extend(trouble(ping).map(|why| (SessionPart::Ping, format!("PINGREQ is not answered ({why})"))));
    if let Some(mut why) = trouble(echo) {
        // QoS 0 may be lost, and only an acknowledgement can give a reason.
        let brief = Trials { patience: trials.patience / 5, topic: trials.topic.clone(), ..*trials };
        let again = brief.echo(facts.has("qos1").into()).await;
        if let Some(second) = trouble(again) {
            if matches!(why, Setback::Silence) {
                why = second;
            }
            let topics = format!("{}…", facts.limits.prefix());
            let place = if facts.limits.topic_prefix.is_some() { &topics } else { "a topic of its own" };
            troubles.push((
                SessionPart::Delivery,
                format!(
                    "a subscriber gets no message on {place} ({why}); if the broker allows only some topics, name them \
                     with --topic-prefix, or give a login that may use any with --user"
                ),
            ));
        }
    }
    let id = Bytes::from(trials.access.new_client_id());
    if trials.connect_with("client_id", id.clone()).await.is_ok() {
        let again = trouble(trials.connect_with("client_id", id).await);
        troubles.extend(again.map(|why| {
            (SessionPart::Reconnection, format!("a client that has left cannot connect again ({why})"))
        }));
    }
    troubles
}

async fn shuts_out_others(trials: &Trials<'_>, facts: &Facts) -> bool {
    let made_up = Login::made_up();
    let others =
        [(facts.has("any_login"), Some(&made_up)), (facts.has("anonymous") && trials.login.is_some(), None)];
    for (_, login) in others.into_iter().filter(|(is_let_in, _)| *is_let_in) {
        let other = Trials { login, patience: trials.patience / 2, topic: trials.topic.clone(), ..*trials };
        if matches!(other.echo(0).await, Err(Setback::Refused(_) | Setback::Silence)) {
            return true;
        }
    }
    false
}

/// Those that it turns down outright, twice. One that it accepts and then gets wrong is for the cases to judge.
async fn missing_features(trials: &Trials<'_>, facts: &Facts) -> Vec<String> {
    let mut lacks = Vec::new();
    // 5.0 has CONNACK say that there is no retain. It must say so of a QoS too, but one case checks that.
    let features = ["qos1", "qos2", "wildcards"]
        .into_iter()
        .chain((trials.version == Version::V311).then_some("retain"));
    for feature in features.filter(|feature| facts.has(feature)) {
        if turns_down(trials, feature).await && turns_down(trials, feature).await {
            lacks.push(feature.to_owned());
        }
    }
    lacks
}

async fn turns_down(trials: &Trials<'_>, feature: &str) -> bool {
    let topic = &trials.topic;
    match feature {
        "wildcards" => {
            is_refused(&trials.subscribe(&format!("{topic}/+"), 0).await)
                && is_refused(&trials.subscribe(&format!("{topic}/#"), 0).await)
        }
        "retain" => is_refused(&trials.deliver(topic, "kept".into(), true).await),
        _ => {
            let qos = if feature == "qos1" { 1 } else { 2 };
            // One that grants a QoS has said that it has it.
            !trials.subscribe(topic, qos).await.is_ok_and(|granted| granted >= qos)
                && matches!(trials.publish(qos).await, Err(Setback::Refused(_) | Setback::Silence))
        }
    }
}

impl Lesson {
    pub fn in_words(&self) -> Vec<String> {
        let mut limits = self.limits.in_words();
        limits.extend(self.shuts_out_others.then(|| "no topics for other logins".to_owned()));
        let limits = (!limits.is_empty()).then(|| format!("learned: {}", limits.join("; ")));
        let troubles = self.troubles.iter().map(|(_, seen)| seen.clone());
        troubles.chain(limits).chain(self.doubts.iter().cloned()).collect()
    }

    /// Makes the trouble the finding of the ordinary session's case, in place of the step that met it.
    pub fn explain(&self, result: &mut CaseResult) {
        // No case is skipped for a refused reconnection, so this one may clear the broker of it.
        let is_cleared = |part| part == SessionPart::Reconnection && result.verdict == Verdict::Pass;
        if self.troubles.iter().all(|(part, _)| is_cleared(*part)) || result.verdict == Verdict::Error {
            return;
        }
        let met = result.findings.iter().find(|finding| finding.verdict >= Verdict::Inconclusive);
        let finding = Finding {
            verdict: Verdict::Inconclusive,
            rules: Vec::new(),
            judge: Judge::Step,
            source: met.map_or(result.source.clone(), |met| met.source.clone()),
            step: met.and_then(|met| met.step.clone()),
            symptom: Symptom::NoOrdinarySession,
            expected: "to connect, ping, subscribe, get a message and connect again".into(),
            seen: self.troubles.iter().map(|(_, seen)| seen).join("; "),
            evidence: met.and_then(|met| met.evidence.clone()),
        };
        // A broken rule is the better name for the cause.
        if result.verdict != Verdict::Fail {
            result.findings.retain(|finding| finding.verdict < Verdict::Inconclusive);
            result.findings.insert(0, finding);
            (result.verdict, result.reason) = (Verdict::Inconclusive, None);
        }
    }
}

pub fn ordinary_session_case(version: Version) -> Option<Case> {
    let text = include_str!("../../scenarios/broker/ordinary-session.yaml");
    let suite = Suite::from_text(&format!("{ORDINARY_SESSION}.yaml"), text).ok()?;
    suite.cases.into_iter().find(|case| case.version == version)
}
