//! Reads typed settings out of the tree, filling in variables and placing each mistake on its line.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::variables::Scope;
use crate::error::InputError;
use crate::input::yaml::{Content, Entry, Node};

pub fn decode<T: DeserializeOwned>(node: &Node, scope: Scope<'_>) -> Result<T, InputError> {
    Decoder { node, scope }.feed(std::marker::PhantomData)
}

/// A scalar is text until a setting's type says otherwise, so `serial: 0123` keeps its zero.
#[derive(Clone, Copy)]
struct Decoder<'a> {
    node: &'a Node,
    scope: Scope<'a>,
}

impl Decoder<'_> {
    fn feed<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, InputError> {
        seed.deserialize(self).map_err(|error| error.located(&self.node.at))
    }

    fn text(self, wanted: &str) -> Result<String, InputError> {
        match &self.node.content {
            Content::Text(text) => self.scope.expand(text),
            _ => Err(self.mismatch(wanted)),
        }
    }

    fn mismatch(self, wanted: &str) -> InputError {
        let found = match &self.node.content {
            Content::Null => "nothing".to_owned(),
            Content::Text(text) => format!("`{text:.60}`"),
            Content::List(_) => "a list".to_owned(),
            Content::Map(_) => "a map".to_owned(),
        };
        InputError::new(format!("expected {wanted}, found {found}"))
    }

    fn integer(self, most: u64) -> Result<u64, InputError> {
        let wanted = if most < u64::from(u32::MAX) {
            &format!("a whole number up to {most}")
        } else {
            "a whole number"
        };
        let digits = self.text(wanted)?.replace('_', "").to_lowercase();
        let number =
            digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
        number.ok().filter(|number| *number <= most).ok_or_else(|| self.mismatch(wanted))
    }
}

macro_rules! integers {
    ($($method:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, InputError> {
            visitor.visit_u64(self.integer(<$type>::MAX.into())?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Decoder<'_> {
    type Error = InputError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, InputError> {
        match &self.node.content {
            Content::Null => visitor.visit_unit(),
            Content::Text(text) => visitor.visit_str(text),
            // Only a command is read without naming its type.
            Content::List(_) => {
                Self { scope: Scope { in_command: true, ..self.scope }, ..self }.deserialize_seq(visitor)
            }
            Content::Map(_) => self.deserialize_map(visitor),
        }
    }

    integers!(deserialize_u8 u8, deserialize_u16 u16, deserialize_u32 u32, deserialize_u64 u64);

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, InputError> {
        let wanted = "a number such as 1.5";
        visitor.visit_f64(self.text(wanted)?.parse().map_err(|_| self.mismatch(wanted))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, InputError> {
        let wanted = "true or false";
        match self.text(wanted)?.to_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => Err(self.mismatch(wanted)),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, InputError> {
        visitor.visit_string(self.text("text")?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, InputError> {
        self.deserialize_string(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, InputError> {
        match self.node.content {
            Content::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, InputError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, InputError> {
        match self.node.content {
            Content::Null | Content::List(_) => {
                visitor.visit_seq(Items { rest: self.node.items().iter(), scope: self.scope })
            }
            _ => Err(self.mismatch("a list").help("write [one, two], or start each entry's line with `- `")),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, InputError> {
        match &self.node.content {
            Content::Null => visitor.visit_map(Entries::new(Default::default(), self.scope)),
            Content::Map(entries) => visitor.visit_map(Entries::new(entries.iter(), self.scope)),
            _ => Err(self.mismatch("a map of `key: value`")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, InputError> {
        match self.node.content {
            Content::Null | Content::Map(_) => self.deserialize_map(visitor),
            _ => {
                Err(self.mismatch("a map of `key: value`").help(format!("its keys are: {}", keys.join(", "))))
            }
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, InputError> {
        let wanted = format!("one of {}", choices.join(", "));
        match &self.node.content {
            Content::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries::new(entries.iter(), self.scope)))
            }
            _ => {
                let word = self.text(&wanted)?;
                let choice = visitor.visit_enum(StrDeserializer::<InputError>::new(&word));
                choice.map_err(|error| match choices.contains(&word.as_str()) {
                    true => InputError::new(format!("`{word}` needs a value"))
                        .help(format!("write {{ {word}: … }}")),
                    false => error,
                })
            }
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 f32 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'a> {
    rest: std::slice::Iter<'a, Node>,
    scope: Scope<'a>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = InputError;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, InputError> {
        self.rest.next().map(|node| Decoder { node, scope: self.scope }.feed(seed)).transpose()
    }
}

struct Entries<'a> {
    rest: std::slice::Iter<'a, Entry>,
    value: Option<&'a Node>,
    scope: Scope<'a>,
}

impl<'a> Entries<'a> {
    fn new(rest: std::slice::Iter<'a, Entry>, scope: Scope<'a>) -> Self {
        Self { rest, value: None, scope }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = InputError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, InputError> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.value = Some(&entry.value);
        self.scope.spend(&entry.key).map_err(|error| error.located(&entry.at))?;
        let key = seed.deserialize(entry.key.as_str().into_deserializer());
        key.map(Some).map_err(|error: InputError| error.located(&entry.at))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, InputError> {
        let node = self.value.take().expect("serde asks for a key before its value");
        Decoder { node, scope: self.scope }.feed(seed)
    }
}

impl de::Error for InputError {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("key", key, known.iter().copied())
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("choice", word, known.iter().copied())
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("`{key}` is missing"))
    }
}
