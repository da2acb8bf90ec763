//! Topic contracts in AsyncAPI: which topics there are, and the QoS, retain flag and payload of each.

mod address;
mod document;
mod judge;
pub mod learn;
mod read;
mod schema;
#[cfg(test)]
pub(super) mod tests;

use self::address::Address;
use self::schema::{SchemaId, Schemas};
use crate::error::Location;

/// Marks the operation of a will, for which AsyncAPI has no place among its channels.
const WILL: &str = "x-mqtt-will";
/// Marks a parameter that stands for the rest of a topic, since AsyncAPI allows no `#` in an address.
const MULTI_LEVEL: &str = "x-mqtt-multi-level";

pub struct Contract {
    at: Location,
    channels: Vec<Channel>,
    /// Operations refer to these by index.
    messages: Vec<MessageTerms>,
    schemas: Schemas,
    /// What the file says that is not about MQTT messages, in words.
    pub passed_over: Vec<String>,
}

struct Channel {
    address: Address,
    parameters: Vec<Parameter>,
    /// At least one.
    operations: Vec<Operation>,
}

struct Parameter {
    name: String,
    at: Location,
    schema: Option<SchemaId>,
    /// The part of the message that repeats its value, and a JSON pointer into that.
    location: Option<(Part, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Payload,
    Headers,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Send,
    Will,
    Receive,
}

struct Operation {
    action: Action,
    qos: Option<(u8, Location)>,
    retain: Option<(bool, Location)>,
    properties: Vec<PropertyTerms>,
    /// With none, any payload will do.
    messages: Vec<usize>,
}

struct MessageTerms {
    at: Location,
    encoding: Encoding,
    payload: Option<SchemaId>,
    headers: Vec<SchemaId>,
    properties: Vec<PropertyTerms>,
}

/// How a payload's bytes become the value that its schema judges.
#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Json,
    /// JSON by its content type, but its schema is of a string, which devices send without quotes.
    JsonOrWord,
    /// Text, or the number or other JSON that the text spells.
    Text,
    /// A string with one character for each byte.
    Bytes,
}

/// Of a property of MQTT 5.0.
struct PropertyTerms {
    id: u8,
    schema: SchemaId,
    at: Location,
    /// The contract gives its value, and not merely a schema for it.
    is_required: bool,
}

impl Contract {
    /// By the index that the judging tells.
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.channels.iter().map(|channel| channel.address.text.as_str())
    }
}
