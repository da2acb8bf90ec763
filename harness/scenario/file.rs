//! A scenario's heading: everything in its YAML document but the steps.

use std::collections::HashSet;
use std::sync::Arc;

use super::options::truth;
use super::scope::Scope;
use super::step::{Step, StepReader, definitions, iterations, new_name};
use super::template::{Template, by_version};
use crate::error::{InputError, Location};
use crate::input::yaml::{self, Content, Node};
use crate::model::Mode;
use crate::spec::Role;
use crate::wire::{Value, Version};

const FORMAT: &str = "1";
#[rustfmt::skip]
pub const KEYS: [&str; 18] = [
    "title", "subject", "steps", "name", "mqtt", "tags", "matrix", "let", "when", "needs", "lacks", "disturbing",
    "reference", "mode", "tap", "snapshot", "masks", "format",
];

#[derive(Debug)]
pub struct Scenario {
    pub id: String,
    pub at: Location,
    pub subject: Role,
    pub versions: Vec<Version>,
    pub modes: Vec<Mode>,
    pub tags: Vec<String>,
    pub disturbing: bool,
    pub tap: bool,
    pub racy: bool,
    pub steps: Vec<Step>,
    pub needs: Option<Template>,
    pub lacks: Option<Template>,
    pub reference: Option<Template>,
    pub masks: Option<Template>,
    pub(super) may_wait: bool,
    pub(super) title: Template,
    pub(super) matrix: Vec<Dimension>,
    pub(super) definitions: Vec<(String, Template)>,
    pub(super) when: Option<Template>,
}

#[derive(Debug)]
pub(super) struct Dimension {
    pub name: String,
    pub rows: Vec<Row>,
}

#[derive(Debug)]
pub(super) struct Row {
    /// Its part of the case's id.
    pub label: String,
    pub value: Template,
    pub only_under: Option<Version>,
}

/// `stem` begins the id of each scenario in the file.
pub fn parse_file(file: &str, stem: &str, text: &str) -> Result<Vec<Scenario>, InputError> {
    let file: Arc<str> = file.into();
    let documents = yaml::parse(&file, text)?;
    if documents.is_empty() {
        return Err(InputError::new("the file holds no scenario").at(file, 0));
    }
    documents.iter().map(|document| scenario(document, stem, documents.len() > 1)).collect()
}

fn scenario(document: &Node, stem: &str, needs_name: bool) -> Result<Scenario, InputError> {
    let entries = document.entries("a scenario")?;
    let find = |key: &str| {
        let node = entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
        node.filter(|node| !matches!(node.content, Content::Null))
    };
    if let Some(format) = find("format").filter(|format| format.text("`format`") != Ok(FORMAT)) {
        return Err(format
            .error(format!("this release reads scenarios of format {FORMAT} only"))
            .help("use a later mqtt-hil"));
    }
    if let Some(entry) = entries.iter().find(|entry| !KEYS.contains(&entry.key.as_str())) {
        return Err(InputError::unknown("scenario key", &entry.key, KEYS).located(&entry.at));
    }
    let require = |key: &str| find(key).ok_or_else(|| document.error(format!("the scenario has no `{key}`")));
    let template = |key: &str| find(key).map(Template::compile).transpose();
    let flag = |key: &str| {
        find(key)
            .map(|node| truth(key, &Value::text(node.text(key)?)).map_err(|error| error.located(&node.at)))
            .transpose()
    };
    let id = match find("name") {
        Some(name) => format!("{stem}/{}", label(name.text("`name`")?, name)?),
        None if needs_name => return Err(document.error("a file with several scenarios gives each a `name`")),
        None => stem.to_owned(),
    };
    let subject =
        choose(require("subject")?, "subject", &[("broker", Role::Broker), ("device", Role::Device)])?;
    let misplaced = if subject == Role::Broker { ["mode", "tap"].as_slice() } else { &["reference"] };
    if let Some((key, node)) = misplaced.iter().find_map(|key| Some((key, find(key)?))) {
        return Err(node.error(format!("`{key}` means nothing when the subject is a {subject}")));
    }
    let tap = flag("tap")?.unwrap_or(false);
    let versions = [("3.1.1", Version::V311), ("5", Version::V5), ("5.0", Version::V5)];
    let title = require("title")?;
    title.text("`title`")?;
    Ok(Scenario {
        id,
        at: document.at.clone(),
        subject,
        versions: find("mqtt")
            .map_or(Ok(Version::ALL.to_vec()), |node| choose_each(node, "MQTT version", &versions))?,
        modes: find("mode").map_or(Ok(vec![Mode::Agent]), |node| {
            choose_each(node, "mode", &[("agent", Mode::Agent), ("release", Mode::Release)])
        })?,
        tags: find("tags")
            .map_or(&[][..], Node::items)
            .iter()
            .map(|tag| tag.text("a tag").map(str::to_owned))
            .collect::<Result<_, _>>()?,
        disturbing: flag("disturbing")?.unwrap_or(false),
        tap,
        racy: flag("snapshot")? == Some(false),
        steps: StepReader { subject, tap, count: 0 }.steps(require("steps")?)?,
        needs: template("needs")?,
        lacks: template("lacks")?,
        reference: template("reference")?,
        masks: template("masks")?,
        may_wait: mentions_time(document),
        title: Template::compile(title)?,
        matrix: find("matrix").map_or(Ok(Vec::new()), matrix)?,
        definitions: find("let").map_or(Ok(Vec::new()), |node| definitions(node, "`let`"))?,
        when: template("when")?,
    })
}

