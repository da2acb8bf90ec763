//! How much of some observed traffic was judged, and why not the rest.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Extent {
    /// The MQTT connections that were found.
    pub connections: usize,
    /// Those of them that were judged in full.
    pub whole_connections: usize,
    /// The packets that were judged.
    pub packets: u64,
    /// Those of them that follow a gap, and so were judged only by the rules that need no history.
    pub packets_without_history: u64,
    /// The size of the packets that were judged.
    pub bytes: u64,
    /// If there is any, the traffic was judged only in part.
    pub omissions: Vec<Omission>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Omission {
    pub why: String,
    /// How many it touches; 0 if it is about the whole file.
    pub connections: usize,
    /// How many are known to have gone unjudged.
    pub bytes: u64,
}
