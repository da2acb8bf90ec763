//! A YAML value with `$names`, `$(expressions)` and parts that depend on the version, ready to be filled in.

use indexmap::IndexMap;
use itertools::Itertools;

use super::expr::Expr;
use super::generate;
use super::payloads::read_files;
use super::scope::Scope;
use crate::error::{InputError, Location};
use crate::input::yaml::{Content, Entry, Node};
use crate::wire::{Notation, Value, Version};

#[derive(Clone, Debug)]
pub enum Template {
    Constant(Value),
    Text(Interpolation),
    List(Vec<Template>),
    Map(Location, Vec<(String, Template)>),
    ByVersion(Vec<(Version, Template)>),
}

/// Text with `$` in it.
#[derive(Clone, Debug)]
pub struct Interpolation {
    at: Location,
    pub(super) written: String,
    /// One part keeps its type; several are joined as text.
    parts: Vec<Expr>,
}

impl Interpolation {
    pub fn parts(&self) -> &[Expr] {
        &self.parts
    }
}

/// What becomes of a map with the keys of `{ hex: … }` or its kind.
#[derive(Clone, Copy, PartialEq)]
enum Descriptions {
    Resolved,
    /// A lamp may well take `{ json: { pattern: 3 } }`.
    ResolvedOutsideJson,
    Kept,
}

/// The place of what is made in code.
pub(super) fn nowhere() -> Location {
    Location { file: "(generated)".into(), line: 0 }
}

/// The entries of a map such as `{ 3.1.1: a, 5: b }`.
pub fn by_version(node: &Node) -> Option<Vec<(Version, &Node)>> {
    match &node.content {
        Content::Map(entries) if !entries.is_empty() => {
            entries.iter().map(|entry| Some((entry.key.parse().ok()?, &entry.value))).collect()
        }
        _ => None,
    }
}

impl Template {
    pub fn compile(node: &Node) -> Result<Self, InputError> {
        if let Some(choices) = by_version(node) {
            let choices = choices.into_iter().map(|(version, node)| Ok((version, Self::compile(node)?)));
            return choices.collect::<Result<_, _>>().map(Self::ByVersion);
        }
        Ok(match &node.content {
            Content::Null => Self::Constant(Value::Null),
            Content::Text(text) if !text.contains('$') => Self::Constant(Value::written(text, node.quoted)),
            Content::Text(text) => Self::text_at(text, &node.at)?,
            Content::List(items) => Self::List(items.iter().map(Self::compile).collect::<Result<_, _>>()?),
            Content::Map(entries) => Self::Map(node.at.clone(), Self::compile_entries(entries)?),
        })
    }

    /// Text as a file would have it, such as `$ns/status`. For text that stands for itself, there is `From`.
    pub fn interpolated(text: &str) -> Result<Self, InputError> {
        Self::text_at(text, &nowhere())
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(nowhere(), entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    fn text_at(text: &str, at: &Location) -> Result<Self, InputError> {
        if !text.contains('$') {
            return Ok(Self::Constant(Value::written(text, false)));
        }
        let parts = parts(text).map_err(|error| error.located(at))?;
        Ok(Self::Text(Interpolation { at: at.clone(), written: text.to_owned(), parts }))
    }

    /// An expression without its `$(` and `)`.
    pub(super) fn expression(text: &str, at: &Location) -> Result<Self, InputError> {
        let parts = vec![Expr::parse(text).map_err(|error| error.located(at))?];
        Ok(Self::Text(Interpolation { at: at.clone(), written: format!("$({text})"), parts }))
    }

    /// The text of a scalar.
    pub(super) fn written(&self) -> Option<&str> {
        match self {
            Self::Constant(value) => value.as_str(),
            Self::Text(interpolation) => Some(&interpolation.written),
            _ => None,
        }
    }

    pub fn compile_entries<'a>(
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> Result<Vec<(String, Self)>, InputError> {
        entries.into_iter().map(|entry| Ok((entry.key.clone(), Self::compile(&entry.value)?))).collect()
    }

    /// The names that it may read.
    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Text(text) => text.parts.iter().flat_map(Expr::names).collect(),
            Self::List(items) => items.iter().flat_map(Self::names).collect(),
            Self::Map(_, entries) => entries.iter().flat_map(|(_, value)| value.names()).collect(),
            Self::ByVersion(choices) => choices.iter().flat_map(|(_, choice)| choice.names()).collect(),
        }
    }

