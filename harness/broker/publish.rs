//! Taking messages from clients: PUBLISH and its acknowledgements, wills, and the retained store.

use std::sync::Arc;

use bytes::Bytes;

use super::connection::ConnectionId;
use super::core::Core;
use super::refusal::*;
use super::session::{ClientId, Message, Will};
use super::tree;
use crate::wire::{Kind, Packet, Properties, Property, PropertyValue, property};

/// Roughly what a message costs beyond its topic, properties and payload.
const MESSAGE_BYTES: usize = 256;

/// A PUBLISH or a will, before the broker has accepted it.
pub struct Content<'a> {
    pub topic: Arc<str>,
    pub payload: &'a Bytes,
    pub qos: u8,
    pub retain: bool,
    pub properties: Option<&'a Properties>,
}

impl Core {
    pub(super) fn on_publish(
        &mut self,
        id: ConnectionId,
        client: &ClientId,
        packet: &Packet,
    ) -> Result<(), Refusal> {
        let (topic, payload) = packet.message().expect("a PUBLISH has a message");
        let content = Content {
            topic: self.connection(id).resolve_topic(topic, packet.number(property::TOPIC_ALIAS))?,
            payload,
            qos: packet.qos(),
            retain: packet.retain(),
            properties: packet.properties.as_ref(),
        };
        self.check_support(&content)?;
        let Some(packet_id) = packet.id else {
            return match self.take(content, client) {
                Err(refusal) if refusal.code != NOT_AUTHORIZED => Err(refusal),
                _ => Ok(()),
            };
        };

        let qos = content.qos;
        let connection = self.connection(id);
        let is_v5 = connection.is_v5();
        let within = connection.unreleased.len() < connection.receive_maximum;
        let counted = connection.unreleased.contains(&packet_id);
        require(within || counted, RECEIVE_MAXIMUM_EXCEEDED, "too many messages are unacknowledged")?;
        let outcome = match qos {
            2 if self.session(client).unreleased.contains(&packet_id) => Ok(SUCCESS),
            _ => self.check_unused(client, packet_id).and_then(|()| self.take(content, client)),
        };
        let outcome = match outcome {
            // 3.1.1 cannot refuse a message: it acknowledges one that is not authorized, and closes on any other.
            Err(refusal) if !is_v5 && refusal.code == NOT_AUTHORIZED => Ok(SUCCESS),
            Err(refusal) if !is_v5 => return Err(refusal),
            outcome => outcome,
        };
        if qos == 2 && outcome.is_ok() {
            self.session(client).unreleased.insert(packet_id);
            self.connection(id).unreleased.insert(packet_id);
        }
        self.connection(id).acknowledge(
            if qos == 2 { Kind::Pubrec } else { Kind::Puback },
            packet_id,
            outcome,
        );
        Ok(())
    }

    pub(super) fn on_pubrel(&mut self, id: ConnectionId, client: &str, packet: &Packet) {
        let packet_id = packet.id.unwrap_or_default();
        let known = self.session(client).unreleased.remove(&packet_id);
        let outcome = require(known, ID_NOT_FOUND, "no message awaits that PUBREL").map(|()| SUCCESS);
        let connection = self.connection(id);
        connection.unreleased.remove(&packet_id);
        connection.acknowledge(Kind::Pubcomp, packet_id, outcome);
    }

    pub(super) fn on_ack(&mut self, id: ConnectionId, client: &str, packet: &Packet) -> Result<(), Refusal> {
        if let Some((session, connection)) = self.sessions.get_mut(client).zip(self.connections.get_mut(&id))
        {
            session.acknowledged(packet, connection)?;
        }
        self.pump(client);
        Ok(())
    }

    pub(super) fn check_unused(&mut self, client: &str, packet_id: u16) -> Result<(), Refusal> {
        require(!self.session(client).unreleased.contains(&packet_id), ID_IN_USE, "the packet id is in use")
    }

    /// Whether the message needs only features that the broker has.
    pub(super) fn check_support(&self, content: &Content) -> Result<(), Refusal> {
        require(content.qos <= self.options.max_qos, NO_SUCH_QOS, "the QoS is above the maximum")?;
        require(!content.retain || self.options.retain, NO_RETAIN, "this broker retains nothing")
    }

    pub(super) fn message(&self, content: Content, publisher: &ClientId) -> Result<Message, Refusal> {
        require(
            self.options.may_publish(&content.topic),
            NOT_AUTHORIZED,
            "clients cannot publish to that topic",
        )?;
        let mut properties = content.properties.cloned().unwrap_or_default();
        let is_as_said =
            properties.number(property::PAYLOAD_FORMAT) != Some(1) || str::from_utf8(content.payload).is_ok();
        require(is_as_said, BAD_PAYLOAD_FORMAT, "the payload is not UTF-8")?;
        let expiry = properties.number(property::MESSAGE_EXPIRY);
        for id in [property::MESSAGE_EXPIRY, property::TOPIC_ALIAS, property::WILL_DELAY] {
            properties.remove(id);
        }
        let topic_cost = if content.retain { tree::cost(&content.topic) } else { content.topic.len() };
        let cost =
            MESSAGE_BYTES + topic_cost + content.payload.len() + properties.0.iter().map(cost).sum::<usize>();
        Ok(Message {
            topic: content.topic,
            payload: content.payload.clone(),
            qos: content.qos,
            retain: content.retain,
            properties,
            expiry,
            arrived: self.now,
            publisher: publisher.clone(),
            charge: self.budget.charge(cost).ok_or(OUT_OF_MEMORY)?,
        })
    }

    /// A will's expiry starts when it is published.
    pub(super) fn release_will(&mut self, will: Will) {
        self.publish(Message { arrived: self.now, ..will.message });
    }

    /// Retains a message of the broker's own.
    pub(super) fn announce(&mut self, topic: &str, payload: &'static str) {
        self.publish(Message {
            topic: topic.into(),
            payload: payload.into(),
            qos: 0,
            retain: self.options.retain,
            properties: Properties::default(),
            expiry: None,
            arrived: self.now,
            publisher: "".into(),
            charge: self.budget.nothing(),
        });
    }

    /// Gives the reason code of the acknowledgement.
    fn take(&mut self, content: Content, client: &ClientId) -> Result<u8, Refusal> {
        let message = self.message(content, client)?;
        Ok(if self.publish(message) { SUCCESS } else { NO_SUBSCRIBERS })
    }

    /// True if it had any subscriber.
    fn publish(&mut self, message: Message) -> bool {
        let message = Arc::new(message);
        if message.retain && message.payload.is_empty() {
            self.retained.remove(&message.topic);
        } else if message.retain {
            *self.retained.slot(&message.topic) = Some(message.clone());
        }
        self.route(&message)
    }
}

fn cost(property: &Property) -> usize {
    size_of::<Property>()
        + match &property.value {
            PropertyValue::Number(_) => 0,
            PropertyValue::Bytes(bytes) | PropertyValue::Raw(bytes) => bytes.len(),
            PropertyValue::Pair(key, value) => key.len() + value.len(),
        }
}
