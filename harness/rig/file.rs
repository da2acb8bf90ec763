//! The top level of a rig file.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::board::Board;
use super::service::Startup;
use super::types::{Listen, Secret, Span};
use crate::scenario::Limits;

/// The subjects that mqtt-hil judges, and how to reach them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "mqtt-hil rig")]
pub struct Settings {
    /// The version of this file's format.
    #[schemars(range(min = 1, max = 1))]
    pub format: u32,
    /// Commands that run before anything else, and are stopped at the end.
    #[serde(default)]
    pub start: Vec<Startup>,
    /// The broker to judge or, beside devices, the broker behind them.
    pub broker: Option<BrokerSpec>,
    /// The devices to judge. Each gets its own report.
    // Each entry is decoded once for each of its boards, into `Rig::devices`.
    #[serde(default, rename = "devices")]
    pub(super) _devices: Vec<Board>,
    /// Where the harness accepts devices.
    pub listen: Option<Listen>,
    /// The host that devices are told to dial.
    pub advertise: Option<String>,
    /// Allowances for slow boards and links.
    #[serde(default)]
    pub timing: Timing,
    /// Variables for scenarios.
    #[serde(default)]
    pub values: IndexMap<String, String>,
    /// What a run must show in order to pass.
    #[serde(default)]
    pub require: Require,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Broker")]
pub struct BrokerSpec {
    /// mqtt://, mqtts://, ws:// or wss://.
    pub url: String,
    /// Its WebSocket listener (ws:// or wss://), for chapter 6, if `url` is not one.
    pub websocket: Option<String>,
    /// The subject's name in reports. Default: `broker`.
    pub name: Option<String>,
    /// The CA (PEM) that its certificate is verified against.
    pub ca: Option<PathBuf>,
    /// A client certificate (PEM), with `key`.
    pub cert: Option<PathBuf>,
    /// That certificate's private key (PEM).
    pub key: Option<PathBuf>,
    /// The login's user name.
    pub user: Option<String>,
    /// The login's password.
    pub password: Option<Secret>,
    /// Optional features that the broker has, and that cannot be asked for over MQTT.
    #[serde(default)]
    pub capabilities: Vec<String>,
    /// Optional features that it lacks. Cases that need them are skipped.
    #[serde(default)]
    pub lacks: Vec<String>,
    /// The keep-alive, topics and sizes that it takes. Those left out are learned.
    #[serde(default)]
    pub limits: Limits,
    /// Variables for the broker's scenarios.
    #[serde(default)]
    pub values: IndexMap<String, String>,
    /// The command that is the broker. The harness then owns it, and runs the disturbing cases too.
    pub start: Option<Startup>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// Multiplies every wait for an answer. Default: 1.
    #[schemars(range(min = 0.1, max = 100))]
    pub scale: Option<f64>,
    /// How late a protocol timer may fire and still pass.
    pub grace: Option<Span>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Require {
    /// The firmware version that each device must report; `*` and `?` are wildcards.
    pub firmware: Option<String>,
    /// Statements that must pass, such as MQTT-3.1.2-8.
    #[serde(default)]
    pub statements: Vec<String>,
}
