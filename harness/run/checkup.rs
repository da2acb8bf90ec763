//! The checks that a run makes before its first case, for `doctor` to make by themselves.

use std::net::SocketAddr;
use std::sync::Arc;

use super::broker::{BrokerSubject, Target};
use super::{Site, Timing, Worker};
use crate::device::Device;
use crate::error::{Error, RigError};
use crate::report::Subject;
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

    pub async fn site(&self, spec: &DeviceSpec) -> Result<Arc<Site>, Error> {
        let mut site = Site::new(spec.clone(), self.broker.clone());
        (site.listen, site.advertise) = (self.settings.listen, self.settings.advertise.clone());
        site.timing = self.timing;
        site.prepare().await?;
        Ok(site.into())
    }

    /// Has the device dial the harness, and closes it. Returns where it was heard.
    pub async fn dial_in(site: Arc<Site>, device: Device) -> Result<SocketAddr, RigError> {
        let worker = Worker::adopt(site, device).await?;
        let address = worker.address();
        worker.close().await;
        Ok(address)
    }
}
