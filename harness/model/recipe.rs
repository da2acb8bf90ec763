//! What it takes to play a case again with nothing but its report.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Recipe {
    /// Kept once for a subject, in the first case that needs it. A built-in scenario is kept only if a case of it
    /// did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<ScenarioText>,
    /// Of a case that did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setting: Option<Box<Setting>>,
}

impl Recipe {
    /// Stands for the login's password, and names the variable from which a script takes it.
    pub const PASSWORD: &str = "MQTT_PASSWORD";
    /// With a number after it, the same for any other secret.
    pub const SECRET: &str = "MQTT_SECRET_";

    pub fn is_empty(&self) -> bool {
        self.scenario.is_none() && self.setting.is_none()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScenarioText {
    /// The line of its file on which the text begins.
    pub line: u32,
    pub text: Arc<str>,
}

impl ScenarioText {
    /// Of a file that may hold several scenarios, the one to which that line belongs.
    pub fn around(file: &str, line: u32) -> Self {
        let lines: Vec<&str> = file.lines().flat_map(|line| line.split('\r')).collect();
        let parts = |line: &&str| *line == "---" || line.starts_with("--- ") || line.starts_with("---\t");
        let at = (line as usize).min(lines.len());
        let first = lines[..at].iter().rposition(parts).map_or(0, |at| at + usize::from(lines[at] == "---"));
        let end = lines[at..].iter().position(parts).map_or(lines.len(), |more| at + more);
        Self { line: first as u32 + 1, text: (lines[first..end].join("\n") + "\n").into() }
    }
}

/// What the case knew of its subject, and how long it waited.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Setting {
    /// The parts of `$broker`, `$device` and `$rig` that the scenario's file names.
    pub values: serde_json::Map<String, serde_json::Value>,
    pub capabilities: Vec<String>,
    /// Every CONNECT that names no login gets `$broker.user` and `$broker.password`.
    pub login: bool,
    /// Of every CONNECT that names none.
    pub keepalive: Option<u16>,
    pub topic_prefix: String,
    pub patience_ms: u64,
    pub grace_ms: u64,
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("a: 1\n---\n# why\nb: 2\n---\nc: 3", 4, 3, "# why\nb: 2\n")]
    #[case("a: 1\r\n---\r\nb: 2\r\n", 1, 1, "a: 1\n")]
    #[case("a: 1\r---\rb: 2", 3, 3, "b: 2\n")]
    #[case("a: 1\n--- { b: 2 }\n", 2, 2, "--- { b: 2 }\n")]
    fn one_scenario_is_cut_from_its_file(
        #[case] file: &str,
        #[case] line: u32,
        #[case] first: u32,
        #[case] text: &str,
    ) {
        let cut = ScenarioText::around(file, line);
        assert_eq!((cut.line, &*cut.text), (first, text));
    }
}
