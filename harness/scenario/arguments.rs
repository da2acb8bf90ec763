//! Reads the plain arguments of verbs and options: durations, counts, truths, words and maps of settings.
//!
//! While a case is checked, an argument may be [`Value::Unknown`]. Readers pass over such a part and read the rest.

use std::time::Duration;

use indexmap::IndexMap;

use super::payloads::write_json;
use crate::error::InputError;
use crate::wire::Value;

const MAX_DURATION: Duration = Duration::from_secs(7 * 24 * 3600);

/// Why arguments gave no result.
#[derive(Debug)]
pub(super) enum Unreadable {
    Mistake(InputError),
    /// It hangs on a value that only a run will give.
    NotYetKnown,
}

impl From<InputError> for Unreadable {
    fn from(error: InputError) -> Self {
        Self::Mistake(error)
    }
}

pub(super) type Reading<T> = Result<T, Unreadable>;

/// For a part that the reader cannot do without.
pub(super) fn known(value: &Value) -> Reading<&Value> {
    if value.is_unknown() { Err(Unreadable::NotYetKnown) } else { Ok(value) }
}

/// None for what is not yet known.
pub(super) fn if_known<T>(reading: Reading<T>) -> Result<Option<T>, InputError> {
    match reading {
        Ok(read) => Ok(Some(read)),
        Err(Unreadable::NotYetKnown) => Ok(None),
        Err(Unreadable::Mistake(error)) => Err(error),
    }
}

/// Reads the items of a list that can be read by now.
pub(super) fn each_known<T, E: Into<Unreadable>>(
    list: &Value,
    read: impl Fn(&Value) -> Result<T, E>,
) -> Result<Vec<T>, InputError> {
    let readings = list.items().iter().map(|item| read(known(item)?).map_err(Into::into));
    readings.filter_map(|reading| if_known(reading).transpose()).collect()
}

pub fn duration(value: &Value) -> Result<Duration, InputError> {
    let parsed = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
    parsed.filter(|duration| *duration <= MAX_DURATION).ok_or_else(|| {
        InputError::new(format!("a duration of at most a week is needed here, not {value}"))
            .help("give it a unit: 500ms, 2s, 1m")
    })
}

pub fn truth(name: &str, value: &Value) -> Result<bool, InputError> {
    let truth = value.as_int().map(|number| number != 0);
    truth.ok_or_else(|| InputError::new(format!("`{name}` takes true or false, not {value}")))
}

pub(super) fn word(name: &str, value: &Value) -> Result<String, InputError> {
    let bytes =
        value.as_bytes().ok_or_else(|| InputError::new(format!("`{name}` takes text, not {value}")))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// `word`, which may also be `{ json: … }`.
pub(super) fn line(name: &str, value: &Value) -> Reading<String> {
    let mut value = value.clone();
    write_json(&mut value)?;
    Ok(word(name, known(&value)?)?)
}

/// What `run` takes: the name of a rig's command, and arguments to add to it.
pub fn command_line(value: &Value) -> Result<(String, Vec<String>), InputError> {
    let [name, arguments @ ..] = value.items() else {
        return Err(InputError::new("`run` takes a command's name, or a list of that and its arguments"));
    };
    let name = if_known(line("run", name))?.unwrap_or_default();
    let arguments = arguments.iter().filter_map(|argument| if_known(line("run", argument)).transpose());
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
    if arguments.iter().any(|argument| argument.contains('\0')) {
        return Err(InputError::new("a command's argument cannot hold a NUL"));
    }
    Ok((name, arguments))
}

pub(super) fn count(name: &str, value: &Value) -> Result<usize, InputError> {
    let count = value.as_int().and_then(|number| usize::try_from(number).ok());
    count.ok_or_else(|| InputError::new(format!("`{name}` takes a count, not {value}")))
}

/// The entry of `choices` that the value names.
pub(super) fn choice<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> Result<T, InputError> {
    let chosen = choices.iter().find(|(known, _)| *known == name).map(|(_, choice)| *choice);
    chosen.ok_or_else(|| InputError::unknown(what, name, choices.iter().map(|(known, _)| *known)))
}

/// The settings of a verb that are given, and not null.
pub(super) struct Settings(pub IndexMap<String, Value>);

impl Settings {
    pub fn parse(verb: &str, value: &Value, names: &[&str]) -> Result<Self, InputError> {
        let mut map = match value {
            Value::Null | Value::Unknown => IndexMap::new(),
            Value::Map(map) => map.clone(),
            _ => {
                let names = names.join(", ");
                return Err(InputError::new(format!("`{verb}` takes a map with {names}, not {value}")));
            }
        };
        if let Some(key) = map.keys().find(|key| !names.contains(&key.as_str())) {
            return Err(InputError::unknown(&format!("setting of `{verb}`"), key, names.iter().copied()));
        }
        map.retain(|_, value| !value.is_null());
        Ok(Self(map))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// None for a setting that is absent, or not yet known.
    pub fn read<T>(
        &self,
        name: &str,
        read: impl FnOnce(&str, &Value) -> Result<T, InputError>,
    ) -> Result<Option<T>, InputError> {
        self.get(name).filter(|value| !value.is_unknown()).map(|value| read(name, value)).transpose()
    }
}
