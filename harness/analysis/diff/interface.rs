//! What an application offers those who listen to it and command it, as a whole run shows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::analysis::infer::{self, Message, PayloadShape, TopicPattern, TopicPatterns};
use crate::model::CaseResult;
use crate::wire::{Body, Connect, Version, property};

/// A case of the other run had its chance to show a message if it went on for this much longer.
const AMPLE_US: u64 = 1_000_000;
/// Its stimuli and its pace are the same in every run, so one sighting there is as good as two.
const ROUTINE: &str = "device/release/routine";
/// What was seen with this weight did not come by chance.
pub const ESTABLISHED: usize = 2;

#[derive(Default)]
pub struct Interface {
    pub topics: BTreeMap<TopicPattern, Channel>,
    pub wills: BTreeMap<TopicPattern, Channel>,
    /// Each with one filter that it stands for.
    pub subscriptions: BTreeMap<TopicPattern, Subscription>,
    pub connects: usize,
    /// The CONNECTs that ask the broker to keep a session.
    pub lasting_sessions: usize,
}

/// The messages of one topic pattern.
#[derive(Default)]
pub struct Channel {
    pub messages: usize,
    pub by_qos: [usize; 3],
    pub retained: usize,
    pub shape: PayloadShape,
    /// Of the sightings that the other run would have had too.
    pub weight: usize,
    pub retained_topics: BTreeMap<String, usize>,
    pub names: BTreeSet<String>,
    /// The payloads that read as a version, which may be a number in one release and text in the next.
    pub versions: usize,
}

#[derive(Default)]
pub struct Subscription {
    pub filter: String,
    pub qos: u8,
    pub weight: usize,
}

/// A case, and how long the device was watched in its counterpart; None where traffic was only observed.
pub type Source<'a> = (&'a CaseResult, Option<u64>);

fn first_packet_us(case: &CaseResult) -> Option<u64> {
    infer::packets(case).find(|seen| seen.by_subject).map(|seen| case.timeline[seen.event].at_us)
}

/// From the device's first packet, since a boot takes as long as it takes.
pub fn watched_us(case: &CaseResult) -> u64 {
    first_packet_us(case).map_or(0, |first| (case.duration_ms * 1000).saturating_sub(first))
}

pub fn patterns<'a>(cases: impl Iterator<Item = &'a CaseResult>) -> TopicPatterns {
    TopicPatterns::infer(cases.flat_map(infer::messages).filter(|it| it.by_subject).map(|it| it.topic))
}

impl Interface {
    pub fn of(sources: &[Source], patterns: &TopicPatterns) -> Self {
        let mut interface = Self::default();
        for &(case, watched) in sources {
            let first = first_packet_us(case).unwrap_or(0);
            let weight = |event: usize| {
                let at = case.timeline[event].at_us.saturating_sub(first);
                let had_its_chance = watched.is_none_or(|watched| at + AMPLE_US <= watched);
                usize::from(had_its_chance) * if case.scenario == ROUTINE { ESTABLISHED } else { 1 }
            };
            // An answer to a topic that the harness made up is no part of it.
            let ns = &case.normalise.ns;
            let is_own = |it: &Message| it.by_subject && (ns.is_empty() || !it.topic.contains(ns));
            for message in infer::messages(case).filter(is_own) {
                let channels = if message.is_will { &mut interface.wills } else { &mut interface.topics };
                channels.entry(patterns.of(&message.topic)).or_default().add(&message, weight(message.event));
            }
            for seen in infer::packets(case).filter(|seen| seen.by_subject) {
                match &seen.packet.body {
                    Body::Connect(connect) => {
                        interface.connects += 1;
                        interface.lasting_sessions += usize::from(match connect.version() {
                            Version::V311 => !connect.has(Connect::CLEAN),
                            Version::V5 => seen.packet.number(property::SESSION_EXPIRY) > Some(0),
                        });
                    }
                    Body::Subscribe(all) => all.iter().for_each(|one| {
                        let filter = String::from_utf8_lossy(&one.filter).into_owned();
                        let known = interface.subscriptions.entry(TopicPattern::of(&filter)).or_default();
                        known.weight += weight(seen.event) * ESTABLISHED;
                        (known.filter, known.qos) = (filter, known.qos.max(one.qos()));
                    }),
                    _ => {}
                }
            }
        }
        interface
    }
}

impl Channel {
    fn add(&mut self, message: &Message, weight: usize) {
        static VERSION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^v?[0-9]+(\.[0-9]+)+([-+][0-9A-Za-z.+-]+)?$").expect("a valid pattern")
        });
        self.messages += 1;
        self.versions += usize::from(VERSION.is_match(&message.payload));
        self.by_qos[usize::from(message.qos.min(2))] += 1;
        self.shape.add(message);
        self.weight += weight;
        self.names.insert(message.topic.clone());
        if message.retain {
            self.retained += 1;
            *self.retained_topics.entry(message.topic.clone()).or_default() += weight;
        }
    }

    /// A retained message is state that others rely on, however seldom it is sent.
    pub fn is_established(&self) -> bool {
        self.weight >= if self.retained > 0 { 1 } else { ESTABLISHED }
    }
}
