//! A subject that is reached and learned, for a caller that makes up its cases as it goes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::broker::BrokerSubject;
use super::broker_scheduler::convicted;
use super::device_network::DeviceNetwork;
use super::learn::ordinary_session_case;
use super::sentinel::Sentinel;
use super::timekeeping::play_on_time;
use super::worker::BoardWorker;
use crate::error::RigError;
use crate::exec::{Conditions, Timing};
use crate::link::relay::Filter;
use crate::model::{CaseResult, Subject};
use crate::rig::RunningRig;
use crate::scenario::{Case, Facts};
use crate::wire::Version;

/// Enough to keep a broker busy while some wait for its timers.
const BROKER_CASES_AT_ONCE: usize = 128;

/// Makes what stands in the link for each case.
pub type Filters = Box<dyn Fn() -> Box<dyn Filter> + Send + Sync>;

enum Cast {
    Broker {
        subject: Arc<BrokerSubject>,
        sentinel: Box<tokio::sync::Mutex<Sentinel>>,
        /// Present if the rig started the broker, and so can start it again.
        owner: Option<Arc<tokio::sync::Mutex<RunningRig>>>,
    },
    Boards {
        network: Arc<DeviceNetwork>,
        idle: Mutex<Vec<BoardWorker>>,
        places: Semaphore,
    },
}

pub struct Stage {
    cast: Cast,
    subject: Subject,
    /// As they are before any board has played.
    facts: Arc<Facts>,
    timing: Timing,
    width: usize,
    filters: Option<Filters>,
}

fn lock(idle: &Mutex<Vec<BoardWorker>>) -> MutexGuard<'_, Vec<BoardWorker>> {
    idle.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Stage {
    pub async fn of_broker(
        mut broker: BrokerSubject,
        owner: Option<Arc<tokio::sync::Mutex<RunningRig>>>,
        timing: Timing,
        jobs: Option<usize>,
    ) -> Self {
        let mut cases =
            broker.versions.iter().filter_map(|version| ordinary_session_case(*version)).collect();
        broker.learn(&mut cases, true, timing).await;
        let broker = Arc::new(broker);
        let sentinel = Box::new(Sentinel::new(broker.clone()).into());
        Self {
            subject: broker.subject(),
            facts: broker.facts.clone(),
            cast: Cast::Broker { subject: broker, sentinel, owner },
            timing,
            width: jobs.unwrap_or(BROKER_CASES_AT_ONCE),
            filters: None,
        }
    }

    /// With every board that can be opened.
    pub async fn of_boards(network: Arc<DeviceNetwork>, jobs: Option<usize>) -> Result<Self, RigError> {
        let count = network.spec.instances().min(jobs.unwrap_or(usize::MAX)).max(1);
        let opened = join_all((0..count).map(|_| BoardWorker::open(network.clone()))).await;
        let (workers, mut failures): (Vec<_>, Vec<_>) =
            itertools::Itertools::partition_result(opened.into_iter());
        let Some(first) = workers.first() else { return Err(failures.swap_remove(0)) };
        Ok(Self {
            subject: first.subject.clone(),
            facts: first.facts.clone(),
            timing: network.timing,
            width: workers.len(),
            cast: Cast::Boards { network, places: Semaphore::new(workers.len()), idle: workers.into() },
            filters: None,
        })
    }

    pub fn filtered(self, filters: Option<Filters>) -> Self {
        Self { filters, ..self }
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// How many cases it plays at once.
    pub fn width(&self) -> usize {
        self.width
    }

    pub fn facts(&self, version: Version) -> Arc<Facts> {
        match &self.cast {
            Cast::Broker { subject, .. } => subject.facts_under(version),
            Cast::Boards { .. } => self.facts.clone(),
        }
    }

    /// With no `patience`, it is played as `run` would. With one, no step waits longer, and nothing is done to excuse
    /// a failure. An error means that a board is lost.
    pub async fn play(&self, case: &Case, patience: Option<Duration>) -> Result<CaseResult, RigError> {
        let patience = patience.map(|patience| patience.div_f64(self.timing.scale));
        let filter = self.filters.as_ref().map(|make| make());
        let timing = Timing { patience: patience.unwrap_or(self.timing.patience), ..self.timing };
        match &self.cast {
            Cast::Broker { subject, .. } if patience.is_none() && filter.is_none() => {
                Ok(play_on_time(subject, case, timing, None).await)
            }
            Cast::Broker { subject, .. } => {
                Ok(subject.play(case, Conditions::live(timing), filter, None).await)
            }
            Cast::Boards { idle, places, .. } => {
                let _place = places.acquire().await;
                let mut worker = lock(idle).pop().ok_or_else(|| RigError::new("no board is left"))?;
                let result = match patience.is_none() && filter.is_none() {
                    true => Box::pin(worker.play_adapted(case, &[case.version], timing)).await,
                    false => Box::pin(worker.play_by_habits(case, timing, filter)).await,
                };
                lock(idle).push(worker);
                result
            }
        }
    }

    /// `play`, while nothing else does. A broker's death is then the case's finding.
    pub async fn play_alone(&self, case: &Case, patience: Option<Duration>) -> Result<CaseResult, RigError> {
        let result = self.play(case, patience).await?;
        Ok(if self.revive().await? { convicted(result) } else { result })
    }

    /// Starts a broker again that has died, and returns whether it had.
    pub async fn revive(&self) -> Result<bool, RigError> {
        let Cast::Broker { sentinel, owner, .. } = &self.cast else { return Ok(false) };
        let mut sentinel = sentinel.lock().await;
        if sentinel.is_whole().await {
            return Ok(false);
        }
        if let Some(owner) = owner {
            owner.lock().await.restart_broker().await?;
        }
        sentinel.await_return(self.timing).await.map(|()| true)
    }

    /// Starts the board afresh that plays next, so that nothing is left of earlier cases, as in a new run.
    pub async fn refresh(&self) -> Result<(), RigError> {
        let Cast::Boards { network, idle, places } = &self.cast else { return Ok(()) };
        let _place = places.acquire().await;
        // A shipped image boots for each case.
        let Some(worker) = lock(idle).pop_if(|_| !network.is_release()) else { return Ok(()) };
        worker.close().await;
        let worker = BoardWorker::open(network.clone()).await?;
        lock(idle).push(worker);
        Ok(())
    }

    pub async fn close(&self) {
        if let Cast::Boards { idle, .. } = &self.cast {
            let workers = std::mem::take(&mut *lock(idle));
            join_all(workers.into_iter().map(BoardWorker::close)).await;
        }
    }
}
