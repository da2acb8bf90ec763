//! `mqtt-hil repro`: prints a script that shows a case's fault, or the case's scenario.

use std::io::{self, Write};
use std::path::PathBuf;

use itertools::Itertools;

use crate::analysis::load;
use crate::error::{Error, Exit, InputError};
use crate::model::text::{printable, some_of};
use crate::model::{CaseResult, Report};
use crate::report::repro::Reproductions;

pub struct Options {
    pub run: PathBuf,
    pub case: String,
    pub subject: Option<String>,
    pub scenario: bool,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let report = load(&options.run)?;
    let (case, reproductions) = (find(&report, &options)?, Reproductions::new(&report));
    let (what, text) = match options.scenario {
        true => ("scenario", reproductions.scenario(case)),
        false => ("script", reproductions.script(case)),
    };
    let text = text.map_err(|why| {
        let error = InputError::new(printable(&format!("{} has no {what}: {why}", case.id)));
        match report.repeat_command(case).filter(|_| !options.scenario) {
            Some(command) => error.help(format!("--scenario prints its steps, and `{command}` repeats it")),
            None => error,
        }
    })?;
    // As it is, since it is meant for a file. A closed pipe has had all that it wanted.
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(InputError::new(format!("cannot write the {what}: {error}")).into())
        }
        _ => Ok(Exit::Passed),
    }
}

/// By its id; or the worst case of a scenario, by the scenario's.
fn find<'a>(report: &'a Report, options: &Options) -> Result<&'a CaseResult, InputError> {
    let subjects = || report.subjects.iter().map(|subject| subject.name.as_str());
    if let Some(name) = options.subject.as_deref().filter(|name| !subjects().contains(name)) {
        return Err(InputError::unknown("subject", name, subjects()));
    }
    let id = options.case.trim();
    let named = report.cases.iter().filter(|case| {
        (case.id == id || case.scenario == id)
            && options.subject.as_ref().is_none_or(|it| *it == case.subject)
    });
    let named = named.collect_vec();
    let rivals = named.iter().map(|case| &case.subject).unique().collect_vec();
    if rivals.len() > 1 {
        let error = InputError::new(printable(&format!("{} each have that case", some_of(&rivals, 5))));
        return Err(error.help("choose one with --subject"));
    }
    let worst = named.into_iter().rev().max_by_key(|case| (case.is_judged(), case.verdict));
    worst.ok_or_else(|| InputError::unknown("case", id, report.cases.iter().map(|case| case.id.as_str())))
}
