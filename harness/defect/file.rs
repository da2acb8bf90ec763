//! Defect files, built in or on disk, to validated defects.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use itertools::Itertools;

use super::history::NAMES;
use super::rule::DefectRule;
use crate::error::{InputError, Location};
use crate::input::read_text;
use crate::input::yaml::{self, Content, Entry, Node};
use crate::link::websocket::Quirks;
use crate::scenario::{Scope, Template, add_rules, by_version, definitions, embedded_files, files_under};
use crate::spec::{Role, Rule};
use crate::wire::{Value, Version};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios/defects");

/// A defect that breaks more than this is too blunt to say anything about each.
const MAX_FAILS: usize = 5;

const KEYS: [&str; 8] =
    ["fails", "mqtt", "rules", "tolerates", "websocket", "per_connection", "per_client", "per_case"];

/// A defect under one version.
#[derive(Debug)]
pub struct Defect {
    pub name: String,
    pub at: Location,
    pub role: Role,
    pub version: Version,
    pub fails: Vec<Rule>,
    pub(super) alteration: Arc<Alteration>,
}

/// What a defect or a variant does on the link.
#[derive(Debug)]
pub(super) struct Alteration {
    pub role: Role,
    pub version: Version,
    pub tolerates: Vec<Rule>,
    pub websocket: Option<Quirks>,
    pub memory: Vec<Variable>,
    pub rules: Vec<DefectRule>,
    /// Its rules pass over a packet that would come out mended if it were changed.
    pub spares_malformed: bool,
}

impl Alteration {
    pub fn read(keys: &Keys, role: Role, version: Version) -> Result<Self, InputError> {
        let memory = memory(keys, version)?;
        let rules = keys.find("rules").map_or(&[][..], Node::items).iter();
        Ok(Self {
            role,
            version,
            tolerates: keys.cited("tolerates", version, role)?,
            websocket: keys.find("websocket").map(quirks).transpose()?,
            rules: rules.map(|rule| DefectRule::parse(rule, role, version, &memory)).try_collect()?,
            memory,
            spares_malformed: false,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.tolerates.is_empty() && self.websocket.is_none()
    }
}

#[derive(Debug)]
pub(super) struct Variable {
    pub name: String,
    pub reach: Reach,
    pub first: Value,
}

/// Which connections share a variable.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reach {
    Connection,
    Client,
    Case,
}

/// With no paths, the built-in defects.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Defect>, InputError> {
    let defects = read_all(paths, &BUILT_IN, "defect", parse)?;
    refuse_namesakes("defect", defects.iter().map(|it| ((&*it.name, it.role, it.version), &it.at)))?;
    Ok(defects)
}

pub(super) fn parse(file: &str, text: &str) -> Result<Vec<Defect>, InputError> {
    let in_each_version = |entry: &Entry, role| {
        let each = versions(entry, "defect", &KEYS)?.into_iter();
        let defects: Vec<_> =
            each.filter_map(|version| defect(entry, role, version).transpose()).try_collect()?;
        if defects.is_empty() { Err(InputError::new("the defect `fails` nothing")) } else { Ok(defects) }
    };
    entries_of(file, text, "defect", in_each_version)
}

/// All that is in the files under `paths` or, with none, in `built_in`. `what` is `defect` or `variant`.
pub(super) fn read_all<T>(
    paths: &[PathBuf],
    built_in: &'static Dir,
    what: &str,
    parse: fn(&str, &str) -> Result<Vec<T>, InputError>,
) -> Result<Vec<T>, InputError> {
    let mut all = Vec::new();
    if paths.is_empty() {
        for file in embedded_files(built_in) {
            let name = format!("scenarios/{what}s/{}", file.path().display());
            all.extend(parse(&name, file.contents_utf8().unwrap_or_default())?);
        }
    }
    for root in paths {
        for (path, _) in files_under(root)? {
            all.extend(parse(&path.display().to_string(), &read_text(&path)?)?);
        }
    }
    Ok(all)
}

pub(super) fn refuse_namesakes<'a>(
    what: &str,
    all: impl Iterator<Item = ((&'a str, Role, Version), &'a Location)>,
) -> Result<(), InputError> {
    let mut seen = HashMap::new();
    for (key, at) in all {
        if let Some(other) = seen.insert(key, at) {
            return Err(
                InputError::new(format!("the {what} at {other} is also called `{}`", key.0)).located(at)
            );
        }
    }
    Ok(())
}

/// What `read` makes of each named entry of a file.
pub(super) fn entries_of<T>(
    file: &str,
    text: &str,
    what: &str,
    read: impl Fn(&Entry, Role) -> Result<Vec<T>, InputError>,
) -> Result<Vec<T>, InputError> {
    let (mut all, list) = (Vec::new(), format!("{what}s"));
    for document in yaml::parse(&file.into(), text)? {
        let keys = Keys::of(&document, &format!("{what} file"), &["subject", &list])?;
        let require =
            |key: &str| keys.find(key).ok_or_else(|| document.error(format!("the file has no `{key}`")));
        let subject = require("subject")?;
        let name = subject.text("`subject`")?;
        let role = [Role::Broker, Role::Device]
            .into_iter()
            .find(|role| role.to_string() == name)
            .ok_or_else(|| InputError::unknown("subject", name, ["broker", "device"]).located(&subject.at))?;
        for entry in require(&list)?.entries(&format!("`{list}`"))? {
            all.extend(read(entry, role).map_err(|error| error.located(&entry.at))?);
        }
    }
    match all.is_empty() {
        true => Err(InputError::new(format!("the file holds no {what}")).at(file, 0)),
        false => Ok(all),
    }
}

