//! One rule of a defect: when it acts, and what it then asks for.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use indexmap::IndexMap;
use itertools::Itertools;

use super::file::{Keys, Variable};
use super::history::NAMES;
use crate::error::{InputError, Location};
use crate::input::yaml::Node;
use crate::model::Closing;
use crate::scenario::{Assertion, Outgoing, Pattern, Scope, Template, assertions, duration, is_true, truth};
use crate::spec::{Role, Rule};
use crate::wire::{self, Packet, Side, Value, Version};

const CONDITIONS: [&str; 5] = ["sends", "receives", "when", "breaks", "once"];
const ACTIONS: [&str; 17] = [
    "set", "drop", "replace", "repeat", "delay", "send", "feed", "close", "with", "after", "on", "remember",
    "add", "remove", "lag", "split", "gather",
];
const MAX_REPEATS: i64 = 100_000;

/// What a rule can be about.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    Open,
    Packet(&'a Packet),
    Close(Closing),
}

#[derive(Debug)]
enum Trigger {
    Open,
    AnyPacket,
    Packet(Pattern),
    Close(Option<Closing>),
}

#[derive(Debug)]
pub struct DefectRule {
    pub at: Location,
    pub once: bool,
    pub breaks: Vec<Rule>,
    from: Side,
    event: Template,
    /// The event, where it is the same every time.
    fixed: Option<Vec<Trigger>>,
    when: Vec<Assertion>,
    actions: Vec<(String, Template)>,
}

#[derive(Default)]
pub enum Target {
    #[default]
    This,
    Others,
    All,
    Number(usize),
}

#[derive(Clone, Copy)]
pub enum Change {
    Remember,
    Add,
    Remove,
}

/// How what is passed on is written, with no byte changed and none overtaken.
#[derive(Default)]
pub struct Shape {
    pub lag: Duration,
    pub cuts: BTreeSet<usize>,
    pub gather: Option<Duration>,
}

impl Shape {
    pub fn merge(&mut self, other: Self) {
        self.lag += other.lag;
        self.cuts.extend(other.cuts);
        self.gather = self.gather.max(other.gather);
    }
}

/// A rule's actions, with their values filled in.
#[derive(Default)]
pub struct Effects {
    pub set: Option<IndexMap<String, Value>>,
    /// Empty for `drop`.
    pub replace: Option<Value>,
    pub repeat: usize,
    pub delay: Duration,
    pub shape: Shape,
    pub send: Value,
    pub feed: Value,
    pub close: Option<Closing>,
    pub after: Duration,
    pub on: Target,
    pub changes: Vec<(Change, String, Value)>,
    with: Option<IndexMap<String, Value>>,
}

impl DefectRule {
    pub(super) fn parse(
        node: &Node,
        role: Role,
        version: Version,
        memory: &[Variable],
    ) -> Result<Self, InputError> {
        let keys = Keys::of(node, "rule", &[&CONDITIONS[..], &ACTIONS].concat())?;
        let incomplete = |lack: &str| {
            node.error(format!("under MQTT {version}, this rule {lack}"))
                .help("a rule for one version is `- 5: { … }`")
        };
        let (from, event) = match (keys.find("sends"), keys.find("receives")) {
            (Some(event), None) => (role.side(), event),
            (None, Some(event)) => (role.side().other(), event),
            _ => return Err(incomplete("needs either `sends` or `receives`")),
        };
        let actions = keys.0.iter().filter(|entry| ACTIONS.contains(&entry.key.as_str()));
        let mut rule = Self {
            at: node.at.clone(),
            once: keys
                .find("once")
                .map_or(Ok(false), |once| truth("once", &Value::text(once.text("`once`")?)))?,
            breaks: keys.cited("breaks", version, role)?,
            from,
            event: Template::compile(event)?,
            fixed: None,
            when: keys.find("when").map_or(Ok(Vec::new()), assertions)?,
            actions: Template::compile_entries(actions)?,
        };
        rule.rehearse(version, memory).map_err(|error| error.located(&node.at))?;
        if rule.actions.is_empty() { Err(incomplete("does nothing")) } else { Ok(rule) }
    }

