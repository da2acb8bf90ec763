//! What a subject offers under one version: what `run` learns of it, and the legal habits that sessions turn on.

use std::sync::Arc;

use super::message::Message;
use crate::scenario::{Facts, NS_LENGTH};
use crate::wire::{Value, Version};

/// What a broker sends to a client that has several matching subscriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copies {
    One,
    ForEach,
}

#[derive(Clone)]
pub struct Offer {
    pub version: Version,
    pub facts: Arc<Facts>,
    /// The properties of a device's ordinary CONNECT, or of a broker's CONNACK.
    pub announced: Value,
    /// How many messages it sends before it waits for an acknowledgement.
    pub window: usize,
    /// How many QoS 2 messages it takes before it needs a PUBREL.
    pub capacity: usize,
    pub copies: Option<Copies>,
    /// A broker may grant less than it takes.
    pub highest_grant: u8,
    /// Whether it keeps a retained message of QoS 0, if that is always the same.
    pub retains_qos0: Option<bool>,
}

impl Offer {
    pub fn new(version: Version, facts: Arc<Facts>, announced: Value) -> Self {
        let announced = if version == Version::V5 { announced } else { Value::Null };
        let capacity = number(&announced, "receive_maximum").unwrap_or(usize::MAX);
        Self {
            version,
            facts,
            announced,
            window: usize::MAX,
            capacity,
            copies: None,
            highest_grant: 2,
            retains_qos0: None,
        }
    }

    pub fn is_v5(&self) -> bool {
        self.version == Version::V5
    }

    pub fn has(&self, capability: &str) -> bool {
        self.facts.has(capability)
    }

    /// For what a device is taken to have unless the rig says otherwise.
    pub fn lacks(&self, capability: &str) -> bool {
        self.facts.limits.is_lacking(capability)
    }

    pub fn highest_qos(&self) -> u8 {
        if self.has("qos2") { 2 } else { self.has("qos1").into() }
    }

    pub fn highest_publishing_qos(&self) -> u8 {
        let stated = self.device_limit("publish_qos").map_or(self.highest_qos(), |qos| qos as u8);
        (1..=stated).take_while(|qos| !self.lacks(&format!("qos{qos}"))).last().unwrap_or(0)
    }

    pub fn announces(&self, property: &str) -> Option<usize> {
        number(&self.announced, property)
    }

    pub fn device_limit(&self, name: &str) -> Option<usize> {
        number(&self.facts.device, name)
    }

    /// The length of a topic once `$ns` is filled in.
    pub fn length_of(&self, text: &str) -> usize {
        let ns = NS_LENGTH + self.facts.limits.prefix().len();
        match text {
            "$device.topic" => {
                self.facts.device.member("topic").as_bytes().map_or(ns + "/in".len(), |topic| topic.len())
            }
            _ => text.len() + text.matches("$ns").count() * (ns - "$ns".len()),
        }
    }

    pub fn takes_string(&self, length: usize) -> bool {
        let limits = &self.facts.limits;
        let told = [limits.max_topic, limits.max_payload, limits.max_packet.map(|size| size / 2)];
        let told = told.into_iter().flatten().map(|limit| limit as usize);
        let announced = self.announces("maximum_packet_size").map(|size| size / 2);
        told.chain(announced).chain(self.device_limit("max_string")).all(|limit| length <= limit)
    }

    /// `payload_limit` names the one of a device's limits that applies.
    pub fn takes(&self, message: &Message, payload_limit: &str) -> bool {
        let (limits, size) = (&self.facts.limits, |limit: Option<u32>| limit.map(|limit| limit as usize));
        let payloads = [size(limits.max_payload), self.device_limit(payload_limit)];
        let packets = [size(limits.max_packet), self.announces("maximum_packet_size")];
        self.takes_string(message.topic.length)
            && payloads.into_iter().flatten().all(|limit| message.length <= limit)
            && packets.into_iter().flatten().all(|limit| message.largest_packet() <= limit)
    }
}

fn number(map: &Value, name: &str) -> Option<usize> {
    map.member(name).as_int()?.try_into().ok()
}
