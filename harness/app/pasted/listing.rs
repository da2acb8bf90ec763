//! Bytes as a program or a manual writes them: numbers and quoted text, in a row, a list or an array.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Block, Notation, excerpt, in_words, is_whole, maybe_decimal, pattern};
use crate::error::InputError;

enum Item<'a> {
    /// Digits with nothing to tell their radix.
    Bare(&'a str),
    /// The digits after `0x`.
    Hex(&'a str),
    Quoted(&'a str),
}

/// One array, or all of a text that has none.
#[derive(Default)]
struct List<'a> {
    items: Vec<Item<'a>>,
    has_commas: bool,
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let tokens = [
        r"(?s:/\*.*?\*/)|//.*|#.*|\\\r?\n|\s+",
        // What names the bytes, and the length that `xxd -i` adds.
        r"(?m:^)[ \t]*unsigned int \w+_len = \d+;",
        r"(?m:^)[ \t]*(?:[A-Za-z_][\w:<>]*(?:\[[\w; ]*\])?[ \t*&]*)+(?:=|\{)",
        r#""type":\s*"Buffer",\s*"data"|bytearray|bytes(?:\.fromhex)?|Buffer(?:\.from)?|Uint8Array(?:\(\d+\))?"#,
        r#"b?"(?<double>(?:\\.|[^"\\\n])*)"|b?'(?<single>(?:\\.|[^'\\\n])*)'"#,
        r"(?<ellipsis>\.\.\.|…)|(?:0[xX]|\\x)(?<hex>[[:xdigit:]]+)\b",
        r"(?<word>(?:\B-)?[^\s,;:\[\](){}<>'\x22-]+)|(?<mark>[,}])|[;:\[\](){<>-]|(?<word_too>.)",
    ];
    pattern(&tokens.join("|"))
});

pub fn read(text: &str, notation: Notation) -> Result<Vec<Block>, InputError> {
    static ESCAPES_ALONE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\\x[[:xdigit:]]{2}[\s,]*)+$"));
    static QUOTE_FIRST: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^[^\\]*["'][^\\]*\\x"#));
    static TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\[?(\d\d:\d\d:\d\d)\]? +\w\w[^:]"));
    if let Some(time) = TIME.captures(text).filter(|_| notation != Notation::Hex) {
        return Err(InputError::new(format!("`{}` may be the time of day", &time[1])).help("leave it out"));
    }
    if ESCAPES_ALONE.is_match(text) {
        return Ok(vec![unescape(&text.replace(|it: char| it == ',' || it.is_whitespace(), ""))?]);
    }
    if text.contains("\\x") && !QUOTE_FIRST.is_match(text) && !text.contains("/*") {
        // With no quotes, any word before or after the packet would be taken for a part of it.
        let bytes = unescape(text)?;
        let error = InputError::new("it is not clear where the packet begins and ends in this text");
        let help = "put it in quotes, as in b'0\\x07…'";
        return if is_whole(&bytes) { Ok(vec![bytes]) } else { Err(error.help(help)) };
    }
    let text = text.replace(['‘', '’'], "'").replace(['“', '”'], "\"");
    lists(&text)?.iter().map(|list| list.bytes(notation)).collect()
}

fn lists(text: &str) -> Result<Vec<List<'_>>, InputError> {
    let (mut lists, mut list) = (Vec::new(), List::default());
    for token in TOKEN.captures_iter(text) {
        let part = |name: &str| token.name(name).map(|found| found.as_str());
        if part("ellipsis").is_some() {
            return Err(InputError::new("the text was cut short at its `...`")
                .help("print all the bytes; in Node, with buffer.toString('hex')"));
        }
        list.items.extend(part("double").or(part("single")).map(Item::Quoted));
        list.items.extend(part("hex").map(Item::Hex));
        list.items.extend(part("word").or(part("word_too")).map(Item::Bare));
        match part("mark") {
            Some(",") => list.has_commas = true,
            Some(_) => lists.push(std::mem::take(&mut list)),
            None => {}
        }
    }
    Ok(lists.into_iter().chain([list]).filter(|list| !list.items.is_empty()).collect())
}

