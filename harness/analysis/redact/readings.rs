//! What a text says once its escapes or its hex are read. Searching that finds a secret in whatever case, with whatever
//! separators, and whichever of its characters the writer chose to escape.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// No escape is longer: `\ud83d\ude00`.
const LONGEST_ESCAPE: usize = 12;

#[derive(Default)]
pub struct Reading {
    pub bytes: Vec<u8>,
    pub is_cut: bool,
    /// Where each byte was spelled.
    origins: Vec<Range<u32>>,
}

impl Reading {
    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start].start as usize..self.origins[range.end - 1].end as usize
    }

    fn push(&mut self, byte: u8, origin: Range<usize>) {
        self.bytes.push(byte);
        self.origins.push(origin.start as u32..origin.end as u32);
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern")
}

pub fn readings(text: &[u8], is_cut: bool) -> impl Iterator<Item = Reading> {
    static PERCENT: LazyLock<Regex> = LazyLock::new(|| regex("%[[:xdigit:]]{2}"));
    static BACKSLASH: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}";
        regex(&format!(
            r#"\\(?:{pair}|x[[:xdigit:]]{{2}}|u[[:xdigit:]]{{4}}|u\{{[[:xdigit:]]{{1,6}}\}}|[nrtbf0\\/"'])"#
        ))
    });
    let escaped = [(b'%', &PERCENT), (b'\\', &BACKSLASH)].into_iter();
    escaped
        .filter_map(move |(mark, escape)| unescaped(text, is_cut, mark, escape))
        .chain(hex_runs(text, is_cut))
}

/// None if there is nothing to unescape.
fn unescaped(text: &[u8], is_cut: bool, mark: u8, escape: &Regex) -> Option<Reading> {
    if !text.contains(&mark) {
        return None;
    }
    let (mut reading, mut done) = (Reading { is_cut, ..Reading::default() }, 0);
    for found in escape.find_iter(text) {
        // A cut may fall between the halves of a pair.
        let Some(meant) = meaning(found.as_bytes()) else { continue };
        (done..found.start()).for_each(|at| reading.push(text[at], at..at + 1));
        meant.into_iter().for_each(|byte| reading.push(byte, found.range()));
        done = found.end();
    }
    // Or it may fall inside an escape, which then says nothing.
    let tail = done.max(text.len().saturating_sub(LONGEST_ESCAPE))..text.len();
    let end = tail.into_iter().find(|&at| is_cut && text[at] == mark).unwrap_or(text.len());
    if done == 0 && end == text.len() {
        return None;
    }
    (done..end).for_each(|at| reading.push(text[at], at..at + 1));
    Some(reading)
}

fn meaning(escape: &[u8]) -> Option<Vec<u8>> {
    let character =
        |digits: &[u8]| char::from_u32(u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
    match escape {
        [b'%', digits @ ..] | [_, b'x', digits @ ..] => hex::decode(digits).ok(),
        [_, b'u', b'{', digits @ .., _] => Some(character(digits)?.to_string().into()),
        [_, b'0'] => Some(vec![0]),
        [_, b'\''] => Some(vec![b'\'']),
        _ => serde_json::from_slice::<String>(&[b"\"", escape, b"\""].concat()).ok().map(String::into_bytes),
    }
}

/// Each run of hex digits, from its first digit and from its second: a word before it may end in such a letter.
fn hex_runs(text: &[u8], is_cut: bool) -> impl Iterator<Item = Reading> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:(?:0[xX])?[[:xdigit:]][ ,:\-]{0,3}){6,}[xX]?"));
    RUN.find_iter(text).flat_map(move |run| {
        let is_prefix = |at: usize| matches!(text.get(at..at + 2), Some(b"0x" | b"0X"));
        let digits = run.range().filter(|&at| !is_prefix(at));
        let digits: Vec<_> =
            digits.filter_map(|at| Some((at, char::from(text[at]).to_digit(16)? as u8))).collect();
        [0, 1].map(|skipped| {
            let mut reading = Reading { is_cut: is_cut && run.end() == text.len(), ..Reading::default() };
            for [(start, high), (last, low)] in digits[skipped.min(digits.len())..].as_chunks().0 {
                reading.push(high << 4 | low, *start..last + 1);
            }
            reading
        })
    })
}
