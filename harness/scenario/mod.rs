//! YAML to validated, expanded cases that remember their file and line.

pub mod action;
mod case;
mod draft;
pub mod expectation;
mod expr;
mod file;
mod generate;
mod matcher;
mod options;
mod rehearse;
mod scope;
mod step;
mod suite;
mod template;
#[cfg(test)]
mod tests;

pub use case::Case;
pub use draft::{Draft, Outgoing, build, parse_hex};
pub use expr::{Expr, is_true};
pub use file::{KEYS, Scenario, parse_file};
pub use generate::pattern;
pub use matcher::{Matcher, Mismatch, Pattern};
pub use options::{Options, Split, add_rules, duration, truth};
pub use rehearse::Outline;
pub use scope::{Facts, NS_LENGTH, Scope};
pub use step::{Assertion, Step, StepBody, assertions, definitions, iterations};
pub use suite::{Suite, embedded_files, files_under};
pub use template::{Template, by_version};
