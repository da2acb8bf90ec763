//! The options of every command that records a run.

use std::path::PathBuf;

use super::terminal::Verbosity;
use crate::model::Mask;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Where report.json and the other outputs go
    #[arg(long, value_name = "DIR", default_value = "mqtt-hil-out")]
    pub out: PathBuf,
    /// Print a line for each case, and every failure and warning in full
    #[arg(short, long)]
    pub verbose: bool,
    /// Print only the summary
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Prints nothing at all, for a program that reads the report itself.
    #[arg(skip)]
    pub silent: bool,
    /// Leave passwords and keys readable in the outputs
    #[arg(long)]
    pub show_secrets: bool,
    /// Compare the bytes on the wire with the snapshots in this folder
    #[arg(long, value_name = "DIR")]
    pub snapshots: Option<PathBuf>,
    /// What to do about snapshots that differ or are missing
    #[arg(long, value_name = "MODE", value_enum, default_value_t, requires = "snapshots")]
    pub snapshot_mode: SnapshotMode,
    #[command(flatten)]
    pub gate: GateArgs,
}

impl OutputArgs {
    /// As if only `--out` had been given.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            verbose: false,
            quiet: false,
            silent: false,
            show_secrets: false,
            snapshots: None,
            snapshot_mode: SnapshotMode::default(),
            gate: GateArgs::default(),
        }
    }

    pub(super) fn verbosity(&self) -> Verbosity {
        match (self.silent, self.quiet) {
            (true, _) => Verbosity::Silent,
            (_, true) => Verbosity::Quiet,
            _ => Verbosity::of(self.verbose),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum SnapshotMode {
    /// Fail, and leave a .snap.new file to review
    #[default]
    Review,
    /// As review, but pass over scenarios that have no snapshot
    Existing,
    /// Rewrite the snapshot; refused when CI is set
    Accept,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Release gate")]
pub struct GateArgs {
    /// Known failures that do not count
    #[arg(long, value_name = "FILE")]
    pub waivers: Option<PathBuf>,
    /// Fail unless the device reports this version, or its image has this SHA-256
    #[arg(long, value_name = "VERSION")]
    pub require_firmware: Option<String>,
    /// Fail unless this statement passes: MQTT-4.4.0-1, or MQTT-4.4.0-1@3.1.1 for one version
    #[arg(long, value_name = "STATEMENT", value_delimiter = ',')]
    pub require: Vec<String>,
    /// Fail only for what got worse since the run in this folder
    #[arg(long, value_name = "DIR")]
    pub baseline: Option<PathBuf>,
    #[command(flatten)]
    pub compare: CompareArgs,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct CompareArgs {
    /// Count bytes that differ from the earlier run's as worse
    #[arg(long)]
    pub fail_on_bytes: bool,
    /// Leave payloads that vary out of comparisons: 'cam/+/picture', or 'cam/status=uptime,wifi.rssi' for JSON fields
    #[arg(long = "mask", value_name = "FILTER[=FIELDS]", value_parser = parse_mask)]
    pub masks: Vec<Mask>,
}

fn parse_mask(text: &str) -> Result<Mask, String> {
    let (topic, json) = match text.rsplit_once('=') {
        Some((topic, fields)) => (topic, fields.split(',').map(|field| field.trim().to_owned()).collect()),
        None => (text, Vec::new()),
    };
    if topic.is_empty() || json.iter().any(String::is_empty) {
        return Err("write a topic filter, then optionally `=` and JSON fields with commas between".into());
    }
    Ok(Mask { topic: topic.to_owned(), json })
}
