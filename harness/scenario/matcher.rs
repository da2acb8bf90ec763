//! Partial matching of values.

use std::fmt;

use bytes::Bytes;
use itertools::Itertools;
use regex::bytes::Regex;

use super::generate::resolve_parts;
use crate::error::InputError;
use crate::wire::{Value, quoted, topic};

/// The fields that hold a topic name.
pub(super) const TOPIC_FIELDS: [&str; 2] = ["topic", "response_topic"];
pub(super) const TESTS: [&str; 10] =
    ["any_of", "not", "min", "max", "present", "length", "matches", "contains", "json", "jpeg"];

#[derive(Clone, Debug)]
pub enum Matcher {
    Equals(Value),
    TopicFilter(Bytes),
    /// A topic with wildcards, which is a filter unless the case has sent it as a name.
    Wildcards(Bytes),
    Items(Vec<Matcher>),
    /// `Items` in JSON, where neither a scalar nor null passes for a list.
    Array(Vec<Matcher>),
    Fields(Vec<(String, Matcher)>),
    All(Vec<Matcher>),
    AnyOf(Vec<Matcher>),
    Not(Box<Matcher>),
    Min(f64),
    Max(f64),
    Present(bool),
    Length(Box<Matcher>),
    Matches(Regex),
    Contains(Box<Matcher>),
    Json(Vec<(String, Matcher)>),
    Jpeg,
}

/// The first part of a value that did not match.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// Dotted; empty for the value itself.
    pub path: String,
    pub expected: String,
    pub seen: String,
    /// Where long bytes first differ.
    pub offset: Option<usize>,
}

impl Mismatch {
    fn inside(mut self, part: &str) -> Self {
        self.path = if self.path.is_empty() { part.to_owned() } else { format!("{part}.{}", self.path) };
        self
    }
}

impl Matcher {
    pub fn parse(value: &Value) -> Result<Self, InputError> {
        match value {
            Value::List(items) => items.iter().map(Self::parse).try_collect().map(Self::Items),
            Value::Map(map) if !map.is_empty() && map.keys().all(|key| TESTS.contains(&key.as_str())) => {
                map.iter().map(|(test, argument)| Self::test(test, argument)).try_collect().map(Self::All)
            }
            Value::Map(_) => Self::fields(value).map(Self::Fields),
            plain => Ok(Self::Equals(plain.clone())),
        }
    }

    /// A map whose keys are all fields, whatever they are called.
    pub(super) fn fields(value: &Value) -> Result<Vec<(String, Self)>, InputError> {
        match value {
            Value::Null | Value::Unknown => Ok(Vec::new()),
            Value::Map(map) => {
                map.iter().map(|(name, value)| Ok((name.clone(), Self::parse(value)?))).collect()
            }
            _ => Err(InputError::new(format!("a map of fields is needed here, not {value}"))),
        }
    }

    fn test(test: &str, argument: &Value) -> Result<Self, InputError> {
        let wrong = |wanted: &str| InputError::new(format!("`{test}` takes {wanted}, not {argument}"));
        let inner = || Self::parse(argument).map(Box::new);
        let truth = || argument.as_int().map(|number| number != 0).ok_or_else(|| wrong("true or false"));
        Ok(match test {
            _ if argument.is_unknown() => Self::Equals(Value::Unknown),
            "any_of" => Self::AnyOf(argument.items().iter().map(Self::parse).try_collect()?),
            "not" => Self::Not(inner()?),
            "min" => Self::Min(argument.as_number().ok_or_else(|| wrong("a number"))?),
            "max" => Self::Max(argument.as_number().ok_or_else(|| wrong("a number"))?),
            "present" => Self::Present(truth()?),
            "length" => Self::Length(inner()?),
            "matches" => Self::Matches(regex(argument)?),
            "contains" => Self::Contains(inner()?),
            "json" => {
                let mut fields = argument.clone();
                resolve_parts(&mut fields)?;
                let mut json = Self::Json(Self::fields(&fields)?);
                json.expect_arrays();
                json
            }
            _ if truth()? => Self::Jpeg,
            _ => Self::Not(Box::new(Self::Jpeg)),
        })
    }

    /// The matchers directly inside it, each with its field's name if it has one.
    pub(super) fn parts_mut(&mut self) -> Vec<(Option<&str>, &mut Self)> {
        match self {
            Self::Fields(fields) | Self::Json(fields) => {
                fields.iter_mut().map(|(name, part)| (Some(name.as_str()), part)).collect()
            }
            Self::Items(parts) | Self::Array(parts) | Self::All(parts) | Self::AnyOf(parts) => {
                parts.iter_mut().map(|part| (None, part)).collect()
            }
            Self::Not(part) | Self::Length(part) | Self::Contains(part) => vec![(None, part)],
            _ => Vec::new(),
        }
    }

