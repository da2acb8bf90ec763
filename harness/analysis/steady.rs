//! Takes out of a snapshot what differs from run to run by its nature, with no mask: ids, times and counters.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::infer::{TopicPattern, Varying, varying};

/// Each takes out more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Steady {
    /// For a broker, which passes on what the scenario wrote: only what looks like a time.
    Times,
    /// For a device's case: also generated ids, and fields that are named as times.
    Ids,
    /// For an application, which sends when it likes: also counters, and each number in a topic.
    Counters,
}

fn without_times(text: &str) -> Cow<'_, str> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let date = "[0-9]{4}[-/]?[0-9]{2}[-/]?[0-9]{2}[T ][0-9]{2}:?[0-9]{2}(?::?[0-9]{2})?";
        // From 2017 to 2039, in seconds or in thousandths, millionths or billionths of them.
        let count = r"(?-u:\b)(?:1[5-9]|2[01])[0-9]{8}(?:[0-9]{3}){0,3}(?-u:\b)";
        Regex::new(&format!(r"(?:{date}|{count})(?:\.[0-9]+)?")).expect("a valid pattern")
    });
    TIME.replace_all(text, "{time}")
}

impl Steady {
    /// A topic, a filter or a client id. None if it is steady as it is.
    pub fn name(self, name: &str) -> Option<String> {
        let has_id = || varying("", &name.into()).is_some();
        let steady = match self {
            Self::Counters => TopicPattern::of(name).to_string(),
            Self::Ids if has_id() => TopicPattern::of(name).to_string(),
            _ => without_times(name).into_owned(),
        };
        (steady != name).then_some(steady)
    }

    /// A payload that is no JSON object. None if it is steady as it is.
    pub fn text(self, text: &str) -> Option<String> {
        Some(without_times(text)).filter(|steady| steady != text).map(Cow::into_owned)
    }

    /// Returns whether anything in it varies. `key` is the name of the field that holds it.
    pub fn json(self, key: &str, value: &mut Value) -> bool {
        let kind = if value.is_number() { " as a number" } else { "" };
        let steady = match (varying(key, value).filter(|_| self >= Self::Ids), &mut *value) {
            (_, Value::Object(fields)) => {
                return fields
                    .iter_mut()
                    .filter_map(|(key, field)| self.json(key, field).then_some(()))
                    .count()
                    > 0;
            }
            (_, Value::Array(items)) => {
                return items.iter_mut().filter_map(|item| self.json(key, item).then_some(())).count() > 0;
            }
            (Some(Varying::Time), _) => Some(format!("{{time{kind}}}")),
            (Some(Varying::Counter), _) if self == Self::Counters => Some(format!("{{counter{kind}}}")),
            (Some(Varying::Id), Value::String(text)) => Some(TopicPattern::of(text).to_string()),
            (_, Value::String(text)) => self.text(text),
            (_, other) => (without_times(&other.to_string()) == "{time}").then(|| format!("{{time{kind}}}")),
        };
        steady.map(|steady| *value = steady.into()).is_some()
    }
}
