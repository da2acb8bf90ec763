//! Values that are secret by the name before them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// What kind of text it is. The more a rule may hide in error, the fewer the places that it is used in.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// A packet of a scenario's, which a snapshot may hold.
    Packet,
    ObservedPacket,
    /// A sentence of ours, or a line to or from an agent.
    Message,
    Console,
    Scenario,
}

/// How the name of a secret ends.
const NAME: &str = "(?:password|passwd|passphrase|psk|secret|token|jwt|signature|(?:api|access|secret|private)[_-]?key\
    |auth_data|authentication_data)";
const IN_QUERY: &str = r"[[!-~]&&[^&#\x22'<>\\,}\]]]";

struct Rule {
    places: &'static [Place],
    /// The group that takes part is the secret.
    pattern: Regex,
}

fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?i-u){pattern}")).expect("a fixed pattern")
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    use Place::*;
    let rule = |places: &'static [Place], pattern: &str| Rule { places, pattern: regex(pattern) };
    let (all, not_snapshots) = (
        &[Packet, ObservedPacket, Message, Console, Scenario],
        &[ObservedPacket, Message, Console, Scenario],
    );
    // A quote that was cut short has no end.
    let quoted = r#"b?(?:"((?:\\.|[^"\\\n])+)|'((?:\\.|[^'\\\n])+))"#;
    let query_name = format!(r"(?:[\w.-]*(?:{NAME}|credential|authorization)|sig|key|auth|pass|pwd)");
    vec![
        rule(all, &format!(r"(?:[?&]|&amp;|\\u0026){query_name}=({IN_QUERY}+)")),
        rule(&[Message, Console, Scenario], &format!(r"[?&][\w.-]+=({IN_QUERY}{{24,}})")),
        rule(all, r"://[[!-~]&&[^/:@]]*:([[!-~]&&[^/]]+)@"),
        rule(
            &[Message, Console],
            &format!(r#"(?:{NAME}=|name="?key"? data=)("(?:\\.|[^"\\])*"|'[^']*'|[^ ]+)"#),
        ),
        rule(&[ObservedPacket, Scenario], &format!(r"{NAME}=({IN_QUERY}+)")),
        rule(not_snapshots, &format!(r#"{NAME}["']?[ \t]*[:=][ \t]*{quoted}"#)),
        // The same in a quote of ours, where it has gained backslashes.
        rule(not_snapshots, &format!(r#"{NAME}\\"[ \t]*:[ \t]*\\"((?:\\\\\\.|\\\\|\\[^"]|[^"\\\n])+)"#)),
        rule(not_snapshots, r"(?:bearer|authorization: *basic) +([\w.~+/=-]{8,})"),
        rule(&[Console], &format!(r#"{NAME}["']?[ \t]*(?::| =)[ \t]*([^\s"'{{\[]\S*)"#)),
        rule(
            &[Scenario],
            r#"\b(?:password|auth_data)["']?:[ \t]+([^\s"'{\[&*|>#,}](?:[^\n,}\]#]*[^\s,}\]#])?)"#,
        ),
    ]
});

pub fn find(text: &[u8], place: Place) -> impl Iterator<Item = Range<usize>> {
    let rules = RULES.iter().filter(move |rule| rule.places.contains(&place));
    let found = rules.flat_map(|rule| rule.pattern.captures_iter(text));
    let values = found.filter_map(|found| found.iter().skip(1).flatten().next());
    // In a scenario these say where the value comes from, or that there is none.
    let is_reference = |value: &[u8]| value.starts_with(b"$") || value == b"null" || value == b"~";
    values
        .filter(move |value| place != Place::Scenario || !is_reference(value.as_bytes()))
        .map(|it| it.range())
}

pub fn is_secret_name(name: &str) -> bool {
    static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| regex(&format!("{NAME}$")));
    SECRET_NAME.is_match(name.as_bytes())
}

/// An agent line's checksum would let a short secret be guessed.
pub fn drop_checksum(line: &mut String) {
    static CHECKSUM: LazyLock<Regex> = LazyLock::new(|| regex(r" \*[0-9a-f]{8}$"));
    if let Some(start) = CHECKSUM.find(line.as_bytes()).map(|found| found.start()) {
        line.truncate(start);
    }
}
