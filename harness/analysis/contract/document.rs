//! A contract's files, and the `$ref`s between them. Nothing is fetched from a network.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::error::InputError;
use crate::input::read_text;
use crate::input::yaml::{self, Content, Entry, Node};

const MOST_FILES: usize = 256;
const LONGEST_CHAIN: usize = 32;

/// A file that cannot be read is a mistake only once something that is judged refers to it.
pub struct Files {
    by_path: HashMap<PathBuf, Result<Node, InputError>>,
}

impl Files {
    /// Reads the file, and all that it refers to.
    pub fn open(first: &Path) -> Result<Self, InputError> {
        let (mut by_path, mut waiting) = (HashMap::new(), vec![first.to_owned()]);
        while let Some(path) = waiting.pop() {
            if by_path.contains_key(&identity(&path)) {
                continue;
            } else if by_path.len() == MOST_FILES {
                let error = InputError::new(format!("it refers to more than {MOST_FILES} files"));
                return Err(error.at(first.display().to_string(), 0));
            }
            let root = read(&path);
            root.iter().for_each(|root| referred_files(root, &mut waiting));
            by_path.insert(identity(&path), root);
        }
        Ok(Self { by_path })
    }

    pub fn root(&self, path: &Path) -> Result<&Node, InputError> {
        let unread = || InputError::new(format!("cannot read {}", path.display()));
        self.by_path.get(&identity(path)).ok_or_else(unread)?.as_ref().map_err(Clone::clone)
    }

    /// The node itself, or what its `$ref` leads to in the end.
    pub fn resolve<'a>(&'a self, mut node: &'a Node) -> Result<&'a Node, InputError> {
        for _ in 0..LONGEST_CHAIN {
            match member(node, "$ref") {
                Some(reference) => node = self.follow(reference, 0)?,
                None => return Ok(node),
            }
        }
        Err(node.error("this `$ref` leads in a circle"))
    }

