//! `mqtt-hil check`: judges both sides of each MQTT connection in a capture.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use super::recorder::OutputOptions;
use super::traffic_recorder::TrafficRecorder;
use crate::capture::{self, LiveView, Observation};
use crate::error::{Error, Exit, InputError};
use crate::report::terminal;

pub struct Options {
    pub capture: PathBuf,
    pub ports: Vec<u16>,
    pub packets: bool,
    pub output: OutputOptions,
    /// The command line, for the report.
    pub command: Vec<String>,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let name = options.capture.display().to_string();
    let refuse = |why: &dyn std::fmt::Display| {
        InputError::new(format!("cannot read the capture: {why}")).at(&*name, 0)
    };
    let input: Box<dyn Read> = if name == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(&options.capture).map_err(|error| refuse(&error))?)
    };
    let capture = capture::open(input).map_err(|error| refuse(&error))?;

    let mut recorder =
        TrafficRecorder::new(&options.output, options.command, [name.clone(), name.clone()], None)?;
    let mut view = LiveView::default();
    let viewer = &mut |connection, at, observation: Observation| {
        if options.packets {
            terminal::print(&view.lines(connection, at, observation));
        }
    };
    let notes = capture::check(capture, &options.ports, viewer, &mut |case| recorder.case(case));
    notes.into_iter().for_each(|note| recorder.note(note));
    recorder.finish("The capture holds no MQTT connection.")
}
