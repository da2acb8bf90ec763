//! The scenario language: one syntax tree that is parsed, printed, checked and described by one table of verbs.
//!
//! `parse` makes a `tree`, and `print` writes one. `matrix` and `case` expand it into cases, and `check` walks a case
//! with no subject. As a step runs, its `template` is filled in from a `scope`, and `verbs` reads the result as an
//! `action`. `schema` describes `keys` and `verbs` to editors.

pub mod action;
mod arguments;
mod case;
mod check;
mod decimal;
mod draft;
pub mod expectation;
mod expr;
mod generate;
mod keys;
mod limits;
mod matcher;
mod matrix;
mod options;
mod parse;
mod pattern;
mod payloads;
mod print;
mod schema;
mod scope;
mod shared;
mod sleep;
mod source;
mod step;
mod suite;
mod template;
#[cfg(test)]
mod tests;
mod tree;
mod verbs;
mod wildcards;

pub use arguments::{command_line, duration, truth};
pub use case::Case;
pub use check::Outline;
pub use draft::{Draft, Outgoing, build};
pub use expr::{Expr, is_true};
pub use generate::{parse_hex, pattern};
pub use limits::Limits;
pub use matcher::{Matcher, Mismatch};
pub use matrix::iterations;
pub use options::{Options, Split, add_rules};
pub use parse::{assertions, definitions, parse_file};
pub use pattern::Pattern;
pub use print::print_file;
pub use schema::schema;
pub use scope::{Facts, NS_LENGTH, Scope, SessionPart};
pub use sleep::{Farewell, Sleep, Waker};
pub use source::StepSource;
pub use suite::{Suite, embedded_files, files_under};
pub use template::{Template, by_version};
pub use tree::{Assertion, Dimension, RowSet, Rows, Scenario, Step, StepBody};
