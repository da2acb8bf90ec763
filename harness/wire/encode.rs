//! Fields to bytes.

use bytes::{BufMut, Bytes};

use super::frame::put_varint;
use super::packet::{Body, Connect, Packet};
use super::property::{self, Properties, PropertyValue, Type};

impl Packet {
    pub fn encode(&self) -> Bytes {
        let mut fields = Vec::with_capacity(64);
        let payload = self.put_fields(&mut fields);
        let length = (fields.len() + payload.len() + self.trailing.len())
            .saturating_sub(self.distortion.truncate as usize);
        let mut frame = Vec::with_capacity(length + 5);
        frame.put_u8((self.kind as u8) << 4 | self.flags & 0x0f);
        put_varint(&mut frame, self.distortion.length.unwrap_or(length as u32), self.distortion.length_bytes);
        let end = (frame.len() + length).saturating_sub(self.distortion.unsent as usize);
        for part in [&fields[..], payload, &self.trailing[..]] {
            frame.put_slice(part);
        }
        frame.truncate(end);
        frame.into()
    }

    /// Returns a PUBLISH's payload, which would be costly to copy twice.
    fn put_fields(&self, out: &mut Vec<u8>) -> &[u8] {
        match &self.body {
            Body::Connect(connect) => {
                put_string(out, &connect.protocol);
                out.put_slice(&[connect.level, connect.flags]);
                out.put_u16(connect.keepalive);
            }
            Body::Connack { flags } => out.put_u8(*flags),
            Body::Publish { topic, .. } => put_string(out, topic),
            _ => {}
        }
        self.id.into_iter().for_each(|id| out.put_u16(id));
        out.extend(self.code);
        if let Some(properties) = &self.properties {
            put_properties(out, properties, self.distortion.properties_length);
        }
        match &self.body {
            Body::Publish { payload, .. } => return payload,
            Body::Connect(connect) => put_connect_payload(out, connect),
            Body::Subscribe(subscriptions) => subscriptions.iter().for_each(|subscription| {
                put_string(out, &subscription.filter);
                out.put_u8(subscription.options);
            }),
            Body::Unsubscribe(filters) => filters.iter().for_each(|filter| put_string(out, filter)),
            Body::Codes(codes) => out.put_slice(codes),
            Body::Connack { .. } | Body::Empty => {}
        }
        &[]
    }
}

fn put_connect_payload(out: &mut Vec<u8>, connect: &Connect) {
    connect.client_id.iter().for_each(|id| put_string(out, id));
    if let Some(will) = &connect.will {
        will.properties.iter().for_each(|properties| put_properties(out, properties, None));
        put_string(out, &will.topic);
        put_string(out, &will.payload);
    }
    connect.user.iter().chain(&connect.password).for_each(|field| put_string(out, field));
}

fn put_string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.put_u16(bytes.len() as u16);
    out.put_slice(bytes);
}

fn put_properties(out: &mut Vec<u8>, properties: &Properties, declared: Option<u32>) {
    let mut list = Vec::new();
    for property in &properties.0 {
        list.put_u8(property.id);
        match &property.value {
            PropertyValue::Number(number) => match property::by_id(property.id).map(|known| known.value_type)
            {
                Some(Type::Byte) => list.put_u8(*number as u8),
                Some(Type::TwoBytes) => list.put_u16(*number as u16),
                Some(Type::Varint) => put_varint(&mut list, *number, 0),
                _ => list.put_u32(*number),
            },
            PropertyValue::Bytes(bytes) => put_string(&mut list, bytes),
            PropertyValue::Pair(key, value) => {
                [key, value].into_iter().for_each(|text| put_string(&mut list, text))
            }
            PropertyValue::Raw(bytes) => list.put_slice(bytes),
        }
    }
    put_varint(out, declared.unwrap_or(list.len() as u32), 0);
    out.put_slice(&list);
}
