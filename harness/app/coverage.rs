//! `mqtt-hil list --coverage`: each statement, and how it is covered for each role that it binds.

use std::fmt::Write;

use itertools::{Itertools, iproduct};

use crate::defect::coverage::{self, CoverageStatus, Entry, ROLES};
use crate::error::InputError;
use crate::run::Selection;
use crate::wire::Version;

/// The matrix for the selected cases and the built-in defects.
pub fn matrix(selection: Selection, verbose: bool) -> Result<String, InputError> {
    let selection = Selection { long: true, ..selection };
    let entries = coverage::entries(
        &coverage::outlines(super::selection::select(&selection)?.cases)?,
        &crate::defect::load(&[])?,
    );
    let (mut rows, mut totals) = (String::new(), String::new());
    for (role, version) in iproduct!(ROLES, Version::ALL) {
        if selection.role.is_some_and(|only| only != role)
            || selection.mqtt.is_some_and(|only| only != version)
        {
            continue;
        }
        let bound =
            entries.iter().filter(|entry| (entry.role, entry.version) == (role, version)).collect_vec();
        for entry in &bound {
            let (id, status) = (&entry.statement.id, name(entry.status()));
            let _ = writeln!(rows, "{role:6}  {version:5}  {id:14}  {status:9}  {}", means(entry));
            if verbose {
                let _ = writeln!(rows, "    {}", entry.statement.summary);
            }
        }
        let counts = bound.iter().counts_by(|entry| entry.status()).into_iter().sorted();
        let counts = counts.map(|(status, count)| format!("{count} {}", name(status))).join(", ");
        let _ = writeln!(totals, "{role}, {version}: {} statements; {counts}", bound.len());
    }
    Ok(format!("{rows}\n{totals}"))
}

fn name(status: CoverageStatus) -> &'static str {
    match status {
        CoverageStatus::Covered => "covered",
        CoverageStatus::Unproven => "unproven",
        CoverageStatus::Unseen => "unseen",
        CoverageStatus::Unchecked => "unchecked",
    }
}

fn means(entry: &Entry) -> String {
    if !entry.is_checked() {
        return entry.unseen().unwrap_or("no selected case checks it").to_owned();
    }
    let cases = match entry.cases {
        0 => None,
        1 => Some("1 case".to_owned()),
        count => Some(format!("{count} cases")),
    };
    let checks = cases.into_iter().chain(entry.monitored.then(|| "the monitor".to_owned())).join(" and ");
    match &entry.defects[..] {
        [] => format!("{checks}; no defect"),
        defects => format!("{checks}; defects: {}", defects.join(", ")),
    }
}
