//! The courier against a model of an agent, through a console that loses and damages whole lines.

use rstest::rstest;

use super::*;
use crate::device::agent::{Heard, Value};

const CAPACITY: usize = 254;

fn line(seq: u32, verb: &str, keys: &[(&str, u64)]) -> Line {
    let values = keys.iter().map(|(key, value)| (key.to_string(), Value::Bytes(value.to_string().into())));
    Line { seq, verb: verb.into(), values: values.collect() }
}

/// Decides for each line, in either direction, whether it is damaged (true) or vanishes (false).
type Fate = Box<dyn FnMut(&Line) -> Option<bool>>;

/// A courier, and an agent that answers each command with a `message` and then `ok`.
struct Pair {
    courier: Courier,
    now: Instant,
    /// The agent's input, which it does not read while it is blocked.
    input: Vec<u8>,
    blocked: bool,
    last: u32,
    parts: String,
    lines: Vec<Line>,
    keeps: usize,
    ran: Vec<String>,
    fate: Fate,
    events: Vec<DeviceEvent>,
}

impl Pair {
    fn new(fate: impl FnMut(&Line) -> Option<bool> + 'static) -> Self {
        // The numbers wrap round during each test.
        let (mut courier, now) = (Courier::new(999_999_996), Instant::now());
        let last = courier.hello(true).unwrap().0;
        let reply = line(last, "ok", &[("n", 0)]);
        courier.open(&reply, CAPACITY, now);
        let (input, parts, ran, events) = Default::default();
        let (lines, fate) = (vec![reply], Box::new(fate));
        Self { courier, now, input, blocked: false, last, parts, lines, keeps: 1000, ran, fate, events }
    }

    fn write(&mut self, line: Line) {
        match (self.fate)(&line) {
            None => self.courier.hear(DeviceEvent::Agent(line), self.now),
            Some(true) => self.courier.hear(DeviceEvent::RigFault(damaged_line()), self.now),
            Some(false) => {}
        }
    }

    fn say(&mut self, seq: u32, verb: &str) {
        self.lines.push(line(seq, verb, &[("n", self.lines.len() as u64)]));
        self.write(self.lines.last().unwrap().clone());
    }

    fn take(&mut self, command: Line) {
        match ((self.fate)(&command), command.verb.as_str()) {
            (Some(false), _) => {}
            (None, "sync") => {
                let [at, from, to] = ["at", "from", "to"].map(|key| command.number(key).unwrap_or(0));
                let (next, oldest) =
                    (self.lines.len() as u64, self.lines.len().saturating_sub(self.keeps) as u64);
                (from.max(oldest)..to.min(next)).for_each(|n| self.write(self.lines[n as usize].clone()));
                let keys = [("at", at), ("last", self.last.into()), ("next", next), ("oldest", oldest)];
                self.write(line(0, "synced", &keys[..3 + usize::from(from < to)]));
            }
            (None, verb) if command.seq == following(self.last) => {
                self.last = command.seq;
                if verb == "part" {
                    self.parts += &command.text("text").unwrap();
                } else {
                    let text =
                        if verb == "whole" { std::mem::take(&mut self.parts) } else { command.to_string() };
                    self.ran.push(text);
                    self.say(0, "message");
                }
                self.say(command.seq, "ok");
            }
            _ => self.write(line(0, "garbled", &[])),
        }
    }

    fn run(&mut self, period: Duration) {
        let end = self.now + period;
        while self.now < end {
            self.input.extend(self.courier.output(self.now));
            assert!(!self.blocked || self.input.len() <= CAPACITY, "{} bytes are unread", self.input.len());
            let input = if self.blocked { Vec::new() } else { std::mem::take(&mut self.input) };
            for text in input.split(|byte| *byte == b'\n') {
                assert!(text.len() < CAPACITY);
                match agent::decode(text) {
                    Heard::Agent { line, .. } => self.take(line),
                    _ if text.is_empty() => {}
                    _ => self.write(line(0, "garbled", &[])),
                }
            }
            self.events.extend(std::iter::from_fn(|| self.courier.event()));
            self.now += Duration::from_millis(5);
        }
    }

