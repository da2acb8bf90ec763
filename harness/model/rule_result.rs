//! The verdict on one statement or other rule, over all the cases that bear on it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::spec::Role;
use crate::wire::Version;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RuleResult {
    pub mqtt: Version,
    pub id: String,
    pub role: Role,
    pub verdict: RuleVerdict,
    /// Why it was not judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Each of its failures is waived.
    #[serde(default)]
    pub waived: bool,
    pub cases: Tally,
}

/// A statement's verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Standing")]
pub enum RuleVerdict {
    Pass,
    Fail,
    Inconclusive,
    Warn,
    /// Its cases need something that the subject lacks.
    Skipped,
    /// It binds this role, but the run did not check it, or not all of it.
    Untested,
    /// It does not bind this role.
    NotApplicable,
}

impl RuleVerdict {
    pub const ALL: [Self; 7] = [
        Self::Pass,
        Self::Fail,
        Self::Inconclusive,
        Self::Warn,
        Self::Skipped,
        Self::Untested,
        Self::NotApplicable,
    ];

    pub fn as_str(self) -> &'static str {
        ["pass", "fail", "inconclusive", "warn", "skipped", "untested", "not-applicable"][self as usize]
    }
}

/// How many cases bear on a rule, and how.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    /// A step saw it kept.
    pub passed: usize,
    /// The monitor saw it kept.
    pub monitored: usize,
    /// It failed, warned or was inconclusive.
    pub found: usize,
    pub skipped: usize,
    /// A rig fault stopped the case, or it ended without reaching the check.
    pub unreached: usize,
}
