//! A defect or a variant at work in one case: the filter that applies its rules to what passes through the relay.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;

use super::file::{Alteration, Reach};
use super::history::{History, Seen};
use super::rule::{Change, DefectRule, Effects, Occasion, Shape, Target, changed};
use crate::error::InputError;
use crate::link::relay::{Action, Effect, Event, Filter};
use crate::link::websocket::Quirks;
use crate::model::{CaseResult, Happening};
use crate::scenario::Scope;
use crate::spec::Rule;
use crate::spec::monitor::{Monitor, Violation};
use crate::wire::{Kind, Packet, Side, Value, Version};

/// Between the pieces of a packet that is split.
const GAP: Duration = Duration::from_millis(2);

/// What a planted defect tells of itself after its case.
#[derive(Default)]
pub struct Trace {
    /// Set once it has changed anything on the link.
    pub acted: OnceLock<()>,
    /// The first rule that could not be worked out, and so did nothing.
    pub mistake: OnceLock<InputError>,
}

pub struct Plant {
    alteration: Arc<Alteration>,
    trace: Arc<Trace>,
    started: Instant,
    history: History,
    monitors: HashMap<usize, Monitor>,
    /// By the variable's index, and the connection or client that owns the value.
    memory: HashMap<(usize, usize), Value>,
    /// The `once` rules that have acted, by index and connection.
    spent: HashSet<(usize, usize)>,
}

/// An event on its way through the rules.
struct Passage {
    connection: usize,
    from: Side,
    /// What goes on in its place.
    onward: Vec<Effect>,
    delay: Duration,
    shape: Shape,
    /// What the rules add.
    extras: Vec<Action>,
}

impl Filter for Plant {
    fn on(&mut self, connection: usize, event: Event, out: &mut Vec<Action>) {
        self.handle(self.started.elapsed().as_millis() as u64, connection, event, out);
    }

    fn websocket(&self) -> Quirks {
        if self.alteration.websocket.is_some() {
            self.trace.acted.get_or_init(|| ());
        }
        self.alteration.websocket.unwrap_or_default()
    }
}

impl Plant {
    pub fn new(alteration: Arc<Alteration>) -> Self {
        Self {
            history: History::new(alteration.role.side(), alteration.version),
            alteration,
            trace: Arc::default(),
            started: Instant::now(),
            monitors: HashMap::new(),
            memory: HashMap::new(),
            spent: HashSet::new(),
        }
    }

    pub fn trace(&self) -> Arc<Trace> {
        self.trace.clone()
    }

    /// Whether it would have acted on the traffic of a case that ran without it.
    pub fn would_act(mut self, case: &CaseResult) -> bool {
        case.timeline.iter().any(|entry| {
            let (connection, event) = match &entry.what {
                Happening::Open { connection } => (*connection, Event::Open),
                Happening::Packet { connection, from, frame } => {
                    (*connection, Event::Packet { from: *from, frame: frame.bytes.clone() })
                }
                Happening::Close { connection, by, how } => {
                    (*connection, Event::Closed { by: *by, how: *how })
                }
                _ => return false,
            };
            self.handle(entry.at_us / 1000, connection, event, &mut Vec::new());
            self.trace.acted.get().is_some()
        })
    }

