//! `mqtt-hil camera`: the virtual camera as a process, with its console on standard input and output.

use std::io::{self, Read, Write};

use crate::device::camera_host::{self, Config, Release, Version};
use crate::error::{Error, Exit, InputError};

pub struct Options {
    pub dial: Option<(String, u16)>,
    pub keepalive: u16,
    pub client_id: String,
    pub prefix: String,
    pub version: Version,
    pub firmware_version: String,
}

pub fn execute(options: Options) -> Result<Exit, Error> {
    let Options { dial, keepalive, client_id, prefix, version, firmware_version: firmware } = options;
    let host = dial.as_ref().map_or("", |(host, _)| host);
    if [host, &client_id, &prefix, &firmware].iter().any(|text| text.len() > 128) {
        return Err(InputError::new("the camera holds names of at most 128 bytes").into());
    }
    if prefix.contains(['+', '#']) {
        return Err(InputError::new("--prefix is part of a topic name, so it cannot hold `+` or `#`").into());
    }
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
