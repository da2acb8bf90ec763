//! The `$variables` of a rig file.

use std::cell::{Cell, RefCell};
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use tempfile::TempDir;

use crate::error::InputError;
use crate::os::ReservedPort;

/// What `$firmware` stands as until a command runs. No argument can hold a NUL by itself.
pub const FIRMWARE: &str = "\0firmware";

const MAX_EXPANDED: usize = 16 << 20;
const MAX_PORTS: usize = 256;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    let name = "[A-Za-z_][A-Za-z0-9_]*";
    Regex::new(&format!(r"\$(?:\$|\{{([^}}]*)\}}|((?:env|port|board)\.{name}|{name}))"))
        .expect("a valid pattern")
});

/// The values that one reading of a rig file hands out.
pub struct Variables<'a> {
    folder: &'a Path,
    expanded: Cell<usize>,
    pub temporary: RefCell<Option<TempDir>>,
    pub ports: RefCell<IndexMap<String, ReservedPort>>,
    pub secrets: RefCell<Vec<String>>,
}

/// The variables that one part of the file sees.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub variables: &'a Variables<'a>,
    pub board: Option<&'a IndexMap<String, String>>,
    pub in_command: bool,
}

impl<'a> Variables<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            folder,
            expanded: Cell::new(0),
            temporary: None.into(),
            ports: Default::default(),
            secrets: Default::default(),
        }
    }

    fn temporary(&self) -> io::Result<String> {
        let mut slot = self.temporary.borrow_mut();
        let folder = match slot.take() {
            Some(folder) => folder,
            None => TempDir::with_prefix("mqtt-hil-")?,
        };
        Ok(slot.insert(folder).path().display().to_string())
    }

    fn port(&self, name: &str) -> io::Result<String> {
        let mut ports = self.ports.borrow_mut();
        if !ports.contains_key(name) {
            if ports.len() == MAX_PORTS {
                return Err(io::Error::other(format!("a rig may name {MAX_PORTS} ports")));
            }
            ports.insert(name.to_owned(), ReservedPort::new()?);
        }
        Ok(ports[name].number().to_string())
    }

    fn environment(&self, name: &str) -> Result<String, InputError> {
        let (name, default) =
            name.split_once(":-").map_or((name, None), |(name, default)| (name, Some(default)));
        // A CI system hands over a secret that was never defined as an empty variable.
        let value = std::env::var(name).ok().filter(|value| !value.is_empty());
        let secret = ["KEY", "PASS", "SECRET", "TOKEN"].iter().any(|word| name.to_uppercase().contains(word));
        if secret {
            self.secrets.borrow_mut().extend(value.clone());
        }
        value.or(default.map(str::to_owned)).ok_or_else(|| {
            InputError::new(format!("the environment variable {name} is not set, or is empty"))
                .help(format!("export it, or give a default: \"${{env.{name}:-default}}\""))
        })
    }
}

impl Scope<'_> {
    /// Counts text against the limit, with an allowance for what is built around it.
    pub fn spend(self, text: &str) -> Result<(), InputError> {
        let total = self.variables.expanded.get() + text.len() + 32;
        self.variables.expanded.set(total);
        if total > MAX_EXPANDED {
            return Err(InputError::new(
                "with its variables and boards written out, the rig is larger than 16 MiB",
            ));
        }
        Ok(())
    }

    pub fn expand(self, text: &str) -> Result<String, InputError> {
        if text.contains('\0') {
            return Err(InputError::new("a value cannot hold a NUL"));
        }
        let mut expanded = String::new();
        let mut push = |part: &str| self.spend(part).map(|()| expanded.push_str(part));
        let mut done = 0;
        for found in VARIABLE.captures_iter(text) {
            let whole = found.get_match();
            push(&text[done..whole.start()])?;
            match found.get(1).or(found.get(2)) {
                Some(name) => push(&self.value(name.as_str())?)?,
                None => push("$")?,
            }
            done = whole.end();
        }
        push(&text[done..])?;
        Ok(expanded)
    }

    fn value(self, name: &str) -> Result<String, InputError> {
        let unavailable = |error| InputError::new(format!("cannot provide ${name}: {error}"));
        match name.split_once('.') {
            None if name == "tmp" => self.variables.temporary().map_err(unavailable),
            None if name == "dir" => Ok(self.variables.folder.display().to_string()),
            None if name == "firmware" && self.in_command => Ok(FIRMWARE.to_owned()),
            None if name == "firmware" => {
                Err(InputError::new("$firmware is known only in a device's commands"))
            }
            Some(("port", port)) => self.variables.port(port).map_err(unavailable),
            Some(("env", variable)) => self.variables.environment(variable),
            Some(("board", key)) => {
                let board = self.board.ok_or_else(|| {
                    InputError::new(format!("${name} is known only in a device that lists `boards`"))
                })?;
                let keys = board.keys().map(String::as_str);
                board.get(key).cloned().ok_or_else(|| InputError::unknown("key of a board", key, keys))
            }
            _ => Err(InputError::new(format!("unknown variable ${name}")).help(
                "there are $env.NAME, $port.NAME, $board.KEY, $tmp, $dir and $firmware; $$ is a plain $",
            )),
        }
    }
}
