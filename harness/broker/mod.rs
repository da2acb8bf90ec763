//! The reference broker: all of MQTT 3.1.1 and 5.0, strictly. A core without I/O or clock, and a thin tokio shell.
//!
//! It does not use the monitor, which judges it.

mod budget;
mod connect;
mod connection;
mod core;
mod options;
mod publish;
mod refusal;
mod server;
mod session;
mod subscribe;
#[cfg(test)]
mod tests;
mod timers;
mod tree;
mod validate;

pub use options::Options;
pub use server::Broker;
