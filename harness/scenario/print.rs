//! The syntax tree as tidy YAML, which parses to the same tree. Comments and anchors are not in the tree.

use std::fmt::{self, Write};

use itertools::Itertools;

use super::parse::{MODES, SUBJECTS};
use super::template::Template;
use super::tree::{Assertion, Dimension, Rows, Scenario, Step, StepBody};
use crate::model::Mode;
use crate::wire::{Notation, Value, Version};

/// A map or a list goes on one line if that is no longer than this.
const WIDTH: usize = 120;

/// The text of a file that holds these scenarios.
pub fn print_file(scenarios: &[Scenario]) -> String {
    scenarios.iter().join("---\n")
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        scenario(self).write_block(&mut text, 0, false);
        f.write_str(&text)
    }
}

enum Yaml {
    /// Quoted already, if it needs to be.
    Scalar(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
    /// A list or a map that is never put on one line.
    Block(Box<Yaml>),
}

fn scenario(scenario: &Scenario) -> Yaml {
    let flag = |set: bool, word: &str| set.then(|| text(word));
    let versions = scenario.versions.iter().map(|version| text(version.as_str()));
    let modes = scenario.modes.iter().map(|mode| name_of(mode, &MODES));
    let matrix = scenario.matrix.iter().map(|each| (each.name.clone(), dimension(each)));
    block(present([
        ("name", scenario.name.as_deref().map(text)),
        ("title", Some(template(&scenario.title))),
        ("subject", Some(name_of(&scenario.subject, &SUBJECTS))),
        ("mqtt", (scenario.versions != Version::ALL).then(|| one_or_more(versions))),
        ("mode", (scenario.modes != [Mode::Agent]).then(|| one_or_more(modes))),
        ("tap", flag(scenario.tap, "true")),
        ("tags", (!scenario.tags.is_empty()).then(|| one_or_more(scenario.tags.iter().map(|tag| text(tag))))),
        ("needs", scenario.needs.as_ref().map(template)),
        ("lacks", scenario.lacks.as_ref().map(template)),
        ("disturbing", flag(scenario.disturbing, "true")),
        ("reference", scenario.reference.as_ref().map(template)),
        ("snapshot", flag(scenario.racy, "false")),
        ("masks", scenario.masks.as_ref().map(template)),
        ("matrix", (!scenario.matrix.is_empty()).then(|| Yaml::Map(matrix.collect()))),
        ("let", (!scenario.definitions.is_empty()).then(|| entries(&scenario.definitions))),
        ("when", scenario.when.as_ref().map(template)),
        ("steps", Some(steps(&scenario.steps))),
    ]))
}

fn dimension(dimension: &Dimension) -> Yaml {
    let rows = |rows: &Rows| match rows {
        Rows::Listed(values) => Yaml::List(values.iter().map(template).collect()),
        Rows::Named(rows) => entries(rows),
        Rows::Range(range) => template(range),
    };
    match &dimension.sets[..] {
        [set] if set.only_under.is_none() => rows(&set.rows),
        sets => by_version(sets.iter().filter_map(|set| Some((set.only_under?, rows(&set.rows))))),
    }
}

fn steps(steps: &[Step]) -> Yaml {
    Yaml::Block(Box::new(Yaml::List(steps.iter().map(step).collect())))
}

fn step(step: &Step) -> Yaml {
    let (key, value) = match &step.body {
        StepBody::Act { actor, what, .. } => (actor.as_str(), template(what)),
        StepBody::Wait(period) => ("wait", template(period)),
        StepBody::Assert(list) => ("assert", assertions(list)),
        StepBody::Let(definitions) => ("let", entries(definitions)),
        StepBody::Group { steps: inner, .. } => ("steps", steps(inner)),
        StepBody::Run(command) => ("run", template(command)),
        StepBody::Record(figures) => ("record", entries(figures)),
        StepBody::Skip(reason) => ("skip", template(reason)),
    };
    let mut lines =
        present([("when", step.when.as_ref().map(template)), ("as", step.save.as_deref().map(text))]);
    lines.extend(step.options.iter().map(|(name, value)| (name.clone(), template(value))));
    match &step.body {
        // What governs a group is read before its steps.
        StepBody::Group { each, .. } => {
            lines.extend(each.iter().map(|each| ("for".to_owned(), entries(std::slice::from_ref(each)))));
            lines.push((key.to_owned(), value));
        }
        _ => lines.insert(0, (key.to_owned(), value)),
    }
    block(lines)
}

fn assertions(assertions: &[Assertion]) -> Yaml {
    let mut items = Vec::new();
    for Assertion { text: path, matcher, .. } in assertions {
        match (matcher.as_ref().map(template), items.last_mut()) {
            (None, _) => items.push(text(path)),
            (Some(matcher), Some(Yaml::Map(map))) if map.iter().all(|(other, _)| other != path) => {
                map.push((path.clone(), matcher));
            }
            (Some(matcher), _) => items.push(Yaml::Map(vec![(path.clone(), matcher)])),
        }
    }
    one_or_more(items)
}

fn template(value: &Template) -> Yaml {
    match value {
        Template::Constant(Value::Null) => Yaml::Scalar("null".into()),
        Template::Constant(constant) => match constant.as_str() {
            Some(written) if constant.notation() == Some(Notation::Quoted) => Yaml::Scalar(quoted(written)),
            Some(written) if !written.contains('$') => text(written),
            _ => template(&constant.clone().into()),
        },
        Template::Text(interpolation) => text(&interpolation.written),
        Template::List(items) => Yaml::List(items.iter().map(template).collect()),
        Template::Map(_, map) => entries(map),
        Template::ByVersion(choices) => {
            by_version(choices.iter().map(|(version, choice)| (*version, template(choice))))
        }
    }
}

fn by_version(choices: impl Iterator<Item = (Version, Yaml)>) -> Yaml {
    let mut map: Vec<(String, Yaml)> = Vec::new();
    for (version, choice) in choices {
        // Only `5` has a second spelling, so only it can come twice.
        let repeated = map.iter().any(|(key, _)| key == version.as_str());
        map.push((if repeated { "5.0" } else { version.as_str() }.to_owned(), choice));
    }
    Yaml::Map(map)
}

fn entries(entries: &[(String, Template)]) -> Yaml {
    Yaml::Map(entries.iter().map(|(key, value)| (key.clone(), template(value))).collect())
}

fn present<const N: usize>(entries: [(&str, Option<Yaml>); N]) -> Vec<(String, Yaml)> {
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

fn block(entries: Vec<(String, Yaml)>) -> Yaml {
    Yaml::Block(Box::new(Yaml::Map(entries)))
}

fn one_or_more(items: impl IntoIterator<Item = Yaml>) -> Yaml {
    items.into_iter().exactly_one().unwrap_or_else(|items| Yaml::List(items.collect()))
}

fn name_of<T: PartialEq>(value: &T, names: &[(&str, T)]) -> Yaml {
    text(names.iter().find(|(_, named)| named == value).map_or("", |(name, _)| name))
}

fn text(text: &str) -> Yaml {
    Yaml::Scalar(if can_be_plain(text) { text.to_owned() } else { quoted(text) })
}

/// Whether any YAML reader takes it for this text, inside `{ }` and `[ ]` too.
fn can_be_plain(text: &str) -> bool {
    let starts_well = match text.strip_prefix('-') {
        Some(rest) => rest.starts_with(|first: char| first.is_ascii_digit()),
        None => text.starts_with(|first: char| first.is_alphanumeric() || "$/_+(".contains(first)),
    };
    starts_well
        && text.chars().all(|letter| is_visible(letter) && !",[]{}:?".contains(letter))
        && !text.ends_with(' ')
        && !text.contains(" #")
        && !matches!(text, "null" | "Null" | "NULL")
}

fn is_visible(letter: char) -> bool {
    letter == ' ' || letter.is_ascii_graphic() || letter.is_alphanumeric()
}

fn quoted(text: &str) -> String {
    // Single quotes leave a regular expression or JSON as it is.
    if text.contains(['\\', '"']) && text.chars().all(is_visible) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let mut quoted = String::from('"');
    for letter in text.chars() {
        let _ = match letter {
            '"' | '\\' => write!(quoted, "\\{letter}"),
            '\n' => write!(quoted, "\\n"),
            _ if is_visible(letter) => write!(quoted, "{letter}"),
            '\0'..='\u{ffff}' => write!(quoted, "\\u{:04x}", u32::from(letter)),
            _ => write!(quoted, "\\U{:08x}", u32::from(letter)),
        };
    }
    quoted + "\""
}

impl Yaml {
    /// None if it holds a block.
    fn flow(&self) -> Option<String> {
        match self {
            Self::Scalar(text) => Some(text.clone()),
            Self::List(items) => {
                let items: Option<Vec<_>> = items.iter().map(Self::flow).collect();
                Some(format!("[{}]", items?.join(", ")))
            }
            Self::Map(entries) if entries.is_empty() => Some("{}".into()),
            Self::Map(entries) => {
                let entry =
                    |(key, value): &(String, Self)| Some(format!("{}: {}", text(key).flow()?, value.flow()?));
                let entries: Option<Vec<_>> = entries.iter().map(entry).collect();
                Some(format!("{{ {} }}", entries?.join(", ")))
            }
            Self::Block(_) => None,
        }
    }

    /// Its one line, if it fits after that many characters or cannot be broken.
    fn fitting(&self, taken: usize) -> Option<String> {
        let unbreakable = |line: &str| matches!(self, Self::Scalar(_)) || matches!(line, "[]" | "{}");
        self.flow().filter(|line| unbreakable(line) || taken + line.chars().count() <= WIDTH)
    }

    /// One entry or item a line. After a dash, the first line is indented already.
    fn write_block(&self, out: &mut String, indent: usize, after_dash: bool) {
        let begin = |out: &mut String, index: usize| {
            if index > 0 || !after_dash {
                out.extend(std::iter::repeat_n(' ', indent));
            }
        };
        match self {
            Self::Scalar(text) => out.extend([text, "\n"]),
            Self::Block(inner) => inner.write_block(out, indent, after_dash),
            Self::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    begin(out, index);
                    out.push_str("- ");
                    match item.fitting(indent + 2) {
                        Some(line) => out.extend([&line, "\n"]),
                        None => item.write_block(out, indent + 2, true),
                    }
                }
            }
            Self::Map(entries) => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    begin(out, index);
                    let key = text(key).flow().unwrap_or_default();
                    match value.fitting(indent + key.chars().count() + 2) {
                        Some(line) => out.extend([&key, ": ", &line, "\n"]),
                        None => {
                            out.extend([&key, ":\n"]);
                            value.write_block(out, indent + 2, false);
                        }
                    }
                }
            }
        }
    }
}
