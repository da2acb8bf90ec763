//! Notes what a case was played with, so that `repro` can write it as a script.

use serde_json::Value as Json;

use super::CaseContext;
use crate::model::{Recipe, ScenarioText, Setting};
use crate::scenario::{Case, Facts, Step};
use crate::wire::Value;

/// The whole file, which costs nothing to share. The recorder cuts the scenario out of it.
pub fn of(case: &Case) -> Recipe {
    let is_own = |step: &&Step| step.at.file == case.scenario.at.file;
    let file = case.scenario.steps.first().filter(is_own).map(|step| step.source.file_text());
    Recipe { scenario: file.map(|text| ScenarioText { line: 1, text }), setting: None }
}

/// Of every case, since one that passed may yet be found to have killed its broker.
pub fn setting(case: &Case, facts: &Facts, context: &CaseContext) -> Box<Setting> {
    let timing = context.conditions.timing;
    let named = [("broker", &facts.broker), ("device", &facts.device), ("rig", &facts.rig)];
    let present = named.into_iter().filter(|(_, value)| !value.is_null());
    Box::new(Setting {
        values: present.map(|(name, value)| (name.to_owned(), as_json(name, value))).collect(),
        capabilities: facts.capabilities.iter().cloned().collect(),
        login: context.broker.as_ref().is_some_and(|route| route.access.login.is_some()),
        keepalive: facts.limits.keepalive,
        topic_prefix: facts.limits.prefix().to_owned(),
        patience_ms: timing.patience().as_millis() as u64,
        grace_ms: timing.grace(case.scenario.subject, None).as_millis() as u64,
    })
}

/// Text stays text, whatever it reads as.
fn as_json(name: &str, value: &Value) -> Json {
    match value {
        Value::Bytes(_) | Value::Spelled(..) if matches!(name, "password" | "auth_data") => {
            Recipe::PASSWORD.into()
        }
        Value::Bytes(text) | Value::Spelled(text, _) => String::from_utf8_lossy(text).into(),
        Value::List(items) => items.iter().map(|item| as_json(name, item)).collect(),
        Value::Map(map) => map.iter().map(|(key, value)| (key.clone(), as_json(key, value))).collect(),
        other => other.to_json(),
    }
}
