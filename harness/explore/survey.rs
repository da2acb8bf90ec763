//! What is found out before the search: that an ordinary session works, how long it takes, and what the subject offers.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::model::{Model, Session};
use super::offer::{Copies, Offer};
use super::script::Pace;
use super::trial::{case_of, packet_at};
use crate::error::RigError;
use crate::model::CaseResult;
use crate::run::Stage;
use crate::scenario::Suite;
use crate::spec::Role;
use crate::wire::{Kind, Value, Version};

/// The standard leaves it to the broker, and sessions need to know.
static OVERLAP: LazyLock<Suite> = LazyLock::new(|| {
    let text = "{ title: overlap, subject: broker, steps: [a: connect, a: { subscribe: $ns/a }, \
                a: { subscribe: $ns/+ }, a: { publish: { topic: $ns/a } }, { a: { collect: { publish: {} } }, as: got }, \
                record: { copies: $got.length }] }";
    Suite::from_text("overlap", text).expect("a fixed scenario")
});

pub struct Survey {
    pub offer: Offer,
    pub ordinary: CaseResult,
}

pub async fn survey<M: Model>(stage: &Stage, version: Version) -> Result<Survey, RigError> {
    let facts = stage.facts(version);
    let announced = if M::ROLE == Role::Broker { facts.broker.clone() } else { Value::Null };
    let mut offer = Offer::new(version, facts.clone(), announced);
    let mut session = Session::<M>::begin(&Arc::new(offer.clone()), Pace::Brisk(Duration::ZERO));
    session.close();
    let case =
        case_of(&session.finish(), &format!("explore/{}/ordinary", M::ROLE), "An ordinary session works")?;
    let ordinary = stage.play(&case, None).await?;
    if M::ROLE == Role::Device {
        let mut packets = (0..ordinary.timeline.len()).filter_map(|event| packet_at(&ordinary, event));
        let connect = packets.find(|packet| packet.kind == Kind::Connect);
        offer =
            Offer::new(version, facts, connect.map(|connect| connect.get("properties")).unwrap_or_default());
    } else if let Some(case) = OVERLAP.cases.iter().find(|case| case.version == version) {
        offer.copies = match stage.play(case, None).await?.measurements.get("copies") {
            Some(1.0) => Some(Copies::One),
            Some(2.0) => Some(Copies::ForEach),
            _ => None,
        };
    }
    Ok(Survey { offer, ordinary })
}
