//! Child processes that cannot outlive the harness, however it ends, and the signals that end it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};
pub use shell_words::split as split_command;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

/// Leads the child's process group and reads a pipe that only the harness holds open. When the harness is gone,
/// by SIGKILL too, the read ends and the guard takes the group down, grandchildren included.
const GUARD: &str = "trap '' HUP INT TERM; read _; kill -TERM 0; kill -CONT 0; sleep 1; kill -KILL 0";

/// Acquires, waits for the harness to close its input or to die, and releases. One process does both, so there is
/// no moment at which a kill leaves the thing held, and nobody else's claim is ever released.
const HOLDER: &str = r#"
trap '' HUP INT TERM PIPE
said=$("$@" acquire 2>&1 </dev/null) || { printf '%s\n' "$said"; exit 1; }
printf held
exec >/dev/null
read _
exec "$@" release
"#;

/// A child's standard output and error, in the order written.
pub type ChildOutput = tokio::net::unix::pipe::Receiver;

/// A running command with all that it has started. Dropping it kills them.
#[derive(Debug)]
pub struct ProcessGroup {
    guard: std::process::Child,
    child: Option<Pid>,
}

pub struct Spawned {
    pub group: ProcessGroup,
    pub child: Child,
    pub output: ChildOutput,
}

impl ProcessGroup {
    pub fn spawn(mut command: Command) -> io::Result<Spawned> {
        let guard = std::process::Command::new("/bin/sh")
            .args(["-c", GUARD])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let mut group = Self { guard, child: None };
        let (reader, writer) = io::pipe()?;
        let child = command
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .process_group(group.id().as_raw_nonzero().get())
            .spawn()?;
        group.child = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Spawned { group, child, output: ChildOutput::from_owned_fd(OwnedFd::from(reader))? })
    }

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
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    matches!(waitid(WaitId::Pid(child), options), Ok(None))
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.guard.wait();
    }
}

/// Whether something else ended the process, as opposed to its own exit or crash.
pub fn was_killed(status: ExitStatus) -> bool {
    let outside = [Signal::KILL, Signal::TERM, Signal::HUP, Signal::INT];
    outside.iter().any(|signal| status.signal() == Some(signal.as_raw()))
}

/// What `CLIENT acquire` took. `CLIENT release` runs when this is dropped or the harness dies.
pub struct Claim(Child);

impl Claim {
    /// The inner error is what a client that refused has printed.
    pub async fn acquire(
        client: &[String],
        folder: &Path,
        env: &[(String, String)],
    ) -> io::Result<Result<Self, String>> {
        let mut holder = Command::new("/bin/sh")
            .args(["-c", HOLDER, "sh"])
            .args(client)
            .current_dir(folder)
            .envs(env.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let mut said = Vec::new();
        holder.stdout.take().expect("it was piped").take(1 << 16).read_to_end(&mut said).await?;
        Ok(if said == b"held" { Ok(Self(holder)) } else { Err(String::from_utf8_lossy(&said).into_owned()) })
    }

    /// Returns once the client has released it.
    pub async fn release(mut self) {
        // Waiting closes the holder's input.
        let _ = self.0.wait().await;
    }
}

/// As `nohup` arranges it.
fn is_ignored(signal: Signal) -> bool {
    // SAFETY: the struct is plain data, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal.as_raw(), std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Catches Ctrl-C, a request to terminate and the loss of the terminal from now on; the future ends at the first.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = (!is_ignored(Signal::HUP)).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            Some(_) = OptionFuture::from(hangup.as_mut().map(|hangup| hangup.recv())) => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
