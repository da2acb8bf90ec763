//! Single questions to a broker, each on a connection of its own, and whether it served them or turned them down.

use std::io::{self, ErrorKind};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout, timeout_at};

use crate::exec::{BrokerAccess, ControlClient, Login};
use crate::scenario::Draft;
use crate::wire::{Body, Kind, Packet, Value, Version, reason};

const MARKER: &[u8] = b"m";
/// A marker on another topic may overtake by this much.
const QUIET: Duration = Duration::from_millis(150);
/// CONNACK's codes for a broker that is busy, which say nothing of the CONNECT.
const BUSY: [u8; 5] = [0x03, 0x88, 0x89, 0x97, 0x9f];

pub type Trial<T = ()> = Result<T, Setback>;

#[derive(Debug, thiserror::Error)]
pub enum Setback {
    /// A code that refuses, a close, or a message dropped while the next got through: how a limit shows.
    #[error("{0}")]
    Refused(String),
    #[error("no answer came in time")]
    Silence,
    /// A garbled answer, or no connection to ask on.
    #[error("{0}")]
    Fault(String),
}

impl From<io::Error> for Setback {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            _ if ControlClient::is_close(&error) => Self::Refused("the connection was closed".into()),
            ErrorKind::TimedOut => Self::Silence,
            _ => Self::Fault(error.to_string()),
        }
    }
}

pub fn is_refused<T>(trial: &Trial<T>) -> bool {
    matches!(trial, Err(Setback::Refused(_)))
}

pub struct Trials<'a> {
    pub access: &'a BrokerAccess,
    pub version: Version,
    pub login: Option<&'a Login>,
    /// Shaped like a case's own.
    pub topic: String,
    pub patience: Duration,
}

