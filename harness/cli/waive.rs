//! `mqtt-hil waive`: writes waivers for the failures of a run.

use std::path::PathBuf;

use jiff::civil::Date;

use crate::error::{Error, Exit, InputError};
use crate::input::read_text;
use crate::report::outputs::save_text;
use crate::report::text::counted;
use crate::report::{Report, terminal, waiver};

#[derive(clap::Args)]
pub struct Args {
    /// The output folder of the run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// Why these failures are accepted
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The last day on which the waivers hold
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = waiver::parse_day)]
    expires: Option<Date>,
    /// Add what this file does not cover yet to its end, instead of printing
    #[arg(long, value_name = "FILE")]
    waivers: Option<PathBuf>,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    if args.reason.trim().is_empty() {
        return Err(InputError::new("a waiver needs a reason").into());
    }
    let mut report = Report::load(&args.run)?;
    let mut text = String::new();
    if let Some(file) = &args.waivers {
        if file.exists() {
            text = read_text(file)?;
        }
        report.waivers = waiver::parse(&text, file)?.into_iter().map(Into::into).collect();
        report.judge();
    }
    let waivers = waiver::generate(&report, args.reason.trim(), args.expires);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for waiver in &waivers {
        let entry = serde_yaml::to_string(&[waiver]).expect("plain data").replace('\n', line_end);
        text = if text.trim().is_empty() {
            entry
        } else {
            [text.trim_end(), line_end, line_end, &entry].concat()
        };
    }
    let Some(file) = &args.waivers else {
        terminal::print(&text);
        return Ok(Exit::Passed);
    };
    if !waiver::parse(&text, file).is_ok_and(|all| all.ends_with(&waivers)) {
        let refusal = InputError::new("cannot add to this list").at(file.display().to_string(), 0);
        return Err(refusal.help("begin each waiver with `- ` at the start of a line").into());
    }
    if !waivers.is_empty() || !file.exists() {
        save_text(file, &text)?;
    }
    terminal::print(&format!("Added {} to {}\n", counted(waivers.len(), "waiver"), file.display()));
    Ok(Exit::Passed)
}