    pub(super) fn handle(&mut self, now: u64, connection: usize, event: Event, out: &mut Vec<Action>) {
        let (from, original) = match &event {
            Event::Open => (Side::Client, Vec::new()),
            Event::Packet { from, frame: bytes } | Event::Garbage { from, bytes } => {
                (*from, vec![Effect::Send(bytes.clone())])
            }
            Event::Closed { by, how } => (*by, vec![Effect::Close(*how)]),
        };
        let mut passage = Passage {
            connection,
            from,
            onward: original.clone(),
            delay: Duration::ZERO,
            shape: Shape::default(),
            extras: Vec::new(),
        };
        let broken = self.broken(connection, &event);
        let tolerated = from != self.alteration.role.side()
            && broken.iter().any(|rule| self.alteration.tolerates.contains(rule));
        match &event {
            Event::Open => {
                self.history.open(connection);
                self.apply_rules(&mut passage, Occasion::Open, None, &broken, now);
            }
            Event::Packet { frame, .. } => {
                let seen = self.history.arrive(connection, from, frame, now);
                if tolerated {
                    passage.onward = self.stand_in(connection, &seen).into_iter().map(Effect::Send).collect();
                }
                if !self.alteration.spares_malformed || seen.is_well_formed() {
                    self.apply_rules(&mut passage, Occasion::Packet(&seen.packet), Some(&seen), &broken, now);
                }
                self.history.record(seen);
            }
            Event::Garbage { .. } if tolerated => passage.onward.clear(),
            Event::Closed { how, .. } if self.history.close(connection) => {
                self.apply_rules(&mut passage, Occasion::Close(*how), None, &broken, now);
            }
            Event::Garbage { .. } | Event::Closed { .. } => {}
        }

        let Passage { onward, delay, shape, mut extras, .. } = passage;
        let onward = shaped(onward, &shape);
        if let Some(period) = shape.gather {
            extras.push(Action {
                connection,
                after: delay + period,
                to: from.other(),
                what: Effect::Release,
            });
        }
        if onward != original || !delay.is_zero() || !extras.is_empty() {
            self.trace.acted.get_or_init(|| ());
        }
        let mut actions: Vec<_> = onward
            .into_iter()
            .map(|what| Action { connection, after: delay, to: from.other(), what })
            .chain(extras)
            .collect();
        actions.sort_by_key(|action| matches!(action.what, Effect::Close(_)));
        out.extend(actions);
    }

    /// The rules of the standard that this event breaks, if the defect cares.
    fn broken(&mut self, connection: usize, event: &Event) -> Vec<Rule> {
        let mut broken = Vec::new();
        let alteration = &self.alteration;
        if !alteration.tolerates.is_empty() || alteration.rules.iter().any(|rule| !rule.breaks.is_empty()) {
            let monitor = self.monitors.entry(connection).or_insert_with(|| Monitor::new(alteration.version));
            let sink = &mut |violation: Violation| broken.extend(violation.rules);
            match event {
                Event::Packet { from, frame } => monitor.packet(*from, frame, sink),
                Event::Garbage { from, bytes } => monitor.lost_framing(*from, bytes, sink),
                Event::Open | Event::Closed { .. } => {}
            }
        }
        broken
    }

    /// What the subject gets in place of a tolerated packet: nothing, unless it would have opened the connection.
    fn stand_in(&self, connection: usize, seen: &Seen) -> Option<Bytes> {
        let version = self.history.version(connection);
        let opens = seen.from == Side::Client && self.history.is_fresh(connection);
        opens.then(|| Packet::new(Kind::Connect, version).encode())
    }

    fn apply_rules(
        &mut self,
        passage: &mut Passage,
        occasion: Occasion,
        seen: Option<&Seen>,
        broken: &[Rule],
        now: u64,
    ) {
        let (alteration, connection) = (self.alteration.clone(), passage.connection);
        let mut scope = None;
        for (index, rule) in alteration.rules.iter().enumerate() {
            if !rule.may_match(passage.from, occasion)
                || self.spent.contains(&(index, connection))
                || !(rule.breaks.is_empty() || rule.breaks.iter().any(|rule| broken.contains(rule)))
            {
                continue;
            }
            let scope = scope.get_or_insert_with(|| self.history.scope(connection, seen, now));
            for (index, variable) in alteration.memory.iter().enumerate() {
                scope.set(&variable.name, self.variable(index, connection).clone());
            }
            match self.apply(rule, passage, occasion, scope) {
                Ok(acted) => self.spent.extend((acted && rule.once).then_some((index, connection))),
                Err(mistake) => drop(self.trace.mistake.set(mistake.located(&rule.at))),
            }
        }
    }