    /// None if it has no entry for that version.
    pub fn under(&self, version: Version) -> Option<&Self> {
        match self {
            Self::ByVersion(choices) => choices.iter().find(|(of, _)| *of == version)?.1.under(version),
            other => Some(other),
        }
    }

    pub fn eval(&self, scope: &Scope) -> Result<Value, InputError> {
        self.fill(scope, Descriptions::Resolved)
    }

    /// For a verb and its arguments, with the files that they name read.
    pub(super) fn eval_arguments(&self, scope: &Scope) -> Result<Value, InputError> {
        self.with_files(self.fill(scope, Descriptions::ResolvedOutsideJson)?, false, scope)
    }

    /// `value` is what it gave, and `are_bytes` says whether that stands for bytes.
    pub(super) fn with_files(
        &self,
        mut value: Value,
        are_bytes: bool,
        scope: &Scope,
    ) -> Result<Value, InputError> {
        if let Some(Self::Map(at, _) | Self::Text(Interpolation { at, .. })) = self.under(scope.version) {
            read_files(&mut value, are_bytes, at, scope)?;
        }
        Ok(value)
    }

    fn fill(&self, scope: &Scope, descriptions: Descriptions) -> Result<Value, InputError> {
        let version = scope.version;
        let mut total = 0;
        let mut part = |template: &Self, key: &str| {
            let enters_json = key == "json" && descriptions == Descriptions::ResolvedOutsideJson;
            let value = template.fill(scope, if enters_json { Descriptions::Kept } else { descriptions })?;
            total = generate::within_limit(total + generate::weight(&value))?;
            Ok(value)
        };
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Text(Interpolation { at, parts, .. }) => {
                let values = parts.iter().map(|part| part.eval(scope)).collect::<Result<Vec<_>, _>>();
                let joined = values.and_then(|mut values| match values.len() {
                    1 => Ok(values.remove(0)),
                    _ => generate::concatenate(&values),
                });
                joined.map_err(|error| error.located(at))
            }
            Self::List(items) => {
                let items = items.iter().filter_map(|item| item.under(version));
                items.map(|item| part(item, "")).collect::<Result<_, _>>().map(Value::List)
            }
            Self::Map(at, entries) => {
                let mut map = IndexMap::with_capacity(entries.len());
                for (key, value) in entries {
                    if let Some(value) = value.under(version) {
                        map.insert(
                            key.clone(),
                            part(value, key).map_err(|error: InputError| error.located(at))?,
                        );
                    }
                }
                if descriptions == Descriptions::Kept {
                    return Ok(Value::Map(map));
                }
                if let (1, Some(parts)) = (map.len(), map.get_mut("join")) {
                    read_files(parts, true, at, scope)?;
                }
                generate::resolve(map, scope.is_for_checking()).map_err(|error| error.located(at))
            }
            Self::ByVersion(_) => {
                self.under(version).map_or(Ok(Value::Null), |choice| choice.fill(scope, descriptions))
            }
        }
    }

    /// For text that is shown: a name that only a run gives a value stays as it is written.
    pub(super) fn eval_as_far_as_known(&self, scope: &Scope) -> Result<Value, InputError> {
        let Self::Text(Interpolation { at, parts, .. }) = self else { return self.eval(scope) };
        let shown = parts.iter().map(|part| {
            part.eval(scope).map(|value| match (value, part) {
                (Value::Unknown, Expr::Name(name, path)) => {
                    Value::text(format!("${}", [name].into_iter().chain(path).format(".")))
                }
                (Value::Unknown, _) => Value::text("…"),
                // A row of a matrix is named to fit a case's id.
                (row, Expr::Name(_, path)) if path == &["name"] => {
                    row.as_str().map_or(row.clone(), |name| Value::text(name.replace('-', " ")))
                }
                (value, _) => value,
            })
        });
        generate::concatenate(&shown.collect::<Result<Vec<_>, _>>()?).map_err(|error| error.located(at))
    }
}

