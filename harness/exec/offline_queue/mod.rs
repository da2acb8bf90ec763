//! Whether what a device queued during an outage arrived, once and in order, by whichever counter or time it carries.

mod marks;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use bytes::Bytes;
use indexmap::IndexMap;
use itertools::Itertools;

use self::marks::{Marks, events_in};
use super::stop::Deviation;
use crate::model::{Event, Happening, Symptom};
use crate::wire::{self, Side, Version, property};

pub const EVENTS_BEFORE: usize = 3;
pub const EVENTS_OFFLINE: usize = 4;
/// So many events that come much closer together than they happened show a queue.
const BURST: usize = 3;
const BURST_SHARE: f64 = 0.6;
/// A number beyond this tells the date, and counts nothing.
const EPOCH: f64 = 1e9;

const NO_MARK: &str = "its messages carry no counter or time by which to follow them";
const NO_QUEUE: &str = "what happens while the broker is away does not arrive later: it has no offline queue";

pub struct Message {
    /// Its place in the timeline.
    pub event: usize,
    pub at: Duration,
    pub topic: String,
    pub payload: Bytes,
    pub dup: bool,
}

pub struct Outage {
    /// From some live events before it to one after it.
    pub messages: Vec<Message>,
    /// The place in the timeline at which it began.
    pub began: usize,
    /// How many events the harness made from then on, if it made them.
    pub stimuli: Option<usize>,
}

/// What the device has published from the event `from` on.
pub fn messages(
    timeline: &[Event],
    packet: impl Fn(usize) -> Option<(Bytes, Version)>,
    from: usize,
) -> Vec<Message> {
    let mut aliases = HashMap::new();
    let all = timeline.iter().enumerate().filter_map(|(event, Event { at_us, what })| {
        let Happening::Packet { connection, from: Side::Client, .. } = what else { return None };
        let (frame, version) = packet(event)?;
        let packet = wire::decode(&frame, version).packet;
        let (topic, payload) = packet.message()?;
        let mut topic = String::from_utf8_lossy(topic).into_owned();
        match packet.number(property::TOPIC_ALIAS).map(|alias| (*connection, alias)) {
            Some(alias) if topic.is_empty() => topic = String::clone(aliases.get(&alias)?),
            Some(alias) => drop(aliases.insert(alias, topic.clone())),
            None => {}
        }
        Some(Message {
            event,
            at: Duration::from_micros(*at_us),
            topic,
            payload: payload.clone(),
            dup: packet.dup(),
        })
    });
    all.filter(|message| message.event >= from).collect()
}

/// The events of one kind.
#[derive(Default)]
struct Stream<'a> {
    before: Vec<(&'a Message, Marks)>,
    later: Vec<(&'a Message, Marks)>,
    /// Those that had come already, and are no resends.
    repeats: Vec<&'a Message>,
}

/// One counter or time of a stream, with each value as it first came.
struct Sequence<'a> {
    name: &'a str,
    before: Vec<(f64, &'a Message)>,
    later: Vec<(f64, &'a Message)>,
}

fn streams(messages: &[Message], began: usize) -> Vec<Stream<'_>> {
    let (mut streams, mut seen) = (IndexMap::<String, Stream>::new(), HashSet::new());
    for message in messages {
        let is_new = seen.insert((&message.topic, &message.payload));
        for (kind, marks) in events_in(&message.topic, &message.payload) {
            if message.event < began {
                streams.entry(kind).or_default().before.push((message, marks));
                continue;
            }
            // A backlog may have a topic of its own, or come as one list.
            let in_payload = |name: &&String| !name.starts_with("topic");
            let is_alike = |stream: &Stream| {
                let mut names = stream.before[0].1.keys().filter(in_payload).peekable();
                names.peek().is_some() && names.all(|name| marks.contains_key(name) || name.ends_with("hex"))
            };
            let Some(at) = streams.get_index_of(&kind).or_else(|| streams.values().position(is_alike)) else {
                continue;
            };
            match is_new {
                true => streams[at].later.push((message, marks)),
                false => streams[at].repeats.extend((!message.dup).then_some(message)),
            }
        }
    }
    streams.into_values().collect()
}

impl Stream<'_> {
    /// The numbers that rose with each live event.
    fn rising(&self) -> impl Iterator<Item = Sequence<'_>> {
        fn values<'a>(events: &[(&'a Message, Marks)], name: &str) -> Vec<(f64, &'a Message)> {
            let values = events.iter().filter_map(|(message, marks)| Some((*marks.get(name)?, *message)));
            values.dedup_by(|a, b| a.0 == b.0).collect()
        }
        self.before[0].1.keys().filter_map(|name| {
            let before = values(&self.before, name);
            let later =
                values(&self.later, name).into_iter().unique_by(|(value, _)| value.to_bits()).collect();
            let rises =
                before.len() >= EVENTS_BEFORE && before.iter().tuple_windows().all(|(a, b)| a.0 < b.0);
            rises.then_some(Sequence { name, before, later })
        })
    }
}

