//! Notes what a case was played with, so that `repro` can write it as a script.

use serde_json::Value as Json;

use super::CaseContext;
use super::timing::Timing;
use crate::model::{Recipe, ScenarioText, Setting};
use crate::scenario::{Case, Facts};
use crate::wire::Value;

/// What the verbs read by themselves, whether or not a scenario names it.
const ALWAYS_READ: [&str; 5] =
    ["broker.user", "broker.password", "device.topic", "device.keepalive", "device.usual_keepalive"];

/// The whole file, which costs nothing to share. The recorder cuts the scenario out of it.
pub fn of(case: &Case) -> Recipe {
    let file = case.scenario.steps.first().map(|step| step.source.file_text());
    Recipe { scenario: file.map(|text| ScenarioText { line: 1, text }), setting: None }
}

pub fn has_login(context: &CaseContext) -> bool {
    context.broker.as_ref().is_some_and(|route| route.access.login.is_some())
}

pub fn setting(case: &Case, facts: &Facts, timing: Timing, login: bool) -> Box<Setting> {
    let file = of(case).scenario.map(|scenario| scenario.text).unwrap_or_default();
    let named =
        [("broker", &facts.broker), ("device", &facts.device), ("rig", &facts.rig)].map(|(name, value)| {
            let mut json = as_json(name, value);
            if let Json::Object(map) = &mut json {
                map.retain(|key, _| {
                    let path = format!("{name}.{key}");
                    ALWAYS_READ.contains(&path.as_str()) || file.contains(&path)
                });
            }
            (name.to_owned(), json)
        });
    Box::new(Setting {
        values: named.into_iter().filter(|(_, json)| !json.is_null()).collect(),
        capabilities: facts.capabilities.iter().cloned().collect(),
        login,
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
