//! The summary that ends a run on the terminal.

use std::path::Path;

use itertools::Itertools;

use super::diagnostic::{list, notice};
use super::diff::sections;
use super::terminal::{DIM, Verbosity, paint, print, style};
use super::{folder, outputs};
use crate::analysis::diff::Diff;
use crate::analysis::statements::Coverage;
use crate::analysis::{causes, overview};
use crate::model::text::duration;
use crate::model::{Report, RuleVerdict, Verdict};

fn coverage(report: &Report) -> String {
    let columns = &RuleVerdict::ALL[..6];
    let width = |verdict: &RuleVerdict| verdict.as_str().len() + 2;
    let heads = columns.iter().map(|verdict| format!("{:>1$}", verdict.as_str(), width(verdict))).join("");
    let mut table = paint(DIM, &format!("{:14}{heads}", "Statements")) + "\n";
    for coverage in Coverage::of(report) {
        let cells =
            columns.iter().map(|&verdict| format!("{:>1$}", coverage.count(verdict), width(&verdict)));
        let (role, mqtt, of) = (coverage.role, coverage.mqtt, coverage.applicable());
        table += &format!("{role} {mqtt:7}{}  of {of}\n", cells.format(""));
    }
    table
}

/// With a baseline, what changed takes the place of the list of failures.
pub fn conclude(report: &Report, diff: Option<&Diff>, out: Option<&Path>, verbosity: Verbosity) {
    let mut text = String::new();
    if verbosity > Verbosity::Quiet {
        let mut causes = causes::all(report);
        causes.retain(|cause| {
            diff.is_none() || cause.verdict == Verdict::Error || verbosity == Verbosity::Verbose
        });
        text += &list(&causes, verbosity);
        text.extend(diff.map(|diff| sections(diff, verbosity)));
        if !report.statements.is_empty() {
            text += &format!("\n{}", coverage(report));
        }
        text.push('\n');
    }
    text.extend(overview::notices(report).iter().map(notice));
    let headline = overview::headline(report);
    let took = duration(report.runs.iter().map(|run| run.duration_ms).sum());
    text += &format!("{}. {} ({took}).\n", paint(style(headline.tone), headline.title), headline.text);
    text.extend(out.map(folder::remarks));
    let page = out.and_then(|out| folder::place(out, outputs::HTML).ok());
    text.extend(page.map(|page| format!("Report: {}\n", page.display())));
    if verbosity > Verbosity::Silent {
        print(&text);
    }
}
