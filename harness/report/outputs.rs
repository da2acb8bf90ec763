//! The files of an output folder.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::diff::Diff;
use super::document::Report;
use super::{causes, html, junit, markdown, snapshot};
use crate::error::RigError;

pub const HTML: &str = "report.html";
const JUNIT: &str = "junit.xml";
const SUMMARY: &str = "summary.md";
const DIFF_MARKDOWN: &str = "diff.md";
const DIFF_HTML: &str = "diff.html";

pub fn cannot_write(path: &Path, error: io::Error) -> RigError {
    RigError::new(format!("cannot write {}: {error}", path.display()))
}

/// Writes beside the file and renames, so that no reader finds half of it.
pub fn save(path: &Path, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<(), RigError> {
    let write = || {
        let partial = path.with_added_extension("partial");
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = BufWriter::with_capacity(1 << 16, File::create(&partial)?);
        fill(&mut file)?;
        file.flush()?;
        fs::rename(partial, path)
    };
    write().map_err(|error| cannot_write(path, error))
}

pub fn save_text(path: &Path, text: &str) -> Result<(), RigError> {
    save(path, |file| file.write_all(text.as_bytes()))
}

pub fn write(report: &Report, diff: Option<&Diff>, folder: &Path) -> Result<(), RigError> {
    let causes = causes::all(report);
    save(&folder.join(Report::FILE), |file| Ok(serde_json::to_writer(file, report)?))?;
    save(&folder.join(JUNIT), |file| junit::build(report).serialize(file).map_err(io::Error::other))?;
    save_text(&folder.join(SUMMARY), &markdown::summary(report, &causes))?;
    save_text(&folder.join(HTML), &html::report(report, &causes))?;
    if let Some(diff) = diff {
        save_text(&folder.join(DIFF_MARKDOWN), &markdown::diff(diff))?;
        save_text(&folder.join(DIFF_HTML), &html::diff(diff))?;
    }
    Ok(())
}

/// Removes what an earlier run wrote, lest it be taken for this run's, and nothing else.
pub fn clear(folder: &Path) -> io::Result<()> {
    for name in [Report::FILE, JUNIT, SUMMARY, HTML, DIFF_MARKDOWN, DIFF_HTML] {
        match fs::remove_file(folder.join(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    snapshot::pending(&folder.join(snapshot::PENDING_IN_CI)).iter().try_for_each(fs::remove_file)
}
