//! What a baseline did not have, as the report marks it.

use crate::analysis::causes::Cause;
use crate::analysis::diff::Diff;
use crate::model::CaseResult;
use crate::model::text::counted;

/// Empty without a baseline.
pub struct News<'a>(Vec<&'a Cause>);

impl<'a> News<'a> {
    pub fn of(diff: Option<&'a Diff>) -> Self {
        let lists =
            diff.into_iter().flat_map(|diff| [&diff.newly_failing, &diff.new_warnings, &diff.newly_waived]);
        Self(lists.flatten().collect())
    }

    fn in_case(&self, subject: &str, id: &String) -> impl Iterator<Item = &Cause> {
        self.0.iter().copied().filter(move |new| new.subject == subject && new.cases.contains(id))
    }

    pub fn has_case(&self, case: &CaseResult) -> bool {
        self.in_case(&case.subject, &case.id).next().is_some()
    }

    pub fn has_rule(&self, case: &CaseResult, id: &str) -> bool {
        self.in_case(&case.subject, &case.id).any(|new| new.every_rule().any(|rule| rule.as_str() == id))
    }

    /// Empty if the baseline had the fault in all its cases.
    pub fn label(&self, cause: &Cause) -> String {
        let is_it = |new: &Cause| {
            new.kind == cause.kind || new.every_rule().any(|rule| cause.every_rule().any(|own| own == rule))
        };
        match cause.cases.iter().filter(|id| self.in_case(&cause.subject, id).any(is_it)).count() {
            0 => String::new(),
            all if all == cause.cases.len() => "new".into(),
            some => format!("new in {}", counted(some, "case")),
        }
    }
}
