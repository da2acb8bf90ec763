//! The options beside a step's verb: what it checks, its timers, and how its bytes are written.

use std::time::Duration;

use indexmap::IndexMap;

use super::action::Action;
use super::arguments::{count, duration, each_known, truth, word};
use super::keys;
use crate::error::InputError;
use crate::spec::{Role, Rule, catalogue};
use crate::wire::{Value, Version};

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
        let has_since = values.get("since").is_some_and(|since| !since.is_null());
        for (name, value) in values.into_iter().filter(|(_, value)| !value.is_null() && !value.is_unknown()) {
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
                "invalid" => options.invalid = truth(name, &value)?,
                _ => return Err(InputError::unknown("step option", name, keys::names(keys::OPTIONS))),
            }
        }
        if options.after.is_some() && !has_since {
            return Err(InputError::new("`after` needs `since`")
                .help("give an earlier step `as: NAME`, and this one `since: NAME`"));
        }
        Ok(options)
    }

    /// Adds what the verb itself implies: a rejection also checks the general rule to close, and a step that
    /// cannot fail checks nothing.
    pub fn imply(&mut self, action: &Action, version: Version, subject: Role) {
        if !action.can_fail() {
            self.checks.clear();
        }
        let Action::Reject(rejection) = action else { return };
        let general = match (version, subject) {
            (Version::V311, _) => Rule::statement("MQTT-4.8.0-1"),
            (Version::V5, Role::Broker) => Rule::statement("MQTT-4.13.1-1"),
            (Version::V5, Role::Device) => {
                self.should.get_or_insert(true);
                Rule::section("4.13.1")
            }
        };
        let only_advice = !self.checks.is_empty() && self.checks.iter().all(Rule::is_advice);
        if rejection.is_violation && !only_advice && !self.checks.contains(&general) {
            self.checks.push(general);
        }
    }
}

fn split(value: &Value) -> Result<Split, InputError> {
    match value {
        Value::List(_) => each_known(value, |offset| count("split", offset)).map(Split::At),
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
        Value::Null | Value::Unknown => {}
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
