//! How each statement is covered, for each role that it binds: by which cases, by the monitor, and by which defects.

use std::collections::HashMap;

use super::file::Defect;
use crate::error::InputError;
use crate::scenario::{Case, Outline};
use crate::spec::catalogue::{self, Statement};
use crate::spec::{Role, Rule, monitor};
use crate::wire::Version;

pub const ROLES: [Role; 2] = [Role::Broker, Role::Device];

/// One statement, for one role.
pub struct Entry {
    pub version: Version,
    pub role: Role,
    pub statement: &'static Statement,
    /// How many cases have a step that checks it.
    pub cases: usize,
    /// Whether the monitor can both pass and fail it.
    pub monitored: bool,
    /// The names of the defects that declare it.
    pub defects: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CoverageStatus {
    /// Checked, with a defect that `prove` must catch.
    Covered,
    /// Checked, but never shown able to fail.
    Unproven,
    /// It cannot be seen from outside, and the catalogue says why.
    Unseen,
    Unchecked,
}

impl Entry {
    pub fn is_checked(&self) -> bool {
        self.cases > 0 || self.monitored
    }

    pub fn unseen(&self) -> Option<&'static str> {
        self.statement.unseen.get(&self.role).map(String::as_str)
    }

    pub fn status(&self) -> CoverageStatus {
        match (self.is_checked(), self.defects.is_empty(), self.unseen()) {
            (true, false, _) => CoverageStatus::Covered,
            (true, true, _) => CoverageStatus::Unproven,
            (false, _, Some(_)) => CoverageStatus::Unseen,
            (false, _, None) => CoverageStatus::Unchecked,
        }
    }
}

/// Each case with the rules that it cites.
pub fn outlines(cases: Vec<Case>) -> Result<Vec<(Case, Outline)>, InputError> {
    cases.into_iter().map(|case| case.rehearse(None).map(|outline| (case, outline))).collect()
}

/// By role, then version, then in the order of the standard.
pub fn entries(outlines: &[(Case, Outline)], defects: &[Defect]) -> Vec<Entry> {
    let mut cases = HashMap::<_, usize>::new();
    for (case, outline) in outlines {
        for rule in outline.cites() {
            *cases.entry((case.scenario.subject, case.version, rule)).or_default() += 1;
        }
    }
    let mut names = HashMap::<_, Vec<String>>::new();
    for defect in defects {
        for rule in &defect.fails {
            names.entry((defect.role, defect.version, rule.clone())).or_default().push(defect.name.clone());
        }
    }
    let mut entries = Vec::new();
    for (role, version) in itertools::iproduct!(ROLES, Version::ALL) {
        let settled = monitor::settled(version, role);
        for statement in
            catalogue::statements(version).iter().filter(|statement| statement.binds.contains(&role))
        {
            let key = (role, version, Rule::statement(&statement.id));
            entries.push(Entry {
                version,
                role,
                statement,
                cases: cases.get(&key).copied().unwrap_or(0),
                monitored: settled.contains(&key.2),
                defects: names.remove(&key).unwrap_or_default(),
            });
        }
    }
    entries
}
