//! `mqtt-hil report`: writes a run's outputs again, or makes one report of several runs.

use std::path::{Path, PathBuf};

use crate::analysis::combine::{self, Loaded};
use crate::analysis::gate::{Gate, GateOptions};
use crate::analysis::history::History;
use crate::analysis::{self, customer};
use crate::error::{Error, Exit, InputError};
use crate::model::Report;
use crate::report::folder::OutputFolder;
use crate::report::terminal::{self, Verbosity};
use crate::report::{files, folder, history, html, outputs, summary};

pub struct Options {
    pub runs: Vec<PathBuf>,
    pub out: Option<PathBuf>,
    pub side_by_side: bool,
    pub history: bool,
    pub customer: bool,
    pub gate: GateOptions,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let mut runs = load_all(&options.runs)?;
    let out = match (&options.out, &options.runs[..]) {
        (Some(out), _) | (None, [out]) if !out.is_file() => out,
        _ => return Err(InputError::new("no folder to write to").help("add --out DIR").into()),
    };
    if options.side_by_side {
        let page =
            folder::place(out, "side-by-side.html").map_err(|error| files::cannot_write(out, error))?;
        files::save_text(&page, &html::side_by_side(&runs))?;
        terminal::print(&format!("Report: {}\n", page.display()));
        return Ok(Exit::Passed);
    }
    if options.history {
        let page = folder::place(out, "history.html").map_err(|error| files::cannot_write(out, error))?;
        let past = History::of(&runs);
        files::save_text(&page, &html::history(&past, &runs, &page))?;
        terminal::print(&format!("{}Report: {}\n", history::releases(&past), page.display()));
        return Ok(Exit::Passed);
    }
    let holds_a_run = |out: PathBuf| {
        let folder = |run: &PathBuf| if run.is_file() { run.with_file_name(".") } else { run.clone() };
        options.runs.iter().any(|run| folder(run).canonicalize().is_ok_and(|run| run == out))
    };
    if (options.customer || runs.len() > 1) && out.canonicalize().is_ok_and(holds_a_run) {
        let message = format!("{} holds a run that this would overwrite", out.display());
        return Err(InputError::new(message).help("choose another folder with --out").into());
    }
    let report = if runs.len() == 1 { runs.remove(0).1 } else { combine::combine(runs)? };
    publish(report, &options.gate, options.customer, out)
}

pub(super) fn load_all(paths: &[PathBuf]) -> Result<Vec<Loaded>, InputError> {
    paths.iter().map(|path| Ok((path.clone(), analysis::load(path)?))).collect()
}

pub(super) fn publish(
    mut report: Report,
    gate: &GateOptions,
    customer: bool,
    out: &Path,
) -> Result<Exit, Error> {
    let folder = OutputFolder::new(out, gate.baseline.as_deref());
    let gate = Gate::open(gate)?;
    gate.impose(&mut report);
    let diff = gate.judge(&mut report);
    if customer {
        customer::abridge(&mut report);
    }
    outputs::write(&report, diff.as_ref(), &folder.path())?;
    summary::conclude(&report, diff.as_ref(), Some(&folder.settle(&report)?), Verbosity::Normal);
    Ok(report.outcome.exit())
}
