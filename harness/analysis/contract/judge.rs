//! Holds a message or a subscription to a contract.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::schema::{Mismatch, SchemaId};
use super::{Action, Channel, Contract, Encoding, MessageTerms, Operation, Part, PropertyTerms};
use crate::analysis::breach::Breach;
use crate::analysis::infer::{Message, TopicPattern};
use crate::error::Location;
use crate::model::Symptom;
use crate::wire::{PropertyValue, Version, property, quoted};

/// What a message or a subscription came to.
pub struct Judged {
    /// The index of its channel, if it has one.
    pub channel: Option<usize>,
    pub breaches: Vec<Breach>,
}

/// One message before one channel.
struct Trial<'a> {
    contract: &'a Contract,
    channel: &'a Channel,
    message: &'a Message,
    version: Version,
}

impl Contract {
    /// A document may describe the device or what talks to it, so a message must fit some operation of its
    /// channel: one that sends, if there is such.
    pub fn judge_message(&self, message: &Message, version: Version) -> Judged {
        self.judge(message, version, true)
    }

    /// Of a message that a broker passes on. Its QoS and retain flag are no longer its sender's.
    pub fn judge_delivery(&self, message: &Message, version: Version) -> Judged {
        self.judge(message, version, false)
    }

    fn judge(&self, message: &Message, version: Version, is_from_sender: bool) -> Judged {
        let fitting = self.channels.iter().enumerate().filter(|(_, it)| it.address.admits(&message.topic));
        let fitting = fitting.max_set_by_key(|(_, channel)| channel.address.exactness());
        let operations =
            fitting.iter().flat_map(|&(at, channel)| channel.operations.iter().map(move |it| (at, it)));
        let preferred = operations.min_set_by_key(|(_, operation)| match operation.action {
            _ if !is_from_sender => 0,
            Action::Will if message.is_will => 0,
            Action::Send => 1,
            Action::Receive => 2,
            Action::Will => 3,
        });
        let tried = preferred.into_iter().map(|(at, operation)| {
            let trial = Trial { contract: self, channel: &self.channels[at], message, version };
            let flags = if is_from_sender { trial.flags(operation) } else { Vec::new() };
            // A broker counts the expiry down, and clears the flag of a message that deletes a retained one.
            let properties = if is_from_sender { &operation.properties[..] } else { &[] };
            let deletes = message.length == 0 && (message.retain || !is_from_sender);
            let rest = if deletes { Vec::new() } else { trial.message(operation, properties) };
            Judged { channel: Some(at), breaches: flags.into_iter().chain(rest).collect() }
        });
        tried.min_by_key(|judged| judged.breaches.len()).unwrap_or_else(|| {
            let symptom = Symptom::UnlistedTopic { topic: TopicPattern::of(&message.topic).to_string() };
            self.unlisted(symptom, &message.topic, if message.is_will { "will.topic" } else { "topic" })
        })
    }

    /// A channel counts as judged only by its messages, unless it describes none.
    pub fn judge_subscription(&self, filter: &str, qos: u8) -> Judged {
        let shared = filter.strip_prefix("$share/").and_then(|rest| rest.split_once('/'));
        let filter = shared.map_or(filter, |(_, filter)| filter);
        if !self.channels.iter().any(|channel| channel.address.overlaps(filter)) {
            let symptom = Symptom::UnlistedFilter { filter: TopicPattern::of(filter).to_string() };
            return self.unlisted(symptom, filter, "");
        }
        let asked = self.channels.iter().enumerate().filter(|(_, it)| it.address.is_asked_for_by(filter));
        let asked = asked.max_set_by_key(|(_, channel)| channel.address.exactness());
        let operations =
            asked.iter().flat_map(|&(at, channel)| channel.operations.iter().map(move |it| (at, it)));
        let receiving = operations.filter(|(_, operation)| operation.action == Action::Receive);
        let Some((at, least)) = receiving.min_by_key(|(_, it)| it.qos.as_ref().map(|(qos, _)| *qos)) else {
            return Judged { channel: None, breaches: Vec::new() };
        };
        let too_low = least.qos.iter().filter(|(wanted, _)| qos < *wanted).map(|(wanted, line)| Breach {
            symptom: Symptom::ContractField {
                part: "subscription QoS".into(),
                channel: self.channels[at].address.text.clone(),
            },
            expected: format!("a subscription at QoS {wanted} or above"),
            seen: format!("QoS {qos} for {}", quoted(filter.as_bytes())),
            source: Some(line.clone()),
            field: "",
        });
        Judged { channel: least.messages.is_empty().then_some(at), breaches: too_low.collect() }
    }

