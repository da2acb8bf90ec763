//! `mqtt-hil check`: judges both sides of each MQTT connection in a capture.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use itertools::Itertools;

use super::recorder::OutputOptions;
use super::traffic_recorder::TrafficRecorder;
use super::traffic_view::TrafficView;
use crate::analysis::redact::Redactor;
use crate::capture::{self, Capture, KeyLog, Observation, Settings, replay};
use crate::error::{Error, Exit, InputError};
use crate::input::read_text_within;
use crate::model::text::counted;
use crate::model::{CaseResult, Happening};
use crate::report::terminal;
use crate::spec::Role;

const LARGEST_KEYLOG: u64 = 256 << 20;

pub struct Source {
    pub capture: PathBuf,
    pub ports: Vec<u16>,
    pub keylogs: Vec<PathBuf>,
}

pub struct Options {
    pub source: Source,
    pub packets: bool,
    pub output: OutputOptions,
    /// The command line, for the report.
    pub command: Vec<String>,
}

impl Source {
    fn name(&self) -> String {
        self.capture.display().to_string()
    }

    fn open(&self) -> Result<(Capture<'static>, Settings), InputError> {
        let mut secrets = KeyLog::default();
        for path in &self.keylogs {
            if secrets.add(&read_text_within(path, LARGEST_KEYLOG)?) == 0 {
                return Err(InputError::new("the key log holds no TLS secret").at(path.display().to_string(), 0).help(
                    "its lines begin with CLIENT_RANDOM or CLIENT_TRAFFIC_SECRET_0; a private key will not do",
                ));
            }
        }
        let refuse = |why: &dyn std::fmt::Display| {
            InputError::new(format!("cannot read the capture: {why}")).at(self.name(), 0)
        };
        let input: Box<dyn Read + Send> = if self.name() == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(&self.capture).map_err(|error| refuse(&error))?)
        };
        let is_stored = self.name() != "-" && self.capture.is_file();
        // A pipe cannot be read twice.
        if is_stored {
            let path = self.capture.clone();
            secrets.as_last_resort(move |secrets| {
                if let Ok(Ok(again)) = File::open(path).map(capture::open) {
                    again.read_secrets(secrets);
                }
            });
        }
        let capture = capture::open(input).map_err(|error| refuse(&error))?;
        Ok((capture, Settings { ports: self.ports.clone(), secrets, is_stored, ..Settings::default() }))
    }
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let (capture, settings) = options.source.open()?;
    let name = options.source.name();
    let mut recorder = TrafficRecorder::new(&options.output, options.command, [name.clone(), name], None)?;
    let settings = Settings { inspectors: Some(recorder.inspectors()), ..settings };
    let mut view = recorder.view(options.packets);
    let viewer = &mut |connection, at, observation: Observation| view.take(connection, at, observation);
    let summary = capture::check(capture, settings, viewer, &mut |case| recorder.case(case));
    summary.notes.into_iter().for_each(|note| recorder.note(note));
    recorder.finish(summary.extent, "The capture holds no MQTT connection.")
}

/// Prints a scenario for each of these subjects.
pub fn print_scenario(source: &Source, connection: usize, subjects: &[Role]) -> Result<Exit, Error> {
    let (capture, settings) = source.open()?;
    let (redactor, mut wanted) = (Redactor::new(&[]), Vec::new());
    let settings = Settings { in_full: Some(connection), ..settings };
    // A payload may repeat the password of any connection, so the wanted one is redacted last.
    let mut view = TrafficView::new(Some(redactor.clone()), false);
    let viewer = &mut |connection, at, observation: Observation| view.take(connection, at, observation);
    let summary = capture::check(capture, settings, viewer, &mut |case| {
        if case.scenario.starts_with(&format!("connection-{connection}/")) {
            wanted.push(case);
        }
    });
    wanted.iter_mut().for_each(|case| redactor.case(case));

    let refuse = |why: String| InputError::new(why).at(source.name(), 0);
    let cases: [CaseResult; 2] = wanted.try_into().map_err(|_| {
        let found = counted(summary.extent.connections, "MQTT connection");
        refuse(format!("there is no connection {connection}: the capture holds {found}"))
            .help("--packets shows each one's number, after the #")
    })?;
    if !cases[0].timeline.iter().any(|event| matches!(event.what, Happening::Packet { .. })) {
        let why = cases[0].reason.as_deref().unwrap_or_default();
        return Err(refuse(format!("no packet of connection {connection} can be read: {why}")).into());
    }
    let document = |&subject: &Role| {
        let (scenario, is_whole) = replay::scenario(&cases, subject);
        let remarks = [
            scenario
                .disturbing
                .then_some("# It uses the captured topics and client id: run it with --disturbing.\n"),
            (!is_whole).then_some("# The connection is too long for a scenario, and this is part of it.\n"),
        ];
        format!("{}{scenario}", remarks.into_iter().flatten().format(""))
    };
    terminal::print(&subjects.iter().map(document).join("---\n"));
    Ok(Exit::Passed)
}
