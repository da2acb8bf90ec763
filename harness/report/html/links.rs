//! From one page to the report of a run, wherever the two are.

use std::path::{Path, absolute};

use url::Url;

pub const REPORT: &str = "report.html";

/// The address of a run's page as `page` would link to it, if the run has one. `run` is as the user named it.
pub fn to_report(page: &Path, run: &Path) -> Option<String> {
    let folder = if run.is_file() { run.parent()? } else { run };
    let report = Some(folder.join(REPORT)).filter(|report| report.is_file())?;
    let address = |path: &Path| Url::parse(Url::from_file_path(absolute(path).ok()?).ok()?.as_str()).ok();
    // With `./`, no folder's name reads as a scheme.
    Some(format!("./{}", address(page)?.make_relative(&address(&report)?)?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_link_is_relative_and_leads_only_to_a_page_that_exists() {
        let folder = tempfile::TempDir::new().unwrap();
        let (run, page) = (folder.path().join("v1 #2"), folder.path().join("pages/../pages/diff.html"));
        std::fs::create_dir(&run).unwrap();
        assert_eq!(super::to_report(&page, &run), None);
        std::fs::write(run.join("report.html"), "").unwrap();
        assert_eq!(super::to_report(&page, &run).unwrap(), "./../v1%20%232/report.html");
    }
}
