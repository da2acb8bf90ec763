//! Start-up commands: emulators, stand-ins and brokers that run as long as the rig does.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;

use super::child::{Launch, Output};
use super::types::{Argv, Pattern, Secret, Span};
use crate::error::RigError;
use crate::os::{ProcessGroup, Spawned};

/// A command that runs before the first case.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Startup {
    pub run: Argv,
    /// What shows that it is ready. Default: nothing is waited for.
    pub ready: Option<Ready>,
    /// How long that may take. Default: 60s.
    pub timeout: Option<Span>,
    /// Environment variables for it.
    #[serde(default)]
    pub env: IndexMap<String, Secret>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ready {
    /// This TCP port of 127.0.0.1 accepts a connection.
    Port(u16),
    /// This file exists.
    File(PathBuf),
    /// A line of its output matches this regular expression.
    Line(Pattern),
    /// It has ended with status 0, as a build step does.
    Exit,
}

/// A start-up command that is running. Dropping it stops the command.
#[derive(Debug)]
pub struct Service {
    group: ProcessGroup,
    pub watch: Watch,
}

/// Tells whether a start-up command has ended, and how.
#[derive(Clone, Debug)]
pub struct Watch(watch::Receiver<Option<String>>);

impl Startup {
    /// Returns when the command is ready: with `None` if that is when it has ended.
    pub(super) async fn launch(
        &self,
        folder: &Path,
        secrets: &[Secret],
    ) -> Result<Option<Service>, RigError> {
        let launch = Launch { argv: &self.run, folder, env: &self.env, firmware: None, secrets };
        let limit = self.timeout.map_or(Duration::from_secs(60), |span| span.0);
        let pattern = match &self.ready {
            Some(Ready::Exit) => return launch.run(limit, |_| {}).await.map(|()| None),
            Some(Ready::Line(pattern)) => Some(pattern.0.clone()),
            _ => None,
        };
        // Input stays open, since emulators take its end for a request to quit.
        let Spawned { group, mut child, output } = launch.spawn(Stdio::piped())?;
        let (ended, watch) = watch::channel(None);
        let said = Arc::new(AtomicBool::new(false));
        let (mut output, saw, program) =
            (Output::new(output, secrets), said.clone(), self.run.program().to_owned());
        tokio::spawn(async move {
            let _input = child.stdin.take();
            let look = |line: &str| {
                saw.fetch_or(
                    pattern.as_ref().is_some_and(|pattern| pattern.is_match(line)),
                    Ordering::Relaxed,
                );
            };
            let status = output.until_exit(&mut child, look).await;
            let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
            ended.send_replace(Some(format!("`{program}` ended ({status}){}", output.tail())));
        });
        let service = Service { group, watch: Watch(watch) };
        let ready = async {
            while !self.is_ready(&said).await {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! {
            () = ready => return Ok(Some(service)),
            error = service.watch.ended() => return Err(error),
            () = tokio::time::sleep(limit) => {}
        }
        service.group.terminate();
        let end = tokio::time::timeout(Duration::from_secs(1), service.watch.ended()).await;
        Err(RigError::new(format!(
            "`{}` was not ready within {}, and was stopped{}",
            self.run.program(),
            humantime::format_duration(limit),
            end.map(|end| format!(": {}", end.message)).unwrap_or_default()
        ))
        .cure("check the command's `ready` in the rig file, or raise its `timeout`"))
    }

    async fn is_ready(&self, said: &AtomicBool) -> bool {
        match &self.ready {
            Some(Ready::Port(port)) => {
                tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).await.is_ok()
            }
            Some(Ready::File(file)) => file.exists(),
            Some(Ready::Line(_)) => said.load(Ordering::Relaxed),
            Some(Ready::Exit) | None => true,
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.group.terminate();
    }
}

impl Watch {
    pub fn check(&self) -> Result<(), RigError> {
        self.0.borrow().as_deref().map_or(Ok(()), |how| Err(ended(how)))
    }

    /// How it ended, if it has or is about to.
    pub async fn farewell(&self) -> Option<String> {
        let mut watch = self.0.clone();
        let how = tokio::time::timeout(Duration::from_secs(1), watch.wait_for(Option::is_some)).await;
        how.ok()?.ok()?.clone()
    }

    pub async fn ended(&self) -> RigError {
        let mut watch = self.0.clone();
        let how = watch.wait_for(Option::is_some).await.ok().and_then(|how| how.clone());
        ended(how.as_deref().unwrap_or("was stopped"))
    }
}

fn ended(how: &str) -> RigError {
    RigError::new(format!("the rig's start-up command {how}"))
        .cure("it must keep running in the foreground; give a command that is meant to end `ready: exit`")
}
