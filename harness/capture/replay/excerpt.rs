//! Which events of a long connection go into its scenario: the opening, and the way to the first fault.

use crate::model::{Event, Happening};
use crate::wire::{self, Kind, Version};

/// With these, and three characters for a byte, two scenarios stay within what a file may hold.
const MOST_PACKETS: usize = 1000;
const MOST_BYTES: usize = 256 << 10;
/// A longer one is written as filler.
pub const LONGEST_PAYLOAD: usize = 16 << 10;

pub struct Excerpt {
    /// Places in the timeline.
    pub events: Vec<usize>,
    pub is_whole: bool,
}

#[derive(Default)]
struct Size {
    packets: usize,
    bytes: usize,
}

impl Size {
    /// Returns whether the sum is still within this share of the limits.
    fn add(&mut self, event: &Event, version: Version, share: usize) -> bool {
        if let Happening::Packet { frame, .. } = &event.what {
            let decoded = wire::decode(&frame.bytes, version);
            let payload = decoded.packet.message().map_or(0, |(_, payload)| payload.len());
            let is_filler = payload > LONGEST_PAYLOAD && decoded.flaw.is_none() && decoded.padded.is_none();
            self.packets += 1;
            self.bytes += frame.length - if is_filler { payload } else { 0 };
        }
        self.packets <= MOST_PACKETS / share && self.bytes <= MOST_BYTES / share
    }
}

pub fn choose(timeline: &[Event], version: Version, first_fault: Option<usize>) -> Excerpt {
    let mut lead_up = Size::default();
    let before_fault = &timeline[..first_fault.unwrap_or(0)];
    let too_early = before_fault.iter().rposition(|event| !lead_up.add(event, version, 2));

    let (mut size, mut events) = (Size::default(), Vec::new());
    for (index, event) in timeline.iter().enumerate() {
        if let Happening::Packet { frame, .. } = &event.what {
            let kind = Kind::of_first_byte(frame.bytes[0]);
            let is_routine =
                matches!(kind, Kind::Publish | Kind::Pingreq | Kind::Pingresp) || kind.is_publish_ack();
            if is_routine && Some(index) <= too_early {
                continue;
            }
            if frame.bytes.len() < frame.length || !size.add(event, version, 1) {
                break;
            }
        }
        events.push(index);
    }
    Excerpt { is_whole: events.len() == timeline.len(), events }
}
