//! How long the harness waits.

use std::time::Duration;

use crate::spec::Role;

/// Debian's Mosquitto 2.0.11 closes a keep-alive of 1 s after anything up to 7 s.
const BROKER_GRACE: Duration = Duration::from_secs(8);
const DEVICE_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// Multiplies every wait that the protocol does not fix.
    pub scale: f64,
    /// In place of the role's own.
    pub grace: Option<Duration>,
    /// How long a step with no timer waits.
    pub patience: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self { scale: 1.0, grace: None, patience: Duration::from_secs(5) }
    }
}

impl Timing {
    pub fn scaled(&self, period: Duration) -> Duration {
        period.mul_f64(self.scale)
    }

    pub fn patience(&self) -> Duration {
        self.scaled(self.patience)
    }

    pub fn dial_limit(&self) -> Duration {
        self.patience() * 2
    }

    /// `own` is a step's.
    pub fn grace(&self, subject: Role, own: Option<Duration>) -> Duration {
        let usual = if subject == Role::Broker { BROKER_GRACE } else { DEVICE_GRACE };
        self.scaled(own.or(self.grace).unwrap_or(usual))
    }

    /// A shipped image boots, joins its network and backs off in its own time.
    pub fn for_release(self) -> Self {
        Self { patience: self.patience * 3, ..self }
    }
}
