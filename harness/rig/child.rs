//! Child processes that cannot outlive the harness, however it ends.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;

use super::types::{Argv, Secret};
use crate::error::RigError;

/// Leads the child's process group and reads a pipe that only the harness holds open. When the harness is gone,
/// by SIGKILL too, the read ends and the guard takes the group down, grandchildren included.
const GUARD: &str = "trap '' HUP INT TERM; read _; kill -TERM 0; kill -CONT 0; sleep 1; kill -KILL 0";
const TAIL_LINES: usize = 12;
const MAX_LINE: u64 = 1024;

/// A command, and what it runs with.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub argv: &'a Argv,
    pub folder: &'a Path,
    pub env: &'a IndexMap<String, Secret>,
    pub firmware: Option<&'a Path>,
    /// Kept out of the output that messages quote.
    pub secrets: &'a [Secret],
}

/// A running command's process group. Dropping it kills the group.
#[derive(Debug)]
pub struct Group {
    guard: std::process::Child,
    child: Option<Pid>,
}

pub struct Spawned {
    pub group: Group,
    pub child: tokio::process::Child,
    /// Standard output and error, in the order written.
    pub output: pipe::Receiver,
}

impl Launch<'_> {
    pub fn spawn(self, input: Stdio) -> Result<Spawned, RigError> {
        if self.argv.uses_firmware() && self.firmware.is_none() {
            return Err(RigError::new(format!(
                "`{}` needs $firmware, and no image is given",
                self.argv.program()
            ))
            .cure("pass --firmware FILE, or set the device's `firmware`"));
        }
        self.try_spawn(input).map_err(|error| {
            RigError::new(format!("cannot run `{}`: {error}", self.argv.program()))
                .cure("install it, or correct its path; a path in a rig file is relative to that file")
        })
    }

    fn try_spawn(self, input: Stdio) -> io::Result<Spawned> {
        let guard = std::process::Command::new("/bin/sh")
            .args(["-c", GUARD])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let mut group = Group { guard, child: None };
        let words = self.argv.words(self.firmware);
        let program = match words[0].contains('/') {
            true => std::path::absolute(self.folder.join(&words[0]))?,
            false => words[0].clone().into(),
        };
        let (reader, writer) = io::pipe()?;
        let child = tokio::process::Command::new(program)
            .args(&words[1..])
            .current_dir(self.folder)
            .envs(self.env.iter().map(|(name, value)| (name, &value.0)))
            .stdin(input)
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .process_group(group.id().as_raw_nonzero().get())
            .spawn()?;
        group.child = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Spawned { group, child, output: pipe::Receiver::from_owned_fd(OwnedFd::from(reader))? })
    }

    /// Runs the command to its end, giving each line of its output to `seen`.
    pub async fn run(self, limit: Duration, mut seen: impl FnMut(&str)) -> Result<(), RigError> {
        let Spawned { group: _group, mut child, output } = self.spawn(Stdio::null())?;
        let mut output = Output::new(output, self.secrets);
        let ended = tokio::time::timeout(limit, output.until_exit(&mut child, &mut seen)).await;
        let outcome = match ended {
            Ok(Ok(status)) if status.success() => return Ok(()),
            Ok(Ok(status)) => format!("failed ({status})"),
            Ok(Err(error)) => format!("was lost ({error})"),
            Err(_) => format!("did not end within {}", humantime::format_duration(limit)),
        };
        Err(RigError::new(format!("`{}` {outcome}{}", self.argv.program(), output.tail()))
            .cure("run the command by hand in the rig file's folder, and mend it there"))
    }
}

impl Group {
    fn id(&self) -> Pid {
        Pid::from_child(&self.guard)
    }

    /// The guard is reaped only on drop, so the group's id cannot have passed to anyone else.
    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.id(), signal);
    }

    pub fn freeze(&self) {
        self.signal(Signal::STOP);
        let _ = kill_process(self.id(), Signal::CONT);
    }

    /// Asks the group to end, and gives the command a moment to tidy up.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
        let deadline = Instant::now() + Duration::from_secs(1);
        while self.child.is_some_and(is_running) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

/// Looks without reaping, which is left to tokio.
fn is_running(child: Pid) -> bool {
    use rustix::process::{WaitId, WaitIdOptions, waitid};
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    matches!(waitid(WaitId::Pid(child), options), Ok(None))
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.guard.wait();
    }
}

/// A command's output, line by line, of which the end is kept for messages.
pub struct Output {
    reader: BufReader<pipe::Receiver>,
    line: Vec<u8>,
    tail: VecDeque<String>,
    secrets: Vec<Secret>,
}

impl Output {
    pub fn new(pipe: pipe::Receiver, secrets: &[Secret]) -> Self {
        Self {
            reader: BufReader::new(pipe),
            line: Vec::new(),
            tail: VecDeque::new(),
            secrets: secrets.to_vec(),
        }
    }

    async fn next(&mut self) -> Option<&str> {
        let room = MAX_LINE.saturating_sub(self.line.len() as u64);
        (&mut self.reader).take(room).read_until(b'\n', &mut self.line).await.ok()?;
        if self.line.is_empty() {
            return None;
        }
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).trim_end().to_owned();
        if self.tail.len() == TAIL_LINES {
            self.tail.pop_front();
        }
        self.tail.push_back(Secret::hide(&self.secrets, line));
        self.tail.back().map(String::as_str)
    }

    pub async fn until_exit(
        &mut self,
        child: &mut tokio::process::Child,
        mut seen: impl FnMut(&str),
    ) -> io::Result<ExitStatus> {
        let status = loop {
            tokio::select! {
                status = child.wait() => break status,
                line = self.next() => match line {
                    Some(line) => seen(line),
                    None => break child.wait().await,
                },
            }
        };
        // A grandchild may hold the pipe open, so its end cannot be waited for.
        let rest = async {
            while let Some(line) = self.next().await {
                seen(line);
            }
        };
        let _ = tokio::time::timeout(Duration::from_millis(200), rest).await;
        status
    }

    /// The last lines, as the end of a sentence about the command.
    pub fn tail(&self) -> String {
        quote(self.tail.iter().map(String::as_str))
    }
}

/// Sets a program's or board's last lines under a message, with control characters made harmless.
pub fn quote<'a>(lines: impl DoubleEndedIterator<Item = &'a str>) -> String {
    let mut last: Vec<_> = lines.rev().filter(|line| !line.is_empty()).take(TAIL_LINES).collect();
    last.reverse();
    let quoted: String =
        last.iter().map(|line| format!("\n  | {:.200}", line.replace(char::is_control, " "))).collect();
    if quoted.is_empty() { quoted } else { format!("; its last output:{quoted}") }
}
