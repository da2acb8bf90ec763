//! Which values of a payload differ from run to run by their nature.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::topic::ids;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Varying {
    /// A date and time as text, a count from 1970, or a field that is named as a time.
    Time,
    /// A field that is named as a sequence number or a count.
    Counter,
    /// Text that is, or holds, a generated id.
    Id,
}

/// Judges by the field's own name, which may be empty, and the look of its value.
pub fn varying(key: &str, value: &Value) -> Option<Varying> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("^[0-9]{4}[-/]?[0-9]{2}[-/]?[0-9]{2}[T ][0-9]{2}:?[0-9]{2}").expect("a valid pattern")
    });
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("a valid pattern"));
    if !value.is_number() && !value.is_string() {
        return None;
    }
    let words: Vec<String> = WORD.find_iter(key).map(|word| word.as_str().to_lowercase()).collect();
    let named = |names: &str| names.split(' ').any(|name| words.iter().any(|word| word == name));
    // Seconds from 2001 to 2096, or thousandths, millionths or billionths of them.
    let is_epoch =
        |number: f64| [1.0, 1e3, 1e6, 1e9].iter().any(|unit| (1e9..4e9).contains(&(number / unit)));
    let is_time = match value.as_str() {
        Some(text) => TIME.is_match(text) || text.parse().is_ok_and(is_epoch),
        None => value.as_f64().is_some_and(is_epoch) && !named("bytes size free total"),
    };
    // `time` and `at` count only at the end: `time_zone` is a setting.
    let ends_as_time = words.last().is_some_and(|word| ["t", "time", "at", "date"].contains(&word.as_str()));
    let is_reading = words == ["t"] && value.is_f64();
    if is_time || ends_as_time && !is_reading || named("ts timestamp uptime epoch millis ticks") {
        Some(Varying::Time)
    } else if named("seq sequence seqno counter count nonce") || words == ["n"] {
        Some(Varying::Counter)
    } else {
        let is_generated = |level: &str| {
            ids(level)
                .into_iter()
                .any(|id| level[id].chars().filter(char::is_ascii_alphanumeric).count() >= 6)
        };
        let is_named = words.last().is_some_and(|word| ["id", "uuid", "token"].contains(&word.as_str()));
        let is_id = |text: &str| text.split('/').any(is_generated) || is_named && !ids(text).is_empty();
        value.as_str().filter(|text| is_id(text)).map(|_| Varying::Id)
    }
}
