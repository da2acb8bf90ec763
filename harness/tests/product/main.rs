//! Tests of the built program that need nothing but Rust.

mod behind_tap;
mod bench;
mod boards;
mod bounds;
mod brokers;
mod camera;
mod captures;
mod confirming;
mod contract_steps;
mod coverage;
mod explore;
mod explore_model;
mod explored_variants;
mod first_use;
mod known_outcome;
mod layers;
mod limits;
mod own_files;
mod packets;
mod paused_clock;
#[path = "../program.rs"]
mod program;
mod release;
mod reports;
mod running;
mod unattended;
mod variants;
mod wiring;
