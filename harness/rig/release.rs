//! A device's `release` section: how the shipped application is started, recognised and prodded.

use std::net::IpAddr;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::types::{Argv, Listen};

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

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerTls {
    /// The host name that the firmware expects in the certificate.
    pub server_name: Option<String>,
    /// Make a CA for this run and write its certificate to this file, for the firmware to trust.
    pub generate: Option<PathBuf>,
    /// The server's certificate chain (PEM), with `key`.
    pub cert: Option<PathBuf>,
    /// The server's private key (PEM).
    pub key: Option<PathBuf>,
    /// The certificate (PEM) of the CA that the firmware trusts.
    pub ca: Option<PathBuf>,
    /// That CA's private key (PEM). With it the harness issues its own certificates, expired and misnamed ones too.
    pub ca_key: Option<PathBuf>,
    /// Ask for a client certificate, and verify it against this CA (PEM).
    pub client_ca: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dns {
    /// Where to answer. The port defaults to 53.
    pub listen: Listen,
    /// The names that resolve to the harness.
    pub names: Vec<String>,
}

impl Release {
    pub fn port(&self) -> u16 {
        self.port.unwrap_or(if self.tls.is_some() { 8883 } else { 1883 })
    }
}
