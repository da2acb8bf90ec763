//! What an application sends over a whole run. An image without an agent sends when it likes, so its
//! traffic cannot be compared packet by packet; what stays the same throughout a run can.

use std::collections::BTreeMap;

use super::traffic::{self, Json, Stream};
use crate::model::{CaseResult, Mask};

/// By packet type and topic.
#[derive(Default)]
pub struct Profile(pub BTreeMap<String, PacketProfile>);

#[derive(Default)]
pub struct PacketProfile {
    pub packets: usize,
    /// A field's value, or none if it varies.
    pub fields: BTreeMap<String, Option<String>>,
}

impl Profile {
    pub fn add(&mut self, case: &CaseResult, more_masks: &[Mask]) {
        self.add_streams(&traffic::streams(case, more_masks, Json::ByField));
    }

    pub fn add_streams(&mut self, streams: &[Stream]) {
        let sent = streams.iter().filter(|stream| stream.by_subject).flat_map(|stream| &stream.packets);
        // Acknowledgements and farewells follow from what the harness did, and the cases judge them.
        let unprompted = ["CONNECT", "PUBLISH ", "SUBSCRIBE", "UNSUBSCRIBE"];
        for packet in sent.filter(|packet| unprompted.iter().any(|kind| packet.name.starts_with(kind))) {
            let habit = self.0.entry(packet.name.clone()).or_default();
            habit.packets += 1;
            for (name, value) in packet.values() {
                let by_chance = matches!(name.as_str(), "id" | "dup" | "topic") || name.ends_with("length");
                if !by_chance {
                    let known = habit.fields.entry(name).or_insert_with(|| Some(value.clone()));
                    known.take_if(|known| *known != value);
                }
            }
        }
    }
}
