//! Topic patterns, in which an id, a counter or a time has become a parameter: `image/{id}/{id2}`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

/// So many topics that differ in one level alone, by values that are no words, show that level to vary.
const CROWD: usize = 3;

/// A topic or a filter with parameters. Two are equal if their fixed text is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicPattern {
    levels: Vec<Level>,
}

/// The fixed text around a level's parameters: one piece more than there are parameters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Level(Vec<String>);

impl TopicPattern {
    /// By the look of this topic alone, so it is the same in every run.
    pub fn of(topic: &str) -> Self {
        Self { levels: topic.split('/').map(Level::of).collect() }
    }

    pub fn has_parameters(&self) -> bool {
        self.levels.iter().any(|level| !level.is_fixed())
    }

    /// The names that `Display` gives them: `id`, `id2` and so on.
    pub fn parameters(&self) -> Vec<String> {
        (0..self.levels.iter().map(|level| level.0.len() - 1).sum()).map(parameter_name).collect()
    }

    /// The narrowest filter that covers it.
    pub fn filter(&self) -> String {
        self.levels.iter().map(|level| if level.is_fixed() { level.0[0].as_str() } else { "+" }).join("/")
    }

    /// What each parameter stands for in that topic, if it fits.
    pub fn values<'a>(&self, topic: &'a str) -> Option<Vec<&'a str>> {
        let mut values = Vec::new();
        for pair in self.levels.iter().zip_longest(topic.split('/')) {
            let (level, text) = pair.both()?;
            values.extend(level.values(text)?);
        }
        Some(values)
    }
}

impl fmt::Display for TopicPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = (0..).map(parameter_name);
        let mut levels = self.levels.iter().map(|Level(pieces)| {
            let rest = pieces[1..].iter().zip(&mut names).map(|(piece, name)| format!("{{{name}}}{piece}"));
            format!("{}{}", pieces[0], rest.format(""))
        });
        f.pad(&levels.join("/"))
    }
}

fn parameter_name(index: usize) -> String {
    if index == 0 { "id".into() } else { format!("id{}", index + 1) }
}

impl Level {
    fn of(text: &str) -> Self {
        let mut pieces = Vec::new();
        let mut from = 0;
        for id in ids(text) {
            pieces.push(text[from..id.start].to_owned());
            from = id.end;
        }
        pieces.push(text[from..].to_owned());
        Self(pieces)
    }

    fn is_fixed(&self) -> bool {
        self.0.len() == 1
    }

    fn values<'a>(&self, text: &'a str) -> Option<Vec<&'a str>> {
        let [first, between @ .., last] = &self.0[..] else { return (self.0[0] == text).then(Vec::new) };
        let mut rest = text.strip_prefix(first.as_str())?.strip_suffix(last.as_str())?;
        let mut values = Vec::new();
        for piece in between {
            let (value, after) = rest.split_once(piece.as_str())?;
            values.push(value);
            rest = after;
        }
        values.push(rest);
        values.iter().all(|value| !value.is_empty()).then_some(values)
    }
}

/// Where a level holds ids. Those with only punctuation between them, as in a date, are one.
pub(super) fn ids(level: &str) -> Vec<Range<usize>> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        let uuid = "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";
        let mac = "(?:[[:xdigit:]]{2}[:-]){5}[[:xdigit:]]{2}";
        let time = "[0-9]{4}-?[0-9]{2}-?[0-9]{2}T[0-9][0-9:.+-]*Z?";
        // A version of an interface, as in `v2` or `spBv1.0`, is part of its name; so is an escape of a URL.
        let fixed = r"[A-Za-z]*[vV][0-9]{1,2}(?:\.[0-9]+)*(?-u:\b)|%[[:xdigit:]]{2}";
        Regex::new(&format!("(?<id>{uuid}|{mac}|{time})|(?<fixed>{fixed})|[[:alnum:]]+"))
            .expect("a valid pattern")
    });
    let found = PART.captures_iter(level).filter(|part| part.name("fixed").is_none()).filter_map(|part| {
        let word = part.get_match();
        let start = if part.name("id").is_some() { 0 } else { id_start(word.as_str())? };
        Some(word.start() + start..word.end())
    });
    let only_punctuation = |range: Range<usize>| level[range].chars().all(|c| "-_.:".contains(c));
    found
        .coalesce(|a, b| if only_punctuation(a.end..b.start) { Ok(a.start..b.end) } else { Err((a, b)) })
        .collect()
}

/// Where the id in a run of letters and digits begins. `bme280`, `i2c` and `adc1` are names.
fn id_start(word: &str) -> Option<usize> {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = &word[stem.len()..];
    let is_name = stem.bytes().all(|byte| byte.is_ascii_alphabetic());
    let changes =
        word.bytes().tuple_windows().filter(|(a, b)| a.is_ascii_digit() != b.is_ascii_digit()).count();
    let is_short_hex = word.len() >= 4 && !(is_name && number.len() < 2);
    if stem.is_empty()
        || is_hex(word) && (word.len() >= 6 || is_short_hex)
        || word.len() >= 10 && changes >= 4
    {
        return Some(0);
    }
    (is_name && (number.len() >= 5 || number.len() >= 2 && number.starts_with('0'))).then_some(stem.len())
}

