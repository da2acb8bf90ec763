//! `mqtt-hil learn`: prints the topic contract that some runs show.

use std::path::PathBuf;

use super::report::load_all;
use crate::analysis::contract::learn;
use crate::analysis::inspection;
use crate::error::{Error, Exit, InputError};
use crate::model::Samples;
use crate::report::terminal;
use crate::spec::Role;

pub fn execute(runs: &[PathBuf]) -> Result<Exit, Error> {
    let (mut samples, mut device) = (Samples::default(), None);
    for (path, report) in load_all(runs)? {
        device = device.or(report.subjects.iter().find(|subject| subject.role == Role::Device).cloned());
        let is_complete = report.is_complete();
        let own = inspection::samples(report);
        if own.is_empty() {
            let error = InputError::new("it shows no message that an application sent of its own accord");
            let help = "learn from a run in release mode, or from `check` or `watch`; an agent sends what it is told";
            return Err(error.help(help).at(path.display().to_string(), 0).into());
        } else if own.partial || !is_complete {
            let why = if own.partial { "had more traffic than is sampled" } else { "was cut short" };
            anstream::eprintln!(
                "note: the run in {} {why}, so a rare topic or field may be missing",
                path.display()
            );
        }
        samples.absorb(own);
    }
    let (title, version) = device.map(|device| (device.name, device.firmware_version)).unwrap_or_default();
    terminal::print(&learn::write(&title, version.as_deref().unwrap_or("1"), &samples.items));
    Ok(Exit::Passed)
}
