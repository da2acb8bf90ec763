//! YAML to the syntax tree.

use std::sync::Arc;

use itertools::Itertools;

use super::action::Part;
use super::arguments::{choice, truth};
use super::keys;
use super::shared::{SharedFiles, used_at};
use super::source::StepSource;
use super::template::{Template, by_version};
use super::tree::{Assertion, Dimension, RowSet, Rows, Scenario, Step, StepBody};
use crate::error::{InputError, Location};
use crate::input::yaml::{self, Content, Entry, Node};
use crate::model::Mode;
use crate::spec::Role;
use crate::wire::{Value, Version};

pub(super) const FORMAT: u32 = 1;
pub(super) const SUBJECTS: [(&str, Role); 2] = [("broker", Role::Broker), ("device", Role::Device)];
pub(super) const MODES: [(&str, Mode); 2] = [("agent", Mode::Agent), ("release", Mode::Release)];
pub(super) const VERSIONS: [(&str, Version); 3] =
    [("3.1.1", Version::V311), ("5", Version::V5), ("5.0", Version::V5)];

const RESERVED_NAMES: [&str; 7] = ["ns", "mqtt", "level", "broker", "device", "rig", "share"];
/// With `$ns`, it fills the 23 characters that every broker must take as a client id.
const MAX_ACTOR_LENGTH: usize = 11;
/// More than one file can hold; shared steps multiply.
const MAX_STEPS: usize = 200_000;

/// `stem` begins the id of each scenario in the file.
pub fn parse_file(file: &str, stem: &str, text: &str) -> Result<Vec<Scenario>, InputError> {
    let (file, text): (Arc<str>, Arc<str>) = (file.into(), text.into());
    let documents = yaml::parse(&file, &text)?;
    if documents.is_empty() {
        return Err(InputError::new("the file holds no scenario").at(file, 0));
    }
    let shared = &mut SharedFiles::default();
    documents.iter().map(|document| scenario(document, stem, documents.len() > 1, &text, shared)).collect()
}

fn scenario(
    document: &Node,
    stem: &str,
    needs_name: bool,
    file_text: &Arc<str>,
    shared: &mut SharedFiles,
) -> Result<Scenario, InputError> {
    let entries = document.entries("a scenario")?;
    let find = |key: &str| {
        let node = entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
        node.filter(|node| !matches!(node.content, Content::Null))
    };
    if let Some(format) = find("format").filter(|format| format.text("`format`") != Ok(&FORMAT.to_string())) {
        return Err(format
            .error(format!("this release reads scenarios of format {FORMAT} only"))
            .help("use a later mqtt-hil"));
    }
    if let Some(entry) = entries.iter().find(|entry| !keys::has(keys::OF_SCENARIO, &entry.key)) {
        let error = InputError::unknown("scenario key", &entry.key, keys::names(keys::OF_SCENARIO));
        return Err(error.located(&entry.at));
    }
    let require = |key: &str| find(key).ok_or_else(|| document.error(format!("the scenario has no `{key}`")));
    let template = |key: &str| find(key).map(Template::compile).transpose();
    let flag = |key: &str| {
        find(key)
            .map(|node| truth(key, &Value::text(node.text(key)?)).map_err(|error| error.located(&node.at)))
            .transpose()
    };
    let name = find("name").map(scenario_name).transpose()?;
    let id = match &name {
        Some(name) => format!("{stem}/{name}"),
        None if needs_name => return Err(document.error("a file with several scenarios gives each a `name`")),
        None => stem.to_owned(),
    };
    let subject = choose(require("subject")?, "subject", &SUBJECTS)?;
    let misplaced = if subject == Role::Broker { ["mode", "tap"].as_slice() } else { &["reference"] };
    if let Some((key, node)) = misplaced.iter().find_map(|key| Some((key, find(key)?))) {
        return Err(node.error(format!("`{key}` means nothing when the subject is a {subject}")));
    }
    let tap = flag("tap")?.unwrap_or(false);
    let title = require("title")?;
    title.text("`title`")?;
    let tags = find("tags").map_or(&[][..], Node::items).iter();
    let (file_text, may_wait) = (file_text.clone(), mentions_time(document));
    let mut parser = StepParser { subject, tap, file_text, shared, count: 0, may_wait };
    Ok(Scenario {
        id,
        at: document.at.clone(),
        name,
        subject,
        versions: find("mqtt")
            .map_or(Ok(Version::ALL.to_vec()), |node| choose_each(node, "MQTT version", &VERSIONS))?,
        modes: find("mode").map_or(Ok(vec![Mode::Agent]), |node| choose_each(node, "mode", &MODES))?,
        tags: tags.map(|tag| tag.text("a tag").map(str::to_owned)).try_collect()?,
        disturbing: flag("disturbing")?.unwrap_or(false),
        tap,
        racy: flag("snapshot")? == Some(false),
        steps: parser.steps(require("steps")?)?,
        needs: template("needs")?,
        lacks: template("lacks")?,
        reference: template("reference")?,
        masks: template("masks")?,
        may_wait: parser.may_wait,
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
    choice(what, node.text(&format!("the {what}"))?, choices).map_err(|error| error.located(&node.at))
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

fn scenario_name(node: &Node) -> Result<String, InputError> {
    let text = node.text("`name`")?;
    match !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)) {
        true => Ok(text.to_owned()),
        false => Err(node.error("a scenario's name has only letters, digits, `-` and `_`")),
    }
}

fn matrix(node: &Node) -> Result<Vec<Dimension>, InputError> {
    let dimension = |entry: &Entry| {
        let sets = match by_version(&entry.value) {
            Some(choices) => choices.into_iter().map(|(version, node)| (Some(version), node)).collect(),
            None => vec![(None, &entry.value)],
        };
        let set =
            |(only_under, node)| rows(node).map(|rows| RowSet { at: node.at.clone(), only_under, rows });
        Ok(Dimension {
            sets: sets.into_iter().map(set).try_collect()?,
            name: new_name(&entry.key, &entry.at)?,
        })
    };
    node.entries("`matrix`")?.iter().map(dimension).collect()
}

fn rows(node: &Node) -> Result<Rows, InputError> {
    match &node.content {
        Content::Map(entries) => Template::compile_entries(entries).map(Rows::Named),
        Content::Text(text) if text.contains("..") => Template::compile(node).map(Rows::Range),
        _ => node.items().iter().map(Template::compile).try_collect().map(Rows::Listed),
    }
}

/// Numbers the steps as it goes.
struct StepParser<'a> {
    subject: Role,
    tap: bool,
    /// Of the file whose steps are being read.
    file_text: Arc<str>,
    shared: &'a mut SharedFiles,
    count: usize,
    may_wait: bool,
}

