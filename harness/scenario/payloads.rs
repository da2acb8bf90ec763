//! `{ json: … }` and `{ file: … }`. They are bytes only where bytes are needed: elsewhere the first is a matcher, and
//! the second a map like any other.

use std::fs::File;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use itertools::Itertools;
use serde_json::Value as Json;

use super::draft::tagged;
use super::generate::{MAX_BYTES, within_limit};
use super::scope::Scope;
use crate::error::{InputError, Location};
use crate::input::read_bytes;
use crate::wire::{Notation, Value};

/// The keys under which `{ file: … }` is the file's content.
pub(super) const BYTE_FIELDS: [&str; 5] = ["payload", "correlation_data", "auth_data", "password", "send"];

/// What is inside `{ KEY: … }`.
fn inside<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    tagged(value).filter(|(name, _)| *name == key && matches!(value, Value::Map(_))).map(|(_, inner)| inner)
}

/// Turns each `{ json: … }` in it into its text.
pub(super) fn write_json(value: &mut Value) -> Result<(), InputError> {
    if let Some(data) = inside(value, "json") {
        *value = if data.is_fully_known() { Value::text(json_of(data)?.to_string()) } else { Value::Unknown };
    }
    match value {
        Value::Map(map) => map.values_mut().try_for_each(write_json),
        Value::List(items) => items.iter_mut().try_for_each(write_json),
        _ => Ok(()),
    }
}

/// By the rules that match JSON, so what a value sends, the same value expects.
fn json_of(value: &Value) -> Result<Json, InputError> {
    Ok(match value {
        Value::List(items) => Json::Array(items.iter().map(json_of).try_collect()?),
        Value::Map(map) => {
            let entry = |(key, item): (&String, &Value)| json_of(item).map(|item| (key.clone(), item));
            Json::Object(map.iter().map(entry).try_collect()?)
        }
        Value::Null | Value::Bool(_) | Value::Int(_) => value.to_json(),
        // JSON has no hex, and spells its truths in one way.
        Value::Spelled(text, Notation::Bare | Notation::JsonLiteral) => {
            serde_json::from_slice(text).unwrap_or_else(|_| value.to_json())
        }
        _ => {
            let not_text = || InputError::new(format!("a JSON string is UTF-8 text, unlike {value}"));
            value.as_str().ok_or_else(not_text)?.into()
        }
    })
}

/// A path that the file at `at` gives.
pub(super) fn beside(at: &Location, path: &str) -> Result<PathBuf, InputError> {
    let path = Path::new(&*at.file).with_file_name("").join(path);
    // Opening a pipe or a device may never return.
    let why = match path.metadata() {
        Ok(found) if found.is_file() => return Ok(path),
        Ok(_) => "it is not a file".to_owned(),
        Err(error) => error.to_string(),
    };
    let error = InputError::new(format!("cannot read {}: {why}", path.display().to_string().escape_debug()));
    Err(error.help("a path is relative to the file in which its step is written").located(at))
}

/// Puts its content in the place of each `{ file: … }` that stands for bytes. `are_bytes` says that `value` does.
pub(super) fn read_files(
    value: &mut Value,
    are_bytes: bool,
    at: &Location,
    scope: &Scope,
) -> Result<(), InputError> {
    if let Some(path) = inside(value, "file").filter(|_| are_bytes) {
        *value = match path.as_str() {
            Some(path) => content(&beside(at, path)?, scope).map_err(|error| error.located(at))?.into(),
            None if path.is_unknown() => Value::Unknown,
            None => return Err(InputError::new(format!("`file` takes a path, not {path}")).located(at)),
        };
    }
    match value {
        Value::Map(map) => map.iter_mut().filter(|(key, _)| *key != "json").try_for_each(|(key, item)| {
            read_files(item, are_bytes || BYTE_FIELDS.contains(&key.as_str()), at, scope)
        }),
        Value::List(items) => items.iter_mut().try_for_each(|item| read_files(item, are_bytes, at, scope)),
        _ => Ok(()),
    }
}

/// Each case of a matrix is checked, and that needs only the length.
fn content(path: &Path, scope: &Scope) -> Result<Bytes, InputError> {
    match File::open(path).and_then(|file| file.metadata()) {
        Ok(found) if scope.is_for_checking() => {
            Ok(vec![0; within_limit(found.len().try_into().unwrap_or(usize::MAX))?].into())
        }
        _ => read_bytes(path, MAX_BYTES as u64).map(Bytes::from),
    }
}
