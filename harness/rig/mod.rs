//! The rig file: which subjects there are, how to reach them, and what to start first.

mod board;
mod check;
pub mod child;
mod decode;
mod file;
mod release;
mod schema;
mod service;
mod spec;
#[cfg(test)]
mod tests;
mod tree;
mod types;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub use board::*;
pub use file::{BrokerSpec, Require, Settings, Timing};
pub use release::{Boot, Dns, Release, Stimulus};
pub use schema::schema;
pub use service::{Ready, Startup, Watch};
pub use spec::{DeviceSpec, Slot};
pub use types::{Argv, Listen, Pattern, Secret, Span, WIFI_KEY_VARIABLE};

use crate::error::{InputError, RigError};
use crate::input::yaml::{self, Content};
use crate::os::ReservedPort;
use check::Part;
use decode::decode;
use service::Service;
use tree::{get, place, take};
use variables::{Scope, Variables};

const MAX_BOARDS: usize = 256;

/// A rig file that has been read and checked. Nothing has run yet.
#[derive(Debug, Default)]
pub struct Rig {
    pub settings: Settings,
    pub devices: Vec<DeviceSpec>,
    /// The SHA-256 of the file's text, whatever its line endings.
    pub digest: String,
    /// Passwords and keys, which no output may show.
    pub secrets: Vec<Secret>,
    folder: PathBuf,
    temporary: Option<Arc<TempDir>>,
    ports: Arc<Vec<ReservedPort>>,
}

/// A rig whose start-up commands are running. Dropping it stops them.
#[derive(Debug)]
pub struct RunningRig {
    pub settings: Settings,
    pub devices: Vec<DeviceSpec>,
    secrets: Vec<Secret>,
    folder: PathBuf,
    broker: Option<Service>,
    services: Vec<Service>,
    _temporary: Option<Arc<TempDir>>,
    _ports: Arc<Vec<ReservedPort>>,
}

impl Rig {
    pub fn load(path: impl AsRef<Path>) -> Result<Rig, InputError> {
        let path = path.as_ref();
        let text = crate::input::read_text(path)?;
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Self::parse(&path.display().to_string().into(), &text, absolute.parent().unwrap_or(&absolute))
    }

    fn parse(file: &Arc<str>, text: &str, folder: &Path) -> Result<Rig, InputError> {
        let mut documents = yaml::parse(file, text)?.into_iter();
        let Some(mut root) = documents.next() else {
            let empty =
                InputError::new("the file is empty").help("`mqtt-hil init` writes a rig to start from");
            return Err(empty.at(file.clone(), 0));
        };
        if let Some(second) = documents.next() {
            return Err(second.error("a rig file holds one YAML document"));
        }
        let variables = Variables::new(folder);
        let scope = Scope { variables: &variables, board: None, in_command: false };
        if let Some(format) = get(&root, "format")
            && let number @ (0 | 2..) = decode::<u32>(format, scope)?
        {
            let message = format!("this mqtt-hil reads rigs of `format: 1`, not {number}");
            return Err(format.error(message).help("a later format needs a newer mqtt-hil"));
        }
        let devices = take(&mut root, "devices");
        let mut settings: Settings = decode(&root, scope)?;
        Part { node: &root, folder }.settings(&mut settings)?;

        let mut kinds: Vec<Vec<Board>> = Vec::new();
        if let Some(devices) = &devices {
            if !matches!(devices.content, Content::List(_)) {
                // Fails with the usual message, unless the key has no value.
                decode::<Vec<Board>>(devices, scope)?;
            }
            for node in devices.items() {
                let boards = boards(Part { node, folder }, scope)?;
                if kinds.iter().any(|other| other[0].name.eq_ignore_ascii_case(&boards[0].name)) {
                    return Err(InputError::new(format!("two devices are called `{}`", boards[0].name))
                        .help("list boards of one kind under the `boards` of one device")
                        .located(place(node, "name")));
                }
                kinds.push(boards);
                if kinds.iter().flatten().count() > MAX_BOARDS {
                    return Err(too_many_boards().located(&node.at));
                }
            }
        }
        if kinds.is_empty() && settings.broker.is_none() {
            return Err(InputError::new("the rig describes no subject")
                .help("add a `broker` or `devices`")
                .located(&root.at));
        }

        let wifi_keys =
            kinds.iter().flatten().filter_map(|board| board.micropython.wifi.as_ref()?.key.clone());
        let wifi_keys = wifi_keys.chain(Secret::ambient());
        let password = settings.broker.as_ref().and_then(|broker| broker.password.clone());
        let mut secrets: Vec<_> =
            variables.secrets.take().into_iter().map(Secret).chain(wifi_keys).chain(password).collect();
        secrets.sort_by(|a, b| (b.0.len(), &a.0).cmp(&(a.0.len(), &b.0)));
        secrets.dedup();
        kinds.iter_mut().flatten().for_each(|board| board.secrets = secrets.clone());
        Ok(Rig {
            settings,
            devices: kinds.into_iter().map(DeviceSpec::new).collect(),
            digest: hex::encode(Sha256::digest(text.lines().collect::<Vec<_>>().join("\n"))),
            secrets,
            folder: folder.to_owned(),
            temporary: variables.temporary.take().map(Arc::new),
            ports: Arc::new(variables.ports.take().into_values().collect()),
        })
    }

