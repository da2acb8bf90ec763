//! What a contract or a limit has against a packet, before it becomes a finding.

use crate::error::Location;
use crate::model::Symptom;

pub struct Breach {
    pub symptom: Symptom,
    pub expected: String,
    pub seen: String,
    pub source: Option<Location>,
    /// The name of the field to mark; empty for none.
    pub field: &'static str,
}
