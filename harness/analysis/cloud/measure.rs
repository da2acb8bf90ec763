//! What a limit can be about, and how much of it a client's packet has.

use std::collections::HashSet;

use bytes::Bytes;
use serde::Deserialize;

use crate::analysis::infer::{Message, Seen};
use crate::wire::{Body, Packet};

/// More than any service allows, and few enough to keep.
const MOST_SUBSCRIPTIONS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    ProtocolLevel,
    Keepalive,
    ClientId,
    ClientIdBytes,
    /// Empty if there is none.
    User,
    /// In upper case.
    PacketType,
    PacketBytes,
    /// This and the next three are of a PUBLISH or a will.
    Qos,
    Retain,
    PayloadBytes,
    Topic,
    Filter,
    /// Of a topic or a filter.
    TopicBytes,
    TopicLevels,
    SubscriptionQos,
    FiltersInPacket,
    /// Those made on this connection and still in force.
    Subscriptions,
}

impl Measure {
    pub fn is_text(self) -> bool {
        matches!(self, Self::ClientId | Self::User | Self::PacketType | Self::Topic | Self::Filter)
    }

    pub fn in_words(self, number: usize) -> String {
        match self {
            Self::ProtocolLevel => format!("protocol level {number}"),
            Self::Keepalive => format!("{number} s"),
            Self::Qos | Self::SubscriptionQos => format!("QoS {number}"),
            Self::Retain => format!("RETAIN {number}"),
            Self::TopicLevels => format!("{number} levels"),
            Self::FiltersInPacket => format!("{number} filters"),
            Self::Subscriptions => format!("{number} subscriptions"),
            _ => format!("{number} bytes"),
        }
    }
}

pub enum Quantity {
    Number(usize),
    Text(String),
}

pub struct Measured {
    pub measure: Measure,
    pub quantity: Quantity,
    /// The name of the packet's field that holds it; empty for none.
    pub field: &'static str,
}

fn number(measure: Measure, number: impl Into<usize>, field: &'static str) -> Measured {
    Measured { measure, quantity: Quantity::Number(number.into()), field }
}

fn text(measure: Measure, bytes: &[u8], field: &'static str) -> Measured {
    Measured { measure, quantity: Quantity::Text(String::from_utf8_lossy(bytes).into()), field }
}

/// What one connection's client has said so far.
#[derive(Default)]
pub struct ClientState {
    id: Option<String>,
    filters: HashSet<Bytes>,
}

impl ClientState {
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    pub fn measures(&mut self, seen: &Seen, message: Option<&Message>) -> Vec<Measured> {
        let mut all = vec![
            text(Measure::PacketType, seen.packet.kind.to_string().as_bytes(), "type"),
            number(Measure::PacketBytes, seen.frame.length, "length"),
        ];
        match &seen.packet.body {
            Body::Connect(connect) => {
                let id = connect.client_id.as_deref().unwrap_or_default();
                self.id = Some(String::from_utf8_lossy(id).into());
                all.extend([
                    number(Measure::ProtocolLevel, connect.level, "level"),
                    number(Measure::Keepalive, connect.keepalive, "keepalive"),
                    text(Measure::ClientId, id, "client_id"),
                    number(Measure::ClientIdBytes, id.len(), "client_id"),
                    text(Measure::User, connect.user.as_deref().unwrap_or_default(), "user"),
                ]);
            }
            Body::Subscribe(list) => {
                // A name finds only the first field that has it.
                let [filter, qos] = if list.len() == 1 { ["filter", "qos"] } else { [""; 2] };
                for subscription in list {
                    let of_filter = [Measure::Filter, Measure::TopicBytes, Measure::TopicLevels];
                    all.extend(of_filter.map(|measure| text(measure, &subscription.filter, filter)));
                    all.push(number(Measure::SubscriptionQos, subscription.qos(), qos));
                    if self.filters.len() < MOST_SUBSCRIPTIONS {
                        self.filters.insert(Bytes::copy_from_slice(&subscription.filter));
                    }
                }
                all.push(number(Measure::FiltersInPacket, list.len(), ""));
                all.push(number(Measure::Subscriptions, self.filters.len(), ""));
            }
            Body::Unsubscribe(filters) => self.filters.retain(|filter| !filters.contains(filter)),
            _ => {}
        }
        if let Some(message) = message {
            let [qos, retain, payload, topic] = match message.is_will {
                true => ["connect_flags", "connect_flags", "will.payload", "will.topic"],
                false => ["qos", "retain", "payload", "topic"],
            };
            all.extend([
                number(Measure::Qos, message.qos, qos),
                number(Measure::Retain, message.retain, retain),
                number(Measure::PayloadBytes, message.length, payload),
            ]);
            let of_topic = [Measure::Topic, Measure::TopicBytes, Measure::TopicLevels];
            all.extend(of_topic.map(|measure| text(measure, message.topic.as_bytes(), topic)));
        }
        all
    }

    /// All that a client under command chooses: how many filters go into one packet, unless it was told that too.
    pub fn bundling(packet: &Packet, most_commanded: usize) -> Vec<Measured> {
        match &packet.body {
            Body::Subscribe(list) if most_commanded <= 1 || list.len() > most_commanded => {
                vec![number(Measure::FiltersInPacket, list.len(), "")]
            }
            _ => Vec::new(),
        }
    }
}
