//! Reads typed settings out of the tree, filling in variables and placing each mistake on its line.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::mistake::Mistake;
use super::tree::{Entry, Node, Shape};
use super::variables::Scope;

pub fn decode<T: DeserializeOwned>(node: &Node, scope: Scope<'_>) -> Result<T, Mistake> {
    Decoder { node, scope }.feed(std::marker::PhantomData)
}

/// A scalar is text until a setting's type says otherwise, so `serial: 0123` keeps its zero.
#[derive(Clone, Copy)]
struct Decoder<'a> {
    node: &'a Node,
    scope: Scope<'a>,
}

impl Decoder<'_> {
    fn feed<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Mistake> {
        seed.deserialize(self).map_err(|mistake| mistake.at(self.node.line))
    }

    fn text(self, wanted: &str) -> Result<String, Mistake> {
        match &self.node.shape {
            Shape::Text(text) => self.scope.expand(text),
            _ => Err(self.mismatch(wanted)),
        }
    }

    fn mismatch(self, wanted: &str) -> Mistake {
        let found = match &self.node.shape {
            Shape::Null => "nothing".to_owned(),
            Shape::Text(text) => format!("`{text:.60}`"),
            Shape::List(_) => "a list".to_owned(),
            Shape::Map(_) => "a map".to_owned(),
        };
        Mistake::new(format!("expected {wanted}, found {found}"))
    }

    fn integer(self, most: u64) -> Result<u64, Mistake> {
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
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            visitor.visit_u64(self.integer(<$type>::MAX.into())?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Decoder<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match &self.node.shape {
            Shape::Null => visitor.visit_unit(),
            Shape::Text(_) => self.deserialize_string(visitor),
            Shape::List(_) => self.deserialize_seq(visitor),
            Shape::Map(_) => self.deserialize_map(visitor),
        }
    }

    integers!(deserialize_u8 u8, deserialize_u16 u16, deserialize_u32 u32, deserialize_u64 u64);

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let wanted = "a number such as 1.5";
        visitor.visit_f64(self.text(wanted)?.parse().map_err(|_| self.mismatch(wanted))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let wanted = "true or false";
        match self.text(wanted)?.to_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => Err(self.mismatch(wanted)),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_string(self.text("text")?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_string(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.node.shape {
            Shape::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.node.shape {
            Shape::Null | Shape::List(_) => {
                visitor.visit_seq(Items { rest: self.node.items().iter(), scope: self.scope })
            }
            _ => Err(self.mismatch("a list").help("write [one, two], or start each entry's line with `- `")),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match &self.node.shape {
            Shape::Null => visitor.visit_map(Entries::new(Default::default(), self.scope)),
            Shape::Map(entries) => visitor.visit_map(Entries::new(entries.iter(), self.scope)),
            _ => Err(self.mismatch("a map of `key: value`")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match self.node.shape {
            Shape::Null | Shape::Map(_) => self.deserialize_map(visitor),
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
    ) -> Result<V::Value, Mistake> {
        let wanted = format!("one of {}", choices.join(", "));
        match &self.node.shape {
            Shape::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries::new(entries.iter(), self.scope)))
            }
            _ => {
                let word = self.text(&wanted)?;
                let choice = visitor.visit_enum(StrDeserializer::<Mistake>::new(&word));
                choice.map_err(|mistake| match choices.contains(&word.as_str()) {
                    true => {
                        Mistake::new(format!("`{word}` needs a value")).help(format!("write {{ {word}: … }}"))
                    }
                    false => mistake,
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
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mistake> {
        self.rest.next().map(|node| Decoder { node, scope: self.scope }.feed(seed)).transpose()
    }
}

type EntryIter<'a> = indexmap::map::Iter<'a, std::rc::Rc<str>, Entry>;

struct Entries<'a> {
    rest: EntryIter<'a>,
    value: Option<&'a Node>,
    scope: Scope<'a>,
}

impl<'a> Entries<'a> {
    fn new(rest: EntryIter<'a>, scope: Scope<'a>) -> Self {
        Self { rest, value: None, scope }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mistake> {
        let Some((key, entry)) = self.rest.next() else { return Ok(None) };
        self.value = Some(&entry.value);
        let key = seed.deserialize(key.as_ref().into_deserializer());
        key.map(Some).map_err(|mistake: Mistake| mistake.at(entry.key_line))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mistake> {
        let node = self.value.take().expect("serde asks for a key before its value");
        Decoder { node, scope: self.scope }.feed(seed)
    }
}
