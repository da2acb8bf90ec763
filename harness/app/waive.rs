//! `mqtt-hil waive`: writes waivers for the failures of a run.

use std::path::PathBuf;

use jiff::civil::Date;

use crate::analysis::{self, waiver};
use crate::error::{Error, Exit, InputError};
use crate::input::read_text;
use crate::model::text::counted;
use crate::report::files::save_text;
use crate::report::terminal;

pub struct Options {
    pub run: PathBuf,
    pub reason: String,
    pub expires: Option<Date>,
    pub waivers: Option<PathBuf>,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    if options.reason.trim().is_empty() {
        return Err(InputError::new("a waiver needs a reason").into());
    }
    let mut report = analysis::load(&options.run)?;
    let mut text = String::new();
    if let Some(file) = &options.waivers {
        if file.exists() {
            text = read_text(file)?;
        }
        report.waivers = waiver::parse(&text, file)?.into_iter().map(Into::into).collect();
        analysis::judge(&mut report);
    }
    let waivers = waiver::generate(&report, options.reason.trim(), options.expires);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for waiver in &waivers {
        let entry = serde_yaml::to_string(&[waiver]).expect("plain data").replace('\n', line_end);
        text = if text.trim().is_empty() {
            entry
        } else {
            [text.trim_end(), line_end, line_end, &entry].concat()
        };
    }
    let Some(file) = &options.waivers else {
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
