//! Selects cases, with an earlier run's report at hand.

use crate::analysis;
use crate::error::InputError;
use crate::run::{Selected, Selection};

pub fn select(selection: &Selection) -> Result<Selected, InputError> {
    selection.select(|folder| {
        let cases = analysis::load(folder)?.cases.into_iter();
        Ok(cases.filter(|case| case.is_failure()).map(|case| case.id).collect())
    })
}
