//! Lines of offset, bytes and perhaps text, as Wireshark, tcpdump, xxd, od and hexdump print them.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Block, Notation, excerpt, in_words, maybe_decimal, network, pattern};
use crate::error::InputError;

/// No tool prints more groups in a line; xxd stops at 256 bytes.
const MOST_GROUPS: usize = 256;

struct Line<'a> {
    offset: &'a str,
    has_colon: bool,
    rest: &'a str,
}

fn split(line: &str) -> Option<Line<'_>> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:0x)?([[:xdigit:]]{2,16})(:?)(\s.*)?$"));
    let found = LINE.captures(line)?;
    let rest = found.get(3).map_or("", |rest| rest.as_str());
    Some(Line { offset: found.get(1)?.as_str(), has_colon: !found[2].is_empty(), rest })
}

impl Line<'_> {
    /// Whether its first word is an offset, and not the first bytes. No packet begins with a zero digit.
    fn begins_dump(&self) -> bool {
        let Some(first) = self.rest.split_whitespace().next() else { return false };
        let is_set_apart = self.rest.starts_with("  ") && self.offset.ends_with('0') && first.len() == 2;
        match self.has_colon {
            true => !first.ends_with(':'),
            false => self.offset.len() > 3 && (self.offset.starts_with('0') || is_set_apart),
        }
    }
}

/// The dump that is being read: its first offset in each radix that has fitted so far, and its bytes.
struct Dump {
    starts: Vec<(u32, u64)>,
    bytes: Block,
    has_text: bool,
}

impl Dump {
    fn goes_on_at(&mut self, offset: &str) -> bool {
        let fits = |(radix, start): &(u32, u64)| {
            u64::from_str_radix(offset, *radix).ok() == start.checked_add(self.bytes.len() as u64)
        };
        let fitting = self.starts.iter().copied().filter(fits).collect_vec();
        !fitting.is_empty() && {
            self.starts = fitting;
            true
        }
    }
}

/// None if the text is no dump.
pub fn read(text: &str, notation: Notation) -> Option<Result<Vec<Block>, InputError>> {
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect_vec();
    let first = lines.iter().position(|line| split(line).is_some_and(|line| line.begins_dump()))?;
    // A later line of plain hex may begin with zeros too.
    let is_hex =
        |line: &&str| line.chars().all(|letter| letter.is_ascii_hexdigit() || letter.is_whitespace());
    (!lines[..first].iter().any(is_hex)).then(|| dumps(&lines, notation))
}

fn dumps(lines: &[&str], notation: Notation) -> Result<Vec<Block>, InputError> {
    let (mut dumps, mut remark) = (Vec::<Dump>::new(), None);
    let breaks_off = |line: &str| {
        InputError::new(format!("the dump breaks off at `{}`", excerpt(line)))
            .help("each line must go on where the last ended; give od and hexdump their -v")
    };
    let mut is_open = false;
    for &text in lines {
        let Some(line) = split(text) else {
            if text == "*" {
                return Err(breaks_off(text));
            }
            (remark, is_open) = (remark.or(Some(text)), false);
            continue;
        };
        if !(is_open && dumps.last_mut().is_some_and(|dump| dump.goes_on_at(line.offset))) {
            if !line.begins_dump() || !dumps.is_empty() && line.offset.contains(|digit| digit != '0') {
                return Err(breaks_off(text));
            }
            let start = |radix| Some((radix, u64::from_str_radix(line.offset, radix).ok()?));
            let starts = [16, 8, 10].into_iter().filter_map(start).collect();
            dumps.push(Dump { starts, bytes: Vec::new(), has_text: false });
            is_open = true;
        }
        if let Some(dump) = dumps.last_mut() {
            take_line(dump, &line, notation)?;
        }
    }
    // tcpdump and tshark head each frame with a line of their own. Among bare packets, one may be lost bytes.
    match remark.filter(|_| !dumps.iter().all(|dump| network::is_frame(&dump.bytes))) {
        Some(remark) => Err(InputError::new(format!("`{}` is not a line of the dump", excerpt(remark)))
            .help("give the lines with offsets alone")),
        None => Ok(dumps.into_iter().map(|dump| dump.bytes).collect()),
    }
}

fn take_line(dump: &mut Dump, line: &Line, notation: Notation) -> Result<(), InputError> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\S+"));
    let words = WORD.find_iter(line.rest).take(MOST_GROUPS + 1).collect_vec();
    let Some(width) = words.first().map(|word| word.len()) else { return Ok(()) };
    let group = |word: &regex::Match| match notation {
        Notation::Decimal => word.as_str().parse().ok().map(|byte: u8| vec![byte]),
        _ => hex::decode(word.as_str()).ok().filter(|_| word.len() <= width),
    };
    let groups = words.iter().take(MOST_GROUPS).map_while(group).collect_vec();
    let are_all_groups = groups.len() == words.len();
    // The text column may look like hex, but it is the one end of the line that shows the bytes before it.
    let before_text = (1..=groups.len()).rev().find(|&count| {
        let rest = &line.rest[words[count - 1].end()..];
        (!are_all_groups || dump.has_text || rest.starts_with("  ")) && shows(rest, &groups[..count].concat())
    });
    let is_unproven = width > 2 && notation == Notation::Untold && !line.has_colon && !dump.has_text;
    match before_text {
        Some(count) => {
            dump.has_text |= count < words.len();
            dump.bytes.extend(groups[..count].concat());
        }
        None if are_all_groups && is_unproven => return Err(in_words()),
        None if are_all_groups => dump.bytes.extend(groups.concat()),
        None if words.iter().all(|word| word.as_str().parse::<u16>().is_ok()) => {
            return Err(match notation {
                Notation::Untold if width < 4 && words.iter().any(|it| it.len() != 3) => maybe_decimal(),
                _ => InputError::new("the dump is not of single bytes in hex").help("use `od -Ax -tx1 -v`"),
            });
        }
        None => {
            let what =
                if groups.is_empty() { "is not bytes in hex" } else { "does not agree with its own text" };
            let error = InputError::new(format!("the dump's line `{}` {what}", excerpt(line.rest.trim())));
            return Err(error.help("dump single bytes in hex, with `xxd`, `hexdump -Cv` or `od -Ax -tx1 -v`"));
        }
    }
    Ok(())
}

/// Whether the text is these bytes as a dump shows them. Spaces do not count, since pasting loses and adds them.
fn shows(text: &str, bytes: &[u8]) -> bool {
    let text = text.trim();
    let framed = [('|', '|'), ('>', '<')].map(|(left, right)| text.strip_prefix(left)?.strip_suffix(right));
    framed.into_iter().flatten().chain([text]).cartesian_product([false, true]).any(|(text, space_is_dot)| {
        let letters = text.chars().filter(|letter| !letter.is_whitespace());
        let shown = bytes.iter().filter(|&&byte| space_is_dot || byte != b' ');
        letters.zip_longest(shown).all(|pair| {
            pair.both().is_some_and(|(letter, &byte)| match byte.is_ascii_graphic() {
                true => letter == char::from(byte),
                false => !letter.is_ascii_alphanumeric(),
            })
        })
    })
}
