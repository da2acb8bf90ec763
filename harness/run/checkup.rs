//! The checks that a run makes before its first case, for `doctor` to make by themselves.

use std::net::SocketAddr;
use std::sync::Arc;

use super::broker::{BrokerSubject, Target};
use super::{BoardWorker, DeviceNetwork, Timing};
use crate::device::Device;
use crate::error::{Error, RigError};
use crate::model::Subject;
use crate::rig::{DeviceSpec, Settings};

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

    /// Has the device dial the harness, and closes it. Returns where it was heard.
    pub async fn dial_in(network: Arc<DeviceNetwork>, device: Device) -> Result<SocketAddr, RigError> {
        let worker = BoardWorker::adopt(network, device).await?;
        let address = worker.address();
        worker.close().await;
        Ok(address)
    }
}
