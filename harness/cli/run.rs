//! `mqtt-hil run`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{CommandFactory, value_parser};

use super::output::OutputArgs;
use super::selection::Selection;
use crate::app;
use crate::app::request::{self, Invocation};
use crate::error::{Error, Exit};
use crate::rig::Listen;
use crate::scenario;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    subjects: Subjects,
    #[command(flatten)]
    pacing: Pacing,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Subjects (default: the reference broker and the virtual camera)")]
pub struct Subjects {
    /// Judge this broker (mqtt://, mqtts://, ws://, wss://); with a device, it is the broker behind the device
    #[arg(long, value_name = "URL")]
    broker: Option<String>,
    /// Judge this device: openmv (the one that is attached), openmv:PORT, micropython:PORT, serial:PORT, process:COMMAND or virtual:camera
    #[arg(long, value_name = "KIND:ADDRESS", conflicts_with = "rig")]
    device: Option<String>,
    /// Judge the subjects that this file describes
    #[arg(long, value_name = "FILE")]
    rig: Option<PathBuf>,
    /// Use this image in place of the rig's
    #[arg(long, value_name = "FILE", requires = "rig")]
    firmware: Option<PathBuf>,
    /// Accept the device here [default: loopback for a stand-in, else this machine's address on the board's network]
    #[arg(long, value_name = "ADDR[:PORT]")]
    listen: Option<Listen>,
    /// Tell the device to dial this host [default: the address listened on]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,
    /// The broker's WebSocket listener, for chapter 6, if --broker is not one
    #[arg(long, value_name = "URL")]
    websocket: Option<String>,
    /// Verify the broker against this CA (PEM) [default: the system's CAs]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Show the broker this client certificate (PEM)
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The client certificate's key (PEM)
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Log in to the broker as this user
    #[arg(long, value_name = "NAME", env = "MQTT_HIL_USER")]
    user: Option<String>,
    /// That user's password; the variable keeps it out of the process list
    #[arg(long, value_name = "TEXT", env = "MQTT_HIL_PASSWORD", hide_env_values = true)]
    password: Option<String>,
    /// Also run the cases that use fixed topics or a bare `#`, on a broker that the harness did not start
    #[arg(long)]
    disturbing: bool,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What the subject takes (default: the rig's, or what can be learned)")]
struct Limits {
    /// Use this keep-alive wherever a scenario names none
    #[arg(long, value_name = "SECONDS")]
    keepalive: Option<u16>,
    /// Put every topic under these levels, such as tenant/, and skip the cases that need others
    #[arg(long, value_name = "LEVELS")]
    topic_prefix: Option<String>,
    /// Skip the cases that need these capabilities, such as qos2,retain,wildcards
    #[arg(long, value_name = "CAPABILITY", value_delimiter = ',')]
    lacks: Vec<String>,
    /// Skip the cases that need a larger packet
    #[arg(long, value_name = "BYTES")]
    max_packet: Option<u32>,
    /// Skip the cases that need a larger payload
    #[arg(long, value_name = "BYTES")]
    max_payload: Option<u32>,
    /// Skip the cases that need a longer topic
    #[arg(long, value_name = "BYTES")]
    max_topic: Option<u32>,
    /// Skip the cases that need a topic of more levels
    #[arg(long, value_name = "N")]
    max_levels: Option<u32>,
    /// Skip the cases that need a longer client id
    #[arg(long, value_name = "BYTES")]
    max_client_id: Option<u32>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Pacing {
    /// Run at most this many cases at once
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Run each case this many times; one whose verdict changes is flaky
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// Run a case again after a rig error, up to this many times
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,
    /// Begin no further case once one has failed
    #[arg(long)]
    fail_fast: bool,
    /// End the whole run after this long, such as 30m
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    /// Multiply every wait and grace, for a slow link or host [default: the rig's, or 1]
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    time_scale: Option<f64>,
    /// Wait this long for a board that another run holds [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    lock_wait: Option<Duration>,
}

impl From<Args> for request::Request {
    fn from(args: Args) -> Self {
        Self {
            selection: args.selection.into(),
            subjects: args.subjects.into(),
            pacing: args.pacing.into(),
            output: args.output.into(),
        }
    }
}

impl From<Subjects> for request::Subjects {
    fn from(args: Subjects) -> Self {
        Self {
            broker: args.broker,
            device: args.device,
            rig: args.rig,
            firmware: args.firmware,
            listen: args.listen,
            advertise: args.advertise,
            websocket: args.websocket,
            ca: args.ca,
            cert: args.cert,
            key: args.key,
            user: args.user,
            password: args.password,
            disturbing: args.disturbing,
            limits: args.limits.into(),
        }
    }
}

impl From<Limits> for scenario::Limits {
    fn from(args: Limits) -> Self {
        Self {
            keepalive: args.keepalive,
            topic_prefix: args.topic_prefix,
            max_packet: args.max_packet,
            max_payload: args.max_payload,
            max_topic: args.max_topic,
            max_levels: args.max_levels,
            max_client_id: args.max_client_id,
            lacks: args.lacks.iter().map(|name| name.trim().to_owned()).collect(),
            keepalives: None,
        }
    }
}

impl From<Pacing> for request::Pacing {
    fn from(args: Pacing) -> Self {
        Self {
            jobs: args.jobs,
            repeat: args.repeat,
            retries: args.retries,
            fail_fast: args.fail_fast,
            time_limit: args.time_limit,
            time_scale: args.time_scale,
            lock_wait: args.lock_wait,
        }
    }
}

pub(super) fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|factor| (0.01..=1000.0).contains(factor))
        .ok_or("a number from 0.01 to 1000 is needed")
}

/// The options that repeating one case still needs. The others select cases, or place or judge outputs.
#[rustfmt::skip]
const KEPT: &[&str] = &[
    "with_suite", "contract", "profile",
    "broker", "device", "rig", "firmware", "listen", "advertise", "websocket", "ca", "cert", "key", "user", "password",
    "disturbing", "time_scale", "lock_wait", "keepalive", "topic_prefix", "lacks", "max_packet", "max_payload",
    "max_topic", "max_levels", "max_client_id",
];

pub fn main(args: Args) -> Result<Exit, Error> {
    let arguments = super::arguments();
    app::run::until_interrupted(
        &args.into(),
        &Invocation { for_one_case: for_one_case(&arguments), arguments },
    )
}

pub(super) fn for_one_case(arguments: &[String]) -> Vec<String> {
    let mut words = vec!["run".to_owned()];
    let command = super::Cli::command();
    let matches = command.clone().no_binary_name(true).try_get_matches_from(arguments);
    let used = matches.as_ref().ok().and_then(|all| all.subcommand());
    let Some((run, given)) = used.and_then(|(name, given)| Some((command.find_subcommand(name)?, given)))
    else {
        return words;
    };
    for option in run
        .get_arguments()
        .filter(|option| option.is_positional() || KEPT.contains(&option.get_id().as_str()))
    {
        let id = option.get_id().as_str();
        if given.value_source(id) == Some(clap::parser::ValueSource::CommandLine) {
            for value in given.get_raw(id).into_iter().flatten() {
                words.extend(option.get_long().map(|long| format!("--{long}")));
                words
                    .extend(option.get_action().takes_values().then(|| value.to_string_lossy().into_owned()));
            }
        }
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_command_for_one_case_keeps_the_subject_and_drops_the_selection() {
        let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let given =
            words("run mine --tag=smoke --out o --rig=r.yaml --shard 1/2 -v --disturbing --lacks a,b");
        assert_eq!(
            super::for_one_case(&given),
            words("run mine --rig r.yaml --disturbing --lacks a --lacks b")
        );
    }
}
