//! The packets and the application messages of a case.

use std::collections::HashMap;

use bytes::Bytes;

use crate::model::{CaseResult, Frame, Happening};
use crate::wire::{self, Body, Connect, Packet, Properties, Side, Version, property};

/// A packet of a timeline.
pub struct Seen<'a> {
    /// An index into the timeline.
    pub event: usize,
    /// An index into the case's connections.
    pub connection: usize,
    pub from: Side,
    pub by_subject: bool,
    pub version: Version,
    pub frame: &'a Frame,
    pub packet: Packet,
}

/// A PUBLISH, or the will of a CONNECT.
#[derive(Clone, Debug)]
pub struct Message {
    /// An index into the timeline.
    pub event: usize,
    /// An index into the case's connections.
    pub connection: usize,
    pub from: Side,
    pub by_subject: bool,
    pub is_will: bool,
    /// In full, even if it was sent as an alias.
    pub topic: String,
    pub qos: u8,
    pub retain: bool,
    pub dup: bool,
    pub properties: Properties,
    /// As much as was kept.
    pub payload: Bytes,
    /// Of the payload on the wire.
    pub length: usize,
}

impl Message {
    pub fn is_whole(&self) -> bool {
        self.payload.len() == self.length
    }
}

/// Each packet that can be read, at least as far as it was kept.
pub fn packets(case: &CaseResult) -> impl Iterator<Item = Seen<'_>> {
    case.timeline.iter().enumerate().filter_map(|(event, it)| {
        let Happening::Packet { connection, from, frame } = &it.what else { return None };
        let link = case.connections.get(*connection)?;
        let packet = wire::decode(&frame.bytes, link.mqtt).packet;
        let by_subject = link.subject == Some(*from);
        Some(Seen {
            event,
            connection: *connection,
            from: *from,
            by_subject,
            version: link.mqtt,
            frame,
            packet,
        })
    })
}

/// In the order of the timeline.
pub fn messages(case: &CaseResult) -> impl Iterator<Item = Message> {
    let mut reader = MessageReader::default();
    packets(case).filter_map(move |seen| reader.read(&seen))
}

/// Remembers topic aliases from packet to packet.
#[derive(Default)]
pub struct MessageReader {
    aliases: HashMap<(usize, Side, u32), Bytes>,
}

impl MessageReader {
    /// None also if its topic cannot be told, because its alias was set out of sight.
    pub fn read(&mut self, seen: &Seen) -> Option<Message> {
        let &Seen { event, connection, from, by_subject, frame, ref packet, .. } = seen;
        let message = |topic: &[u8], payload: &Bytes, properties: &Option<Properties>| Message {
            event,
            connection,
            from,
            by_subject,
            is_will: false,
            topic: String::from_utf8_lossy(topic).into_owned(),
            qos: packet.qos(),
            retain: packet.retain(),
            dup: packet.dup(),
            properties: properties.clone().unwrap_or_default(),
            length: payload.len(),
            payload: payload.clone(),
        };
        let message = match &packet.body {
            Body::Publish { topic, payload } => {
                let topic = match packet.number(property::TOPIC_ALIAS).map(|alias| (connection, from, alias))
                {
                    Some(alias) if topic.is_empty() => self.aliases.get(&alias)?,
                    Some(alias) => {
                        self.aliases.insert(alias, Bytes::copy_from_slice(topic));
                        topic
                    }
                    None => topic,
                };
                let length = payload.len() + frame.length.saturating_sub(frame.bytes.len());
                Message { length, ..message(topic, payload, &packet.properties) }
            }
            Body::Connect(connect) => {
                let (qos, retain) = (connect.will_qos(), connect.has(Connect::WILL_RETAIN));
                let will = connect.will.as_ref()?;
                Message {
                    is_will: true,
                    qos,
                    retain,
                    ..message(&will.topic, &will.payload, &will.properties)
                }
            }
            _ => return None,
        };
        (!message.topic.is_empty()).then_some(message)
    }
}
