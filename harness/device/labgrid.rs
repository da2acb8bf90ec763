//! A labgrid place: acquired, used for console and power, and released however the harness ends.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::driver::Progress;
use super::port::Address;
use crate::error::RigError;
use crate::rig::{Argv, Board, Labgrid};

/// Waits for the harness to close its input, or to die, and then becomes the command that releases the place.
const RELEASER: &str = "trap '' HUP INT TERM; read _; exec \"$@\"";
const ANSWER_WITHIN: Duration = Duration::from_secs(60);

pub struct Place {
    board: Arc<Board>,
    client: Argv,
    name: String,
    releaser: Option<Child>,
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
        let mut place = Self { board: board.clone(), client, name: settings.place.clone(), releaser: None };
        // labgrid lets a user release what any of their runs holds, so the releaser is armed only for our own claim.
        while let Err(error) = place.ask(&["acquire"]).await {
            if !error.message.contains("already acquired") {
                return Err(error.cure("check the rig's `labgrid` settings with `labgrid-client places`"));
            }
            if Instant::now() >= deadline {
                return Err(error.cure("wait for its holder, or raise --lock-wait"));
            }
            progress(&format!("waiting for the labgrid place {}", place.name));
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        let releaser = Command::new("/bin/sh")
            .args(["-c", RELEASER, "sh"])
            .args(place.client.with(["release"]).words(None))
            .current_dir(&board.folder)
            .envs(board.env.iter().map(|(name, value)| (name, &value.0)))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        match releaser {
            Ok(releaser) => place.releaser = Some(releaser),
            Err(error) => {
                place.ask(&["release"]).await?;
                return Err(RigError::new(format!("cannot start /bin/sh: {error}")));
            }
        }
        Ok(place)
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
    pub async fn console(&self) -> Result<Address, RigError> {
        for _ in 0..5 {
            if let Some(address) = serial_port(&self.ask(&["show"]).await?) {
                return Ok(address);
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
        if let Some(mut releaser) = self.releaser.take() {
            let ended = tokio::task::spawn_blocking(move || releaser.wait());
            let _ = tokio::time::timeout(ANSWER_WITHIN, ended).await;
        }
    }
}

/// Finds the first serial port in what `labgrid-client show` prints, where resources are Python dictionaries.
fn serial_port(shown: &str) -> Option<Address> {
    let resource =
        shown.split("Acquired resource ").find(|part| part.contains("'cls': 'NetworkSerialPort'"))?;
    let value = |key: &str| {
        let (_, rest) = resource.split_once(&format!("'{key}': "))?;
        Some(rest.split([',', '}']).next()?.trim_matches('\''))
    };
    let server = format!("{}:{}", value("host")?, value("port")?.parse::<u16>().ok()?);
    Some(if value("protocol") == Some("raw") { Address::Tcp(server) } else { Address::Rfc2217(server) })
}
