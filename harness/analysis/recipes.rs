//! Keeps each scenario's text once, so that a report can give it back where its file is not at hand.

use std::collections::HashSet;

use crate::model::{CaseResult, ScenarioText, Verdict};
use crate::scenario::Suite;

/// By subject and scenario.
#[derive(Default)]
pub struct KeptScenarios(HashSet<(String, String)>);

impl KeptScenarios {
    /// A case arrives with its whole file. It leaves with its own scenario, or with none.
    pub fn keep_once(&mut self, case: &mut CaseResult) {
        let (Some(file), Some(source)) = (case.recipe.scenario.take(), &case.source) else { return };
        // A later release may word a built-in scenario otherwise, and a script must follow the one that failed.
        let is_needed =
            case.verdict > Verdict::Pass || Suite::built_in_text(&source.file) != Some(&*file.text);
        if is_needed && self.0.insert((case.subject.clone(), case.scenario.clone())) {
            case.recipe.scenario = Some(ScenarioText::around(&file.text, source.line));
        }
    }
}
