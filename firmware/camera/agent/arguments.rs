//! Turns the words of a command into the client's arguments.

use core::str::FromStr;

use super::super::client::property::{Form, KINDS, Property, Value};
use super::super::client::{Error, Filter, Message, Version};
use super::super::data::Data;
use super::super::list::List;
use super::line::Command;

/// More than a command's line has room to name.
pub type PropertyList<'a> = List<Property<'a>, 64>;
pub type FilterList<'a> = List<Filter<'a>, 112>;

const MISSING: Error = Error::Invalid("the command lacks a key");

fn parse<T: FromStr>(value: Data) -> Result<T, Error> {
    let number = str::from_utf8(value.head).ok().and_then(|text| text.parse().ok());
    number.ok_or(Error::Invalid("a number is out of range"))
}

impl<'a> Command<'a> {
    pub fn get(&self, key: &str) -> Option<Data<'a>> {
        self.words.iter().find(|word| word.key == key).map(|word| word.value)
    }

    pub fn need(&self, key: &str) -> Result<Data<'a>, Error> {
        self.get(key).ok_or(MISSING)
    }

    pub fn name(&self, key: &str) -> Result<&'a str, Error> {
        let value = Some(self.need(key)?).filter(|value| value.tail.len == 0).ok_or(Error::Memory)?;
        str::from_utf8(value.head).map_err(|_| Error::Invalid("a name is not text"))
    }

    /// 0 if the key is absent.
    pub fn number<T: FromStr + Default>(&self, key: &str) -> Result<T, Error> {
        self.get(key).map_or(Ok(T::default()), parse)
    }

    pub fn flag(&self, key: &str) -> Result<bool, Error> {
        Ok(self.number::<u8>(key)? != 0)
    }

    pub fn address(&self) -> Result<(&'a str, u16), Error> {
        Ok((self.name("host")?, parse(self.need("port")?)?))
    }

    pub fn version(&self) -> Result<Version, Error> {
        match self.get("mqtt").map(|value| value.head) {
            None | Some(b"3.1.1") => Ok(Version::V311),
            Some(b"5") => Ok(Version::V5),
            Some(_) => Err(Error::Invalid("no such version of MQTT")),
        }
    }

    /// The message whose topic, payload, QoS and retain flag have those keys.
    pub fn message<'b>(&self, keys: [&str; 4], properties: &'b [Property<'b>]) -> Result<Message<'b>, Error>
    where
        'a: 'b,
    {
        let [topic, payload, qos, retain] = keys;
        Ok(Message {
            topic: self.need(topic)?,
            payload: self.get(payload).unwrap_or_default(),
            qos: self.number(qos)?,
            retain: self.flag(retain)?,
            properties,
        })
    }

    pub fn properties(&self, prefix: &str) -> Result<PropertyList<'a>, Error> {
        let mut properties = PropertyList::default();
        let mut words =
            self.words.iter().filter_map(|word| Some((word.key.strip_prefix(prefix)?, word.value)));
        while let Some((name, data)) = words.next() {
            let Some(kind) = KINDS.iter().find(|kind| kind.name == name) else { continue };
            let value = match kind.form {
                Form::Fixed(_) | Form::Varint => Value::Number(parse(data)?),
                Form::Text | Form::Binary => Value::Bytes(data),
                Form::Pair => {
                    Value::Pair(data, words.next().filter(|it| it.0 == "user_value").ok_or(MISSING)?.1)
                }
            };
            properties.push(Property { kind, value })?;
        }
        Ok(properties)
    }

    pub fn filters(&self) -> Result<FilterList<'a>, Error> {
        let mut filters = FilterList::default();
        for word in self.words.iter() {
            match (word.key, filters.last_mut()) {
                ("filter", _) => filters.push(Filter { filter: word.value, ..Filter::default() })?,
                ("qos", Some(last)) => last.qos = parse(word.value)?,
                ("no_local", Some(last)) => last.no_local = parse::<u8>(word.value)? != 0,
                ("retain_as_published", Some(last)) => {
                    last.retain_as_published = parse::<u8>(word.value)? != 0
                }
                ("retain_handling", Some(last)) => last.retain_handling = parse(word.value)?,
                _ => {}
            }
        }
        Ok(filters)
    }
}
