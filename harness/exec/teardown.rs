//! The end of a case: hearing the subject out, asking whether the rig was at fault, and leaving nothing behind.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::Stage;
use super::arguments::Arguments;
use super::outcome::{Outcome, Stop};
use crate::device::Device;
use crate::error::RigError;
use crate::link::Pace;
use crate::model::{Closing, Verdict};
use crate::wire::{Body, Connect, Kind, Packet, Side, Version, property};

const LAST_WORDS: Duration = Duration::from_secs(1);

/// What the case may have left on the broker.
#[derive(Default)]
pub struct Litter {
    sessions: BTreeSet<Bytes>,
    retained: BTreeSet<Bytes>,
}

impl Stage<'_> {
    pub(super) fn note_litter(&mut self, packet: &Packet) {
        match &packet.body {
            Body::Publish { topic, payload } if packet.retain() && !payload.is_empty() => {
                self.litter.retained.insert(topic.clone());
            }
            Body::Connect(connect) => {
                let lasting = match connect.version() {
                    Version::V311 => !connect.has(Connect::CLEAN),
                    Version::V5 => packet.number(property::SESSION_EXPIRY).is_some_and(|seconds| seconds > 0),
                };
                self.litter.sessions.extend(connect.client_id.clone().filter(|id| lasting && !id.is_empty()));
                let retained_will = connect.will.as_ref().filter(|_| connect.has(Connect::WILL_RETAIN));
                self.litter.retained.extend(retained_will.map(|will| will.topic.clone()));
            }
            _ => {}
        }
    }

    /// Returns what ended the case, which may turn out to be a crash or the rig.
    pub(super) async fn tear_down(&mut self, mut stop: Option<Stop>) -> Option<Stop> {
        if matches!(stop, None | Some(Stop::Judged(Verdict::Warn))) {
            // Every step that will run has run, so what follows leaves no check unreached.
            self.current.order = usize::MAX - 1;
            stop = self.control_closes().await.err().or(stop);
        }
        if self.driven.is_some() && !matches!(stop, Some(Stop::Rig(_) | Stop::Broke(_))) {
            match self.hear_device_out(stop.is_none()).await {
                Err(Stop::Broke(miss)) if stop.is_some() => self.find(Verdict::Fail, Vec::new(), miss),
                Err(worse @ (Stop::Rig(_) | Stop::Broke(_))) => stop = Some(worse),
                _ => {}
            }
        }
        if let (Some(Stop::Rig(_)), Some(driven)) = (&stop, &mut self.driven) {
            // What a board said while a reset or a command failed is often the only clue to why.
            let log = driven.device().map(Device::take_log).unwrap_or_default();
            log.into_iter().for_each(|(at, line)| self.hear(at, line));
        }
        // Faults of the subject's that show as it is left are the monitor's to note; they end nothing now.
        let _ = self.leave().await;
        self.dialling = None;
        if let Some(broker) = self.broker {
            let Litter { sessions, retained } = std::mem::take(&mut self.litter);
            broker.clear(self.case.version, sessions, retained).await;
        }
        stop
    }

    /// A crash or a hang that the last step caused belongs to this case, not to the next.
    async fn hear_device_out(&mut self, completed: bool) -> Outcome<()> {
        let driven = self.driven()?;
        let (stopped, release) = (driven.stopped, driven.release);
        driven.device()?.health().await?;
        if stopped || release {
            return self.sleep(Duration::ZERO).await;
        }
        self.current.options = Default::default();
        let mid_packet = self
            .actors
            .get("broker")
            .is_some_and(|&id| self.peers[id].is_open() && !self.peers[id].is_in_step());
        let blocked = self.blocked_in().is_some();
        if mid_packet || blocked && !(completed && self.link_has_ended()) {
            return Ok(());
        }
        let status = self.call("status", &Arguments::default()).await?;
        match status.value.member("network").as_int() {
            Some(0) => {
                Err(RigError::new("the board's network link is down").cure("check its WiFi or cable").into())
            }
            _ => Ok(()),
        }
    }

    /// Clients leave by DISCONNECT, so that no will is published, and are read to the end.
    async fn leave(&mut self) -> Outcome<()> {
        self.catch_up();
        let mut polite = Vec::new();
        for id in 0..self.peers.len() {
            self.note_unfinished_write(id);
            let peer = &mut self.peers[id];
            peer.leaving = true;
            if peer.side == Side::Client && peer.partner.is_none() && peer.is_in_step() {
                peer.link.set_pace(Pace::Free);
                peer.link.write(Packet::new(Kind::Disconnect, peer.version).encode());
                self.hang_up(id, Closing::Fin);
                polite.push(id);
            }
        }
        let gone = |stage: &mut Self| polite.iter().all(|&id| stage.peers[id].is_silent()).then_some(());
        let heard = self.wait_for(Instant::now() + self.timing.scaled(LAST_WORDS), gone).await;
        for id in 0..self.peers.len() {
            if self.peers[id].their_close.is_none() {
                self.hang_up(id, Closing::Reset);
            }
        }
        let reset = |stage: &mut Self| {
            stage.peers.iter().all(|peer| peer.unfinished == 0 || peer.their_close.is_some()).then_some(())
        };
        heard.and(self.wait_for(Instant::now() + LAST_WORDS, reset).await).map(drop)
    }
}
