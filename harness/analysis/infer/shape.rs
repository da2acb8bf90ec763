//! The shape that a set of payloads shares: which fields there are, of which types, and whether always.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Map, Value, json};

use super::message::Message;
use super::topic::ids;

/// More kinds of text than these are no list of states.
const MOST_TEXTS: usize = 8;
const LONGEST_TEXT: usize = 32;
/// In a path, any item of an array, or any key of an object whose keys are ids.
const ANY: &str = "*";

/// Whole numbers are no type of their own: a reading of 21 may be 21.5 next time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum JsonType {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
}

impl JsonType {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Object(_) => Self::Object,
            Value::Array(_) => Self::Array,
            Value::String(_) => Self::String,
            Value::Number(_) => Self::Number,
            Value::Bool(_) => Self::Boolean,
            Value::Null => Self::Null,
        }
    }
}

/// As JSON Schema names it.
impl fmt::Display for JsonType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Of the JSON values seen in one place.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// How many values had each type.
    types: BTreeMap<JsonType, usize>,
    fields: BTreeMap<String, Shape>,
    /// Of the fields whose keys are ids.
    by_id: Option<Box<Shape>>,
    items: Option<Box<Shape>>,
}

/// One place in a shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub types: BTreeSet<JsonType>,
    /// How many values were seen there.
    pub count: usize,
    /// Each object that could hold it did.
    pub always: bool,
}

impl Shape {
    pub fn add(&mut self, value: &Value) {
        *self.types.entry(JsonType::of(value)).or_default() += 1;
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, field)| {
                let is_id = key.len() >= 6 && ids(key).first().is_some_and(|id| id.len() == key.len());
                if is_id {
                    self.by_id.get_or_insert_default().add(field);
                } else {
                    self.fields.entry(key.clone()).or_default().add(field);
                }
            }),
            Value::Array(items) => items.iter().for_each(|item| self.items.get_or_insert_default().add(item)),
            _ => {}
        }
    }

    /// How many values were added.
    pub fn count(&self) -> usize {
        self.types.values().sum()
    }

    pub fn types(&self) -> BTreeSet<JsonType> {
        self.types.keys().copied().collect()
    }

    /// Every place below the top, by dotted path as masks write it: `wifi`, `wifi.rssi`, `boxes.*.x`.
    pub fn fields(&self) -> BTreeMap<String, Field> {
        let named = self.fields.iter().map(|(key, shape)| (key.as_str(), shape, self.always_has(shape)));
        let unnamed = [&self.by_id, &self.items].into_iter().flatten().map(|shape| (ANY, &**shape, false));
        let mut fields = BTreeMap::new();
        for (key, shape, always) in named.chain(unnamed) {
            fields.insert(key.to_owned(), Field { types: shape.types(), count: shape.count(), always });
            fields.extend(shape.fields().into_iter().map(|(path, field)| (format!("{key}.{path}"), field)));
        }
        fields
    }

    /// A JSON Schema that all the values fit. It allows further fields, and any type where only null was seen.
    pub fn schema(&self) -> Value {
        let mut schema = Map::new();
        let mut put = |key: &str, value: Value| drop(schema.insert(key.into(), value));
        match Vec::from_iter(self.types.keys().map(JsonType::to_string)).as_slice() {
            _ if self.types.keys().all(|it| *it == JsonType::Null) => {}
            [only] => put("type", json!(only)),
            several => put("type", json!(several)),
        }
        let required = Vec::from_iter(self.fields.iter().filter(|it| self.always_has(it.1)).map(|it| it.0));
        if !required.is_empty() {
            put("required", json!(required));
        }
        if !self.fields.is_empty() {
            put("properties", self.fields.iter().map(|(key, shape)| (key.clone(), shape.schema())).collect());
        }
        self.by_id
            .iter()
            .filter(|_| self.fields.is_empty())
            .for_each(|it| put("additionalProperties", it.schema()));
        self.items.iter().for_each(|shape| put("items", shape.schema()));
        schema.into()
    }

    fn always_has(&self, field: &Shape) -> bool {
        self.types.get(&JsonType::Object) == Some(&field.count())
    }
}

/// Of the payloads of one topic pattern. Each is counted once.
#[derive(Clone, Debug, Default)]
pub struct PayloadShape {
    /// Of those that are JSON; a bare number is.
    pub json: Shape,
    /// How many began as a JSON object or array, but were not kept whole.
    pub cut_json: usize,
    /// How many were other text.
    pub text: usize,
    pub binary: usize,
    pub empty: usize,
    texts: BTreeSet<String>,
    has_free_text: bool,
}

impl PayloadShape {
    pub fn add(&mut self, message: &Message) {
        let payload = &message.payload[..];
        let text = match std::str::from_utf8(payload) {
            Err(error) if !message.is_whole() && error.error_len().is_none() => {
                std::str::from_utf8(&payload[..error.valid_up_to()]).ok()
            }
            text => text.ok(),
        };
        match text.filter(|text| !text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace())) {
            _ if message.length == 0 => self.empty += 1,
            None => self.binary += 1,
            Some(text) if !message.is_whole() && text.trim_start().starts_with(['{', '[']) => {
                self.cut_json += 1
            }
            Some(text)
                if message.is_whole()
                    && let Ok(value) = serde_json::from_str(text) =>
            {
                self.json.add(&value)
            }
            Some(text) => {
                self.text += 1;
                self.has_free_text |= text.len() > LONGEST_TEXT
                    || !text.chars().all(|c| c.is_alphabetic() || "_-".contains(c))
                    || self.texts.len() == MOST_TEXTS && !self.texts.contains(text);
                if !self.has_free_text {
                    self.texts.insert(text.to_owned());
                }
            }
        }
    }

    /// The texts, if they are a few single words such as `online` and `offline`.
    pub fn states(&self) -> Option<&BTreeSet<String>> {
        (self.text > 0 && !self.has_free_text).then_some(&self.texts)
    }
}
