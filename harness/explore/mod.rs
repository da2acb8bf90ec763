//! Plays random sessions against a subject, and shrinks each fault to an ordinary scenario.
//!
//! `generate` draws a session as `moves`. A `model` of the subject writes what must follow from them as a `script`,
//! which `trial` plays like any case. `search` does that until one fails, and `investigate` shrinks and confirms it.

pub mod broker;
pub mod cause;
pub mod demand;
pub mod device;
mod fields;
pub mod generate;
mod investigate;
mod message;
pub mod model;
pub mod moves;
pub mod offer;
pub mod script;
mod search;
pub mod shrink;
mod survey;
pub mod trial;

use std::sync::Arc;

pub use self::cause::{Found, StoredSession};
use self::search::Search;
pub use self::search::{Bounds, News, Tally};
use crate::error::RigError;
use crate::model::Mode;
use crate::run::Stage;
use crate::spec::Role;

/// Searches until a bound is reached. `tell` hears of all that happens, as it does.
pub async fn explore(
    stage: Arc<Stage>,
    bounds: &Bounds,
    tell: &mut (dyn FnMut(News) + Send),
) -> Result<(), RigError> {
    let (role, mode) = (stage.subject().role, stage.subject().mode);
    match (role, mode) {
        (Role::Broker, _) => Search::<broker::BrokerModel>::run(stage, bounds, tell).await,
        (_, Some(Mode::Release)) => Search::<device::ReleaseModel>::run(stage, bounds, tell).await,
        _ => Search::<device::DeviceModel>::run(stage, bounds, tell).await,
    }
}
