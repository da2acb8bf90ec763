//! `mqtt-hil report`: writes a run's outputs again, or makes one report of several runs.

use std::path::{Path, PathBuf};

use crate::error::{Error, Exit, InputError};
use crate::report::combine::{self, Loaded};
use crate::report::gate::Gate;
use crate::report::terminal::{self, Verbosity};
use crate::report::{GateArgs, Report, html, outputs};

#[derive(clap::Args)]
pub struct Args {
    /// The output folder of each run; a killed run's is rebuilt from its journal
    #[arg(required = true, value_name = "DIR")]
    runs: Vec<PathBuf>,
    /// Where the outputs go [default: the folder of a single run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Show different releases or products next to each other, instead of combining runs of one subject
    #[arg(long, requires = "out", conflicts_with_all = ["waivers", "require", "require_firmware", "baseline"])]
    side_by_side: bool,
    /// Leave out consoles, payloads and waiver reasons
    #[arg(long, requires = "out", conflicts_with = "baseline")]
    customer: bool,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let mut runs = load_all(&args.runs)?;
    let out = match (&args.out, &args.runs[..]) {
        (Some(out), _) | (None, [out]) if !out.is_file() => out,
        _ => return Err(InputError::new("no folder to write to").help("add --out DIR").into()),
    };
    if args.side_by_side {
        let page = out.join("side-by-side.html");
        outputs::save_text(&page, &html::side_by_side(&runs))?;
        terminal::print(&format!("Report: {}\n", page.display()));
        return Ok(Exit::Passed);
    }
    let holds_a_run = |out: PathBuf| {
        let folder = |run: &PathBuf| if run.is_file() { run.with_file_name(".") } else { run.clone() };
        args.runs.iter().any(|run| folder(run).canonicalize().is_ok_and(|run| run == out))
    };
    if (args.customer || runs.len() > 1) && out.canonicalize().is_ok_and(holds_a_run) {
        let message = format!("{} holds a run that this would overwrite", out.display());
        return Err(InputError::new(message).help("choose another folder with --out").into());
    }
    let report = if runs.len() == 1 { runs.remove(0).1 } else { combine::combine(runs)? };
    publish(report, &args.gate, args.customer, out)
}

pub(super) fn load_all(paths: &[PathBuf]) -> Result<Vec<Loaded>, InputError> {
    paths.iter().map(|path| Ok((path.clone(), Report::load(path)?))).collect()
}

pub(super) fn publish(
    mut report: Report,
    gate: &GateArgs,
    customer: bool,
    out: &Path,
) -> Result<Exit, Error> {
    let gate = Gate::open(gate)?;
    gate.impose(&mut report);
    let diff = gate.judge(&mut report);
    if customer {
        report.for_customer();
    }
    outputs::write(&report, diff.as_ref(), out)?;
    terminal::conclude(&report, diff.as_ref(), Some(out), Verbosity::Normal);
    Ok(report.outcome.exit())
}