impl Scope {
    pub fn define(&mut self, name: &str, template: &Template) -> Result<(), InputError> {
        self.set_within_limit(name, template.eval(self)?)
    }
}

/// Where it was written makes no difference.
impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a.written == b.written && a.parts == b.parts,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(_, a), Self::Map(_, b)) => a == b,
            (Self::ByVersion(a), Self::ByVersion(b)) => a == b,
            _ => false,
        }
    }
}

/// Text that stands for itself, dollar signs included.
impl From<&str> for Template {
    fn from(text: &str) -> Self {
        let Some((first, rest)) = text.split_once('$') else {
            return Self::Constant(Value::written(text, true));
        };
        let dollar =
            |after: &str| if after.starts_with(|next: char| next.is_ascii_uppercase()) { "$" } else { "$$" };
        let written =
            [first].into_iter().chain(rest.split('$').flat_map(|after| [dollar(after), after])).collect();
        Self::Text(Interpolation { at: nowhere(), written, parts: vec![Expr::Literal(Value::text(text))] })
    }
}

/// The value as a person would write it: bytes that are not readable text go in hex. A map's keys are taken as they
/// are, so they must not be those of `{ hex: … }` and its kind, or versions.
impl From<Value> for Template {
    fn from(value: Value) -> Self {
        match (&value, value.as_bytes()) {
            (Value::List(items), _) => Self::List(items.iter().cloned().map(Self::from).collect()),
            (Value::Map(map), _) => {
                Self::map(map.iter().map(|(key, item)| (key.as_str(), item.clone().into())))
            }
            (
                Value::Int(_) | Value::Bool(_) | Value::Spelled(_, Notation::Bare | Notation::JsonLiteral),
                Some(text),
            ) => Self::Constant(Value::written(&String::from_utf8_lossy(&text), false)),
            (_, Some(bytes)) => match str::from_utf8(&bytes) {
                Ok(text) if !text.contains(char::is_control) => text.into(),
                _ => {
                    let digits = bytes.iter().format_with(" ", |byte, f| f(&format_args!("{byte:02x}")));
                    Self::map([("hex", digits.to_string().as_str().into())])
                }
            },
            _ => Self::Constant(Value::Null),
        }
    }
}

fn parts(text: &str) -> Result<Vec<Expr>, InputError> {
    let (mut parts, mut literal, mut rest) = (Vec::new(), String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        literal.push_str(before);
        let name = leading_name(after);
        let (expr, taken) = if after.starts_with('(') {
            let end = closing_parenthesis(after)?;
            (Expr::parse(&after[1..end])?, end + 1)
        } else if after.starts_with('{') {
            return Err(
                InputError::new("`${` means nothing here").help("write $name, or an expression as $(…)")
            );
        } else if name.is_empty() || name == "share" {
            literal.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        } else {
            (Expr::name(name), name.len())
        };
        if !literal.is_empty() {
            parts.push(Expr::Literal(Value::text(std::mem::take(&mut literal))));
        }
        parts.push(expr);
        rest = &after[taken..];
    }
    literal.push_str(rest);
    parts.extend((!literal.is_empty()).then(|| Expr::Literal(Value::text(literal))));
    Ok(parts)
}

/// A name starts in lower case, which leaves `$SYS` alone, and does not end in a full stop.
fn leading_name(text: &str) -> &str {
    if !text.starts_with(|first: char| first.is_ascii_lowercase()) {
        return "";
    }
    let end = text.find(|next: char| !next.is_ascii_alphanumeric() && next != '_' && next != '.');
    let name = &text[..end.unwrap_or(text.len())];
    name.split("..").next().unwrap_or(name).trim_end_matches('.')
}

fn closing_parenthesis(text: &str) -> Result<usize, InputError> {
    let (mut depth, mut in_quotes) = (0, false);
    for (at, character) in text.char_indices() {
        match character {
            '\'' => in_quotes = !in_quotes,
            '(' if !in_quotes => depth += 1,
            ')' if !in_quotes && depth == 1 => return Ok(at),
            ')' if !in_quotes => depth -= 1,
            _ => {}
        }
    }
    Err(InputError::new("`$(` is never closed")
        .help("inside { } or [ ], put quotes around an expression that has a comma"))
}
