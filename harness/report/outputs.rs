//! The files of an output folder.

use std::path::Path;
use std::{fs, io};

use super::files::{cannot_write, save, save_text};
pub use super::folder::HTML;
use super::folder::{DIFF_HTML, DIFF_MARKDOWN, JUNIT, SUMMARY, is_replaceable, place, remove};
use super::{html, json, junit, markdown, snapshot};
use crate::analysis::causes;
use crate::analysis::diff::Diff;
use crate::error::RigError;
use crate::model::Report;

pub fn write(report: &Report, diff: Option<&Diff>, folder: &Path) -> Result<(), RigError> {
    let causes = causes::all(report);
    let place = |name| place(folder, name).map_err(|error| cannot_write(folder, error));
    let page = std::thread::scope(|scope| {
        // It takes as long as the others together.
        let page = scope.spawn(|| html::report(report, &causes, diff));
        save(&place(Report::FILE)?, |file| json::write(report, &causes, file))?;
        save(&place(JUNIT)?, |file| junit::build(report).serialize(file).map_err(io::Error::other))?;
        save_text(&place(SUMMARY)?, &markdown::summary(report, &causes, diff))?;
        Ok::<_, RigError>(page.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause)))
    })?;
    save_text(&place(HTML)?, &page)?;
    if let Some(diff) = diff {
        save_text(&place(DIFF_MARKDOWN)?, &markdown::diff(diff))?;
        let (page, old) = (place(DIFF_HTML)?, report.baseline.as_ref().map_or("", |it| &it.path));
        save_text(&page, &html::diff(diff, [Path::new(old), folder], &page))?;
    }
    Ok(())
}

/// Removes what an earlier run wrote, lest it be taken for this run's, and nothing else.
pub fn clear(folder: &Path) -> io::Result<()> {
    for name in [Report::FILE, JUNIT, SUMMARY, HTML, DIFF_MARKDOWN, DIFF_HTML] {
        // A run that could not write its outputs is better refused before it begins.
        place(folder, name)?;
        remove(folder, name)?;
    }
    let pending = snapshot::pending(&folder.join(snapshot::PENDING_IN_CI));
    pending.iter().filter(|file| is_replaceable(file)).try_for_each(fs::remove_file)
}
