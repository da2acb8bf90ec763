//! What traffic shows of an application's interface: its messages, the patterns of its topics and the shapes of its
//! payloads. Contracts, the comparison of two releases and snapshots all rest on it.

mod message;
mod sampler;
mod shape;
#[cfg(test)]
mod tests;
mod topic;
mod varying;

pub use message::{Message, MessageReader, Seen, messages, packets};
pub use sampler::Sampler;
pub use shape::{Field, JsonType, PayloadShape, Shape};
pub use topic::{TopicPattern, TopicPatterns};
pub use varying::{Varying, varying};
