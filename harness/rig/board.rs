//! One entry of a rig's `devices`, with the variables of one board filled in.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::child::Launch;
use super::release::{Boot, Release};
use super::service::Startup;
use super::types::{Argv, Pattern, Secret, Span};
use crate::link::credentials::TlsProfile;
pub use crate::model::Mode;
use crate::scenario::Limits;

/// A device, and the ways to reach it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Device")]
pub struct Board {
    /// The subject's name in reports, and in the names of its output and snapshot folders.
    pub name: String,
    /// What runs on the board.
    #[serde(default)]
    pub kind: Kind,
    /// Whether an agent drives the client, or the shipped application is watched.
    #[serde(default)]
    pub mode: Mode,
    /// Whether this is a stand-in rather than hardware. Reports say so.
    #[serde(default)]
    pub emulated: bool,
    /// One entry for each board of this kind. Its keys become `$board.KEY` in the other settings.
    #[serde(default, rename = "boards")]
    pub(crate) _boards: Vec<IndexMap<String, String>>,
    /// How many copies of a `process` may run at once.
    pub parallel: Option<usize>,
    /// Commands that bring up a stand-in. They run once for each board.
    #[serde(default)]
    pub start: Vec<Startup>,
    /// Where the agent listens and the firmware logs.
    pub console: Option<Console>,
    /// The speed of a serial console. Default: 115200.
    pub baud: Option<u32>,
    /// The debug probe.
    pub probe: Option<Probe>,
    /// The image under test. `--firmware` overrides its file.
    pub firmware: Option<Firmware>,
    /// How the image gets onto the board. Default: `probe`, if there is one.
    pub flash: Option<Method>,
    /// How the board is reset. Default: `probe`, if there is one.
    pub reset: Option<Method>,
    /// How the board's power is switched.
    pub power: Option<Power>,
    /// Whether every case begins with a reset of the board, not just of the agent.
    #[serde(default)]
    pub reset_each_case: bool,
    /// How long the board may take from a reset until it answers. Default: 20s.
    pub boot_timeout: Option<Span>,
    /// How long a flash, reset, power or named command may take. Default: 5m.
    pub command_timeout: Option<Span>,
    /// A regular expression. A console line that matches it is a crash of the firmware.
    pub crash: Option<Pattern>,
    /// Commands that scenarios may run by name.
    #[serde(default)]
    pub commands: IndexMap<String, Argv>,
    /// Capabilities that it lacks, whatever its agent says. Cases that need them are skipped.
    #[serde(default)]
    pub lacks: Vec<String>,
    /// The keep-alive, topics and sizes that it takes.
    #[serde(default)]
    pub limits: Limits,
    /// For which of `reset`, `power`, `start` and the named commands the console is closed, not just shared.
    #[serde(default)]
    pub close_console_for: Vec<String>,
    /// Environment variables for the process and the commands of this device.
    #[serde(default)]
    pub env: IndexMap<String, Secret>,
    /// The labgrid place that holds the board.
    pub labgrid: Option<Labgrid>,
    /// Settings for the kinds `openmv` and `micropython`.
    #[serde(default)]
    pub micropython: MicroPython,
    /// What the device's TLS library can take.
    #[serde(default)]
    pub tls: TlsProfile,
    /// It speaks MQTT over WebSocket in every case, not only in those of chapter 6.
    #[serde(default)]
    pub websocket: bool,
    /// How the shipped application is started and recognised, for `mode: release`.
    pub release: Option<Release>,

    /// Tells this board from the others of its kind.
    #[serde(skip)]
    pub label: String,
    /// Where commands run: the rig file's folder.
    #[serde(skip)]
    pub folder: PathBuf,
    /// What is kept out of its console's lines.
    #[serde(skip)]
    pub secrets: Vec<Secret>,
}

/// What runs on a board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Firmware of your own. In agent mode it has the agent built in.
    #[default]
    Firmware,
    /// An OpenMV camera. The harness loads the agent through the REPL.
    OpenMv,
    /// Any other MicroPython board. The harness loads the agent through the REPL.
    MicroPython,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Console {
    /// A serial port, by its path.
    Serial(PathBuf),
    /// A USB serial port, under whatever name it has at the moment.
    Usb(Usb),
    /// HOST:PORT of a serial server in raw mode.
    Tcp(String),
    /// HOST:PORT of a serial server that speaks RFC 2217.
    Rfc2217(String),
    /// The serial port of the labgrid place.
    Labgrid,
    /// RTT, through the probe.
    Rtt,
    /// A program on this host, through its standard input and output.
    Process(Argv),
    /// Firmware that is built into the harness.
    Virtual(Virtual),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Virtual {
    Camera,
}

/// Picks one USB serial port. `mqtt-hil doctor` lists the values.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Usb {
    /// The USB serial number.
    pub serial: Option<String>,
    /// The socket that it is plugged into, such as 1-4.2.
    pub path: Option<String>,
    /// VID:PID in hex, such as 37c5:1204.
    pub id: Option<String>,
    /// The interface's number, for a device with several ports.
    pub interface: Option<u8>,
}

/// A debug probe that probe-rs supports, and the chip behind it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// The chip's name, as `probe-rs chip list` or the target file has it.
    pub chip: String,
    /// VID:PID or VID:PID:SERIAL. With neither this nor `serial`: the only probe attached.
    pub selector: Option<String>,
    /// The probe's serial number.
    pub serial: Option<String>,
    /// A probe-rs target description, for a chip that is not built in.
    pub target_file: Option<PathBuf>,
    /// The core that runs the firmware, such as cm4. Default: the chip's first.
    pub core: Option<String>,
    /// The clock of the debug link, in kHz.
    pub speed: Option<u32>,
    /// Whether to hold the chip in reset while attaching.
    #[serde(default)]
    pub under_reset: bool,
}

