//! Runs a rig's commands, and keeps the end of their output for messages.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use indexmap::IndexMap;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use super::types::{Argv, Secret};
use crate::error::RigError;
use crate::os::{ChildOutput, ProcessGroup, Spawned};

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
        let words = self.argv.words(self.firmware);
        let program = match words[0].contains(std::path::is_separator) {
            true => std::path::absolute(self.folder.join(&words[0]))?,
            false => words[0].clone().into(),
        };
        let mut command = tokio::process::Command::new(program);
        command
            .args(&words[1..])
            .current_dir(self.folder)
            .envs(self.env.iter().map(|(name, value)| (name, &value.0)))
            .stdin(input);
        ProcessGroup::spawn(command)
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

/// A command's output, line by line, of which the end is kept for messages.
pub struct Output {
    reader: BufReader<ChildOutput>,
    line: Vec<u8>,
    tail: VecDeque<String>,
    secrets: Vec<Secret>,
}

impl Output {
    pub fn new(pipe: ChildOutput, secrets: &[Secret]) -> Self {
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

/// A message that ends in what `quote` made, and those lines.
pub fn unquote(message: &str) -> (&str, impl Iterator<Item = &str>) {
    let (text, lines) = message.split_once("; its last output:").unwrap_or((message, ""));
    (text, lines.split("\n  | ").skip(1))
}
