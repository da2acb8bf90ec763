//! Where a client differs from what the suite takes for granted, and how its cases allow for that.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::device::agent::Hello;
use crate::exec::Timing;
use crate::scenario::Facts;
use crate::wire::Value;

/// Waits outlast the client's own timeout by this much, so that the two never race.
const PAST_TIMEOUT: Duration = Duration::from_secs(1);
/// `$device.keepalive`: short, since cases wait for it; long enough for a link with jitter.
const SHORT_KEEPALIVE: u16 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Habits {
    /// For a `connect` that names none.
    pub usual_keepalive: u16,
    /// The shortest that its timer can keep, if that has been stated or tried.
    pub least_keepalive: Option<u16>,
    /// The longest that it waits for the broker before it gives up.
    pub timeout: Option<Duration>,
    /// Multiplies the run's time scale.
    pub slowness: f64,
    /// Why a plain `online` is not worth trying.
    pub never_online: Option<String>,
}

impl Habits {
    /// What the user tells outweighs what the agent states.
    pub fn stated(hello: Option<&Hello>, told_keepalive: Option<u16>) -> Self {
        let least = hello.and_then(|hello| hello.min_keepalive);
        Self {
            usual_keepalive: told_keepalive.unwrap_or(0),
            least_keepalive: told_keepalive.filter(|seconds| *seconds > 0).or(least.map(|it| it.max(1))),
            timeout: hello.and_then(|hello| hello.timeout),
            slowness: 1.0,
            never_online: None,
        }
    }

    pub fn add_to(&self, facts: &mut Facts) {
        let Value::Map(device) = &mut facts.device else { return };
        let least = self.least_keepalive.unwrap_or(1);
        let known = [
            ("keepalive", least.max(SHORT_KEEPALIVE).into()),
            ("least_keepalive", least.into()),
            ("usual_keepalive", self.usual_keepalive.into()),
            ("timeout", self.timeout.map(whole_seconds).into()),
            ("never_online", self.never_online.as_ref().map(Value::text).into()),
        ];
        device.extend(known.map(|(name, value): (&str, Value)| (name.to_owned(), value)));
    }

    /// The scale stretches our own waits; the client's timeout is what it is.
    pub fn timing(&self, usual: Timing) -> Timing {
        let scale = usual.scale * self.slowness;
        let timeout = self.timeout.unwrap_or_default().div_f64(scale);
        Timing { scale, patience: usual.patience.max(timeout) + PAST_TIMEOUT, ..usual }
    }

    /// For the subject's details. Nothing is said of what is as the suite expects.
    pub fn details(&self) -> BTreeMap<String, String> {
        let seconds = |count: u64| format!("{count} s");
        let details = [
            ("usual keep-alive", Some(self.usual_keepalive.into()).filter(|it| *it > 0).map(seconds)),
            ("least keep-alive", self.least_keepalive.filter(|it| *it > 1).map(|it| seconds(it.into()))),
            ("own timeout", self.timeout.map(whole_seconds).map(seconds)),
            ("waits", (self.slowness > 1.0).then(|| format!("{} times as long as usual", self.slowness))),
        ];
        details.into_iter().filter_map(|(name, text)| Some((name.to_owned(), text?))).collect()
    }
}

pub fn whole_seconds(period: Duration) -> u64 {
    period.as_secs_f64().round() as u64
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(None, 1.0, 6)]
    #[case(Some(5), 1.0, 6)]
    #[case(Some(15), 1.0, 16)]
    #[case(Some(15), 2.0, 17)]
    #[case(Some(5), 2.0, 12)]
    fn a_wait_ends_after_the_clients_timeout(
        #[case] own: Option<u64>,
        #[case] scale: f64,
        #[case] waits: u64,
    ) {
        let hello = Hello { timeout: own.map(Duration::from_secs), ..Hello::default() };
        let timing = Habits::stated(Some(&hello), None).timing(Timing { scale, ..Timing::default() });
        assert_eq!(timing.patience(), Duration::from_secs(waits));
    }

    #[rstest]
    #[case(None, None, [0, 1, 2])]
    #[case(Some(10), None, [0, 10, 10])]
    #[case(Some(10), Some(0), [0, 10, 10])]
    #[case(Some(10), Some(5), [5, 5, 5])]
    fn the_user_outweighs_the_agent(
        #[case] min_keepalive: Option<u16>,
        #[case] told: Option<u16>,
        #[case] seconds: [i64; 3],
    ) {
        let mut facts = Facts { device: Value::map([]), ..Facts::default() };
        Habits::stated(Some(&Hello { min_keepalive, ..Hello::default() }), told).add_to(&mut facts);
        let names = ["usual_keepalive", "least_keepalive", "keepalive"];
        assert_eq!(names.map(|name| facts.device.member(name).as_int()), seconds.map(Some));
    }
}