    /// What the value of one `$ref` points at.
    pub fn target<'a>(&'a self, reference: &Node) -> Result<&'a Node, InputError> {
        self.follow(reference, 0)
    }

    fn follow<'a>(&'a self, reference: &Node, depth: usize) -> Result<&'a Node, InputError> {
        let (file, pointer) = split(reference)?;
        let mut node = self.root(&file).map_err(|error| match &error.location {
            Some(at) if at.line == 0 => reference.error(error.to_string()),
            _ => error,
        })?;
        for token in pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~")) {
            // The way may lead through a further reference.
            for _ in 0..LONGEST_CHAIN {
                let Some(inner) = member(node, "$ref").filter(|_| child(node, &token).is_none()) else {
                    break;
                };
                if depth == 2 {
                    return Err(reference.error("this `$ref` leads through too many others"));
                }
                node = self.follow(inner, depth + 1)?;
            }
            node = child(node, &token).ok_or_else(|| {
                let keys = entries(node).iter().map(|entry| entry.key.as_str());
                let message = format!("the `$ref` leads nowhere: there is no `{}`", token.escape_debug());
                InputError { message, ..InputError::unknown("key", &token, keys) }.located(&reference.at)
            })?;
        }
        Ok(node)
    }

    /// A map's member, with its `$ref` followed.
    pub fn get<'a>(&'a self, node: &'a Node, key: &str) -> Result<Option<&'a Node>, InputError> {
        member(node, key).map(|value| self.resolve(value)).transpose()
    }

    /// The names and values of the map under a key, with their `$ref`s followed.
    pub fn named<'a>(&'a self, node: &'a Node, key: &str) -> Result<Vec<(&'a str, &'a Node)>, InputError> {
        let Some(map) = self.get(node, key)? else { return Ok(Vec::new()) };
        let entries = map.entries(&format!("`{key}`"))?.iter();
        entries.map(|entry| Ok((entry.key.as_str(), self.resolve(&entry.value)?))).collect()
    }

    /// The items of the list under a key, with their `$ref`s followed.
    pub fn listed<'a>(&'a self, node: &'a Node, key: &str) -> Result<Vec<&'a Node>, InputError> {
        member(node, key).map_or(&[][..], Node::items).iter().map(|item| self.resolve(item)).collect()
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn read(path: &Path) -> Result<Node, InputError> {
    let name = path.display().to_string().into();
    let mut documents = yaml::parse(&name, &read_text(path)?)?;
    match documents.len() {
        0 => Err(InputError::new("the file is empty").at(name, 0)),
        1 => Ok(documents.remove(0)),
        _ => Err(documents[1].error("a second document begins here, and a contract is one")),
    }
}

fn referred_files(node: &Node, found: &mut Vec<PathBuf>) {
    found.extend(member(node, "$ref").and_then(|reference| split(reference).ok()).map(|(file, _)| file));
    match &node.content {
        Content::List(items) => items.iter().for_each(|item| referred_files(item, found)),
        _ => entries(node).iter().for_each(|entry| referred_files(&entry.value, found)),
    }
}

/// The file and the JSON pointer.
fn split(reference: &Node) -> Result<(PathBuf, String), InputError> {
    let text = reference.text("`$ref`")?;
    let (file, pointer) = text.split_once('#').unwrap_or((text, ""));
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    if url::Url::parse(file).is_ok() || file.starts_with("//") {
        let error = reference.error(format!("a `$ref` to a URL is not supported: {}", text.escape_debug()));
        return Err(error.help("nothing is fetched; save that file beside the contract, and give its path"));
    } else if !pointer.is_empty() && !pointer.starts_with('/') {
        let error =
            reference.error(format!("a `$ref` to an anchor is not supported: {}", text.escape_debug()));
        return Err(error.help("write a pointer, such as '#/components/schemas/NAME'"));
    }
    let own = Path::new(&*reference.at.file);
    let file = if file.is_empty() { own.into() } else { own.parent().unwrap_or(own).join(decoded(file)) };
    Ok((file, decoded(pointer)))
}

pub fn entries(node: &Node) -> &[Entry] {
    if let Content::Map(entries) = &node.content { entries } else { &[] }
}

/// A null counts as absent.
pub fn member<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    let value = entries(node).iter().find(|entry| entry.key == key).map(|entry| &entry.value);
    value.filter(|value| !matches!(value.content, Content::Null))
}

pub fn child<'a>(node: &'a Node, token: &str) -> Option<&'a Node> {
    match &node.content {
        Content::List(items) => items.get(token.parse::<usize>().ok()?),
        _ => entries(node).iter().find(|entry| entry.key == token).map(|entry| &entry.value),
    }
}

/// A misspelt key would leave something unjudged without a word. `known` has spaces between the keys.
pub fn check_keys(node: &Node, what: &str, known: &str) -> Result<(), InputError> {
    if matches!(node.content, Content::Null) {
        return Ok(());
    }
    for entry in node.entries(what)? {
        if entry.key == "$ref" {
            let error =
                InputError::new("this `$ref` is empty").help("put it in quotes: `#` begins a comment");
            return Err(error.located(&entry.at));
        } else if !entry.key.starts_with("x-") && !known.split(' ').any(|key| key == entry.key) {
            let error = InputError::unknown("key", &entry.key, known.split(' '));
            let message = format!("`{}` is not supported in {what}", entry.key.escape_debug());
            return Err(InputError { message, ..error }.located(&entry.at));
        }
    }
    Ok(())
}

pub fn to_json(node: &Node) -> Value {
    match &node.content {
        Content::Null => Value::Null,
        Content::Text(text) if node.quoted => text.as_str().into(),
        Content::Text(text) => match serde_yaml::from_str(text) {
            Ok(plain @ (Value::Bool(_) | Value::Number(_))) => plain,
            _ => text.as_str().into(),
        },
        Content::List(items) => items.iter().map(to_json).collect(),
        Content::Map(entries) => entries.iter().map(|it| (it.key.clone(), to_json(&it.value))).collect(),
    }
}
