//! Planted defects: faults on the link to a conforming subject, which show that each check is able to fail.

mod bench;
pub mod coverage;
mod file;
mod history;
mod plant;
mod prove;
mod rule;
#[cfg(test)]
mod tests;

pub use bench::Bench;
pub use file::{Defect, load};
pub use prove::{Proof, Prover};
