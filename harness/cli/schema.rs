//! `mqtt-hil schema`: JSON Schemas of the files that users write or read.

use crate::app::schema::{self, FileFormat};
use crate::error::{Error, Exit};

/// Print the JSON Schema of a file format, for editors and validators
#[derive(clap::Args)]
pub struct Args {
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// A rig file
    Rig,
    /// A scenario
    Scenario,
    /// A report.json
    Report,
    /// A waiver file
    Waivers,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let format = match args.format {
        Format::Rig => FileFormat::Rig,
        Format::Scenario => FileFormat::Scenario,
        Format::Report => FileFormat::Report,
        Format::Waivers => FileFormat::Waivers,
    };
    anstream::print!("{}", schema::text(format));
    Ok(Exit::Passed)
}
