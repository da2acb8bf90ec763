//! `mqtt-hil doctor`: finds what would keep a run from working, and says how to cure it.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anstyle::AnsiColor;
use itertools::Itertools;
use probe_rs::probe::list::{Accessibility, Lister};
use rustix::fs::Access;

use crate::device::{Device, OpenOptions, PERMISSION_CURE, usb};
use crate::error::{Error, Exit, RigError};
use crate::rig::{DeviceSpec, Listen, Mode, Rig};
use crate::run::Checkup;

/// List ports and probes or, given a rig or a device, check that each board works
///
/// Checking a board flashes it, resets it and cycles its power, as far as the rig allows, and has it dial the harness.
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
    let mut doctor = Doctor::default();
    let mut rig = args.rig.map(Rig::load).transpose()?.unwrap_or_default();
    rig.devices.extend(args.device.as_deref().map(DeviceSpec::from_address).transpose()?);
    rig.settings.listen = args.listen.or(rig.settings.listen);
    rig.settings.advertise = args.advertise.or(rig.settings.advertise);
    if rig.devices.is_empty() && rig.settings.broker.is_none() {
        doctor.ports();
        doctor.probes();
        anstream::println!("\nTo check a board, add --device KIND:ADDRESS or --rig FILE.");
    } else {
        let progress = Arc::new(|text: &str| anstream::println!("  ...    {}", printable(text)));
        let options = OpenOptions { firmware: args.firmware, lock_wait: Duration::ZERO, progress };
        crate::app::block_on(doctor.rig(&rig, &options))?;
    }
    Ok(if doctor.found_fault { Exit::RigFault } else { Exit::Passed })
}

#[derive(Default)]
struct Doctor {
    found_fault: bool,
}

impl Doctor {
    fn ports(&mut self) {
        heading("USB serial ports");
        let ports = usb::ports();
        if ports.is_empty() {
            note("none; check that the cable carries data and, in a container, that the device is passed in");
        }
        for found in ports {
            let port = found.port.display();
            let name = found.openmv_board().or(found.product.as_deref()).unwrap_or("unnamed");
            let access = rustix::fs::access(&found.port, Access::READ_OK | Access::WRITE_OK);
            let access = access.map_err(|error| {
                RigError::new(format!("cannot use {port} ({name}): {error}")).cure(PERMISSION_CURE)
            });
            self.check(format!("{port}: {name}"), access);
            note(&found.usb);
            if found.openmv_board().is_some() {
                note(format!("try: mqtt-hil doctor --device openmv:{port}"));
            }
        }
    }

    fn probes(&mut self) {
        heading("Debug probes");
        let probes = Lister::new().list_all_with_access();
        if probes.is_empty() {
            note("none");
        }
        for probe in probes {
            let info = &probe.info;
            let access = match probe.accessibility {
                Accessibility::Accessible => Ok(()),
                Accessibility::PermissionDenied => {
                    Err(RigError::new(format!("no permission to use {}", info.identifier))
                        .cure("install the udev rules of probe-rs, then plug the probe in again"))
                }
            };
            self.check(&info.identifier, access);
            let serial = info.serial_number.as_ref().map(|serial| format!(":{serial}")).unwrap_or_default();
            note(format!("selector {:04x}:{:04x}{serial}", info.vendor_id, info.product_id));
        }
    }

    async fn rig(&mut self, rig: &Rig, options: &OpenOptions) -> Result<(), Error> {
        let running = rig.start().await?;
        let checkup = Checkup::new(&running.settings).await?;
        if let Some(broker) = checkup.broker() {
            heading(&broker.name);
            ok(format!("{} accepts MQTT {}", broker.address, broker.mqtt.iter().join(" and ")));
            note(format!("capabilities: {}", broker.capabilities.join(", ")));
        }
        for spec in &running.devices {
            let network = checkup.network(spec).await?;
            // Copies of a process are all alike.
            for slot in spec.slots.iter().dedup_by(|a, b| Arc::ptr_eq(&a.board, &b.board)) {
                heading(&slot.board.label);
                let only_this = DeviceSpec { slots: vec![slot.clone()] };
                let Ok(mut device) =
                    Device::open(&only_this, options).await.inspect_err(|error| self.fault(error))
                else {
                    continue;
                };
                if self.board(&mut device).await.is_none() {
                    device.close().await;
                    continue;
                }
                match Checkup::dial_in(network.clone(), device).await {
                    Ok(address) => ok(format!("it reaches the harness at {address}")),
                    Err(error) => self.fault(&error),
                }
            }
        }
        Ok(())
    }

    /// Stops at the first fault, since each check relies on those before it.
    async fn board(&mut self, device: &mut Device) -> Option<()> {
        let subject = device.subject();
        ok(format!("opened ({})", subject.address));
        if let Some((image, digest)) = subject.details.get("image").zip(subject.firmware_sha256) {
            ok(format!("image {image}, SHA-256 {digest}"));
        }
        if let Some(software) = subject.software {
            ok(format!("the agent answers: {software}, MQTT {}", subject.mqtt.iter().join(" and ")));
            note(format!("capabilities: {}", subject.capabilities.join(", ")));
        }
        let outcome =
            if device.board().mode == Mode::Agent { "brings the agent back" } else { "runs without error" };
        if device.board().can_reset() {
            self.check(format!("a reset {outcome}"), device.reset().await)?;
        }
        if device.can("power") {
            self.check(format!("a power cycle {outcome}"), device.run("power_cycle").await)?;
        } else if !device.board().is_hosted() {
            note("no `power` in the rig: a board that locks up for good ends its part in a run");
        }
        self.check("it is ready for a case", device.prepare().await)
    }

    fn check<T>(&mut self, passed: impl Display, outcome: Result<T, RigError>) -> Option<T> {
        outcome.inspect(|_| ok(passed)).inspect_err(|error| self.fault(error)).ok()
    }

    fn fault(&mut self, error: &RigError) {
        self.found_fault = true;
        let red = AnsiColor::Red.on_default().bold();
        let text = error.to_string().lines().map(printable).join("\n       ");
        anstream::println!("  {red}fault{red:#}  {text}");
    }
}

fn heading(text: &str) {
    let bold = anstyle::Style::new().bold();
    anstream::println!("{bold}{}{bold:#}", printable(text));
}

fn ok(text: impl Display) {
    let green = AnsiColor::Green.on_default();
    anstream::println!("  {green}ok{green:#}     {}", printable(text));
}

fn note(text: impl Display) {
    anstream::println!("         {}", printable(text));
}

/// Names come from USB devices and agents.
fn printable(text: impl Display) -> String {
    text.to_string().replace(char::is_control, " ")
}
