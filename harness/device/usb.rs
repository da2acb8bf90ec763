//! Finds USB serial ports by what they are, since their names change when they are plugged in again.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serialport::SerialPortType;

use crate::error::{Error, InputError, RigError};
use crate::os;
use crate::rig::{DeviceSpec, Usb};

/// A USB serial port that is present now.
#[derive(Clone, Debug)]
pub struct Found {
    pub port: PathBuf,
    pub usb: Usb,
    pub product: Option<String>,
}

pub fn ports() -> Vec<Found> {
    let found = os::serial_ports().into_iter().filter_map(|port| match port.port_type {
        SerialPortType::UsbPort(info) => Some(Found {
            port: port.port_name.into(),
            usb: Usb {
                serial: info.serial_number,
                path: info.location.map(|location| location.to_string()),
                id: Some(format!("{:04x}:{:04x}", info.vid, info.pid)),
                interface: info.interface,
            },
            product: info.product,
        }),
        _ => None,
    });
    found.sorted_by(|a, b| a.port.cmp(&b.port)).collect()
}

/// The USB port that `path` is, or links to.
pub fn at(path: &Path) -> Option<Found> {
    let path = os::port_name(path)?;
    ports().into_iter().find(|found| found.port == path)
}

/// The one port among `present` that has all of `wanted`.
pub fn pick(wanted: &Usb, present: &[Found]) -> Result<Found, RigError> {
    let fits = |wanted: &Option<String>, own: &Option<String>| {
        wanted.as_ref().is_none_or(|wanted| own.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(wanted)))
    };
    let matching = present.iter().filter(|Found { usb, .. }| {
        fits(&wanted.serial, &usb.serial)
            && fits(&wanted.path, &usb.path)
            && fits(&wanted.id, &usb.id)
            && wanted.interface.is_none_or(|number| usb.interface == Some(number))
    });
    match matching.collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        [] => Err(RigError::new(format!("there is no {wanted}"))
            .cure("plug the board in; `mqtt-hil doctor` lists the ports")),
        ref several => {
            let names = several.iter().map(|found| found.port.display()).join(", ");
            Err(RigError::new(format!("more than one port is a {wanted}: {names}"))
                .cure("tell them apart by `serial`, `path` or `interface`; `mqtt-hil doctor` lists them"))
        }
    }
}

/// What `--device KIND:ADDRESS` names. `openmv` alone is the one camera that is attached.
pub fn device_named(text: &str) -> Result<DeviceSpec, Error> {
    match text {
        "openmv" | "openmv:" => Ok(DeviceSpec::from_address(&only_camera(&ports())?)?),
        _ => Ok(DeviceSpec::from_address(text)?),
    }
}

fn only_camera(present: &[Found]) -> Result<String, Error> {
    // Of a camera's several ports, the first is its REPL.
    let cameras = present
        .iter()
        .filter_map(|found| Some((found, found.openmv_board()?)))
        .sorted_by_key(|(found, _)| found.usb.interface)
        .unique_by(|(found, _)| (&found.usb.serial, &found.usb.path))
        .map(|(found, board)| (format!("openmv:{}", found.port.display()), board));
    match &cameras.collect_vec()[..] {
        [(address, _)] => Ok(address.clone()),
        [] => Err(RigError::new("no OpenMV camera is attached")
            .cure("plug it in, or name its port as openmv:PORT; `mqtt-hil doctor` lists the ports")
            .into()),
        several => {
            let choices = several.iter().map(|(address, board)| format!("--device {address} ({board})"));
            Err(InputError::new(format!("{} OpenMV cameras are attached", several.len()))
                .help(format!("choose one: {}", choices.format(", ")))
                .into())
        }
    }
}

impl Found {
    /// What finds this port again after it has gone, and no other board that takes its name.
    pub fn identity(&self) -> Usb {
        Usb { id: None, ..self.usb.clone() }
    }

    /// The board's name, if it is one that runs OpenMV's firmware.
    pub fn openmv_board(&self) -> Option<&'static str> {
        Some(match self.usb.id.as_deref()? {
            "37c5:1204" => "OpenMV H7",
            "37c5:124a" => "OpenMV H7 Plus",
            "37c5:1060" => "OpenMV RT1062",
            "37c5:1206" => "OpenMV N6",
            "37c5:16e3" => "OpenMV AE3",
            "2341:045f" | "2341:055f" => "Arduino Nicla Vision",
            "2341:045b" => "Arduino Portenta H7",
            "1209:abd1" => "OpenMV camera with older firmware",
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(port: &str, serial: &str, path: &str) -> Found {
        let usb = Usb {
            serial: Some(serial.into()),
            path: Some(path.into()),
            id: Some("37c5:1204".into()),
            interface: Some(0),
        };
        Found { port: port.into(), usb, product: None }
    }

    #[test]
    fn a_board_is_found_again_after_two_swap_names() {
        let identity = found("/dev/ttyACM0", "AA", "1-1").identity();
        let swapped = [found("/dev/ttyACM0", "BB", "1-2"), found("/dev/ttyACM1", "AA", "1-1")];
        assert_eq!(pick(&identity, &swapped).unwrap().port, Path::new("/dev/ttyACM1"));
        assert!(pick(&identity, &swapped[..1]).unwrap_err().message.contains("there is no"));
    }

    #[test]
    fn the_one_camera_is_taken_and_several_are_listed() {
        let mut ports = [("COM3", "AA"), ("COM4", "BB"), ("COM5", "BB"), ("COM6", "CC")]
            .map(|(port, serial)| found(port, serial, serial));
        ports[0].usb.id = Some("0403:6001".into());
        ports[1].usb.interface = Some(2);
        assert!(matches!(only_camera(&ports[..1]), Err(Error::Rig(_))));
        assert_eq!(only_camera(&ports[..3]).unwrap(), "openmv:COM5");
        let Err(Error::Input(several)) = only_camera(&ports) else { panic!("one of two was taken") };
        let choices = "--device openmv:COM5 (OpenMV H7), --device openmv:COM6 (OpenMV H7)";
        assert!(several.to_string().contains(choices), "{several}");
    }

    #[test]
    fn adapters_that_share_a_serial_number_need_a_path() {
        let twins = [found("/dev/ttyUSB0", "0001", "1-1"), found("/dev/ttyUSB1", "0001", "1-2")];
        let mut wanted = Usb { serial: Some("0001".into()), id: Some("37C5:1204".into()), ..Usb::default() };
        assert!(pick(&wanted, &twins).unwrap_err().message.contains("more than one"));
        wanted.path = Some("1-2".into());
        assert_eq!(pick(&wanted, &twins).unwrap().port, Path::new("/dev/ttyUSB1"));
    }
}
