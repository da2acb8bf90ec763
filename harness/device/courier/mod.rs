//! Gets commands to an agent and its lines back, whole and in order, over a console that loses bytes. No I/O.
//!
//! An agent of version 2 numbers its lines and takes commands only in order. `sync` asks it how far both have got,
//! and whatever is missing is sent again. With an agent of version 1, damage can only be reported.

mod inbox;
mod outbox;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;

use self::inbox::Inbox;
use self::outbox::Outbox;
use super::DeviceEvent;
use super::agent::{self, Line};
use crate::error::RigError;

/// After this much quiet the agent is asked whether something was lost.
const QUIET: Duration = Duration::from_millis(200);
/// A repair that took longer may have made the client look late.
const LATE: Duration = Duration::from_millis(400);
/// Damage this many times running, with nothing whole between, is no chance.
const MAX_STRIKES: u32 = 16;
const INTERRUPT_AGAIN: Duration = Duration::from_secs(1);
const INTERRUPT_TRIES: u32 = 3;

pub struct Courier {
    last_seq: u32,
    /// None with an agent of version 1, and until one of version 2 has said hello.
    link: Option<Link>,
    output: Vec<u8>,
    events: VecDeque<DeviceEvent>,
    mishaps: Mishaps,
    /// A board that boots cuts lines short, which is no fault of its console.
    greeting: bool,
}

/// What the console has done to the conversation since the board was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mishaps {
    /// Lines and commands that were sent again.
    pub repaired: usize,
    /// Those that were lost for good, or repaired too late for a verdict that rests on time.
    pub harmful: usize,
}

struct Link {
    inbox: Inbox,
    outbox: Outbox,
    sync_at: Instant,
    /// How often the agent has been asked since it answered a `sync`.
    unanswered: u32,
    /// The agent was heard reading, so there is room for a `sync` whatever is unaccounted for.
    reading: bool,
    strikes: u32,
    /// Each Ctrl-C that the agent has yet to report, and when to send another.
    interrupts: u32,
    interrupt_again: Option<Instant>,
    /// Where in the stream the latest `sync` stood that found nothing missing.
    proven: Option<u64>,
}

pub fn damaged_line() -> RigError {
    damage("a line from the agent arrived damaged")
}

fn damage(what: &str) -> RigError {
    RigError::new(what)
        .cure("check the cable and the baud rate, and that no other program or task uses the console")
}

pub fn garbled_command() -> RigError {
    RigError::new("a command reached the agent damaged")
        .cure("check the cable and the baud rate, and that the board's receive buffer holds a whole line")
}

fn following(seq: u32) -> u32 {
    seq % 999_999_999 + 1
}

impl Courier {
    pub fn new(last_seq: u32) -> Self {
        Self {
            last_seq,
            link: None,
            output: Vec::new(),
            events: VecDeque::new(),
            mishaps: Mishaps::default(),
            greeting: false,
        }
    }

    /// A `hello` with its number. It may be written any number of times.
    pub fn hello(&mut self, numbered: bool) -> Result<(u32, String), RigError> {
        self.close();
        self.greeting = true;
        self.last_seq = following(self.last_seq);
        Ok((
            self.last_seq,
            agent::encode(
                self.last_seq,
                "hello",
                &[("numbered".into(), u8::from(numbered).to_string().into())],
            )?,
        ))
    }

    /// Takes the reply to `hello`. No more than `capacity` bytes are ever left unread with the agent.
    pub fn open(&mut self, reply: &Line, capacity: usize, now: Instant) {
        self.greeting = false;
        self.link = reply.number("n").map(|number| Link {
            inbox: Inbox::new(number + 1, now),
            outbox: Outbox::new(capacity),
            sync_at: now + QUIET,
            unanswered: 0,
            reading: false,
            strikes: 0,
            interrupts: 0,
            interrupt_again: None,
            proven: None,
        });
    }

    /// The agent is about to end, or has.
    pub fn close(&mut self) {
        self.link = None;
    }

    pub fn is_open(&self) -> bool {
        self.link.is_some()
    }

    pub fn mishaps(&self) -> Mishaps {
        self.mishaps
    }

    /// Returns the number that the reply will carry.
    pub fn send(&mut self, verb: &str, values: &[(String, Bytes)]) -> Result<u32, RigError> {
        let seq = following(self.last_seq);
        let line = agent::encode(seq, verb, values)?;
        self.last_seq = match &mut self.link {
            Some(link) => link.outbox.add(seq, line)?,
            None => {
                self.output.extend(line.as_bytes());
                seq
            }
        };
        Ok(self.last_seq)
    }

    /// Gives up the commands that the agent has not taken. Only `reset` may follow.
    pub fn abandon(&mut self) {
        self.link.iter_mut().for_each(|link| link.outbox.abandon());
    }

    pub fn interrupt(&mut self, now: Instant) {
        self.output.push(3);
        if let Some(link) = &mut self.link {
            (link.interrupts, link.interrupt_again) = (1, Some(now + INTERRUPT_AGAIN));
        }
    }

    /// Asks the agent at once how far it has got. The mark is for [`Self::has_proven`].
    pub fn ask(&mut self, now: Instant) -> Option<u64> {
        let link = self.link.as_mut()?;
        link.sync_at = now;
        Some(link.outbox.written())
    }

