//! The rows of a matrix, and the turns of a loop.

use std::collections::HashSet;
use std::iter::Map;
use std::ops::RangeInclusive;
use std::vec;

use itertools::{Either, Itertools};

use super::scope::Scope;
use super::template::Template;
use super::tree::{Dimension, RowSet, Rows};
use crate::error::InputError;
use crate::wire::{Value, Version};

const MAX_ITERATIONS: usize = 100_000;
/// A longer value goes into the case's id by its number.
const MAX_LABEL: usize = 40;

#[derive(Debug)]
pub(super) struct Row {
    /// Its part of the case's id.
    pub label: String,
    pub value: Template,
    only_under: Option<Version>,
}

impl Row {
    pub fn exists_under(&self, version: Version) -> bool {
        self.only_under.is_none_or(|only| only == version) && self.value.under(version).is_some()
    }
}

impl Dimension {
    pub(super) fn expand(&self) -> Result<Vec<Row>, InputError> {
        let rows = |set: &RowSet| expand(&set.rows, set.only_under).map_err(|error| error.located(&set.at));
        self.sets.iter().map(rows).flatten_ok().collect()
    }
}

fn expand(rows: &Rows, only_under: Option<Version>) -> Result<Vec<Row>, InputError> {
    let row = |label: String, value| Row { label, value, only_under };
    let rows = match rows {
        Rows::Named(rows) => rows.iter().map(|(name, value)| row(name.clone(), value.clone())).collect_vec(),
        Rows::Listed(values) => {
            values.iter().enumerate().map(|(index, value)| row(label(value, index), value.clone())).collect()
        }
        Rows::Range(range) => {
            let numbers = iterations(&range.eval(&Scope::new(only_under.unwrap_or(Version::V5), None))?)?;
            numbers.map(|number| row(number.to_string(), Template::Constant(number))).collect()
        }
    };
    let mut labels = HashSet::new();
    match rows.iter().find(|row| !labels.insert(&row.label)) {
        Some(repeated) => Err(InputError::new(format!("`{}` is in this dimension twice", repeated.label))),
        None if rows.is_empty() => Err(InputError::new("this dimension has no values")),
        None => Ok(rows),
    }
}

fn label(value: &Template, index: usize) -> String {
    match (value, value.written()) {
        (_, Some(text)) if text.len() <= MAX_LABEL => text.chars().flat_map(char::escape_debug).collect(),
        (Template::Constant(Value::Null), _) => "null".to_owned(),
        _ => format!("#{}", index + 1),
    }
}

/// A range's values are made one by one, so that entering a loop costs nothing.
pub type Turns = Either<vec::IntoIter<Value>, Map<RangeInclusive<i64>, fn(i64) -> Value>>;

/// The values of a list, or of a range such as `1..5`.
pub fn iterations(value: &Value) -> Result<Turns, InputError> {
    let Some((first, last)) = value.as_str().and_then(|text| text.split_once("..")) else {
        return Ok(Either::Left(Vec::from(value.items()).into_iter()));
    };
    match [first, last].map(|end| Value::text(end.trim()).as_int()) {
        [Some(first), Some(last)] if last.saturating_sub(first) < MAX_ITERATIONS as i64 => {
            Ok(Either::Right((first..=last).map(Value::Int)))
        }
        _ => {
            Err(InputError::new(format!("{value} is not a range of at most {MAX_ITERATIONS} whole numbers")))
        }
    }
}
