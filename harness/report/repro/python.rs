//! Bytes, text and tests as Python source. Whatever they hold, they stay data.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use super::{Written, unfit};
use crate::model::Recipe;
use crate::model::text::printable;
use crate::scenario::{Matcher, Pattern, pattern};
use crate::wire::{Notation, Value};

/// A stretch of bytes that follows a rule is written as that rule from this length on.
const LONG: usize = 48;
const WIDTH: usize = 110;
/// Where `0x10` or `true` is text.
const TEXT_FIELDS: [&str; 7] =
    ["payload", "topic", "client_id", "user", "filter", "correlation_data", "content_type"];

/// A number that no field holds. While a step is evaluated, it and those after it stand for Python expressions.
const FIRST_STAND_IN: i64 = 7_391_846_200_000;
static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"73918462([0-9]{{5}})|{}|{}[0-9]+", Recipe::PASSWORD, Recipe::SECRET);
    Regex::new(&pattern).expect("a fixed pattern")
});

pub fn text(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.into(),
        '\0'..='\u{ffff}' => format!("\\u{:04x}", u32::from(character)),
        _ => format!("\\U{:08x}", u32::from(character)),
    });
    format!("\"{}\"", escaped.format(""))
}

/// One line, however many the text has.
pub fn comment(text: &str) -> String {
    let line = printable(text.trim_end());
    match line.char_indices().nth(3 * WIDTH) {
        Some((end, _)) => format!("# {}...", &line[..end]),
        None => format!("# {line}").trim_end().to_owned(),
    }
}

pub fn binary(bytes: &[u8]) -> String {
    format!("b\"{}\"", bytes.iter().format_with("", |byte, f| f(&format_args!("\\x{byte:02x}"))))
}

fn literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("b\"{}\"", escaped.format(""))
}

pub fn bytes(mut rest: &[u8]) -> String {
    let (mut parts, mut plain) = (Vec::new(), 0);
    while plain < rest.len() {
        let Some((length, rule)) = by_rule(&rest[plain..]) else {
            plain += 1;
            continue;
        };
        parts.extend((plain > 0).then(|| literal(&rest[..plain])));
        parts.push(rule);
        (rest, plain) = (&rest[plain + length..], 0);
    }
    parts.extend((plain > 0 || parts.is_empty()).then(|| literal(rest)));
    parts.join(" + ")
}

/// How long a start of these bytes a short expression gives, and that expression.
fn by_rule(bytes: &[u8]) -> Option<(usize, String)> {
    let same = |a: &[u8], b: &[u8]| a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let seed = (u32::from_be_bytes(*bytes.first_chunk()?) >> 22) as u8;
    if bytes.starts_with(&pattern(LONG, seed)) {
        let length = same(bytes, &pattern(bytes.len(), seed));
        return Some((length, format!("pattern({length}, {seed})")));
    }
    (1..=16.min(bytes.len())).find_map(|period| {
        let times = 1 + same(bytes, &bytes[period..]) / period;
        (times * period >= LONG).then(|| (times * period, format!("{} * {times}", literal(&bytes[..period]))))
    })
}

/// The Python expressions for which values stand in.
#[derive(Default)]
pub struct StandIns(Vec<String>);

