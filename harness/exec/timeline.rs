//! What has happened in a case so far, in order and on one clock.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;

use super::clock::Clock;
use super::room::{Room, Share};
use super::stop::{Deviation, StepResult, Stop};
use crate::error::InputError;
use crate::model::{CaseResult, Connection, Cue, Event, Happening, Symptom};
use crate::wire::{Side, Value, Version};

pub const MAX_BYTES: usize = 128 << 20;
const MAX_EVENTS: usize = 500_000;
/// With what the scenario itself sends, which a loop can make endless.
const MAX_BYTES_IN_ALL: usize = 4 * MAX_BYTES;
const MAX_EVENTS_IN_ALL: usize = 4 * MAX_EVENTS;

pub fn flood() -> Stop {
    let limit = "at most 128 MiB and 500,000 packets or lines in a case";
    Stop::Broke(Deviation::new(Symptom::Flood, limit, "more than that"))
}

pub struct Timeline {
    clock: Clock,
    began: Instant,
    started: jiff::Timestamp,
    events: Vec<Event>,
    connections: Vec<Connection>,
    received_bytes: usize,
    received_events: usize,
    recorded_bytes: usize,
    /// Of the run's memory.
    pub share: Arc<Share>,
}

impl Timeline {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            began: clock.now(),
            started: clock.date(),
            events: Vec::new(),
            connections: Vec::new(),
            received_bytes: 0,
            received_events: 0,
            recorded_bytes: 0,
            share: Room::new().share(),
        }
    }

    fn since_start(&self, at: Instant) -> Duration {
        at.saturating_duration_since(self.began)
    }

    pub fn elapsed(&self) -> Duration {
        self.since_start(self.clock.now())
    }

    /// Returns its index. Times never run backwards, though sources are read in turn.
    pub fn add(&mut self, at: Instant, what: Happening) -> usize {
        if let Happening::Packet { frame, .. } | Happening::Fragment { frame, .. } = &what {
            self.recorded_bytes += frame.length;
        }
        let floor = self.events.last().map_or(0, |event| event.at_us);
        self.events.push(Event { at_us: floor.max(self.since_start(at).as_micros() as u64), what });
        self.events.len() - 1
    }

    pub fn add_now(&mut self, what: Happening) -> usize {
        self.add(self.clock.now(), what)
    }

    pub fn action(&mut self, text: impl Into<String>) -> usize {
        self.add_now(Happening::Action { text: text.into() })
    }

    /// Marks the place at which something that did not come was due.
    pub fn note_if_due(&mut self, deviation: &Deviation) {
        let mut recent = self.events.iter().rev().take(16).filter_map(|event| Cue::Due.read(&event.what));
        if deviation.symptom.is_absence() && !recent.any(|due| due == deviation.expected) {
            self.add_now(Cue::Due.note(&deviation.expected));
        }
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    pub fn latest_event(&self) -> usize {
        self.events.len().saturating_sub(1)
    }

    /// Names a new connection after its actor, and returns its index.
    pub fn open(&mut self, actor: &str, mqtt: Version, transport: &str, subject: Option<Side>) -> usize {
        let earlier =
            self.connections.iter().filter(|known| known.name.split('#').next() == Some(actor)).count();
        let name = if earlier == 0 { actor.to_owned() } else { format!("{actor}#{}", earlier + 1) };
        let connection = self.connections.len();
        self.connections.push(Connection { name, mqtt, transport: transport.to_owned(), subject });
        self.add_now(Happening::Open { connection });
        connection
    }

    pub fn set_version(&mut self, connection: usize, version: Version) {
        self.connections[connection].mqtt = version;
    }

    /// The bytes of that event, if it is a packet, and the version to read them by.
    pub fn packet(&self, event: usize) -> Option<(Bytes, Version)> {
        let Happening::Packet { connection, frame, .. } = &self.events.get(event)?.what else { return None };
        Some((frame.bytes.clone(), self.connections[*connection].mqtt))
    }

    /// Counts something from the subject, and ends the case if that is more than it may hold.
    pub fn make_room(&mut self, bytes: usize) -> StepResult<()> {
        self.received_bytes += bytes;
        self.received_events += 1;
        self.share.count_packet();
        if self.received_bytes <= MAX_BYTES && self.received_events <= MAX_EVENTS {
            Ok(())
        } else {
            Err(flood())
        }
    }

    pub fn check_length(&self) -> Result<(), InputError> {
        match self.recorded_bytes <= MAX_BYTES_IN_ALL && self.events.len() <= MAX_EVENTS_IN_ALL {
            true => Ok(()),
            false => Err(InputError::new("a case records at most 512 MiB and 2,000,000 events")),
        }
    }

    /// Adds `at` to a map, in milliseconds since the case began.
    pub fn stamp(&self, mut value: Value, at: Instant) -> Value {
        if let Value::Map(map) = &mut value {
            map.insert("at".into(), (self.since_start(at).as_millis() as u64).into());
        }
        value
    }

    pub fn write_to(self, result: &mut CaseResult) {
        result.duration_ms = self.elapsed().as_millis() as u64;
        (result.started, result.connections, result.timeline) = (self.started, self.connections, self.events);
        self.share.settle(result, self.recorded_bytes.saturating_sub(self.received_bytes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_event_that_is_read_late_does_not_turn_time_back() {
        let clock = Clock::system();
        let (mut timeline, early) = (Timeline::new(clock), clock.now());
        tokio::time::advance(Duration::from_millis(7)).await;
        timeline.action("first");
        timeline.add(early, Happening::Console { text: "older".into() });
        assert_eq!(Vec::from_iter(timeline.events.iter().map(|event| event.at_us)), [7000, 7000]);
    }

    #[test]
    fn an_actors_later_connections_are_numbered() {
        let mut timeline = Timeline::new(Clock::system());
        for actor in ["cam", "camera", "cam"] {
            timeline.open(actor, Version::V5, "tcp", None);
        }
        assert_eq!(
            Vec::from_iter(timeline.connections.iter().map(|known| &known.name)),
            ["cam", "camera", "cam#2"]
        );
    }

    #[test]
    fn the_first_byte_beyond_the_limit_is_a_flood() {
        let mut timeline = Timeline::new(Clock::system());
        assert!(timeline.make_room(MAX_BYTES).is_ok());
        assert!(matches!(timeline.make_room(1), Err(Stop::Broke(flood)) if flood.symptom == Symptom::Flood));
    }
}
