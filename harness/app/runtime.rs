//! The asynchronous runtime of a command, and the signals that end it.

use crate::error::{Error, RigError};

/// Runs a command's asynchronous part.
pub fn block_on<T>(future: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|error| RigError::new(format!("cannot start the runtime: {error}")))?;
    let outcome = runtime.block_on(future);
    // A blocking read of a port that has gone must not hold up the exit.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    outcome
}

/// Catches Ctrl-C, SIGTERM and SIGHUP from now on; the future ends at the first.
pub fn interruption() -> Result<impl Future<Output = ()>, RigError> {
    crate::os::interruption().map_err(|error| RigError::new(format!("cannot catch Ctrl-C: {error}")))
}