    /// A quick test that needs no names: false if the rule is certainly not about this.
    pub fn may_match(&self, from: Side, occasion: Occasion) -> bool {
        let from_fits = from == self.from || matches!(occasion, Occasion::Open);
        from_fits && self.fixed.as_ref().is_none_or(|triggers| fires(triggers, occasion))
    }

    /// What is left to test after `may_match`.
    pub fn matches(&self, occasion: Occasion, scope: &Scope) -> Result<bool, InputError> {
        if self.fixed.is_none() && !fires(&triggers(&self.event.eval(scope)?, scope.version)?, occasion) {
            return Ok(false);
        }
        self.when
            .iter()
            .map(|assertion| holds(assertion, scope))
            .process_results(|mut each| each.all(|held| held))
    }

    pub fn effects(&self, scope: &Scope) -> Result<Effects, InputError> {
        let mut effects = Effects::default();
        self.actions.iter().try_for_each(|(key, value)| effects.read(key, value.eval(scope)?))?;
        Ok(effects)
    }

    /// Finds the mistakes that show without any traffic.
    fn rehearse(&mut self, version: Version, memory: &[Variable]) -> Result<(), InputError> {
        let mut scope = Scope::for_checking(version, None);
        NAMES
            .into_iter()
            .chain(memory.iter().map(|variable| &*variable.name))
            .for_each(|name| scope.set(name, Value::Unknown));
        let event = self.event.eval(&scope)?;
        let triggers = triggers(&event, version)?;
        self.when.iter().try_for_each(|assertion| holds(assertion, &scope).map(drop))?;
        for (key, value) in &self.actions {
            let (value, mut effects) = (value.eval(&scope)?, Effects::default());
            if !value.is_unknown() {
                effects.read(key, value)?;
                effects.rehearse(&triggers, version, memory)?;
            }
        }
        self.fixed = event.is_fully_known().then_some(triggers);
        Ok(())
    }
}

impl Effects {
    fn read(&mut self, key: &str, value: Value) -> Result<(), InputError> {
        let wrong = |wanted: &str| InputError::new(format!("`{key}` takes {wanted}, not {value}"));
        let fields = || match &value {
            Value::Map(map) => Ok(map.clone()),
            _ => Err(wrong("a map")),
        };
        let mut change = |change| {
            self.changes.extend(fields()?.into_iter().map(|(name, new)| (change, name, new)));
            Ok(())
        };
        match key {
            "remember" => return change(Change::Remember),
            "add" => return change(Change::Add),
            "remove" => return change(Change::Remove),
            "set" => self.set = Some(fields()?),
            "with" => self.with = Some(fields()?),
            "drop" if truth(key, &value)? => self.replace = Some(Value::Null),
            "drop" => {}
            "replace" => self.replace = Some(value),
            "send" => self.send = value,
            "feed" => self.feed = value,
            "delay" => self.delay = duration(&value)?,
            "lag" => self.shape.lag = duration(&value)?,
            "gather" => self.shape.gather = Some(duration(&value)?),
            "split" => {
                let offsets = value.items().iter().filter(|offset| !offset.is_unknown());
                let cuts =
                    offsets.map(|offset| usize::try_from(offset.as_int()?).ok()).collect::<Option<_>>();
                self.shape.cuts = cuts.ok_or_else(|| wrong("offsets into the packet"))?;
            }
            "after" => self.after = duration(&value)?,
            "close" => self.close = Some(closing(&value)?),
            "repeat" => {
                let count = value.as_int().filter(|count| (0..=MAX_REPEATS).contains(count));
                self.repeat =
                    count.ok_or_else(|| wrong(&format!("a count of up to {MAX_REPEATS}")))? as usize;
            }
            _ => {
                self.on = match (value.as_str(), value.as_int().map(usize::try_from)) {
                    (Some("others"), _) => Target::Others,
                    (Some("all"), _) => Target::All,
                    (_, Some(Ok(number))) => Target::Number(number),
                    _ => return Err(wrong("`others`, `all` or a connection's number")),
                }
            }
        }
        Ok(())
    }

