//! Records the state of each check on one packet, and turns a broken one into a `Violation`.

use std::ops::Range;

use bytes::Bytes;
use itertools::Itertools;

use super::Violation;
use super::checks::Check;
use crate::spec::Rule;
use crate::wire::{self, Kind, Side, Version};

/// How each check has gone for one side, so far.
#[derive(Clone, PartialEq, Eq)]
pub struct Record {
    states: [CheckState; Check::ALL.len()],
    /// This side has done something after which the peer's acknowledgements cannot be judged.
    pub upsetting: bool,
    /// It speaks MQTT 3.1.
    pub legacy: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CheckState {
    NeverApplied,
    Held,
    Broken,
}

impl Default for Record {
    fn default() -> Self {
        Self { states: [CheckState::NeverApplied; Check::ALL.len()], upsetting: false, legacy: false }
    }
}

impl Record {
    pub fn held(&self, version: Version, side: Side) -> Vec<Rule> {
        let cited = |state| {
            let checks = Check::ALL.iter().filter(move |&&check| self.states[check as usize] == state);
            checks
                .filter(|check| !self.legacy || check.binds_legacy())
                .flat_map(move |check| check.citations(version, side))
        };
        let broken: Vec<&str> = cited(CheckState::Broken).map(|citation| citation.number).collect();
        cited(CheckState::Held)
            .filter(|citation| citation.settles() && !broken.contains(&citation.number))
            .unique_by(|citation| citation.number)
            .filter_map(|citation| citation.statement())
            .collect()
    }
}

/// The offending bytes. They are only looked for when a check breaks.
#[derive(Clone)]
pub enum Place<'a> {
    /// The last field of that name, so that a repeat is marked rather than the first use.
    Field(&'a str),
    /// A string of the decoded packet, which is a slice of the frame.
    Text(&'a [u8]),
    /// The byte that follows such a string.
    After(&'a [u8]),
    Property(u8),
    Range(Range<usize>),
}

pub const HEADER: Place = Place::Range(0..1);

pub struct Judge<'a> {
    pub version: Version,
    pub by: Side,
    pub frame: &'a Bytes,
    pub record: &'a mut Record,
    pub sink: &'a mut dyn FnMut(Violation),
}

impl Judge<'_> {
    /// To be called only where the checks apply. The first one words the violation; all of them are cited.
    /// Returns false if they bind this side and are broken.
    pub fn require(
        &mut self,
        holds: bool,
        checks: &[Check],
        place: Place,
        seen: impl FnOnce() -> String,
    ) -> bool {
        if holds {
            self.held(checks);
            true
        } else {
            !self.broken(checks, place, seen)
        }
    }

    pub fn held(&mut self, checks: &[Check]) {
        for &check in checks {
            let state = &mut self.record.states[check as usize];
            *state = CheckState::Held.max(*state);
        }
    }

    /// Returns whether the first check binds this side. A check is reported once for a side and connection.
    pub fn broken(&mut self, checks: &[Check], place: Place, seen: impl FnOnce() -> String) -> bool {
        if !checks[0].binds(self.version, self.by) || self.record.legacy && !checks[0].binds_legacy() {
            return false;
        }
        self.record.upsetting |= checks[0].upsets_the_peer();
        let mut is_news = false;
        for &check in checks {
            is_news |= std::mem::replace(&mut self.record.states[check as usize], CheckState::Broken)
                != CheckState::Broken;
        }
        if is_news {
            self.report(checks, place, seen());
        }
        true
    }

    fn report(&mut self, checks: &[Check], place: Place, seen: String) {
        let kind = Kind::of_first_byte(self.frame.first().copied().unwrap_or(0));
        let citations = || checks.iter().flat_map(|check| check.citations(self.version, self.by));
        let mut rules: Vec<Rule> = citations().filter_map(|citation| citation.statement()).unique().collect();
        if rules.is_empty() {
            rules.extend(citations().map(|citation| citation.section(kind)));
        }
        let row = checks[0].row();
        let violation = Violation {
            by: self.by,
            rules,
            level: row.level,
            check: checks[0],
            expected: row.expected,
            seen: format!("{kind}: {seen}"),
            bytes: self.locate(place),
            from_argument: self.by == Side::Client && checks[0].may_be_an_argument(),
        };
        (self.sink)(violation);
    }

    fn locate(&self, place: Place) -> Option<Range<usize>> {
        let last = |wanted: &dyn Fn(&str) -> bool| {
            let fields = wire::explain(self.frame, self.version).fields;
            fields.into_iter().rfind(|field| wanted(&field.name)).map(|field| field.range)
        };
        match place {
            Place::Range(range) => Some(range),
            Place::Field(name) => last(&|field| field == name),
            Place::Property(id) => {
                let name = format!("properties.{}", wire::property::by_id(id)?.name);
                last(&|field| field.ends_with(&name))
            }
            Place::After(text) => self.locate(Place::Text(text)).map(|text| text.end..text.end + 1),
            Place::Text(text) => {
                let start = text.as_ptr().addr().checked_sub(self.frame.as_ptr().addr() + 2)?;
                Some(start..start + 2 + text.len()).filter(|range| range.end <= self.frame.len())
            }
        }
    }
}
