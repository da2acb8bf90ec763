//! How a shipped image sleeps, as its watched boot showed.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sleep {
    pub farewell: Farewell,
    pub waker: Waker,
    /// It does not connect after a boot until it is woken.
    pub boots_asleep: bool,
    /// Its longest wake.
    pub awake: Duration,
    /// The least time that it stayed, idle, before it left.
    pub linger: Duration,
    /// The longest that it took to come back.
    pub to_wake: Duration,
}

/// How it ends a wake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Farewell {
    Disconnect,
    Close,
    /// It turns its radio off, and leaves the connection open.
    Silence,
}

/// What brings its next wake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waker {
    /// The rig's stimulus, or its command `wake`.
    Rig,
    Timer,
    /// Nothing else was seen to.
    Restart,
}