/// A firmware image.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Firmware {
    /// An ELF, HEX or BIN file. It is `$firmware` in commands.
    #[serde(default)]
    #[schemars(with = "Option<PathBuf>")]
    pub file: PathBuf,
    /// Where a probe writes a BIN file.
    pub address: Option<u64>,
    /// The ELF file that a HEX or BIN was made from, for RTT, defmt and the names in crash reports.
    pub elf: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Through the debug probe.
    Probe,
    /// By this command.
    Run(Argv),
    /// Not at all.
    None,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Power {
    /// The command that cuts the power.
    pub off: Option<Argv>,
    /// The command that restores it.
    pub on: Option<Argv>,
    /// Whether the labgrid place switches the power, in place of `off` and `on`.
    #[serde(default)]
    pub labgrid: bool,
    /// How long the power stays off in a cycle. Default: 2s.
    pub pause: Option<Span>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Labgrid {
    /// The place's name.
    pub place: String,
    /// HOST:PORT of the coordinator. Default: labgrid's own, from `LG_COORDINATOR`.
    pub coordinator: Option<String>,
    /// The client program. Default: `labgrid-client`.
    pub client: Option<Argv>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MicroPython {
    /// The module that holds the MQTT client. Default: `mqtt`; for the kind `micropython`, else `umqtt.simple`.
    pub module: Option<String>,
    /// A file to load into RAM as that module, in place of the board's own.
    pub file: Option<PathBuf>,
    /// An adapter for a client whose interface is not that of OpenMV's module or of umqtt.simple.
    pub adapter: Option<PathBuf>,
    /// Further files to load into RAM first, by module name, in the order in which they import each other.
    #[serde(default)]
    pub modules: IndexMap<String, PathBuf>,
    /// The WiFi network to join when the board has no network.
    pub wifi: Option<Wifi>,
    /// Whether to bring up Ethernet when the board has no network.
    #[serde(default)]
    pub ethernet: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wifi {
    pub ssid: String,
    /// Write `$env.NAME` to keep it out of the file.
    pub key: Option<Secret>,
}

impl Board {
    pub fn baud(&self) -> u32 {
        self.baud.unwrap_or(115_200)
    }

    pub fn boot_timeout(&self) -> Duration {
        self.boot_timeout.map_or(Duration::from_secs(20), |span| span.0)
    }

    pub fn command_timeout(&self) -> Duration {
        self.command_timeout.map_or(Duration::from_secs(300), |span| span.0)
    }

    /// Whether the firmware runs on this host, so that the harness starts and stops it.
    pub fn is_hosted(&self) -> bool {
        matches!(self.console, Some(Console::Process(_) | Console::Virtual(_)))
    }

    /// Whether the harness loads the agent through a REPL.
    pub fn has_repl(&self) -> bool {
        self.kind != Kind::Firmware && self.console.is_some()
    }

    pub fn can_reset(&self) -> bool {
        self.is_hosted()
            || *self.reset_method() != Method::None
            || (self.kind == Kind::OpenMv && self.has_repl() && self.reset.is_none())
    }

    /// One of the device's commands, ready to run.
    pub fn launch<'a>(&'a self, argv: &'a Argv) -> Launch<'a> {
        let firmware = self.firmware.as_ref().map(|firmware| firmware.file.as_path());
        Launch { argv, folder: &self.folder, env: &self.env, firmware, secrets: &self.secrets }
    }

    /// Whether the console must be closed while this command runs. A serial server may take one client only.
    pub fn closes_console_for(&self, argv: &Argv) -> bool {
        let names_the_server = match &self.console {
            Some(Console::Tcp(server) | Console::Rfc2217(server)) => {
                argv.words(None).iter().any(|word| word.contains(server))
            }
            _ => false,
        };
        let listed = self.close_console_for.iter().map(String::as_str).chain(["flash"]);
        names_the_server || listed.flat_map(|name| self.commands_called(name)).any(|listed| listed == argv)
    }

    pub(super) fn commands_called(&self, name: &str) -> Vec<&Argv> {
        let start = self.release.as_ref().and_then(|release| release.start.as_ref());
        match (name, self.flash_method(), self.reset_method(), start) {
            ("flash", Method::Run(argv), ..) | ("reset", _, Method::Run(argv), _) => vec![argv],
            ("start", .., Some(Boot::Run(argv))) => vec![argv],
            ("power", ..) => self.power.iter().flat_map(|power| power.off.iter().chain(&power.on)).collect(),
            _ => self.commands.get(name).into_iter().collect(),
        }
    }

    pub fn flash_method(&self) -> &Method {
        self.flash.as_ref().unwrap_or(self.default_method())
    }

    pub fn reset_method(&self) -> &Method {
        self.reset.as_ref().unwrap_or(self.default_method())
    }

    fn default_method(&self) -> &'static Method {
        if self.probe.is_some() { &Method::Probe } else { &Method::None }
    }
}

impl fmt::Display for Usb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("USB port")?;
        let interface = self.interface.map(|number| number.to_string());
        let parts =
            [("id", &self.id), ("serial", &self.serial), ("path", &self.path), ("interface", &interface)];
        parts
            .iter()
            .try_for_each(|(key, value)| value.iter().try_for_each(|value| write!(f, " {key}={value}")))
    }
}
