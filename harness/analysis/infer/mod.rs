//! What traffic shows of an application's interface: its messages, the patterns of its topics and the shapes of its
//! payloads. Contracts, the comparison of two releases and snapshots all rest on it.

mod message;
mod shape;
#[cfg(test)]
mod tests;
mod topic;
mod varying;

pub use message::{Message, Seen, messages, packets};
pub use shape::{Field, JsonType, PayloadShape, Shape};
pub use topic::{TopicPattern, TopicPatterns};
pub use varying::{Varying, varying};
