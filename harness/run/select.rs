//! Which cases a run is about.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use sha2::{Digest, Sha256};
use wildmatch::WildMatch;

use crate::error::InputError;
use crate::model::Shard;
use crate::scenario::{Case, Scenario, Suite};
use crate::spec::{Role, Rule, catalogue, monitor};
use crate::wire::Version;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Empty for the built-in suite.
    pub paths: Vec<PathBuf>,
    /// The built-in suite is run even if there are paths.
    pub with_suite: bool,
    pub mqtt: Option<Version>,
    pub role: Option<Role>,
    pub cases: Vec<String>,
    pub tags: Vec<String>,
    pub skipped_tags: Vec<String>,
    pub statements: Vec<String>,
    pub long: bool,
    /// The output folder of an earlier run.
    pub rerun_failed: Option<PathBuf>,
    /// Which share, from 1, and of how many.
    pub shard: Option<(u32, u32)>,
}

#[derive(Default)]
pub struct Selected {
    pub cases: Vec<Case>,
    pub suite_digest: String,
    pub shard: Option<Shard>,
}

fn names(pattern: &str, case: &Case) -> bool {
    let below = case.id.strip_prefix(pattern.trim_end_matches('/'));
    below.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '@', ',']))
        || WildMatch::new(pattern).matches(&case.id)
}

impl Selection {
    /// `failures_in` gives the ids of the cases that did not pass in the run whose output is in a folder.
    pub fn select(
        &self,
        failures_in: impl FnOnce(&Path) -> Result<HashSet<String>, InputError>,
    ) -> Result<Selected, InputError> {
        let Suite { mut cases, digest } = self.load()?;
        self.check_names(&cases)?;
        let failed = self.rerun_failed.as_deref().map(failures_in).transpose()?;
        let tagged = |case: &Case, tags: &[String]| case.scenario.tags.iter().any(|tag| tags.contains(tag));
        cases.retain(|case| {
            let named = self
                .cases
                .iter()
                .any(|pattern| !pattern.contains(['*', '?']) && pattern.starts_with(&case.scenario.id));
            let asked_for =
                self.long || named || failed.is_some() || self.tags.iter().any(|tag| tag == Scenario::LONG);
            self.mqtt.is_none_or(|version| version == case.version)
                && self.role.is_none_or(|role| role == case.scenario.subject)
                && (self.cases.is_empty() || self.cases.iter().any(|pattern| names(pattern, case)))
                && (self.tags.is_empty() || tagged(case, &self.tags))
                && !tagged(case, &self.skipped_tags)
                && (asked_for || !case.scenario.is_long())
                && failed.as_ref().is_none_or(|failed| failed.contains(&case.id))
        });
        if !self.statements.is_empty() {
            cases = self.citing(cases);
        }
        let shard = self.shard.map(|(index, count)| {
            let selection = hex::encode(Sha256::digest(cases.iter().map(|case| &case.id).join("\n")));
            cases = std::mem::take(&mut cases)
                .into_iter()
                .skip(index as usize - 1)
                .step_by(count as usize)
                .collect();
            Shard { index, count, selection }
        });
        Ok(Selected { cases, suite_digest: digest, shard })
    }

    pub fn has_built_in_suite(&self) -> bool {
        self.with_suite || self.paths.is_empty()
    }

    fn load(&self) -> Result<Suite, InputError> {
        let given = Suite::load(&self.paths)?;
        if !self.with_suite || self.paths.is_empty() {
            return Ok(given);
        }
        let Suite { mut cases, digest } = Suite::load(&[])?;
        let taken: HashSet<&str> = cases.iter().map(|case| case.scenario.id.as_str()).collect();
        if let Some(twin) =
            given.cases.iter().map(|case| &case.scenario).find(|it| taken.contains(it.id.as_str()))
        {
            let error = InputError::new(format!("the built-in suite has a scenario `{}` too", twin.id));
            return Err(error.help("rename yours, or remove it if it is a copy").located(&twin.at));
        }
        cases.extend(given.cases);
        Ok(Suite { cases, digest: hex::encode(Sha256::digest(digest + &given.digest)) })
    }

    /// A misspelt name would select nothing, or leave nothing out, without a word.
    fn check_names(&self, cases: &[Case]) -> Result<(), InputError> {
        let tags = cases
            .iter()
            .flat_map(|case| &case.scenario.tags)
            .map(String::as_str)
            .unique()
            .sorted()
            .collect_vec();
        if let Some(tag) = self
            .tags
            .iter()
            .chain(&self.skipped_tags)
            .find(|tag| !tags.contains(&tag.as_str()) && *tag != Scenario::LONG)
        {
            return Err(InputError::unknown("tag", tag, tags));
        }
        if let Some(pattern) =
            self.cases.iter().find(|pattern| !cases.iter().any(|case| names(pattern, case)))
        {
            let error = InputError::unknown(
                "case",
                pattern,
                cases.iter().map(|case| case.scenario.id.as_str()).dedup(),
            );
            let help = error.help.clone().unwrap_or_else(|| "`mqtt-hil list` shows the cases".into());
            return Err(error.help(help));
        }
        let ids = Version::ALL
            .iter()
            .flat_map(|version| catalogue::statements(*version))
            .map(|statement| &*statement.id);
        match self.statements.iter().find(|id| !ids.clone().any(|known| known == *id)) {
            Some(id) => Err(InputError::unknown("statement", id, ids)),
            None => Ok(()),
        }
    }

    /// A statement that no step cites and the monitor judges is at stake in every case.
    fn citing(&self, cases: Vec<Case>) -> Vec<Case> {
        let wanted = self.statements.iter().map(|id| Rule::statement(id)).collect_vec();
        let group = |case: &Case| (case.version, case.scenario.subject);
        let cited = cases
            .iter()
            .map(|case| case.rehearse(None).map(|outline| outline.cites()).unwrap_or_default())
            .collect_vec();
        let whole_groups = cases.iter().map(group).unique().filter(|&(version, role)| {
            let is_cited = |rule| {
                cases
                    .iter()
                    .zip(&cited)
                    .any(|(case, cites)| group(case) == (version, role) && cites.contains(rule))
            };
            wanted.iter().any(|rule| !is_cited(rule) && monitor::judged(version, role).contains(rule))
        });
        let whole_groups = whole_groups.collect_vec();
        let keep = |(case, cites): &(Case, Vec<Rule>)| {
            whole_groups.contains(&group(case)) || cites.iter().any(|rule| wanted.contains(rule))
        };
        cases.into_iter().zip(cited).filter(keep).map(|(case, _)| case).collect()
    }

    /// For the report; None for the whole built-in suite.
    pub fn in_words(&self) -> Option<String> {
        let list = |name: &str, items: &[String]| {
            (!items.is_empty()).then(|| format!("{name} {}", items.join(", ")))
        };
        let parts = [
            list("scenarios in", &self.paths.iter().map(|path| path.display().to_string()).collect_vec())
                .filter(|_| !self.with_suite),
            self.mqtt.map(|version| format!("MQTT {version}")),
            self.role.map(|role| format!("role {role}")),
            list("cases", &self.cases),
            list("tagged", &self.tags),
            list("not tagged", &self.skipped_tags),
            list("checking", &self.statements),
            self.rerun_failed.as_ref().map(|_| "those that failed before".to_owned()),
        ];
        Some(parts.into_iter().flatten().join("; ")).filter(|words| !words.is_empty())
    }
}
