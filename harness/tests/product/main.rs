//! Tests of the built program that need nothing but Rust.

mod bench;
mod boards;
mod camera;
mod first_use;
mod packets;
mod unattended;
