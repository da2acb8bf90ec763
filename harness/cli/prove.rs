//! `mqtt-hil prove`: plants each defect, and shows that the suite catches it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anstream::println;
use anstyle::AnsiColor::{Green, Red};
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::{Itertools, iproduct};
use wildmatch::WildMatch;

use crate::defect::coverage::{self, Entry, ROLES, Standing};
use crate::defect::{self, Bench, Defect, Proof, Prover};
use crate::error::{Error, Exit, InputError};
use crate::scenario::Suite;
use crate::spec::{Role, catalogue};
use crate::wire::Version;

/// Most of a defect's time is spent waiting for what it withholds, so many are tried at once.
const DEFECTS_AT_ONCE: usize = 128;

#[derive(clap::Args)]
pub struct Args {
    /// Take the scenarios from this file or folder, not from the built-in suite; may be repeated
    #[arg(long, value_name = "PATH")]
    scenarios: Vec<PathBuf>,
    /// Take the defects from this file or folder, not the built-in ones; may be repeated
    #[arg(long, value_name = "PATH")]
    defects: Vec<PathBuf>,
    /// Only the defects of this name, in which * stands for anything; may be repeated
    #[arg(long, value_name = "NAME")]
    defect: Vec<String>,
    /// Only the defects that fail this statement, such as MQTT-3.3.1-1 or 'MQTT-3.3.*'; may be repeated
    #[arg(long, value_name = "ID")]
    statement: Vec<String>,
    /// Only this role
    #[arg(long)]
    role: Option<Role>,
    /// Only this version: 3.1.1 or 5
    #[arg(long, value_name = "VERSION")]
    mqtt: Option<Version>,
    /// Also name the case that catches each defect
    #[arg(short, long)]
    verbose: bool,
}

impl Args {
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

fn any_matches(patterns: &[String], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| WildMatch::new(pattern).matches(name))
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let mut defects = defect::load(&args.defects)?;
    args.check_patterns(&defects)?;
    defects.retain(|defect| args.wants_defect(defect));
    let mut cases = Suite::load(&args.scenarios)?.cases;
    cases.retain(|case| args.wants(case.scenario.subject, case.version));
    let cases = coverage::outlines(cases)?;
    let mut entries = coverage::entries(&cases, &defects);
    entries.retain(|entry| {
        args.wants(entry.role, entry.version) && any_matches(&args.statement, &entry.statement.id)
    });
    let has_all_defects = args.defects.is_empty() && args.defect.is_empty();
    let lacking = entries
        .iter()
        .filter(|entry| has_all_defects && entry.standing() == Standing::Unproven)
        .collect_vec();
    if defects.is_empty() && lacking.is_empty() {
        return Err(InputError::new("no defect is selected").into());
    }

    let progress = indicatif::ProgressBar::new(defects.len() as u64);
    let mut proofs: Vec<Proof> = super::block_on(async {
        let prover = Arc::new(Prover::new(Bench::open().await?, cases));
        let tasks = stream::iter(defects).map(|defect| {
            let prover = prover.clone();
            tokio::spawn(async move { prover.prove(Arc::new(defect)).await })
        });
        let done = tasks.buffer_unordered(DEFECTS_AT_ONCE).inspect(|_| progress.inc(1));
        done.map(|task| task.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())))
            .try_collect()
            .await
    })?;
    progress.finish_and_clear();
    proofs.sort_by_key(|Proof { defect, .. }| (defect.at.file.clone(), defect.at.line, defect.version));

    let survivors = proofs.iter().filter(|proof| !proof.is_complete()).count();
    proofs.iter().filter(|proof| args.verbose || !proof.is_complete()).for_each(print_proof);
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
    for (outcome, rules) in &fails.iter().zip(&proof.outcomes).chunk_by(|(_, outcome)| *outcome) {
        println!("  {}: {outcome}", rules.map(|(rule, _)| rule).join(", "));
    }
}

fn print_counts(entries: &[Entry], proofs: &[Proof]) {
    let mut caught = HashSet::new();
    for Proof { defect, outcomes } in proofs {
        let rules = defect.fails.iter().zip(outcomes).filter(|(_, outcome)| outcome.is_caught());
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
