//! A channel's address: a topic with `{parameters}`, or with MQTT's own wildcards.

use std::sync::LazyLock;

use itertools::{EitherOrBoth, Itertools};
use regex::Regex;

use crate::error::InputError;

pub static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([^{}]+)\}").expect("a valid pattern"));

/// What a parameter may stand for.
pub enum Span {
    /// Any text within one level.
    Level,
    OneOf(Vec<String>),
    /// The rest of the topic, as `#` does.
    Rest,
}

pub struct Address {
    pub text: String,
    levels: Vec<Level>,
    /// Any further levels may follow, or none.
    is_open: bool,
}

enum Level {
    Fixed(String),
    /// With the name of each group.
    Varying(Regex, Vec<String>),
}

impl Level {
    fn admits(&self, text: &str) -> bool {
        match self {
            Self::Fixed(fixed) => fixed == text,
            Self::Varying(pattern, _) => pattern.is_match(text),
        }
    }
}

impl Address {
    pub fn new(text: &str, span: impl Fn(&str) -> Span) -> Result<Self, InputError> {
        let refuse = |why: &str| InputError::new(format!("the address `{}` {why}", text.escape_debug()));
        let (mut levels, mut is_open) = (Vec::new(), false);
        for level in text.split('/') {
            let names = PARAMETER.captures_iter(level).map(|found| found[1].to_owned()).collect_vec();
            let fixed = PARAMETER.split(level).collect_vec();
            let takes_rest = names.iter().any(|name| matches!(span(name), Span::Rest));
            if is_open || takes_rest && fixed != ["", ""] {
                return Err(refuse("has a wildcard for several levels that is not its whole last level"));
            } else if fixed.iter().any(|piece| piece.contains(['{', '}'])) {
                return Err(refuse("has a brace without its partner"));
            } else if level == "#" || takes_rest {
                is_open = true;
            } else if names.is_empty() && level != "+" {
                levels.push(Level::Fixed(level.into()));
            } else {
                let groups = names.iter().map(|name| match span(name) {
                    Span::OneOf(values) => {
                        format!("({})", values.iter().map(|it| regex::escape(it)).format("|"))
                    }
                    _ => "(.+?)".into(),
                });
                let pieces = fixed.iter().map(|piece| regex::escape(piece)).interleave(groups).join("");
                let pattern = Regex::new(&format!("(?s)^{}$", if level == "+" { ".*" } else { &pieces }));
                levels.push(Level::Varying(pattern.map_err(|_| refuse("has too many values"))?, names));
            }
        }
        Ok(Self { text: text.into(), levels, is_open })
    }

    pub fn admits(&self, topic: &str) -> bool {
        self.levels.iter().zip_longest(topic.split('/')).all(|pair| match pair {
            EitherOrBoth::Both(level, text) => level.admits(text),
            EitherOrBoth::Left(_) => false,
            EitherOrBoth::Right(_) => self.is_open,
        })
    }

    /// What a parameter stands for in a topic that the address admits.
    pub fn value<'a>(&self, name: &str, topic: &'a str) -> Option<&'a str> {
        self.levels.iter().zip(topic.split('/')).find_map(|(level, text)| {
            let Level::Varying(pattern, names) = level else { return None };
            Some(pattern.captures(text)?.get(1 + names.iter().position(|it| it == name)?)?.as_str())
        })
    }

    /// Whether a subscription with that filter could receive a message of this address.
    pub fn overlaps(&self, filter: &str) -> bool {
        for pair in self.levels.iter().zip_longest(filter.split('/')) {
            match pair {
                EitherOrBoth::Both(_, "#") | EitherOrBoth::Right("#") => return true,
                EitherOrBoth::Both(level, text) if text == "+" || level.admits(text) => {}
                EitherOrBoth::Right(_) => return self.is_open,
                _ => return false,
            }
        }
        true
    }

    /// Whether the filter asks for this address and nothing else.
    pub fn is_asked_for_by(&self, filter: &str) -> bool {
        let mut pairs = self.levels.iter().zip(filter.split('/'));
        self.overlaps(filter)
            && (self.is_open || !filter.ends_with('#'))
            && pairs.all(|(level, text)| text != "#" && (text != "+" || matches!(level, Level::Varying(..))))
    }

    /// Of two addresses that admit a topic, the one with more fixed text is meant.
    pub fn exactness(&self) -> (usize, bool) {
        (
            PARAMETER.split(&self.text).map(|piece| piece.replace(['+', '#', '/'], "").len()).sum(),
            !self.is_open,
        )
    }
}