impl Sequence<'_> {
    /// All that followed the outage lies between the live events on either side, as a reading's values would not.
    fn holds(&self) -> bool {
        let bounds = self.before.last().zip(self.later.last());
        bounds.is_some_and(|(low, high)| self.later.iter().all(|(value, _)| (low.0..=high.0).contains(value)))
    }

    /// One live event may be several messages, and so a burst of its own.
    fn shows_a_queue(&self) -> bool {
        let span = self.before[self.before.len() - 1].1.at - self.before[0].1.at;
        let moment = (span / (EVENTS_BEFORE as u32 - 1)).mul_f64(BURST_SHARE);
        let burst = |values: &[(f64, &Message)]| {
            let from = |at: usize| values[at..].partition_point(|next| next.1.at - values[at].1.at <= moment);
            (0..values.len()).map(from).max().unwrap_or(0)
        };
        burst(&self.later) >= burst(&self.before) + BURST - 1
    }

    fn counts(&self) -> bool {
        self.before.iter().tuple_windows().all(|(a, b)| b.0 - a.0 == 1.0 && b.0 < EPOCH)
    }

    fn sorted(&self) -> Vec<f64> {
        self.later.iter().map(|(value, _)| *value).sorted_by(f64::total_cmp).collect()
    }

    /// The values that a counter has skipped.
    fn skipped(&self) -> f64 {
        let all = self.before.last().map(|(value, _)| *value).into_iter().chain(self.sorted());
        all.tuple_windows().map(|(a, b)| (b - a - 1.0).max(0.0)).sum()
    }

    /// The first queued event that comes after a later one. A live event may go ahead of the queue.
    fn overtaken(&self) -> Option<&Message> {
        let newest = self.sorted()[EVENTS_OFFLINE.min(self.later.len() - 1) - 1];
        let queued = self.later.iter().filter(|(value, _)| *value <= newest);
        queued.tuple_windows().find(|(a, b)| b.0 < a.0).map(|(_, late)| late.1)
    }

    fn describe(&self) -> String {
        let (last, shown) = (self.before[self.before.len() - 1], self.later.iter().take(12).map(|it| it.0));
        let (topic, name) = (last.1.topic.escape_debug(), self.name.escape_debug());
        format!("on {topic}, {name} was {} before the outage, and then came {}", last.0, shown.format(", "))
    }
}

/// Before the outage, so that none is made for nothing. The error is the reason to skip.
pub fn can_be_followed(messages: &[Message]) -> Result<(), &'static str> {
    let has_mark = streams(messages, usize::MAX).iter().any(|stream| stream.rising().next().is_some());
    if has_mark { Ok(()) } else { Err(NO_MARK) }
}

/// A device that is busy with its retries may have taken in too few events to show a queue, though more came afterwards
/// than one without a queue would send.
pub fn is_worth_longer(outage: &Outage) -> bool {
    let streams = streams(&outage.messages, outage.began);
    streams.iter().flat_map(Stream::rising).any(|it| it.holds() && it.later.len() >= BURST)
}

/// The error is the reason to skip.
#[expect(clippy::vec_box, reason = "deviations travel boxed")]
pub fn judge(outage: &Outage) -> Result<Vec<Box<Deviation>>, &'static str> {
    let streams = streams(&outage.messages, outage.began);
    let queues = streams.iter().map(|stream| {
        (stream, stream.rising().filter(|it| it.holds() && it.later.len() >= BURST).collect_vec())
    });
    let queues = queues.filter(|(_, sequences)| sequences.iter().any(Sequence::shows_a_queue)).collect_vec();
    let sequences = || queues.iter().flat_map(|(_, sequences)| sequences);
    let fullest = sequences().rev().max_by_key(|it| (it.later.len(), it.counts())).ok_or(NO_QUEUE)?;
    let mut faults = Vec::new();

    // Stimuli may merge into one event, which only a counter without a gap can show.
    let is_whole = |it: &Sequence| it.counts() && it.skipped() == 0.0;
    let falls_short = |it: &Sequence| outage.stimuli.is_none_or(|made| it.later.len() < made);
    let with_gap = (queues.iter().filter(|(_, sequences)| !sequences.iter().any(is_whole)))
        .find_map(|(_, sequences)| sequences.iter().find(|it| it.counts() && falls_short(it)));
    let too_few =
        outage.stimuli.is_some() && fullest.later.len() <= EVENTS_OFFLINE && !sequences().any(is_whole);
    if let Some(sequence) = with_gap.or(too_few.then_some(fullest)) {
        let fault = Deviation::new(Symptom::QueueLoses, "every event of the outage", sequence.describe());
        faults.push(fault.at(Some(sequence.later[0].1.event)));
    }
    if let Some(repeat) = queues.iter().find_map(|(stream, _)| stream.repeats.first()) {
        let seen = format!("a message on {} came again, and not as a resend", repeat.topic.escape_debug());
        faults.push(Deviation::new(Symptom::QueueRepeats, "each event once", seen).at(Some(repeat.event)));
    }
    let disordered = sequences().filter_map(|it| Some((it, it.overtaken()?)));
    if let Some((sequence, late)) = disordered.min_by_key(|(it, _)| !it.counts()) {
        let fault = Deviation::new(Symptom::QueueOutOfOrder, "the oldest event first", sequence.describe());
        faults.push(fault.at(Some(late.event)));
    }
    Ok(faults)
}
