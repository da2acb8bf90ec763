//! Which changes of an application's interface break those who rely on it. An application sends what it likes when it
//! likes, so a difference counts only if chance does not explain it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::interface::{Channel, ESTABLISHED, Interface};
use super::{Change, ChangeKind};
use crate::analysis::infer::{Field, JsonType, PayloadShape, TopicPattern};

/// What would be missed by chance more often than this is not called gone.
const CHANCE: f64 = 0.001;

/// Whether something that `times` of `among` messages had cannot well have been missed in `others`.
fn is_no_chance(times: usize, among: usize, others: usize) -> bool {
    times > 0 && others > 0 && (1.0 - times as f64 / among.max(times) as f64).powf(others as f64) < CHANCE
}

#[derive(Default)]
struct Changes(Vec<Change>);

pub fn between(old: &Interface, new: &Interface) -> Vec<Change> {
    let mut changes = Changes::default();
    changes.connection(old, new);
    changes.subscriptions(old, new);
    for (topic, before) in &old.topics {
        match new.topics.get(topic) {
            Some(after) => changes.channel(&topic.to_string(), before, after),
            None if before.is_established() => {
                changes.breaks(format!("nothing is published on {topic} any more"))
            }
            None => {}
        }
    }
    for (topic, _) in
        new.topics.iter().filter(|(topic, it)| it.is_established() && !old.topics.contains_key(topic))
    {
        changes.adds(format!("{topic} is a new topic"));
    }
    changes.0
}

impl Changes {
    fn breaks(&mut self, text: String) {
        self.0.push(Change { kind: ChangeKind::Breaking, text });
    }

    fn adds(&mut self, text: String) {
        self.0.push(Change { kind: ChangeKind::Compatible, text });
    }

    fn connection(&mut self, old: &Interface, new: &Interface) {
        if new.lasting_sessions == 0 && is_no_chance(old.lasting_sessions, old.connects, new.connects) {
            self.breaks(
                "it no longer keeps a session, so what is sent to it while it is away is lost".into(),
            );
        }
        for (topic, before) in &old.wills {
            let Some(after) = new.wills.get(topic) else {
                match new.wills.keys().find(|other| !old.wills.contains_key(other)) {
                    _ if !is_no_chance(before.messages, old.connects, new.connects) => {}
                    Some(other) => self.breaks(format!("the will has moved from {topic} to {other}")),
                    None => self.breaks(format!("the will on {topic} is gone")),
                }
                continue;
            };
            self.channel(&format!("the will on {topic}"), before, after);
            if let Some((was, is)) = before.shape.states().zip(after.shape.states())
                && was.is_disjoint(is)
            {
                let [was, is] = [was, is].map(|words| words.iter().join(" or "));
                self.breaks(format!("the will on {topic} says `{is}`, no longer `{was}`"));
            }
        }
    }

    fn subscriptions(&mut self, old: &Interface, new: &Interface) {
        for (pattern, before) in old.subscriptions.iter().filter(|(_, it)| it.weight >= ESTABLISHED) {
            let covering = new
                .subscriptions
                .iter()
                .filter(|(other, it)| *other == pattern || covers(&it.filter, &before.filter));
            let filter = &before.filter;
            match covering.map(|(_, it)| it.qos).max() {
                None => self.breaks(format!("it no longer subscribes to {filter}")),
                Some(qos) if qos < before.qos => self
                    .breaks(format!("it subscribes to {filter} at QoS {qos}, down from QoS {}", before.qos)),
                Some(_) => {}
            }
        }
        let is_new = |(pattern, _): &(&TopicPattern, _)| !old.subscriptions.contains_key(pattern);
        for (_, added) in new.subscriptions.iter().filter(is_new).filter(|(_, it)| it.weight >= ESTABLISHED) {
            self.adds(format!("it also subscribes to {}", added.filter));
        }
    }

    fn channel(&mut self, name: &str, old: &Channel, new: &Channel) {
        let levels = |channel: &Channel| (0..3).filter(|&qos| channel.by_qos[qos] > 0).minmax().into_option();
        if let Some(((old_least, old_most), (new_least, new_most))) = levels(old).zip(levels(new)) {
            if new_most < old_most && is_no_chance(old.by_qos[old_most], old.messages, new.messages) {
                self.breaks(format!("{name} is sent at QoS {new_most}, down from QoS {old_most}"));
            } else if new_least < old_least && is_no_chance(new.by_qos[new_least], new.messages, old.messages)
            {
                self.breaks(format!("{name} is at times sent at QoS {new_least}, down from QoS {old_least}"));
            }
        }
        if new.retained == 0 && is_no_chance(old.retained, old.messages, new.messages) {
            self.breaks(format!("{name} is no longer retained"));
        } else if old.retained == old.messages
            && is_no_chance(new.messages - new.retained, new.messages, old.messages)
        {
            self.breaks(format!("{name} is no longer always retained"));
        }
        // Where no new id has come, they are names, such as those of zones, and each is a topic of its own.
        if new.names.is_subset(&old.names) {
            let gone = old
                .retained_topics
                .iter()
                .filter(|(topic, weight)| **weight > ESTABLISHED && !new.names.contains(*topic));
            gone.for_each(|(topic, _)| self.breaks(format!("nothing is published on {topic} any more")));
        }
        if old.versions < old.messages || new.versions < new.messages {
            self.payload(name, &old.shape, &new.shape);
        }
    }

