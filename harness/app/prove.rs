//! `mqtt-hil prove`: plants each defect, and shows that the suite catches it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anstream::println;
use anstyle::AnsiColor::{Green, Red};
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::{Itertools, iproduct};
use wildmatch::WildMatch;

use super::runtime::block_on;
use crate::defect::coverage::{self, CoverageStatus, Entry, ROLES};
use crate::defect::{self, Bench, Defect, Proof, Prover};
use crate::error::{Error, Exit, InputError};
use crate::scenario::Suite;
use crate::spec::{Role, catalogue};
use crate::wire::Version;

/// Most of a defect's time is spent waiting for what it withholds, so many are tried at once.
const DEFECTS_AT_ONCE: usize = 128;

pub struct Options {
    pub scenarios: Vec<PathBuf>,
    pub defects: Vec<PathBuf>,
    pub defect: Vec<String>,
    pub statement: Vec<String>,
    pub role: Option<Role>,
    pub mqtt: Option<Version>,
    pub verbose: bool,
}

impl Options {
    fn wants(&self, role: Role, version: Version) -> bool {
        self.role.is_none_or(|only| only == role) && self.mqtt.is_none_or(|only| only == version)
    }

    fn wants_defect(&self, defect: &Defect) -> bool {
        self.wants(defect.role, defect.version)
            && any_matches(&self.defect, &defect.name)
            && defect.fails.iter().any(|rule| any_matches(&self.statement, rule.as_str()))
    }

    /// A pattern that matches nothing is a slip, and would otherwise pass for a proof.
    fn check_patterns(&self, defects: &[Defect]) -> Result<(), InputError> {
        let names = defects.iter().map(|defect| defect.name.as_str()).collect_vec();
        let ids =
            Version::ALL.into_iter().flat_map(catalogue::statements).map(|statement| statement.id.as_str());
        for (what, patterns, known) in
            [("defect", &self.defect, names), ("statement", &self.statement, ids.collect())]
        {
            let idle = patterns
                .iter()
                .find(|pattern| !known.iter().any(|name| WildMatch::new(pattern).matches(name)));
            if let Some(pattern) = idle {
                return Err(InputError::unknown(what, pattern, known));
            }
        }
        Ok(())
    }
}

pub(super) fn any_matches(patterns: &[String], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| WildMatch::new(pattern).matches(name))
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let mut defects = defect::load(&options.defects)?;
    options.check_patterns(&defects)?;
    defects.retain(|defect| options.wants_defect(defect));
    let mut cases = Suite::load(&options.scenarios)?.cases;
    cases.retain(|case| options.wants(case.scenario.subject, case.version));
    let cases = coverage::outlines(cases)?;
    let mut entries = coverage::entries(&cases, &defects);
    entries.retain(|entry| {
        options.wants(entry.role, entry.version) && any_matches(&options.statement, &entry.statement.id)
    });
    let has_all_defects = options.defects.is_empty() && options.defect.is_empty();
    let lacking = entries
        .iter()
        .filter(|entry| has_all_defects && entry.status() == CoverageStatus::Unproven)
        .collect_vec();
    if defects.is_empty() && lacking.is_empty() {
        return Err(InputError::new("no defect is selected").into());
    }

    let progress = indicatif::ProgressBar::new(defects.len() as u64);
    let mut proofs: Vec<Proof> = block_on(async {
        let prover = Arc::new(Prover::new(Bench::open().await?, cases));
        let tasks = stream::iter(defects).map(|defect| {
            let prover = prover.clone();
            tokio::spawn(async move {
                let proof = prover.prove(Arc::new(defect)).await?;
                // A defect with a timer may act at the wrong moment on a busy host.
                if proof.is_complete() { Ok(proof) } else { prover.prove(proof.defect).await }
            })
        });
        let done = tasks.buffer_unordered(DEFECTS_AT_ONCE).inspect(|_| progress.inc(1));
        done.map(|task| task.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())))
            .try_collect()
            .await
    })?;
    progress.finish_and_clear();
    proofs.sort_by_key(|Proof { defect, .. }| (defect.at.file.clone(), defect.at.line, defect.version));

    let survivors = proofs.iter().filter(|proof| !proof.is_complete()).count();
    proofs.iter().filter(|proof| options.verbose || !proof.is_complete()).for_each(print_proof);
    let red = Red.on_default().bold();
    for Entry { role, version, statement, .. } in &lacking {
        println!("{red}no defect{red:#} {} ({role}, {version}): {}", statement.id, statement.summary);
    }
    print_counts(&entries, &proofs);
    println!("defects: {} caught, {survivors} survived", proofs.len() - survivors);
    Ok(if survivors == 0 && lacking.is_empty() { Exit::Passed } else { Exit::Failed })
}

fn print_proof(proof: &Proof) {
    let Defect { name, role, version, at, fails, .. } = &*proof.defect;
    let (word, colour) = if proof.is_complete() { ("caught", Green) } else { ("survived", Red) };
    let style = colour.on_default().bold();
    println!("{style}{word}{style:#} {name} ({role}, {version}) {at}");
    for (detection, rules) in &fails.iter().zip(&proof.detections).chunk_by(|(_, detection)| *detection) {
        println!("  {}: {detection}", rules.map(|(rule, _)| rule).join(", "));
    }
}

fn print_counts(entries: &[Entry], proofs: &[Proof]) {
    let mut caught = HashSet::new();
    for Proof { defect, detections } in proofs {
        let rules = defect.fails.iter().zip(detections).filter(|(_, detection)| detection.is_caught());
        caught.extend(rules.map(|(rule, _)| (defect.role, defect.version, rule.as_str())));
    }
    for (role, version) in iproduct!(ROLES, Version::ALL) {
        if !proofs.iter().any(|proof| (proof.defect.role, proof.defect.version) == (role, version)) {
            continue;
        }
        let bound = entries.iter().filter(|entry| (entry.role, entry.version) == (role, version));
        let checked = bound.clone().filter(|entry| entry.is_checked());
        let proven =
            checked.clone().filter(|entry| caught.contains(&(role, version, entry.statement.id.as_str())));
        println!(
            "{role}, {version}: {} statements proven, of {} checked and {} that bind it",
            proven.count(),
            checked.count(),
            bound.count()
        );
    }
}
