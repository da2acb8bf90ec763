//! Tests against real peers. Each is ignored until `fixtures/lab/run` has installed them.

mod repl;
mod support;
