//! The JSON Schemas of a contract: gathered from its files into one document, compiled, and applied.

use std::collections::HashMap;

use boon::{CompileError, Compiler, Draft, ErrorKind, InstanceToken, SchemaIndex, ValidationError};
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::document::{Files, child, member, to_json};
use crate::error::{InputError, Location};
use crate::input::yaml::{Content, Node};
use crate::model::text::some_of;

const BUNDLE: &str = "urn:contract";
/// The validator follows a value down on the stack.
const DEEPEST: usize = 32;

/// Keywords whose value is a schema or a list of them; a map of them; and plain data.
const NESTED: &str = "items prefixItems additionalItems unevaluatedItems contains additionalProperties \
    unevaluatedProperties propertyNames not if then else allOf anyOf oneOf";
const NAMED: &str = "properties patternProperties dependencies dependentSchemas";
const PLAIN: &str = "type enum const required dependentRequired format pattern multipleOf minimum maximum \
    exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems uniqueItems minContains maxContains \
    minProperties maxProperties";
const UNSUPPORTED: &str = "$dynamicRef $recursiveRef contentSchema";

fn is_among(keywords: &str, key: &str) -> bool {
    keywords.split(' ').any(|keyword| keyword == key)
}

/// One of a contract's schemas.
#[derive(Clone, Copy)]
pub struct SchemaId(usize);

/// Gathers schemas. Each `$ref` is resolved here, so the validator never opens a file or a URL.
pub struct Gatherer<'a> {
    files: &'a Files,
    sources: Vec<(&'a Node, Option<Value>)>,
    by_node: HashMap<*const Node, usize>,
}

impl<'a> Gatherer<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, sources: Vec::new(), by_node: HashMap::new() }
    }

    pub fn add(&mut self, node: &'a Node) -> SchemaId {
        SchemaId(*self.by_node.entry(node).or_insert_with(|| {
            self.sources.push((node, None));
            self.sources.len() - 1
        }))
    }

    /// A schema that stands for what the contract says at `node` in other words.
    pub fn add_made(&mut self, node: &'a Node, schema: Value) -> SchemaId {
        self.sources.push((node, Some(schema)));
        SchemaId(self.sources.len() - 1)
    }

    pub fn compile(mut self) -> Result<Schemas, InputError> {
        let mut definitions = Map::new();
        while let Some((node, made)) = self.sources.get(definitions.len()).cloned() {
            let schema = made.map_or_else(|| self.copy(node), Ok)?;
            definitions.insert(definitions.len().to_string(), schema);
        }
        let mut compiler = Compiler::new();
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        // It has all of draft 7, on which AsyncAPI rests, and most of what came later.
        compiler.set_default_draft(Draft::V2019_09);
        compiler.enable_format_assertions();
        let mut schemas =
            Schemas { compiled: boon::Schemas::new(), roots: Vec::new(), lines: HashMap::new() };
        let added = compiler.add_resource(BUNDLE, json!({ "$defs": definitions }));
        added.map_err(|error| InputError::new(error.to_string()))?;
        for (at, (node, _)) in self.sources.iter().enumerate() {
            let index = compiler.compile(&format!("{BUNDLE}#/$defs/{at}"), &mut schemas.compiled);
            let index = index.map_err(|error| self.explain(&error, node))?;
            let tried = schemas.compiled.validate(&Value::Null, index);
            if tried.is_err_and(|error| all(&error).any(|it| matches!(it.kind, ErrorKind::RefCycle { .. }))) {
                return Err(node.error("this schema's `$ref` leads in a circle"));
            }
            schemas.roots.push((index, node.at.clone()));
            note_lines(node, format!("{BUNDLE}#/$defs/{at}"), &mut schemas.lines);
        }
        Ok(schemas)
    }

    fn explain(&self, error: &CompileError, compiling: &Node) -> InputError {
        let CompileError::ValidationError { src, .. } = error else {
            return compiling.error(format!("this is no valid JSON Schema: {error:#}"));
        };
        let deepest = all(src)
            .filter(|it| it.causes.is_empty())
            .min_by_key(|it| std::cmp::Reverse(it.instance_location.tokens.len()));
        let deepest = deepest.unwrap_or(src);
        let tokens = deepest.instance_location.tokens.iter().map(token).collect_vec();
        let source = tokens.get(1).and_then(|at| self.sources.get(at.parse::<usize>().ok()?));
        let start = source.map_or(compiling, |(node, _)| *node);
        let node = tokens.iter().skip(2).fold(start, |node, token| child(node, token).unwrap_or(node));
        let place = tokens.iter().skip(2).format(".");
        node.error(format!("this is no valid JSON Schema: `{place}`: {}", deepest.kind))
    }

    /// Only the keywords that judge.
    fn copy(&mut self, node: &'a Node) -> Result<Value, InputError> {
        let entries = match &node.content {
            Content::Map(entries) => entries,
            Content::List(items) => return items.iter().map(|item| self.copy(item)).collect(),
            _ => return Ok(to_json(node)),
        };
        let mut schema = Map::new();
        if let Some(reference) = child(node, "$ref") {
            let target = self.add(self.files.target(reference).map_err(|error| match reference.content {
                Content::Null => error.help("put it in quotes: `#` begins a comment"),
                _ => error,
            })?);
            schema.insert("$ref".into(), format!("#/$defs/{}", target.0).into());
            // Before 2019, whatever stands beside a reference has no effect.
            let draft = member(self.files.root(node.at.file.as_ref().as_ref())?, "$schema");
            if !draft.is_some_and(|draft| to_json(draft).to_string().contains("/draft/20")) {
                return Ok(schema.into());
            }
        }
        let has_prefix = member(node, "prefixItems").is_some();
        for entry in entries {
            let (key, value) = (entry.key.as_str(), &entry.value);
            let copy = if is_among(NESTED, key) {
                self.copy(value)?
            } else if is_among(NAMED, key) {
                let named = value.entries(&format!("`{key}`"))?.iter();
                named
                    .map(|it| Ok((it.key.clone(), self.copy(&it.value)?)))
                    .collect::<Result<_, InputError>>()?
            } else if is_among(PLAIN, key) {
                to_json(value)
            } else {
                check_annotation(key).map_err(|error| error.located(&entry.at))?;
                continue;
            };
            let key = match key {
                "prefixItems" => "items",
                "items" if has_prefix => "additionalItems",
                _ => key,
            };
            schema.insert(key.into(), copy);
        }
        // OpenAPI's way to allow null.
        if member(node, "nullable").is_some_and(|it| to_json(it) == true)
            && let Some(name @ Value::String(_)) = schema.get_mut("type").filter(|name| *name != "null")
        {
            *name = json!([name, "null"]);
        }
        Ok(schema.into())
    }
}