    fn payload(&mut self, name: &str, old: &PayloadShape, new: &PayloadShape) {
        let [was, is] = [old, new].map(kinds);
        if !was.is_empty() && !is.is_empty() && was.is_disjoint(&is) {
            let [was, is] = [was, is].map(|kinds| kinds.iter().join(" or "));
            return self.breaks(format!("the payload of {name} has changed its type from {was} to {is}"));
        }
        let (before, after) = (old.json.fields(), new.json.fields());

        let (gone, added) = (missing(old, new), missing(new, old));
        for path in gone {
            let is_successor =
                |other: &String| parent(other) == parent(&path) && after[other].types == before[&path].types;
            let hint = match added.iter().positions(is_successor).exactly_one() {
                Ok(at) => format!("; it may have been renamed to `{}`", added[at]),
                Err(_) => String::new(),
            };
            self.breaks(format!("the JSON field `{path}` of {name} is gone{hint}"));
        }
        added.into_iter().for_each(|path| self.adds(format!("{name} has a new JSON field, `{path}`")));
        for (path, was, is) in before.iter().filter_map(|(path, was)| Some((path, was, after.get(path)?))) {
            // A value that was null so far may turn out to be anything, and any value may be null now and then.
            let is_null = |field: &Field| field.types.iter().all(|it| *it == JsonType::Null);
            let values = |field: &Field| {
                Vec::from_iter(field.types.iter().copied().filter(|it| *it != JsonType::Null))
            };
            let differs = match (is_null(was), is_null(is)) {
                (true, _) => false,
                (_, true) => was.types.is_disjoint(&is.types) && is.count.min(was.count) > ESTABLISHED,
                _ => !values(is).iter().any(|it| was.types.contains(it)),
            };
            if differs {
                let [was, is] = [was, is].map(|field| field.types.iter().join(" or "));
                self.breaks(format!(
                    "the JSON field `{path}` of {name} has changed its type from {was} to {is}"
                ));
            }
        }
    }
}

/// Bytes that are random may by chance read as text, and an id as a number, so only a kind that stays away counts.
fn kinds(shape: &PayloadShape) -> BTreeSet<String> {
    let mut kinds: BTreeSet<String> = shape.json.types().iter().map(|it| format!("JSON {it}")).collect();
    kinds.extend((shape.text > 0).then(|| "text".into()));
    kinds.extend((shape.binary > 0).then(|| "binary".into()));
    if shape.cut_json > 0 {
        kinds.extend([JsonType::Object, JsonType::Array].map(|it| format!("JSON {it}")));
    }
    kinds
}

fn parent(path: &str) -> Option<&str> {
    path.rsplit_once('.').map(|(parent, _)| parent)
}

/// The fields of `own` that `other` would have shown if it had them. Of an object that is missing, only itself.
fn missing(own: &PayloadShape, other: &PayloadShape) -> Vec<String> {
    let (fields, others) = (own.json.fields(), other.json.fields());
    let holders = |shape: &PayloadShape, fields: &BTreeMap<String, Field>, path: &str| {
        let (types, count) = match parent(path) {
            Some(parent) => fields.get(parent).map(|it| (it.types.clone(), it.count)).unwrap_or_default(),
            None => (shape.json.types(), shape.json.count()),
        };
        if types.contains(&JsonType::Object) { count } else { 0 }
    };
    let is_missing = |(path, field): &(&String, &Field)| {
        let (among, chances) = (holders(own, &fields, path), holders(other, &others, path));
        let times = if field.always { among } else { field.count };
        !others.contains_key(*path) && !path.ends_with('*') && is_no_chance(times, among, chances)
    };
    fields.iter().filter(is_missing).map(|(path, _)| path.clone()).collect()
}

/// Whether all that matches `narrow` matches `wide`.
fn covers(wide: &str, narrow: &str) -> bool {
    let mut levels = narrow.split('/');
    for level in wide.split('/') {
        match (level, levels.next()) {
            ("#", _) => return true,
            ("+", Some(other)) if other != "#" => {}
            (_, other) if other == Some(level) => {}
            _ => return false,
        }
    }
    levels.next().is_none()
}
