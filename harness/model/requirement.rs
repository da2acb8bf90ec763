//! What a run was required to show, and whether it did.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::Version;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    pub kind: RequirementKind,
    /// A version or an image's SHA-256, or a rule.
    pub wanted: String,
    /// The one version that a rule is required of.
    pub mqtt: Option<Version>,
    /// None in a shard, for a rule whose cases may lie in other shards.
    pub met: Option<bool>,
    pub seen: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RequirementKind {
    Firmware,
    Rule,
}

impl Requirement {
    pub fn new(kind: RequirementKind, wanted: &str, mqtt: Option<Version>) -> Self {
        Self { kind, wanted: wanted.to_owned(), mqtt, met: None, seen: String::new() }
    }

    pub fn asks_the_same(&self, other: &Self) -> bool {
        (self.kind, &self.wanted, self.mqtt) == (other.kind, &other.wanted, other.mqtt)
    }

    pub fn describe(&self) -> String {
        match (self.kind, self.mqtt) {
            (RequirementKind::Firmware, _) => format!("the firmware is {}", self.wanted),
            (RequirementKind::Rule, None) => format!("{} passes", self.wanted),
            (RequirementKind::Rule, Some(mqtt)) => format!("{} of MQTT {mqtt} passes", self.wanted),
        }
    }
}