    fn apply(
        &mut self,
        rule: &DefectRule,
        passage: &mut Passage,
        occasion: Occasion,
        scope: &Scope,
    ) -> Result<bool, InputError> {
        if !rule.matches(occasion, scope)? {
            return Ok(false);
        }
        let effects = rule.effects(scope)?;
        let extras = self.extras(&effects, passage.connection)?;
        passage.onward = altered(&passage.onward, &effects, scope.version)?;
        passage.delay += effects.delay;
        passage.shape.merge(effects.shape);
        passage.extras.extend(extras);
        for (change, name, value) in effects.changes {
            let index = self.alteration.memory.iter().position(|variable| variable.name == name);
            let index = index
                .ok_or_else(|| InputError::new(format!("the memory has no `{}`", name.escape_debug())))?;
            let held = self.variable(index, passage.connection);
            let items = held.items().iter().cloned();
            *held = match change {
                Change::Remember => value,
                Change::Add => Value::List(items.chain([value]).collect()),
                Change::Remove => Value::List(items.filter(|item| !value.stands_for(item)).collect()),
            };
        }
        Ok(true)
    }

    fn extras(&self, effects: &Effects, this: usize) -> Result<Vec<Action>, InputError> {
        let connections: Vec<usize> = match effects.on {
            Target::This => vec![this],
            Target::Number(number) => vec![number],
            Target::Others => self.history.established().filter(|&other| other != this).collect(),
            Target::All => self.history.established().collect(),
        };
        let subject = self.alteration.role.side();
        let mut extras = Vec::new();
        for connection in connections {
            for (to, packets) in [(subject.other(), &effects.send), (subject, &effects.feed)] {
                let sends =
                    effects.frames(packets, self.history.version(connection))?.into_iter().map(Effect::Send);
                let onward = sends.chain(effects.close.map(Effect::Close));
                extras.extend(onward.map(|what| Action { connection, after: effects.after, to, what }));
            }
        }
        Ok(extras)
    }

    fn variable(&mut self, index: usize, connection: usize) -> &mut Value {
        let variable = &self.alteration.memory[index];
        let owner = match variable.reach {
            Reach::Connection => connection,
            Reach::Client => self.history.client(connection),
            Reach::Case => 0,
        };
        self.memory.entry((index, owner)).or_insert_with(|| variable.first.clone())
    }
}

/// The same bytes, written as the rules ask.
fn shaped(onward: Vec<Effect>, shape: &Shape) -> Vec<Effect> {
    let mut writes = Vec::from_iter((!shape.lag.is_zero()).then_some(Effect::Lag(shape.lag)));
    writes.extend(shape.gather.map(|_| Effect::Gather));
    for effect in onward {
        let Effect::Send(frame) = effect else {
            writes.push(effect);
            continue;
        };
        let mut start = 0;
        for &cut in shape.cuts.iter().filter(|cut| (1..frame.len()).contains(cut)) {
            writes.extend([Effect::Send(frame.slice(start..cut)), Effect::Pause(GAP)]);
            start = cut;
        }
        writes.push(Effect::Send(frame.slice(start..)));
    }
    writes
}

/// What is passed on, once a rule has replaced, changed and repeated it.
fn altered(onward: &[Effect], effects: &Effects, version: Version) -> Result<Vec<Effect>, InputError> {
    let mut onward = match &effects.replace {
        Some(packets) => effects.frames(packets, version)?.into_iter().map(Effect::Send).collect(),
        None => onward.to_vec(),
    };
    for effect in &mut onward {
        if let (Effect::Send(frame), Some(fields)) = (effect, &effects.set) {
            *frame = changed(frame, fields, version)?;
        }
    }
    Ok(std::iter::repeat_n(onward, effects.repeat + 1).flatten().collect())
}