    /// Whether the agent has shown, since that mark, that nothing is missing either way.
    pub fn has_proven(&self, mark: u64) -> bool {
        self.link.as_ref().is_none_or(|link| link.proven >= Some(mark))
    }

    /// Whether a line is known or feared to be missing.
    pub fn is_missing_lines(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.inbox.in_doubt())
    }

    /// When [`Self::output`] may have something although nothing has been heard.
    pub fn deadline(&self) -> Option<Instant> {
        self.link
            .as_ref()
            .map(|link| link.interrupt_again.map_or(link.sync_at, |again| again.min(link.sync_at)))
    }

    /// What to write to the console now.
    pub fn output(&mut self, now: Instant) -> Vec<u8> {
        let mut output = std::mem::take(&mut self.output);
        let Some(link) = &mut self.link else { return output };
        if link.interrupt_again.take_if(|again| *again <= now).is_some() {
            output.push(3);
            link.interrupts += 1;
            link.interrupt_again = (link.interrupts < INTERRUPT_TRIES).then_some(now + INTERRUPT_AGAIN);
        }
        link.outbox.write(&mut output, now);
        if now >= link.sync_at || (link.unanswered == 0 && link.outbox.awaits_room()) {
            if !link.outbox.sync(&mut output, link.inbox.gap(), std::mem::take(&mut link.reading)) {
                link.outbox.prod(&mut output);
            }
            link.unanswered += 1;
            link.sync_at = now + QUIET * 2u32.pow(link.unanswered.min(4));
        }
        output
    }

    pub fn event(&mut self) -> Option<DeviceEvent> {
        self.events.pop_front()
    }

    /// Takes what the console gave. What is left of it comes out of [`Self::event`].
    pub fn hear(&mut self, event: DeviceEvent, now: Instant) {
        let damaged = matches!(&event, DeviceEvent::RigFault(error) if *error == damaged_line());
        let Some(link) = &mut self.link else {
            let garbled = matches!(&event, DeviceEvent::Agent(line) if line.verb == "garbled");
            self.mishaps.harmful += usize::from((damaged || garbled) && !self.greeting);
            return self.events.push_back(event);
        };
        match event {
            DeviceEvent::RigFault(_) if damaged => {
                link.inbox.suspect();
                self.strike(now);
            }
            DeviceEvent::RigFault(_) => {
                link.outbox.console_was_lost();
                self.events.push_back(event);
            }
            DeviceEvent::Agent(line) => self.hear_line(line, now),
            event => self.events.push_back(event),
        }
    }

    fn hear_line(&mut self, mut line: Line, now: Instant) {
        let Some(link) = &mut self.link else { return };
        let number = line.number("n");
        line.values.retain(|(key, _)| key != "n");
        match (line.verb.as_str(), number) {
            ("ready" | "panic", _) => {
                self.close();
                self.events.push_back(DeviceEvent::Agent(line));
            }
            ("garbled", _) => self.strike(now),
            ("synced", _) => self.synced(&line, now),
            (_, Some(number)) => {
                link.outbox.taken(line.seq);
                if line.verb == "interrupted" {
                    // Ctrl-C may have emptied the board's input.
                    (link.interrupt_again, link.reading, link.sync_at) = (None, true, now);
                }
                if link.inbox.add(number, line) {
                    link.sync_at = now;
                }
                self.deliver(now);
            }
            // A REPL echoes what is meant for an agent that has gone.
            (_, None) => {}
        }
    }

    fn strike(&mut self, now: Instant) {
        let Some(link) = &mut self.link else { return };
        link.strikes += 1;
        if link.strikes < MAX_STRIKES {
            (link.reading, link.sync_at) = (true, now);
        } else if link.strikes == MAX_STRIKES {
            self.harm(damage("the console damages every line"));
        }
    }

    fn synced(&mut self, line: &Line, now: Instant) {
        let Some(link) = &mut self.link else { return };
        let [Some(at), Some(last), Some(next)] = ["at", "last", "next"].map(|key| line.number(key)) else {
            return;
        };
        (link.unanswered, link.strikes) = (0, 0);
        let resent = link.outbox.synced(at, last);
        let lost = link.inbox.synced(next, line.number("oldest"), now);
        link.sync_at = if link.inbox.in_doubt() { now } else { now + QUIET };
        if resent.is_none() && !link.inbox.in_doubt() {
            link.proven = Some(at);
        }
        if let Some(first_sent) = resent {
            self.repaired(now - first_sent);
        }
        if lost {
            self.harm(damage("a line from the agent was lost, and the agent no longer has it"));
        }
        self.deliver(now);
    }

    fn deliver(&mut self, now: Instant) {
        while let Some(link) = &mut self.link
            && let Some((line, delay)) = link.inbox.next(now)
        {
            link.strikes = 0;
            if line.verb != "interrupted" {
                self.events.push_back(DeviceEvent::Agent(line));
            } else if let Some(fewer) = link.interrupts.checked_sub(1) {
                link.interrupts = fewer;
            } else {
                self.harm(damage("a damaged byte reached the agent as Ctrl-C, and stopped its client"));
            }
            delay.into_iter().for_each(|delay| self.repaired(delay));
        }
    }

    fn repaired(&mut self, delay: Duration) {
        self.mishaps.repaired += 1;
        self.mishaps.harmful += usize::from(delay > LATE);
    }

    fn harm(&mut self, error: RigError) {
        self.mishaps.harmful += 1;
        self.events.push_back(DeviceEvent::RigFault(error));
    }
}