    /// The frames that `packets`, one of this rule's values, stands for.
    pub fn frames(&self, packets: &Value, version: Version) -> Result<Vec<Bytes>, InputError> {
        let frame = |item: &Value| {
            let frame = match item.member("bytes") {
                Value::Bytes(seen) => seen,
                _ => match Outgoing::parse(item)? {
                    Outgoing::Raw(bytes) => bytes,
                    Outgoing::Packet(draft) => draft.build(version)?.encode(),
                },
            };
            self.with.as_ref().map_or(Ok(frame.clone()), |fields| changed(&frame, fields, version))
        };
        packets.items().iter().flat_map(Value::items).filter(|item| !item.is_unknown()).map(frame).collect()
    }

    fn rehearse(
        &self,
        triggers: &[Trigger],
        version: Version,
        memory: &[Variable],
    ) -> Result<(), InputError> {
        let known = memory.iter().map(|variable| &*variable.name);
        if let Some((_, name, _)) =
            self.changes.iter().find(|(_, name, _)| !known.clone().contains(&name.as_str()))
        {
            let error = InputError::unknown("name", name, known);
            return Err(error.help("declare it under `per_connection`, `per_client` or `per_case`"));
        }
        for (trigger, fields) in triggers.iter().cartesian_product(&self.set) {
            match trigger {
                Trigger::Packet(pattern) => Packet::new(pattern.kind, version).set_all(fields, version)?,
                Trigger::AnyPacket => {}
                Trigger::Open | Trigger::Close(_) => {
                    return Err(InputError::new("`set` needs a packet to change"));
                }
            }
        }
        [&self.send, &self.feed]
            .into_iter()
            .chain(&self.replace)
            .try_for_each(|packets| self.frames(packets, version).map(drop))
    }
}

pub fn changed(
    frame: &Bytes,
    fields: &IndexMap<String, Value>,
    version: Version,
) -> Result<Bytes, InputError> {
    let mut packet = wire::decode(frame, version).packet;
    packet.set_all(fields, version)?;
    Ok(packet.encode())
}

fn triggers(event: &Value, version: Version) -> Result<Vec<Trigger>, InputError> {
    let trigger = |value: &Value| match value.as_str() {
        Some("open") => Ok(Trigger::Open),
        Some("any") => Ok(Trigger::AnyPacket),
        Some("close") => Ok(Trigger::Close(None)),
        Some("fin" | "reset") => closing(value).map(Some).map(Trigger::Close),
        _ => Pattern::parse(value, version).map(Trigger::Packet),
    };
    event.items().iter().filter(|item| !item.is_unknown()).map(trigger).collect()
}

fn fires(triggers: &[Trigger], occasion: Occasion) -> bool {
    triggers.iter().any(|trigger| match (trigger, occasion) {
        (Trigger::Open, Occasion::Open) | (Trigger::AnyPacket, Occasion::Packet(_)) => true,
        (Trigger::Packet(pattern), Occasion::Packet(packet)) => pattern.accepts(packet),
        (Trigger::Close(wanted), Occasion::Close(how)) => wanted.is_none_or(|wanted| wanted == how),
        _ => false,
    })
}

fn holds(assertion: &Assertion, scope: &Scope) -> Result<bool, InputError> {
    let value = assertion.value.eval(scope)?;
    Ok(assertion.matcher(scope)?.map_or_else(|| is_true(&value), |matcher| matcher.accepts(&value)))
}

fn closing(value: &Value) -> Result<Closing, InputError> {
    match value.as_str() {
        Some("fin") => Ok(Closing::Fin),
        Some("reset") => Ok(Closing::Reset),
        _ => Err(InputError::new(format!("`close` takes `fin` or `reset`, not {value}"))),
    }
}
