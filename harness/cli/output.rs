//! The options of every command that records a run.

use std::path::PathBuf;

use crate::analysis::diff::CompareOptions;
use crate::analysis::gate::GateOptions;
use crate::analysis::inspection::TermsOptions;
use crate::app::recorder::OutputOptions;
use crate::model::{KeptEvidence, Mask};
use crate::report::snapshot;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Where report.json and the other outputs go
    #[arg(long, value_name = "DIR", default_value = "mqtt-hil-out")]
    out: PathBuf,
    /// Print a line for each case, and every failure and warning in full
    #[arg(short, long)]
    verbose: bool,
    /// Print only the summary
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    /// Leave passwords and keys readable in the outputs
    #[arg(long)]
    show_secrets: bool,
    /// Which cases keep their timeline in the report, and their packets in capture.pcapng
    #[arg(long, value_name = "CASES", value_enum, default_value_t)]
    evidence: Evidence,
    /// Compare the bytes on the wire with the snapshots in this folder
    #[arg(long, value_name = "DIR")]
    snapshots: Option<PathBuf>,
    /// What to do about snapshots that differ or are missing
    #[arg(long, value_name = "MODE", value_enum, default_value_t, requires = "snapshots")]
    snapshot_mode: SnapshotMode,
    #[command(flatten)]
    terms: TermsArgs,
    #[command(flatten)]
    gate: GateArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Contract")]
struct TermsArgs {
    /// Judge every message of a client against this AsyncAPI document; `learn` prints one
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// Flag what this service would refuse: aws-iot, azure-iot-hub, or a file of limits
    #[arg(long, value_name = "SERVICE", value_delimiter = ',')]
    profile: Vec<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Evidence {
    /// Every case
    #[default]
    All,
    /// Those that did not pass; the run still serves as a baseline
    Failures,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum SnapshotMode {
    /// Fail, and leave a .snap.new file to review
    #[default]
    Review,
    /// As review, but pass over scenarios that have no snapshot
    Existing,
    /// Rewrite the snapshot; refused when CI is set
    Accept,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Release gate")]
pub struct GateArgs {
    /// Known failures that do not count
    #[arg(long, value_name = "FILE")]
    waivers: Option<PathBuf>,
    /// Fail unless the device reports this version, or its image has this SHA-256
    #[arg(long, value_name = "VERSION")]
    require_firmware: Option<String>,
    /// Fail unless this statement passes: MQTT-4.4.0-1, or MQTT-4.4.0-1@3.1.1 for one version
    #[arg(long, value_name = "STATEMENT", value_delimiter = ',')]
    require: Vec<String>,
    /// Fail only for what got worse since the run in this folder
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// In junit.xml, show failures that the baseline has too as skipped
    #[arg(long)]
    junit_skip_known: bool,
    #[command(flatten)]
    compare: CompareArgs,
}

#[derive(clap::Args)]
pub struct CompareArgs {
    /// Further changes that count as worse, with commas between
    #[arg(long, value_name = "CHANGES", value_enum, value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    /// The same as --fail-on bytes
    #[arg(long)]
    fail_on_bytes: bool,
    /// Leave payloads that vary out of comparisons: 'cam/+/picture', or 'cam/status=uptime,wifi.rssi' for JSON fields
    #[arg(long = "mask", value_name = "FILTER[=FIELDS]", value_parser = parse_mask)]
    masks: Vec<Mask>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    /// A topic, subscription, will or JSON field is gone, a type has changed, a QoS is lower, or retain is lost
    Breaking,
    /// A warning that the earlier run did not have, or wakes that take much longer
    Warnings,
    /// Any field that is sent differently
    Bytes,
}

impl From<OutputArgs> for OutputOptions {
    fn from(args: OutputArgs) -> Self {
        Self {
            out: args.out,
            verbose: args.verbose,
            quiet: args.quiet,
            silent: false,
            show_secrets: args.show_secrets,
            evidence: match args.evidence {
                Evidence::All => KeptEvidence::All,
                Evidence::Failures => KeptEvidence::Failures,
            },
            snapshots: args.snapshots,
            snapshot_mode: args.snapshot_mode.into(),
            gate: args.gate.into(),
            terms: TermsOptions { contract: args.terms.contract, profiles: args.terms.profile },
        }
    }
}

impl From<SnapshotMode> for snapshot::SnapshotMode {
    fn from(mode: SnapshotMode) -> Self {
        match mode {
            SnapshotMode::Review => Self::Review,
            SnapshotMode::Existing => Self::Existing,
            SnapshotMode::Accept => Self::Accept,
        }
    }
}

impl From<GateArgs> for GateOptions {
    fn from(args: GateArgs) -> Self {
        Self {
            waivers: args.waivers,
            require_firmware: args.require_firmware,
            require: args.require,
            baseline: args.baseline,
            compare: args.compare.into(),
            junit_skip_known: args.junit_skip_known,
        }
    }
}

impl From<CompareArgs> for CompareOptions {
    fn from(args: CompareArgs) -> Self {
        Self {
            fail_on_breaking: args.fail_on.contains(&FailOn::Breaking),
            fail_on_warnings: args.fail_on.contains(&FailOn::Warnings),
            fail_on_bytes: args.fail_on_bytes || args.fail_on.contains(&FailOn::Bytes),
            masks: args.masks,
        }
    }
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