/// The entries of a map, all with known keys.
pub(super) struct Keys<'a>(pub &'a [Entry]);

impl<'a> Keys<'a> {
    pub fn of(node: &'a Node, what: &str, known: &[&str]) -> Result<Self, InputError> {
        let entries = node.entries(&format!("a {what}"))?;
        match entries.iter().find(|entry| !known.contains(&entry.key.as_str())) {
            Some(entry) => {
                Err(InputError::unknown(&format!("{what} key"), &entry.key, known.iter().copied())
                    .located(&entry.at))
            }
            None => Ok(Self(entries)),
        }
    }

    pub fn find(&self, key: &str) -> Option<&'a Node> {
        self.0.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    /// The rules of the standard under `key`.
    pub fn cited(&self, key: &str, version: Version, role: Role) -> Result<Vec<Rule>, InputError> {
        let mut rules = Vec::new();
        if let Some(node) = self.find(key) {
            let value = Template::compile(node)?.eval(&Scope::new(version, None))?;
            add_rules(&mut rules, &value, version, role).map_err(|error| error.located(&node.at))?;
        }
        Ok(rules.into_iter().unique().collect())
    }
}

/// Those that a well-named entry is for.
pub(super) fn versions(entry: &Entry, what: &str, keys: &[&str]) -> Result<Vec<Version>, InputError> {
    if entry.key.is_empty()
        || !entry.key.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
    {
        return Err(InputError::new(format!("a {what}'s name has only letters, digits, `-`, `_` and `.`")));
    }
    let version = |node: &Node| node.text("`mqtt`")?.parse().map_err(|why: String| node.error(why));
    let versions: Vec<Version> = match Keys::of(&entry.value, what, keys)?.find("mqtt") {
        Some(node) => node.items().iter().map(version).try_collect()?,
        None => Version::ALL.to_vec(),
    };
    Ok(versions.into_iter().unique().collect())
}

/// None if it fails nothing in this version.
fn defect(entry: &Entry, role: Role, version: Version) -> Result<Option<Defect>, InputError> {
    let Some(node) = under(&entry.value, version) else { return Ok(None) };
    let keys = Keys::of(&node, "defect", &KEYS)?;
    let tolerates = keys.cited("tolerates", version, role)?;
    let declared = Keys(entry.value.entries("a defect")?).find("fails").is_some();
    let fails = if declared { keys.cited("fails", version, role)? } else { tolerates };
    if fails.is_empty() {
        return Ok(None);
    } else if fails.len() > MAX_FAILS {
        return Err(InputError::new(format!("a defect fails at most {MAX_FAILS} rules")).help("split it up"));
    }
    let alteration = Arc::new(Alteration::read(&keys, role, version)?);
    if alteration.is_empty() {
        return Err(InputError::new(format!(
            "the defect has no `rules` for MQTT {version}, and `tolerates` nothing"
        )));
    }
    Ok(Some(Defect { name: entry.key.clone(), at: entry.at.clone(), role, version, fails, alteration }))
}

fn quirks(node: &Node) -> Result<Quirks, InputError> {
    const QUIRKS: [&str; 3] = ["wrong_subprotocol", "accepts_text", "needs_aligned_frames"];
    let name = node.text("`websocket`")?;
    let [wrong_subprotocol, accepts_text, needs_aligned_frames] = QUIRKS.map(|known| known == name);
    match QUIRKS.contains(&name) {
        true => Ok(Quirks { wrong_subprotocol, accepts_text, needs_aligned_frames, ..Quirks::default() }),
        false => Err(InputError::unknown("WebSocket fault", name, QUIRKS).located(&node.at)),
    }
}

fn memory(keys: &Keys, version: Version) -> Result<Vec<Variable>, InputError> {
    let mut memory: Vec<Variable> = Vec::new();
    for (key, reach) in
        [("per_connection", Reach::Connection), ("per_client", Reach::Client), ("per_case", Reach::Case)]
    {
        let Some(node) = keys.find(key) else { continue };
        for (name, first) in definitions(node, &format!("`{key}`"))? {
            if NAMES.contains(&name.as_str()) || memory.iter().any(|variable| variable.name == name) {
                return Err(node.error(format!("the name `{name}` is taken")));
            }
            memory.push(Variable { name, reach, first: first.eval(&Scope::new(version, None))? });
        }
    }
    Ok(memory)
}

/// The node with each map by version replaced by its entry for `version`. None if it has none.
pub(super) fn under(node: &Node, version: Version) -> Option<Node> {
    if let Some(choices) = by_version(node) {
        return under(choices.iter().find(|(of, _)| *of == version)?.1, version);
    }
    let entry = |entry: &Entry| {
        let value = under(&entry.value, version)?;
        Some(Entry { key: entry.key.clone(), at: entry.at.clone(), value, ..*entry })
    };
    let content = match &node.content {
        Content::List(items) => Content::List(items.iter().filter_map(|item| under(item, version)).collect()),
        Content::Map(entries) => Content::Map(entries.iter().filter_map(entry).collect()),
        scalar => scalar.clone(),
    };
    Some(Node { at: node.at.clone(), content, ..*node })
}
