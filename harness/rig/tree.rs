//! A rig file's YAML as a tree that remembers its lines, within limits.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::mistake::Mistake;

const MAX_DEPTH: usize = 32;
/// Bytes of text plus one for each node, with aliases written out.
const MAX_WEIGHT: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub shape: Shape,
    weight: usize,
    height: usize,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Null,
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<IndexMap<Rc<str>, Entry>>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key_line: usize,
    pub value: Node,
}

impl Node {
    pub fn parse(text: &str) -> Result<Node, Mistake> {
        let mut open: Vec<Open> = Vec::new();
        let mut anchors: HashMap<usize, Node> = HashMap::new();
        let mut root = None;
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| syntax(text, &error))?;
            let line = span.start.line();
            let (node, anchor) = match event {
                Event::Scalar(_, _, _, Some(tag))
                | Event::SequenceStart(_, Some(tag))
                | Event::MappingStart(_, Some(tag))
                    if !tag.is_yaml_core_schema() =>
                {
                    return Err(Mistake::new(format!("`{tag}` is a YAML tag, which a rig has no use for"))
                        .help("put a value that starts with `!` in quotes")
                        .at(line));
                }
                Event::Scalar(text, style, anchor, _) => {
                    let null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null");
                    let shape = if null { Shape::Null } else { Shape::Text(text.as_ref().into()) };
                    (Node { line, shape, weight: text.len() + 1, height: 0 }, anchor)
                }
                Event::Alias(anchor) => match anchors.get(&anchor) {
                    Some(node) => (node.clone(), 0),
                    None => return Err(Mistake::new("this alias is inside its own anchor").at(line)),
                },
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    if open.len() == MAX_DEPTH {
                        return Err(too_deep().at(line));
                    }
                    let is_map = matches!(event, Event::MappingStart(..));
                    open.push(Open { line, anchor, is_map, items: Vec::new() });
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some(done) = open.pop() else { continue };
                    let anchor = done.anchor;
                    (done.close()?, anchor)
                }
                _ => continue,
            };
            if anchor != 0 {
                anchors.insert(anchor, node.clone());
            }
            match open.last_mut() {
                Some(parent) => parent.items.push(node),
                None if matches!(node.shape, Shape::Null) => {}
                None if root.is_none() => root = Some(node),
                None => return Err(Mistake::new("a rig file holds one YAML document").at(line)),
            }
        }
        root.ok_or_else(|| {
            Mistake::new("the file is empty").help("`mqtt-hil init` writes a rig to start from")
        })
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        match &self.shape {
            Shape::Map(entries) => entries.get(key),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn items(&self) -> &[Node] {
        match &self.shape {
            Shape::List(items) => items,
            _ => &[],
        }
    }

    /// The line of the key at a path such as `release.tls`, or of the nearest key that leads there.
    pub fn line_of(&self, path: &str) -> usize {
        let (first, rest) = path.split_once('.').unwrap_or((path, ""));
        match self.entry(first) {
            Some(entry) if entry.value.entry(rest.split('.').next().unwrap_or(rest)).is_some() => {
                entry.value.line_of(rest)
            }
            Some(entry) => entry.key_line,
            None => self.line,
        }
    }

    /// This map with nothing under `key`.
    pub fn emptied(&self, key: &str) -> Node {
        let mut node = self.clone();
        if let Shape::Map(entries) = &mut node.shape
            && let Some(entry) = Rc::make_mut(entries).get_mut(key)
        {
            entry.value.shape = Shape::Null;
        }
        node
    }
}

/// A list or map whose end has not been read yet.
struct Open {
    line: usize,
    anchor: usize,
    is_map: bool,
    items: Vec<Node>,
}

impl Open {
    fn close(self) -> Result<Node, Mistake> {
        let Open { line, items, is_map, .. } = self;
        let weight = items.iter().fold(1usize, |sum, item| sum.saturating_add(item.weight));
        let height = 1 + items.iter().map(|item| item.height).max().unwrap_or(0);
        if weight > MAX_WEIGHT {
            return Err(Mistake::new("with its aliases written out, the rig is larger than 1 MiB").at(line));
        }
        if height > MAX_DEPTH {
            return Err(too_deep().at(line));
        }
        let shape = if is_map { Shape::Map(Rc::new(entries(&items)?)) } else { Shape::List(items.into()) };
        Ok(Node { line, shape, weight, height })
    }
}

/// Pairs keys with values, and applies the merge key `<<`.
fn entries(items: &[Node]) -> Result<IndexMap<Rc<str>, Entry>, Mistake> {
    let mut entries = IndexMap::new();
    for [key, value] in items.as_chunks().0 {
        let Shape::Text(name) = &key.shape else {
            return Err(Mistake::new("a key must be a word").at(key.line));
        };
        let value = match value.shape {
            Shape::Null => Node { line: key.line, ..value.clone() },
            _ => value.clone(),
        };
        if let Some(first) = entries.insert(name.clone(), Entry { key_line: key.line, value }) {
            let message = format!("`{name}` is given twice; the first is on line {}", first.key_line);
            return Err(Mistake::new(message).at(key.line));
        }
    }
    if let Some(Entry { key_line, value }) = entries.shift_remove("<<") {
        let sources = if value.items().is_empty() { std::slice::from_ref(&value) } else { value.items() };
        for source in sources {
            let Shape::Map(inherited) = &source.shape else {
                return Err(Mistake::new("`<<` takes a map, or a list of maps").at(key_line));
            };
            for (name, entry) in inherited.iter() {
                entries.entry(name.clone()).or_insert_with(|| entry.clone());
            }
        }
    }
    Ok(entries)
}

fn too_deep() -> Mistake {
    Mistake::new(format!("the rig nests deeper than {MAX_DEPTH} levels"))
}

fn syntax(text: &str, error: &saphyr_parser::ScanError) -> Mistake {
    let number = error.marker().line();
    let mistake = Mistake::new(format!("not valid YAML: {}", error.info())).at(number);
    let line = text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    if line.contains('\t') {
        mistake.help("this line has a tab; YAML is indented with spaces")
    } else if line.contains("${") {
        mistake.help("inside [ ] or { }, put a value with ${…} in quotes")
    } else {
        mistake
    }
}