/// JSON Schema passes over a keyword that it does not know, so a misspelt one would judge nothing.
fn check_annotation(key: &str) -> Result<(), InputError> {
    if is_among(UNSUPPORTED, key) {
        return Err(InputError::new(format!("the keyword `{key}` is not supported")));
    }
    let mut keywords = [NESTED, NAMED, PLAIN].into_iter().flat_map(|keywords| keywords.split(' '));
    let slips = |keyword: &str| strsim::damerau_levenshtein(&keyword.to_lowercase(), &key.to_lowercase());
    match keywords.find(|keyword| keyword.len() >= 4 && slips(keyword) <= 1) {
        Some(keyword) => {
            Err(InputError::new(format!("`{}` is no keyword of JSON Schema", key.escape_debug()))
                .help(format!("did you mean `{keyword}`? A note of your own can begin with `x-`")))
        }
        None => Ok(()),
    }
}

fn note_lines(node: &Node, url: String, lines: &mut HashMap<String, Location>) {
    for entry in member(node, "properties").map_or(&[][..], super::document::entries) {
        note_lines(&entry.value, format!("{url}/properties/{}", entry.key), lines);
    }
    member(node, "items").into_iter().for_each(|items| note_lines(items, format!("{url}/items"), lines));
    lines.insert(url, node.at.clone());
}

fn all<'e, 's, 'v>(error: &'e ValidationError<'s, 'v>) -> impl Iterator<Item = &'e ValidationError<'s, 'v>> {
    let mut waiting = vec![error];
    std::iter::from_fn(move || waiting.pop().inspect(|error| waiting.extend(error.causes.iter().rev())))
}

fn token(token: &InstanceToken) -> String {
    match token {
        InstanceToken::Prop(key) => key.to_string(),
        InstanceToken::Item(index) => index.to_string(),
    }
}

pub struct Schemas {
    compiled: boon::Schemas,
    roots: Vec<(SchemaIndex, Location)>,
    /// By the URL of a schema.
    lines: HashMap<String, Location>,
}