impl StepParser<'_> {
    fn steps(&mut self, node: &Node) -> Result<Vec<Step>, InputError> {
        match &node.content {
            Content::List(items) if !items.is_empty() => items.iter().map(|item| self.step(item)).collect(),
            Content::Map(entries) if entries.len() == 1 && entries[0].key == "file" => {
                self.shared_steps(&entries[0].value).map_err(|error| used_at(error, &node.at))
            }
            _ => Err(node
                .error("`steps` must be a list, with `- ` before each step")
                .help("for the steps of another file, write `steps: { file: PATH }`")),
        }
    }

    fn shared_steps(&mut self, path: &Node) -> Result<Vec<Step>, InputError> {
        let (list, text) = self.shared.open(path)?;
        self.may_wait |= mentions_time(&list);
        let own_text = std::mem::replace(&mut self.file_text, text);
        let steps = self.steps(&list);
        self.file_text = own_text;
        self.shared.close();
        steps
    }

    fn step(&mut self, node: &Node) -> Result<Step, InputError> {
        let entries = node
            .entries("a step")
            .map_err(|error| error.help("write `- ACTOR: VERB`, with a space after the colon"))?;
        let is_option = |entry: &&Entry| keys::has(keys::OPTIONS, &entry.key);
        let find = |key: &str| entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
        let mut mains =
            entries.iter().filter(|entry| !is_option(entry) && !keys::has(keys::CONTROLS, &entry.key));
        let main = mains.next().ok_or_else(|| {
            node.error("this step has options, but nobody acts").help("remove the `- ` before it")
        })?;
        if let Some(extra) = mains.next() {
            let known = keys::names(keys::OPTIONS).chain(keys::names(keys::CONTROLS));
            return Err(InputError::unknown("step option", &extra.key, known).located(&extra.at));
        }
        let order = self.count;
        self.count += 1;
        if self.count > MAX_STEPS {
            return Err(node.error(format!("a scenario has at most {MAX_STEPS} steps")));
        }
        let template = || Template::compile(&main.value);
        let body = match main.key.as_str() {
            "wait" => StepBody::Wait(template()?),
            "assert" => StepBody::Assert(assertions(&main.value)?),
            "let" => StepBody::Let(definitions(&main.value, "`let`")?),
            "steps" => StepBody::Group {
                each: find("for").map(loop_variable).transpose()?,
                steps: self.steps(&main.value)?,
            },
            "run" => StepBody::Run(template()?),
            "record" => StepBody::Record(Template::compile_entries(main.value.entries("`record`")?)?),
            "skip" => StepBody::Skip(template()?),
            actor => StepBody::Act { actor: actor.to_owned(), part: self.part(main)?, what: template()? },
        };
        let misplaced = match &body {
            StepBody::Group { .. } => entries.iter().find(is_option),
            StepBody::Act { .. } | StepBody::Assert(_) => entries.iter().find(|entry| entry.key == "for"),
            _ => entries.iter().find(|entry| is_option(entry) || entry.key == "for"),
        };
        if let Some(entry) = misplaced {
            return Err(InputError::new(format!("`{}` means nothing beside `{}`", entry.key, main.key))
                .located(&entry.at));
        }
        let last_line = if matches!(body, StepBody::Group { .. }) { main.at.line } else { main.last_line };
        Ok(Step {
            order,
            at: main.at.clone(),
            column: main.column,
            source: StepSource::new(self.file_text.clone(), main.at.line..=last_line),
            body,
            save: find("as").map(|name| new_name(name.text("`as`")?, &name.at)).transpose()?,
            when: find("when").map(Template::compile).transpose()?,
            options: Template::compile_entries(entries.iter().filter(is_option))?,
        })
    }

    fn part(&self, entry: &Entry) -> Result<Part, InputError> {
        let name = entry.key.as_str();
        let part = Part::of(name, self.subject);
        let error = if part == Part::Client && self.subject == Role::Device && !self.tap {
            let known = keys::names(keys::WITHOUT_ACTOR).chain(["device", "broker"]);
            let error = InputError::unknown("actor", name, known);
            let help =
                format!("{}; other clients need `tap: true`", error.help.as_deref().unwrap_or_default());
            error.help(help)
        } else if name.len() > MAX_ACTOR_LENGTH || !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            InputError::new(format!(
                "an actor's name has up to {MAX_ACTOR_LENGTH} letters and digits, unlike `{}`",
                name.escape_debug()
            ))
        } else {
            return Ok(part);
        };
        Err(error.located(&entry.at))
    }
}

