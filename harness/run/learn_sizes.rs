//! Finds how much a broker takes, and tells a limit from a fault.
//!
//! A limit turns down cleanly all that lies beyond it, each time, while what lies within still works. A hang, a
//! garbled message or a refusal of some sizes only is no limit; nor is one that begins just where an encoding grows
//! by a byte. Those are left for the cases to find.

use std::ops::RangeInclusive;

use bytes::Bytes;
use tokio::time::Instant;

use super::learn_trial::{Setback, Trial, Trials, is_refused};
use crate::scenario::Limits;
use crate::wire::Version;

/// The last remaining lengths of one, two and three bytes.
const LENGTH_EDGES: [u32; 3] = [127, 16_383, 2_097_151];
/// The last numbers that fit too small a type, and the last but one that fits the right type.
const NUMBER_EDGES: [u32; 4] = [127, 255, 32_767, 65_534];
/// In steps, so that a slow link or a fault shows before much is sent. The last is past the suite's largest.
const PAYLOADS: [u32; 5] = [200, 20_000, 70_000, 300_000, 2_097_200];
const SMALL_PAYLOAD: u32 = 2;
/// Every broker must take a client id of this length.
const PLAIN_CLIENT_ID: u32 = 23;
/// More than a SUBSCRIBE or a PUBLISH adds to its topic.
const OVERHEAD: u32 = 16;

#[derive(Clone, Copy)]
enum Measure {
    Payload,
    Topic,
    Levels,
    ClientId,
    Keepalive,
    /// Seconds below this keep-alive.
    KeepaliveBelow(u32),
}

pub struct Survey<'a> {
    trials: &'a Trials<'a>,
    pub limits: Limits,
    /// What looked like a limit, and was not taken for one.
    pub doubts: Vec<String>,
}

impl<'a> Survey<'a> {
    pub fn new(trials: &'a Trials<'a>) -> Self {
        Self { trials, limits: Limits::default(), doubts: Vec::new() }
    }

    async fn attempt(&self, measure: Measure, size: u32) -> Trial {
        let (trials, topic) = (self.trials, &self.trials.topic);
        let padded = |stem: &str| stem.to_owned() + &"x".repeat(size as usize - stem.len());
        match measure {
            Measure::Payload => trials.deliver(topic, filler(size), false).await,
            Measure::Topic => trials.deliver(&padded(topic), filler(SMALL_PAYLOAD), false).await,
            Measure::Levels => {
                let deeper = topic.clone() + &"/a".repeat((size - self.own_levels()) as usize);
                trials.deliver(&deeper, filler(SMALL_PAYLOAD), false).await
            }
            Measure::ClientId => {
                trials.connect_with("client_id", Bytes::from(padded(&trials.access.new_client_id()))).await
            }
            Measure::Keepalive => trials.connect_with("keepalive", size).await,
            Measure::KeepaliveBelow(from) => trials.connect_with("keepalive", from - size).await,
        }
    }

    fn own_levels(&self) -> u32 {
        self.trials.topic.split('/').count() as u32
    }

    async fn takes(&self, measure: Measure, size: u32) -> Trial<bool> {
        let began = Instant::now();
        match self.attempt(measure, size).await {
            Ok(())
                if size > u16::MAX.into()
                    && size < PAYLOADS[4] / 4
                    && began.elapsed() > self.trials.patience / 4 =>
            {
                Err(Setback::Fault(format!("the link is too slow to try more than {size}")))
            }
            Ok(()) => Ok(true),
            Err(Setback::Refused(_)) => Ok(false),
            Err(other) => Err(Setback::Fault(format!("at {size}, {other}"))),
        }
    }

