//! A labgrid place: acquired, used for console and power, and released however the harness ends.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::driver::Progress;
use crate::error::RigError;
use crate::os::Claim;
use crate::rig::child::quote;
use crate::rig::{Argv, Board, Labgrid, Secret};

const ANSWER_WITHIN: Duration = Duration::from_secs(60);
const CHECK: &str = "install labgrid, and check the rig's `labgrid` settings with `labgrid-client places`";

pub struct Place {
    pub client: Client,
    claim: Claim,
}

/// `labgrid-client`, for one place.
#[derive(Clone)]
pub struct Client {
    board: Arc<Board>,
    argv: Argv,
    pub place: String,
}

/// A serial port as its exporter serves it.
#[derive(Debug, PartialEq)]
pub struct ExportedPort {
    pub server: String,
    pub is_raw: bool,
    pub baud: u32,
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
        let name = &settings.place;
        let argv = program.expect("it has a program").with(coordinator).with(["-p", name.as_str()]);
        let words = argv.words(None);
        let env: Vec<_> = board.env.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect();
        loop {
            let attempt =
                tokio::time::timeout(ANSWER_WITHIN, Claim::acquire(&words, &board.folder, &env)).await;
            let answer =
                attempt.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())).map_err(|error| {
                    RigError::new(format!("cannot ask labgrid for the place {name}: {error}")).cure(CHECK)
                })?;
            let said = match answer {
                Ok(claim) => {
                    return Ok(Self {
                        client: Client { board: board.clone(), argv, place: name.clone() },
                        claim,
                    });
                }
                Err(said) => Secret::hide(&board.secrets, said),
            };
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

    pub async fn power(&self, on: bool) -> Result<(), RigError> {
        self.client.ask(&["power", if on { "on" } else { "off" }]).await.map(drop)
    }

    /// Returns once the place is free, so that a job which follows can have it.
    pub async fn release(self) {
        let _ = tokio::time::timeout(ANSWER_WITHIN, self.claim.release()).await;
    }
}

impl Client {
    async fn ask(&self, words: &[&str]) -> Result<String, RigError> {
        let mut answer = String::new();
        let argv = self.argv.with(words.iter().copied());
        let keep = |line: &str| {
            if answer.len() < 1 << 20 {
                answer.extend([line, "\n"]);
            }
        };
        self.board.launch(&argv).run(ANSWER_WITHIN, keep).await?;
        Ok(answer)
    }

    /// The exporter serves the port only while the place is acquired and the board is there.
    pub async fn serial_port(&self) -> Result<ExportedPort, RigError> {
        serial_port(&self.ask(&["show"]).await?, &self.board).ok_or_else(|| {
            RigError::new(format!("the labgrid place {} has no serial port that is available", self.place))
                .cure("check the exporter, and the place's matches in `labgrid-client show`")
        })
    }
}

/// Finds the first serial port and its speed in what `labgrid-client show` prints, where resources are Python dictionaries.
fn serial_port(shown: &str, board: &Board) -> Option<ExportedPort> {
    let resource =
        shown.split("Acquired resource ").find(|part| part.contains("'cls': 'NetworkSerialPort'"))?;
    let value = |key: &str| {
        let (_, rest) = resource.split_once(&format!("'{key}': "))?;
        Some(rest.split([',', '}']).next()?.trim_matches('\''))
    };
    let server = format!("{}:{}", value("host")?, value("port")?.parse::<u16>().ok()?);
    let speed = value("speed").and_then(|speed| speed.parse().ok());
    let baud = board.baud.or(speed).unwrap_or(board.baud());
    let is_raw = value("protocol") == Some("raw");
    (value("avail") != Some("False")).then_some(ExportedPort { server, is_raw, baud })
}