fn new_name(name: &str, at: &Location) -> Result<String, InputError> {
    let well_formed = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match name {
        _ if !well_formed => {
            let rule = "a name starts with a small letter, and has only letters, digits and `_`";
            Err(InputError::new(format!("`{}` cannot be a name", name.escape_debug())).help(rule).located(at))
        }
        _ if RESERVED_NAMES.contains(&name) => {
            Err(InputError::new(format!("the name `{name}` is taken")).located(at))
        }
        _ => Ok(name.to_owned()),
    }
}

pub fn definitions(node: &Node, what: &str) -> Result<Vec<(String, Template)>, InputError> {
    node.entries(what)?
        .iter()
        .map(|entry| Ok((new_name(&entry.key, &entry.at)?, Template::compile(&entry.value)?)))
        .collect()
}

fn loop_variable(node: &Node) -> Result<(String, Template), InputError> {
    let [only] = definitions(node, "`for`")?
        .try_into()
        .map_err(|_| node.error("`for` takes one name and its values"))?;
    Ok(only)
}

pub fn assertions(node: &Node) -> Result<Vec<Assertion>, InputError> {
    let mut assertions = Vec::new();
    for item in node.items() {
        match &item.content {
            Content::Text(text) if text.starts_with('$') => {
                let value = Template::compile(item)?;
                assertions.push(Assertion { text: text.clone(), value, matcher: None });
            }
            _ => {
                let entries =
                    item.entries("`assert`").map_err(|error| error.help("an expression is written $(…)"))?;
                for entry in entries {
                    assertions.push(Assertion {
                        text: entry.key.clone(),
                        value: Template::expression(&entry.key, &entry.at)?,
                        matcher: Some(Template::compile(&entry.value)?),
                    });
                }
            }
        }
    }
    if assertions.is_empty() { Err(node.error("`assert` asserts nothing")) } else { Ok(assertions) }
}
