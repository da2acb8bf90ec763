//! Tests against real peers. Each is ignored until `fixtures/lab/run` has installed them.

mod agents;
mod repl;
mod support;