    fn publish(&mut self, payload: &str) -> u32 {
        self.courier.send("publish", &[("payload".into(), payload.to_owned().into())]).unwrap()
    }
}

fn once(verb: &'static str, damaged: bool) -> impl FnMut(&Line) -> Option<bool> {
    let mut fate = Some(damaged);
    move |line| fate.take_if(|_| line.verb == verb)
}

#[rstest]
fn one_mishap_is_repaired_in_time(
    #[values("publish", "message", "ok")] verb: &'static str,
    #[values(true, false)] damaged: bool,
) {
    let mut pair = Pair::new(once(verb, damaged));
    let seq = pair.publish("a");
    pair.run(LATE);
    assert_eq!(pair.events, [line(0, "message", &[]), line(seq, "ok", &[])].map(DeviceEvent::Agent));
    assert_eq!((pair.ran.len(), pair.courier.mishaps()), (1, Mishaps { repaired: 1, harmful: 0 }));
}

#[rstest]
fn every_command_runs_once_and_in_order_on_a_bad_console(#[values(1, 2, 3, 4)] seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pair = Pair::new(move |_| (random.u8(..10) == 0).then(|| random.u8(..8) > 0));
    let payloads: Vec<String> = (0..40).map(|index| format!("{index}{}", "y".repeat(index * 24))).collect();
    for payload in &payloads {
        pair.publish(payload);
        pair.run(Duration::from_millis(10));
    }
    pair.run(Duration::from_secs(60));
    assert_eq!(
        pair.ran,
        payloads.iter().map(|payload| format!("publish payload={payload}")).collect::<Vec<_>>()
    );
    let unnumbered = |sent: &Line| DeviceEvent::Agent(line(sent.seq, &sent.verb, &[]));
    assert_eq!(pair.events, pair.lines[1..].iter().map(unnumbered).collect::<Vec<_>>());
}

#[test]
fn a_blocked_agent_is_never_sent_more_than_it_holds_and_its_loss_shows_afterwards() {
    let mut pair = Pair::new(once("message", false));
    pair.blocked = true;
    pair.say(0, "message");
    pair.publish(&"%".repeat(300));
    let mark = pair.courier.ask(pair.now).unwrap();
    pair.run(Duration::from_secs(60));
    assert!(!pair.courier.has_proven(mark));
    pair.blocked = false;
    pair.run(Duration::from_secs(1));
    assert!(pair.courier.has_proven(mark));
    assert_eq!((pair.ran.len(), pair.courier.mishaps().harmful), (1, 1));
}

#[test]
fn a_line_that_the_agent_no_longer_has_is_a_rig_fault_before_what_follows_it() {
    let mut pair = Pair::new(once("message", false));
    pair.keeps = 0;
    let seq = pair.publish("a");
    pair.run(LATE);
    assert!(
        matches!(&pair.events[..], [DeviceEvent::RigFault(_), DeviceEvent::Agent(reply)] if reply.seq == seq)
    );
}

#[test]
fn ctrl_c_is_repeated_until_it_is_reported_and_one_unasked_for_is_a_rig_fault() {
    let mut pair = Pair::new(|_| None);
    pair.courier.interrupt(pair.now);
    assert_eq!(pair.courier.output(pair.now), b"\x03");
    assert!(pair.courier.output(pair.now + INTERRUPT_AGAIN).starts_with(b"\x03"));
    for faults in [0, 0, 1] {
        pair.say(0, "interrupted");
        pair.run(QUIET);
        assert_eq!(pair.events.len(), faults);
    }
}

#[test]
fn one_sync_after_another_does_not_keep_a_long_command_waiting() {
    let mut pair = Pair::new(|_| None);
    for _ in 0..2 {
        pair.courier.ask(pair.now);
        pair.input.extend(pair.courier.output(pair.now));
    }
    pair.publish(&"y".repeat(500));
    let first = line(0, "synced", &[("at", 0), ("last", pair.last.into()), ("next", 1)]);
    pair.write(first);
    assert_eq!(pair.courier.output(pair.now), b"");
    pair.run(QUIET);
    assert_eq!(pair.ran.len(), 1);
}
