//! What a user asks of a run.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;

use crate::report::OutputArgs;
use crate::rig::Listen;
use crate::run::Selection;

#[derive(Clone, Debug, clap::Args)]
pub struct Request {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub subjects: Subjects,
    #[command(flatten)]
    pub pacing: Pacing,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Subjects (default: the reference broker and the virtual camera)")]
pub struct Subjects {
    /// Judge this broker (mqtt://, mqtts://, ws://, wss://); with a device, it is the broker behind the device
    #[arg(long, value_name = "URL")]
    pub broker: Option<String>,
    /// Judge this device: openmv:PORT, micropython:PORT, serial:PORT, process:COMMAND or virtual:camera
    #[arg(long, value_name = "KIND:ADDRESS", conflicts_with = "rig")]
    pub device: Option<String>,
    /// Judge the subjects that this file describes
    #[arg(long, value_name = "FILE")]
    pub rig: Option<PathBuf>,
    /// Use this image in place of the rig's
    #[arg(long, value_name = "FILE", requires = "rig")]
    pub firmware: Option<PathBuf>,
    /// Accept the device here [default: loopback for a stand-in, else this machine's address on the board's network]
    #[arg(long, value_name = "ADDR[:PORT]")]
    pub listen: Option<Listen>,
    /// Tell the device to dial this host [default: the address listened on]
    #[arg(long, value_name = "HOST")]
    pub advertise: Option<String>,
    /// The broker's WebSocket listener, for chapter 6, if --broker is not one
    #[arg(long, value_name = "URL")]
    pub websocket: Option<String>,
    /// Verify the broker against this CA (PEM) [default: the system's CAs]
    #[arg(long, value_name = "FILE")]
    pub ca: Option<PathBuf>,
    /// Show the broker this client certificate (PEM)
    #[arg(long, value_name = "FILE", requires = "key")]
    pub cert: Option<PathBuf>,
    /// The client certificate's key (PEM)
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub key: Option<PathBuf>,
    /// Log in to the broker as this user
    #[arg(long, value_name = "NAME", env = "MQTT_HIL_USER")]
    pub user: Option<String>,
    /// That user's password; the variable keeps it out of the process list
    #[arg(long, value_name = "TEXT", env = "MQTT_HIL_PASSWORD", hide_env_values = true)]
    pub password: Option<String>,
    /// Also run the cases that use fixed topics or a bare `#`, on a broker that the harness did not start
    #[arg(long)]
    pub disturbing: bool,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Pacing {
    /// Run at most this many cases at once
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
    /// Run each case this many times; one whose verdict changes is flaky
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
    /// Run a case again after a rig error, up to this many times
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub retries: u32,
    /// Begin no further case once one has failed
    #[arg(long)]
    pub fail_fast: bool,
    /// End the whole run after this long, such as 30m
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub time_limit: Option<Duration>,
    /// Multiply every wait and grace, for a slow link or host [default: the rig's, or 1]
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    pub time_scale: Option<f64>,
    /// Wait this long for a board that another run holds [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub lock_wait: Option<Duration>,
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|factor| (0.01..=1000.0).contains(factor))
        .ok_or("a number from 0.01 to 1000 is needed")
}

/// The command line as reports record it.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub arguments: Vec<String>,
    /// Without the options that select cases or place outputs.
    pub for_one_case: Vec<String>,
}

impl Request {
    pub fn new(output: OutputArgs) -> Self {
        Self {
            selection: Selection::default(),
            subjects: Subjects::default(),
            pacing: Pacing::default(),
            output,
        }
    }
}
