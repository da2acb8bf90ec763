//! Keeps each scenario's text once, so that a report can give it back where its file is not at hand.

use std::collections::HashSet;

use crate::model::{CaseResult, Recipe, ScenarioText, Verdict};
use crate::scenario::Suite;

/// What the verbs read by themselves, whether or not a scenario names it.
const ALWAYS_READ: [&str; 5] =
    ["broker.user", "broker.password", "device.topic", "device.keepalive", "device.usual_keepalive"];

/// By subject and scenario.
#[derive(Default)]
pub struct KeptScenarios(HashSet<(String, String)>);

impl KeptScenarios {
    /// A case arrives with its whole file, and all that was known of its subject. It keeps only what `repro` needs.
    pub fn keep_once(&mut self, case: &mut CaseResult) {
        let Recipe { scenario, setting } = std::mem::take(&mut case.recipe);
        let (Some(file), Some(source)) = (scenario, &case.source) else { return };
        case.recipe.setting = setting.filter(|_| case.verdict > Verdict::Pass);
        for (name, values) in case.recipe.setting.iter_mut().flat_map(|setting| &mut setting.values) {
            if let Some(values) = values.as_object_mut() {
                values.retain(|key, _| {
                    let path = format!("{name}.{key}");
                    ALWAYS_READ.contains(&path.as_str()) || file.text.contains(&path)
                });
            }
        }
        // A later release may word a built-in scenario otherwise, and a script must follow the one that failed.
        let is_needed =
            case.verdict > Verdict::Pass || Suite::built_in_text(&source.file) != Some(&*file.text);
        if is_needed && self.0.insert((case.subject.clone(), case.scenario.clone())) {
            case.recipe.scenario = Some(ScenarioText::around(&file.text, source.line));
        }
    }
}
