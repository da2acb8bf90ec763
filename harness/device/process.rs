//! Firmware or a client that runs as a process on this host, with its standard streams as the console.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::ready;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::driver::{Driver, Work};
use super::sink::Sink;
use crate::error::RigError;
use crate::os::{self, ProcessGroup, Spawned};
use crate::rig::{Argv, Board};

pub struct Process {
    board: Arc<Board>,
    argv: Argv,
    sink: Sink,
    running: Option<Running>,
}

struct Running {
    // First, so that the kill which follows is not reported.
    task: AbortOnDropHandle<()>,
    group: ProcessGroup,
    input: mpsc::UnboundedSender<Vec<u8>>,
}

impl Process {
    /// Nothing runs until the first reset.
    pub fn new(board: Arc<Board>, argv: Argv, sink: Sink) -> Self {
        Self { board, argv, sink, running: None }
    }

    fn spawn(&self) -> Result<Running, RigError> {
        let Spawned { group, mut child, mut output } = self.board.launch(&self.argv).spawn(Stdio::piped())?;
        let (input, mut queued) = mpsc::unbounded_channel::<Vec<u8>>();
        let mut stdin = child.stdin.take().expect("it was piped");
        let (sink, program) = (self.sink.clone(), self.argv.program().to_owned());
        let task = tokio::spawn(async move {
            let streams = async {
                let read = async {
                    let mut buffer = [0; 4096];
                    while let Ok(length @ 1..) = output.read(&mut buffer).await {
                        sink.bytes(&buffer[..length]);
                    }
                };
                let write = async {
                    while let Some(bytes) = queued.recv().await
                        && stdin.write_all(&bytes).await.is_ok()
                    {}
                    std::future::pending().await
                };
                tokio::select! { () = read => {}, () = write => {} }
            };
            tokio::pin!(streams);
            let status = tokio::select! {
                () = &mut streams => child.wait().await,
                status = child.wait() => {
                    // Its last words come before the news of its end, unless a grandchild holds the pipe.
                    let _ = tokio::time::timeout(Duration::from_millis(200), streams).await;
                    status
                }
            };
            match status {
                Ok(status) if !os::was_killed(status) => {
                    sink.crashed(format!("`{program}` ended ({status})"))
                }
                _ => sink.fault(
                    RigError::new(format!("`{program}` was killed from outside"))
                        .cure("look for a lack of memory, or a job that cleans up processes"),
                ),
            }
        });
        Ok(Running { task: AbortOnDropHandle::new(task), group, input })
    }
}

impl Driver for Process {
    /// What is written to a process that has ended is lost; its end is reported as an event.
    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> Work<'a> {
        self.running.iter().for_each(|running| drop(running.input.send(bytes.to_vec())));
        Box::pin(ready(Ok(())))
    }

    fn health(&mut self) -> Work<'_> {
        Box::pin(ready(Ok(())))
    }

    fn reset(&mut self) -> Work<'_> {
        Box::pin(async move {
            self.stop().await?;
            self.running = Some(self.spawn()?);
            Ok(())
        })
    }

    fn halt(&mut self) -> Work<'_> {
        self.running.iter().for_each(|running| running.group.freeze());
        Box::pin(ready(Ok(())))
    }

    fn stop(&mut self) -> Work<'_> {
        Box::pin(async move {
            if let Some(running) = &mut self.running {
                running.task.abort();
                let _ = (&mut running.task).await;
            }
            self.running = None;
            self.sink.flush();
            Ok(())
        })
    }
}
