//! `mqtt-hil schema`: JSON Schemas of the files that users write or read.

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

impl Format {
    pub fn schema(self) -> String {
        let schema = match self {
            Self::Rig => crate::rig::schema().to_value(),
            Self::Scenario => crate::scenario::schema(),
            Self::Report => schemars::schema_for!(crate::model::Report).to_value(),
            Self::Waivers => schemars::schema_for!(Vec<crate::model::Waiver>).to_value(),
        };
        format!("{schema:#}\n")
    }
}

pub fn main(args: Args) -> Result<Exit, Error> {
    anstream::print!("{}", args.format.schema());
    Ok(Exit::Passed)
}
