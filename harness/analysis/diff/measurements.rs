//! Which figures of a case moved beyond noise.

use serde::Serialize;

use crate::model::CaseResult;
use crate::spec::Rule;

/// A measurement that moved beyond noise.
#[derive(Debug, Serialize)]
pub struct MeasurementChange {
    pub case: String,
    pub name: String,
    pub old: f64,
    pub new: f64,
}

pub fn has_moved(name: &str, before: f64, after: f64) -> bool {
    let (floor, share) = match name.rsplit('_').next() {
        // Single wakes are recorded; each kind of wake is compared.
        _ if name.strip_prefix("wake_").is_some_and(|rest| rest.starts_with(char::is_numeric)) => {
            return false;
        }
        _ if name.ends_with("_wake_awake_ms") => (200.0, 0.5),
        _ if name.ends_with("_wake_bytes") => (64.0, 0.25),
        _ if name.ends_with("_wake_round_trips") => (0.0, 0.25),
        Some("ms") => (1000.0, 0.5),
        Some("bytes") => (1024.0, 0.1),
        _ => (1.0, 0.5),
    };
    (after - before).abs() > f64::max(floor, share * before.abs().min(after.abs()))
}

pub fn shifts<'a>(old: &'a CaseResult, new: &'a CaseResult) -> impl Iterator<Item = MeasurementChange> + 'a {
    old.measurements.iter().filter(|_| old.verdict == new.verdict).filter_map(|(name, &before)| {
        let after = *new.measurements.get(name).filter(|after| has_moved(name, before, **after))?;
        Some(MeasurementChange { case: new.id.clone(), name: name.clone(), old: before, new: after })
    })
}

/// A scenario that holds a noisy figure to a threshold says when noise could have decided `advice some-name`, by recording
/// `close_call_some_name`.
pub fn is_close_call(case: &CaseResult, rule: &Rule) -> bool {
    let name = rule.as_str().rsplit(' ').next().unwrap_or_default().replace('-', "_");
    case.measurements.contains_key(&format!("close_call_{name}"))
}
