//! A labgrid place: acquired, used for console and power, and released however the harness ends.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use super::driver::Progress;
use super::port::Address;
use crate::error::RigError;
use crate::rig::child::quote;
use crate::rig::{Argv, Board, Labgrid, Secret};

/// Acquires the place, waits for the harness to close its input or to die, and releases it. One process does both,
/// so there is no moment at which a kill leaves the place held, and nobody else's claim is ever released.
const HOLDER: &str = r#"
trap '' HUP INT TERM PIPE
said=$("$@" acquire 2>&1 </dev/null) || { printf '%s\n' "$said"; exit 1; }
printf held
exec >/dev/null
read _
exec "$@" release
"#;
const ANSWER_WITHIN: Duration = Duration::from_secs(60);
const CHECK: &str = "install labgrid, and check the rig's `labgrid` settings with `labgrid-client places`";

pub struct Place {
    board: Arc<Board>,
    client: Argv,
    name: String,
    holder: Child,
}

impl Place {
    pub async fn acquire(
        board: &Arc<Board>,
        settings: &Labgrid,
        deadline: Instant,
        progress: &Progress,
    ) -> Result<Self, RigError> {
        let program = settings.client.clone().or_else(|| Argv::new(vec!["labgrid-client".into()]));
        let coordinator = settings.coordinator.iter().flat_map(|address| ["-x", address.as_str()]);
        let client =
            program.expect("it has a program").with(coordinator).with(["-p", settings.place.as_str()]);
        let name = settings.place.clone();
        loop {
            let attempt = tokio::time::timeout(ANSWER_WITHIN, hold(board, &client)).await;
            let (holder, said) =
                attempt.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())).map_err(|error| {
                    RigError::new(format!("cannot ask labgrid for the place {name}: {error}")).cure(CHECK)
                })?;
            if said == "held" {
                return Ok(Self { board: board.clone(), client, name, holder });
            }
            let said = Secret::hide(&board.secrets, said);
            let error =
                RigError::new(format!("cannot acquire the labgrid place {name}{}", quote(said.lines())));
            if !said.contains("already acquired") {
                return Err(error.cure(CHECK));
            }
            if Instant::now() >= deadline {
                return Err(error.cure("wait for its holder, or raise --lock-wait"));
            }
            progress(&format!("the labgrid place {name} is in use; waiting"));
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    async fn ask(&self, words: &[&str]) -> Result<String, RigError> {
        let mut answer = String::new();
        let argv = self.client.with(words.iter().copied());
        let keep = |line: &str| {
            if answer.len() < 1 << 20 {
                answer.extend([line, "\n"]);
            }
        };
        self.board.launch(&argv).run(ANSWER_WITHIN, keep).await?;
        Ok(answer)
    }

    /// The exporter serves the port only while the place is acquired, and announces it a moment later.
    pub async fn console(&self) -> Result<(Address, Option<u32>), RigError> {
        for _ in 0..5 {
            if let Some(port) = serial_port(&self.ask(&["show"]).await?) {
                return Ok(port);
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        Err(RigError::new(format!("the labgrid place {} has no serial port that is available", self.name))
            .cure("check the exporter, and the place's matches in `labgrid-client show`"))
    }

    pub async fn power(&self, on: bool) -> Result<(), RigError> {
        self.ask(&["power", if on { "on" } else { "off" }]).await.map(drop)
    }

    /// Returns once the place is free, so that a job which follows can have it.
    pub async fn release(mut self) {
        // Waiting closes the holder's input.
        let _ = tokio::time::timeout(ANSWER_WITHIN, self.holder.wait()).await;
    }
}

async fn hold(board: &Board, client: &Argv) -> io::Result<(Child, String)> {
    let mut holder = Command::new("/bin/sh")
        .args(["-c", HOLDER, "sh"])
        .args(client.words(None))
        .current_dir(&board.folder)
        .envs(board.env.iter().map(|(name, value)| (name, &value.0)))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let mut said = Vec::new();
    holder.stdout.take().expect("it was piped").take(1 << 16).read_to_end(&mut said).await?;
    Ok((holder, String::from_utf8_lossy(&said).into_owned()))
}

/// Finds the first serial port and its speed in what `labgrid-client show` prints, where resources are Python dictionaries.
fn serial_port(shown: &str) -> Option<(Address, Option<u32>)> {
    let resource =
        shown.split("Acquired resource ").find(|part| part.contains("'cls': 'NetworkSerialPort'"))?;
    let value = |key: &str| {
        let (_, rest) = resource.split_once(&format!("'{key}': "))?;
        Some(rest.split([',', '}']).next()?.trim_matches('\''))
    };
    let server = format!("{}:{}", value("host")?, value("port")?.parse::<u16>().ok()?);
    let address =
        if value("protocol") == Some("raw") { Address::Tcp(server) } else { Address::Rfc2217(server) };
    Some((address, value("speed").and_then(|speed| speed.parse().ok())))
}
