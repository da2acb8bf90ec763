//! Bytes to fields and back. It holds, builds and shows invalid packets too, and leaves judging them to the monitor.
//! No I/O, no clock.

mod access;
mod decode;
mod encode;
mod field;
mod frame;
mod notation;
mod packet;
pub mod property;
pub mod reason;
#[cfg(test)]
mod tests;
pub mod topic;
mod value;

pub use access::field_names;
pub use decode::{Decoded, Flaw, FlawKind, decode, explain};
pub use field::{Field, range_of};
pub use frame::{FrameError, Framer, Header, MAX_REMAINING_LENGTH, header, put_varint};
pub use notation::Notation;
pub use packet::{Body, Connect, Distortion, Kind, Packet, Side, Subscription, Version, Will};
pub use property::{Properties, Property, PropertyValue};
pub use value::{Value, quoted};
