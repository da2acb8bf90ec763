//! Planted defects: faults on the link to a conforming subject, which show that each check is able to fail.

pub mod coverage;
mod file;
mod history;
mod plant;
mod prove;
mod rule;
mod stage;
#[cfg(test)]
mod tests;

pub use file::{Defect, load};
pub use prove::{Proof, Prover};
pub use stage::Stage;