impl Trials<'_> {
    pub fn packet(&self, draft: Draft) -> Trial<Packet> {
        draft.build(self.version).map_err(|error| Setback::Fault(error.message))
    }

    fn refusal(&self, kind: Kind, code: u8) -> Setback {
        Setback::Refused(format!(
            "{kind} says: {}",
            reason::name(self.version, kind, code).unwrap_or("failure")
        ))
    }

    async fn in_time<T>(&self, work: impl Future<Output = io::Result<T>>) -> Trial<T> {
        Ok(timeout(self.patience, work).await.map_err(|_| Setback::Silence)??)
    }

    pub async fn connect_with(&self, field: &str, value: impl Into<Value>) -> Trial {
        let (client, connack) =
            self.access.greet(self.version, Draft::plain(Kind::Connect).with(field, value)).await?;
        client.leave().await;
        match connack.code.unwrap_or(0) {
            0 => Ok(()),
            code if BUSY.contains(&code) => {
                Err(Setback::Fault(self.refusal(Kind::Connack, code).to_string()))
            }
            code => Err(self.refusal(Kind::Connack, code)),
        }
    }

    async fn connected(&self) -> Trial<ControlClient> {
        match self.access.connect_as(self.version, Draft::plain(Kind::Connect), self.login).await {
            Ok((client, connack)) if connack.code == Some(0) => Ok(client),
            _ => Err(Setback::Fault("it took no further connection".into())),
        }
    }

    pub async fn ping(&self) -> Trial {
        let mut client = self.connected().await?;
        self.in_time(client.ping()).await?;
        client.leave().await;
        Ok(())
    }

    /// Returns the QoS granted.
    async fn subscribe_on(&self, client: &mut ControlClient, filter: &str, qos: u8) -> Trial<u8> {
        let draft = Draft::plain(Kind::Subscribe).with("filter", Value::text(filter)).with("qos", qos);
        match self.in_time(client.ask(&self.packet(draft)?, Kind::Suback)).await?.body {
            Body::Codes(codes) if codes.len() == 1 && codes[0] < 0x80 => Ok(codes[0]),
            Body::Codes(codes) if codes.len() == 1 => Err(self.refusal(Kind::Suback, codes[0])),
            _ => Err(Setback::Fault("SUBACK has the wrong number of codes".into())),
        }
    }

    pub async fn subscribe(&self, filter: &str, qos: u8) -> Trial<u8> {
        let mut client = self.connected().await?;
        let granted = self.subscribe_on(&mut client, filter, qos).await;
        client.leave().await;
        granted
    }

    pub fn message(topic: &str, payload: impl Into<Bytes>) -> Draft {
        Draft::plain(Kind::Publish).with("topic", Value::text(topic)).with("payload", payload.into())
    }

    /// Whether a PUBLISH above QoS 0 is acknowledged.
    pub async fn publish(&self, qos: u8) -> Trial {
        let (mut client, kind) =
            (self.connected().await?, if qos == 1 { Kind::Puback } else { Kind::Pubrec });
        let publish = self.packet(Self::message(&self.topic, MARKER).with("qos", qos))?;
        let code = self.in_time(client.ask(&publish, kind)).await?.code.unwrap_or(0);
        client.leave().await;
        if code < 0x80 { Ok(()) } else { Err(self.refusal(kind, code)) }
    }

    /// Whether anything at all comes back to a subscriber that publishes. What comes is for the cases to judge.
    pub async fn echo(&self, qos: u8) -> Trial {
        let mut client = self.connected().await?;
        self.subscribe_on(&mut client, &self.topic, 0).await?;
        client.send(&self.packet(Self::message(&self.topic, MARKER).with("qos", qos))?).await?;
        let outcome = self.next_message(&mut client, Instant::now() + self.patience).await;
        client.leave().await;
        outcome.map(drop)
    }

    /// Whether this message comes back whole, ahead of a marker that is sent behind it.
    pub async fn deliver(&self, topic: &str, payload: Bytes, retain: bool) -> Trial {
        let mut client = self.connected().await?;
        self.subscribe_on(&mut client, &self.topic, 0)
            .await
            .map_err(|why| Setback::Fault(why.to_string()))?;
        if topic != self.topic {
            self.subscribe_on(&mut client, topic, 0).await?;
        }
        client.send(&self.packet(Self::message(topic, payload.clone()).with("retain", retain))?).await?;
        // aedes loses a retained message that the next one overtakes, which is a fault and no lack of retain.
        let head_start =
            if retain { self.next_message(&mut client, Instant::now() + QUIET).await.ok() } else { None };
        let mut arrived = match head_start {
            Some(payload) => Ok(payload),
            None => {
                client.send(&self.packet(Self::message(&self.topic, MARKER))?).await?;
                self.next_message(&mut client, Instant::now() + self.patience).await
            }
        };
        if arrived.as_ref().is_ok_and(|arrived| arrived == MARKER) {
            let quiet = if topic == self.topic { Duration::ZERO } else { QUIET };
            arrived =
                self.next_message(&mut client, Instant::now() + quiet).await.map_err(
                    |setback| match setback {
                        Setback::Silence => Setback::Refused("it was dropped".into()),
                        other => other,
                    },
                );
        }
        if retain {
            let _ = client.send(&self.packet(Self::message(topic, Bytes::new()).with("retain", true))?).await;
            let _ = self.subscribe_on(&mut client, &self.topic, 0).await;
        }
        client.leave().await;
        if arrived? == payload { Ok(()) } else { Err(Setback::Fault("it came back changed".into())) }
    }

    async fn next_message(&self, client: &mut ControlClient, deadline: Instant) -> Trial<Bytes> {
        loop {
            let packet = timeout_at(deadline, client.next_packet()).await.map_err(|_| Setback::Silence)??;
            match (packet.message(), packet.code) {
                (Some((_, payload)), _) => return Ok(payload.clone()),
                (None, Some(code @ 0x80..)) => return Err(self.refusal(packet.kind, code)),
                _ => {}
            }
        }
    }
}
