//! One use case for each command. `api` and `cli` are the two ways in.

pub mod request;
pub mod run;
mod runtime;
mod selection;

pub use runtime::{block_on, interruption};
pub use selection::select;
