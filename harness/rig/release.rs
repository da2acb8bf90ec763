//! A device's `release` section: how the shipped application is started, recognised and prodded.

use std::net::IpAddr;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::types::{Argv, Listen};
use crate::link::credentials::ServerTls;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// The port that the firmware dials. Default: 1883, or 8883 with `tls`.
    pub port: Option<u16>,
    /// The client id of this board's connections; `*` and `?` are wildcards.
    pub client_id: Option<String>,
    /// The address that this board's connections come from.
    pub peer: Option<IpAddr>,
    /// How the application is started for each case. Default: the first of reset, power and wait that the rig allows.
    pub start: Option<Boot>,
    /// A regular expression that finds the firmware's version, as its first group, in a console line or a payload.
    pub version: Option<super::Pattern>,
    /// What makes the application publish.
    pub stimulus: Option<Stimulus>,
    /// The harness answers with TLS.
    pub tls: Option<ServerTls>,
    /// The harness answers DNS queries for the broker's name.
    pub dns: Option<Dns>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Boot {
    /// Flash the image again.
    Flash,
    /// Reset the board.
    Reset,
    /// Cycle its power.
    Power,
    /// Run this command.
    Run(Argv),
    /// Do nothing: the application connects by itself.
    Wait,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Stimulus {
    /// Write this line to the console.
    Console(String),
    /// Run this one of the device's `commands`.
    Command(String),
    /// Publish this message to the device.
    Publish {
        topic: String,
        #[serde(default)]
        payload: String,
    },
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dns {
    /// Where to answer. The port defaults to 53.
    pub listen: Listen,
    /// The names that resolve to the harness; `*` and `?` are wildcards. Time servers' names need not be listed.
    pub names: Vec<String>,
    /// Further names, each with the address that it resolves to.
    #[serde(default)]
    pub hosts: IndexMap<String, IpAddr>,
    /// Whether the harness answers for time servers, and tells the time by SNTP. Default: if it can.
    pub ntp: Option<bool>,
    /// The port for that. Default: 123.
    pub ntp_port: Option<u16>,
}

impl Release {
    pub fn port(&self) -> u16 {
        self.port.unwrap_or(if self.tls.is_some() { 8883 } else { 1883 })
    }
}
