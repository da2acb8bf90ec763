//! Finds scenario files, in the binary or on disk, and loads their cases.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, DirEntry, include_dir};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::case::Case;
use super::parse::parse_file;
use super::shared::{only_steps, used_at};
use super::tree::{Step, StepBody};
use crate::error::{InputError, Location};
use crate::input::{read_text, yaml};

static BUILT_IN: [(&str, Dir); 2] = [
    ("broker", include_dir!("$CARGO_MANIFEST_DIR/scenarios/broker")),
    ("device", include_dir!("$CARGO_MANIFEST_DIR/scenarios/device")),
];

/// Beside the scenarios in a folder named `scenarios`, and not scenarios themselves.
const OTHER_FOLDERS: [&str; 3] = ["catalogue", "defects", "variants"];

#[derive(Clone, Debug, Default)]
pub struct Suite {
    pub cases: Vec<Case>,
    /// SHA-256 of the files' names and text.
    pub digest: String,
}

#[derive(Default)]
struct Loader {
    cases: Vec<Case>,
    hash: Sha256,
    ids: HashMap<String, Location>,
    /// The latest file that held steps for scenarios to share, and so no scenario.
    only_steps: Option<String>,
}

impl Suite {
    /// With no paths, the built-in suite. Each case from a path is rehearsed, so its mistakes show now.
    pub fn load(paths: &[PathBuf]) -> Result<Self, InputError> {
        let mut loader = Loader::default();
        if paths.is_empty() {
            for (role, folder) in &BUILT_IN {
                for file in embedded_files(folder) {
                    let path = Path::new(role).join(file.path());
                    loader.add(
                        &format!("scenarios/{}", path.display()),
                        &stem(&path),
                        file.contents_utf8().unwrap_or_default(),
                    )?;
                }
            }
        } else {
            let files: Vec<_> = paths.iter().map(|path| files_under(path)).flatten_ok().try_collect()?;
            for (path, stem) in
                files.into_iter().unique_by(|(path, _)| path.canonicalize().unwrap_or_else(|_| path.clone()))
            {
                loader.add(&path.display().to_string(), &stem, &read_text(&path)?)?;
            }
            loader.cases.iter().try_for_each(validate)?;
        }
        loader.finish()
    }

    /// The text of a built-in file, by the name that its cases give as their source.
    pub fn built_in_text(file: &str) -> Option<&'static str> {
        let (role, path) = file.strip_prefix("scenarios/")?.split_once('/')?;
        BUILT_IN.iter().find(|(name, _)| *name == role)?.1.get_file(path)?.contents_utf8()
    }

    /// One file's cases, from its text.
    pub fn from_text(name: &str, text: &str) -> Result<Self, InputError> {
        let mut loader = Loader::default();
        loader.add(name, &stem(Path::new(name)), text)?;
        loader.cases.iter().try_for_each(validate)?;
        loader.finish()
    }
}

fn validate(case: &Case) -> Result<(), InputError> {
    case.rehearse(None).map(drop).map_err(|mut error| {
        if case.id.contains(',') {
            error.message = format!("{} (in the case {})", error.message, case.id);
        }
        // Groups name themselves; this is for a scenario whose steps are all another file's.
        if case.scenario.steps.first().is_some_and(|first| first.at.file != case.scenario.at.file) {
            error = used_at(error, &case.scenario.at);
        }
        error.located(&case.scenario.at)
    })
}

impl Loader {
    fn finish(self) -> Result<Suite, InputError> {
        if let Some(file) = self.only_steps.filter(|_| self.ids.is_empty()) {
            let error =
                InputError::new("a scenario must be a map of `key: value`, and this file holds only steps");
            return Err(error
                .help("give it `title`, `subject` and `steps`, or run a scenario that uses it")
                .at(file, 1));
        }
        Ok(Suite { cases: self.cases, digest: hex::encode(self.hash.finalize()) })
    }

    fn digest<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        for line in lines {
            self.hash.update(line);
            self.hash.update("\n");
        }
    }

    /// `file` is the one that names these steps.
    fn digest_shared(&mut self, steps: &[Step], file: &Arc<str>) {
        if let Some(first) = steps.first().filter(|first| first.at.file != *file) {
            self.digest(first.source.file_text().lines());
        }
        for step in steps {
            if let StepBody::Group { steps, .. } = &step.body {
                self.digest_shared(steps, &step.at.file);
            }
        }
    }

    fn add(&mut self, file: &str, stem: &str, text: &str) -> Result<(), InputError> {
        let scenarios = parse_file(file, stem, text);
        if scenarios.is_err() && yaml::parse(&file.into(), text).ok().and_then(only_steps).is_some() {
            self.only_steps = Some(file.to_owned());
            return Ok(());
        }
        self.digest([stem].into_iter().chain(text.lines()));
        for scenario in scenarios? {
            self.digest_shared(&scenario.steps, &scenario.at.file);
            if let Some(other) = self.ids.insert(scenario.id.clone(), scenario.at.clone()) {
                let error =
                    InputError::new(format!("the scenario at {other} is also called `{}`", scenario.id));
                return Err(error
                    .help("rename one, or give the folder that holds both")
                    .located(&scenario.at));
            }
            self.cases.extend(Case::expand(scenario)?);
        }
        Ok(())
    }
}

fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["yaml", "yml"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

pub fn embedded_files<'a>(folder: &'a Dir<'a>) -> Vec<&'a include_dir::File<'a>> {
    let entries = folder.entries().iter().sorted_by_key(|entry| entry.path());
    let files = entries.flat_map(|entry| match entry {
        DirEntry::Dir(inner) => embedded_files(inner),
        DirEntry::File(file) => vec![file],
    });
    files.filter(|file| is_yaml(file.path())).collect()
}

fn stem(relative: &Path) -> String {
    relative.with_extension("").iter().map(|part| part.to_string_lossy()).join("/")
}

/// Each file with the stem of its ids: its path below the nearest folder named `scenarios` or, failing that, below
/// the folder given. So an id does not depend on where the command is run.
pub fn files_under(root: &Path) -> Result<Vec<(PathBuf, String)>, InputError> {
    let refuse = |message: String| InputError::new(message).at(root.display().to_string(), 0);
    let walk = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(
        |entry| {
            let name = entry.file_name().to_string_lossy();
            let beside_scenarios = entry.path().parent().is_some_and(|parent| parent.ends_with("scenarios"));
            entry.depth() == 0
                || !(name.starts_with('.') || beside_scenarios && OTHER_FOLDERS.contains(&&*name))
        },
    );
    let mut files = Vec::new();
    for entry in walk {
        let entry = entry.map_err(|error| {
            refuse(format!(
                "cannot read it: {}",
                error.io_error().map_or(error.to_string(), ToString::to_string)
            ))
        })?;
        if entry.file_type().is_dir() || entry.depth() > 0 && !is_yaml(entry.path()) {
            continue;
        }
        let absolute = std::path::absolute(entry.path()).map_err(|error| refuse(error.to_string()))?;
        let parts = absolute.components().collect_vec();
        let below_scenarios = parts.iter().rposition(|part| *part == Component::Normal("scenarios".as_ref()));
        let start = below_scenarios
            .map(|at| at + 1)
            .filter(|at| *at < parts.len())
            .unwrap_or(parts.len() - entry.depth().max(1));
        files.push((entry.into_path(), stem(&parts[start..].iter().collect::<PathBuf>())));
    }
    if files.is_empty() { Err(refuse("the folder holds no .yaml file".into())) } else { Ok(files) }
}
