//! Tests of the built program that need nothing but Rust.

mod bench;
mod boards;
mod first_use;