    /// The largest size above `good` that it takes; None if that is the last of `steps`.
    async fn largest(&self, measure: Measure, mut good: u32, steps: &[u32]) -> Trial<Option<u32>> {
        let top = steps.last().copied().unwrap_or(good);
        'climb: while let Some(mut bad) = steps.iter().copied().find(|step| *step > good) {
            if self.takes(measure, bad).await? {
                good = bad;
                continue;
            }
            while bad - good > 1 {
                let middle = good.midpoint(bad);
                if self.takes(measure, middle).await? { good = middle } else { bad = middle }
            }
            for beyond in [bad, bad + 1, bad + bad / 3 + 2, top].map(|size| size.min(top)) {
                if self.takes(measure, beyond).await? {
                    good = beyond;
                    continue 'climb;
                }
            }
            return match self.takes(measure, good).await? {
                true => Ok(Some(good)),
                false => Err(Setback::Fault(format!("it does not always take {good}"))),
            };
        }
        Ok(None)
    }

    async fn search(&mut self, what: &str, measure: Measure, good: u32, steps: &[u32]) -> Trial<Option<u32>> {
        let found = self.largest(measure, good, steps).await;
        found.inspect_err(|why| self.doubts.push(format!("no limit on {what} was learned: {why}")))
    }

    fn doubt_edge(&mut self, what: String, option: &str) {
        self.doubts.push(format!(
            "it takes {what} and no more, just where an encoding changes, which is judged as a fault; if it is a limit, \
             give {option}"
        ));
    }

    /// `working` is one that it has accepted.
    pub async fn keepalives(&mut self, working: u16) -> Trial<RangeInclusive<u16>> {
        let takes_none = working == 0 || !is_refused(&self.attempt(Measure::Keepalive, 0).await);
        let working = match working {
            0 if self.takes(Measure::Keepalive, 1).await? => 1,
            0 => 60,
            working => u32::from(working),
        };
        let below = self.search("keep-alives", Measure::KeepaliveBelow(working), 0, &[working - 1]).await?;
        let least = below.map_or(u32::from(!takes_none), |below| working - below);
        let most = match self.search("keep-alives", Measure::Keepalive, working, &[u16::MAX.into()]).await? {
            Some(edge) if NUMBER_EDGES.contains(&edge) => {
                self.doubts
                    .push(format!("it refuses keep-alives above {edge} s, which is judged as an overflow"));
                return Ok(least as u16..=u16::MAX);
            }
            most => most.unwrap_or(u16::MAX.into()),
        };
        Ok(least as u16..=most as u16)
    }

    pub async fn client_ids(&mut self) -> Trial {
        if self.takes(Measure::ClientId, PLAIN_CLIENT_ID).await? {
            self.limits.max_client_id =
                self.search("client ids", Measure::ClientId, PLAIN_CLIENT_ID, &[256]).await?;
        }
        Ok(())
    }

    /// Learns those that were not `told`. `announced` is its CONNACK's largest packet.
    pub async fn messages(&mut self, told: &Limits, announced: Option<u32>) -> Trial {
        let mut room = told.max_packet.into_iter().chain(announced).min().unwrap_or(u32::MAX);
        if told.max_payload.is_none() && told.max_packet.is_none() {
            room = self.payloads(room).await?;
        }
        let (own, room) =
            (self.trials.topic.len() as u32, room.saturating_sub(OVERHEAD).min(u16::MAX.into()));
        let mut longest = told.max_topic.map_or(room, |told| told.min(room));
        if told.max_topic.is_none()
            && let Some(length) = self.search("topics", Measure::Topic, own, &[room.min(300), room]).await?
        {
            longest = length;
            // SUBSCRIBE adds an id, the filter's length, its options, and under 5.0 a property length.
            let subscribe = length + 5 + u32::from(self.trials.version == Version::V5);
            if LENGTH_EDGES.contains(&subscribe) || NUMBER_EDGES[2..].contains(&length) {
                self.doubt_edge(format!("topics of {length} bytes"), "--max-topic");
            } else {
                self.limits.max_topic = Some(length);
            }
        }
        if told.max_levels.is_none() {
            let deepest = (self.own_levels() + longest.saturating_sub(own) / 2).min(1000 + self.own_levels());
            self.limits.max_levels =
                self.search("topic levels", Measure::Levels, self.own_levels(), &[deepest]).await?;
        }
        Ok(())
    }

    /// Returns the size of the largest packet that it may take.
    async fn payloads(&mut self, room: u32) -> Trial<u32> {
        let topic = &self.trials.topic;
        let fits = room.saturating_sub(topic.len() as u32 + OVERHEAD);
        let steps = PAYLOADS.map(|step| step.min(fits));
        let Some(payload) = self.search("payloads", Measure::Payload, SMALL_PAYLOAD, &steps).await? else {
            return Ok(room);
        };
        // A limit on the payload leaves room for a longer topic, and one on the packet does not.
        if self.trials.deliver(&format!("{topic}x"), filler(payload), false).await.is_ok() {
            self.limits.max_payload = Some(payload);
            return Ok(room);
        }
        let size = self.trials.packet(Trials::message(topic, filler(payload)))?.encode().len() as u32;
        let remaining = payload + topic.len() as u32 + 2 + u32::from(self.trials.version == Version::V5);
        if LENGTH_EDGES.contains(&remaining) {
            self.doubt_edge(format!("packets of {size} bytes"), "--max-packet");
        } else if room < u32::MAX && self.trials.version == Version::V5 {
            self.doubts.push(format!(
                "it announces packets of {room} bytes and takes {size}, which is judged as a fault"
            ));
        } else {
            self.limits.max_packet = Some(size);
        }
        Ok(size)
    }
}

fn filler(size: u32) -> Bytes {
    vec![b'x'; size as usize].into()
}