/// One way in which a value does not fit.
pub struct Mismatch {
    /// The keys that lead to it; `*` for an item of an array.
    pub path: Vec<String>,
    pub is_missing: bool,
    pub expected: String,
    pub seen: String,
    pub at: Location,
}

impl Schemas {
    pub fn mismatches(&self, schema: SchemaId, value: &Value) -> Vec<Mismatch> {
        let (index, at) = &self.roots[schema.0];
        if depth(value) > DEEPEST {
            let (expected, seen) = (format!("JSON that is nested at most {DEEPEST} deep"), shown(value));
            return vec![Mismatch { path: Vec::new(), is_missing: false, expected, seen, at: at.clone() }];
        }
        let Err(error) = self.compiled.validate(value, *index) else { return Vec::new() };
        nearest(&error).into_iter().flat_map(|error| self.describe(error, value, at)).collect()
    }

    fn describe(&self, error: &ValidationError, whole: &Value, root: &Location) -> Vec<Mismatch> {
        let tokens = &error.instance_location.tokens;
        let value = whole.pointer(&error.instance_location.to_string()).unwrap_or(whole);
        let path =
            tokens.iter().map(|it| if let InstanceToken::Item(_) = it { "*".into() } else { token(it) });
        let mismatch = |key: Option<&str>, expected: String, seen: String| Mismatch {
            path: path.clone().chain(key.map(Into::into)).collect(),
            is_missing: false,
            expected,
            seen,
            at: self.lines.get(error.schema_url).unwrap_or(root).clone(),
        };
        let expected = match &error.kind {
            ErrorKind::Required { want }
            | ErrorKind::Dependency { missing: want, .. }
            | ErrorKind::DependentRequired { missing: want, .. } => {
                let keys = value.as_object().into_iter().flat_map(Map::keys).collect_vec();
                let seen =
                    if keys.is_empty() { "no field".into() } else { format!("only {}", some_of(&keys, 12)) };
                let missing = |key: &&str| mismatch(Some(key), format!("the field `{key}`"), seen.clone());
                return want.iter().map(|key| Mismatch { is_missing: true, ..missing(key) }).collect();
            }
            ErrorKind::AdditionalProperties { got } => {
                let extra = |key: &str| mismatch(Some(key), "no such field".into(), shown(&value[key]));
                return got.iter().map(|key| extra(key)).collect();
            }
            ErrorKind::Type { want, .. } => format!("the type {}", want.iter().format(" or ")),
            ErrorKind::Enum { want } => format!("one of {}", some_of(want, 8)),
            ErrorKind::Const { want } => shown(want),
            ErrorKind::Format { want, .. } => format!("the format {want}"),
            ErrorKind::Pattern { want, .. } => format!("text that matches {want}"),
            ErrorKind::Minimum { want, .. } => format!("at least {want}"),
            ErrorKind::Maximum { want, .. } => format!("at most {want}"),
            ErrorKind::FalseSchema => "nothing here".into(),
            other => format!("what the schema allows: {other}"),
        };
        vec![mismatch(None, expected, shown(value))]
    }
}

/// The errors that say what is wrong. Of alternatives that all fail, those of the one that came nearest.
fn nearest<'e, 's, 'v>(error: &'e ValidationError<'s, 'v>) -> Vec<&'e ValidationError<'s, 'v>> {
    let distance = |errors: &Vec<&ValidationError>| {
        let weight = |it: &&ValidationError| match &it.kind {
            ErrorKind::Required { want } => want.len(),
            // These tell one alternative from another.
            ErrorKind::Const { .. } => 100,
            ErrorKind::Type { .. }
                if it.instance_location.tokens.len() == error.instance_location.tokens.len() =>
            {
                1000
            }
            _ => 1,
        };
        errors.iter().map(weight).sum::<usize>()
    };
    match error.kind {
        _ if error.causes.is_empty() => vec![error],
        ErrorKind::AnyOf | ErrorKind::OneOf(None) => {
            error.causes.iter().map(nearest).min_by_key(distance).unwrap_or_default()
        }
        ErrorKind::Group | ErrorKind::Schema { .. } | ErrorKind::Reference { .. } | ErrorKind::AllOf => {
            error.causes.iter().flat_map(nearest).collect()
        }
        _ => vec![error],
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn shown(value: &Value) -> String {
    let text = value.to_string();
    if text.len() > 120 { format!("{}…", &text[..text.floor_char_boundary(120)]) } else { text }
}
