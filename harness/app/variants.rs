//! `mqtt-hil prove --variants`: plays the suite on each legal variant, and shows that no case wrongs it.

use std::path::PathBuf;
use std::sync::Arc;

use anstream::println;
use anstyle::AnsiColor::{Green, Red};
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use wildmatch::WildMatch;

use super::prove::any_matches;
use super::runtime::block_on;
use crate::defect::variant::{self, Variant};
use crate::defect::{Bench, Survey, Surveyor};
use crate::error::{Error, Exit, InputError};
use crate::scenario::Suite;
use crate::spec::Role;
use crate::wire::Version;

/// Enough that some wait for timers while others work.
const VARIANTS_AT_ONCE: usize = 8;
/// How many of a variant's wronged cases are shown without `--verbose`.
const SHOWN: usize = 5;

pub struct Options {
    pub scenarios: Vec<PathBuf>,
    pub variants: Vec<PathBuf>,
    pub variant: Vec<String>,
    pub role: Option<Role>,
    pub mqtt: Option<Version>,
    pub all_cases: bool,
    pub verbose: bool,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let mut variants = variant::load(&options.variants)?;
    let names = variants.iter().map(|variant| variant.name.as_str());
    let is_idle = |pattern: &&String| !names.clone().any(|name| WildMatch::new(pattern).matches(name));
    if let Some(pattern) = options.variant.iter().find(is_idle) {
        return Err(InputError::unknown("variant", pattern, names.clone()).into());
    }
    variants.retain(|variant| {
        options.role.is_none_or(|only| only == variant.role)
            && options.mqtt.is_none_or(|only| only == variant.version)
            && any_matches(&options.variant, &variant.name)
    });
    if variants.is_empty() {
        return Err(InputError::new("no variant is selected").into());
    }
    let cases = Suite::load(&options.scenarios)?.cases;

    let progress = indicatif::ProgressBar::new(variants.len() as u64);
    let mut surveys: Vec<Survey> = block_on(async {
        let surveyor = Arc::new(Surveyor::new(Bench::open().await?, cases, options.all_cases));
        let tasks = stream::iter(variants).map(|variant| {
            let surveyor = surveyor.clone();
            tokio::spawn(async move { surveyor.survey(Arc::new(variant)).await })
        });
        let done = tasks.buffer_unordered(VARIANTS_AT_ONCE).inspect(|_| progress.inc(1));
        done.map(|task| task.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())))
            .try_collect()
            .await
    })?;
    progress.finish_and_clear();
    surveys.sort_by_key(|Survey { variant, .. }| (variant.at.file.clone(), variant.at.line, variant.version));

    for survey in surveys.iter().filter(|survey| options.verbose || !survey.is_clean()) {
        print_survey(survey, if options.verbose { usize::MAX } else { SHOWN });
    }
    let by_variant = surveys.iter().into_group_map_by(|survey| (survey.variant.role, &survey.variant.name));
    let clean =
        by_variant.values().filter(|versions| versions.iter().all(|survey| survey.is_clean())).count();
    let judged: usize = surveys.iter().map(|survey| survey.judged).sum();
    println!("variants: {clean} accepted, {} not, in {judged} cases", by_variant.len() - clean);
    Ok(if clean == by_variant.len() { Exit::Passed } else { Exit::Failed })
}

fn print_survey(survey: &Survey, shown: usize) {
    let Survey { judged, warned, skipped, wronged, mistake, .. } = survey;
    let Variant { name, role, version, at, allowed_by, .. } = &*survey.variant;
    let (word, colour) = if survey.is_clean() { ("accepted", Green) } else { ("not accepted", Red) };
    let style = colour.on_default().bold();
    println!("{style}{word}{style:#} {name} ({role}, {version}; {}) {at}", allowed_by.iter().join(", "));
    println!(
        "  {judged} cases judged, of which {} wronged it and {warned} warned; {skipped} skipped",
        wronged.len()
    );
    if let Some(mistake) = mistake {
        println!("  a rule of the variant could not be applied: {mistake}");
    } else if !survey.has_acted() {
        println!("  the variant never acted");
    }
    for (case, verdict, why) in wronged.iter().take(shown) {
        println!("  {} {case}: {why}", verdict.as_str());
    }
}
