//! One of each kind of thing that an application sent. `learn` reads these, so it needs no timeline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Samples {
    pub items: Vec<Sample>,
    /// There was too much traffic to look at all of it, or too many kinds to keep.
    #[serde(default)]
    pub partial: bool,
}

impl Samples {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn absorb(&mut self, other: Self) {
        self.items.extend(other.items);
        self.partial |= other.partial;
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    pub kind: SampleKind,
    /// For a subscription, its filter.
    pub topic: String,
    pub qos: u8,
    pub retain: bool,
    pub payload: SamplePayload,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SampleKind {
    Publish,
    Will,
    Subscribe,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SamplePayload {
    Empty,
    /// With its keys and types, and none of its values.
    Json(serde_json::Value),
    /// The text itself, if it is one short word such as `online`.
    Text(Option<String>),
    /// Bytes that are no text, or JSON that was not kept whole.
    Opaque,
}