impl StandIns {
    pub fn add(&mut self, expression: String) -> Value {
        self.0.push(expression);
        Value::Int(FIRST_STAND_IN + self.0.len() as i64 - 1)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Returns the expression that it stood for until now.
    pub fn replace(&mut self, at: usize, expression: String) -> String {
        std::mem::replace(&mut self.0[at], expression)
    }

    pub fn expression(&self, value: &Value) -> Option<&String> {
        self.0.get(usize::try_from(value.as_int()?.checked_sub(FIRST_STAND_IN)?).ok()?)
    }

    pub fn are_in(bytes: &[u8]) -> bool {
        STAND_IN.captures_iter(bytes).any(|found| found.get(1).is_some())
    }

    /// Bytes in which some parts are known only as the script runs.
    pub fn bytes(&self, all: &[u8]) -> String {
        let (mut parts, mut done) = (Vec::new(), 0);
        for found in STAND_IN.find_iter(all) {
            let word = String::from_utf8_lossy(found.as_bytes());
            let part = match self.expression(&Value::text(&*word)) {
                Some(expression) => format!("raw({expression})"),
                None if word.starts_with("MQTT") => format!("secret({})", text(&word)),
                None => continue,
            };
            parts.extend((done < found.start()).then(|| bytes(&all[done..found.start()])));
            parts.push(part);
            done = found.end();
        }
        parts.extend((done < all.len() || parts.is_empty()).then(|| bytes(&all[done..])));
        parts.join(" + ")
    }

    /// The value of a field of that name.
    pub fn value(&self, field: &str, value: &Value) -> Written<String> {
        if let Some(expression) = self.expression(value) {
            return Ok(expression.clone());
        }
        Ok(match (value, value.as_int()) {
            (Value::Null, _) => "None".into(),
            (Value::Int(_) | Value::Bool(_), Some(number)) => number.to_string(),
            (Value::Spelled(_, Notation::Bare), Some(number)) if !TEXT_FIELDS.contains(&field) => {
                number.to_string()
            }
            (Value::Bytes(text) | Value::Spelled(text, _), _) if field == "type" => {
                self::text(&String::from_utf8_lossy(text))
            }
            (Value::Bytes(text) | Value::Spelled(text, _), _) => self.bytes(text),
            (Value::List(items), _) => list(items.iter().map(|item| self.value(field, item)))?,
            (Value::Map(map), _) => dict(map.iter().map(|(name, value)| (name, self.value(name, value))))?,
            _ => return unfit("it compares with a value that the report does not hold"),
        })
    }

    pub fn pattern(&self, pattern: &Pattern) -> Written<String> {
        let kind = ("type".to_owned(), Matcher::Equals(Value::text(pattern.kind.name())));
        self.fields(&[&[kind][..], &pattern.fields].concat())
    }

    pub fn fields(&self, fields: &[(String, Matcher)]) -> Written<String> {
        dict(fields.iter().map(|(name, matcher)| (name, self.matcher(name, matcher))))
    }

    /// What the script's `fits` takes.
    pub fn matcher(&self, field: &str, matcher: &Matcher) -> Written<String> {
        match matcher {
            Matcher::Equals(value) => self.value(field, value),
            Matcher::Items(items) => list(items.iter().map(|item| self.matcher(field, item))),
            Matcher::Fields(fields) => self.fields(fields),
            test => Ok(format!("lambda v: {}", self.test(field, test)?)),
        }
    }

    /// Whether `v` matches.
    fn test(&self, field: &str, matcher: &Matcher) -> Written<String> {
        let joined = |tests: &[Matcher], by: &str| -> Written<String> {
            let tests: Vec<String> = tests.iter().map(|test| self.test(field, test)).try_collect()?;
            Ok(match &tests[..] {
                [] => "False".into(),
                [only] => only.clone(),
                _ => format!("({})", tests.join(by)),
            })
        };
        let bound = |operator: &str, bound: f64| {
            let live = self.expression(&Value::Int(bound as i64));
            format!("(v is not None and float(v) {operator} {})", live.cloned().unwrap_or(bound.to_string()))
        };
        let search = |regex: &[u8]| format!("bool(v is not None and re.search({}, raw(v)))", literal(regex));
        Ok(match matcher {
            Matcher::Equals(_) | Matcher::Items(_) | Matcher::Fields(_) => {
                format!("fits(v, {})", self.matcher(field, matcher)?)
            }
            Matcher::All(tests) => joined(tests, " and ")?,
            Matcher::AnyOf(tests) => joined(tests, " or ")?,
            Matcher::Not(test) => format!("not {}", self.test(field, test)?),
            Matcher::Min(least) if least.is_finite() => bound(">=", *least),
            Matcher::Max(most) if most.is_finite() => bound("<=", *most),
            Matcher::Present(present) => format!("v is {}None", if *present { "not " } else { "" }),
            Matcher::Length(length) => format!("fits(get(v, \"length\"), {})", self.matcher("", length)?),
            Matcher::TopicFilter(filter) | Matcher::Wildcards(filter) => {
                search(filter_regex(filter).as_bytes())
            }
            Matcher::Matches(regex) if means_the_same_in_python(regex.as_str()) => {
                search(regex.as_str().as_bytes())
            }
            Matcher::Contains(part) => {
                let wanted = self.matcher(field, part)?;
                let among = format!("any(fits(item, {wanted}) for item in items(v))");
                match &**part {
                    Matcher::Equals(_) => {
                        format!("(raw({wanted}) in v if isinstance(v, bytes) else {among})")
                    }
                    _ => among,
                }
            }
            other => return unfit(format!("it needs a test that only the harness has: {other}")),
        })
    }
}

fn list(items: impl Iterator<Item = Written<String>>) -> Written<String> {
    Ok(format!("[{}]", items.collect::<Written<Vec<_>>>()?.join(", ")))
}

fn dict<'a>(entries: impl Iterator<Item = (&'a String, Written<String>)>) -> Written<String> {
    let entries = entries.map(|(name, value)| Ok(format!("{}: {}", text(name), value?)));
    Ok(format!("{{{}}}", entries.collect::<Written<Vec<_>>>()?.join(", ")))
}

fn filter_regex(filter: &[u8]) -> String {
    let filter = String::from_utf8_lossy(filter);
    let (levels, below) = filter.strip_suffix("/#").map_or((&*filter, ""), |levels| (levels, "(/.*)?"));
    let mut levels = levels.split('/').map(|level| match level {
        "+" => "[^/]*".into(),
        "#" => ".*".into(),
        _ => regex::escape(level),
    });
    let not_system = if filter.starts_with(['+', '#']) { r"(?!\$)" } else { "" };
    format!(r"(?s)\A{not_system}{}{below}\Z", levels.join("/"))
}

/// The two dialects part over classes by name, flags and text beyond ASCII.
fn means_the_same_in_python(regex: &str) -> bool {
    let differences = ["[:", "(?", "&&", "--", "~~", r"\p", r"\P", r"\z", r"\x{", r"\u", r"\<", r"\>"];
    regex.is_ascii() && !differences.iter().any(|part| regex.contains(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_bytes_are_written_as_their_rule() {
        let long = [&b"a\"\\\n"[..], &pattern(1000, 3), &b"x/".repeat(500)].concat();
        assert_eq!(bytes(&long), r#"b"a\"\\\x0a" + pattern(1000, 3) + b"x/" * 500"#);
    }

    #[test]
    fn text_cannot_leave_its_quotes_or_its_line() {
        assert_eq!(text("\"\\\n\u{2028}\u{1f600}"), r#""\"\\\u000a\u2028\U0001f600""#);
        assert_eq!(comment("a\rb\nc\0"), r"# a\rb\nc\u{0}");
    }
}
