//! The faults that cost a product most.

use schemars::JsonSchema;
use serde::Serialize;

use super::scene::Scene;
use crate::model::{Awaited, Happening, Symptom, Verdict};
use crate::spec::Role;
use crate::spec::monitor::Check;
use crate::wire::Kind;

/// From the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Harm {
    Crash,
    Hang,
    LostMessage,
    CorruptedMessage,
    /// One that carries no message.
    CorruptedPacket,
}

impl Harm {
    pub fn label(self) -> &'static str {
        ["crash", "hang", "lost message", "corrupted message", "corrupted packet"][self as usize]
    }
}

impl Scene<'_> {
    pub fn harm(&self) -> Option<Harm> {
        use Symptom::*;
        const MESSAGE: Awaited = Awaited::Packet(Kind::Publish);
        let corrupted = |frame: &[u8]| match frame.first().map(|&byte| Kind::of_first_byte(byte)) {
            Some(Kind::Publish) => Harm::CorruptedMessage,
            _ => Harm::CorruptedPacket,
        };
        let evidence = match self.evidence() {
            Some(Happening::Packet { frame, .. } | Happening::Fragment { frame, .. }) => &frame.bytes[..],
            _ => &[],
        };
        Some(match self.symptom() {
            Crash | BrokerDied => Harm::Crash,
            Hangs { .. } | StopsAnswering | CallDoesNotReturn { .. } => Harm::Hang,
            // The rest counts only where the subject was bound to do better.
            _ if self.finding.verdict != Verdict::Fail => return None,
            _ if let Some((_, partial)) = self.partial_packet() => corrupted(&partial.bytes),
            Missing { awaited: MESSAGE } | ClosedBefore { awaited: MESSAGE } | NoMessage => Harm::LostMessage,
            QueueLoses => Harm::LostMessage,
            Malformed { .. } | Oversized => corrupted(evidence),
            Monitor { check: Check::Framing | Check::Layout | Check::Utf8 } if self.offence.is_none() => {
                corrupted(evidence)
            }
            PacketField { packet: Kind::Publish, path } if is_content(path) => match self.is_intact() {
                true => return self.is_marker().then_some(Harm::LostMessage),
                false => Harm::CorruptedMessage,
            },
            PacketField { packet: Kind::Connect, path }
                if path.strip_prefix("will.").is_some_and(is_content) =>
            {
                Harm::CorruptedMessage
            }
            MessageField { path } if is_content(path) && !self.is_intact() => Harm::CorruptedMessage,
            WrongValue { .. } | UnwantedMessage if self.given_message().is_some() && !self.is_intact() => {
                Harm::CorruptedMessage
            }
            _ => return None,
        })
    }

    /// The keys of the message that the application was given, if that is the evidence.
    pub(super) fn given_message(&self) -> Option<&str> {
        let Happening::Agent { text } = self.evidence()? else { return None };
        text.strip_prefix("message ")
    }

    /// Whether the message in evidence is one that the subject was given: not the one due, perhaps, but unharmed.
    pub(super) fn is_intact(&self) -> bool {
        let given = self.crossings().filter(|it| !it.by_subject).filter_map(|it| {
            let will = it.packet.connect().and_then(|connect| connect.will.as_ref());
            let (topic, payload) = will.map(|will| (&will.topic, &will.payload)).or(it.packet.message())?;
            Some((topic.clone(), payload.clone(), it.digest.clone()))
        });
        let given: Vec<_> = given.collect();
        if let Some(keys) = self.given_message().map(|keys| format!("{keys} ")) {
            let has = |key: &str, value: &[u8]| {
                let digest = format!("{key}=({} bytes, CRC-32 {:08x})", value.len(), crc32fast::hash(value));
                keys.contains(&format!("{key}={} ", String::from_utf8_lossy(value))) || keys.contains(&digest)
            };
            return given.iter().any(|(topic, payload, _)| has("topic", topic) && has("payload", payload));
        }
        let Some(sent) = self.finding.evidence.as_ref().and_then(|it| self.crossing(it.event)) else {
            return false;
        };
        let Some((topic, payload)) = sent.packet.message() else { return false };
        match self.case.role {
            Role::Broker => given.iter().any(|(own_topic, own_payload, digest)| {
                // An alias may stand for the topic.
                (own_payload, digest) == (payload, &sent.digest)
                    && (own_topic == topic || own_topic.is_empty())
            }),
            // With no call to go by, as in a shipped image, nothing shows that it was harmed.
            Role::Device if self.latest_call().is_none() => true,
            Role::Device => {
                let asked = format!(
                    "publish topic={} payload={} ",
                    sent.packet.get("topic"),
                    sent.packet.get("payload")
                );
                let mut texts = self.events.iter().filter_map(|event| event.what.text());
                // A command shows only the start of a long payload.
                !asked.contains('…') && texts.any(|text| text.starts_with(&asked))
            }
        }
    }

    /// A marker follows what was due, to show that it is not merely late.
    fn is_marker(&self) -> bool {
        self.evidence_packet()
            .is_some_and(|packet| packet.message().is_some_and(|it| it.1.starts_with(b"marker")))
    }
}

/// A check of a field in JSON is one of the product's own, and says nothing of the way there.
fn is_content(path: &str) -> bool {
    matches!(path, "payload" | "topic" | "payload.length")
}
