//! `mqtt-hil camera`: the virtual camera as a process, with its console on standard input and output.

use std::io::{self, Read, Write};

use crate::device::camera_host::{self, Config, Release, Version};
use crate::error::{Error, Exit, InputError};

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
    let Args { dial, keepalive, client_id, prefix, mqtt, firmware_version: firmware } = args;
    let host = dial.as_ref().map_or("", |(host, _)| host);
    if [host, &client_id, &prefix, &firmware].iter().any(|text| text.len() > 128) {
        return Err(InputError::new("the camera holds names of at most 128 bytes").into());
    }
    if prefix.contains(['+', '#']) {
        return Err(InputError::new("--prefix is part of a topic name, so it cannot hold `+` or `#`").into());
    }
    let version = if mqtt == "5" { Version::V5 } else { Version::V311 };
    let release = dial.map(|(host, port)| Release { host, port, client_id, prefix, keepalive, version });
    let config = Config { firmware, release };
    // A camera does not mind that nobody reads its console.
    let camera = camera_host::spawn(&config, |line| _ = io::stdout().write_all(line))?;

    let mut buffer = [0; 4096];
    while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
        camera.write(&buffer[..count]);
    }
    // The agent ends with its console. The application needs none, and runs until it is killed.
    while config.release.is_some() {
        std::thread::park();
    }
    Ok(Exit::Passed)
}
