//! A client's verbs, and the exchanges that either end can begin.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::Stage;
use super::answer::acknowledgement;
use super::outcome::{Miss, Observed, Outcome, Stop};
use super::peer::{Peer, Seen};
use crate::error::RigError;
use crate::link::Link;
use crate::model::{Closing, Connection, Happening};
use crate::scenario::action::Part;
use crate::scenario::{Draft, Matcher, Pattern};
use crate::spec::Role;
use crate::spec::monitor::Monitor;
use crate::wire::{Body, Kind, Packet, Side, Value};

/// How long a dial keeps its place in the queue while the broker has yet to answer.
const DIAL_TURN: Duration = Duration::from_millis(200);

impl Stage<'_> {
    /// Opens a link to the broker, which is not yet part of the record.
    pub(super) fn dial(&mut self, websocket: bool) -> Outcome<(usize, &'static str)> {
        let broker = self.broker.ok_or_else(|| RigError::new("no broker stands behind the device"))?;
        let endpoint = match (&self.detour, websocket) {
            (Some(detour), _) => Arc::clone(&detour[usize::from(websocket)]),
            (None, false) => broker.endpoint.clone(),
            (None, true) => broker.websocket.clone().ok_or_else(|| Stop::Skip("needs websocket".into()))?,
        };
        let (id, transport, limit) = (self.peers.len(), endpoint.transport(), self.timing.patience() * 2);
        let opening = async move { timeout(limit, endpoint.dial()).await? };
        self.peers.push(Peer::new(
            Link::spawn(id, opening, self.sender.clone()),
            Side::Client,
            self.case.version,
        ));
        Ok((id, transport))
    }

    /// Gives a connection its name and its place in the record.
    pub(super) fn enter(&mut self, id: usize, actor: &str, transport: &str, with_subject: bool) {
        let earlier = self
            .record
            .connections
            .iter()
            .filter(|known| known.name.split('#').next() == Some(actor))
            .count();
        let name = if earlier == 0 { actor.to_owned() } else { format!("{actor}#{}", earlier + 1) };
        let (peer, connection) = (&mut self.peers[id], self.record.connections.len());
        peer.connection = Some(connection);
        peer.monitor = with_subject.then(|| Monitor::new(peer.version));
        let subject = with_subject.then_some(peer.side.other());
        self.record.connections.push(Connection {
            name,
            mqtt: peer.version,
            transport: transport.to_owned(),
            subject,
        });
        self.record.add(Instant::now(), Happening::Open { connection });
    }

    pub(super) async fn new_connection(&mut self, actor: &str, websocket: bool) -> Outcome<usize> {
        // Brokers listen with a short backlog, and a dropped SYN costs a second.
        if let Some(gate) = self.broker.map(|broker| broker.gate.clone()) {
            self.dialling = None;
            let place = self.meanwhile(gate.acquire_owned()).await;
            // A task of its own gives the place up, since the case may be waiting for another by then.
            self.dialling = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                tokio::time::sleep(DIAL_TURN).await;
                drop(place);
            })));
        }
        self.catch_up();
        let (id, transport) = self.dial(websocket)?;
        self.enter(id, actor, transport, self.case.scenario.subject == Role::Broker);
        self.actors.insert(actor.to_owned(), id);
        Ok(id)
    }

    /// The connection that an `open` step left unused, or else a new one.
    pub(super) async fn unused_connection(&mut self, actor: &str) -> Outcome<usize> {
        match self.actors.get(actor) {
            Some(&id) if !self.peers[id].has_written && self.peers[id].is_open() => Ok(id),
            _ => self.new_connection(actor, false).await,
        }
    }

    pub(super) async fn connection_of(&mut self, actor: &str, part: Part) -> Outcome<usize> {
        match self.actors.get(actor) {
            Some(&id) => Ok(id),
            None if part == Part::Broker => self.ungreeted_connection().await,
            None => Err(Stop::Unsure(Miss::new(
                "no connection",
                format!("a connection of {actor}"),
                "it has not connected",
            ))),
        }
    }

    pub(super) async fn open(&mut self, actor: &str, websocket: bool) -> Outcome {
        let id = self.new_connection(actor, websocket).await?;
        let opened = self.wait_for(self.patient_deadline(), |stage| stage.peers[id].opened.clone()).await?;
        self.dialling = None;
        match opened {
            Some((_, Ok(handshake))) => Ok(Observed::untimed(Value::map([(
                "subprotocol",
                handshake.subprotocol.map(Value::text).into(),
            )]))),
            _ => Err(Stop::Missed(self.absence(id, "handshake", "the connection to open"))),
        }
    }

    pub(super) async fn connect(&mut self, actor: &str, draft: &Draft) -> Outcome {
        let answer = self.current.options.answer.clone();
        let id = self.unused_connection(actor).await?;
        let connack = self.greet(id, actor, draft, answer).await?;
        Ok(self.observed(&connack))
    }

    /// Sends CONNECT and takes the CONNACK, which must match `answer` or else accept.
    pub(super) async fn greet(
        &mut self,
        id: usize,
        actor: &str,
        draft: &Draft,
        answer: Option<Value>,
    ) -> Outcome<Seen> {
        let packet = self.build(id, actor, draft)?;
        self.be_fair_to_broker(&packet)?;
        self.transmit_for_step(id, packet.encode());
        let mut pattern =
            Pattern::new(Kind::Connack, answer.as_ref().unwrap_or(&Value::Null), self.case.version)?;
        let expects_success = !pattern.fields.iter().any(|(name, _)| name == "code");
        if expects_success {
            pattern.fields.insert(0, ("code".into(), Matcher::Equals(0u8.into())));
        }
        let connack = self.take_first(id, &pattern, |seen| seen.packet.kind == Kind::Connack).await?;
        let own_login = draft.fields.contains_key("user") || draft.fields.contains_key("password");
        if expects_success
            && own_login
            && matches!(connack.packet.code, Some(0x04 | 0x05 | 0x86 | 0x87))
            && !self.facts.has("any_login")
        {
            return Err(Stop::Skip("the broker does not take this login".into()));
        }
        self.hold_to(&connack, &pattern).map(|()| connack)
    }

    pub(super) async fn ping(&mut self, id: usize) -> Outcome<Seen> {
        // An answer to an earlier ping would show nothing.
        self.peers[id].inbox.retain(|seen| seen.packet.kind != Kind::Pingresp);
        self.transmit(id, Packet::new(Kind::Pingreq, self.case.version).encode());
        patiently!(self, self.take_match(id, &Pattern::any(Kind::Pingresp)).await)
    }

    pub(super) async fn exchange(&mut self, id: usize, actor: &str, draft: &Draft) -> Outcome {
        let packet = self.build(id, actor, draft)?;
        let answer = self.current.options.answer.clone();
        let sent = Instant::now();
        let first = self.see_through(id, &packet, answer).await?;
        let value = if self.current.saves { packet.to_value() } else { Value::Null };
        Ok(match first {
            Some(ack) if packet.kind != Kind::Publish => self.observed(&ack),
            Some(ack) => Observed::new(value, sent, ack.event),
            None => Observed::untimed(value),
        })
    }

    /// Sends a packet and completes whatever exchange it begins. Returns its first acknowledgement.
    pub(super) async fn see_through(
        &mut self,
        id: usize,
        packet: &Packet,
        answer: Option<Value>,
    ) -> Outcome<Option<Seen>> {
        match self.peers[id].side {
            Side::Client => self.be_fair_to_broker(packet)?,
            Side::Server => self.be_fair_to_device(id, packet)?,
        }
        self.transmit_for_step(id, packet.encode());
        let Some(usual) = acknowledgement(packet, self.peers[id].version) else {
            return self.finish_writes(id).await.map(|()| None);
        };
        let ack = self.take_ack(id, usual.kind, packet.id).await?;
        let held = match answer {
            Some(answer) => self.hold_to(&ack, &Pattern::new(usual.kind, &answer, self.case.version)?),
            None => self.hold_to_success(&ack, &usual),
        };
        if ack.packet.kind == Kind::Pubrec && ack.packet.code.unwrap_or(0) < 0x80 {
            self.acknowledge(id, &ack);
            let completed = self.take_ack(id, Kind::Pubcomp, packet.id).await;
            return held.and(completed).map(|_| Some(ack));
        }
        held.map(|()| Some(ack))
    }

    fn hold_to_success(&mut self, ack: &Seen, usual: &Packet) -> Outcome<()> {
        let succeeds = Matcher::Max(127.0);
        let (name, matcher) = match (&usual.body, &ack.packet.body) {
            (Body::Codes(asked), Body::Codes(granted)) if usual.kind == Kind::Suback => {
                if let Some((asked, granted)) =
                    asked.iter().zip(granted).find(|(asked, granted)| granted < asked)
                {
                    return Err(Stop::Skip(format!(
                        "the broker grants QoS {granted} where {asked} is asked"
                    )));
                }
                ("codes", Matcher::Equals(usual.get("codes")))
            }
            (Body::Codes(asked), _) => ("codes", Matcher::Items(vec![succeeds; asked.len()])),
            _ => ("code", succeeds),
        };
        self.hold_to(ack, &Pattern { kind: usual.kind, fields: vec![(name.to_owned(), matcher)] })
    }

    pub(super) async fn disconnect(&mut self, id: usize, actor: &str, draft: &Draft) -> Outcome {
        let packet = self.build(id, actor, draft)?;
        self.transmit_for_step(id, packet.encode());
        self.hang_up(id, Closing::Fin);
        // Its close shows that it has dealt with the DISCONNECT. It only should close, so none is no fault.
        self.wait_for(self.patient_deadline(), |stage| stage.peers[id].their_close).await?;
        Ok(Observed::NOTHING)
    }
}
