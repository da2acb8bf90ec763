//! `mqtt-hil check`: judges both sides of each MQTT connection in a capture.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use super::observed::Observed;
use crate::capture::{self, LiveView, Sighting};
use crate::error::{Error, Exit, InputError};
use crate::report::{OutputArgs, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A pcap or pcapng file; `-` is standard input
    capture: PathBuf,
    /// Take all traffic to this port for MQTT. A connection that opens with CONNECT is found on any port
    #[arg(long = "port", value_name = "PORT", default_value = "1883", value_delimiter = ',')]
    ports: Vec<u16>,
    /// Print each packet
    #[arg(long)]
    packets: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let name = args.capture.display().to_string();
    let refuse = |why: &dyn std::fmt::Display| {
        InputError::new(format!("cannot read the capture: {why}")).at(&*name, 0)
    };
    let input: Box<dyn Read> = if name == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(&args.capture).map_err(|error| refuse(&error))?)
    };
    let capture = capture::open(input).map_err(|error| refuse(&error))?;

    let mut observed = Observed::new(&args.output, [name.clone(), name.clone()], None)?;
    let mut view = LiveView::default();
    let viewer = &mut |connection, at, sighting: Sighting| {
        if args.packets {
            terminal::print(&view.lines(connection, at, sighting));
        }
    };
    let notes = capture::check(capture, &args.ports, viewer, &mut |case| observed.case(case));
    notes.into_iter().for_each(|note| observed.note(note));
    observed.finish("The capture holds no MQTT connection.")
}