impl List<'_> {
    fn bytes(&self, notation: Notation) -> Result<Block, InputError> {
        let quoted =
            self.items.iter().map(|item| if let Item::Quoted(text) = item { Some(*text) } else { None });
        if let Some(texts) = quoted.collect::<Option<Vec<_>>>() {
            return self.strings(&texts, notation);
        }
        if notation != Notation::Untold {
            return self.numbers(notation == Notation::Decimal, true);
        }
        let bare =
            self.items.iter().filter_map(|it| if let Item::Bare(word) = it { Some(*word) } else { None });
        let bare = bare.collect_vec();
        let has_prefixes = self.items.iter().any(|item| matches!(item, Item::Hex(_)));
        // A single digit is the same either way, and beside `0x30` it is how C is written.
        let as_hex = self.numbers(false, has_prefixes);
        let fits = as_hex.as_ref().is_ok_and(|bytes| is_whole(bytes));
        if let Ok(as_decimal) = self.numbers(true, false) {
            let is_same = as_hex.as_ref().is_ok_and(|bytes| *bytes == as_decimal);
            let is_in_doubt = match self.has_commas {
                true => has_prefixes || !fits || is_whole(&as_decimal),
                false => !fits && is_whole(&as_decimal),
            };
            if is_in_doubt && !is_same {
                return Err(maybe_decimal());
            }
        }
        let bytes = as_hex?;
        if !fits {
            self.rule_out_other_readings(&bare, &bytes)?;
        }
        Ok(bytes)
    }

    /// For hex that makes no whole packets: it may be a broken packet, or a whole one in another notation.
    fn rule_out_other_readings(&self, bare: &[&str], bytes: &[u8]) -> Result<(), InputError> {
        let width = bare.first().map_or(0, |word| word.len() / 2);
        let is_even = bare.len() == self.items.len() && bare.iter().all(|word| word.len() == 2 * width);
        if is_even && width == 4 && bare.iter().all(|word| word.chars().all(|digit| "01".contains(digit))) {
            return Err(InputError::new("these numbers may be binary").help("if they are hex, add --hex"));
        }
        if is_even && [2, 4, 8].contains(&width) {
            let swapped = bytes.chunks(width).flat_map(|word| word.iter().rev().copied()).collect_vec();
            let padding = swapped.iter().rev().take(width - 1).take_while(|&&byte| byte == 0).count();
            if (0..=padding).any(|zeros| is_whole(&swapped[..swapped.len() - zeros])) {
                return Err(in_words());
            }
        }
        if let [Item::Bare(first) | Item::Hex(first), _, ..] = self.items[..]
            && (first == "00" || first.len() > 2 && !is_even)
            && is_whole(&bytes[first.len().div_ceil(2)..])
        {
            let error = InputError::new(format!("`{}` may be an offset or an address", excerpt(first)));
            return Err(error.help("leave it out; if it is part of the packet, add --hex"));
        }
        Ok(())
    }

    fn numbers(&self, decimal: bool, takes_one_digit: bool) -> Result<Block, InputError> {
        let mut bytes = Vec::new();
        for item in &self.items {
            bytes.extend(match *item {
                Item::Bare(word) if decimal => match word.parse::<i16>() {
                    Ok(number @ -128..=255) => vec![number as u8],
                    _ => {
                        return Err(InputError::new(format!("`{}` is not a byte in decimal", excerpt(word))));
                    }
                },
                Item::Hex(digits) if digits.len() > 2 && self.items.len() > 1 && self.has_commas => {
                    return Err(InputError::new(format!("`0x{}` is more than a byte", excerpt(digits))));
                }
                Item::Hex(digits) => hex_bytes(digits, true)?,
                Item::Bare(digits) => hex_bytes(digits, takes_one_digit)?,
                Item::Quoted(text) if hex::decode(text).is_ok() && !text.is_empty() => {
                    let error = InputError::new(format!("`'{}'` may be text or hex", excerpt(text)));
                    return Err(error.help("quote each character by itself, or leave the quotes out"));
                }
                Item::Quoted(text) => unescape(text)?,
            });
        }
        Ok(bytes)
    }

    /// Nearly every packet has a byte that needs an escape. Strings without one spell the bytes in some other way.
    fn strings(&self, texts: &[&str], notation: Notation) -> Result<Block, InputError> {
        let texts =
            texts.iter().map(|text| text.strip_suffix("\\n").filter(|it| !it.contains('\\')).unwrap_or(text));
        if texts.clone().any(|text| text.contains('\\')) {
            let whole = self
                .items
                .iter()
                .filter_map(|it| if let Item::Quoted(text) = it { Some(text) } else { None });
            return whole.map(|text| unescape(text)).flatten_ok().collect();
        }
        let inner = texts.format(if self.has_commas { ", " } else { " " }).to_string();
        if inner.contains(|letter: char| !letter.is_ascii_hexdigit() && !" ,:-xX".contains(letter)) {
            let error = InputError::new(format!("`{}` is plain text, and no packet", excerpt(&inner)));
            return Err(error.help("for base64, add --base64"));
        }
        lists(&inner)?.iter().map(|list| list.bytes(notation)).flatten_ok().collect()
    }
}

fn hex_bytes(digits: &str, takes_one_digit: bool) -> Result<Vec<u8>, InputError> {
    let padding = if digits.len() == 1 && takes_one_digit { "0" } else { "" };
    hex::decode(format!("{padding}{digits}")).map_err(|_| {
        InputError::new(format!("`{}` is not hex with two digits a byte", excerpt(digits)))
            .help("a character goes in quotes that the shell leaves alone; for other notations, add --decimal or --base64")
    })
}

/// Text with escapes, as Python, C and strace print it.
fn unescape(text: &str) -> Result<Vec<u8>, InputError> {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, taken) = match rest {
            [] => return Ok(bytes),
            [b'\\', b'x', digits @ ..] => {
                (digits.get(..2).and_then(|pair| hex::decode(pair).ok()).map(|byte| byte[0]), 4)
            }
            [b'\\', digits @ ..] if digits.first().is_some_and(|digit| (b'0'..b'8').contains(digit)) => {
                let octal = digits.iter().take(3).take_while(|digit| (b'0'..b'8').contains(digit));
                let number = octal.clone().fold(0, |number, digit| number * 8 + u32::from(digit - b'0'));
                (u8::try_from(number).ok(), 1 + octal.count())
            }
            [b'\\', quoted @ (b'\\' | b'\'' | b'"'), ..] => (Some(*quoted), 2),
            [b'\\', letter, ..] => (b"abtnvfr".iter().position(|it| it == letter).map(|at| 7 + at as u8), 2),
            [b'\\'] => (None, 1),
            [plain @ b' '..=b'~', ..] => (Some(*plain), 1),
            _ => {
                let error =
                    InputError::new("a line break or a character beyond ASCII leaves its bytes in doubt");
                return Err(error.help("print the bytes in hex"));
            }
        };
        let escape = || String::from_utf8_lossy(&rest[..taken.min(rest.len())]).escape_debug().to_string();
        bytes.push(byte.ok_or_else(|| InputError::new(format!("`{}` is not a known escape", escape())))?);
        rest = &rest[taken..];
    }
}
