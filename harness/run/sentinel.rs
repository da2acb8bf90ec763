//! A connection of the harness's own, which tells a broker that has died from one that is only slow.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::broker::BrokerSubject;
use crate::error::RigError;
use crate::exec::{ControlClient, Timing};

/// A broker may still be clearing up after the crowd.
const KNOCKS: usize = 3;
const BETWEEN_KNOCKS: Duration = Duration::from_millis(300);
/// For a broker that something else, such as systemd, starts again.
const RETURN_WITHIN: Duration = Duration::from_secs(3);

pub struct Sentinel {
    subject: Arc<BrokerSubject>,
    client: Option<ControlClient>,
    /// It is still open, but its ping went unanswered.
    kept_waiting: Option<ControlClient>,
}

impl Sentinel {
    pub fn new(subject: Arc<BrokerSubject>) -> Self {
        Self { subject, client: None, kept_waiting: None }
    }

    /// Connects ahead of a crowd, which may leave the broker no room for it.
    pub async fn take_post(&mut self) {
        if self.client.is_none() {
            self.is_alive().await;
        }
    }

    pub async fn is_alive(&mut self) -> bool {
        if self.subject.is_reference() {
            return true;
        }
        self.kept_waiting = None;
        if let Some(client) = &mut self.client {
            match client.ping().await {
                Ok(_) => return true,
                Err(error) if error.kind() == ErrorKind::TimedOut => self.kept_waiting = self.client.take(),
                Err(_) => {}
            }
        }
        self.client = self.subject.access.connect(self.subject.versions[0]).await.ok();
        self.client.is_some()
    }

    /// For a broker that has no crowd on it. One that serves its old clients and takes no new one is as good as dead.
    pub async fn is_whole(&mut self) -> bool {
        if !self.is_alive().await {
            return false;
        }
        for _ in 0..KNOCKS {
            if let Some(client) = self.client.take() {
                client.leave().await;
            }
            if self.is_alive().await {
                return true;
            }
            tokio::time::sleep(BETWEEN_KNOCKS).await;
        }
        false
    }

    pub async fn await_return(&mut self, timing: Timing) -> Result<(), RigError> {
        let deadline = Instant::now() + timing.scaled(RETURN_WITHIN);
        while !self.is_alive().await {
            if Instant::now() >= deadline {
                let cure = "to find the case that kills it, let a rig start the broker (`broker.start`), or run with --jobs 1";
                return Err(RigError::new("the broker stopped answering, and did not come back").cure(cure));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    /// After `is_alive` said no: the same connection is served again, which no restarted broker would do.
    pub async fn was_only_slow(&mut self) -> bool {
        match self.kept_waiting.take() {
            Some(mut client) => client.ping().await.is_ok(),
            None => false,
        }
    }
}
