//! A known failure as a waiver file states it, and what became of it in a run.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::spec::Rule;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a waiver with `symptom`, `reason` and `cases`")]
pub struct Waiver {
    /// As a report of any release words it, or its `symptom_id`.
    #[serde(deserialize_with = "words")]
    pub symptom: String,
    /// If given, a failure of any other rule is not waived.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// If given, only this subject's failures are waived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(deserialize_with = "words")]
    pub reason: String,
    /// The last day, in UTC, on which it holds.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "day")]
    #[schemars(with = "Option<String>")]
    pub expires: Option<Date>,
    /// Case ids; `*` stands for any characters.
    pub cases: Vec<String>,
}

fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match String::deserialize(deserializer)?.trim() {
        "" => Err(de::Error::custom("a waiver's symptom and reason must not be empty")),
        text => Ok(text.to_owned()),
    }
}

fn day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    // Left empty, it would make the waiver last for ever.
    let text = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
    parse_day(&text).map(Some).map_err(de::Error::custom)
}

pub fn parse_day(text: &str) -> Result<Date, String> {
    let refuse = |_| format!("`{}` is not a date of the form YYYY-MM-DD", text.escape_debug());
    text.trim().parse().map_err(refuse)
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WaiverUse {
    pub waiver: Waiver,
    pub state: WaiverState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WaiverState {
    Applied,
    /// Its cases no longer show that symptom, or no longer exist.
    Unmatched,
    Expired,
    /// This run left its cases out.
    NotRun,
}

impl From<Waiver> for WaiverUse {
    fn from(waiver: Waiver) -> Self {
        Self { waiver, state: WaiverState::NotRun }
    }
}
