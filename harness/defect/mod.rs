//! Planted defects: faults on the link to a conforming subject, which show that each check is able to fail.
//! And their mirror, legal variants: changes to such a subject that no check may fail.

mod bench;
pub mod coverage;
mod file;
mod history;
mod plant;
mod prove;
mod rule;
mod survey;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod unearned;
pub mod variant;

pub use bench::Bench;
pub use file::{Defect, load};
pub use prove::{Proof, Prover};
pub use survey::{Survey, Surveyor};
