//! `mqtt-hil doctor`: finds what would keep a run from working, and says how to cure it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anstyle::AnsiColor;
use itertools::Itertools;

use crate::analysis::redact::without_tokens;
use crate::app::doctor::{self, Remark};
use crate::device::OpenOptions;
use crate::error::{Error, Exit, RigError};
use crate::model::text::printable;
use crate::rig::{Listen, Rig};

/// List ports and probes or, given a rig or a device, check that each board works
///
/// Checking a board flashes it, resets it and cycles its power, as far as the rig allows, and has it dial the harness.
/// With an agent it also tries the longest command, the heap, a session, polling and TLS.
#[derive(clap::Args)]
pub struct Args {
    /// Check the subjects of this rig file
    #[arg(long, value_name = "FILE")]
    rig: Option<PathBuf>,
    /// Check this device, such as openmv:/dev/ttyACM0
    #[arg(long, value_name = "KIND:ADDRESS", conflicts_with = "rig")]
    device: Option<String>,
    /// Flash this image in place of the rig's
    #[arg(long, value_name = "FILE")]
    firmware: Option<PathBuf>,
    /// Accept the device here, as `run` would
    #[arg(long, value_name = "ADDR[:PORT]")]
    listen: Option<Listen>,
    /// Tell the device to dial this host
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,
}

pub fn main(args: Args) -> Result<Exit, Error> {
    let mut rig = args.rig.map(Rig::load).transpose()?.unwrap_or_default();
    rig.devices.extend(args.device.as_deref().map(crate::device::usb::device_named).transpose()?);
    rig.settings.listen = args.listen.or(rig.settings.listen);
    rig.settings.advertise = args.advertise.or(rig.settings.advertise);
    if rig.devices.is_empty() && rig.settings.broker.is_none() {
        let exit = doctor::survey(&mut show);
        anstream::println!("\nTo check a board, add --device KIND:ADDRESS or --rig FILE.");
        return Ok(exit);
    }
    let progress = Arc::new(|text: &str| anstream::println!("  ...    {}", printable(text)));
    let options = OpenOptions { firmware: args.firmware, lock_wait: Duration::ZERO, progress };
    crate::app::block_on(doctor::examine(&rig, &options, &mut show))
}

fn show(remark: Remark) {
    let lines = |error: RigError| error.to_string().lines().map(printable).join("\n       ");
    let (word, style, text) = match remark {
        Remark::Heading(text) => {
            let bold = anstyle::Style::new().bold();
            return anstream::println!("{bold}{}{bold:#}", printable(&without_tokens(&text)));
        }
        Remark::Note(text) => ("", anstyle::Style::new(), printable(&text).into_owned()),
        Remark::Ok(text) => ("ok", AnsiColor::Green.on_default(), printable(&text).into_owned()),
        Remark::Limit(error) => ("limit", AnsiColor::Yellow.on_default().bold(), lines(error)),
        Remark::Fault(error) => ("fault", AnsiColor::Red.on_default().bold(), lines(error)),
    };
    anstream::println!("  {style}{word:5}{style:#}  {}", without_tokens(&text));
}