    /// For the matcher of that field: where a topic name is expected, one with wildcards is a filter.
    pub(super) fn expect_filters(&mut self, field: &str) -> Result<(), InputError> {
        let is_topic = TOPIC_FIELDS.contains(&field);
        match self {
            Self::Json(_) => {}
            Self::Equals(topic) if is_topic => {
                if let Some(filter) = topic.as_text().filter(|topic| is_filter(topic)) {
                    *self = Self::Wildcards(filter.clone());
                }
            }
            Self::Fields(fields) if is_topic && fields.len() == 1 && fields[0].0 == "literal" => {
                *self = fields.remove(0).1;
            }
            Self::Fields(fields) if is_topic && fields.len() == 1 && fields[0].0 == "filter" => {
                *self = fields.remove(0).1.into_filter()?;
            }
            // A part of a topic is plain text.
            Self::Contains(_) if is_topic => {}
            _ => self
                .parts_mut()
                .into_iter()
                .try_for_each(|(name, part)| part.expect_filters(name.unwrap_or(field)))?,
        }
        Ok(())
    }

    fn into_filter(self) -> Result<Self, InputError> {
        let Self::Equals(value) = &self else {
            return Err(InputError::new(format!("`filter` takes one topic filter, not {self}")));
        };
        match value.as_bytes() {
            _ if value.is_unknown() => Ok(self),
            Some(text) if is_filter(&text) || !text.is_empty() && !text.iter().any(is_wildcard) => {
                Ok(Self::TopicFilter(text))
            }
            _ => Err(InputError::new(format!("{value} is not a topic filter"))
                .help("`+` and `#` each fill a whole level, and `#` comes last")),
        }
    }

    /// For a matcher of JSON.
    pub(super) fn expect_arrays(&mut self) {
        if let Self::Items(items) = self {
            *self = Self::Array(std::mem::take(items));
        }
        self.parts_mut().into_iter().for_each(|(_, part)| part.expect_arrays());
    }

    pub fn accepts(&self, seen: &Value) -> bool {
        self.check(seen).is_ok()
    }

    pub fn check(&self, seen: &Value) -> Result<(), Mismatch> {
        let differs =
            |seen: String| Mismatch { path: String::new(), expected: self.to_string(), seen, offset: None };
        let holds = match (self, seen) {
            (Self::Equals(Value::Bytes(wanted)), Value::Bytes(bytes))
                if wanted != bytes && wanted.len() > 64 =>
            {
                let offset = wanted.iter().zip(bytes).take_while(|(a, b)| a == b).count();
                let seen = format!("{} bytes, which differ from byte {offset}", bytes.len());
                return Err(Mismatch {
                    offset: Some(offset),
                    expected: format!("the {} bytes sent", wanted.len()),
                    ..differs(seen)
                });
            }
            (Self::TopicFilter(filter) | Self::Wildcards(filter), _) => match seen.as_text() {
                Some(name) => topic::matches(filter, name),
                None => Value::Bytes(filter.clone()).stands_for(seen),
            },
            (Self::Equals(wanted), _) if wanted.stands_for(seen) => true,
            (Self::Equals(wanted), _) if seen.is_from_json() && wanted.as_bytes() == seen.as_bytes() => {
                let text = seen.as_str().unwrap_or_default();
                let (string, literal) = (format!("the string {text:?}"), format!("{text} without quotes"));
                let (expected, seen) =
                    if seen.as_text().is_some() { (literal, string) } else { (string, literal) };
                return Err(Mismatch { expected, ..differs(seen) });
            }
            (Self::Items(wanted), _) | (Self::Array(wanted), Value::List(_))
                if wanted.len() == seen.items().len() =>
            {
                let mut pairs = wanted.iter().zip(seen.items()).enumerate();
                return pairs.try_for_each(|(at, (wanted, item))| {
                    wanted.check(item).map_err(|m| m.inside(&at.to_string()))
                });
            }
            (Self::Fields(fields), Value::Map(_)) => return check_fields(fields, |name| seen.member(name)),
            (Self::All(tests), _) => return tests.iter().try_for_each(|test| test.check(seen)),
            (Self::AnyOf(choices), _) => choices.iter().any(|choice| choice.accepts(seen)),
            (Self::Not(inner), _) => !inner.accepts(seen),
            (Self::Min(bound), _) => seen.as_number().is_some_and(|number| number >= *bound),
            (Self::Max(bound), _) => seen.as_number().is_some_and(|number| number <= *bound),
            (Self::Present(wanted), _) => *wanted != seen.is_null(),
            (Self::Length(inner), _) => {
                return inner.check(&seen.member("length")).map_err(|m| m.inside("length"));
            }
            (Self::Matches(regex), _) => seen.as_bytes().is_some_and(|bytes| regex.is_match(&bytes)),
            (Self::Contains(inner), _) => match (&**inner, seen.as_text()) {
                (Self::Equals(part), Some(text)) if let Some(part) = part.as_bytes() => {
                    part.is_empty() || text.windows(part.len()).any(|window| window == &part[..])
                }
                _ => !seen.is_from_json() && seen.items().iter().any(|item| inner.accepts(item)),
            },
            (Self::Json(fields), _) if let Some(bytes) = seen.as_text() => {
                let json = serde_json::from_slice(bytes)
                    .map_err(|error| differs(format!("{seen}, which is not JSON: {error}")))?;
                let json = Value::from_json(json);
                return check_fields(fields, |path| {
                    path.split('.').fold(json.clone(), |value, part| value.member(part))
                });
            }
            (Self::Jpeg, Value::Bytes(bytes)) => {
                return decode_jpeg(bytes).map_err(|why| differs(format!("{} bytes: {why}", bytes.len())));
            }
            _ => false,
        };
        if holds { Ok(()) } else { Err(differs(seen.to_string())) }
    }
}

