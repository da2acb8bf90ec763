//! Tests of the built program that need nothing but Rust.