    /// Runs the start-up commands in order: the rig's, the broker's, then each board's.
    pub async fn start(&self) -> Result<RunningRig, RigError> {
        let mut running = RunningRig {
            settings: self.settings.clone(),
            devices: self.devices.clone(),
            secrets: self.secrets.clone(),
            folder: self.folder.clone(),
            broker: None,
            services: Vec::new(),
            _temporary: self.temporary.clone(),
            _ports: self.ports.clone(),
        };
        let shared = running.launch(&self.settings.start).await?;
        running.restart_broker().await?;
        for (kind, device) in self.devices.iter().enumerate() {
            let mut own = Vec::new();
            for (index, slot) in device.slots.iter().enumerate() {
                if index == 0 || !Arc::ptr_eq(&slot.board, &device.slots[index - 1].board) {
                    own = running.launch(&slot.board.start).await?;
                }
                let started = &mut running.devices[kind].slots[index];
                started.services = [shared.as_slice(), &own].concat();
                started.taken = Arc::default();
            }
        }
        Ok(running)
    }
}

/// Reads one entry of `devices` once for each of its boards.
fn boards(part: Part<'_>, scope: Scope<'_>) -> Result<Vec<Board>, InputError> {
    let mut node = part.node.clone();
    let listed = take(&mut node, "boards");
    let entries: Vec<IndexMap<String, String>> =
        listed.map(|listed| decode(&listed, scope)).transpose()?.unwrap_or_default();
    let at = place(part.node, "boards");
    if entries.len() > MAX_BOARDS {
        return Err(too_many_boards().located(at));
    }
    let mut boards: Vec<Board> = Vec::new();
    for index in 0..entries.len().max(1) {
        let entry = entries.get(index);
        let mut board: Board = decode(&node, Scope { board: entry, ..scope })?;
        part.board(&mut board)?;
        board.folder = part.folder.to_owned();
        board.label = match entry {
            Some(entry) => {
                entry.get("name").cloned().unwrap_or_else(|| format!("{}-{}", board.name, index + 1))
            }
            None => board.name.clone(),
        };
        if boards.first().is_some_and(|first| {
            (&first.name, first.kind, first.mode) != (&board.name, board.kind, board.mode)
        }) {
            return Err(
                InputError::new("the boards of one device share its `name`, `kind` and `mode`").located(at)
            );
        }
        let has_port = matches!(
            board.console,
            Some(Console::Serial(_) | Console::Usb(_) | Console::Tcp(_) | Console::Rfc2217(_))
        );
        if has_port && boards.iter().any(|other| other.console == board.console) {
            return Err(InputError::new("two boards have the same console")
                .help("use a $board.KEY in `console`")
                .located(at));
        }
        let mark =
            |board: &Board| board.release.as_ref().map(|it| (it.port(), it.client_id.clone(), it.peer));
        if board.mode == Mode::Release && boards.iter().any(|other| mark(other) == mark(&board)) {
            return Err(InputError::new("the connections of two boards cannot be told apart")
                .help("use a $board.KEY in the `client_id`, `peer` or `port` under `release`")
                .located(at));
        }
        boards.push(board);
    }
    Ok(boards)
}

fn too_many_boards() -> InputError {
    InputError::new(format!("a rig may hold {MAX_BOARDS} boards"))
}

impl RunningRig {
    async fn launch(&mut self, startups: &[Startup]) -> Result<Vec<Watch>, RigError> {
        let first = self.services.len();
        for startup in startups {
            let service = startup.launch(&self.folder, &self.secrets).await?;
            self.services.extend(service);
        }
        Ok(self.services[first..].iter().map(|service| service.watch.clone()).collect())
    }

    /// How the broker that the rig starts has ended, with its last output; none if it still runs.
    pub async fn broker_farewell(&self) -> Option<String> {
        self.broker.as_ref()?.watch.farewell().await
    }

    /// Stops the broker that the rig starts, if it still runs, and starts it again.
    pub async fn restart_broker(&mut self) -> Result<(), RigError> {
        self.broker = None;
        if let Some(startup) = self.settings.broker.as_ref().and_then(|broker| broker.start.as_ref()) {
            self.broker = startup.launch(&self.folder, &self.secrets).await?;
        }
        Ok(())
    }
}

impl Drop for RunningRig {
    /// Later commands may depend on earlier ones.
    fn drop(&mut self) {
        self.broker = None;
        while self.services.pop().is_some() {}
    }
}
