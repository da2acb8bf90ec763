//! Which figures of a case moved beyond noise.

use serde::Serialize;

use crate::model::CaseResult;

/// A scenario that holds a noisy figure to a threshold records it under this name, in per cent of that threshold.
const MARGIN: &str = "margin_percent";
/// A new warning is beyond that noise if the figure fell from above the first of these to below the second.
const CLEAR_MARGINS: (f64, f64) = (250.0, 50.0);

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
        _ if name == MARGIN => return false,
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

/// Whether noise may be all that tells the two verdicts apart.
pub fn is_narrow(old: &CaseResult, new: &CaseResult) -> bool {
    let margins = old.measurements.get(MARGIN).zip(new.measurements.get(MARGIN));
    margins.is_some_and(|(&old, &new)| old < CLEAR_MARGINS.0 || new > CLEAR_MARGINS.1)
}
