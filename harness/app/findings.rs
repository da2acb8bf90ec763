//! What a search has found, as files; and which of it the user knows of already.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::analysis::{faults, load, waiver};
use crate::error::{InputError, RigError};
use crate::explore::{Found, StoredSession, Tally};
use crate::input::read_text;
use crate::model::text::counted;
use crate::model::{CaseResult, Events, Finding, RunEvent, Verdict, Waiver};
use crate::report::files::{cannot_write, save_text};
use crate::report::folder::{OutputFolder, is_replaceable};
use crate::spec::Role;

const INDEX: &str = "explore.json";
const FORMAT: u32 = 1;

#[derive(Serialize)]
pub struct Searched {
    pub subject: String,
    pub seconds: f64,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Below the output folder.
    file: String,
    role: Role,
    steps: usize,
    /// From the start of its subject's search until it was confirmed.
    seconds: f64,
    session: StoredSession,
}

#[derive(Deserialize)]
struct EarlierIndex {
    found: Vec<Entry>,
}

pub struct Findings {
    out: PathBuf,
    /// The user's waivers, and the baseline's failures as such.
    known: Vec<Waiver>,
    earlier: Vec<Entry>,
    /// Each for one case that was found.
    applied: Vec<Waiver>,
    entries: Vec<Entry>,
    pub searched: Vec<Searched>,
}

impl Findings {
    pub const NEW: &str = "found";
    const KNOWN: &str = "known";

    pub fn open(out: &Path, waivers: Option<&Path>, baseline: Option<&Path>) -> Result<Self, InputError> {
        let mut known = waivers.map(waiver::read).transpose()?.unwrap_or_default();
        let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
        known.retain(|waiver| waiver.expires.is_none_or(|last_day| last_day >= today));
        if OutputFolder::new(out, baseline).path() != out {
            let error = InputError::new("this search would replace its own baseline as it goes");
            return Err(error.help("choose another folder with --out"));
        }
        if !is_replaceable(&out.join(INDEX)) {
            let error = InputError::new(format!("{} was not written by mqtt-hil", out.join(INDEX).display()));
            return Err(error.help("choose another folder with --out"));
        }
        let mut earlier = Vec::new();
        if let Some(folder) = baseline {
            let mut report = load(folder)?;
            report.waivers.clear();
            known.extend(waiver::generate(
                &report,
                &format!("it is in the baseline, {}", folder.display()),
                None,
            ));
            let index = folder.join(INDEX);
            if index.exists() {
                let unreadable = |error| {
                    InputError::new(format!("cannot read it: {error}")).at(index.display().to_string(), 0)
                };
                earlier =
                    serde_json::from_str::<EarlierIndex>(&read_text(&index)?).map_err(unreadable)?.found;
            }
        }
        let (applied, entries, searched) = Default::default();
        Ok(Self { out: out.to_owned(), known, earlier, applied, entries, searched })
    }

    /// Removes the scenarios of an earlier search, and nothing that the user has put beside them.
    pub fn clear(&self) -> Result<(), RigError> {
        let folders = [Self::NEW, Self::KNOWN].map(|folder| fs::read_dir(self.out.join(folder)));
        for path in folders.into_iter().flatten().flatten().flatten().map(|entry| entry.path()) {
            if read_text(&path).is_ok_and(|text| text.starts_with(Found::FIRST_WORDS)) {
                fs::remove_file(&path).map_err(|error| cannot_write(&path, error))?;
            }
        }
        Ok(())
    }

    /// Played first, they bring back the baseline's faults in the very form that it has them.
    pub fn earlier_sessions(&self, role: Role) -> Vec<StoredSession> {
        self.earlier.iter().filter(|entry| entry.role == role).map(|entry| entry.session.clone()).collect()
    }

    pub fn keep(&mut self, found: Found, elapsed: Duration, events: &Events) -> Result<(), RigError> {
        let Found { name, text, steps, session, mut result } = found;
        let failures = || faults(&result).filter(|finding| finding.verdict >= Verdict::Inconclusive);
        let waivers = failures().map(|finding| {
            let waiver = self.known.iter().find(|waiver| covers(waiver, &result, finding))?;
            Some(Waiver { cases: vec![result.id.clone()], rules: finding.rules.clone(), ..waiver.clone() })
        });
        let waivers: Vec<Option<Waiver>> = waivers.collect();
        let folder = if waivers.iter().all(Option::is_some) { Self::KNOWN } else { Self::NEW };
        self.applied.extend(waivers.into_iter().flatten());

        fs::create_dir_all(self.out.join(folder)).map_err(|error| cannot_write(&self.out, error))?;
        let numbered = (2..).map(|number| format!("{folder}/{name}-{number}.yaml"));
        let mut files = std::iter::once(format!("{folder}/{name}.yaml")).chain(numbered);
        let file = files.find(|file| !self.out.join(file).exists()).unwrap_or_default();
        let path = self.out.join(&file);
        save_text(&path, &text)?;

        let places = result.findings.iter_mut().filter_map(|finding| finding.source.as_mut());
        places.chain(&mut result.source).for_each(|place| place.file = path.display().to_string().into());
        self.entries.push(Entry { file, role: result.role, steps, seconds: elapsed.as_secs_f64(), session });
        events.send(RunEvent::CaseFinished(Box::new(result)));
        events.send(RunEvent::Note(format!("wrote {}, with {}", path.display(), counted(steps, "step"))));
        Ok(())
    }

    /// Writes the index. Returns the waivers under which the report is to be judged.
    pub fn finish(self, seed: u64) -> Result<Vec<Waiver>, RigError> {
        let index = serde_json::json!({
            "format": FORMAT, "seed": seed, "searched": self.searched, "found": self.entries,
        });
        save_text(&self.out.join(INDEX), &format!("{index:#}\n"))?;
        Ok(self.applied)
    }
}

/// A search makes up its own cases, so a waiver holds for its symptom and rule in any of them.
fn covers(waiver: &Waiver, case: &CaseResult, finding: &Finding) -> bool {
    let names_it = |pattern: &String| {
        WildMatch::new(pattern.split_once('@').map_or(pattern, |(scenario, _)| scenario))
            .matches(&case.scenario)
    };
    let has_its_rule = match &waiver.rules[..] {
        [] => finding.rules.is_empty(),
        rules => finding.rules.iter().any(|rule| rules.contains(rule)),
    };
    let is_for_any_rule = |pattern: &String| waiver.rules.is_empty() || !pattern.contains('*');
    finding.symptom.is_called(&waiver.symptom)
        && waiver.subject.as_ref().is_none_or(|name| *name == case.subject)
        && (has_its_rule || waiver.cases.iter().any(|pattern| names_it(pattern) && is_for_any_rule(pattern)))
}
