//! Evidence for absence and for life: marker messages, and proof that a connection works.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::Stage;
use super::expect::unwanted;
use super::outcome::{Observed, Outcome, Stop};
use super::peer::Seen;
use crate::model::Verdict;
use crate::scenario::action::Part;
use crate::scenario::expectation::Marker;
use crate::scenario::{Draft, Pattern};
use crate::spec::Role;
use crate::wire::{Kind, Side, Value};

/// Order is promised only for one publisher, topic and QoS; any other marker may overtake by this much.
const QUIET: Duration = Duration::from_millis(150);
/// How long a shipped image that offers no way to ask it is watched.
const WATCH: Duration = Duration::from_millis(500);

impl Stage<'_> {
    pub(super) fn next_marker(&mut self) -> Bytes {
        self.markers += 1;
        format!("marker{}", self.markers).into()
    }

    pub(super) async fn nothing(
        &mut self,
        id: usize,
        actor: &str,
        marker: &Marker,
        counts: impl Fn(&Seen) -> bool,
    ) -> Outcome {
        match self.gather_until_marker(id, actor, marker, &counts, false).await?.first() {
            Some(seen) => Err(Stop::Missed(unwanted(seen, "nothing before the marker"))),
            None => Ok(Observed::NOTHING),
        }
    }

    /// The wanted packets that come before a marker, or in the quiet after it. Without `all`, only the first.
    pub(super) async fn gather_until_marker(
        &mut self,
        id: usize,
        actor: &str,
        marker: &Marker,
        wanted: &impl Fn(&Seen) -> bool,
        all: bool,
    ) -> Outcome<Vec<Seen>> {
        let mut gathered = Vec::new();
        self.catch_up();
        if !all && let Some(seen) = self.peers[id].take(wanted) {
            return Ok(vec![seen]);
        }
        let payload = self.next_marker();
        let pattern = Pattern::any(Kind::Publish).with("payload", payload.clone());
        let set_up = |stop: Stop| stop.in_set_up("the marker");
        patiently!(self, self.send_marker(id, actor, marker, payload).await).map_err(set_up)?;
        let mut quiet_ends = None;
        loop {
            let seen = match quiet_ends {
                None => self
                    .take_first(id, &pattern, |seen| wanted(seen) || pattern.accepts(&seen.packet))
                    .await
                    .map_err(set_up)?,
                Some(end) => match self.idle_until(end, |stage| stage.peers[id].take(wanted)).await? {
                    Some(seen) => seen,
                    None => return Ok(gathered),
                },
            };
            let is_marker = pattern.accepts(&seen.packet);
            if seen.packet.kind == Kind::Publish && (is_marker || all) {
                self.complete(id, &seen).await.map_err(set_up)?;
            }
            if is_marker {
                let ordered =
                    self.peers[id].side == Side::Server || marker.from.is_some() && marker.topic.is_some();
                match marker.quiet.or((!ordered).then(|| self.timing.scaled(QUIET))) {
                    Some(quiet) => quiet_ends = Some(Instant::now() + quiet),
                    None => return Ok(gathered),
                }
            } else {
                gathered.push(seen);
                if !all {
                    return Ok(gathered);
                }
            }
        }
    }

    async fn send_marker(&mut self, id: usize, actor: &str, marker: &Marker, payload: Bytes) -> Outcome<()> {
        let facing = self.peers[id].side == Side::Server;
        // Beside `$ns/`, not under it, so that no filter of the scenario's matches it.
        let own_topic = Bytes::from(format!("{}m/{actor}", self.ns));
        if !facing
            && marker.topic.is_none()
            && self.peers[id].marker_topic.replace(own_topic.clone()).is_none()
        {
            let subscription =
                Draft::plain(Kind::Subscribe).with("filter", own_topic.clone()).with("qos", marker.qos);
            let subscribe = self.build(id, actor, &subscription)?;
            self.see_through(id, &subscribe, None).await?;
        }
        let topic = marker.topic.clone().unwrap_or(own_topic);
        let draft =
            Draft::plain(Kind::Publish).with("topic", topic).with("payload", payload).with("qos", marker.qos);
        let from = marker.from.as_deref().unwrap_or(if facing { "device" } else { actor });
        match Part::of(from, self.case.scenario.subject) {
            Part::Device if self.is_release() => {
                Err(Stop::Skip("a shipped image cannot be asked for a marker".into()))
            }
            Part::Device => self.request(&draft, false, None).await,
            part => {
                let sender = self.connection_of(from, part).await?;
                let publish = self.build(sender, from, &draft)?;
                self.see_through(sender, &publish, None).await.map(drop)
            }
        }
    }

    /// Has the other end show that it still serves this connection.
    pub(super) async fn show_working(&mut self, id: usize) -> Outcome<()> {
        if self.peers[id].side == Side::Client {
            return self.ping(id).await.map(drop);
        }
        patiently!(self, self.show_device_working(id).await)
    }

    async fn show_device_working(&mut self, id: usize) -> Outcome<()> {
        let closed = |stage: &mut Self| stage.peers[id].their_close.map(|_| false);
        let works = match self.probe_device(id)? {
            Some(probe) => {
                let answered = |stage: &mut Self| stage.has_answered(id, &probe).or(closed(stage));
                self.wait_for(self.patient_deadline(), answered).await?.unwrap_or(false)
            }
            None => {
                self.idle_until(Instant::now() + self.timing.scaled(WATCH), closed).await?.unwrap_or(true)
            }
        };
        self.shown_alive |= works;
        if works {
            Ok(())
        } else {
            Err(Stop::Missed(self.absence(
                id,
                "signature of life",
                "the device to go on serving the connection",
            )))
        }
    }

    /// Sends the device something that it must react to, if it listens for anything.
    pub(super) fn probe_device(&mut self, id: usize) -> Outcome<Option<Probe>> {
        let (topic, release) = (self.facts.device.member("topic"), self.is_release());
        if topic.is_null() || release && !self.facts.has("qos1") {
            return Ok(None);
        }
        let payload = self.next_marker();
        let draft = Draft::plain(Kind::Publish)
            .with("topic", topic)
            .with("payload", payload.clone())
            .with("qos", release);
        let publish = self.build(id, "broker", &draft)?;
        self.transmit(id, publish.encode());
        Ok(Some(publish.id.map_or(Probe::Message(payload), Probe::Acknowledgement)))
    }

    pub(super) fn has_answered(&mut self, id: usize, probe: &Probe) -> Option<bool> {
        let answered = match probe {
            Probe::Ping => self.peers[id].take(|seen| seen.packet.kind == Kind::Pingresp).is_some(),
            Probe::Acknowledgement(packet_id) => self.peers[id]
                .take(|seen| seen.packet.kind == Kind::Puback && seen.packet.id == Some(*packet_id))
                .is_some(),
            Probe::Message(payload) => self
                .take_message(|message| message.member("payload") == Value::Bytes(payload.clone()))
                .is_some(),
        };
        answered.then_some(true)
    }

    /// A subject that hangs up on everyone would meet any expectation that allows a close. So such a pass stands
    /// only if the subject keeps a good connection working in the same case: if need be, a new one at its end.
    pub(super) async fn control_closes(&mut self) -> Outcome<()> {
        if self.shown_alive || self.on_credit.is_empty() {
            return Ok(());
        }
        let shown = match self.case.scenario.subject {
            Role::Broker => patiently!(self, self.broker_control().await),
            Role::Device => patiently!(self, self.device_control().await),
        };
        match shown.map_err(|stop| stop.in_set_up("the control")) {
            Err(Stop::Unsure(miss)) => {
                let rules = std::mem::take(&mut self.on_credit);
                self.find(Verdict::Inconclusive, rules, miss);
                Ok(())
            }
            other => other,
        }
    }

    async fn broker_control(&mut self) -> Outcome<()> {
        let id = self.new_connection("control", false).await?;
        self.greet(id, "control", &Draft::plain(Kind::Connect), None).await?;
        self.show_working(id).await
    }
}

pub enum Probe {
    Ping,
    Acknowledgement(u16),
    Message(Bytes),
}
