//! The folder given as `--out`, in which a user's own files and the baseline must outlast whatever a run does.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::files::cannot_write;
use super::{html, pcapng};
use crate::error::RigError;
use crate::model::{JournalEntry, Outcome, Report};

pub const HTML: &str = html::REPORT;
pub const JUNIT: &str = "junit.xml";
pub const SUMMARY: &str = "summary.md";
pub const DIFF_MARKDOWN: &str = "diff.md";
pub const DIFF_HTML: &str = "diff.html";

/// Takes a run that writes where its baseline is, until it is known to be fit to replace that.
const UNFINISHED: &str = "unfinished";
/// With report.json last: once that is in place, the others are.
const FILES: [&str; 7] = [JUNIT, SUMMARY, HTML, DIFF_MARKDOWN, DIFF_HTML, pcapng::FILE, Report::FILE];
/// Each kind of file says within this what it is.
const HEAD: u64 = 1024;

/// Whether nothing is lost by replacing it. Every release's files are told by how they begin, so this also holds
/// for a folder that was stored or downloaded.
pub fn is_replaceable(path: &Path) -> bool {
    let mut head = Vec::new();
    if path.symlink_metadata().is_err() {
        return true;
    } else if !path.is_file()
        || File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head)).is_err()
    {
        return false;
    }
    let text = encoding_rs::UTF_8.decode(&head).0;
    let line = |number: usize| text.lines().nth(number).unwrap_or_default();
    match path.extension().and_then(|extension| extension.to_str()) {
        _ if head.is_empty() => true,
        // The index of a search.
        Some("json") if line(1).trim() == r#""format": 1,"# && line(2).trim().starts_with(r#""seed": "#) => {
            true
        }
        Some("json") => text.starts_with(r#"{"format":1,"outcome":"#) || crate::analysis::load(path).is_ok(),
        Some("jsonl") => text.starts_with(r#"{"head":{"format":"#),
        Some("xml") => text.contains(r#"<testsuites name="mqtt-hil""#),
        Some("html") => text.contains("<title>MQTT conformance: ") && text.contains("script-src 'sha256-"),
        Some("md") => {
            line(0).starts_with("# MQTT conformance of `")
                || line(0).starts_with("# MQTT conformance: ") && line(2).starts_with("From `")
        }
        Some("pcapng") => pcapng::header().is_ok_and(|header| head.starts_with(&header)),
        Some("new") => line(1) == "source: mqtt-hil",
        _ => false,
    }
}

fn second_name(path: &Path) -> PathBuf {
    path.with_extension("mqtt-hil").with_added_extension(path.extension().unwrap_or_default())
}

/// Where to write the file of that name: beside a user's own `summary.md`, as `summary.mqtt-hil.md`.
pub fn place(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let path = folder.join(name);
    // Other commands look for these by their names.
    let second = (![Report::FILE, JournalEntry::FILE].contains(&name)).then(|| second_name(&path));
    let free = [path].into_iter().chain(second).find(|path| is_replaceable(path));
    free.ok_or_else(|| {
        io::Error::other(format!("its {name} was not written by mqtt-hil, and is left as it is"))
    })
}

/// Removes the file of that name that an earlier run wrote, if there is one.
pub fn remove(folder: &Path, name: &str) -> io::Result<()> {
    let path = folder.join(name);
    let mut ours =
        [second_name(&path), path].into_iter().filter(|path| path.exists() && is_replaceable(path));
    ours.try_for_each(fs::remove_file)
}

/// A line for each thing that is not where the user will look for it.
pub fn remarks(folder: &Path) -> String {
    let displaced = FILES
        .iter()
        .map(|name| folder.join(name))
        .filter(|path| second_name(path).exists() && !is_replaceable(path));
    let mut lines = Vec::from_iter(displaced.map(|path| {
        format!("{} is not ours, so we wrote {}\n", path.display(), second_name(&path).display())
    }));
    if folder.ends_with(UNFINISHED) && folder.with_file_name(Report::FILE).exists() {
        lines.push("The baseline is kept: only a complete run replaces it.\n".into());
    }
    lines.concat()
}

pub struct OutputFolder {
    out: PathBuf,
    holds_baseline: bool,
}

impl OutputFolder {
    pub fn new(out: &Path, baseline: Option<&Path>) -> Self {
        let same =
            |a: &Path, b: &Path| a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b));
        let is_there = |baseline: &Path| {
            let stored = [Report::FILE, JournalEntry::FILE].iter().any(|name| out.join(name).exists());
            stored && (same(baseline, out) || same(baseline, &out.join(Report::FILE)))
        };
        Self { out: out.into(), holds_baseline: baseline.is_some_and(is_there) }
    }

    /// Where to write.
    pub fn path(&self) -> PathBuf {
        if self.holds_baseline { self.out.join(UNFINISHED) } else { self.out.clone() }
    }

    /// Where `settle` has left the files.
    pub fn settled_path(&self) -> PathBuf {
        if self.path().join(Report::FILE).exists() { self.path() } else { self.out.clone() }
    }

    /// Once all is written, lets a complete run replace the baseline. Returns where its files are.
    pub fn settle(&self, report: &Report) -> Result<PathBuf, RigError> {
        let is_judged = !matches!(report.outcome, Outcome::RigFault | Outcome::NothingJudged)
            && report.baseline.as_ref().is_none_or(|baseline| !baseline.too_little);
        if !(self.holds_baseline && is_judged && report.is_complete()) {
            return Ok(self.path());
        }
        self.replace_baseline().map_err(|error| cannot_write(&self.out, error))?;
        Ok(self.out.clone())
    }

    fn replace_baseline(&self) -> io::Result<()> {
        for name in FILES {
            match place(&self.path(), name)? {
                written if written.exists() => fs::rename(written, place(&self.out, name)?)?,
                _ if name == pcapng::FILE => {}
                _ => remove(&self.out, name)?,
            }
        }
        remove(&self.out, JournalEntry::FILE)?;
        remove(&self.path(), JournalEntry::FILE)?;
        // It stays if anything else is in it.
        let _ = fs::remove_dir(self.path());
        Ok(())
    }
}
