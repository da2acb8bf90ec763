//! The rules for strings, topic names and topic filters (1.5.4, 4.7 and 4.8.2 of MQTT 5.0).

use super::super::data::Data;

const MAX_FIELD: usize = 65_535;

pub fn fits_a_field(value: Data) -> bool {
    value.len() <= MAX_FIELD
}

/// A string that may be sent. Control characters and non-characters "should not" be, so they are not.
pub fn is_string(value: Data) -> bool {
    let non_character = |code: u32| (0xfdd0..=0xfdef).contains(&code) || code & 0xfffe == 0xfffe;
    fits_a_field(value) && value.all_chars(|c| !c.is_control() && !non_character(c.into()))
}

/// Whether a string is a topic name.
pub fn is_topic(value: Data) -> bool {
    !value.is_empty() && !has_wildcard(value)
}

pub fn has_wildcard(value: Data) -> bool {
    !value.all_chars(|c| c != '+' && c != '#')
}

/// Whether a string is a topic filter: each wildcard is a whole level, and `#` the last.
pub fn is_filter(value: Data) -> bool {
    let mut before = '/';
    !value.is_empty()
        && value.all_chars(|c| match (core::mem::replace(&mut before, c), c) {
            ('#', _) => false,
            ('+', _) => c == '/',
            (before, '+' | '#') => before == '/',
            _ => true,
        })
}

const SHARE: &[u8] = b"$share/";

pub fn is_shared(filter: Data) -> bool {
    filter.read(0, &mut [0; SHARE.len()]) == SHARE
}

/// Whether a filter that begins with `$share/` goes on with a name and then a filter.
pub fn has_share_name(filter: Data) -> bool {
    let mut name_end = 0;
    filter.all_chars(|c| {
        let in_name = name_end < SHARE.len() || !matches!(c, '/' | '+' | '#');
        name_end += if in_name { c.len_utf8() } else { 0 };
        in_name
    });
    name_end > SHARE.len() && name_end + 1 < filter.len() && filter.read(name_end, &mut [0]) == b"/"
}
