//! YAML text to a tree whose nodes know their line, under limits that keep a hostile file cheap.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saphyr_parser::{Event, Parser, ScalarStyle, Span};
use serde::de::DeserializeOwned;

use crate::error::{InputError, Location};

const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 500_000;
const MAX_TEXT: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Location,
    pub content: Content,
    /// Whether it is a scalar in quotes or in a block, which YAML takes for text whatever it holds.
    pub quoted: bool,
}

/// Scalars stay text, so YAML's guesses at their type change nothing.
#[derive(Clone, Debug)]
pub enum Content {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub at: Location,
    /// Of the key, in characters from 1.
    pub column: u32,
    /// Where the value ends.
    pub last_line: u32,
    pub value: Node,
}

impl Node {
    pub fn error(&self, message: impl Into<String>) -> InputError {
        InputError::new(message).located(&self.at)
    }

    pub fn text(&self, what: &str) -> Result<&str, InputError> {
        match &self.content {
            Content::Text(text) => Ok(text),
            _ => Err(self.error(format!("{what} must be a word or a line of text"))),
        }
    }

    pub fn entries(&self, what: &str) -> Result<&[Entry], InputError> {
        match &self.content {
            Content::Map(entries) => Ok(entries),
            _ => Err(self.error(format!("{what} must be a map of `key: value`"))),
        }
    }

    /// A list's items; nothing for null; anything else as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            Content::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }
}

/// The documents of a file, without the empty ones.
pub fn parse(file: &Arc<str>, text: &str) -> Result<Vec<Node>, InputError> {
    let mut builder = Builder {
        file,
        parser: Parser::new_from_str(text),
        anchors: HashMap::new(),
        used: Size::default(),
        column: 0,
        last_line: 0,
    };
    let mut documents = Vec::new();
    let outcome = (|| loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(()),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, at) => documents.push(builder.node(event, at, 0)?.0),
        }
    })();
    outcome.map_err(|error| explain(error, text))?;
    documents.retain(|document| !matches!(document.content, Content::Null));
    Ok(documents)
}

/// For a file of plain settings. It has the limits of `parse`, and its help with mistakes of syntax.
pub fn deserialize<T: DeserializeOwned>(file: &Arc<str>, text: &str) -> Result<T, InputError> {
    parse(file, text)?;
    serde_yaml::from_str(text).map_err(|error| {
        let line = error.location().map_or(0, |location| location.line() as u32);
        explain(
            InputError::new(error.to_string().replace(char::is_control, " ")).at(file.clone(), line),
            text,
        )
    })
}

/// Names the usual causes of a syntax error, which the parser's own words do not.
fn explain(error: InputError, text: &str) -> InputError {
    let number = error.location.as_ref().map_or(0, |at| at.line as usize);
    let line = text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    match line {
        _ if error.help.is_some() => error,
        _ if error.message.contains("tab") || line.starts_with('\t') => {
            error.help("indent with spaces: YAML does not allow tabs")
        }
        _ if line.contains('\u{a0}') => error.help("this line has a no-break space; type an ordinary one"),
        // The parser reads on past a key that one follows, and stumbles on a later line.
        _ if let Some(index) = text.lines().take(number).position(|line| line.contains(":\u{a0}")) => {
            error.help(format!("line {} has a no-break space; type an ordinary one", index + 1))
        }
        _ if line.starts_with("```") => error.help("remove the Markdown fence around the file"),
        _ if line.contains("${") => error.help("a scenario writes $(…); a rig needs ${…} in quotes"),
        _ => error,
    }
}

/// What a node comes to once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    text: usize,
}

struct Builder<'a> {
    file: &'a Arc<str>,
    parser: Parser<'a, saphyr_parser::StrInput<'a>>,
    anchors: HashMap<usize, (Node, Size, usize)>,
    used: Size,
    /// Where the latest event began.
    column: u32,
    /// The last line that holds any of what has been read.
    last_line: u32,
}

