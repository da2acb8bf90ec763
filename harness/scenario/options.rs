//! The options beside a step's verb: what it checks, its timers, and how its bytes are written.

use std::time::Duration;

use indexmap::IndexMap;

use super::expr::is_true;
use crate::error::InputError;
use crate::spec::{Role, Rule, catalogue};
use crate::wire::{Value, Version};

pub(super) const NAMES: [&str; 11] =
    ["checks", "should", "answer", "within", "after", "since", "grace", "measure", "split", "gap", "invalid"];

const MAX_DURATION: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub checks: Vec<Rule>,
    pub should: Option<bool>,
    pub answer: Option<Value>,
    pub within: Option<Duration>,
    pub after: Option<Duration>,
    pub since: Option<String>,
    pub grace: Option<Duration>,
    pub measure: Option<String>,
    pub split: Option<Split>,
    pub gap: Option<Duration>,
    pub invalid: bool,
}

#[derive(Clone, Debug)]
pub enum Split {
    Every(usize),
    At(Vec<usize>),
}

impl Options {
    pub(super) fn parse(
        values: IndexMap<&str, Value>,
        version: Version,
        role: Role,
    ) -> Result<Self, InputError> {
        let mut options = Self::default();
        for (name, value) in values.into_iter().filter(|(_, value)| !value.is_null()) {
            match name {
                "checks" => add_rules(&mut options.checks, &value, version, role)?,
                "should" => options.should = Some(truth(name, &value)?),
                "answer" => options.answer = Some(value),
                "within" => options.within = Some(duration(&value)?),
                "after" => options.after = Some(duration(&value)?),
                "since" => options.since = Some(word(name, &value)?),
                "grace" => options.grace = Some(duration(&value)?),
                "measure" => options.measure = Some(word(name, &value)?),
                "split" => options.split = Some(split(&value)?),
                "gap" => options.gap = Some(duration(&value)?),
                _ => options.invalid = truth(name, &value)?,
            }
        }
        if options.after.is_some() && options.since.is_none() {
            return Err(InputError::new("`after` needs `since`")
                .help("give an earlier step `as: NAME`, and this one `since: NAME`"));
        }
        Ok(options)
    }
}

pub fn duration(value: &Value) -> Result<Duration, InputError> {
    let parsed = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
    parsed.filter(|duration| *duration <= MAX_DURATION).ok_or_else(|| {
        InputError::new(format!("a duration of at most a week is needed here, not {value}"))
            .help("give it a unit: 500ms, 2s, 1m")
    })
}

pub fn truth(name: &str, value: &Value) -> Result<bool, InputError> {
    match value.as_int() {
        Some(_) => Ok(is_true(value)),
        None => Err(InputError::new(format!("`{name}` takes true or false, not {value}"))),
    }
}

pub(super) fn word(name: &str, value: &Value) -> Result<String, InputError> {
    let bytes =
        value.as_bytes().ok_or_else(|| InputError::new(format!("`{name}` takes text, not {value}")))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(super) fn count(name: &str, value: &Value) -> Result<usize, InputError> {
    let count = value.as_int().and_then(|number| usize::try_from(number).ok());
    count.ok_or_else(|| InputError::new(format!("`{name}` takes a count, not {value}")))
}

/// The entries of a verb's settings, which must all be among `known`.
pub(super) fn settings(
    verb: &str,
    value: &Value,
    known: &[&str],
) -> Result<IndexMap<String, Value>, InputError> {
    let mut map = match value {
        Value::Null => IndexMap::new(),
        Value::Map(map) => map.clone(),
        _ => {
            return Err(InputError::new(format!(
                "`{verb}` takes a map with {}, not {value}",
                known.join(", ")
            )));
        }
    };
    if let Some(key) = map.keys().find(|key| !known.contains(&key.as_str())) {
        return Err(InputError::unknown(&format!("setting of `{verb}`"), key, known.iter().copied()));
    }
    map.retain(|_, value| !value.is_null());
    Ok(map)
}

fn split(value: &Value) -> Result<Split, InputError> {
    match value {
        Value::List(offsets) => {
            offsets.iter().map(|offset| count("split", offset)).collect::<Result<_, _>>().map(Split::At)
        }
        size => Ok(Split::Every(count("split", size)?.max(1))),
    }
}

pub fn add_rules(
    rules: &mut Vec<Rule>,
    value: &Value,
    version: Version,
    role: Role,
) -> Result<(), InputError> {
    match value {
        Value::Null => {}
        Value::List(items) => return items.iter().try_for_each(|item| add_rules(rules, item, version, role)),
        single => rules.push(rule(word("checks", single)?.trim_matches(['[', ']']), version, role)?),
    }
    Ok(())
}

fn rule(text: &str, version: Version, role: Role) -> Result<Rule, InputError> {
    match text.split_once(' ') {
        Some(("section", number)) if number.split('.').all(|part| part.parse::<u8>().is_ok()) => {
            Ok(Rule::section(number))
        }
        Some(("promise", name)) => Ok(Rule::promise(name)),
        Some(("advice", name)) => Ok(Rule::advice(name)),
        None if text.to_uppercase().starts_with("MQTT") => match catalogue::find(version, text) {
            Some(statement) if statement.binds.contains(&role) => Ok(Rule::statement(text)),
            Some(statement) => Err(InputError::new(format!(
                "in MQTT {version}, {text} does not bind a {role}: {}",
                statement.summary
            ))
            .help("ids differ between versions: checks: { 3.1.1: …, 5: … }")),
            None => {
                let ids = catalogue::statements(version).iter().map(|statement| &*statement.id);
                Err(InputError::unknown(&format!("MQTT {version} statement"), text, ids))
            }
        },
        _ => Err(InputError::new(format!("`{}` is not a rule", text.escape_debug())).help(
            "write a statement's id, `section 4.7.1`, `promise NAME` or `advice NAME`; several go in [ ]",
        )),
    }
}
