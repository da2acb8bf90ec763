//! Runs single cases on the reference broker or a virtual camera, and discards any whose timeout a busy host explains.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::plant::Plant;
use crate::error::{Error, RigError};
use crate::exec::{Conditions, Timing};
use crate::link::relay::Filter;
use crate::model::{CaseResult, Verdict};
use crate::rig::DeviceSpec;
use crate::run::{BoardWorker, BrokerSubject, DeviceNetwork};
use crate::scenario::Case;
use crate::spec::Role;

const MAX_OPEN_CASES: u32 = 256;
/// Cases that are starting or exchanging packets, not waiting for time to pass.
const MAX_WORKING_CASES: usize = 16;
const PULSE: Duration = Duration::from_millis(50);

/// A pulse this late is a stall. It would take ten such delays in one step to use up the step's wait.
const STALL: Duration = Duration::from_millis(500);
/// Our own crowd may be what stalls the host, so each attempt leaves room for fewer others, and the last for none.
const PLACES_BY_ATTEMPT: [u32; 6] = [1, 1, 4, 16, 64, MAX_OPEN_CASES];

pub struct Bench {
    broker: Arc<BrokerSubject>,
    places: Semaphore,
    turns: Arc<Semaphore>,
    stalls: Arc<AtomicU64>,
    _pulse: AbortOnDropHandle<()>,
}

impl Bench {
    pub async fn open() -> Result<Self, Error> {
        // Through a relay each connection takes four file descriptors, and the usual soft limit is 1,024.
        crate::os::raise_open_file_limit(65_536);
        let broker = Arc::new(BrokerSubject::reference().await?);
        let stalls = Arc::<AtomicU64>::default();
        Ok(Self {
            broker,
            places: Semaphore::new(MAX_OPEN_CASES as usize),
            turns: Semaphore::new(MAX_WORKING_CASES).into(),
            _pulse: AbortOnDropHandle::new(tokio::spawn(count_stalls(stalls.clone()))),
            stalls,
        })
    }

    /// `plant` is called for each attempt.
    pub(super) async fn run(
        &self,
        case: &Case,
        mut plant: impl FnMut() -> Option<Plant>,
    ) -> Result<CaseResult, Error> {
        for places in PLACES_BY_ATTEMPT {
            let _places = self.places.acquire_many(places).await;
            let before = self.stalls.load(Relaxed);
            let result = self.play(case, plant().map(|plant| Box::new(plant) as _)).await?;
            if result.verdict <= Verdict::Pass || Duration::from_millis(result.duration_ms) < STALL {
                return Ok(result);
            }
            // The pulse may not yet have woken from the stall that ended the case.
            tokio::time::sleep(2 * PULSE).await;
            if self.stalls.load(Relaxed) == before {
                return Ok(result);
            }
        }
        let error = RigError::new(format!("this machine stalled during every attempt at {}", case.id));
        Err(error.cure("a timeout then proves nothing: run `prove` when the machine is less busy").into())
    }

    async fn play(&self, case: &Case, filter: Option<Box<dyn Filter>>) -> Result<CaseResult, Error> {
        let turn = self.turns.clone().acquire_owned().await.ok();
        if case.scenario.subject == Role::Broker {
            return Ok(self.broker.play(case, Conditions::live(Timing::default()), filter, turn).await);
        }
        let network = DeviceNetwork::new(DeviceSpec::from_address("virtual:camera")?, self.broker.clone());
        let mut camera = BoardWorker::open(network.into()).await?;
        drop(turn);
        let result = camera.play(case, Timing::default(), filter).await;
        camera.close().await;
        Ok(result?)
    }
}

async fn count_stalls(stalls: Arc<AtomicU64>) {
    let mut last = Instant::now();
    loop {
        tokio::time::sleep(PULSE).await;
        let gap = std::mem::replace(&mut last, Instant::now()).elapsed();
        stalls.fetch_add((gap > PULSE + STALL).into(), Relaxed);
    }
}
