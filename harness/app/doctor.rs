//! Finds what would keep a run from working, and says how to cure it.

use std::fmt::Display;
use std::sync::Arc;

use itertools::Itertools;
use probe_rs::probe::list::{Accessibility, Lister};

use crate::device::{Device, OpenOptions, PERMISSION_CURE, usb};
use crate::error::{Error, Exit, RigError};
use crate::rig::{DeviceSpec, Mode, Rig};
use crate::run::{Checkup, Trial};

/// One thing that the doctor has to say. Its text may come from a USB device or an agent.
pub enum Remark {
    Heading(String),
    Ok(String),
    Note(String),
    /// A run can be made, but it will skip or fail cases for this.
    Limit(RigError),
    Fault(RigError),
}

/// Lists this host's serial ports and debug probes.
pub fn survey(tell: &mut dyn FnMut(Remark)) -> Exit {
    let mut doctor = Doctor { tell, found_fault: false };
    doctor.ports();
    doctor.probes();
    doctor.exit()
}

/// Tries each subject of the rig, and each control of each board.
pub async fn examine(rig: &Rig, options: &OpenOptions, tell: &mut dyn FnMut(Remark)) -> Result<Exit, Error> {
    let mut doctor = Doctor { tell, found_fault: false };
    doctor.rig(rig, options).await?;
    Ok(doctor.exit())
}

struct Doctor<'a> {
    tell: &'a mut dyn FnMut(Remark),
    found_fault: bool,
}

impl Doctor<'_> {
    fn ports(&mut self) {
        self.heading("USB serial ports");
        let ports = usb::ports();
        if ports.is_empty() {
            self.note(
                "none; check that the cable carries data and, in a container, that the device is passed in",
            );
        }
        for found in ports {
            let port = found.port.display();
            let name = found.openmv_board().or(found.product.as_deref()).unwrap_or("unnamed");
            let access = crate::os::may_use(&found.port);
            let access = access.map_err(|error| {
                RigError::new(format!("cannot use {port} ({name}): {error}")).cure(PERMISSION_CURE)
            });
            self.check(format!("{port}: {name}"), access);
            self.note(&found.usb);
            if found.openmv_board().is_some() {
                self.note(format!("try: mqtt-hil doctor --device openmv:{port}"));
            }
        }
    }

    fn probes(&mut self) {
        self.heading("Debug probes");
        let probes = Lister::new().list_all_with_access();
        if probes.is_empty() {
            self.note("none");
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
            self.note(format!("selector {:04x}:{:04x}{serial}", info.vendor_id, info.product_id));
        }
    }

    async fn rig(&mut self, rig: &Rig, options: &OpenOptions) -> Result<(), Error> {
        let running = rig.start().await?;
        let checkup = Checkup::new(&running.settings).await?;
        if let Some(broker) = checkup.broker() {
            self.heading(&broker.name);
            self.ok(format!("{} accepts MQTT {}", broker.address, broker.mqtt.iter().join(" and ")));
            self.note(format!("capabilities: {}", broker.capabilities.join(", ")));
        }
        for spec in &running.devices {
            let network = checkup.network(spec).await?;
            // Copies of a process are all alike.
            for slot in spec.slots.iter().dedup_by(|a, b| Arc::ptr_eq(&a.board, &b.board)) {
                self.heading(&slot.board.label);
                let only_this = DeviceSpec { slots: vec![slot.clone()], limits: spec.limits.clone() };
                let Ok(mut device) =
                    Device::open(&only_this, options).await.inspect_err(|error| self.fault(error))
                else {
                    continue;
                };
                if self.board(&mut device).await.is_none() {
                    device.close().await;
                    continue;
                }
                let tell = |trial| match trial {
                    Trial::Works(text) => self.ok(text),
                    Trial::Limited(error) => (self.tell)(Remark::Limit(error)),
                    Trial::Fault(error) => self.fault(&error),
                };
                Checkup::try_out(network.clone(), device, tell).await;
            }
        }
        Ok(())
    }

    /// Stops at the first fault, since each check relies on those before it.
    async fn board(&mut self, device: &mut Device) -> Option<()> {
        let subject = device.subject();
        self.ok(format!("opened ({})", subject.address));
        if let Some((image, digest)) = subject.details.get("image").zip(subject.firmware_sha256) {
            self.ok(format!("image {image}, SHA-256 {digest}"));
        }
        if let Some(software) = subject.software {
            self.ok(format!("the agent answers: {software}, MQTT {}", subject.mqtt.iter().join(" and ")));
            self.note(format!("capabilities: {}", subject.capabilities.join(", ")));
        }
        let outcome =
            if device.board().mode == Mode::Agent { "brings the agent back" } else { "runs without error" };
        if device.board().can_reset() {
            self.check(format!("a reset {outcome}"), device.reset().await)?;
        }
        if device.can("power") {
            self.check(format!("a power cycle {outcome}"), device.run("power_cycle").await)?;
        } else if !device.board().is_hosted() {
            self.note("no `power` in the rig: a board that locks up for good ends its part in a run");
        }
        self.check("it is ready for a case", device.prepare().await)
    }

    fn check<T>(&mut self, passed: impl Display, outcome: Result<T, RigError>) -> Option<T> {
        outcome.inspect(|_| self.ok(passed)).inspect_err(|error| self.fault(error)).ok()
    }

    fn fault(&mut self, error: &RigError) {
        self.found_fault = true;
        (self.tell)(Remark::Fault(error.clone()));
    }

    fn heading(&mut self, text: &str) {
        (self.tell)(Remark::Heading(text.to_owned()));
    }

    fn ok(&mut self, text: impl Display) {
        (self.tell)(Remark::Ok(text.to_string()));
    }

    fn note(&mut self, text: impl Display) {
        (self.tell)(Remark::Note(text.to_string()));
    }

    fn exit(&self) -> Exit {
        if self.found_fault { Exit::RigFault } else { Exit::Passed }
    }
}
