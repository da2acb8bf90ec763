//! How far the harness and the link were from keeping time during a case.

use std::time::Duration;

#[derive(Clone, Copy, Debug, Default)]
pub struct Disturbance {
    /// The longest that the harness was kept from running.
    pub harness: Duration,
    /// By how much a connection's losses and round trips may have held up one exchange.
    pub link: Duration,
}

impl Disturbance {
    /// In words, if it was more than `margin`. An exchange passes through the harness twice.
    pub fn beyond(&self, margin: Duration) -> Option<String> {
        (self.harness * 2 + self.link > margin).then(|| match self.harness * 2 > self.link {
            true => format!("the harness was held up for {} ms", self.harness.as_millis()),
            false => format!("the link delayed packets by up to {} ms", self.link.as_millis()),
        })
    }
}