    fn unlisted(&self, symptom: Symptom, topic: &str, field: &'static str) -> Judged {
        // A topic may be 64 KiB long, and its start tells enough.
        let start = &topic[..topic.floor_char_boundary(128)];
        let nearest = self.addresses().min_by_key(|address| strsim::levenshtein(address, start));
        let expected = format!("the address of a channel; the nearest is {}", nearest.unwrap_or_default());
        let breach = Breach {
            symptom,
            expected,
            seen: quoted(topic.as_bytes()),
            source: Some(self.at.clone()),
            field,
        };
        Judged { channel: None, breaches: vec![breach] }
    }
}

impl Trial<'_> {
    fn flags(&self, operation: &Operation) -> Vec<Breach> {
        let message = self.message;
        let mut breaches = Vec::new();
        if let Some((qos, at)) = operation.qos.as_ref().filter(|(qos, _)| *qos != message.qos) {
            breaches.push(self.breach(
                "QoS",
                format!("QoS {qos}"),
                format!("QoS {}", message.qos),
                at,
                "qos",
            ));
        }
        if let Some((retain, at)) = operation.retain.as_ref().filter(|(retain, _)| *retain != message.retain)
        {
            let words = |retain| if retain { "retained" } else { "not retained" }.to_owned();
            breaches.push(self.breach("retain flag", words(*retain), words(message.retain), at, "retain"));
        }
        breaches
    }

    fn message(&self, operation: &Operation, properties: &[PropertyTerms]) -> Vec<Breach> {
        let mut breaches = self.parameters();
        breaches.extend(self.properties(properties));
        let tried = operation.messages.iter().map(|&at| self.content(&self.contract.messages[at]));
        // The message that was meant is the one that fails in its fields, and not as a whole.
        let is_of_another_kind = |breach: &Breach| matches!(&breach.symptom, Symptom::ContractField { part, .. } if part.ends_with("payload"));
        let distance = |breaches: &Vec<Breach>| (breaches.iter().any(is_of_another_kind), breaches.len());
        breaches.extend(tried.min_by_key(distance).unwrap_or_default());
        breaches
    }

    fn content(&self, terms: &MessageTerms) -> Vec<Breach> {
        let mut breaches = self.properties(&terms.properties);
        for &schema in &terms.headers {
            breaches.extend(self.mismatched("headers", "", self.header_mismatches(schema)));
        }
        let Some(schema) = terms.payload.filter(|_| self.message.is_whole()) else { return breaches };
        let payload = &self.message.payload[..];
        let json = || serde_json::from_slice::<Value>(payload);
        let text = || std::str::from_utf8(payload).ok().map(Value::from);
        let readings = match terms.encoding {
            Encoding::Json => Vec::from_iter(json().ok()),
            Encoding::JsonOrWord => Vec::from_iter(json().ok().or_else(text)),
            Encoding::Text => json().ok().into_iter().chain(text()).collect(),
            Encoding::Bytes => vec![payload.iter().copied().map(char::from).collect::<String>().into()],
        };
        match self.best_reading(schema, &readings) {
            Some(mismatches) => breaches.extend(self.mismatched("payload", "payload", mismatches)),
            None => {
                let (expected, why) = match json() {
                    Err(error) if terms.encoding != Encoding::Text => ("JSON", format!(": {error}")),
                    _ => ("UTF-8 text", String::new()),
                };
                breaches.push(self.breach(
                    "payload",
                    expected.into(),
                    quoted(payload) + &why,
                    &terms.at,
                    "payload",
                ));
            }
        }
        breaches
    }

    /// Of the ways to read some bytes, the mismatches of one that has none; or else of the first.
    fn best_reading(&self, schema: SchemaId, readings: &[Value]) -> Option<Vec<Mismatch>> {
        readings
            .iter()
            .map(|value| self.contract.schemas.mismatches(schema, value))
            .find_or_first(Vec::is_empty)
    }

    /// The user properties of MQTT 5.0.
    fn headers(&self) -> Value {
        let pairs = self.message.properties.all(property::USER).filter_map(|value| {
            let PropertyValue::Pair(key, value) = value else { return None };
            Some((String::from_utf8_lossy(key).into_owned(), String::from_utf8_lossy(value).into()))
        });
        pairs.collect::<Map<_, _>>().into()
    }

    /// All are text on the wire, so one that does not fit as such is read as the number or other JSON that it spells.
    fn header_mismatches(&self, schema: SchemaId) -> Vec<Mismatch> {
        let mut headers = self.headers();
        for mismatch in self.contract.schemas.mismatches(schema, &headers) {
            if let Some(value) = mismatch.path.first().and_then(|key| headers.get_mut(key))
                && let Some(Ok(spelt)) = value.as_str().map(serde_json::from_str)
            {
                *value = spelt;
            }
        }
        self.contract.schemas.mismatches(schema, &headers)
    }

    fn properties(&self, all: &[PropertyTerms]) -> Vec<Breach> {
        let mut breaches = Vec::new();
        for terms in all.iter().filter(|_| self.version == Version::V5) {
            let name = format!("properties.{}", property::by_id(terms.id).map_or("", |it| it.name));
            let value = match self.message.properties.all(terms.id).next() {
                Some(PropertyValue::Number(number)) => Value::from(*number),
                Some(PropertyValue::Bytes(bytes)) => String::from_utf8_lossy(bytes).into(),
                _ if terms.id == property::PAYLOAD_FORMAT => 0.into(),
                _ if terms.is_required => {
                    let (expected, seen) = ("that property".into(), "none".into());
                    let missing =
                        Mismatch { path: Vec::new(), is_missing: true, expected, seen, at: terms.at.clone() };
                    breaches.extend(self.mismatched(&name, "", vec![missing]));
                    continue;
                }
                _ => continue,
            };
            breaches.extend(self.mismatched(
                &name,
                "",
                self.contract.schemas.mismatches(terms.schema, &value),
            ));
        }
        breaches
    }

    fn parameters(&self) -> Vec<Breach> {
        let mut breaches = Vec::new();
        for parameter in &self.channel.parameters {
            let Some(text) = self.channel.address.value(&parameter.name, &self.message.topic) else {
                continue;
            };
            let name = format!("{{{}}}", parameter.name);
            let readings = || [text.into()].into_iter().chain(serde_json::from_str(text)).collect_vec();
            let mismatches = parameter.schema.and_then(|schema| self.best_reading(schema, &readings()));
            breaches.extend(self.mismatched(&name, "topic", mismatches.unwrap_or_default()));
            let Some((part, pointer)) = &parameter.location else { continue };
            let whole = match part {
                Part::Payload => serde_json::from_slice(&self.message.payload).unwrap_or_default(),
                Part::Headers => self.headers(),
            };
            if let Some(repeated) = whole.pointer(pointer).filter(|it| !readings().contains(it)) {
                let expected = format!("{repeated}, as the message has at {pointer}");
                breaches.push(self.breach(&name, expected, quoted(text.as_bytes()), &parameter.at, "topic"));
            }
        }
        breaches
    }

    fn mismatched(&self, whole: &str, field: &'static str, mismatches: Vec<Mismatch>) -> Vec<Breach> {
        let breach = |mismatch: Mismatch| {
            let keys = mismatch.path.iter().map(|key| TopicPattern::of(key)).zip(&mismatch.path);
            // A key that is an id would make a new symptom of each message.
            let keys = keys.map(
                |(pattern, key)| if key.len() >= 6 && pattern.to_string() == "{id}" { "*" } else { key },
            );
            let part = [whole].into_iter().chain(keys).join(".");
            let mut breach = self.breach(&part, mismatch.expected, mismatch.seen, &mismatch.at, field);
            if let Symptom::ContractField { part, channel } = &breach.symptom
                && mismatch.is_missing
            {
                breach.symptom = Symptom::ContractLacks { part: part.clone(), channel: channel.clone() };
            }
            breach
        };
        mismatches.into_iter().map(breach).collect()
    }

    fn breach(
        &self,
        part: &str,
        expected: String,
        seen: String,
        at: &Location,
        field: &'static str,
    ) -> Breach {
        let (part, field) = match field {
            _ if !self.message.is_will => (part.to_owned(), field),
            "payload" => (format!("will {part}"), "will.payload"),
            "topic" => (format!("will {part}"), "will.topic"),
            "" => (format!("will {part}"), ""),
            _ => (format!("will {part}"), "connect_flags"),
        };
        // A colon parts the details of a symptom's id.
        let symptom = Symptom::ContractField {
            part: part.replace(':', "_"),
            channel: self.channel.address.text.clone(),
        };
        Breach { symptom, expected, seen, source: Some(at.clone()), field }
    }
}
