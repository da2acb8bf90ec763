//! Refuses settings that contradict each other, and anchors paths at the rig's folder.

use std::path::{Path, PathBuf};

use super::board::{Board, Console, Kind, Method, Mode, Usb};
use super::file::{BrokerSpec, Settings};
use super::release::{Boot, Release, Stimulus};
use super::service::{Ready, Startup};
use super::tree::place;
use super::types::Argv;
use crate::error::InputError;
use crate::input::yaml::Node;
use crate::scenario::Limits;

/// What every rig can be asked for by name, so no command may be called so.
const RESERVED: [&str; 8] =
    ["console", "reset", "halt", "interrupt", "power", "power_off", "power_on", "power_cycle"];
const MAX_PARALLEL: usize = 64;

/// One part of the file under examination.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub node: &'a Node,
    pub folder: &'a Path,
}

impl Part<'_> {
    fn refuse(self, wrong: bool, key: &str, message: &str) -> Result<(), InputError> {
        if wrong { Err(InputError::new(message).located(place(self.node, key))) } else { Ok(()) }
    }

    fn anchor<'p>(self, paths: impl IntoIterator<Item = &'p mut PathBuf>) {
        for path in paths.into_iter().filter(|path| !path.as_os_str().is_empty()) {
            *path = self.folder.join(&*path);
        }
    }

    fn limits(self, key: &str, limits: &Limits, lacks: &[String]) -> Result<Limits, InputError> {
        let limits = Limits { lacks: lacks.to_vec(), ..limits.clone() };
        limits.checked().map_err(|error| error.located(place(self.node, key)))
    }

    pub fn settings(self, settings: &mut Settings) -> Result<(), InputError> {
        let scale = settings.timing.scale.unwrap_or(1.0);
        self.refuse(!(0.1..=100.0).contains(&scale), "timing.scale", "`scale` must be between 0.1 and 100")?;
        let advertise = settings.advertise.as_deref();
        let is_host = |host: &str| host.parse::<std::net::IpAddr>().is_ok() || url::Host::parse(host).is_ok();
        self.refuse(
            !advertise.is_none_or(is_host),
            "advertise",
            "`advertise` is a host name or address, without a port",
        )?;
        self.startups("start", &mut settings.start)?;
        settings.broker.as_mut().map_or(Ok(()), |broker| self.broker(broker))
    }

    fn startups(self, key: &str, startups: &mut [Startup]) -> Result<(), InputError> {
        startups.iter_mut().try_for_each(|startup| {
            if let Some(Ready::File(file)) = &mut startup.ready {
                self.anchor([file]);
            }
            self.refuse(
                startup.run.uses_firmware(),
                key,
                "a start-up command runs before $firmware is known; use `flash`",
            )
        })
    }

    fn broker(self, broker: &mut BrokerSpec) -> Result<(), InputError> {
        let url = url::Url::parse(&broker.url).ok().filter(url::Url::has_host);
        let url = url.filter(|url| ["mqtt", "mqtts", "ws", "wss"].contains(&url.scheme()));
        self.refuse(
            url.is_none(),
            "broker.url",
            "`url` is mqtt://, mqtts://, ws:// or wss://, then HOST[:PORT]",
        )?;
        self.refuse(broker.cert.is_some() != broker.key.is_some(), "broker", "`cert` and `key` go together")?;
        let both = broker.lacks.iter().any(|name| broker.capabilities.contains(name));
        self.refuse(both, "broker.lacks", "a feature is under both `capabilities` and `lacks`")?;
        broker.limits = self.limits("broker.limits", &broker.limits, &broker.lacks)?;
        self.anchor([&mut broker.ca, &mut broker.cert, &mut broker.key].into_iter().flatten());
        if let Some(start) = &mut broker.start {
            let exits = matches!(start.ready, Some(Ready::Exit));
            self.refuse(exits, "broker.start.ready", "the broker's command must stay in the foreground")?;
            let loopback = url.filter(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1")));
            let port = loopback.and_then(|url| {
                url.port_or_known_default().or(Some(if url.scheme() == "mqtts" { 8883 } else { 1883 }))
            });
            start.ready = start.ready.take().or(port.map(Ready::Port));
        }
        self.startups("broker.start", broker.start.as_mut_slice())
    }

    pub fn board(self, board: &mut Board) -> Result<(), InputError> {
        let plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        let name = &board.name;
        let bad_name = !(1..=64).contains(&name.len()) || name.starts_with('.') || !name.chars().all(plain);
        self.refuse(
            bad_name,
            "name",
            "a name becomes a folder: use up to 64 ASCII letters, digits, `-`, `_` and `.`",
        )?;
        let reserved = board.commands.keys().find(|name| RESERVED.contains(&name.as_str()));
        let message = format!(
            "a command cannot be called `{}`; that name is built in",
            reserved.map_or("", |name| name)
        );
        self.refuse(reserved.is_some(), "commands", &message)?;
        let unfit = board.tls.record_size.is_some_and(|size| !(64..=16_384).contains(&size));
        self.refuse(unfit, "tls.record_size", "`record_size` must be between 64 and 16384")?;
        board.limits = self.limits("limits", &board.limits, &board.lacks)?;
        self.console(board)?;
        self.control(board)?;
        self.startups("start", &mut board.start)?;
        if board.mode == Mode::Release {
            board.release.get_or_insert_default();
        }
        if let Some(release) = &board.release {
            self.release(board, release)?;
        }

        if let Some(Console::Serial(path)) = &mut board.console
            && !path.as_os_str().is_empty()
        {
            *path = crate::os::port_from(self.folder, path);
        }
        self.anchor(board.probe.iter_mut().flat_map(|probe| &mut probe.target_file));
        self.anchor(
            board
                .firmware
                .iter_mut()
                .flat_map(|firmware| firmware.elf.iter_mut().chain([&mut firmware.file])),
        );
        let python = &mut board.micropython;
        for file in python.file.iter_mut().chain(&mut python.adapter).chain(python.modules.values_mut()) {
            self.anchor([&mut *file]);
            self.refuse(!file.is_file(), "micropython", &format!("there is no file {}", file.display()))?;
        }
        if let Some(tls) = board.release.as_mut().and_then(|release| release.tls.as_mut()) {
            let files = [
                &mut tls.generate,
                &mut tls.cert,
                &mut tls.key,
                &mut tls.ca,
                &mut tls.ca_key,
                &mut tls.client_ca,
            ];
            self.anchor(files.into_iter().flatten());
        }
        Ok(())
    }

    fn console(self, board: &Board) -> Result<(), InputError> {
        let refuse = |wrong, message| self.refuse(wrong, "console", message);
        match &board.console {
            None => refuse(
                board.mode == Mode::Agent,
                "the agent needs a `console`; without one, use `mode: release`",
            )?,
            Some(Console::Rtt) => refuse(board.probe.is_none(), "an RTT console needs a `probe`")?,
            Some(Console::Labgrid) => {
                refuse(board.labgrid.is_none(), "this console needs a `labgrid` place")?
            }
            Some(Console::Tcp(address) | Console::Rfc2217(address)) => {
                refuse(!is_host_and_port(address), "a serial server's address is HOST:PORT")?;
            }
            Some(Console::Usb(usb)) => {
                refuse(*usb == Usb::default(), "give the USB port's `serial`, `path` or `id`")?;
                let is_hex = |part: &str| part.len() == 4 && u16::from_str_radix(part, 16).is_ok();
                let is_id =
                    |id: &str| id.split_once(':').is_some_and(|(vid, pid)| is_hex(vid) && is_hex(pid));
                refuse(
                    !usb.id.as_deref().is_none_or(is_id),
                    "a USB `id` is VID:PID in hex, such as 37c5:1204",
                )?;
            }
            Some(Console::Process(_) | Console::Virtual(_)) => {
                refuse(board.kind != Kind::Firmware, "a REPL needs a serial console")?;
                let controlled = board.probe.is_some() || board.flash.is_some() || board.reset.is_some();
                refuse(
                    controlled,
                    "the harness starts this firmware itself: drop `probe`, `flash` and `reset`",
                )?;
            }
            Some(Console::Serial(_)) => {}
        }
        self.refuse(board.baud == Some(0), "baud", "`baud` cannot be 0")?;
        let magic = board.kind == Kind::OpenMv && [1200, 921_600, 12_000_000].contains(&board.baud());
        self.refuse(
            magic,
            "baud",
            "this speed switches an OpenMV camera to its IDE protocol or bootloader; drop `baud`",
        )?;
        if let Some(copies) = board.parallel {
            self.refuse(
                !board.is_hosted(),
                "parallel",
                "`parallel` is for a process; list hardware under `boards`",
            )?;
            let shared = copies > 1 && board.mode == Mode::Release;
            self.refuse(
                shared,
                "parallel",
                "in release mode, copies cannot be told apart; list them under `boards`",
            )?;
            self.refuse(
                !(1..=MAX_PARALLEL).contains(&copies),
                "parallel",
                "`parallel` must be between 1 and 64",
            )?;
        }
        Ok(())
    }

    fn control(self, board: &Board) -> Result<(), InputError> {
        for (key, method) in [("flash", board.flash_method()), ("reset", board.reset_method())] {
            self.refuse(*method == Method::Probe && board.probe.is_none(), key, "the device has no `probe`")?;
        }
        if let Method::Run(command) = board.flash_method() {
            // Otherwise the report would carry the hash of an image that was never flashed.
            self.refuse(
                !Argv::uses_firmware(command),
                "flash",
                "the flash command must name the image as $firmware",
            )?;
        }
        if let Some(power) = &board.power {
            let commands = [&power.off, &power.on].into_iter().flatten().count();
            let whole = commands == if power.labgrid { 0 } else { 2 };
            self.refuse(!whole, "power", "`power` takes both `off` and `on`, or `labgrid: true`")?;
            self.refuse(power.labgrid && board.labgrid.is_none(), "power", "this needs a `labgrid` place")?;
        }
        if let Some(name) = board.close_console_for.iter().find(|name| board.commands_called(name).is_empty())
        {
            let names =
                ["reset", "power", "start"].into_iter().chain(board.commands.keys().map(String::as_str));
            let known = names.filter(|name| !board.commands_called(name).is_empty());
            return Err(
                InputError::unknown("command", name, known).located(place(self.node, "close_console_for"))
            );
        }
        let wrong = board.reset_each_case && !board.can_reset() && board.power.is_none();
        self.refuse(wrong, "reset_each_case", "the device has no `probe`, `reset` or `power` to do that with")
    }

    fn release(self, board: &Board, release: &Release) -> Result<(), InputError> {
        self.refuse(release.port == Some(0), "release.port", "the firmware cannot dial port 0")?;
        let lacking = match release.start {
            Some(Boot::Flash) => *board.flash_method() == Method::None,
            Some(Boot::Reset) => !board.can_reset(),
            Some(Boot::Power) => board.power.is_none(),
            Some(Boot::Run(_) | Boot::Wait) => board.is_hosted(),
            None => false,
        };
        self.refuse(lacking, "release.start", "the device's other settings give no way to start it so")?;
        let key = "release.stimulus";
        match &release.stimulus {
            Some(Stimulus::Console(_)) => {
                self.refuse(board.console.is_none(), key, "the device has no `console`")?
            }
            Some(Stimulus::Command(name)) if !board.commands.contains_key(name) => {
                let known = board.commands.keys().map(String::as_str);
                return Err(InputError::unknown("command", name, known).located(place(self.node, key)));
            }
            Some(Stimulus::Publish { topic, .. }) => {
                let wrong = topic.is_empty() || topic.contains(['+', '#', '\0']);
                self.refuse(wrong, key, "a topic to publish to is not empty and has no wildcard")?;
            }
            _ => {}
        }
        if let Some(tls) = &release.tls {
            let refuse = |wrong, message| self.refuse(wrong, "release.tls", message);
            refuse(tls.cert.is_some() != tls.key.is_some(), "`cert` and `key` go together")?;
            refuse(tls.ca_key.is_some() && tls.ca.is_none(), "`ca_key` needs `ca`")?;
            let supplied = tls.cert.is_some() || tls.ca_key.is_some();
            refuse(
                supplied == tls.generate.is_some(),
                "give either `generate`, or `cert` and `key`, or `ca` and `ca_key`",
            )?;
        }
        let nameless = release.dns.as_ref().is_some_and(|dns| dns.names.is_empty());
        self.refuse(nameless, "release.dns", "`names` is empty")
    }
}

pub fn is_host_and_port(address: &str) -> bool {
    address
        .rsplit_once(':')
        .is_some_and(|(host, port)| !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok())
}
