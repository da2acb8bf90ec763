//! What a way of reaching a board (a port, a process, a probe) must offer to [`Device`](super::Device).

use std::sync::Arc;

use futures_util::future::{BoxFuture, ready};

use crate::error::RigError;
use crate::rig::Firmware;

/// A driver's work in progress: `Box::pin(async move { … })`.
pub type Work<'a, T = ()> = BoxFuture<'a, Result<T, RigError>>;

/// Is told, in a few words, what a slow operation is doing.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// One way of reaching a board. It reports through the [`Sink`](super::Sink) that it was opened with,
/// and lets go of the board when dropped. No call may wait for ever.
pub trait Driver: Send + Sync {
    /// Writes to the board's console.
    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> Work<'a>;

    /// Whether the rig's side works. It says nothing of the firmware.
    fn health(&mut self) -> Work<'_>;

    /// Boots the firmware afresh, whether it was running, halted, crashed or stopped.
    fn reset(&mut self) -> Work<'_> {
        cannot("reset")
    }

    /// Freezes the firmware: its connections stay open and fall silent.
    fn halt(&mut self) -> Work<'_> {
        cannot("halt")
    }

    /// Ends firmware that runs on this host, so that it does not dial between cases.
    fn stop(&mut self) -> Work<'_> {
        Box::pin(ready(Ok(())))
    }

    /// Closes the console so that a flashing tool can use its port, or takes it back.
    fn lend(&mut self, _lent: bool) -> BoxFuture<'_, ()> {
        Box::pin(ready(()))
    }

    /// Lets a command use the console's port without closing it, or ends that.
    fn share(&mut self, _shared: bool) -> BoxFuture<'_, ()> {
        Box::pin(ready(()))
    }

    /// Writes and verifies the image, unless the board already holds it. A reset follows.
    fn flash<'a>(&'a mut self, _firmware: &'a Firmware, _progress: &'a Progress) -> Work<'a> {
        cannot("flash")
    }
}

fn cannot(action: &str) -> Work<'static> {
    Box::pin(ready(Err(RigError::new(format!("this console cannot {action} the board"))
        .cure("give the device a `probe` in the rig file"))))
}
