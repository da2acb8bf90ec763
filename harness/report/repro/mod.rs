//! A case as something to hand on: its scenario, and a Python script that shows its fault.
//!
//! `fault` picks what the script looks for. `writer` walks the scenario with the values that the run had, and leaves
//! to Python only what hangs on the subject's answers (`live`). `verbs`, `expecting` and `device` give each step its
//! lines, `packets` and `python` spell bytes and tests, and `script` adds the parts of runtime.py that those use.

mod device;
mod expecting;
mod fault;
mod live;
mod packets;
mod python;
mod script;
mod verbs;
mod writer;

use std::cell::RefCell;
use std::collections::HashMap;

use crate::error::InputError;
use crate::model::{CaseResult, Report, ScenarioText};
use crate::scenario::{Case, Suite, parse_file};

/// Why a case has no script, or no scenario.
#[derive(Debug)]
struct Unfit(String);

type Written<T = ()> = Result<T, Unfit>;

fn unfit<T>(why: impl Into<String>) -> Written<T> {
    Err(Unfit(why.into()))
}

impl From<InputError> for Unfit {
    fn from(error: InputError) -> Self {
        Self(match python::StandIns::are_in(error.message.as_bytes()) {
            true => "a step uses an answer in a way that a script cannot".into(),
            false => format!("its scenario cannot be worked out from the report: {}", error.message),
        })
    }
}

const OBSERVED: &str = "it is traffic that was observed, and no scenario made it";

pub struct Reproductions<'a> {
    report: &'a Report,
    /// By subject and scenario.
    texts: HashMap<(&'a str, &'a str), &'a ScenarioText>,
    /// The cases of those, by the part of their id after the scenario's.
    expanded: RefCell<HashMap<(String, String), HashMap<String, Case>>>,
}

impl<'a> Reproductions<'a> {
    pub fn new(report: &'a Report) -> Self {
        let held = report.cases.iter().filter_map(|case| {
            Some(((case.subject.as_str(), case.scenario.as_str()), case.recipe.scenario.as_ref()?))
        });
        Self { report, texts: held.collect(), expanded: RefCell::default() }
    }

    /// The scenario as it was written, or why the report does not have it.
    pub fn scenario(&self, case: &CaseResult) -> Result<String, String> {
        self.text(case).map(|scenario| scenario.text.to_string()).map_err(|Unfit(why)| why)
    }

    /// The script, or why there can be no trustworthy one.
    pub fn script(&self, case: &CaseResult) -> Result<String, String> {
        self.write(case).map_err(|Unfit(why)| why)
    }

    fn text(&self, case: &CaseResult) -> Written<ScenarioText> {
        let Some(source) = &case.source else { return unfit(OBSERVED) };
        if let Some(&text) = self.texts.get(&(case.subject.as_str(), case.scenario.as_str())) {
            return Ok(text.clone());
        }
        let built_in = Suite::built_in_text(&source.file).and_then(|file| {
            let stem = source.file.strip_prefix("scenarios/")?.strip_suffix(".yaml")?;
            let scenarios = parse_file(&source.file, stem, file).ok()?;
            let scenario = scenarios.iter().find(|scenario| scenario.id == case.scenario)?;
            Some(ScenarioText::around(file, scenario.at.line))
        });
        built_in.map_or_else(|| unfit(format!("{}; it was at {source}", self.not_kept())), Ok)
    }

    fn not_kept(&self) -> &'static str {
        match self.report.customer_edition {
            true => "the customer's edition leaves out what the case was played with",
            false => "the report does not hold what the case was played with, so run the case again",
        }
    }

    fn write(&self, recorded: &CaseResult) -> Written<String> {
        if recorded.source.is_none() {
            return unfit(OBSERVED);
        }
        let fault = fault::choose(recorded)?;
        let Some(setting) = &recorded.recipe.setting else { return unfit(self.not_kept()) };
        let case = self.case(recorded)?;
        let steps = writer::write(&case, recorded, setting, &fault)?;
        Ok(script::assemble(recorded, &fault, &steps))
    }

    fn case(&self, recorded: &CaseResult) -> Written<Case> {
        let key = (recorded.subject.clone(), recorded.scenario.clone());
        let mut expanded = self.expanded.borrow_mut();
        if !expanded.contains_key(&key) {
            let ScenarioText { line, text } = self.text(recorded)?;
            // With its own line numbers, by which the findings name their steps.
            let placed = "\n".repeat(line.clamp(1, 1 << 22) as usize - 1) + &text;
            let mut cases = HashMap::new();
            for scenario in parse_file("scenario", "scenario", &placed)? {
                let before = scenario.id.len();
                cases
                    .extend(Case::expand(scenario)?.into_iter().map(|case| (case.id[before..].into(), case)));
            }
            expanded.insert(key.clone(), cases);
        }
        let found = recorded.id.strip_prefix(&recorded.scenario).and_then(|rest| expanded[&key].get(rest));
        found.cloned().map_or_else(|| unfit("its scenario, with the secrets taken out, does not make it"), Ok)
    }
}
