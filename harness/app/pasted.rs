//! Bytes from text, in the forms in which people copy them.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::Regex;

use crate::error::InputError;
use crate::scenario::parse_hex;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern")
}

pub fn bytes(text: &str) -> Result<Bytes, InputError> {
    static PYTHON: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s)^(?:bytearray\()?b(?:'(.*)'|"(.*)")\)?$"#));
    static SHORT_BYTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b0[xX]([[:xdigit:]])\b"));

    let text = text.trim();
    if let Some(literal) = PYTHON.captures(text).and_then(|found| found.get(1).or(found.get(2))) {
        return unescape(literal.as_str());
    }
    if let Some(columns) = dump(text) {
        return columns;
    }
    let list = text.split_once('{').map_or(text, |(_declaration, list)| list);
    let bare =
        list.replace("\\\n", " ").replace("\\\r\n", " ").replace(['}', '[', ']', ';', '"', '\'', '-'], " ");
    parse_hex(&SHORT_BYTE.replace_all(&bare, "0x0$1"))
        .or_else(|error| if text.contains("\\x") { unescape(text) } else { Err(error) })
}

/// Text with `\x00` escapes, as Python and C print it.
fn unescape(text: &str) -> Result<Bytes, InputError> {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, taken) = match rest {
            [] => return Ok(bytes.into()),
            [b'\\', b'x', digits @ ..] => {
                (digits.get(..2).and_then(|pair| hex::decode(pair).ok()).map(|byte| byte[0]), 4)
            }
            [b'\\', b'n', ..] => (Some(b'\n'), 2),
            [b'\\', b'r', ..] => (Some(b'\r'), 2),
            [b'\\', b't', ..] => (Some(b'\t'), 2),
            [b'\\', quoted @ (b'\\' | b'\'' | b'"'), ..] => (Some(*quoted), 2),
            [b'\\', ..] => (None, 2),
            [plain, ..] => (Some(*plain), 1),
        };
        let escape = || String::from_utf8_lossy(&rest[..taken.min(rest.len())]).escape_debug().to_string();
        bytes.push(byte.ok_or_else(|| InputError::new(format!("`{}` is not a known escape", escape())))?);
        rest = &rest[taken..];
    }
}

/// Lines of offset, hex and text, as Wireshark, xxd, tcpdump and `hexdump -C` print them. None for anything else.
fn dump(text: &str) -> Option<Result<Bytes, InputError>> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        let grouped = r":\s+((?:[[:xdigit:]]{4} ){0,7}(?:[[:xdigit:]]{2}){1,2})(?:  |\s*$)";
        let single = r"(?::\s+|\s{2,})((?:[[:xdigit:]]{2} {1,2}){0,15}[[:xdigit:]]{2})(?:  |\s*$)";
        pattern(&format!(r"^\s*(?:0x)?([[:xdigit:]]{{3,7}}0)(?:{single}|{grouped})"))
    });
    let start = usize::from_str_radix(&LINE.captures(text.lines().next()?)?[1], 16).ok()?;
    let mut bytes = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let follows = |offset: &str| usize::from_str_radix(offset, 16) == Ok(start + bytes.len());
        match LINE.captures(line).filter(|found| follows(&found[1])) {
            Some(found) => bytes.extend(parse_hex(found.get(2).or(found.get(3))?.as_str()).ok()?),
            // hexdump ends with the length.
            None if follows(line) => {}
            None => {
                let error = InputError::new(format!("the dump breaks off at `{}`", line.escape_debug()));
                return Some(Err(
                    error.help("each line must go on where the last ended; give hexdump its -v")
                ));
            }
        }
    }
    Some(Ok(bytes.into()))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("30 07 00 03 61 2f 62 6f 6b")]
    #[case("30070003612F626F6B\r\n")]
    #[case("30:07:00:03:61:2f:62:6f:6b")]
    #[case("30-07-00-03-61-2F-62-6F-6B")]
    #[case("30\u{a0}07 00 03\n61 2f 62 6f 6b")]
    #[case("[0x30, 0x7, 0x0, 0x3, 0x61, 0x2f, 0x62, 0x6f, 0x6b]")]
    #[case("uint8_t packet[9] = {\n  0x30, 0x07, 0x00, 0x03, 0x61, 0x2f, 0x62, 0x6f, 0x6b,\n};")]
    #[case("\"\\x30\\x07\\x00\\x03\" \\\n\"\\x61\\x2f\\x62\\x6f\\x6b\"")]
    #[case(r"b'0\x07\x00\x03a/bok'")]
    #[case(r"bytearray(b'0\x07\x00\x03a/bok')")]
    #[case(r"0\x07\x00\x03a/bok")]
    #[case("0000   30 07 00 03 61 2f 62 6f 6b                        0...a/bok")]
    #[case("00000000: 3007 0003 612f 626f 6b                   0...a/bok")]
    #[case("\t0x0030:  3007 0003 612f 626f 6b                   0...a/bok")]
    #[case("00000000  30 07 00 03 61 2f 62 6f  6b                       |0...a/bok|\n00000009")]
    fn every_form_gives_the_same_bytes(#[case] text: &str) {
        assert_eq!(super::bytes(text).unwrap(), b"\x30\x07\x00\x03a/bok"[..]);
    }

    #[test]
    fn the_text_column_is_not_taken_for_hex() {
        let dump =
            "0000   61 62 20 63 64 20 65 66 20 61 62 20 63 64 20 65   ab cd ef ab cd e\n0010   61 62      ab";
        assert_eq!(super::bytes(dump).unwrap(), "ab cd ef ab cd eab");
    }

    #[rstest]
    #[case("30 7", "`7` is not hex")]
    #[case(r"b'\x3'", "not a known escape")]
    #[case("0000  30 07\n*\n0020  00", "breaks off at `*`")]
    fn a_mistake_is_named(#[case] text: &str, #[case] message: &str) {
        assert!(super::bytes(text).unwrap_err().message.contains(message));
    }
}
