//! The packets that a script sends, field by field.

use std::collections::HashMap;

use bytes::Bytes;
use itertools::Itertools;

use super::python::{self, StandIns};
use super::writer::Writer;
use super::{Written, unfit};
use crate::model::Recipe;
use crate::scenario::{Draft, Outgoing};
use crate::wire::property::{self, Type};
use crate::wire::{self, Connect, Field, Kind, Packet, Value, Version};

impl Writer<'_> {
    /// The draft with the actor's client id, keep-alive and login, as the run filled them in.
    pub fn with_defaults(&self, actor: &str, draft: &Draft) -> Draft {
        let mut draft = draft.clone();
        if draft.kind != Kind::Connect {
            return draft;
        }
        let (ns, prefix) = (&self.recorded.normalise.ns, &self.setting.topic_prefix);
        let id =
            draft.fields.entry("client_id".into()).or_insert_with(|| Value::text(format!("{ns}{actor}")));
        if let Value::Bytes(id) = id
            && id.starts_with(format!("{prefix}{ns}").as_bytes())
        {
            *id = id.slice(prefix.len()..);
        }
        let keepalive = match self.faces_device() {
            true => self.facts.device.member("usual_keepalive"),
            false => self.setting.keepalive.into(),
        };
        if !keepalive.is_null() {
            draft.fields.entry("keepalive".into()).or_insert(keepalive);
        }
        if self.setting.login && !draft.fields.contains_key("user") && !draft.fields.contains_key("password")
        {
            let broker = &self.facts.broker;
            draft = draft.with("user", broker.member("user")).with("password", broker.member("password"));
        }
        draft
    }

    pub fn outgoing(&mut self, actor: &str, outgoing: &Outgoing) -> Written<(Bytes, String)> {
        match outgoing {
            Outgoing::Raw(bytes) if bytes.is_empty() || StandIns::are_in(bytes) => {
                unfit("it sends bytes that hang on an answer, or none")
            }
            Outgoing::Raw(bytes) => Ok((bytes.clone(), python::bytes(bytes))),
            Outgoing::Packet(draft) => {
                self.packet(actor, draft).map(|(packet, code)| (packet.encode(), code))
            }
        }
    }

    /// The packet, and the Python that gives its bytes.
    pub fn packet(&mut self, actor: &str, draft: &Draft) -> Written<(Packet, String)> {
        let mut draft = self.with_defaults(actor, draft);
        let mut id = draft.fields.get("id").and_then(|id| self.values.stand_ins.expression(id)).cloned();
        if id.is_some() {
            draft = draft.with("id", 1u8);
        }
        let numbers = self.take_live_numbers(&mut draft);
        let mut packet = draft.build(self.case.version)?;
        let takes_next_id = matches!(packet.kind, Kind::Publish | Kind::Subscribe | Kind::Unsubscribe)
            && packet.id.is_some()
            && !draft.fields.contains_key("id");
        if takes_next_id && self.loops > 0 {
            id = Some("next(IDS)".into());
        } else if takes_next_id {
            let last = &mut self.links.entry(actor.to_owned()).or_default().last_id;
            *last = *last % 60_000 + 1;
            packet.id = Some(*last + 0x0100);
        }
        self.note_retained(&packet);
        let code = self.frame(&packet.encode(), id, numbers)?;
        Ok((packet, code))
    }

    /// The expressions of the properties that are live and of a fixed size, by their field's name.
    fn take_live_numbers(&self, draft: &mut Draft) -> HashMap<String, String> {
        let mut numbers = HashMap::new();
        let Some(Value::Map(properties)) = draft.fields.get_mut("properties") else { return numbers };
        for (name, value) in properties.iter_mut() {
            let form = property::by_name(name).map(|definition| definition.value_type);
            if matches!(form, Some(Type::Byte | Type::TwoBytes | Type::FourBytes))
                && self.case.version == Version::V5
                && let Some(expression) = self.values.stand_ins.expression(value)
            {
                numbers.insert(format!("properties.{name}"), expression.clone());
                *value = Value::Int(1);
            }
        }
        numbers
    }

    fn note_retained(&mut self, packet: &Packet) {
        let will = packet.connect().filter(|it| it.has(Connect::WILL_RETAIN)).and_then(|it| it.will.as_ref());
        let message = packet.message().filter(|_| packet.retain()).map(|(topic, _)| topic);
        let is_plain = |topic: &&Bytes| {
            let is_odd = |letter: char| letter.is_control() || "+#".contains(letter);
            str::from_utf8(topic).is_ok_and(|text| !text.is_empty() && !text.contains(is_odd))
        };
        if let Some(topic) = message.or(will.map(|will| &will.topic)).filter(is_plain) {
            self.retained.insert(topic.clone());
        }
    }

    fn frame(
        &self,
        frame: &Bytes,
        mut id: Option<String>,
        numbers: HashMap<String, String>,
    ) -> Written<String> {
        let header = wire::header(frame).ok().flatten().filter(|header| header.frame_size() == frame.len());
        let fields = wire::explain(frame, self.case.version).fields;
        let length = wire::range_of(&fields, "length").unwrap_or_default();
        let is_padded = length.len() > 1 && frame[length.end - 1] == 0;
        let hangs_on_answer = || unfit("a malformed packet in it hangs on an answer or on a secret");
        // Where the lengths are the point, every byte stays as it is.
        let as_it_is = |bytes: &[u8]| {
            let password = Recipe::PASSWORD.as_bytes();
            let has_login = self.setting.login && bytes.windows(password.len()).any(|part| part == password);
            if has_login || StandIns::are_in(bytes) { hangs_on_answer() } else { Ok(python::bytes(bytes)) }
        };
        if header.is_none() || is_padded {
            return match (id, wire::range_of(&fields, "id")) {
                _ if !numbers.is_empty() => hangs_on_answer(),
                (None, _) => as_it_is(frame),
                (Some(id), Some(at)) => Ok(format!(
                    "{} + u16({id}) + {}",
                    as_it_is(&frame[..at.start])?,
                    as_it_is(&frame[at.end..])?
                )),
                (Some(_), None) => hangs_on_answer(),
            };
        }
        let present = frame.len() - length.end;
        if let Some(id) = id.as_ref().filter(|_| present < 2) {
            return Ok(format!("packet({:#04x}, u16({id})[:{present}])", frame[0]));
        }
        let mut parts = vec![format!("{:#04x}", frame[0])];
        let body = fields.iter().filter(|field| field.depth == 0 && field.range.start >= length.end);
        let is_number = |field: &Field| {
            !["payload", "trailing", "unreadable"].contains(&field.name.as_str())
                && field.name != "id"
                && !numbers.contains_key(&field.name)
                && !is_string(&fields, field)
        };
        for (are_numbers, run) in &body.chunk_by(|field| is_number(field)) {
            if are_numbers {
                let bytes = run.flat_map(|field| frame[field.range.clone()].to_vec()).collect_vec();
                let has_text = bytes.windows(4).any(|four| four.iter().all(u8::is_ascii_alphanumeric));
                parts.push(if has_text || bytes.len() > 32 {
                    as_it_is(&bytes)?
                } else {
                    python::binary(&bytes)
                });
                continue;
            }
            for field in run {
                let bytes = &frame[field.range.clone()];
                parts.push(match field.name.as_str() {
                    "id" => format!("u16({})", id.take().unwrap_or_else(|| field.meaning.clone())),
                    name if numbers.contains_key(name) => {
                        let (key, size) = (python::binary(&bytes[..1]), bytes.len() - 1);
                        format!("{key} + int({}).to_bytes({size}, \"big\")", numbers[name])
                    }
                    "payload" => self.values.stand_ins.bytes(bytes),
                    _ if is_string(&fields, field) => {
                        format!("text({})", self.values.stand_ins.bytes(&bytes[2..]))
                    }
                    _ => as_it_is(bytes)?,
                });
            }
        }
        let is_placed = |name: &String| fields.iter().any(|field| field.name == *name);
        if id.is_some() || !numbers.keys().all(is_placed) {
            hangs_on_answer()
        } else {
            Ok(format!("packet({})", parts.join(", ")))
        }
    }
}

/// Two bytes of length and then the text, outside the properties.
fn is_string(fields: &[Field], field: &Field) -> bool {
    let length = format!("{}.length", field.name);
    fields.iter().any(|part| part.range.start == field.range.start && part.name == length)
}
