//! The rules for strings, topic names and topic filters.

use super::checks::Check::{self, *};
use super::judge::{Judge, Place};
use crate::wire::{Version, quoted};

/// `field` is the statement that asks this particular field to be a valid string.
pub fn string(judge: &mut Judge, name: &str, text: &[u8], field: &[Check]) {
    if text.is_empty() {
        return;
    }
    let seen = || format!("{name} {}", quoted(text));
    // Nearly every string is plain ASCII.
    if text.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        judge.held(&[Utf8, NoNull]);
        return judge.held(field);
    }
    let decoded = std::str::from_utf8(text);
    let of_any_string = field.iter().copied().filter(|&check| check != TopicNull);
    let checks: Vec<Check> = [Utf8].into_iter().chain(of_any_string).collect();
    judge.require(decoded.is_ok(), &checks, Place::Text(text), seen);
    judge.require(!text.contains(&0), &[&[NoNull], field].concat(), Place::Text(text), seen);
    let discouraged = decoded.is_ok_and(|text| text.chars().any(is_discouraged));
    judge.require(!discouraged, &[NoControls], Place::Text(text), seen);
}

fn is_discouraged(character: char) -> bool {
    let is_non_character =
        matches!(character, '\u{fdd0}'..='\u{fdef}') || character as u32 & 0xfffe == 0xfffe;
    character != '\0' && character.is_control() || is_non_character
}

pub fn has_wildcard(text: &[u8]) -> bool {
    text.iter().any(|byte| matches!(byte, b'+' | b'#'))
}

/// `wildcard` are the checks that a wildcard in it breaks.
pub fn topic_name(judge: &mut Judge, name: &str, topic: &[u8], field: Check, wildcard: &[Check]) {
    string(judge, name, topic, &[field, TopicNull]);
    if judge.require(!topic.is_empty(), &[NotEmpty], Place::Text(topic), || format!("an empty {name}")) {
        judge.require(!has_wildcard(topic), wildcard, Place::Text(topic), || {
            format!("{name} {}", quoted(topic))
        });
    }
}

/// What follows `$share/`, which is an ordinary filter's start before 5.0.
pub fn shared(filter: &[u8], version: Version) -> Option<&[u8]> {
    filter.strip_prefix(b"$share/").filter(|_| version == Version::V5)
}

pub fn filter(judge: &mut Judge, filter: &[u8], field: Check) {
    string(judge, "filter", filter, &[field, TopicNull]);
    let place = Place::Text(filter);
    let seen = || format!("filter {}", quoted(filter));
    judge.require(!filter.is_empty(), &[NotEmpty], place.clone(), seen);

    let mut pattern = filter;
    if let Some(rest) = shared(filter, judge.version) {
        let mut parts = rest.splitn(2, |&byte| byte == b'/');
        let name = parts.next().unwrap_or_default();
        pattern = parts.next().unwrap_or_default();
        if judge.require(!name.is_empty(), &[ShareName], place.clone(), seen) {
            judge.require(!has_wildcard(name) && !pattern.is_empty(), &[ShareForm], place.clone(), seen);
        }
    }
    let mut levels = pattern.split(|&byte| byte == b'/').peekable();
    while let Some(level) = levels.next() {
        if level.contains(&b'#') {
            judge.require(level == b"#" && levels.peek().is_none(), &[HashLast], place.clone(), seen);
        }
        if level.contains(&b'+') {
            judge.require(level == b"+", &[PlusAlone], place.clone(), seen);
        }
    }
}