pub(super) fn is_wildcard(byte: &u8) -> bool {
    matches!(byte, b'+' | b'#')
}

/// Whether it has wildcards, each where a filter may.
fn is_filter(text: &[u8]) -> bool {
    let mut levels = text.strip_suffix(b"/#").unwrap_or(text).split(|byte| *byte == b'/');
    text == b"#"
        || text.iter().any(is_wildcard) && levels.all(|level| level == b"+" || !level.iter().any(is_wildcard))
}

pub(super) fn check_fields(
    fields: &[(String, Matcher)],
    get: impl Fn(&str) -> Value,
) -> Result<(), Mismatch> {
    fields
        .iter()
        .try_for_each(|(name, matcher)| matcher.check(&get(name)).map_err(|mismatch| mismatch.inside(name)))
}

pub(super) fn regex(value: &Value) -> Result<Regex, InputError> {
    let text = value
        .as_bytes()
        .ok_or_else(|| InputError::new(format!("a regular expression is needed here, not {value}")))?;
    Regex::new(&String::from_utf8_lossy(&text)).map_err(|error| InputError::new(error.to_string()))
}

fn decode_jpeg(bytes: &[u8]) -> Result<(), String> {
    use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};
    // Cameras may pad the buffer with zeros.
    if !bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)].ends_with(&[0xff, 0xd9])
    {
        return Err("the JPEG end marker is missing".into());
    }
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(8192).set_max_height(8192);
    zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(bytes), options)
        .decode()
        .map(drop)
        .map_err(|error| error.to_string())
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Equals(value) => write!(f, "{value}"),
            Self::TopicFilter(filter) | Self::Wildcards(filter) => f.write_str(&quoted(filter)),
            Self::Items(items) | Self::Array(items) => write!(f, "[{}]", items.iter().format(", ")),
            Self::Fields(fields) => write!(f, "{{{}}}", show_fields(fields)),
            Self::All(tests) => write!(f, "{}", tests.iter().format(" and ")),
            Self::AnyOf(choices) => write!(f, "{}", choices.iter().format(" or ")),
            Self::Not(inner) => write!(f, "not {inner}"),
            Self::Min(bound) => write!(f, "at least {bound}"),
            Self::Max(bound) => write!(f, "at most {bound}"),
            Self::Present(wanted) => f.write_str(if *wanted { "present" } else { "absent" }),
            Self::Length(inner) => write!(f, "of length {inner}"),
            Self::Matches(regex) => write!(f, "matching /{regex}/"),
            Self::Contains(inner) => write!(f, "containing {inner}"),
            Self::Json(fields) => write!(f, "JSON with {{{}}}", show_fields(fields)),
            Self::Jpeg => f.write_str("a valid JPEG"),
        }
    }
}

pub(super) fn show_fields(fields: &[(String, Matcher)]) -> String {
    let show = |(name, matcher): &(String, Matcher)| match name.as_str() {
        "password" | "auth_data" => format!("{name}=…"),
        _ => format!("{name}={matcher}"),
    };
    fields.iter().map(show).join(" ")
}
