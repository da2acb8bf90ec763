//! What a subject sends differently in two runs, field by field.

use indexmap::IndexMap;
use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::analysis::profile::Profile;
use crate::analysis::traffic::{self, Json, NormalisedPacket, Stream};
use crate::model::{CaseResult, Mask, Mode, Report};
use crate::wire::Version;

const ABSENT: &str = "absent";
/// An application's packet that was seen less often may have been missed by chance in the other run.
const HABITUAL: usize = 3;

/// One field that changed, with its values in the first case that shows it.
#[derive(Debug, Serialize)]
pub struct ByteChange {
    pub packet: String,
    /// Empty when the whole packet came or went.
    pub field: String,
    pub old: String,
    pub new: String,
    /// Empty for what an application sends throughout a run.
    pub cases: Vec<String>,
}

impl ByteChange {
    fn new(packet: &str, field: &str, old: &str, new: &str) -> Self {
        Self {
            packet: packet.into(),
            field: field.into(),
            old: old.into(),
            new: new.into(),
            cases: Vec::new(),
        }
    }

    fn whole(packet: &str, is_new: bool) -> Self {
        if is_new { Self::new(packet, "", ABSENT, "sent") } else { Self::new(packet, "", "sent", ABSENT) }
    }
}

pub fn changes(
    old: &Report,
    new: &Report,
    pairs: &[(&CaseResult, &CaseResult)],
    masks: &[Mask],
) -> Vec<ByteChange> {
    if old.customer_edition || new.customer_edition {
        return Vec::new();
    }
    let mut grouped: IndexMap<(String, String, bool), ByteChange> = IndexMap::new();
    let mut profiles: IndexMap<(&str, Version), [Profile; 2]> = IndexMap::new();
    for &(before, after) in pairs {
        // Either run's masks hold for both.
        let masks = [masks, &before.normalise.masks, &after.normalise.masks].concat();
        let same_course = before.verdict == after.verdict && !after.is_failure();
        if new.subject(&after.subject).is_some_and(|subject| subject.mode == Some(Mode::Release)) {
            let [old_profile, new_profile] = profiles.entry((&after.subject, after.mqtt)).or_default();
            old_profile.add(before, &masks);
            new_profile.add(after, &masks);
        } else if !before.normalise.racy && !after.normalise.racy {
            for change in in_case(before, after, &masks, same_course) {
                let kind = change.packet.split(' ').next().unwrap_or_default().to_owned();
                let group =
                    grouped.entry((kind, change.field.clone(), change.new == ABSENT)).or_insert(change);
                if group.cases.last() != Some(&after.id) {
                    group.cases.push(after.id.clone());
                }
            }
        }
    }
    grouped.into_values().chain(profiles.values().flat_map(|[old, new]| in_profile(old, new))).collect()
}

/// A case that fails stops early, so packets that come or go there are a consequence and are not listed.
fn in_case(before: &CaseResult, after: &CaseResult, masks: &[Mask], same_course: bool) -> Vec<ByteChange> {
    let sent = |case| {
        let streams =
            traffic::streams(case, masks, Json::WhereNeeded).into_iter().filter(|stream| stream.by_subject);
        streams.map(|stream: Stream| (stream.connection, stream.packets)).collect::<IndexMap<_, _>>()
    };
    let (before, after) = (sent(before), sent(after));
    let mut changes = Vec::new();
    for connection in before.keys().chain(after.keys()).unique() {
        let [old, new] =
            [&before, &after].map(|streams| streams.get(connection).map_or(&[][..], Vec::as_slice));
        for pair in align(old, new) {
            match pair {
                EitherOrBoth::Both(old, new) => changes.extend(in_packet(old, new)),
                EitherOrBoth::Left(old) if same_course => changes.push(ByteChange::whole(&old.name, false)),
                EitherOrBoth::Right(new) if same_course => changes.push(ByteChange::whole(&new.name, true)),
                _ => {}
            }
        }
    }
    changes
}

/// Pairs packets by type and topic; those left over between two pairs, by type alone.
fn align<'a>(
    old: &'a [NormalisedPacket],
    new: &'a [NormalisedPacket],
) -> Vec<EitherOrBoth<&'a NormalisedPacket>> {
    let [old_names, new_names] =
        [old, new].map(|shapes| shapes.iter().map(|shape| &shape.name).collect_vec());
    let mut pairs = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old_names, &new_names) {
        let (_, from, to) = DiffOp::as_tag_tuple(&operation);
        for pair in old[from].iter().zip_longest(&new[to]) {
            match pair {
                EitherOrBoth::Both(old, new) if old.name.split(' ').next() != new.name.split(' ').next() => {
                    pairs.extend([EitherOrBoth::Left(old), EitherOrBoth::Right(new)]);
                }
                pair => pairs.push(pair),
            }
        }
    }
    pairs
}

fn in_packet(old: &NormalisedPacket, new: &NormalisedPacket) -> Vec<ByteChange> {
    if old == new {
        return Vec::new();
    }
    let [before, after] = [old, new].map(|shape| shape.values().into_iter().collect::<IndexMap<_, _>>());
    let mut changes = Vec::new();
    for field in
        before.keys().chain(after.keys()).unique().filter(|field| before.get(*field) != after.get(*field))
    {
        let [was, is] = [&before, &after].map(|values| values.get(field).map_or(ABSENT, String::as_str));
        changes.push(ByteChange::new(&new.name, field, was, is));
    }
    // A length that follows another change says nothing more.
    if changes.iter().any(|change| !change.field.ends_with("length")) {
        changes.retain(|change| !change.field.ends_with("length"));
    }
    changes
}

fn in_profile(old: &Profile, new: &Profile) -> Vec<ByteChange> {
    let mut changes = Vec::new();
    for pair in old.0.iter().merge_join_by(&new.0, |(a, _), (b, _)| a.cmp(b)) {
        let (packet, before, after) = match pair {
            EitherOrBoth::Both((packet, before), (_, after)) => (packet, before, after),
            EitherOrBoth::Left((packet, habit)) | EitherOrBoth::Right((packet, habit)) => {
                if habit.packets >= HABITUAL {
                    changes.push(ByteChange::whole(packet, new.0.contains_key(packet)));
                }
                continue;
            }
        };
        // With one packet to go by, there is no telling whether a payload varies.
        let is_known =
            |field: &&String| !field.starts_with("payload") || before.packets.min(after.packets) > 1;
        for field in before.fields.keys().chain(after.fields.keys()).unique().filter(is_known) {
            let [was, is] = [before, after].map(|habit| habit.fields.get(field).map(Option::as_deref));
            let differs = match (was, is) {
                (Some(was), Some(is)) => was.zip(is).is_some_and(|(was, is)| was != is),
                _ => true,
            };
            if differs {
                let [was, is] =
                    [was, is].map(|value| value.map_or(ABSENT, |value| value.unwrap_or("(varies)")));
                changes.push(ByteChange::new(packet, field, was, is));
            }
        }
    }
    changes
}
