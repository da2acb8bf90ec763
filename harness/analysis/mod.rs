//! What follows from a record: causes, statement verdicts, diffs, waivers and the gate. It writes and prints nothing.

pub mod account;
mod breach;
pub mod causes;
mod cloud;
pub mod combine;
pub mod contract;
pub mod customer;
pub mod diff;
pub mod evidence;
mod excerpt;
mod extent;
mod faults;
pub mod gate;
pub mod history;
pub mod infer;
pub mod inspection;
mod load;
mod outcome;
pub mod overview;
pub mod profile;
pub mod recipes;
pub mod redact;
mod requirement;
pub mod statements;
pub mod steady;
pub mod traffic;
pub mod trim;
pub mod waiver;
mod wrong_bit;

pub use faults::faults;
pub use load::load;
pub use outcome::judge;
