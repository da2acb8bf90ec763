//! Tries what a run will need of its subjects, for `doctor`.

use std::sync::Arc;

use super::broker::{BrokerSubject, Target};
use super::worker::ask;
use super::{BoardWorker, DeviceNetwork, Timing};
use crate::device::Device;
use crate::device::agent::MAX_COMMAND;
use crate::error::{Error, RigError};
use crate::model::{CaseResult, Subject, Verdict};
use crate::rig::{DeviceSpec, Settings};
use crate::scenario::Suite;
use crate::wire::Version;

const SESSION: &str = "{ title: session, subject: device, steps: [device: online] }";
const POLLING: &str = include_str!("../../scenarios/device/link/polling.yaml");
const TLS: &str = "{ title: TLS, subject: device, needs: tls, steps: [broker: tls, device: online] }";
/// With less free heap than this, cases with messages of a few KiB are skipped.
const TIGHT_HEAP: u64 = 12 << 10;

/// What trying one thing showed.
pub enum Trial {
    Works(String),
    /// A run can be made, but it will skip or fail cases for this.
    Limited(RigError),
    Fault(RigError),
}

pub struct Checkup<'a> {
    settings: &'a Settings,
    timing: Timing,
    broker: Arc<BrokerSubject>,
}

impl<'a> Checkup<'a> {
    /// Connects to the rig's broker, if it has one.
    pub async fn new(settings: &'a Settings) -> Result<Self, Error> {
        let timing = Timing { scale: settings.timing.scale.unwrap_or(1.0), ..Timing::default() };
        let broker = match settings.broker.clone() {
            Some(spec) => BrokerSubject::reach(Target::new(spec)?, timing, &settings.values).await?,
            None => BrokerSubject::reference().await?,
        };
        Ok(Self { settings, timing, broker: broker.into() })
    }

    pub fn broker(&self) -> Option<Subject> {
        (!self.broker.is_reference()).then(|| self.broker.subject())
    }

    pub async fn network(&self, spec: &DeviceSpec) -> Result<Arc<DeviceNetwork>, Error> {
        let mut network = DeviceNetwork::new(spec.clone(), self.broker.clone());
        (network.listen, network.advertise) = (self.settings.listen, self.settings.advertise.clone());
        network.timing = self.timing;
        network.prepare().await?;
        Ok(network.into())
    }

    /// Has the device dial the harness, tries what its cases will need, and closes it.
    pub async fn try_out(network: Arc<DeviceNetwork>, device: Device, mut tell: impl FnMut(Trial)) {
        let mut worker = match BoardWorker::adopt(network, device).await {
            Ok(worker) => worker,
            Err(error) => return tell(Trial::Fault(error)),
        };
        tell(Trial::Works(format!("it reaches the harness at {}", worker.address())));
        if worker.device.hello().is_some()
            && let Err(error) = try_agent(&mut worker, &mut tell).await
        {
            tell(Trial::Fault(error));
        }
        worker.close().await;
    }
}

async fn try_agent(worker: &mut BoardWorker, tell: &mut impl FnMut(Trial)) -> Result<(), RigError> {
    // An agent ignores a key that it does not know.
    let padding = "0".repeat(MAX_COMMAND - "@999999999 status padding= *01234567\n".len());
    let status =
        ask(&mut worker.device, "status", &[("padding".into(), padding.into())], worker.network.timing).await;
    let status = status.map_err(|error| {
        RigError::new(format!("a command of {MAX_COMMAND} bytes does not get through: {}", error.message))
            .cure("give the console's receive buffer room for a whole line, or lower the `baud`")
    })?;
    tell(Trial::Works(format!("a command of {MAX_COMMAND} bytes gets through")));

    let more_heap =
        "keep main.py from starting, and freeze the client into the firmware or copy it there as .mpy";
    if let Some(heap) = status.number("heap") {
        let free = format!("{} KiB of heap are free", heap >> 10);
        tell(match heap < TIGHT_HEAP && worker.device.board().has_repl() {
            true => Trial::Limited(
                RigError::new(format!("only {free}, so larger cases will be skipped")).cure(more_heap),
            ),
            false => Trial::Works(free),
        });
    }

    let session = play(worker, SESSION).await?;
    let cure = "`mqtt-hil run --tag smoke` shows the packets";
    tell(judge(&session, "the client connects and subscribes", "the client has no ordinary session", cure));
    for (habit, value) in worker.network.learning.details() {
        tell(Trial::Works(format!("{habit}: {value}")));
    }
    if session.verdict == Verdict::Pass && worker.facts.has("poll") {
        let cure = "a run reports this once, and reads through wait_msg; the mqtt.py that comes with mqtt-hil works here";
        tell(judge(
            &play(worker, POLLING).await?,
            "polling for messages works",
            "polling does not work",
            cure,
        ));
    }
    if session.verdict == Verdict::Pass && worker.facts.has("tls") {
        let tls = play(worker, TLS).await?;
        let cure = match why(&tls).to_lowercase() {
            why if why.contains("memory") => format!("a handshake needs about 50 KiB of free heap: {more_heap}"),
            why if why.contains("suite") => "update the firmware; until then the TLS cases are skipped".into(),
            _ => "check that the board has a clock to set; raise `timing.scale` for a slow one, or run with `--skip-tag tls`".into(),
        };
        tell(judge(&tls, "a TLS handshake works", "TLS does not work", &cure));
    }

    let mishaps = worker.device.mishaps();
    if let damaged @ 1.. = mishaps.repaired.max(mishaps.harmful) {
        let error = RigError::new(format!("the console damaged or lost lines ({damaged} so far)"));
        tell(Trial::Limited(error.cure("check the cable and the baud rate, or run with `--retries 2`")));
    }
    Ok(())
}

async fn play(worker: &mut BoardWorker, scenario: &str) -> Result<CaseResult, RigError> {
    let suite = Suite::from_text("doctor", scenario).map_err(|error| RigError::new(error.to_string()))?;
    let version = worker.subject.mqtt.first().copied().unwrap_or(Version::V311);
    let case = suite.cases.iter().find(|case| case.version == version).unwrap_or(&suite.cases[0]);
    worker.play_adapted(case, &[version], worker.network.timing).await
}

fn why(result: &CaseResult) -> String {
    result.findings.first().map(|finding| finding.seen.clone()).or(result.reason.clone()).unwrap_or_default()
}

fn judge(result: &CaseResult, works: &str, fails: &str, cure: &str) -> Trial {
    let error = RigError::new(format!("{fails}: {}", why(result)));
    match result.verdict {
        Verdict::Pass | Verdict::Warn => Trial::Works(works.into()),
        Verdict::Error => Trial::Fault(error),
        _ => Trial::Limited(error.cure(cure)),
    }
}
