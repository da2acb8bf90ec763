//! Small pieces of wording that every part shares.

use std::borrow::Cow;

use itertools::Itertools;

/// Text from a subject or a file, with whatever could steer a terminal, reorder a line or break XML escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_to_show = |character: char| {
        character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(unsafe_to_show) {
        return text.into();
    }
    let mut shown = String::new();
    for character in text.chars() {
        if unsafe_to_show(character) {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown.into()
}

/// `1 case`, `2 cases`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub fn some_of(items: &[impl std::fmt::Display], shown: usize) -> String {
    let first = items.iter().take(shown).join(", ");
    if items.len() > shown { format!("{first} and {} more", items.len() - shown) } else { first }
}

pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    shell_words::join(words)
}

pub fn duration(milliseconds: u64) -> String {
    match milliseconds {
        0..1_000 => format!("{milliseconds} ms"),
        1_000..120_000 => format!("{:.1} s", milliseconds as f64 / 1e3),
        _ => format!("{} min {} s", milliseconds / 60_000, milliseconds / 1_000 % 60),
    }
}

pub fn moment(timestamp: jiff::Timestamp) -> String {
    timestamp.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// A key that sorts `flags=9` before `flags=10`.
pub fn natural_order(id: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(id.len() + 8);
    for run in id.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend([b'0', run.len() as u8]);
        }
        key.extend(run);
    }
    key
}

/// A name as one component of a path, whatever it holds.
pub fn file_name(name: &str) -> String {
    let flat = name.replace('/', "__");
    let safe =
        flat.replace(|character: char| !character.is_alphanumeric() && !"-_.".contains(character), "_");
    if safe.starts_with('.') || safe.is_empty() { format!("_{safe}") } else { safe }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_escaped_and_letters_are_not() {
        assert_eq!(printable("é\x1b[2J\r\n\u{202e}\u{9b}\u{ffff}"), r"é\u{1b}[2J\r\n\u{202e}\u{9b}\u{ffff}");
    }

    #[test]
    fn numbers_sort_by_value() {
        assert!(natural_order("a@5,flags=9") < natural_order("a@5,flags=10"));
    }

    #[test]
    fn a_file_name_stays_in_its_folder() {
        assert_eq!(file_name("../a\\b:c"), "_..__a_b_c");
    }
}
