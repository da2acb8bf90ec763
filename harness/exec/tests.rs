//! What the unit tests of the runner's parts begin with.

use super::ledger::Ledger;
use crate::error::Location;
use crate::model::CaseResult;
use crate::scenario::Suite;

pub fn blank_result() -> CaseResult {
    let suite = Suite::from_text("test.yaml", "{ title: t, subject: broker, steps: [a: connect] }").unwrap();
    super::blank_result(&suite.cases[0], "subject")
}

pub fn ledger() -> Ledger {
    Ledger::new(Location { file: "test.yaml".into(), line: 1 })
}