/// The patterns of a set of topics. Seen together, topics show ids that none shows alone: `shot1`, `shot2`, `shot3`.
#[derive(Clone, Debug, Default)]
pub struct TopicPatterns {
    by_topic: BTreeMap<String, TopicPattern>,
}

impl TopicPatterns {
    /// The order of the topics, and their repetition, make no difference.
    pub fn infer(topics: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let topics: BTreeSet<String> = topics.into_iter().map(|topic| topic.as_ref().to_owned()).collect();
        let texts: Vec<Vec<&str>> = topics.iter().map(|topic| topic.split('/').collect()).collect();
        let mut patterns: Vec<TopicPattern> = topics.iter().map(|topic| TopicPattern::of(topic)).collect();
        // Deeper levels than these are left as they look, so that the work stays in proportion to the input.
        let depths = 0..texts.iter().map(Vec::len).max().unwrap_or(0).min(32);
        for depth in depths {
            let mut siblings: HashMap<(&[Level], &[Level]), Vec<usize>> = HashMap::new();
            for (at, pattern) in patterns.iter().enumerate().filter(|(_, it)| depth < it.levels.len()) {
                siblings
                    .entry((&pattern.levels[..depth], &pattern.levels[depth + 1..]))
                    .or_default()
                    .push(at);
            }
            let text = |at: usize| texts[at][depth];
            let mut widened = Vec::new();
            for group in siblings.values() {
                let wider = widen(&group.iter().map(|&at| (text(at), &patterns[at].levels[depth])).collect());
                widened.extend(group.iter().filter_map(|&at| Some((at, wider.get(text(at))?.clone()))));
            }
            widened.into_iter().for_each(|(at, level)| patterns[at].levels[depth] = level);
        }
        Self { by_topic: topics.into_iter().zip(patterns).collect() }
    }

    /// A topic that was not among those given is taken by its look.
    pub fn of(&self, topic: &str) -> TopicPattern {
        self.by_topic.get(topic).cloned().unwrap_or_else(|| TopicPattern::of(topic))
    }
}

/// Of the texts that one level has in topics that are otherwise alike: those that vary after all, and how.
fn widen<'a>(siblings: &BTreeMap<&'a str, &Level>) -> HashMap<&'a str, Level> {
    let mut wider = HashMap::new();
    // An id that by chance looks like a word, such as `beef` beside `3fa9`.
    let lengths: BTreeSet<(&Level, usize)> = siblings
        .iter()
        .filter(|(_, level)| level.0.len() == 2)
        .map(|(text, level)| (*level, text.len()))
        .collect();
    for (text, _) in siblings.iter().filter(|(_, level)| level.is_fixed()) {
        let is_hex = |values: Vec<&str>| values[0].bytes().all(|byte| byte.is_ascii_hexdigit());
        let fits = |(level, length): &&(&Level, usize)| {
            *length == text.len() && level.values(text).is_some_and(is_hex)
        };
        wider.extend(lengths.iter().find(fits).map(|(level, _)| (*text, (*level).clone())));
    }
    // A name with a counter.
    let counted = siblings.keys().filter_map(|text| {
        let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
        let stem = text[..end].trim_end_matches(|c: char| c.is_ascii_digit());
        let is_name = !stem.is_empty() && !stem.contains(|c: char| c.is_ascii_digit()) && stem != "v";
        is_name.then(|| (Level(vec![stem.into(), text[end..].into()]), *text))
    });
    for (level, texts) in counted.into_group_map().into_iter().filter(|(_, texts)| texts.len() >= CROWD) {
        let unsettled =
            texts.into_iter().filter(|text| siblings[text].is_fixed() && !wider.contains_key(text));
        wider.extend(unsettled.map(|text| (text, level.clone())).collect_vec());
    }
    // Random text of one length, such as base 62.
    let plain =
        siblings.keys().filter(|text| text.len() >= 5 && text.bytes().all(|it| it.is_ascii_alphanumeric()));
    for texts in plain.into_group_map_by(|text| text.len()).into_values() {
        let random = texts.iter().filter(|text| looks_random(text)).count();
        if random >= CROWD && 2 * random > texts.len() {
            wider.extend(texts.into_iter().map(|text| (*text, Level(vec![String::new(); 2]))));
        }
    }
    wider
}

/// It changes between digits, capitals and small letters more often than a name such as `wifiRssi` or `bme280` does.
fn looks_random(text: &str) -> bool {
    let rises = |(a, b): &(u8, u8)| {
        a.is_ascii_digit() != b.is_ascii_digit() || a.is_ascii_lowercase() && b.is_ascii_uppercase()
    };
    text.bytes().tuple_windows().filter(rises).count() >= 2.max(text.len() / 5)
}
