//! The broker's part towards a device: taking its connections, and accepting and granting what it asks.

use std::time::{Duration, Instant};

use tokio::net::TcpStream;
use wildmatch::WildMatch;

use super::Stage;
use super::answer::acknowledgement;
use super::arguments::Arguments;
use super::outcome::{Miss, Observed, Outcome, Stop};
use super::peer::Peer;
use crate::link::Link;
use crate::link::listener::turn_away;
use crate::model::Closing;
use crate::scenario::action::{Fault, Part, TlsSettings};
use crate::scenario::expectation::{DeviceExpectation, Expectation};
use crate::scenario::{Draft, Matcher, Pattern};
use crate::wire::{Body, Connect, Kind, Side, Value, quoted};

/// An application that has sent nothing for this long has finished what it does on connecting.
const SETTLED: Duration = Duration::from_millis(300);
const MAX_SETTLING: Duration = Duration::from_secs(3);

impl Stage<'_> {
    pub(super) fn admit(&mut self, tcp: TcpStream) {
        let room = self.has_room(4096);
        let Some(driven) = &mut self.driven else { return };
        if driven.stale || !room || driven.waiting.len() >= 256 {
            return turn_away(tcp);
        }
        let (id, acceptor, refusing) = (self.peers.len(), driven.acceptor.clone(), driven.refusing);
        if refusing {
            self.record.action("the device dials, and is refused");
            return turn_away(tcp);
        }
        let transport = acceptor.transport();
        let mut peer = Peer::new(
            Link::spawn(id, acceptor.accept(tcp), self.sender.clone()),
            Side::Server,
            self.case.version,
        );
        peer.manner = driven.manner.clone();
        driven.waiting.push_back(id);
        self.peers.push(peer);
        self.enter(id, "device", transport, true);
        if self.case.scenario.tap {
            match self.dial(false) {
                Ok((far, _)) => (self.peers[id].partner, self.peers[far].partner) = (Some(far), Some(id)),
                Err(stop) => self.halt = Some(stop),
            }
        }
    }

    /// Under TLS the door cannot read a client id, so a stranger shows only here.
    pub(super) fn turns_away(&mut self, id: usize, connect: &Connect) -> bool {
        let name = connect.client_id.clone().unwrap_or_default();
        let Some(driven) = &mut self.driven else { return false };
        let stranger = driven
            .client_id
            .as_ref()
            .is_some_and(|own| !WildMatch::new(own).matches(&String::from_utf8_lossy(&name)));
        if stranger {
            driven.waiting.retain(|waiting| *waiting != id);
            self.record.action(format!("a stranger, {}, is turned away", quoted(&name)));
            (self.peers[id].connection, self.peers[id].monitor) = (None, None);
            self.hang_up(id, Closing::Reset);
        }
        stranger
    }

    /// Makes the device's next connection the `broker` actor's, once `ready` holds for it.
    async fn next_connection(&mut self, ready: impl Fn(&Peer) -> bool) -> Outcome<usize> {
        let look = |stage: &mut Self| {
            let declined = stage.declined();
            let waiting = &mut stage.driven.as_mut()?.waiting;
            let found = waiting.iter().position(|&id| ready(&stage.peers[id]));
            found.and_then(|at| waiting.drain(..=at).next_back()).map(Ok).or(declined.map(Err))
        };
        let Some(id) = self.wait_on_client(self.deadline(), look).await?.transpose()? else {
            let silent = self.driven()?.waiting.back().copied();
            return Err(Stop::Missed(match silent {
                Some(id) => self.absence(id, "CONNECT", Kind::Connect),
                None => Miss::new(
                    "no connection",
                    "the device to connect",
                    format!("none within {}{}", self.waited(), self.last_reply()),
                ),
            }));
        };
        self.actors.insert("broker".to_owned(), id);
        Ok(id)
    }

    /// The connection whose CONNECT no step has taken yet.
    pub(super) async fn ungreeted_connection(&mut self) -> Outcome<usize> {
        let release = self.is_release();
        match self.actors.get("broker") {
            Some(&id) if !self.peers[id].greeted && self.peers[id].is_open() => Ok(id),
            // A shipped image may have given up on a connection and dialled again.
            _ if release => self.next_connection(|peer| peer.has_heard && peer.is_open()).await,
            _ => self.next_connection(|peer| peer.has_heard || peer.their_close.is_some()).await,
        }
    }

    pub(super) async fn expect_connection(&mut self, matcher: &Matcher) -> Outcome {
        let id = self.next_connection(|peer| peer.opened.is_some()).await?;
        let peer = &self.peers[id];
        let (handshake, failure) = match peer.opened.clone().map(|(_, opened)| opened) {
            Some(Ok(handshake)) => (handshake, None),
            other => (Default::default(), other.and_then(Result::err)),
        };
        let value = Value::map([
            ("type", Value::text("connection")),
            ("handshake", failure.is_none().into()),
            ("version", handshake.tls_version.map(Value::text).into()),
            ("server_name", handshake.server_name.map(Value::text).into()),
            ("client_certificate", handshake.client_certificate.into()),
        ]);
        let held = matcher.check(&value);
        let observed = Observed { value, at: Some(peer.dialled), event: None };
        let Err(mismatch) = held else { return Ok(observed) };
        self.last_taken = Some(observed);
        let (path, why) = (mismatch.path, failure.map(|why| format!(" ({why})")).unwrap_or_default());
        let symptom = format!("a connection with another {path}");
        Err(Stop::Differed(Miss::new(
            symptom,
            format!("{path}: {}", mismatch.expected),
            format!("{path}: {}{why}", mismatch.seen),
        )))
    }

    pub(super) async fn expect_no_connection(&mut self, period: Duration) -> Outcome {
        let end = self.current.origin + period;
        let dialled = |stage: &mut Self| {
            stage.driven.as_ref()?.waiting.front().map(|&id| stage.peers[id].dialled).filter(|at| *at <= end)
        };
        match self.idle_until(end, dialled).await? {
            None => Ok(Observed::NOTHING),
            Some(at) => {
                let seen = format!(
                    "it dialled after {} ms",
                    at.saturating_duration_since(self.current.origin).as_millis()
                );
                Err(Stop::Missed(Miss::new("unwanted connection", Expectation::NoConnection(period), seen)))
            }
        }
    }

    pub(super) fn use_tls(&mut self, settings: TlsSettings) -> Outcome {
        self.require(true, "tls")?;
        let driven = self.driven()?;
        driven.acceptor = driven.credentials.acceptor(&settings).map_err(Stop::Skip)?;
        driven.tls = Some(settings);
        Ok(Observed::NOTHING)
    }

    pub(super) async fn accept(&mut self, connack: &Draft) -> Outcome {
        let id = self.ungreeted_connection().await?;
        self.peers[id].greeted = true;
        let connect = self.take_match(id, &Pattern::any(Kind::Connect)).await?;
        if self.peers[id].partner.is_some() {
            let answered =
                |stage: &mut Self| (stage.peers[id].accepted || !stage.peers[id].is_open()).then_some(());
            self.wait_for(self.patient_deadline(), answered).await?;
            if !self.peers[id].accepted {
                return Err(Stop::Unsure(
                    Miss::new("refused behind the tap", "the broker to accept the device", "it did not")
                        .at(Some(connect.event)),
                ));
            }
        } else {
            let packet = self.build(id, "broker", connack)?;
            self.transmit_for_step(id, packet.encode());
            if self.is_release() {
                self.change_manner("broker", Part::Broker, &Fault::Serve(true))?;
            }
        }
        Ok(self.observed(&connect))
    }

    pub(super) async fn grant(&mut self, id: usize, fields: &Value) -> Outcome {
        let is_request =
            |seen: &super::peer::Seen| matches!(seen.packet.kind, Kind::Subscribe | Kind::Unsubscribe);
        let request = self.take_first(id, &Pattern::any(Kind::Subscribe), is_request).await?;
        self.hold_to(&request, &Pattern::any(request.packet.kind))?;
        if let Some(mut answer) =
            acknowledgement(&request.packet, request.version).filter(|_| !request.answered)
        {
            answer.set_all(&Draft::new(answer.kind, fields)?.fields, request.version)?;
            self.transmit_for_step(id, answer.encode());
        } else if !fields.is_null() {
            return Err(Stop::Unsure(Miss::new(
                "already granted",
                "a request still to be answered",
                "`serve` has answered it; `withhold` its answer",
            )));
        }
        Ok(self.observed(&request))
    }

    pub(super) async fn online(&mut self, connect: &Draft) -> Outcome {
        self.request(connect, false, None).await?;
        let observed = self.accept(&Draft::plain(Kind::Connack)).await?;
        self.change_manner("broker", Part::Broker, &Fault::Serve(true))?;
        let id = self.actors["broker"];
        if self.is_release() {
            patiently!(self, self.let_settle(id).await)?;
        } else {
            patiently!(self, self.subscribe_device().await)?;
        }
        self.peers[id].inbox.clear();
        Ok(observed)
    }

    async fn subscribe_device(&mut self) -> Outcome<()> {
        let succeeds = DeviceExpectation::Reply { ok: Some(true), fields: Matcher::Fields(Vec::new()) };
        self.expect_of_device(&succeeds).await?;
        let qos: u8 = if self.facts.has("qos2") { 2 } else { self.facts.has("qos1").into() };
        let subscribe =
            Draft::plain(Kind::Subscribe).with("filter", self.facts.device.member("topic")).with("qos", qos);
        self.request(&subscribe, false, None).await?;
        self.expect_of_device(&succeeds).await.map(drop)
    }

    /// Waits until a shipped image has subscribed as it did when it was first watched, and has gone quiet.
    async fn let_settle(&mut self, id: usize) -> Outcome<()> {
        let usual = self.facts.device.member("filters").items().len();
        let subscribed = |stage: &mut Self| {
            let counts = stage.peers[id]
                .inbox
                .iter()
                .map(|seen| if let Body::Subscribe(list) = &seen.packet.body { list.len() } else { 0 });
            (counts.sum::<usize>() >= usual || stage.peers[id].is_silent()).then_some(())
        };
        if self.wait_for(self.patient_deadline(), subscribed).await?.is_none() {
            return Err(Stop::Missed(self.absence(id, "SUBSCRIBE", "its usual subscriptions")));
        }
        let limit = Instant::now() + self.timing.scaled(MAX_SETTLING);
        loop {
            let heard = self.peers[id].inbox.len();
            let end = limit.min(Instant::now() + self.timing.scaled(SETTLED));
            if self
                .idle_until(end, |stage| (stage.peers[id].inbox.len() > heard).then_some(()))
                .await?
                .is_none()
            {
                break;
            }
        }
        if self.peers[id].is_open() {
            Ok(())
        } else {
            Err(Stop::Missed(self.absence(id, "it was online", "the connection to stay open")))
        }
    }

    /// Has the device show a fresh, faultless connection working, whatever state the case has left it in.
    pub(super) async fn device_control(&mut self) -> Outcome<()> {
        if !self.is_release() {
            self.call("reset", &Arguments::default()).await?;
        }
        self.actors.remove("broker");
        let driven = self.driven()?;
        (driven.manner, driven.refusing, driven.tls) = Default::default();
        driven.acceptor = driven.credentials.usual();
        if !driven.release {
            driven.waiting.clear();
        }
        self.request(&Draft::plain(Kind::Connect), false, None).await?;
        self.accept(&Draft::plain(Kind::Connack)).await?;
        self.show_working(self.actors["broker"]).await
    }
}