/// An item of a list, or a key or value of a map.
struct Child {
    node: Node,
    column: u32,
    last_line: u32,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Location), InputError> {
        let at = |line: usize| Location { file: self.file.clone(), line: line as u32 };
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.column = span.start.col() as u32 + 1;
                self.last_line = self.last_line.max(last_line(&event, span) as u32);
                Ok((event, at(span.start.line())))
            }
            Some(Err(error)) => Err(InputError::new(format!("not valid YAML: {}", error.info()))
                .located(&at(error.marker().line()))),
            None => Ok((Event::StreamEnd, at(0))),
        }
    }

    fn spend(&mut self, size: Size, depth: usize, at: &Location) -> Result<(), InputError> {
        self.used = Size { nodes: self.used.nodes + size.nodes, text: self.used.text + size.text };
        let excess = match self.used {
            _ if depth > MAX_DEPTH => format!("values are nested more than {MAX_DEPTH} deep"),
            Size { nodes, .. } if nodes > MAX_NODES => {
                format!("the file expands to more than {MAX_NODES} values")
            }
            Size { text, .. } if text > MAX_TEXT => {
                format!("the file expands to more than {} MiB", MAX_TEXT >> 20)
            }
            _ => return Ok(()),
        };
        Err(InputError::new(excess).located(at))
    }

    /// Returns the node and its height.
    fn node(&mut self, event: Event<'a>, at: Location, depth: usize) -> Result<(Node, usize), InputError> {
        let before = self.used;
        self.spend(Size { nodes: 1, text: 0 }, depth, &at)?;
        let mut height = 0;
        let quoted = matches!(&event, Event::Scalar(_, style, _, tag) if *style != ScalarStyle::Plain || tag.as_ref().is_some_and(|tag| tag.suffix == "str"));
        let (content, anchor) = match event {
            Event::Alias(anchor) => {
                let circular = || InputError::new("an alias is used inside its own anchor").located(&at);
                let &(_, size, height) = self.anchors.get(&anchor).ok_or_else(circular)?;
                self.spend(size, depth + height, &at)?;
                return Ok((self.anchors[&anchor].0.clone(), height));
            }
            Event::Scalar(_, _, _, Some(tag)) if !tag.is_yaml_core_schema() => {
                let error = InputError::new("YAML takes a value that starts with `!` for a tag");
                return Err(error.help("put it in quotes").located(&at));
            }
            Event::Scalar(text, ScalarStyle::Plain, anchor, _)
                if matches!(&*text, "" | "~" | "null" | "Null" | "NULL") =>
            {
                (Content::Null, anchor)
            }
            Event::Scalar(text, style, anchor, _) => {
                self.spend(Size { nodes: 0, text: text.len() }, depth, &at)?;
                if style == ScalarStyle::Plain && text.starts_with(['“', '”', '‘', '’', '„']) {
                    let error = InputError::new(
                        "this value is in typographic quotes, which YAML takes as part of it",
                    );
                    return Err(error.help("use straight quotes").located(&at));
                }
                (Content::Text(text.into_owned()), anchor)
            }
            Event::SequenceStart(anchor, _) => {
                let items = self.children(depth, &mut height)?.into_iter().map(|child| child.node);
                (Content::List(items.collect()), anchor)
            }
            Event::MappingStart(anchor, _) => {
                (Content::Map(pair_up(self.children(depth, &mut height)?)?), anchor)
            }
            _ => return Err(InputError::new("not valid YAML: a value is missing").located(&at)),
        };
        let node = Node { at, content, quoted };
        if anchor != 0 {
            let size = Size { nodes: self.used.nodes - before.nodes, text: self.used.text - before.text };
            // The anchor keeps a copy, which costs as much as an alias does.
            self.spend(size, depth, &node.at)?;
            self.anchors.insert(anchor, (node.clone(), size, height));
        }
        Ok((node, height))
    }

    fn children(&mut self, depth: usize, height: &mut usize) -> Result<Vec<Child>, InputError> {
        let mut children = Vec::new();
        loop {
            let (event, at) = self.next()?;
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                return Ok(children);
            }
            let column = self.column;
            let (node, below) = self.node(event, at, depth + 1)?;
            *height = (*height).max(below + 1);
            children.push(Child { node, column, last_line: self.last_line });
        }
    }
}

/// 0 for an event that is not written out, which the parser places at whatever follows it.
fn last_line(event: &Event, span: Span) -> usize {
    match event {
        Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty() || text == "~" => 0,
        // It ends where the next thing begins.
        Event::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded, ..) => {
            span.start.line().max(span.end.line() - 1)
        }
        Event::Scalar(..) | Event::Alias(_) => span.end.line(),
        Event::SequenceEnd | Event::MappingEnd if !span.is_empty() => span.start.line(),
        _ => 0,
    }
}

fn pair_up(children: Vec<Child>) -> Result<Vec<Entry>, InputError> {
    use itertools::Itertools;
    let (mut entries, mut merged, mut keys) = (Vec::new(), Vec::new(), HashSet::new());
    for (Child { node: key, column, .. }, Child { node: mut value, last_line, .. }) in
        children.into_iter().tuples()
    {
        let name = match &key.content {
            Content::Null => "null",
            _ => key.text("a key")?,
        };
        if name.contains('\u{a0}') {
            return Err(key.error("this line has a no-break space").help("type an ordinary one"));
        } else if name == "<<" {
            for map in value.items() {
                merged.extend_from_slice(map.entries("what `<<` merges")?);
            }
        } else if keys.insert(name.to_owned()) {
            // The parser places an empty value at whatever follows it.
            if matches!(value.content, Content::Null) {
                value.at = key.at.clone();
            }
            entries.push(Entry { key: name.to_owned(), at: key.at.clone(), column, last_line, value });
        } else {
            return Err(key.error(format!("`{}` is given twice", name.escape_debug())));
        }
    }
    entries.extend(merged.into_iter().filter(|entry| keys.insert(entry.key.clone())));
    Ok(entries)
}
