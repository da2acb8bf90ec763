//! A hardware-in-the-loop conformance harness for MQTT 3.1.1 and 5.0.
//!
//! [`Run`] does what `mqtt-hil run` does, so that a firmware team can judge its boards from its own `cargo test`.
//! The items on this page are the stable API.

mod api;

pub use api::{Results, Run};
pub use error::{Error, Exit, InputError, Location, RigError};
pub use model::Verdict;
pub use wire::Version;

// The hidden modules serve the program, its tests and the fuzz targets. They are not a stable API.
#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod app;
#[doc(hidden)]
pub mod broker;
#[doc(hidden)]
pub mod capture;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod defect;
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod exec;
#[doc(hidden)]
pub mod explore;
#[doc(hidden)]
pub mod input;
#[doc(hidden)]
pub mod link;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod os;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod rig;
#[doc(hidden)]
pub mod run;
#[doc(hidden)]
pub mod scenario;
#[doc(hidden)]
pub mod spec;
#[doc(hidden)]
pub mod wire;
