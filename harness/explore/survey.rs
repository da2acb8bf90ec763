//! What is found out before the search: that an ordinary session works, how long it takes, and what the subject offers.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::model::{Model, Session};
use super::offer::{Copies, Offer};
use super::script::Pace;
use super::trial::{case_of, packet_at};
use crate::error::RigError;
use crate::model::{CaseResult, Verdict};
use crate::run::Stage;
use crate::scenario::Suite;
use crate::spec::Role;
use crate::wire::{Kind, Value, Version};

/// The standard leaves these to the broker, and sessions need to know. Each counts the messages that come.
static CHOICES: LazyLock<[Suite; 2]> = LazyLock::new(|| {
    let overlap = "a: { subscribe: $ns/a }, a: { subscribe: $ns/+ }, a: { publish: { topic: $ns/a } }";
    let retained =
        "a: { publish: { topic: $ns/a, payload: kept, retain: true } }, a: ping, a: { subscribe: $ns/a }";
    [overlap, retained].map(|steps| {
        let text = format!(
            "{{ title: choice, subject: broker, steps: [a: connect, {steps}, {{ a: {{ collect: {{ publish: {{}} }} }}, as: got }}, \
             record: {{ messages: $got.length }}] }}"
        );
        Suite::from_text("choice", &text).expect("a fixed scenario")
    })
});

async fn messages_in(suite: &Suite, stage: &Stage, version: Version) -> Result<Option<f64>, RigError> {
    let Some(case) = suite.cases.iter().find(|case| case.version == version) else { return Ok(None) };
    Ok(stage.play(case, None).await?.measurements.get("messages").copied())
}

pub struct Survey {
    pub offer: Offer,
    pub ordinary: CaseResult,
}

pub async fn survey<M: Model>(stage: &Stage, version: Version) -> Result<Survey, RigError> {
    let facts = stage.facts(version);
    let announced = if M::ROLE == Role::Broker { facts.broker.clone() } else { Value::Null };
    let mut offer = Offer::new(version, facts.clone(), announced);
    let ordinary = loop {
        let mut session = Session::<M>::begin(&Arc::new(offer.clone()), Pace::Brisk(Duration::ZERO));
        session.close();
        let id = format!("explore/{}/ordinary", M::ROLE);
        let result = stage.play(&case_of(&session.finish(), &id, "An ordinary session works")?, None).await?;
        // A lower grant skips the case.
        if M::ROLE == Role::Device || result.verdict != Verdict::Skipped || offer.highest_grant == 0 {
            break result;
        }
        offer.highest_grant -= 1;
    };
    if M::ROLE == Role::Device {
        let mut packets = (0..ordinary.timeline.len()).filter_map(|event| packet_at(&ordinary, event));
        let connect = packets.find(|packet| packet.kind == Kind::Connect);
        offer =
            Offer::new(version, facts, connect.map(|connect| connect.get("properties")).unwrap_or_default());
    } else {
        let [overlap, retained] = CHOICES.each_ref().map(|suite| messages_in(suite, stage, version));
        let (copies, retained) = tokio::try_join!(overlap, retained)?;
        offer.retains_qos0 = retained.map(|count| count > 0.0);
        offer.copies = match copies {
            Some(1.0) => Some(Copies::One),
            Some(2.0) => Some(Copies::ForEach),
            _ => None,
        };
    }
    Ok(Survey { offer, ordinary })
}
