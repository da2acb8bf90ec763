//! The arguments of `mqtt-hil camera`.

use crate::app::camera::{self, Options};
use crate::device::camera_host::{Config, Release, Version};
use crate::error::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// Run the camera's application against this broker, with the agent off
    #[arg(long, value_name = "HOST:PORT", value_parser = address)]
    dial: Option<(String, u16)>,
    /// The application's keep-alive
    #[arg(long, value_name = "SECONDS", requires = "dial", default_value_t = Release::default().keepalive)]
    keepalive: u16,
    /// The application's client identifier
    #[arg(long, value_name = "ID", requires = "dial", default_value_t = Release::default().client_id)]
    client_id: String,
    /// The first levels of the application's topics
    #[arg(long, value_name = "TOPIC", requires = "dial", default_value_t = Release::default().prefix)]
    prefix: String,
    /// The version of MQTT that the application speaks
    #[arg(long, value_name = "VERSION", requires = "dial", value_parser = ["3.1.1", "5"], default_value = "3.1.1")]
    mqtt: String,
    /// The firmware version that the camera reports
    #[arg(long, value_name = "TEXT", value_parser = version, default_value_t = Config::default().firmware)]
    firmware_version: String,
}

fn address(text: &str) -> Result<(String, u16), &'static str> {
    let (host, port) = text.rsplit_once(':').ok_or("expected HOST:PORT")?;
    Ok((
        host.trim_matches(['[', ']']).into(),
        port.parse().map_err(|_| "the port is not a number up to 65535")?,
    ))
}

/// It goes into the status as a JSON string.
fn version(text: &str) -> Result<String, &'static str> {
    let is_plain = !text.contains(|c: char| c.is_control() || c == '"' || c == '\\');
    is_plain.then(|| text.into()).ok_or("quotes, backslashes and control characters are not allowed")
}

pub fn main(args: Args) -> Result<Exit, Error> {
    camera::execute(Options {
        dial: args.dial,
        keepalive: args.keepalive,
        client_id: args.client_id,
        prefix: args.prefix,
        version: if args.mqtt == "5" { Version::V5 } else { Version::V311 },
        firmware_version: args.firmware_version,
    })
}