fn mentions_time(node: &Node) -> bool {
    const TIMED: [&str; 8] =
        ["wait", "within", "after", "silence", "open", "traffic", "no_connection", "for"];
    match &node.content {
        Content::Map(entries) => {
            entries.iter().any(|entry| TIMED.contains(&entry.key.as_str()) || mentions_time(&entry.value))
        }
        Content::List(items) => items.iter().any(mentions_time),
        _ => false,
    }
}

fn choose<T: Copy>(node: &Node, what: &str, choices: &[(&str, T)]) -> Result<T, InputError> {
    let text = node.text(&format!("the {what}"))?;
    let chosen = choices.iter().find(|(name, _)| *name == text).map(|(_, choice)| *choice);
    chosen.ok_or_else(|| {
        InputError::unknown(what, text, choices.iter().map(|(name, _)| *name)).located(&node.at)
    })
}

fn choose_each<T: Copy + PartialEq>(
    node: &Node,
    what: &str,
    choices: &[(&str, T)],
) -> Result<Vec<T>, InputError> {
    let mut chosen = Vec::new();
    for item in node.items() {
        let choice = choose(item, what, choices)?;
        chosen.extend((!chosen.contains(&choice)).then_some(choice));
    }
    if chosen.is_empty() { Err(node.error(format!("no {what} is given"))) } else { Ok(chosen) }
}

fn label<'a>(text: &'a str, node: &Node) -> Result<&'a str, InputError> {
    match !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)) {
        true => Ok(text),
        false => Err(node.error("a scenario's name has only letters, digits, `-` and `_`")),
    }
}

fn matrix(node: &Node) -> Result<Vec<Dimension>, InputError> {
    let dimension = |entry: &yaml::Entry| {
        let rows = match by_version(&entry.value) {
            Some(choices) => choices
                .into_iter()
                .map(|(version, node)| rows(node, Some(version)))
                .collect::<Result<Vec<_>, _>>()?,
            None => vec![rows(&entry.value, None)?],
        };
        Ok(Dimension { name: new_name(&entry.key, &entry.at)?, rows: rows.into_iter().flatten().collect() })
    };
    node.entries("`matrix`")?.iter().map(dimension).collect()
}

fn rows(node: &Node, only_under: Option<Version>) -> Result<Vec<Row>, InputError> {
    let row = |label: String, value| Row { label, value, only_under };
    let rows: Vec<Row> = match &node.content {
        Content::Map(entries) => {
            Template::compile_entries(entries)?.into_iter().map(|(name, value)| row(name, value)).collect()
        }
        Content::Text(text) if text.contains("..") => {
            let range =
                Template::compile(node)?.eval(&Scope::new(only_under.unwrap_or(Version::V5), None))?;
            let numbers = iterations(&range).map_err(|error| error.located(&node.at))?;
            numbers.into_iter().map(|number| row(number.to_string(), Template::Constant(number))).collect()
        }
        _ => {
            let item = |(index, item): (usize, &Node)| {
                let label = match &item.content {
                    Content::Text(text) if text.len() <= 40 => {
                        text.chars().flat_map(char::escape_debug).collect()
                    }
                    Content::Null => "null".to_owned(),
                    _ => format!("#{}", index + 1),
                };
                Ok(row(label, Template::compile(item)?))
            };
            node.items().iter().enumerate().map(item).collect::<Result<_, InputError>>()?
        }
    };
    let mut labels = HashSet::new();
    match rows.iter().find(|row| !labels.insert(&row.label)) {
        Some(repeated) => Err(node.error(format!("`{}` is in this dimension twice", repeated.label))),
        None if rows.is_empty() => Err(node.error("this dimension has no values")),
        None => Ok(rows),
    }
}
