//! The files of an output folder.

use std::path::Path;
use std::{fs, io};

use super::files::{save, save_text};
use super::{html, json, junit, markdown, snapshot};
use crate::analysis::causes;
use crate::analysis::diff::Diff;
use crate::error::RigError;
use crate::model::Report;

pub const HTML: &str = html::REPORT;
const JUNIT: &str = "junit.xml";
const SUMMARY: &str = "summary.md";
const DIFF_MARKDOWN: &str = "diff.md";
const DIFF_HTML: &str = "diff.html";

pub fn write(report: &Report, diff: Option<&Diff>, folder: &Path) -> Result<(), RigError> {
    let causes = causes::all(report);
    save(&folder.join(Report::FILE), |file| json::write(report, &causes, file))?;
    save(&folder.join(JUNIT), |file| junit::build(report).serialize(file).map_err(io::Error::other))?;
    save_text(&folder.join(SUMMARY), &markdown::summary(report, &causes, diff))?;
    save_text(&folder.join(HTML), &html::report(report, &causes, diff))?;
    if let Some(diff) = diff {
        save_text(&folder.join(DIFF_MARKDOWN), &markdown::diff(diff))?;
        let (page, old) = (folder.join(DIFF_HTML), report.baseline.as_ref().map_or("", |it| &it.path));
        save_text(&page, &html::diff(diff, [Path::new(old), folder], &page))?;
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
